//! The lexer, which cuts a description into tokens.

use std::sync::Arc;

use super::ast::Ident;
use crate::error::{Location, Result, fail};

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Name(Ident),
    Number(i128),
    Text(Arc<str>),
    Symbol(&'static str),
    End,
}

/// The symbol for a `<` that touches a name, and so opens generics. As an operator, `<` has a space before it.
pub const OPEN_GENERICS: &str = "<:";

/// The longest come first. A signed operator has a space after it, which tells its `s` from the start of a name.
const SYMBOLS: &[&str] = &[
    "<=s ", ">=s ", ">>s ", "<s ", ">s ", "=>", "->", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "<", ">", "=",
    "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "#", "@", ".", ",", ":", "(", ")", "[", "]", "{", "}",
];

/// `location` is that of the text's first line. The last token is [`Token::End`].
pub fn lex(text: &str, mut location: Location) -> Result<Vec<(Token, Location)>> {
    let mut tokens = Vec::new();
    for line in text.lines() {
        let mut rest = line;
        loop {
            let follows_name = matches!(tokens.last(), Some((Token::Name(_), _)));
            let touches_name = follows_name && !rest.starts_with(char::is_whitespace);
            rest = rest.trim_start();
            if rest.is_empty() || rest.starts_with("//") {
                break;
            }
            let (token, length) = first_token(rest, touches_name, &location)?;
            tokens.push((token, location.clone()));
            rest = &rest[length..];
        }
        location.line += 1;
    }
    tokens.push((Token::End, location));
    Ok(tokens)
}

/// Returns the token that `text` starts with, and its length in bytes.
fn first_token(text: &str, touches_name: bool, location: &Location) -> Result<(Token, usize)> {
    let word_length = text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len());
    let word = &text[..word_length];
    if word.starts_with(|letter: char| letter.is_ascii_digit()) {
        let Some(number) = parse_number(word) else { fail!(location, "`{word}` is no number") };
        return Ok((Token::Number(number), word.len()));
    }
    if !word.is_empty() {
        return Ok((Token::Name(word.into()), word.len()));
    }
    if let Some(after_quote) = text.strip_prefix('"') {
        let Some((contents, _)) = after_quote.split_once('"') else { fail!(location, "this string never ends") };
        return Ok((Token::Text(contents.into()), contents.len() + 2));
    }
    if touches_name && text.starts_with('<') {
        return Ok((Token::Symbol(OPEN_GENERICS), 1));
    }
    match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
        Some(symbol) => Ok((Token::Symbol(symbol.trim_end()), symbol.len())),
        None => fail!(location, "cannot read `{text}`"),
    }
}

fn parse_number(word: &str) -> Option<i128> {
    let digits = word.replace('_', "");
    match digits.strip_prefix("0x") {
        Some(hexadecimal) => i128::from_str_radix(hexadecimal, 16).ok(),
        None => digits.parse().ok(),
    }
}

//! Cuts a description into tokens.

use super::Word;
use crate::{Place, Result, fail};

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Name(Word),
    Number(i128),
    Text(Word),
    Symbol(&'static str),
    End,
}

/// A `<` that touches a name opens generics. As an operator it has a space before it.
pub const OPEN_GENERICS: &str = "<:";

/// Longest first. A signed operator has a space after it, which tells its `s` from a name.
const SYMBOLS: &[&str] = &[
    "<=s ", ">=s ", ">>s ", "<s ", ">s ", "=>", "->", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "<", ">", "=",
    "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "#", "@", ".", ",", ":", "(", ")", "[", "]", "{", "}",
];

pub fn lex(text: &str, mut place: Place) -> Result<Vec<(Token, Place)>> {
    let mut tokens = Vec::new();
    for line in text.lines() {
        let mut rest = line;
        loop {
            let touches_name =
                rest.len() == rest.trim_start().len() && matches!(tokens.last(), Some((Token::Name(_), _)));
            rest = rest.trim_start();
            let word = &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len())];
            let (token, length) = match rest.as_bytes() {
                [] | [b'/', b'/', ..] => break,
                [b'0'..=b'9', ..] => {
                    let digits = word.replace('_', "");
                    let hexadecimal = digits.strip_prefix("0x").map(|digits| i128::from_str_radix(digits, 16));
                    let Ok(number) = hexadecimal.unwrap_or_else(|| digits.parse()) else {
                        fail!(place, "`{word}` is no number")
                    };
                    (Token::Number(number), word.len())
                }
                [b'"', ..] => {
                    let Some((text, _)) = rest[1..].split_once('"') else { fail!(place, "this string never ends") };
                    (Token::Text(text.into()), text.len() + 2)
                }
                [b'<', ..] if touches_name => (Token::Symbol(OPEN_GENERICS), 1),
                _ if !word.is_empty() => (Token::Name(word.into()), word.len()),
                _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
                    Some(symbol) => (Token::Symbol(symbol.trim_end()), symbol.len()),
                    None => fail!(place, "cannot read `{rest}`"),
                },
            };
            tokens.push((token, place.clone()));
            rest = &rest[length..];
        }
        place.line += 1;
    }
    tokens.push((Token::End, place));
    Ok(tokens)
}

//! The tokens of a statement in Intel's syntax.

use std::borrow::Cow;

use dagr_emit::inline_asm::lexer::{name_length, quoted_length};

const NAMED_REGISTERS: &str = "al bl cl dl ah bh ch dh sil dil bpl spl cs ds es fs gs ss st rip eip riz eiz";
/// Each also comes with `e` and with `r` before it.
const WORD_REGISTERS: &str = "ax bx cx dx si di bp sp";

/// A name, a number, something in quotes, an operator, or a run of blanks.
pub(super) type Token<'a> = Cow<'a, str>;

pub(super) fn tokenize(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while !text.is_empty() {
        let bytes = text.as_bytes();
        let length = match bytes {
            [b'<', b'<', ..] | [b'>', b'>', ..] => 2,
            _ if is_blank(text) => text.len() - text.trim_ascii_start().len(),
            _ => quoted_length(bytes).unwrap_or_else(|| name_length(bytes).max(1)),
        };
        let (token, rest) = text.split_at(text.ceil_char_boundary(length));
        tokens.push(token.into());
        text = rest;
    }
    tokens
}

/// Whether a list, whose words are separated by spaces, has this one in any case.
pub(super) fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub(super) fn is_blank(token: &str) -> bool {
    token.as_bytes().first().is_some_and(u8::is_ascii_whitespace)
}

pub(super) fn starts_with_digit(token: &str) -> bool {
    token.as_bytes().first().is_some_and(u8::is_ascii_digit)
}

pub(super) fn is_register(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let (bank, rest) = word.split_at(word.find(|character: char| character.is_ascii_digit()).unwrap_or(word.len()));
    let number = if bank == "r" { rest.trim_end_matches(['b', 'w', 'd']) } else { rest };
    match (bank, number.parse::<u8>()) {
        ("r", Ok(8..32)) | ("xmm" | "ymm" | "zmm", Ok(..32)) | ("cr" | "dr", Ok(..16)) => true,
        ("mm" | "k" | "tmm", Ok(..8)) => true,
        _ => is_in(NAMED_REGISTERS, &word) || is_in(WORD_REGISTERS, word.strip_prefix(['r', 'e']).unwrap_or(&word)),
    }
}

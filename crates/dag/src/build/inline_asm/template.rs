//! Parses the template of inline assembly, in which `$0`, `${0:modifier}` and the like stand for operands.

use dagr_machine::{AsmOperand, AsmPiece};

use super::constraints::leading_digits;

/// How a template is to be read.
#[derive(Clone, Copy)]
pub(super) struct Syntax {
    /// Which choice of `$(a$|b$)` is meant.
    pub dialect: usize,
    pub is_intel: bool,
    /// The letters that may modify an operand.
    pub modifiers: &'static str,
}

/// The error says what is wrong.
pub(super) fn parse(text: &str, operands: &[AsmOperand], syntax: Syntax) -> Result<Vec<AsmPiece>, String> {
    // As in LLVM, a zero byte ends the text.
    let mut text = text.split('\0').next().unwrap_or_default();
    let mut pieces = Vec::new();
    // Inside `$(a$|b$)`, which choice is being read.
    let mut choice = None;
    loop {
        let is_emitted = choice.is_none_or(|choice| choice == syntax.dialect);
        let (plain, escape) = match text.split_once('$') {
            Some((plain, escape)) => (plain, Some(escape)),
            None => (text, None),
        };
        if is_emitted {
            pieces.push(AsmPiece::Text(plain.into()));
        }
        let Some(escape) = escape else { break };
        let (name, rest) = split_escape(escape)?;
        text = rest;
        match (name, choice) {
            ("(", Some(_)) => return Err("one choice of dialects is inside another".into()),
            ("(", None) => choice = Some(0),
            ("|", Some(current)) => choice = Some(current + 1),
            (")", Some(_)) => choice = None,
            // Intel's syntax has no sign for an immediate.
            ("$", _) if syntax.is_intel => {}
            _ => {
                let piece = expand_escape(name, operands, syntax, is_emitted)?;
                if is_emitted {
                    pieces.push(piece);
                }
            }
        }
    }
    Ok(if is_blank(&pieces) { Vec::new() } else { pieces })
}

/// Splits what follows a `$` into the escape's name and the rest. A name is in braces, or a number, or one character.
fn split_escape(text: &str) -> Result<(&str, &str), &'static str> {
    match text.strip_prefix('{') {
        Some(inside) => inside.split_once('}').ok_or("a `${` is never closed"),
        None => text.split_at_checked(leading_digits(text).max(1)).ok_or("a `$` needs an operand after it"),
    }
}

/// A modifier is checked only if it `is_emitted`, since each dialect has its own.
fn expand_escape(name: &str, operands: &[AsmOperand], syntax: Syntax, is_emitted: bool) -> Result<AsmPiece, String> {
    Ok(match name {
        "$" | "|" => AsmPiece::Text(name.into()),
        ")" => AsmPiece::Text("}".into()),
        ":uid" => AsmPiece::Unique,
        ":comment" => AsmPiece::Text("//".into()),
        ":private" => AsmPiece::Text(".L".into()),
        _ => {
            let (number, modifier) = name.split_once(':').unwrap_or((name, ""));
            if is_emitted && (modifier.len() > 1 || !syntax.modifiers.contains(modifier)) {
                return Err(format!("there is no modifier `{modifier}`"));
            }
            let Some(&operand) = number.parse().ok().and_then(|index: usize| operands.get(index)) else {
                return Err(format!("there is no operand `{number}`"));
            };
            AsmPiece::Operand(operand, modifier.chars().next())
        }
    })
}

/// Whether the text has only blanks, comments and empty statements.
fn is_blank(pieces: &[AsmPiece]) -> bool {
    // Any letter will do for an operand.
    let whole: String = pieces.iter().map(|piece| if let AsmPiece::Text(text) = piece { text } else { "x" }).collect();
    let mut rest = whole.trim_start();
    while let Some(after) = skip_comment_or_separator(rest) {
        rest = after.trim_start();
    }
    rest.is_empty()
}

fn skip_comment_or_separator(text: &str) -> Option<&str> {
    if text.starts_with('#') || text.starts_with("//") {
        Some(text.split_once('\n').map_or("", |(_, rest)| rest))
    } else if let Some(comment) = text.strip_prefix("/*") {
        comment.split_once("*/").map(|(_, rest)| rest)
    } else {
        text.strip_prefix(';')
    }
}

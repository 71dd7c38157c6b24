//! The syntax of inline assembly: its list of constraints, and its template.

use dagr_machine::{AsmOperand, AsmPiece};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Output,
    Input,
    Clobber,
    Label,
}

#[derive(Clone, Debug)]
pub(super) struct Entry<'a> {
    pub kind: Kind,
    /// The operand is a pointer to the value.
    pub is_indirect: bool,
    pub is_early: bool,
    /// All the operands of a statement take the same alternative. Any code of that one will do: a few letters, a
    /// register in braces, or the number of an output.
    pub alternatives: Vec<Vec<&'a str>>,
}

impl<'a> Entry<'a> {
    /// An entry that has fewer alternatives than the others repeats its last.
    pub fn codes(&self, alternative: usize) -> &[&'a str] {
        &self.alternatives[alternative.min(self.alternatives.len() - 1)]
    }

    pub fn tied_to(&self, alternative: usize) -> Option<usize> {
        self.codes(alternative).iter().find_map(|code| code.parse().ok())
    }
}

pub(super) fn parse(list: &str) -> Option<Vec<Entry<'_>>> {
    if list.is_empty() {
        return Some(Vec::new());
    }
    list.split(',').map(entry).collect()
}

fn entry(text: &str) -> Option<Entry<'_>> {
    let kinds = [('=', Kind::Output), ('~', Kind::Clobber), ('!', Kind::Label)];
    let (kind, text) = kinds
        .into_iter()
        .find_map(|(sign, kind)| Some((kind, text.strip_prefix(sign)?)))
        .unwrap_or((Kind::Input, text));
    let rest = text.trim_start_matches(['*', '&', '%']);
    let signs = &text[..text.len() - rest.len()];
    let alternatives: Vec<_> = rest.split('|').map(codes).collect::<Option<_>>()?;
    if alternatives.iter().all(Vec::is_empty) {
        return None;
    }
    Some(Entry { kind, is_indirect: signs.contains('*'), is_early: signs.contains('&'), alternatives })
}

fn codes(mut rest: &str) -> Option<Vec<&str>> {
    let mut codes = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (start, end) = match first {
            '{' => (0, rest.find('}')? + 1),
            '^' => (1, 3),
            // A digit says how many letters follow.
            '@' => (2, 2 + rest.get(1..2)?.parse::<usize>().ok()?),
            '0'..='9' => (0, rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len())),
            _ => (0, 1),
        };
        codes.push(rest.get(start..end)?);
        rest = &rest[end..];
    }
    Some(codes)
}

/// How a template is to be read.
#[derive(Clone, Copy)]
pub(super) struct Syntax {
    /// Which of `$(a$|b$)` is meant.
    pub variant: usize,
    pub is_intel: bool,
    pub modifiers: &'static str,
}

/// The error says what is wrong.
pub(super) fn template(text: &str, arguments: &[AsmOperand], syntax: Syntax) -> Result<Vec<AsmPiece>, String> {
    // As in LLVM, a zero byte ends the text.
    let mut text = text.split('\0').next().unwrap_or_default();
    let mut pieces = Vec::new();
    let mut variant = None;
    loop {
        let (plain, escape) = text.split_once('$').map_or((text, None), |(plain, rest)| (plain, Some(rest)));
        let is_shown = variant.is_none_or(|variant| variant == syntax.variant);
        if is_shown {
            pieces.push(AsmPiece::Text(plain.into()));
        }
        let Some(escape) = escape else { break };
        let digits = escape.find(|it: char| !it.is_ascii_digit()).unwrap_or(escape.len());
        let (name, rest) = match escape.strip_prefix('{') {
            Some(inside) => inside.split_once('}').ok_or("a `${` is never closed")?,
            None => escape.split_at_checked(digits.max(1)).ok_or("a `$` needs an operand after it")?,
        };
        text = rest;
        let piece = match (name, variant) {
            ("(", Some(_)) => return Err("one choice of dialects is inside another".into()),
            ("|" | ")", Some(_)) | ("(", None) => {
                variant = if name == ")" { None } else { Some(variant.map_or(0, |variant| variant + 1)) };
                continue;
            }
            // Intel's syntax has no sign for an immediate.
            ("$", _) if syntax.is_intel => continue,
            ("$" | "|", _) => AsmPiece::Text(name.into()),
            (")", _) => AsmPiece::Text("}".into()),
            (":uid", _) => AsmPiece::Unique,
            (":comment", _) => AsmPiece::Text("//".into()),
            (":private", _) => AsmPiece::Text(".L".into()),
            _ => {
                let (number, modifier) = name.split_once(':').unwrap_or((name, ""));
                let argument = number.parse().ok().and_then(|index: usize| arguments.get(index));
                if is_shown && (modifier.len() > 1 || !syntax.modifiers.contains(modifier)) {
                    return Err(format!("there is no modifier `{modifier}`"));
                }
                AsmPiece::Operand(*argument.ok_or(format!("there is no operand `{number}`"))?, modifier.chars().next())
            }
        };
        if is_shown {
            pieces.push(piece);
        }
    }
    Ok(if is_blank(&pieces) { Vec::new() } else { pieces })
}

/// Whether it has only blanks and comments.
fn is_blank(pieces: &[AsmPiece]) -> bool {
    let whole: String = pieces.iter().map(|piece| if let AsmPiece::Text(text) = piece { text } else { "x" }).collect();
    let mut rest = whole.trim_start();
    while let Some(end) = [("#", "\n"), ("//", "\n"), ("/*", "*/"), (";", "")].into_iter().find_map(|(start, end)| {
        let inside = rest.strip_prefix(start)?;
        inside.split_once(end).map(|it| it.1).or((end == "\n").then_some(""))
    }) {
        rest = end.trim_start();
    }
    rest.is_empty()
}

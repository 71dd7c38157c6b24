//! The syntax of inline assembly: its list of constraints, and its template.

use dagr_machine::{Argument, Piece};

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
    /// Any one of these will do: a letter or two, a register in braces, or the number of an output.
    pub codes: Vec<&'a str>,
}

impl Entry<'_> {
    pub fn tied_to(&self) -> Option<usize> {
        self.codes.iter().find_map(|code| code.parse().ok())
    }
}

/// Of several alternatives, each constraint takes its first.
pub(super) fn parse(list: &str) -> Option<Vec<Entry<'_>>> {
    list.split(',').filter(|_| !list.is_empty()).map(entry).collect()
}

fn entry(text: &str) -> Option<Entry<'_>> {
    let kinds = [('=', Kind::Output), ('~', Kind::Clobber), ('!', Kind::Label)];
    let (kind, text) = kinds
        .into_iter()
        .find_map(|(sign, kind)| Some((kind, text.strip_prefix(sign)?)))
        .unwrap_or((Kind::Input, text));
    let (mut rest, mut codes) = (text.trim_start_matches(['*', '&', '%']), Vec::new());
    let signs = &text[..text.len() - rest.len()];
    while let Some(first) = rest.chars().next().filter(|&first| first != '|') {
        let (start, end) = match first {
            '{' => (0, rest.find('}')? + 1),
            '^' => (1, 3),
            '0'..='9' => (0, rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len())),
            _ => (0, 1),
        };
        codes.push(rest.get(start..end)?);
        rest = &rest[end..];
    }
    (!codes.is_empty()).then_some(Entry {
        kind,
        is_indirect: signs.contains('*'),
        is_early: signs.contains('&'),
        codes,
    })
}

/// `dialect` chooses among `$(a$|b$)`. The error says what is wrong.
pub(super) fn template(
    mut text: &str,
    arguments: &[Argument],
    dialect: usize,
    modifiers: &str,
) -> Result<Vec<Piece>, String> {
    let (mut pieces, mut variant) = (Vec::new(), None);
    loop {
        let (plain, escape) = text.split_once('$').map_or((text, None), |(plain, rest)| (plain, Some(rest)));
        let is_shown = variant.is_none_or(|variant| variant == dialect);
        pieces.extend(is_shown.then(|| Piece::Text(plain.into())));
        let Some(escape) = escape else { break };
        let digits = escape.find(|it: char| !it.is_ascii_digit()).unwrap_or(escape.len());
        let (name, rest) = match escape.strip_prefix('{') {
            Some(inside) => inside.split_once('}').ok_or("a `${` is never closed")?,
            None => escape.split_at_checked(digits.max(1)).ok_or("a `$` needs an operand after it")?,
        };
        text = rest;
        let piece = match name {
            "(" | "|" | ")" if name != "|" || variant.is_some() => {
                variant = (name != ")").then(|| variant.map_or(0, |variant| variant + 1));
                continue;
            }
            "$" | "|" => Piece::Text(name.into()),
            ":uid" => Piece::Unique,
            ":comment" => Piece::Text("//".into()),
            ":private" => Piece::Text(".L".into()),
            _ => {
                let (number, modifier) = name.split_once(':').unwrap_or((name, ""));
                let argument = number.parse().ok().and_then(|index: usize| arguments.get(index));
                if modifier.len() > 1 || !modifiers.contains(modifier) {
                    return Err(format!("there is no modifier `{modifier}`"));
                }
                Piece::Argument(*argument.ok_or(format!("there is no operand `{number}`"))?, modifier.chars().next())
            }
        };
        pieces.extend(is_shown.then_some(piece));
    }
    Ok(if is_blank(&pieces) { Vec::new() } else { pieces })
}

/// Whether it has only blanks and comments.
fn is_blank(pieces: &[Piece]) -> bool {
    let whole: String = pieces.iter().map(|piece| if let Piece::Text(text) = piece { text } else { "x" }).collect();
    let mut rest = whole.trim_start();
    while let Some(end) = [("#", "\n"), ("//", "\n"), ("/*", "*/"), (";", "")].into_iter().find_map(|(start, end)| {
        let inside = rest.strip_prefix(start)?;
        inside.split_once(end).map(|it| it.1).or((end == "\n").then_some(""))
    }) {
        rest = end.trim_start();
    }
    rest.is_empty()
}

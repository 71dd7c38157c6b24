//! The markers that set the user's text apart from compiled code, in a printed function.

use std::fmt;

/// The comment before each piece of inline assembly. Its offset in the input follows.
pub(crate) const ORIGIN_COMMENT: &str = "\t# from byte ";

/// A marker is this byte, which no template has, and then its letter.
const ESCAPE: char = '\0';

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Marker {
    Begin = b'(',
    BeginIntel = b'[',
    /// Stands for a number that no other template in the module gets.
    UniqueId = b'=',
    End = b')',
}

impl fmt::Display for Marker {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{ESCAPE}{}", char::from(*self as u8))
    }
}

/// The text before the first marker, and then each marker with the text that follows it.
pub(super) fn split(printed: &str) -> (&str, impl Iterator<Item = (Marker, &str)>) {
    let mut pieces = printed.split(ESCAPE);
    let first = pieces.next().unwrap_or_default();
    let marked = pieces.map(|piece| {
        let mut markers = [Marker::BeginIntel, Marker::UniqueId, Marker::End].into_iter();
        let marker = markers.find(|&marker| piece.as_bytes()[0] == marker as u8).unwrap_or(Marker::Begin);
        (marker, &piece[1..])
    });
    (first, marked)
}

/// The user's text in printed functions.
pub(super) fn user_text(printed: &str) -> impl Iterator<Item = &str> {
    let (_, marked) = split(printed);
    marked.filter(|&(marker, _)| marker != Marker::End).map(|(_, text)| text)
}

/// A line of a printed function, for people to read.
pub fn without_markers(line: &str) -> String {
    let (first, marked) = split(line);
    let mut plain = first.to_owned();
    for (marker, text) in marked {
        if marker == Marker::UniqueId {
            plain.push_str("%=");
        }
        plain.push_str(text);
    }
    plain
}

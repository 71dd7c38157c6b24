//! Quoting and escaping of strings and names, as GNU `as` reads them.

use std::fmt::{self, Display, Write};

/// A string literal, with octal escapes.
pub(crate) fn quoted(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_char('"')?;
        for &byte in bytes {
            match byte {
                b' '..=b'~' if !matches!(byte, b'"' | b'\\') => out.write_char(byte.into())?,
                _ => write!(out, "\\{byte:03o}")?,
            }
        }
        out.write_char('"')
    })
}

/// A name, for the directives that take escapes: `.section`, `.comm`, `.globl`, `.set` and `.weakref`.
pub(crate) fn escaped(name: &[u8]) -> impl Display {
    fmt::from_fn(move |out| {
        if is_identifier(name) { out.write_str(&String::from_utf8_lossy(name)) } else { quoted(name).fmt(out) }
    })
}

/// Whether a name needs no quotes.
pub(crate) fn is_identifier(name: &[u8]) -> bool {
    if matches!(name, [] | [b'.'] | [b'0'..=b'9', ..]) {
        return false;
    }
    name.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'))
}

/// Whether a name has a character to which the assembler gives a meaning of its own, even in quotes.
pub(crate) fn is_unquotable(name: &[u8]) -> bool {
    match str::from_utf8(name) {
        Ok(name) => name.contains(|character: char| character.is_control() || "\"\\,;@".contains(character)),
        Err(_) => true,
    }
}

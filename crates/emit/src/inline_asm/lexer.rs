//! Finds the ends of the tokens of assembly: names, strings and labels.

/// The length of the string or the character constant at the start, with its quotes.
pub fn quoted_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'\'', b'\\', _, b'\'', ..] => Some(4),
        [b'\'', _, b'\'', ..] => Some(3),
        [b'"', ..] => {
            let mut length = 1;
            while length < text.len() && text[length] != b'"' {
                length += if text[length] == b'\\' { 2 } else { 1 };
            }
            Some(text.len().min(length + 1))
        }
        _ => None,
    }
}

/// The length of the name or the number at the start. In a macro, it may hold `\parameter`, `\@` and `\()`.
pub fn name_length(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += match text[length..] {
            [b'\\', b'(', b')', ..] => 3,
            [b'\\', b'@' | b'+', ..] => 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_.$\\".contains(&byte) => 1,
            _ => return length,
        };
    }
}

/// The mnemonic or the directive of a statement, in lower case, and its operands.
pub fn split_mnemonic(statement: &[u8]) -> (Vec<u8>, &[u8]) {
    let (mnemonic, operands) = statement.split_at(name_length(statement));
    (mnemonic.to_ascii_lowercase(), operands)
}

/// The length of the labels and the blanks at the start of a statement.
pub(super) fn labels_length(text: &[u8]) -> usize {
    let mut rest = text.trim_ascii_start();
    loop {
        let length = quoted_length(rest).unwrap_or_else(|| name_length(rest));
        match rest[length..].trim_ascii_start().strip_prefix(b":") {
            Some(after) if length > 0 => rest = after.trim_ascii_start(),
            _ => return text.len() - rest.len(),
        }
    }
}

/// Everything in a text that may be a name.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'.' | b'$'))
}

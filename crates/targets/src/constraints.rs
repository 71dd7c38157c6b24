//! What the targets share in reading the constraints of inline assembly.

/// The name in a code such as `{RAX}`, in lower case.
pub(crate) fn register_in_braces(code: &str) -> Option<String> {
    Some(code.strip_prefix('{')?.strip_suffix('}')?.to_lowercase())
}

/// Splits a register's name before its first digit.
pub(crate) fn split_bank(name: &str) -> (&str, &str) {
    name.split_at(name.find(|letter: char| letter.is_ascii_digit()).unwrap_or(name.len()))
}

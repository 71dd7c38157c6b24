//! Users write assembly for LLVM's assembler. This respells the little that GNU `as` would read differently.

/// It remembers whether a comment is still open from the text before.
#[derive(Default)]
pub(crate) struct Respeller {
    is_in_comment: bool,
}

impl Respeller {
    /// For LLVM, `//` starts a comment anywhere, and Intel's syntax never has a `%` before a register.
    pub fn append(&mut self, mut text: &[u8], out: &mut Vec<u8>) {
        const INTEL: &[u8] = b".intel_syntax";
        while !text.is_empty() {
            let line = || text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len());
            let length = match text {
                [b'*', b'/', ..] if self.is_in_comment => {
                    self.is_in_comment = false;
                    2
                }
                _ if self.is_in_comment => 1,
                [b'/', b'*', ..] => {
                    self.is_in_comment = true;
                    2
                }
                [b'/', b'/', ..] => {
                    text = &text[line()..];
                    0
                }
                [b'#', ..] => line(),
                [b'\'', _, b'\'', ..] => 3,
                [b'"', ..] => string_length(text),
                _ if text.starts_with(INTEL) && !text[INTEL.len()..].trim_ascii_start().starts_with(b"noprefix") => {
                    out.extend([INTEL, b" noprefix"].concat());
                    text = &text[INTEL.len()..];
                    0
                }
                _ => 1,
            };
            out.extend(&text[..length]);
            text = &text[length..];
        }
    }
}

/// With its quotes.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'"' {
        at += 1 + usize::from(text[at] == b'\\');
    }
    text.len().min(at + 1)
}

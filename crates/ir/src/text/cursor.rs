//! The lexer: reads the words, names, numbers and strings of IR text.
//!
//! It makes no tokens. The parser asks for what it expects, and backtracks by copying the cursor.

use std::borrow::Cow;

use crate::{Bytes, Error, Result, fail};

/// Always at the start of a token, or at the end of the text.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

/// What follows `%`, `@` or `$`, or precedes a label's colon.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Name<'a> {
    Number(u32),
    Text(Bytes<'a>),
}

impl<'a> Name<'a> {
    /// With a copy of its text.
    pub(super) fn into_owned(self) -> Self {
        match self {
            Self::Text(text) => Self::Text(Cow::Owned(text.into_owned())),
            number => number,
        }
    }

    /// The text, or the digits of the number.
    pub(super) fn to_bytes(&self) -> Bytes<'a> {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => Cow::Owned(number.to_string().into()),
        }
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Text(text) => out.write_str(&String::from_utf8_lossy(text)),
        }
    }
}

/// Any number of this many digits fits an `i64`.
const MAX_I64_DIGITS: usize = 18;
const MAX_U32_DIGITS: usize = 9;
const MAX_SHORT_DIGITS: usize = 7;
/// So many bytes are looked at with one check of the text's end. Nearly all words are shorter.
const WINDOW: usize = 16;
/// How much of an unexpected word an error shows.
const MAX_QUOTED_BYTES: usize = 40;

#[inline]
const fn can_be_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'.') | (byte == b'$') | (byte == b'-')
}

static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = can_be_in_word(byte);
        byte += 1;
    }
    table
};

#[inline]
pub(super) fn is_in_word(byte: u8) -> bool {
    IN_WORD[usize::from(byte)]
}

/// Mangled names are long. Without a table or a branch, a whole window is tested by a few vector instructions.
#[inline(never)]
fn long_word_length(text: &[u8]) -> usize {
    let is_all_word = |window: &&[u8; WINDOW]| window.iter().fold(true, |all, &byte| all & can_be_in_word(byte));
    let (windows, _) = text.as_chunks();
    let start = WINDOW * windows.iter().take_while(is_all_word).count();
    start + text[start..].iter().take_while(|&&byte| is_in_word(byte)).count()
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], at: u32) -> Self {
        let mut cursor = Self { text, at: at as usize };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        self.at as u32
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// The next bytes, if there are so many.
    #[inline(always)]
    pub fn window<const N: usize>(&self) -> Option<&'a [u8; N]> {
        self.text.get(self.at..self.at + N)?.first_chunk()
    }

    /// Zero at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.text.get(self.at + distance).copied().unwrap_or(0)
    }

    /// Passes `length` bytes, and the blanks and comments after them.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.at += length;
        // Most tokens are followed by one space or by none, so this passes it without a branch.
        self.at += usize::from(self.peek() == b' ');
        if matches!(self.peek(), 0..=b' ' | b';' | b'/') {
            self.skip_blanks();
        }
    }

    /// Passes bytes that a token is known to follow directly.
    #[inline(always)]
    pub fn advance_to_token(&mut self, length: usize) {
        self.at += length;
    }

    #[inline(never)]
    fn skip_blanks(&mut self) {
        // This is what lies between most instructions.
        if let Some([b'\n', b' ', b' ', b'%' | b'a'..=b'z']) = self.window() {
            self.at += "\n  ".len();
        } else {
            self.skip_any_blanks();
        }
    }

    #[inline(never)]
    fn skip_any_blanks(&mut self) {
        let mut rest = self.rest();
        loop {
            // LLVM pads the comment after a label to the fiftieth column, so long runs of spaces are common.
            while let Some(after) = rest.strip_prefix(b"        ") {
                rest = after;
            }
            while let [b' ' | b'\n' | b'\r' | b'\t', after @ ..] = rest {
                rest = after;
            }
            let comment = match rest.first() {
                Some(b';') => Some(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())),
                Some(b'/') => comment_length(rest),
                _ => None,
            };
            let Some(length) = comment else { break };
            rest = &rest[length..];
        }
        self.at = self.text.len() - rest.len();
    }

    /// Passes `byte` if it comes next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn starts_with(&self, prefix: &[u8]) -> bool {
        self.text.get(self.at..self.at + prefix.len()) == Some(prefix)
    }

    /// Passes exactly these bytes if they come next. They may be several tokens.
    #[inline(always)]
    pub fn eat_prefix(&mut self, prefix: &[u8]) -> bool {
        let found = self.starts_with(prefix);
        if found {
            self.advance(prefix.len());
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_token(&[byte])) }
    }

    #[cold]
    #[inline(never)]
    fn expected_token(&self, token: &[u8]) -> Error {
        self.expected(format_args!("`{}`", String::from_utf8_lossy(token)))
    }

    #[cold]
    #[inline(never)]
    pub fn expected(&self, what: impl std::fmt::Display) -> Error {
        let length = (self.word_length(1) + 1).min(self.rest().len()).min(MAX_QUOTED_BYTES);
        let found = match self.peek() {
            _ if self.is_at_end() => "the end of the file".to_owned(),
            b'!'..=b'~' => format!("`{}`", String::from_utf8_lossy(&self.rest()[..length])),
            byte => match self.rest().utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next()) {
                Some(character) => format!("the character U+{:04X}", u32::from(character)),
                None => format!("the byte 0x{byte:02X}"),
            },
        };
        Error::new(self.offset(), format!("expected {what}, found {found}"))
    }

    #[inline]
    fn word_length(&self, skipped: usize) -> usize {
        let rest = self.text.get(self.at + skipped..).unwrap_or_default();
        let short = rest.first_chunk::<WINDOW>().and_then(|window| window.iter().position(|&byte| !is_in_word(byte)));
        short.unwrap_or_else(|| long_word_length(rest))
    }

    /// Empty if no word starts here.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        &self.rest()[..self.word_length(0)]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Passes `word` if it comes next, and is not a label.
    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.starts_with(word.as_bytes()) && {
            let next = self.ahead(word.len());
            !is_in_word(next) && next != b':'
        };
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word.as_bytes())) }
    }

    /// Reads a word if `decode` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, decode: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let decoded = decode(word)?;
        self.advance(word.len());
        Some(decoded)
    }

    /// As [`Self::keyword`], but for any other word it fails, and says that `what` was expected.
    #[inline]
    pub fn expect_keyword<T>(&mut self, decode: impl FnOnce(&[u8]) -> Option<T>, what: &str) -> Result<T> {
        self.keyword(decode).ok_or_else(|| self.expected(what))
    }

    /// The value and the length of the digits that start `skipped` bytes on, if there are any and they are sure to
    /// fit an `i64`.
    #[inline(always)]
    pub fn peek_digits(&self, skipped: usize) -> Option<(u64, usize)> {
        let (number, length) = leading_digits(self.text.get(self.at + skipped..)?);
        if (1..=MAX_I64_DIGITS).contains(&length) { Some((number, length)) } else { None }
    }

    /// The value and the length of a token that is this prefix and a few digits, if one comes next. It is the quick way
    /// to read most names and numbers, and may always fail.
    #[inline(always)]
    pub fn peek_short_number(&self, prefix: &[u8]) -> Option<(u32, usize)> {
        let window = self.text.get(self.at..self.at + prefix.len() + MAX_SHORT_DIGITS + 1)?;
        let rest = window.strip_prefix(prefix)?;
        let (number, length) = leading_digits(rest);
        (length > 0 && !is_in_word(*rest.get(length)?)).then_some((number as u32, prefix.len() + length))
    }

    /// The same, and passes it.
    #[inline(always)]
    pub fn short_number(&mut self, prefix: &[u8]) -> Option<u32> {
        let (number, length) = self.peek_short_number(prefix)?;
        self.advance(length);
        Some(number)
    }

    pub fn number(&mut self) -> Result<u64> {
        if let Some((number, length)) = self.peek_digits(0) {
            self.advance(length);
            return Ok(number);
        }
        self.expect_keyword(|word| str::from_utf8(word).ok()?.parse().ok(), "a number")
    }

    /// A name after its sigil, which the cursor is at.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        self.name_after(1)
    }

    /// A name that starts with `%`, if one comes next.
    #[inline(always)]
    pub fn optional_local_name(&mut self) -> Result<Option<Name<'a>>> {
        if self.peek() == b'%' { Ok(Some(self.local_name()?)) } else { Ok(None) }
    }

    /// The name of a value or a block, whose `%` the cursor is at.
    #[inline(always)]
    pub fn local_name(&mut self) -> Result<Name<'a>> {
        match self.short_number(b"%") {
            Some(number) => Ok(Name::Number(number)),
            None => self.name(),
        }
    }

    /// A name after a sigil of this many bytes.
    pub fn name_after(&mut self, sigil: usize) -> Result<Name<'a>> {
        match self.peek_digits(sigil) {
            Some((number, length)) if length <= MAX_U32_DIGITS && !is_in_word(self.ahead(sigil + length)) => {
                self.advance(sigil + length);
                Ok(Name::Number(number as u32))
            }
            _ => self.textual_name(sigil),
        }
    }

    fn textual_name(&mut self, sigil: usize) -> Result<Name<'a>> {
        if self.ahead(sigil) == b'"' {
            self.at += sigil;
            return self.string().map(Name::Text);
        }
        let length = self.word_length(sigil);
        if length == 0 {
            return Err(self.expected("a name"));
        }
        let name = &self.rest()[sigil..sigil + length];
        if name[0].is_ascii_digit() && name.iter().all(u8::is_ascii_digit) {
            let Ok(number) = String::from_utf8_lossy(name).parse() else {
                fail!(self.offset(), "this number has too many digits: it must be below 2^32")
            };
            self.advance(sigil + length);
            return Ok(Name::Number(number));
        }
        self.advance(sigil + length);
        Ok(Name::Text(Cow::Borrowed(name)))
    }

    /// What is between the quotes, with its escapes.
    pub fn raw_string(&mut self) -> Result<&'a [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let rest = &self.rest()[1..];
        let Some(length) = memchr::memchr(b'"', rest) else { fail!(self.offset(), "this string never ends") };
        self.advance(length + 2);
        Ok(&rest[..length])
    }

    pub fn string(&mut self) -> Result<Bytes<'a>> {
        let raw = self.raw_string()?;
        if !raw.contains(&b'\\') {
            return Ok(Cow::Borrowed(raw));
        }
        let mut bytes = Vec::new();
        unescape(raw, &mut bytes);
        Ok(Cow::Owned(bytes))
    }

    /// Passes everything from the bracket that the cursor is at to the one that closes it, and tells where that ends.
    pub fn skip_group(&mut self) -> Result<u32> {
        let text = self.text;
        let open = self.peek();
        let close = match open {
            b'(' => b')',
            b'[' => b']',
            _ => b'}',
        };
        let find = |byte, from: usize| memchr::memchr(byte, &text[from..]).map(|distance| from + distance);
        let mut at = self.at;
        let mut depth = 0;
        // Every body is skipped like this, so it searches with `memchr` and looks at few bytes itself. Each iteration
        // goes to the next closing bracket, unless a string or a comment holds that.
        'search: while let Some(end) = find(close, at) {
            while let Some(distance) = memchr::memchr3(open, b'"', b'*', &text[at..end]) {
                let found = at + distance;
                at = match text[found] {
                    _ if let Some(after) = line_comment_end(text, at, found) => after,
                    b'"' => find(b'"', found + 1).map_or(text.len(), |quote| quote + 1),
                    b'*' => found + comment_length(&text[found - 1..]).map_or(1, |length| length - 1),
                    _ => {
                        depth += 1;
                        found + 1
                    }
                };
                if at > end {
                    continue 'search;
                }
            }
            if let Some(after) = line_comment_end(text, at, end) {
                at = after;
                continue;
            }
            at = end + 1;
            depth -= 1;
            if depth == 0 {
                self.advance(at - self.at);
                return Ok(at as u32);
            }
        }
        fail!(self.offset(), "this `{}` is never closed", char::from(open))
    }

    /// The same for parentheses that probably have no others inside, and no comment. One scan makes sure of that.
    #[inline]
    pub fn skip_flat_parentheses(&mut self) -> Result<()> {
        let inside = &self.rest()[1..];
        if let Some(length) = memchr::memchr(b')', inside) {
            // Without a branch, this loop is vectorized.
            let (mut is_unusual, mut is_in_string) = (false, false);
            for &byte in &inside[..length] {
                is_unusual |= (byte == b'(') | (byte == b';') | (byte == b'/');
                is_in_string ^= byte == b'"';
            }
            if !is_unusual && !is_in_string {
                self.advance(length + "()".len());
                return Ok(());
            }
        }
        self.skip_group()?;
        Ok(())
    }

    /// Passes one token or one bracketed group, whatever it is.
    pub fn skip_item(&mut self) -> Result<()> {
        match self.peek() {
            b'(' | b'[' | b'{' => {
                self.skip_group()?;
            }
            b'"' => {
                self.raw_string()?;
            }
            b'!'..=b'~' => self.advance(self.word_length(0).max(1)),
            _ => return Err(self.expected("LLVM IR")),
        }
        Ok(())
    }

    /// As [`Self::skip_item`], and counts the angle brackets that are open, since those do not form groups.
    #[inline]
    pub fn skip_item_counting_angles(&mut self, open_angles: &mut i32) -> Result<()> {
        match self.peek() {
            b'<' => *open_angles += 1,
            b'>' => *open_angles -= 1,
            _ => {}
        }
        self.skip_item()
    }
}

/// If a `;` from `start` on comments out the byte at `position`, where its line ends. No string lies between them.
fn line_comment_end(text: &[u8], start: usize, position: usize) -> Option<usize> {
    let last = memchr::memrchr3(b';', b'\n', b'\r', &text[start..position])?;
    if text[start + last] != b';' {
        return None;
    }
    Some(memchr::memchr2(b'\n', b'\r', &text[position..]).map_or(text.len(), |end| position + end))
}

/// The length of the `/* */` comment that `text` starts with.
fn comment_length(text: &[u8]) -> Option<usize> {
    memchr::memmem::find(text.strip_prefix(b"/*")?, b"*/").map(|length| length + "/**/".len())
}

/// Appends a string without its escapes. A backslash comes before another, or before two hexadecimal digits. Otherwise
/// it stands for itself.
pub(super) fn unescape(mut raw: &[u8], bytes: &mut Vec<u8>) {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    while let Some((&first, rest)) = raw.split_first() {
        let (byte, length) = match (first, rest) {
            (b'\\', [b'\\', ..]) => (b'\\', 2),
            (b'\\', [high, low, ..]) if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high << 4 | low) as u8, 3)
            }
            _ => (first, 1),
        };
        bytes.push(byte);
        raw = &raw[length..];
    }
}

/// The value, which may have wrapped around, and the length of the digits that `text` starts with.
#[inline(always)]
fn leading_digits(text: &[u8]) -> (u64, usize) {
    let mut number = 0u64;
    for (length, &byte) in text.iter().enumerate() {
        if !byte.is_ascii_digit() {
            return (number, length);
        }
        number = number.wrapping_mul(10).wrapping_add((byte - b'0').into());
    }
    (number, text.len())
}

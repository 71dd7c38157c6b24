//! The bitstream, which is the container that bitcode comes in: nested blocks of records, whose fields are packed as
//! abbreviations say.

use smallvec::SmallVec;

use super::bit_cursor::{BitCursor, NumberEncoding};
use crate::{Error, Result, Span, fail};

/// The abbreviation IDs that are built in. One starts each entry of a block.
mod id {
    pub const END_BLOCK: u64 = 0;
    pub const ENTER_BLOCK: u64 = 1;
    pub const DEFINE_ABBREVIATION: u64 = 2;
    pub const UNABBREVIATED_RECORD: u64 = 3;
    pub const FIRST_DEFINED: u64 = 4;
}

/// How the definition of an abbreviation names each [`Encoding`] other than a literal.
mod encoding {
    pub const FIXED: u64 = 1;
    pub const VBR: u64 = 2;
    pub const ARRAY: u64 = 3;
    pub const CHAR6: u64 = 4;
    pub const BLOB: u64 = 5;
}

/// The sizes in bits of the stream's own fields, or of their chunks.
mod width {
    pub const TOP_LEVEL_ID: u32 = 2;
    pub const BLOCK_ID: u32 = 8;
    pub const ID_WIDTH: u32 = 4;
    pub const BLOCK_LENGTH: u32 = 32;
    pub const ENCODING_COUNT: u32 = 5;
    pub const ENCODING: u32 = 3;
    pub const LITERAL: u32 = 8;
    pub const FIELD_WIDTH: u32 = 5;
    /// Of all in an unabbreviated record, and of the length of an array or a blob.
    pub const PLAIN: u32 = 6;
    pub const CHAR6: u32 = 6;
}

/// Blocks and blobs start and end at multiples of this many bits.
const WORD_BITS: usize = 32;
/// The record of the block-info block which says what block the abbreviations that follow are for.
const SET_BLOCK_ID: u32 = 1;
const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How an abbreviation packs one field.
#[derive(Clone, Copy)]
enum Encoding {
    Number(NumberEncoding),
    /// Of the field that follows, which is the last.
    Array,
    Char6,
    Blob,
}

impl Encoding {
    /// For one that is neither an array nor a blob.
    #[inline(always)]
    fn read(self, cursor: &mut BitCursor) -> u64 {
        match self {
            Self::Number(encoding) => cursor.number(encoding),
            _ => CHAR6[cursor.fixed(width::CHAR6) as usize].into(),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Abbreviations {
    /// Each abbreviation, as a range of `fields`.
    list: Vec<Span>,
    fields: Vec<Encoding>,
}

impl Abbreviations {
    /// Empty if it is not defined.
    #[inline]
    fn get(&self, index: usize) -> &[Encoding] {
        self.list.get(index).map_or(&[], |span| &self.fields[span.range()])
    }
}

/// The abbreviations that each kind of block starts with, by its ID.
#[derive(Default)]
pub(super) struct BlockInfo(Vec<(u32, Abbreviations)>);

/// A block's ID, and where its contents are.
#[derive(Clone, Copy, Debug)]
pub(super) struct BlockHeader {
    pub id: u32,
    pub bytes: Span,
    /// The size of the abbreviation ID that starts each entry.
    width: u32,
}

pub(super) enum Entry {
    End,
    /// The stream has moved past the whole block.
    Block(BlockHeader),
    /// Its code. Its fields are in the stream.
    Record(u32),
}

/// Reads one block.
pub(super) struct Stream<'d, 'a> {
    cursor: BitCursor<'a>,
    /// In bits.
    end: usize,
    width: u32,
    inherited: Option<&'d Abbreviations>,
    own: Abbreviations,
    /// These three belong to the last record.
    pub fields: Vec<u64>,
    pub blob: &'a [u8],
    pub blob_at: u32,
}

#[cold]
pub(super) fn damaged(at: u32, what: &str) -> Error {
    Error::new(at, format!("the bitcode is damaged: {what}"))
}

impl BlockHeader {
    /// The file itself, after its magic number.
    pub fn whole(bytes: Span) -> Self {
        Self { id: u32::MAX, bytes, width: width::TOP_LEVEL_ID }
    }
}

impl BlockInfo {
    pub fn read(bytes: &[u8], header: BlockHeader) -> Result<Self> {
        let mut block_info = Self::default();
        let none = Self::default();
        let mut stream = Stream::new(bytes, header, &none);
        loop {
            let entry = stream.next()?;
            if !stream.own.list.is_empty()
                && let Some((_, last)) = block_info.0.last_mut()
            {
                *last = std::mem::take(&mut stream.own);
            }
            match (entry, stream.fields.first()) {
                (Entry::End, _) => return Ok(block_info),
                (Entry::Record(SET_BLOCK_ID), Some(&id)) => block_info.0.push((id as u32, Abbreviations::default())),
                _ => {}
            }
        }
    }
}

impl<'d, 'a> Stream<'d, 'a> {
    pub fn new(bytes: &'a [u8], header: BlockHeader, block_info: &'d BlockInfo) -> Self {
        let inherited = block_info.0.iter().find(|&&(id, _)| id == header.id).map(|(_, abbreviations)| abbreviations);
        Self {
            cursor: BitCursor { bytes, position: 8 * header.bytes.start as usize },
            end: 8 * header.bytes.end as usize,
            width: header.width,
            inherited,
            own: Abbreviations::default(),
            fields: Vec::with_capacity(32),
            blob: &[],
            blob_at: 0,
        }
    }

    /// Reads plain fields from a blob.
    pub fn of_blob(blob: &'a [u8], block_info: &'d BlockInfo) -> Self {
        Self::new(blob, BlockHeader::whole(Span::new(0, blob.len())), block_info)
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        (self.cursor.position / 8) as u32
    }

    pub fn bytes_left(&self) -> usize {
        self.end.saturating_sub(self.cursor.position) / 8
    }

    #[inline(always)]
    fn fixed(&mut self, bits: u32) -> u64 {
        self.cursor.fixed(bits)
    }

    #[inline(always)]
    pub fn vbr(&mut self, bits: u32) -> u64 {
        self.cursor.vbr(bits)
    }

    /// A number of things, each of which takes at least a bit.
    #[inline]
    fn count(&mut self, bits: u32) -> Result<usize> {
        let count = self.vbr(bits) as usize;
        if count > self.end.saturating_sub(self.cursor.position) { Err(self.cut_short()) } else { Ok(count) }
    }

    fn cut_short(&self) -> Error {
        damaged(self.offset(), "it ends too soon")
    }

    /// Passes bytes that are aligned to 32 bits at both ends.
    fn aligned_bytes(&mut self, length: usize) -> Result<Span> {
        let start = self.cursor.position.next_multiple_of(WORD_BITS) / 8;
        self.cursor.position = (8 * (start + length)).next_multiple_of(WORD_BITS);
        if 8 * (start + length) > self.end { Err(self.cut_short()) } else { Ok(Span::new(start, start + length)) }
    }

    #[inline]
    pub fn next(&mut self) -> Result<Entry> {
        loop {
            let entry = match self.fixed(self.width) {
                id::END_BLOCK => Entry::End,
                id::ENTER_BLOCK => self.block()?,
                id::DEFINE_ABBREVIATION => {
                    self.define_abbreviation()?;
                    continue;
                }
                id::UNABBREVIATED_RECORD => {
                    let code = self.cursor.vbr6();
                    let count = self.count(width::PLAIN)?;
                    self.fields.clear();
                    // A copy of the cursor stays in registers.
                    let mut cursor = self.cursor;
                    self.fields.extend((0..count).map(|_| cursor.vbr6()));
                    self.cursor = cursor;
                    Entry::Record(code as u32)
                }
                defined => self.abbreviated((defined - id::FIRST_DEFINED) as usize)?,
            };
            return if self.cursor.position > self.end { Err(self.cut_short()) } else { Ok(entry) };
        }
    }

    /// The next record's code, past any blocks.
    pub fn next_record(&mut self) -> Result<Option<u32>> {
        loop {
            match self.next()? {
                Entry::End => return Ok(None),
                Entry::Block(_) => {}
                Entry::Record(code) => return Ok(Some(code)),
            }
        }
    }

    fn block(&mut self) -> Result<Entry> {
        let id = self.vbr(width::BLOCK_ID) as u32;
        let width = self.vbr(width::ID_WIDTH);
        if !(2..=32).contains(&width) {
            fail!(self.offset(), "the bitcode is damaged: a block's entries start with {width} bits");
        }
        self.cursor.position = self.cursor.position.next_multiple_of(WORD_BITS);
        let words = self.fixed(width::BLOCK_LENGTH) as usize;
        Ok(Entry::Block(BlockHeader { id, bytes: self.aligned_bytes(words * WORD_BITS / 8)?, width: width as u32 }))
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let start = self.own.fields.len();
        let count = self.count(width::ENCODING_COUNT)?;
        for index in 0..count {
            let Some(encoding) = self.encoding(index) else {
                return Err(damaged(self.offset(), "an abbreviation has no such field"));
            };
            self.own.fields.push(encoding);
        }
        // An array is followed by its element and nothing else. Zig defines one that is not, and never uses it.
        let array = self.own.fields[start..].iter().position(|field| matches!(field, Encoding::Array));
        if array.is_some_and(|index| index + 2 != count) {
            self.own.fields.truncate(start);
        }
        self.own.list.push(Span::new(start, self.own.fields.len()));
        Ok(())
    }

    /// Reads how an abbreviation packs the field at `index`. The first is the record's code.
    fn encoding(&mut self, index: usize) -> Option<Encoding> {
        let is_literal = self.fixed(1) == 1;
        if is_literal {
            return Some(Encoding::Number(NumberEncoding::literal(self.vbr(width::LITERAL))));
        }
        match self.fixed(width::ENCODING).max(encoding::FIXED) {
            kind @ (encoding::FIXED | encoding::VBR) => match (kind, self.vbr(width::FIELD_WIDTH)) {
                (_, 0) => Some(Encoding::Number(NumberEncoding::literal(0))),
                (encoding::FIXED, bits @ ..=32) => Some(Encoding::Number(NumberEncoding::fixed(bits as u32))),
                (encoding::VBR, bits @ 2..=32) => Some(Encoding::Number(NumberEncoding::vbr(bits as u32))),
                _ => None,
            },
            encoding::ARRAY if index > 0 => Some(Encoding::Array),
            encoding::CHAR6 => Some(Encoding::Char6),
            encoding::BLOB if index > 0 => Some(Encoding::Blob),
            _ => None,
        }
    }

    #[inline]
    fn abbreviated(&mut self, number: usize) -> Result<Entry> {
        // The inherited abbreviations are numbered before the block's own.
        let encodings = match self.inherited {
            Some(inherited) if number < inherited.list.len() => inherited.get(number),
            inherited => self.own.get(number - inherited.map_or(0, |inherited| inherited.list.len())),
        };
        let [code, encodings @ ..] = encodings else {
            return Err(damaged(self.offset(), "a record has an abbreviation that is not defined"));
        };
        // A copy of the cursor stays in registers.
        let mut cursor = self.cursor;
        let code = code.read(&mut cursor);
        self.fields.clear();
        for (index, encoding) in encodings.iter().enumerate() {
            let Encoding::Number(encoding) = *encoding else {
                let rest = SmallVec::<[Encoding; 2]>::from_slice(&encodings[index..]);
                self.cursor = cursor;
                self.read_rest(&rest)?;
                return Ok(Entry::Record(code as u32));
            };
            self.fields.push(cursor.number(encoding));
        }
        self.cursor = cursor;
        Ok(Entry::Record(code as u32))
    }

    /// Reads the rest of a record, from its first field that is no number on.
    fn read_rest(&mut self, encodings: &[Encoding]) -> Result<()> {
        for (index, encoding) in encodings.iter().enumerate() {
            match encoding {
                Encoding::Array => {
                    let count = self.count(width::PLAIN)?;
                    let element = encodings[index + 1];
                    let mut cursor = self.cursor;
                    self.fields.extend((0..count).map(|_| element.read(&mut cursor)));
                    self.cursor = cursor;
                    break;
                }
                Encoding::Blob => {
                    let length = self.count(width::PLAIN)?;
                    let span = self.aligned_bytes(length)?;
                    self.blob = &self.cursor.bytes[span.range()];
                    self.blob_at = span.start;
                }
                _ => self.fields.push(encoding.read(&mut self.cursor)),
            }
        }
        Ok(())
    }
}

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub(super) struct Fields<'f> {
    pub rest: &'f [u64],
    pub at: u32,
}

impl<'f> Fields<'f> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.take(1).map(|taken| taken[0])
    }

    /// Later versions add fields at the end, and zero means what it was like before.
    #[inline]
    pub fn next_or_zero(&mut self) -> u64 {
        self.rest.split_off_first().copied().unwrap_or(0)
    }

    /// The next `N` fields, each as [`Self::next_or_zero`] gives it.
    pub fn array_or_zeros<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.next_or_zero())
    }

    #[inline]
    pub fn take(&mut self, count: u64) -> Result<&'f [u64]> {
        self.rest.split_off(..count as usize).ok_or_else(|| damaged(self.at, "a record is too short"))
    }

    /// The entry of a table that the next field numbers.
    #[inline]
    pub fn entry<T: Copy>(&mut self, table: &[T]) -> Result<T> {
        look_up(table, self.next()?, self.at)
    }

    /// Passes a range of integers of this many bits. Beyond 64, one field first gives the numbers of words in its two
    /// ends.
    pub fn skip_range(&mut self, bits: u64) -> Result<()> {
        let mut words = 2;
        if bits > 64 {
            let both = self.next()?;
            words = (both >> 32) + u64::from(both as u32);
        }
        self.take(words)?;
        Ok(())
    }

    /// Whether the next field is other than zero.
    #[inline]
    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.next()? != 0)
    }
}

/// The entry of a table that a field of the record at `at` numbers.
#[inline]
pub(super) fn look_up<T: Copy>(table: &[T], field: u64, at: u32) -> Result<T> {
    table.get(field as usize).copied().ok_or_else(|| damaged(at, "a field is out of range"))
}

/// The string that has a character in each field.
pub(super) fn text(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

/// The sign is in the lowest bit, and the magnitude above it. Minus zero stands for the lowest number.
#[inline]
pub(super) fn decode_signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 0 => (field >> 1) as i64,
        _ => -((field >> 1) as i64),
    }
}

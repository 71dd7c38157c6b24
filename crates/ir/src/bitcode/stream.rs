//! The container that bitcode comes in: nested blocks of records, whose fields are packed as abbreviations say.

use crate::{Error, Result, Span, fail};

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    /// Of the field that follows, which is the last.
    Array,
    Char6,
    Blob,
}

#[derive(Clone, Default)]
pub(super) struct Abbreviations {
    list: Vec<Span>,
    fields: Vec<Field>,
}

/// The abbreviations that each kind of block starts with.
#[derive(Default)]
pub(super) struct Defaults(Vec<(u32, Abbreviations)>);

/// Where a block's contents are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub kind: u32,
    pub bytes: Span,
    /// The size of the number that starts each entry.
    width: u32,
}

pub(super) enum Entry {
    End,
    /// It has been passed already.
    Block(Place),
    Record(u32),
}

/// Reads one block.
pub(super) struct Stream<'d, 'a> {
    bytes: &'a [u8],
    /// In bits.
    position: usize,
    end: usize,
    width: u32,
    inherited: Option<&'d Abbreviations>,
    own: Abbreviations,
    /// Those of the last record.
    pub fields: Vec<u64>,
    pub blob: &'a [u8],
    pub blob_at: u32,
}

#[cold]
pub(super) fn damaged(at: u32, what: &str) -> Error {
    Error::new(at, format!("the bitcode is damaged: {what}"))
}

impl Place {
    /// The file itself, after its magic number.
    pub fn whole(bytes: Span) -> Self {
        Self { kind: u32::MAX, bytes, width: 2 }
    }
}

impl Defaults {
    pub fn read(bytes: &[u8], place: Place) -> Result<Self> {
        let (mut defaults, none) = (Self::default(), Self::default());
        let mut stream = Stream::new(bytes, place, &none);
        // The abbreviations that follow a record of kind 1 are for the block that it names.
        loop {
            let entry = stream.next()?;
            if let Some((_, last)) = defaults.0.last_mut().filter(|_| !stream.own.list.is_empty()) {
                *last = std::mem::take(&mut stream.own);
            }
            match (entry, stream.fields.first()) {
                (Entry::End, _) => return Ok(defaults),
                (Entry::Record(1), Some(&kind)) => defaults.0.push((kind as u32, Abbreviations::default())),
                _ => {}
            }
        }
    }
}

impl<'d, 'a> Stream<'d, 'a> {
    pub fn new(bytes: &'a [u8], place: Place, defaults: &'d Defaults) -> Self {
        let inherited = defaults.0.iter().find(|entry| entry.0 == place.kind).map(|entry| &entry.1);
        let (position, end) = (8 * place.bytes.start as usize, 8 * place.bytes.end as usize);
        let (own, fields) = (Abbreviations::default(), Vec::with_capacity(32));
        Self { bytes, position, end, width: place.width, inherited, own, fields, blob: &[], blob_at: 0 }
    }

    /// Reads plain fields from a blob.
    pub fn of_blob(blob: &'a [u8], defaults: &'d Defaults) -> Self {
        Self::new(blob, Place::whole(Span::new(0, blob.len())), defaults)
    }

    #[inline]
    pub fn offset(&self) -> u32 {
        (self.position / 8) as u32
    }

    pub fn bytes_left(&self) -> usize {
        self.end.saturating_sub(self.position) / 8
    }

    /// Up to 32 bits. Beyond the input there are zeros, and the next entry notices.
    #[inline(always)]
    fn fixed(&mut self, bits: u32) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let value = word >> (self.position % 8) & !(u64::MAX << bits);
        self.position += bits as usize;
        value
    }

    /// In chunks, the top bit of which says that another follows.
    #[inline(always)]
    pub fn variable(&mut self, bits: u32) -> u64 {
        let (more, mut value, mut shift) = (1 << (bits - 1), 0u64, 0u32);
        loop {
            let chunk = self.fixed(bits);
            value |= (chunk & (more - 1)).unbounded_shl(shift);
            if chunk & more == 0 {
                return value;
            }
            shift = shift.saturating_add(bits - 1);
        }
    }

    /// A number of things, each of which takes at least a bit.
    #[inline]
    fn count(&mut self, bits: u32) -> Result<usize> {
        let count = self.variable(bits) as usize;
        if count > self.end.saturating_sub(self.position) { Err(self.cut_short()) } else { Ok(count) }
    }

    fn cut_short(&self) -> Error {
        damaged(self.offset(), "it ends too soon")
    }

    /// Passes bytes that are aligned to 32 bits at both ends.
    fn aligned(&mut self, length: usize) -> Result<Span> {
        let start = self.position.next_multiple_of(32) / 8;
        self.position = (8 * (start + length)).next_multiple_of(32);
        if 8 * (start + length) > self.end { Err(self.cut_short()) } else { Ok(Span::new(start, start + length)) }
    }

    #[inline]
    pub fn next(&mut self) -> Result<Entry> {
        loop {
            let entry = match self.fixed(self.width) {
                0 => Entry::End,
                1 => self.block()?,
                2 => {
                    self.define_abbreviation()?;
                    continue;
                }
                3 => {
                    let (code, count) = (self.variable(6), self.count(6)?);
                    self.fields.clear();
                    for _ in 0..count {
                        let field = self.variable(6);
                        self.fields.push(field);
                    }
                    Entry::Record(code as u32)
                }
                number => self.abbreviated(number as usize - 4)?,
            };
            return if self.position > self.end { Err(self.cut_short()) } else { Ok(entry) };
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
        let (kind, width) = (self.variable(8) as u32, self.variable(4));
        if !(2..=32).contains(&width) {
            fail!(self.offset(), "the bitcode is damaged: a block's entries start with {width} bits");
        }
        self.position = self.position.next_multiple_of(32);
        let words = self.fixed(32) as usize;
        Ok(Entry::Block(Place { kind, bytes: self.aligned(4 * words)?, width: width as u32 }))
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let (start, count) = (self.own.fields.len(), self.count(5)?);
        for index in 0..count {
            let kind = if self.fixed(1) == 1 { 0 } else { self.fixed(3).max(1) };
            let field = match (kind, if kind < 3 { self.variable(if kind == 0 { 8 } else { 5 }) } else { 0 }) {
                (0, value) => Field::Literal(value),
                (1 | 2, 0) => Field::Literal(0),
                (1, bits @ ..=32) => Field::Fixed(bits as u32),
                (2, bits @ 2..=32) => Field::Variable(bits as u32),
                (3, _) if index > 0 && index + 2 == count => Field::Array,
                (4, _) => Field::Char6,
                (5, _) if index > 0 => Field::Blob,
                _ => return Err(damaged(self.offset(), "an abbreviation has no such field")),
            };
            self.own.fields.push(field);
        }
        self.own.list.push(Span::new(start, self.own.fields.len()));
        Ok(())
    }

    #[inline(always)]
    fn scalar(&mut self, field: Field) -> u64 {
        match field {
            Field::Literal(value) => value,
            Field::Fixed(bits) => self.fixed(bits),
            Field::Variable(bits) => self.variable(bits),
            _ => b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[self.fixed(6) as usize].into(),
        }
    }

    #[inline]
    fn abbreviated(&mut self, number: usize) -> Result<Entry> {
        let inherited = self.inherited.filter(|it| number < it.list.len());
        let index = if inherited.is_some() { number } else { number - self.inherited.map_or(0, |it| it.list.len()) };
        let Some(&span) = inherited.unwrap_or(&self.own).list.get(index).filter(|span| !span.is_empty()) else {
            return Err(damaged(self.offset(), "a record has an abbreviation that is not defined"));
        };
        let field = |this: &Self, index: usize| inherited.unwrap_or(&this.own).fields[index];
        let code = self.scalar(field(self, span.start as usize));
        self.fields.clear();
        for index in span.range().skip(1) {
            match field(self, index) {
                Field::Array => {
                    let element = field(self, index + 1);
                    for _ in 0..self.count(6)? {
                        let value = self.scalar(element);
                        self.fields.push(value);
                    }
                    break;
                }
                Field::Blob => {
                    let span = self.count(6).and_then(|length| self.aligned(length))?;
                    (self.blob, self.blob_at) = (&self.bytes[span.range()], span.start);
                }
                field => {
                    let value = self.scalar(field);
                    self.fields.push(value);
                }
            }
        }
        Ok(Entry::Record(code as u32))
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

    pub fn several<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.next_or_zero())
    }

    #[inline]
    pub fn take(&mut self, count: u64) -> Result<&'f [u64]> {
        self.rest.split_off(..count as usize).ok_or_else(|| damaged(self.at, "a record is too short"))
    }

    /// The entry of a table that the next field numbers.
    #[inline]
    pub fn entry<T: Copy>(&mut self, table: &[T]) -> Result<T> {
        table.get(self.next()? as usize).copied().ok_or_else(|| damaged(self.at, "a field is out of range"))
    }
}

pub(super) fn text(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

/// The sign is in the lowest bit.
#[inline]
pub(super) fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 0 => (field >> 1) as i64,
        _ => -((field >> 1) as i64),
    }
}

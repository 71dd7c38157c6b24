//! Reads numbers of fixed and of variable width from a sequence of bits.

#[derive(Clone, Copy)]
pub(super) struct BitCursor<'a> {
    pub bytes: &'a [u8],
    /// In bits.
    pub position: usize,
}

/// How a number is packed: as a literal, in a fixed width, or in chunks. One form for all three is read without a branch.
#[derive(Clone, Copy)]
pub(super) struct NumberEncoding {
    literal: u64,
    /// The bits of its first chunk, and the one among them that says that another follows.
    mask: u32,
    more: u32,
    bits: u32,
}

impl NumberEncoding {
    pub fn literal(value: u64) -> Self {
        Self { literal: value, mask: 0, more: 0, bits: 0 }
    }

    /// From 1 to 32 bits.
    pub fn fixed(bits: u32) -> Self {
        Self { literal: 0, mask: u32::MAX >> (u32::BITS - bits), more: 0, bits }
    }

    pub fn vbr(bits: u32) -> Self {
        Self { more: 1 << (bits - 1), ..Self::fixed(bits) }
    }
}

impl BitCursor<'_> {
    /// At least the next 57 bits. Beyond the input there are zeros, and the next entry notices.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + size_of::<u64>()).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => last_word(self.bytes, start),
        };
        word >> (self.position % 8)
    }

    /// Up to 32 bits.
    #[inline(always)]
    pub fn fixed(&mut self, bits: u32) -> u64 {
        let value = self.peek() & !(u64::MAX << bits);
        self.position += bits as usize;
        value
    }

    /// A number of variable bit rate: it comes in chunks, the top bit of each of which says that another follows.
    #[inline(always)]
    pub fn vbr(&mut self, bits: u32) -> u64 {
        let more = 1 << (bits - 1);
        let mut chunk = self.fixed(bits);
        let mut value = chunk & (more - 1);
        let mut shift = 0u32;
        while chunk & more != 0 {
            chunk = self.fixed(bits);
            shift = shift.saturating_add(bits - 1);
            value |= (chunk & (more - 1)).unbounded_shl(shift);
        }
        value
    }

    /// The same with chunks of six bits, which most fields have. It takes up to three of them without a branch.
    #[inline(always)]
    pub fn vbr6(&mut self) -> u64 {
        const MORE_BITS: u64 = 0b100000_100000_100000;
        let word = self.peek();
        let last_chunks = !word & MORE_BITS;
        if last_chunks == 0 {
            return self.vbr(6);
        }
        self.position += last_chunks.trailing_zeros() as usize + 1;
        let chunks = word & (last_chunks ^ (last_chunks - 1));
        chunks & 0b11111 | (chunks >> 6 & 0b11111) << 5 | (chunks >> 12 & 0b11111) << 10
    }

    #[inline(always)]
    pub fn number(&mut self, encoding: NumberEncoding) -> u64 {
        let chunk = self.peek() as u32 & encoding.mask;
        if chunk & encoding.more != 0 {
            return self.vbr(encoding.bits);
        }
        self.position += encoding.bits as usize;
        encoding.literal | u64::from(chunk)
    }
}

/// The bytes from `start` on, of which there are too few to fill a word.
#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.iter().skip(start).rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::{BitCursor, NumberEncoding};

    #[test]
    fn the_quick_ways_read_what_the_plain_ones_do() {
        let mut rng = fastrand::Rng::with_seed(0);
        let bytes: Vec<u8> = (0..512).map(|_| rng.u8(..)).collect();
        let read = |position, read: &dyn Fn(&mut BitCursor) -> u64| {
            let mut cursor = BitCursor { bytes: &bytes, position };
            (read(&mut cursor), cursor.position)
        };
        for at in 0..8 * bytes.len() + 8 {
            assert_eq!(read(at, &|cursor| cursor.vbr6()), read(at, &|cursor| cursor.vbr(6)));
            assert_eq!(read(at, &|cursor| cursor.number(NumberEncoding::literal(u64::MAX))), (u64::MAX, at));
            for bits in 2..=32 {
                let (fixed, vbr) = (NumberEncoding::fixed(bits), NumberEncoding::vbr(bits));
                assert_eq!(read(at, &|cursor| cursor.number(fixed)), read(at, &|cursor| cursor.fixed(bits)));
                assert_eq!(read(at, &|cursor| cursor.number(vbr)), read(at, &|cursor| cursor.vbr(bits)));
            }
        }
    }
}

//! Reads numbers of fixed and of variable width from a sequence of bits.

#[derive(Clone, Copy)]
pub(super) struct BitCursor<'a> {
    pub bytes: &'a [u8],
    /// In bits.
    pub position: usize,
}

impl BitCursor<'_> {
    /// Up to 32 bits. Beyond the input there are zeros, and the next entry notices.
    #[inline(always)]
    pub fn fixed(&mut self, bits: u32) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + size_of::<u64>()).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => last_word(self.bytes, start),
        };
        let mask = !(u64::MAX << bits);
        let value = (word >> (self.position % 8)) & mask;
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
}

/// The bytes from `start` on, of which there are too few to fill a word.
#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.iter().skip(start).rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

//! The memory model of the prover and of the interpreter: an array of bytes, with a pointer size and a byte order.

use dagr_describe::Model;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

/// Nothing else in this crate assumes a pointer size or a byte order.
#[derive(Clone, Copy, Debug)]
pub struct MemoryModel {
    pub pointer_bits: u32,
    pub byte_order: ByteOrder,
}

impl MemoryModel {
    pub fn of(model: &Model) -> Self {
        let byte_order = if model.is_big_endian { ByteOrder::Big } else { ByteOrder::Little };
        Self { pointer_bits: model.pointer_bits, byte_order }
    }

    /// Where a part of a stored value is in memory, relative to the value. All are in bytes: the value has `size`, and
    /// the part has `part_size`, with `significance` bytes of the value below it.
    pub fn offset_of_part(self, size: u32, significance: u32, part_size: u32) -> u32 {
        match self.byte_order {
            ByteOrder::Little => significance,
            ByteOrder::Big => size - significance - part_size,
        }
    }

    /// The offsets of the bytes of a stored value, from the least significant to the most.
    pub fn byte_offsets(self, size: u32) -> impl Iterator<Item = u32> {
        (0..size).map(move |significance| self.offset_of_part(size, significance, 1))
    }

    /// The value that these bytes of memory hold.
    pub fn load(self, bytes: &[u8]) -> u128 {
        let mut value = 0;
        for (significance, offset) in self.byte_offsets(bytes.len() as u32).enumerate() {
            value |= u128::from(bytes[offset as usize]) << (8 * significance);
        }
        value
    }

    /// Stores as many of the low bytes of a value as there are in `bytes`.
    pub fn store(self, value: u128, bytes: &mut [u8]) {
        for (significance, offset) in self.byte_offsets(bytes.len() as u32).enumerate() {
            bytes[offset as usize] = (value >> (8 * significance)) as u8;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{ByteOrder, MemoryModel};

    #[test]
    fn values_are_laid_out_in_the_byte_order() {
        let layouts = [(ByteOrder::Little, [4, 3, 2, 1], 0), (ByteOrder::Big, [1, 2, 3, 4], 2)];
        for (byte_order, expected, offset_of_low_half) in layouts {
            let memory = MemoryModel { pointer_bits: 32, byte_order };
            let mut bytes = [0; 4];
            memory.store(0xff_0102_0304, &mut bytes);
            assert_eq!(bytes, expected);
            assert_eq!(memory.load(&bytes), 0x0102_0304);
            assert_eq!(memory.offset_of_part(4, 0, 2), offset_of_low_half);
        }
    }
}

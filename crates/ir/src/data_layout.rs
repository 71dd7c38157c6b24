//! The data layout: the sizes of a target's pointers and words, and its byte order.
//!
//! As in llc, the layout is the target's, and it is chosen before any of a module's types is laid out. The module's own
//! `target datalayout` is only checked against it.

use crate::{Error, Result, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

/// What a target decides about how values lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataLayout {
    /// The width of a pointer in any address space. It is at most 64.
    pub pointer_bits: u32,
    /// The width of a general-purpose register.
    pub word_bits: u32,
    pub byte_order: ByteOrder,
    /// Every number is aligned to its size, but an integer to no more than this many bytes.
    pub max_integer_align: u32,
}

impl DataLayout {
    pub const LITTLE_ENDIAN_64: Self = Self::new(64, 64, ByteOrder::Little);

    /// A layout whose integers are aligned to at most two words.
    pub const fn new(pointer_bits: u32, word_bits: u32, byte_order: ByteOrder) -> Self {
        Self { pointer_bits, word_bits, byte_order, max_integer_align: 2 * word_bits / 8 }
    }

    #[inline]
    pub const fn pointer_bytes(self) -> u32 {
        self.pointer_bits / 8
    }

    #[inline]
    pub const fn word_bytes(self) -> u32 {
        self.word_bits / 8
    }

    #[inline]
    pub const fn is_big_endian(self) -> bool {
        matches!(self.byte_order, ByteOrder::Big)
    }

    /// Fills a field of up to eight bytes with the low bytes of `value`.
    pub fn store_integer(self, value: u64, field: &mut [u8]) {
        field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
        if self.is_big_endian() {
            field.reverse();
        }
    }

    /// Appends the low `size` bytes of `value`, of which there are from one to eight.
    #[inline]
    pub fn append_integer(self, value: u64, size: usize, bytes: &mut Vec<u8>) {
        // To append a fixed number of bytes takes no call.
        let end = bytes.len() + size;
        bytes.extend(if self.is_big_endian() { (value << (64 - 8 * size)).to_be_bytes() } else { value.to_le_bytes() });
        bytes.truncate(end);
    }

    /// The integer type in which `getelementptr` computes offsets.
    #[inline]
    pub const fn index_type(self) -> Type {
        Type::int(self.pointer_bits)
    }

    /// Refuses a module whose `target datalayout` gives another byte order or size of pointer.
    pub(crate) fn check_specification(self, specification: &[u8], at: u32) -> Result<()> {
        for item in String::from_utf8_lossy(specification).split('-') {
            let agrees = match item.split(':').collect::<Vec<_>>()[..] {
                ["e"] => self.byte_order == ByteOrder::Little,
                ["E"] => self.byte_order == ByteOrder::Big,
                ["p" | "p0", bits, ..] => bits.parse() == Ok(self.pointer_bits),
                _ => true,
            };
            if !agrees {
                return Err(Error::refusal(at, format!("the data layout is for another target: it says `{item}`")));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{ByteOrder, DataLayout};
    use crate::{Body, Input, Module, Op, Reader, Result, Type};

    const BIG_ENDIAN_32: DataLayout = DataLayout::new(32, 32, ByteOrder::Big);

    fn read(text: &str, layout: DataLayout) -> Result<Module<'_>> {
        Input::scan(text.as_bytes())?.read_declarations(layout)
    }

    #[test]
    fn sizes_follow_the_layout() -> Result<()> {
        for (layout, size) in [(DataLayout::LITTLE_ENDIAN_64, 48), (BIG_ENDIAN_32, 32)] {
            let module = read("@g = external global { i8, ptr, ptr, i128 }", layout)?;
            assert_eq!(module.globals.values().next().map(|global| global.size), Some(size));
        }
        Ok(())
    }

    #[test]
    fn getelementptr_computes_in_the_index_type() -> Result<()> {
        let text = "define ptr @f(ptr %p, i32 %i) {
            %q = getelementptr [2 x ptr], ptr %p, i32 %i, i64 1073741823
            ret ptr %q
        }";
        let module = read(text, BIG_ENDIAN_32)?;
        let mut body = Body::default();
        Reader::default().function(&module, module.global_named(b"f").expect("it is defined"), &mut body)?;
        let address = body.insts_of(crate::Block::ENTRY)[0];
        let scale = body[body.operands_of(address)[2]];
        assert_eq!(body[address].op, Op::Address(-4));
        assert_eq!((scale.ty, scale.op), (Type::I32, Op::Int(8)));
        Ok(())
    }

    #[test]
    fn another_layout_is_refused() -> Result<()> {
        let text = "target datalayout = \"E-p:32:32\"";
        assert!(read(text, DataLayout::LITTLE_ENDIAN_64).is_err_and(|error| error.is_unsupported()));
        let module = read(text, BIG_ENDIAN_32)?;
        module.check_data_layout(BIG_ENDIAN_32)?;
        assert!(module.check_data_layout(DataLayout::LITTLE_ENDIAN_64).is_err_and(|error| error.is_unsupported()));
        Ok(())
    }
}

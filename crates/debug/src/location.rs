//! Location descriptions: the DWARF expressions that lead to a variable, given where its operands are.
//!
//! A function's frame base is its canonical frame address.

use dagr_ir::DataLayout;
use dagr_ir::operation::{self, ARGUMENT};
use dagr_machine::{Function, Holder, Inst, PReg, Slot, SlotKind, SourceBase, Storage, ValueSource};
use gimli::constants::*;

use crate::calls::CallKind;
use crate::expression::ExpressionWriter;

/// An operand of a debug record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Input {
    pub source: ValueSource,
    /// Those above are arbitrary.
    pub bits: u32,
    /// Strength reduction has made the value this many times too large.
    pub divisor: i64,
}

/// What debug information needs to know of the target.
#[derive(Clone, Copy)]
pub struct DebugTarget<'a> {
    /// That of DWARF.
    pub version: u16,
    pub register_number: fn(PReg) -> u16,
    pub call_kind: &'a dyn Fn(&Function, Inst) -> Option<CallKind>,
}

#[derive(Clone, Copy)]
pub(crate) struct LocationWriter<'a> {
    pub function: &'a Function,
    pub target: DebugTarget<'a>,
    pub data_layout: DataLayout,
}

impl LocationWriter<'_> {
    /// `None` if the location cannot be said, and then some of it may have been written.
    pub fn write(
        self,
        out: &mut Vec<u8>,
        inputs: [Option<Input>; 2],
        storage: [Option<Holder>; 2],
        mut operations: &[u64],
        is_address: bool,
    ) -> Option<()> {
        let out = &mut ExpressionWriter { out, data_layout: self.data_layout };
        if operations == [ARGUMENT, 0] || operations == [DW_OP_stack_value.0.into()] {
            operations = &[];
        }
        let first = inputs[0]?;
        let is_plain_value = operations.is_empty() && !is_address;
        let is_exact = first.source.addend == 0 && first.divisor == 1 && first.bits.is_multiple_of(8);
        if is_plain_value
            && is_exact
            && let Some(Holder::Storage(storage)) = storage_of(first, storage[0])
        {
            match storage {
                Storage::Register(register) => out.register((self.target.register_number)(register)),
                Storage::Slot(slot) => self.push_address_of_low_bits(out, slot, first.bits),
            }
            return Some(());
        }

        // A value that is loaded last is one that lives in memory.
        if !is_address && operation::split(operations).last() == Some(&[DW_OP_deref.0.into()]) {
            operations = &operations[..operations.len() - 1];
        }
        let push_argument =
            |out: &mut ExpressionWriter, index: usize| self.push_value(out, (*inputs.get(index)?)?, storage[index]);
        // An expression that names no argument starts with the first on its stack.
        if operation::split(operations).all(|operation| operation[0] != ARGUMENT) {
            push_argument(out, 0)?;
        }
        out.translate(operations, push_argument)?;
        if is_plain_value {
            out.op(DW_OP_stack_value);
        }
        Some(())
    }

    fn push_value(self, out: &mut ExpressionWriter, input: Input, storage: Option<Holder>) -> Option<()> {
        let Input { source: ValueSource { base, addend }, bits, divisor } = input;
        if bits > self.data_layout.pointer_bits {
            return None;
        }
        let mask = if bits < self.data_layout.pointer_bits { Some(!(-1 << bits)) } else { None };
        match (storage_of(input, storage), base) {
            (Some(Holder::Entry(register)), _) => {
                out.entry_value((self.target.register_number)(register), self.target.version);
                if addend != 0 {
                    out.apply_constant(DW_OP_plus, addend);
                }
            }
            (Some(Holder::Storage(Storage::Register(register))), _) => {
                out.register_plus((self.target.register_number)(register), addend)
            }
            (Some(Holder::Storage(Storage::Slot(slot))), _) => {
                self.push_address_of_low_bits(out, slot, bits);
                out.op_with_unsigned(DW_OP_deref_size, bits.div_ceil(8).into());
                if addend != 0 {
                    out.apply_constant(DW_OP_plus, addend);
                }
            }
            (None, SourceBase::SlotAddress(slot)) => self.push_address(out, slot, addend),
            (None, _) => {
                out.constant(mask.map_or(addend, |mask| addend & mask));
                return Some(());
            }
        }
        if let Some(mask) = mask {
            out.apply_constant(DW_OP_and, mask);
        }
        if divisor != 1 {
            out.apply_constant(DW_OP_div, divisor);
        }
        Some(())
    }

    fn push_address_of_low_bits(self, out: &mut ExpressionWriter, slot: Slot, bits: u32) {
        let high_bytes = self.function.frame.slots[slot].size.saturating_sub(bits.div_ceil(8).into());
        self.push_address(out, slot, if self.data_layout.is_big_endian() { high_bytes as i64 } else { 0 });
    }

    fn push_address(self, out: &mut ExpressionWriter, slot: Slot, addend: i64) {
        if let SlotKind::Incoming(offset) = self.function.frame.slots[slot].kind {
            out.frame_base_plus(addend.wrapping_add(offset.into()));
        } else {
            let (register, offset) = self.function.debug_values.slot_addresses[slot.as_u32() as usize];
            out.register_plus((self.target.register_number)(register), addend.wrapping_add(offset));
        }
    }
}

/// What holds an input: where it has been tracked to, or else the slot that it is loaded from.
fn storage_of(input: Input, tracked: Option<Holder>) -> Option<Holder> {
    match (tracked, input.source.base) {
        (None, SourceBase::SlotContents(slot)) => Some(Holder::Storage(Storage::Slot(slot))),
        _ => tracked,
    }
}

#[cfg(test)]
mod tests {
    use dagr_ir::ByteOrder;

    use super::*;

    /// The location of a value of 16 bits, plus an addend, in an argument's slot of eight bytes.
    fn narrow_argument(data_layout: DataLayout, addend: i64) -> Vec<u8> {
        let mut function = Function::default();
        let slot = function.frame.add_slot(SlotKind::Incoming(16), 8, 8);
        let input =
            Input { source: ValueSource { base: SourceBase::SlotContents(slot), addend }, bits: 16, divisor: 1 };
        let target = DebugTarget { version: 5, register_number: |register| register.0.into(), call_kind: &|_, _| None };
        let writer = LocationWriter { function: &function, target, data_layout };
        let mut out = Vec::new();
        writer.write(&mut out, [Some(input), None], [None; 2], &[], false).expect("it can be said");
        out
    }

    #[test]
    fn the_byte_order_says_where_the_low_bytes_of_a_slot_are() {
        assert_eq!(narrow_argument(DataLayout::new(64, 64, ByteOrder::Little), 0), [DW_OP_fbreg.0, 16]);
        assert_eq!(narrow_argument(DataLayout::new(64, 64, ByteOrder::Big), 0), [DW_OP_fbreg.0, 22]);
    }

    #[test]
    fn only_what_is_narrower_than_an_address_is_masked() {
        let is_masked =
            |bits| narrow_argument(DataLayout::new(bits, bits, ByteOrder::Little), 1).contains(&DW_OP_and.0);
        assert!(is_masked(32));
        assert!(!is_masked(16));
    }
}

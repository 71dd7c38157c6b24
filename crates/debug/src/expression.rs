//! Writes the DWARF expressions that lead to variables.

use dagr_dag::{Base, Source};
use dagr_ir::operation::{self, ARGUMENT, CONVERT, EXTRACT_SIGNED, EXTRACT_UNSIGNED};
use dagr_machine::{Function, Holder, PReg, Slot, SlotKind};
use gimli::constants::*;

/// One of the values of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Input {
    pub source: Source,
    /// Those above are arbitrary.
    pub bits: u32,
    /// The code has it this many times too large.
    pub divisor: i64,
}

pub(crate) struct Writer<'a>(pub &'a mut Vec<u8>);

impl Writer<'_> {
    fn op(&mut self, op: DwOp) {
        self.0.push(op.0);
    }

    fn unsigned(&mut self, op: DwOp, number: u64) {
        self.op(op);
        leb128::write::unsigned(self.0, number).expect("vectors grow");
    }

    fn signed(&mut self, number: i64) {
        leb128::write::signed(self.0, number).expect("vectors grow");
    }

    fn constant(&mut self, number: i64) {
        match number {
            0..32 => self.0.push(DW_OP_lit0.0 + number as u8),
            32.. => self.unsigned(DW_OP_constu, number as u64),
            _ => {
                self.op(DW_OP_consts);
                self.signed(number);
            }
        }
    }

    fn with_constant(&mut self, number: i64, op: DwOp) {
        self.constant(number);
        self.op(op);
    }

    fn register(&mut self, [short, long]: [DwOp; 2], number: u16) {
        if number < 32 { self.0.push(short.0 + number as u8) } else { self.unsigned(long, number.into()) }
    }

    /// Keeps some bits of the top of the stack.
    fn extract(&mut self, offset: u64, bits: u64, is_signed: bool) -> Option<()> {
        let above = 64u64.checked_sub(offset.checked_add(bits)?).filter(|_| bits > 0)?;
        if bits < 64 {
            self.with_constant(above as i64, DW_OP_shl);
            self.with_constant((above + offset) as i64, if is_signed { DW_OP_shra } else { DW_OP_shr });
        }
        Some(())
    }

    /// Ends a part of a variable that has this many bits.
    pub fn piece(&mut self, bits: u32) {
        if bits.is_multiple_of(8) {
            return self.unsigned(DW_OP_piece, (bits / 8).into());
        }
        self.unsigned(DW_OP_bit_piece, bits.into());
        self.0.push(0);
    }

    /// Translates LLVM's operations. `None` if one has no equivalent.
    pub fn operations(&mut self, words: &[u64], argument: impl Fn(&mut Self, usize) -> Option<()>) -> Option<()> {
        for operation in operation::split(words) {
            match (operation, DwOp(operation[0] as u8)) {
                (&[ARGUMENT, index], _) => argument(self, index as usize)?,
                (&[CONVERT, bits, encoding], _) => self.extract(0, bits, encoding == DW_ATE_signed.0.into())?,
                (&[kind @ (EXTRACT_SIGNED | EXTRACT_UNSIGNED), offset, bits], _) => {
                    self.extract(offset, bits, kind == EXTRACT_SIGNED)?
                }
                ([0x100..=u64::MAX, ..], _) => return None,
                (&[_, number], DW_OP_constu | DW_OP_consts) => self.constant(number as i64),
                (&[_, number], op @ DW_OP_plus_uconst) => self.unsigned(op, number),
                (&[_, bytes @ 1..=8], op @ DW_OP_deref_size) => self.unsigned(op, bytes),
                // Those that have no operands.
                (
                    [6 | 0x12..=0x14 | 0x16 | 0x17 | 0x19..=0x22 | 0x24..=0x27 | 0x29..=0x2e | 0x30..=0x4f | 0x9f],
                    op,
                ) => self.op(op),
                _ => return None,
            }
        }
        Some(())
    }
}

/// What turns the places of a finished function into expressions. Its frame base is the canonical frame address.
#[derive(Clone, Copy)]
pub(crate) struct Machine<'a> {
    pub function: &'a Function,
    pub register_number: fn(PReg) -> u16,
}

impl Machine<'_> {
    fn slot(self, out: &mut Writer, slot: Slot, addend: i64) {
        let offset = match (self.function.frame.slots[slot].kind, self.function.watch.addresses[slot.as_u32() as usize])
        {
            (SlotKind::Incoming(offset), _) => {
                out.op(DW_OP_fbreg);
                offset.into()
            }
            (_, (register, offset)) => {
                out.register([DW_OP_breg0, DW_OP_bregx], (self.register_number)(register));
                offset
            }
        };
        out.signed(addend.wrapping_add(offset));
    }

    fn push(
        self,
        out: &mut Writer,
        Input { source: Source { base, addend }, bits, divisor }: Input,
        holder: Option<Holder>,
    ) -> Option<()> {
        match (base, holder) {
            _ if bits > 64 => return None,
            (_, Some(Holder::Register(register))) => {
                out.register([DW_OP_breg0, DW_OP_bregx], (self.register_number)(register));
                out.signed(addend);
            }
            (_, Some(Holder::Slot(slot))) | (Base::Contents(slot), _) => {
                self.slot(out, slot, 0);
                out.unsigned(DW_OP_deref_size, bits.div_ceil(8).into());
                (addend != 0).then(|| out.with_constant(addend, DW_OP_plus));
            }
            (Base::Address(slot), _) => self.slot(out, slot, addend),
            _ => {
                out.constant(if bits < 64 { addend & !(-1 << bits) } else { addend });
                return Some(());
            }
        }
        (bits < 64).then(|| out.with_constant(!(-1 << bits), DW_OP_and));
        (divisor != 1).then(|| out.with_constant(divisor, DW_OP_div));
        Some(())
    }

    /// `None` if it cannot be said, and then some of it may have been written.
    pub fn location(
        self,
        out: &mut Writer,
        inputs: [Option<Input>; 2],
        holders: [Option<Holder>; 2],
        mut operations: &[u64],
        is_address: bool,
    ) -> Option<()> {
        if operations == [ARGUMENT, 0] || operations == [DW_OP_stack_value.0.into()] {
            operations = &[];
        }
        let (first, is_value) = (inputs[0]?, operations.is_empty() && !is_address);
        if is_value && first.source.addend == 0 && first.divisor == 1 && first.bits.is_multiple_of(8) {
            match (first.source.base, holders[0]) {
                (_, Some(Holder::Register(register))) => {
                    out.register([DW_OP_reg0, DW_OP_regx], (self.register_number)(register));
                    return Some(());
                }
                (_, Some(Holder::Slot(slot))) | (Base::Contents(slot), _) => {
                    self.slot(out, slot, 0);
                    return Some(());
                }
                _ => {}
            }
        }
        // A value that is loaded last is one that lives in memory.
        if !is_address && operation::split(operations).last() == Some(&[DW_OP_deref.0.into()]) {
            operations = &operations[..operations.len() - 1];
        }
        let argument = |out: &mut Writer, index: usize| self.push(out, (*inputs.get(index)?)?, holders[index]);
        if operation::split(operations).all(|it| it[0] != ARGUMENT) {
            argument(out, 0)?;
        }
        out.operations(operations, argument)?;
        is_value.then(|| out.op(DW_OP_stack_value));
        Some(())
    }
}

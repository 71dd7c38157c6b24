//! DWARF expressions: writes their operations, and translates those of LLVM's `DIExpression`.

use dagr_ir::DataLayout;
use dagr_ir::operation::{self, ARGUMENT, CONVERT, EXTRACT_SIGNED, EXTRACT_UNSIGNED};
use gimli::constants::*;

/// Literals and registers below this number have operations of their own.
const SHORT_FORMS: u8 = 32;

pub(crate) struct ExpressionWriter<'a> {
    pub out: &'a mut Vec<u8>,
    /// The stack of an expression holds numbers of the size of a pointer.
    pub data_layout: DataLayout,
}

impl ExpressionWriter<'_> {
    pub fn op(&mut self, op: DwOp) {
        self.out.push(op.0);
    }

    pub fn op_with_unsigned(&mut self, op: DwOp, number: u64) {
        self.op(op);
        leb128::write::unsigned(self.out, number).expect("vectors grow");
    }

    fn signed(&mut self, number: i64) {
        leb128::write::signed(self.out, number).expect("vectors grow");
    }

    pub fn constant(&mut self, number: i64) {
        if number < 0 {
            self.op(DW_OP_consts);
            self.signed(number);
        } else if number < SHORT_FORMS.into() {
            self.op(DwOp(DW_OP_lit0.0 + number as u8));
        } else {
            self.op_with_unsigned(DW_OP_constu, number as u64);
        }
    }

    /// Applies a binary operation to the top of the stack and a constant.
    pub fn apply_constant(&mut self, op: DwOp, number: i64) {
        self.constant(number);
        self.op(op);
    }

    /// Says that the variable is in a register, by its DWARF number.
    pub fn register(&mut self, number: u16) {
        self.register_op(DW_OP_reg0, DW_OP_regx, number);
    }

    /// Pushes the sum of a register and an offset.
    pub fn register_plus(&mut self, number: u16, offset: i64) {
        self.register_op(DW_OP_breg0, DW_OP_bregx, number);
        self.signed(offset);
    }

    /// Pushes what a register held on entry to the function. `version` is that of DWARF.
    pub fn entry_value(&mut self, number: u16, version: u16) {
        self.op(if version >= 5 { DW_OP_entry_value } else { DW_OP_GNU_entry_value });
        let length_index = self.out.len();
        self.out.push(0);
        self.register(number);
        self.out[length_index] = (self.out.len() - length_index - 1) as u8;
    }

    pub fn frame_base_plus(&mut self, offset: i64) {
        self.op(DW_OP_fbreg);
        self.signed(offset);
    }

    fn register_op(&mut self, first_short_form: DwOp, long_form: DwOp, number: u16) {
        if number < SHORT_FORMS.into() {
            self.op(DwOp(first_short_form.0 + number as u8));
        } else {
            self.op_with_unsigned(long_form, number.into());
        }
    }

    /// Ends a fragment of a variable that has this many bits.
    pub fn piece(&mut self, bits: u32) {
        if bits.is_multiple_of(8) {
            self.op_with_unsigned(DW_OP_piece, (bits / 8).into());
        } else {
            self.op_with_unsigned(DW_OP_bit_piece, bits.into());
            // The offset of the bits.
            self.out.push(0);
        }
    }

    /// Keeps some bits of the top of the stack. `None` if it does not have them.
    fn extract(&mut self, offset: u64, bits: u64, is_signed: bool) -> Option<()> {
        if bits == 0 {
            return None;
        }
        let stack_bits = u64::from(self.data_layout.pointer_bits);
        let above = stack_bits.checked_sub(offset.checked_add(bits)?)?;
        if bits < stack_bits {
            self.apply_constant(DW_OP_shl, above as i64);
            self.apply_constant(if is_signed { DW_OP_shra } else { DW_OP_shr }, (above + offset) as i64);
        }
        Some(())
    }

    /// Translates the words of a `DIExpression`. `None` if an operation has no equivalent.
    pub fn translate(&mut self, words: &[u64], push_argument: impl Fn(&mut Self, usize) -> Option<()>) -> Option<()> {
        for operation in operation::split(words) {
            match *operation {
                [ARGUMENT, index] => push_argument(self, index as usize)?,
                [CONVERT, bits, encoding] => self.extract(0, bits, encoding == DW_ATE_signed.0.into())?,
                [EXTRACT_SIGNED, offset, bits] => self.extract(offset, bits, true)?,
                [EXTRACT_UNSIGNED, offset, bits] => self.extract(offset, bits, false)?,
                _ => self.standard_op(DwOp(operation[0].try_into().ok()?), &operation[1..])?,
            }
        }
        Some(())
    }

    fn standard_op(&mut self, op: DwOp, operands: &[u64]) -> Option<()> {
        match (op, operands) {
            (DW_OP_constu | DW_OP_consts, &[number]) => self.constant(number as i64),
            (DW_OP_plus_uconst, &[number]) => self.op_with_unsigned(op, number),
            (DW_OP_deref_size, &[bytes]) if (1..=self.data_layout.pointer_bytes().into()).contains(&bytes) => {
                self.op_with_unsigned(op, bytes);
            }
            (_, []) if needs_no_operands(op) => self.op(op),
            _ => return None,
        }
        Some(())
    }
}

/// Whether it is one of the operations that are copied as they are.
fn needs_no_operands(op: DwOp) -> bool {
    let is_between = |first: DwOp, last: DwOp| (first.0..=last.0).contains(&op.0);
    matches!(op, DW_OP_deref | DW_OP_dup | DW_OP_drop | DW_OP_over | DW_OP_swap | DW_OP_rot | DW_OP_stack_value)
        || is_between(DW_OP_abs, DW_OP_plus)
        || is_between(DW_OP_shl, DW_OP_xor)
        || is_between(DW_OP_eq, DW_OP_ne)
        || is_between(DW_OP_lit0, DW_OP_lit31)
}

//! Appends instructions on physical registers to a function, as a target finishes it.

use dagr_machine::{Cfi, Function, Opcode, Operand, PReg, Role};

pub(crate) fn def(register: PReg) -> Operand {
    Operand::physical(register, Role::Def)
}

pub(crate) fn used(register: PReg) -> Operand {
    Operand::physical(register, Role::Use)
}

pub(crate) struct Writer<'a> {
    pub function: &'a mut Function,
    pub origin: u32,
    /// Where the current block starts among the new instructions.
    pub start: usize,
}

impl Writer<'_> {
    pub fn emit(&mut self, opcode: Opcode, operands: &[Operand]) {
        let inst = self.function.make(opcode, operands, self.origin);
        self.function.insts.push(inst);
    }

    pub fn cfi(&mut self, change: Cfi) {
        self.function.cfi.push(change);
        self.emit(Opcode::CFI, &[Operand::Imm(self.function.cfi.len() as i64 - 1)]);
    }
}

//! The instruction writer, which appends instructions on physical registers to a function as a target finishes it.

use dagr_machine::{Cfi, Function, Inst, Opcode, Operand, PReg, Role};

pub(crate) fn def(register: PReg) -> Operand {
    Operand::physical(register, Role::Def)
}

pub(crate) fn used(register: PReg) -> Operand {
    Operand::physical(register, Role::Use)
}

/// The register that the allocator gave to an operand.
#[inline]
pub(crate) fn physical(operand: Operand) -> PReg {
    operand.as_physical().expect("it has been allocated")
}

pub(crate) struct Writer<'a> {
    pub function: &'a mut Function,
    /// The place in the source that new instructions are attributed to.
    pub origin: u32,
    /// Where the current block starts among the new instructions.
    pub block_start: usize,
}

impl Writer<'_> {
    pub fn emit(&mut self, opcode: Opcode, operands: &[Operand]) {
        let inst = self.function.make(opcode, operands, self.origin);
        self.function.insts.push(inst);
    }

    /// Appends an instruction that exists already.
    #[inline]
    pub fn keep(&mut self, inst: Inst) {
        self.function.insts.push(inst);
    }

    /// Appends a directive of call frame information (CFI), for the unwinder.
    pub fn cfi(&mut self, directive: Cfi) {
        let index = self.function.cfi.len();
        self.function.cfi.push(directive);
        self.emit(Opcode::CFI, &[Operand::Imm(index as i64)]);
    }

    /// What has been written for the current block so far.
    #[inline]
    pub fn block_insts(&self) -> &[Inst] {
        &self.function.insts[self.block_start..]
    }
}

//! Keeps values in slots of their own, so that they are live only within blocks.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::*;

#[derive(Clone, Copy)]
struct Exile {
    slot: Slot,
    /// The last block to have it in a register, and its name there.
    block: Option<Block>,
    name: VReg,
}

struct Pass<'a> {
    function: &'a mut Function,
    isa: &'a Isa,
    exiles: SecondaryMap<VReg, Option<Exile>>,
    block: Block,
    origin: u32,
    out: Vec<Inst>,
}

/// Stores each value after its definition, and loads it in each other block that uses it.
pub(super) fn run(function: &mut Function, isa: &Isa, values: &[VReg]) {
    let mut exiles = SecondaryMap::new();
    for &name in values {
        exiles[name] =
            Some(Exile { slot: function.frame.add_spill_slot(function.vregs[name].bytes), block: None, name });
    }
    let mut pass = Pass { function, isa, exiles, block: Block::new(0), origin: 0, out: Vec::new() };
    pass.function.blocks.keys().for_each(|block| pass.block(block));
    pass.function.insts = pass.out;
}

impl Pass<'_> {
    fn block(&mut self, block: Block) {
        let (start, data) = (self.out.len(), self.function.blocks[block]);
        let mut defined = self.function.params_of(block).to_vec();
        self.block = block;
        for index in data.insts.range() {
            let inst = self.function.insts[index];
            self.origin = inst.origin;
            // Nothing may come before what arrives.
            if inst.opcode != Opcode::ARRIVE {
                defined.drain(..).for_each(|value| self.store(value));
            }
            for position in inst.operands.range() {
                let operand = self.function.operands[position];
                defined.extend(operand.defined());
                if let (Operand::Reg(operand), Some(value)) = (operand, operand.used()) {
                    self.function.operands[position] =
                        Operand::Reg(RegOperand { reg: self.fetch(value).into(), ..operand });
                }
            }
            for edge in data.edges.range().filter(|_| index + 1 == data.insts.end as usize) {
                let args = self.function.args_of(self.function.edges[edge]).to_vec();
                let args: Vec<_> = args.into_iter().map(|arg| self.fetch(arg)).collect();
                self.function.edges[edge].args = Span::append(&mut self.function.edge_values, args);
            }
            self.out.push(inst);
        }
        self.function.blocks[block].insts = Span::new(start, self.out.len());
    }

    fn store(&mut self, value: VReg) {
        let Some(exile) = &mut self.exiles[value] else { return };
        exile.block = Some(self.block);
        let (slot, (register, bytes)) = (Operand::Slot(exile.slot), self.operands(value, Role::Use));
        self.out.push(self.function.make(Opcode::SPILL, &[slot, register, bytes], self.origin));
    }

    /// The value's name in this block.
    fn fetch(&mut self, value: VReg) -> VReg {
        let Some(exile) = &mut self.exiles[value] else { return value };
        if exile.block.replace(self.block) == Some(self.block) {
            return exile.name;
        }
        let name = self.function.vregs.push(self.function.vregs[value]);
        exile.name = name;
        let (slot, (register, bytes)) = (Operand::Slot(exile.slot), self.operands(name, Role::Def));
        self.out.push(self.function.make(Opcode::RELOAD, &[register, slot, bytes], self.origin));
        name
    }

    fn operands(&self, value: VReg, role: Role) -> (Operand, Operand) {
        let VRegData { class, bytes } = self.function.vregs[value];
        let bytes = bytes.min(self.isa.class(class).bytes);
        (Operand::register(value, role, Constraint::Class(class)), Operand::Imm(bytes.into()))
    }
}

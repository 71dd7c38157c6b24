//! Pre-spilling: keeps chosen values in spill slots of their own, so that they are live only within blocks.
//!
//! Liveness analysis asks for it when its cost would be out of proportion to the function.

use cranelift_entity::SecondaryMap;

use crate::{Block, Constraint, Function, Inst, Isa, Opcode, Operand, RegOperand, Role, Slot, Span, VReg, VRegData};

#[derive(Clone, Copy)]
struct Spilled {
    slot: Slot,
    /// The last block to have the value in a register.
    block: Option<Block>,
    /// Its name in that block.
    name: VReg,
}

struct PreSpiller<'a> {
    function: &'a mut Function,
    isa: &'a Isa,
    spilled: SecondaryMap<VReg, Option<Spilled>>,
    block: Block,
    origin: u32,
    out: Vec<Inst>,
}

/// Spills each value after its definition, and reloads it in each other block that uses it.
pub(super) fn run(function: &mut Function, isa: &Isa, values: &[VReg]) {
    let mut spilled = SecondaryMap::new();
    for &value in values {
        let slot = function.frame.add_spill_slot(function.vregs[value].bytes);
        spilled[value] = Some(Spilled { slot, block: None, name: value });
    }
    let mut spiller = PreSpiller { function, isa, spilled, block: Block::ENTRY, origin: 0, out: Vec::new() };
    for block in spiller.function.blocks.keys() {
        spiller.rewrite_block(block);
    }
    spiller.function.insts = spiller.out;
}

impl PreSpiller<'_> {
    fn rewrite_block(&mut self, block: Block) {
        self.block = block;
        let start = self.out.len();
        let data = self.function.blocks[block];
        let mut just_defined = self.function.params_of(block).to_vec();
        for index in data.insts.range() {
            let inst = self.function.insts[index];
            self.origin = inst.origin;
            // Nothing may come before the definition of the live-in registers.
            if inst.opcode != Opcode::LIVE_IN {
                for value in just_defined.drain(..) {
                    self.spill(value);
                }
            }
            for position in inst.operands.range() {
                let Operand::Reg(operand) = self.function.operands[position] else { continue };
                let Some(value) = operand.reg.as_virtual() else { continue };
                if operand.role.is_def() {
                    just_defined.push(value);
                } else {
                    let reg = self.reload(value).into();
                    self.function.operands[position] = Operand::Reg(RegOperand { reg, ..operand });
                }
            }
            if index + 1 == data.insts.end as usize {
                self.reload_edge_args(data.edges);
            }
            self.out.push(inst);
        }
        self.function.blocks[block].insts = Span::new(start, self.out.len());
    }

    fn reload_edge_args(&mut self, edges: Span) {
        for edge in edges.range() {
            let mut args = self.function.args_of(self.function.edges[edge]).to_vec();
            for arg in &mut args {
                *arg = self.reload(*arg);
            }
            self.function.edges[edge].args = Span::append(&mut self.function.edge_values, args);
        }
    }

    /// Does nothing for a value that was not chosen.
    fn spill(&mut self, value: VReg) {
        let Some(spilled) = &mut self.spilled[value] else { return };
        spilled.block = Some(self.block);
        let slot = Operand::Slot(spilled.slot);
        let (register, bytes) = self.register_and_size(value, Role::Use);
        self.out.push(self.function.make(Opcode::SPILL, &[slot, register, bytes], self.origin));
    }

    /// Gives the value's name in this block, and reloads it if it has none yet.
    fn reload(&mut self, value: VReg) -> VReg {
        let Some(spilled) = &mut self.spilled[value] else { return value };
        if spilled.block == Some(self.block) {
            return spilled.name;
        }
        let name = self.function.vregs.push(self.function.vregs[value]);
        spilled.block = Some(self.block);
        spilled.name = name;
        let slot = Operand::Slot(spilled.slot);
        let (register, bytes) = self.register_and_size(name, Role::Def);
        self.out.push(self.function.make(Opcode::RELOAD, &[register, slot, bytes], self.origin));
        name
    }

    fn register_and_size(&self, value: VReg, role: Role) -> (Operand, Operand) {
        let VRegData { class, bytes } = self.function.vregs[value];
        let bytes = bytes.min(self.isa.class(class).bytes);
        (Operand::register(value, role, Constraint::Class(class)), Operand::Imm(bytes.into()))
    }
}

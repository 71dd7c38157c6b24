//! The walk that the passes share. It lets an instruction absorb the definitions of its operands.

use cranelift_entity::EntityRef;
use dagr_machine::{Function, Inst, Opcode, Operand, Traits, VReg};

use crate::x86_64::isa::{HAS_AVX512VL, ISA};

const NOWHERE: usize = usize::MAX;

pub(super) struct Folder<'a> {
    pub function: &'a mut Function,
    uses: Vec<u32>,
    /// For each value, the index of the instruction that has it as its first operand.
    definitions: Vec<usize>,
    is_dropped: Vec<bool>,
    block_start: usize,
    /// The index from which no instruction of this block has had an effect.
    since_effect: usize,
}

impl<'a> Folder<'a> {
    pub fn new(function: &'a mut Function) -> Self {
        let mut definitions = vec![NOWHERE; function.vregs.len()];
        for index in function.blocks.values().flat_map(|block| block.insts.range()) {
            if let Some(value) = function.operands_of(function.insts[index]).first().and_then(|first| first.defined()) {
                definitions[value.index()] = index;
            }
        }
        let uses = function.count_uses();
        let is_dropped = vec![false; function.insts.len()];
        Self { function, uses, definitions, is_dropped, block_start: 0, since_effect: 0 }
    }

    /// Replaces each instruction for which `fold` gives another. That may leave some definitions unused.
    pub fn run(&mut self, fold: fn(&mut Self, Inst) -> Option<Inst>) {
        for block in self.function.blocks.keys() {
            let insts = self.function.blocks[block].insts.range();
            self.block_start = insts.start;
            self.since_effect = insts.start;
            for index in insts {
                let old = self.function.insts[index];
                if ISA.inst(old.opcode).traits.intersects(Traits::STORES | Traits::EFFECT | Traits::CALL) {
                    self.since_effect = index + 1;
                } else if !self.is_dropped[index]
                    && let Some(new) = fold(self, old)
                {
                    self.function.insts[index] = new;
                    for value in self.function.operands_of(new).iter().filter_map(|operand| operand.used()) {
                        self.uses[value.index()] += 1;
                    }
                    self.release_operands(old);
                }
            }
        }
    }

    fn release_operands(&mut self, inst: Inst) {
        for position in inst.operands.range() {
            let Some(value) = self.function.operands[position].used() else { continue };
            self.uses[value.index()] -= 1;
            if self.uses[value.index()] == 0 && self.definitions[value.index()] != NOWHERE {
                let index = self.definitions[value.index()];
                let definition = self.function.insts[index];
                if is_pure(definition.opcode) {
                    self.is_dropped[index] = true;
                    self.release_operands(definition);
                }
            }
        }
    }

    pub fn finish(self) {
        self.function.replace_insts(|function, index, out| {
            if !self.is_dropped[index] {
                out.push(function.insts[index]);
            }
        });
    }

    pub fn definition(&self, value: VReg) -> Option<Inst> {
        self.function.insts.get(self.definitions[value.index()]).copied()
    }

    pub fn has_one_use(&self, value: VReg) -> bool {
        self.uses[value.index()] == 1
    }

    /// The definition of a value that nothing else uses, if it has no predicate and could run here instead.
    pub fn absorbable(&self, value: VReg) -> Option<Inst> {
        let inst = self.definition(value)?;
        let index = self.definitions[value.index()];
        // Nothing is moved across a call, or across a change of the rounding mode.
        let is_near = index >= self.block_start.max(self.since_effect);
        (self.has_one_use(value) && is_near && is_pure(inst.opcode) && !is_predicated(inst)).then_some(inst)
    }

    /// Whether the function has the EVEX forms of instructions on vectors of this size.
    pub fn has_evex(&self, vector_bits: u16) -> bool {
        vector_bits == 512 || self.function.features.includes(HAS_AVX512VL)
    }

    /// A copy of an instruction that defines the result of another instead of its own.
    pub fn in_place_of(&mut self, inst: Inst, other: Inst) -> Inst {
        let copy = self.function.operands_of(inst).to_vec();
        let copy = self.function.make(inst.opcode, &copy, inst.origin);
        if let (Operand::Reg(wanted), Operand::Reg(result)) =
            (self.function.operands_of(other)[0], &mut self.function.operands[copy.operands.start as usize])
        {
            result.reg = wanted.reg;
        }
        copy
    }
}

fn is_pure(opcode: Opcode) -> bool {
    let impure = Traits::STORES | Traits::EFFECT | Traits::CALL | Traits::WRITES_FLAGS | Traits::READS_FLAGS;
    !ISA.inst(opcode).traits.intersects(impure)
}

pub(super) fn is_predicated(inst: Inst) -> bool {
    inst.operands.len() > ISA.inst(inst.opcode).operands.len()
}

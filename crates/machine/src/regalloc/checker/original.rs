//! What the checker works out about the function as it was before allocation.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::regalloc::remat::is_rematerializable;
use crate::{Block, Edge, Function, Inst, Isa, Opcode, Operand, VReg};

pub(super) struct Original<'a> {
    pub function: &'a Function,
    /// The first value that each rematerializable instruction makes, by its opcode and the operands after the first.
    constants: FxHashMap<(Opcode, &'a [Operand]), VReg>,
    /// The name that each value goes by, or `None` if it is undefined. Equal constants share one, since a register
    /// would otherwise hold as many names as the function has uses of a constant.
    names: Vec<Option<VReg>>,
    /// For each block, the values that it defines, sorted. Constants are left out, since they never change.
    definitions: SecondaryMap<Block, Vec<VReg>>,
}

impl<'a> Original<'a> {
    pub fn new(function: &'a Function, isa: &Isa) -> Self {
        let mut constants = FxHashMap::default();
        let mut names: Vec<_> = function.vregs.keys().map(Some).collect();
        let mut definitions = SecondaryMap::new();
        for block in function.blocks.keys() {
            let mut defined = function.params_of(block).to_vec();
            for &inst in function.insts_of(block) {
                let operands = function.operands_of(inst);
                let is_virtual = |operand: &Operand| operand.used().or(operand.defined()).is_some();
                if is_rematerializable(function, isa, inst)
                    && let Some(value) = operands[0].defined()
                    && !operands[1..].iter().any(is_virtual)
                {
                    let name = *constants.entry((inst.opcode, &operands[1..])).or_insert(value);
                    names[value.index()] = if inst.opcode == Opcode::UNDEFINED { None } else { Some(name) };
                } else {
                    defined.extend(operands.iter().filter_map(|operand| operand.defined()));
                }
            }
            defined.sort_unstable();
            definitions[block] = defined;
        }
        Self { function, constants, names, definitions }
    }

    pub fn name(&self, value: VReg) -> Option<VReg> {
        self.names[value.index()]
    }

    /// The constant that an instruction makes, before or after allocation.
    pub fn constant(&self, opcode: Opcode, operands: &[Operand]) -> Option<VReg> {
        self.constants.get(&(opcode, operands.get(1..)?)).copied()
    }

    pub fn definitions(&self, block: Block) -> &[VReg] {
        &self.definitions[block]
    }

    /// The name of each argument of an edge, with its parameter.
    pub fn passed_by(&self, edge: Edge) -> Vec<(Option<VReg>, VReg)> {
        let args = self.function.args_of(edge).iter().map(|&arg| self.name(arg));
        args.zip(self.function.params_of(edge.target).iter().copied()).collect()
    }

    /// The instruction that defines a block's live-in registers.
    pub fn live_in(&self, block: Block) -> Option<Inst> {
        self.function.insts_of(block).iter().copied().find(|inst| inst.opcode == Opcode::LIVE_IN)
    }
}

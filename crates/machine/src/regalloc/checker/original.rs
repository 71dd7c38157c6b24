//! What the checker works out about the function as it was before allocation.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::regalloc::remat::is_rematerializable;
use crate::{Block, Function, Inst, Isa, Opcode, Operand, VReg};

pub(super) struct Original<'a> {
    pub function: &'a Function,
    /// The first value that each rematerializable instruction makes, by its opcode and the operands after the first.
    constants: FxHashMap<(Opcode, &'a [Operand]), VReg>,
    /// The name that each value goes by, or `None` if it is undefined. Equal constants share one, since a register
    /// would otherwise hold as many names as the function has uses of a constant.
    names: Vec<Option<VReg>>,
    /// `None` for a constant, which is the same whenever it is made.
    def_blocks: SecondaryMap<VReg, Option<Block>>,
}

impl<'a> Original<'a> {
    pub fn new(function: &'a Function, isa: &Isa) -> Self {
        let mut constants = FxHashMap::default();
        let mut names: Vec<_> = function.vregs.keys().map(Some).collect();
        let mut def_blocks = SecondaryMap::new();
        for block in function.blocks.keys() {
            for &param in function.params_of(block) {
                def_blocks[param] = Some(block);
            }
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
                    for value in operands.iter().filter_map(|operand| operand.defined()) {
                        def_blocks[value] = Some(block);
                    }
                }
            }
        }
        Self { function, constants, names, def_blocks }
    }

    pub fn name(&self, value: VReg) -> Option<VReg> {
        self.names[value.index()]
    }

    /// The constant that an instruction makes, before or after allocation.
    pub fn constant(&self, opcode: Opcode, operands: &[Operand]) -> Option<VReg> {
        self.constants.get(&(opcode, operands.get(1..)?)).copied()
    }

    pub fn def_block(&self, value: VReg) -> Option<Block> {
        self.def_blocks[value]
    }

    /// The instruction that defines a block's live-in registers.
    pub fn live_in(&self, block: Block) -> Option<Inst> {
        self.function.insts_of(block).iter().copied().find(|inst| inst.opcode == Opcode::LIVE_IN)
    }
}

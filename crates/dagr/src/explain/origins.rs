//! Gives each instruction the origin that a reader expects.
//!
//! For a debugger's sake, one that is moved or inserted takes the origin of its neighbour. On the page, a value's
//! instruction and its spills belong to its own line, and a constant to the instruction that uses it.

use dagr_machine::{Block, Function, Inst, Isa, Opcode, Operand, Traits, VReg};
use rustc_hash::FxHashMap;

/// The origin of each value.
#[derive(Default)]
pub struct Origins(FxHashMap<VReg, u32>);

fn is_constant(isa: &Isa, inst: Inst) -> bool {
    isa.inst(inst.opcode).traits.contains(Traits::REMATERIALIZABLE)
}

fn result_of(function: &Function, inst: Inst) -> Option<VReg> {
    if inst.opcode == Opcode::LIVE_IN { None } else { function.operands_of(inst).first()?.defined() }
}

fn is_same_place(place: Operand, operand: Operand) -> bool {
    match (place, operand) {
        (Operand::Spilled(held), Operand::Slot(named)) => held == named,
        _ => place.as_physical().is_some_and(|register| operand.as_physical() == Some(register)),
    }
}

impl Origins {
    pub fn of(&self, value: VReg) -> Option<u32> {
        self.0.get(&value).copied()
    }

    /// `of_nodes` are those of the values that no instruction defines.
    pub fn learn(&mut self, function: &Function, of_nodes: Vec<(VReg, u32)>) {
        self.0.extend(of_nodes);
        for &inst in function.blocks.keys().flat_map(|block| function.insts_of(block)) {
            self.0.extend(result_of(function, inst).map(|value| (value, inst.origin)));
        }
    }

    pub fn restore_before_allocation(&mut self, function: &mut Function, isa: &Isa) {
        let placed = Vec::from_iter(function.blocks.values().flat_map(|block| block.insts.range()));
        let mut first_users = FxHashMap::default();
        for &index in placed.iter().rev() {
            let inst = function.insts[index];
            let result = result_of(function, inst);
            let wanted = result.and_then(|value| match is_constant(isa, inst) {
                true => first_users.get(&value).copied(),
                false => self.of(value),
            });
            let origin = wanted.unwrap_or(inst.origin);
            function.insts[index].origin = origin;
            self.0.extend(result.map(|value| (value, origin)));
            first_users.extend(function.operands_of(inst).iter().filter_map(|operand| Some((operand.used()?, origin))));
        }
    }

    pub fn restore_after_allocation(&self, function: &mut Function, isa: &Isa) {
        for block in function.blocks.keys() {
            let insts = function.blocks[block].insts.range();
            for index in insts.clone().rev() {
                let inst = function.insts[index];
                let wanted = if matches!(inst.opcode, Opcode::SPILL | Opcode::RELOAD) {
                    self.of_moved_value(function, block, index)
                } else if is_constant(isa, inst) {
                    next_reader(function, inst, &function.insts[index + 1..insts.end]).map(|reader| reader.origin)
                } else {
                    None
                };
                function.insts[index].origin = wanted.unwrap_or(inst.origin);
            }
        }
    }

    /// The value is in the move's source as that starts, or else is first listed after a run of such moves. A
    /// block's parameter is listed only once that block starts.
    fn of_moved_value(&self, function: &Function, block: Block, index: usize) -> Option<u32> {
        let &[destination, source, ..] = function.operands_of(function.insts[index]) else { return None };
        let value_in = |place, at: usize| {
            let mut locations = function.value_locations.iter();
            locations.find(|location| location.insts.range().contains(&at) && is_same_place(location.place, place))
        };
        let successors = function.edges_of(block).iter().map(|edge| function.blocks[edge.target].insts.start as usize);
        let mut afterwards = (index + 1..function.blocks[block].insts.end as usize).chain(successors);
        let later = || afterwards.find_map(|at| value_in(destination, at).or_else(|| value_in(source, at)));
        // A value that is read for the last time may be listed no more.
        let earlier = || (0..index).rev().find_map(|at| value_in(source, at));
        self.of(value_in(source, index).or_else(later).or_else(earlier)?.value)
    }
}

/// The first of the instructions that follow a constant to read its register.
fn next_reader(function: &Function, constant: Inst, following: &[Inst]) -> Option<Inst> {
    let register = function.operands_of(constant).first()?.as_physical()?;
    let reads = |operand: &Operand| {
        operand.as_physical() == Some(register) && matches!(operand, Operand::Reg(it) if !it.role.is_def())
    };
    following.iter().copied().find(|&inst| function.operands_of(inst).iter().any(reads))
}

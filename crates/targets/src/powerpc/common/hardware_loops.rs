//! Hardware loops (CTR loops): an innermost loop that counts a word down to zero does so in the count register, and
//! ends in `bdnz`. Strength reduction has given such a counter to each loop whose trip count is known on entry.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use dagr_machine::{Block, Constraint, Edge, Function, Inst, Opcode, Operand, Role, Traits, VReg};

use super::encode::COUNTING;
use super::isa::*;
use super::size;

/// The codes of the conditions, as the descriptions number them.
const EQUAL: i64 = 4;
const NOT_EQUAL: i64 = 5;

/// The instructions that replace the one at each index.
type Replacements = BTreeMap<usize, Vec<Inst>>;

pub(crate) fn form_hardware_loops(function: &mut Function) {
    let is_latch = |&block: &Block| {
        function.edges_of(block).iter().any(|edge| edge.target <= block) && tested_for_zero(function, block).is_some()
    };
    let latches: Vec<_> = function.blocks.keys().filter(is_latch).collect();
    if latches.is_empty() {
        return;
    }
    let analysis = Analysis::of(function);
    let mut loops: Vec<_> = latches.into_iter().filter_map(|latch| analysis.counted_loop(function, latch)).collect();
    if loops.is_empty() {
        return;
    }
    // The register is set before the branch that leads in, so of two loops behind one branch only the hotter has it.
    loops.sort_by_key(|counted| (counted.entry, Reverse(function.blocks[counted.latch].place.frequency.to_bits())));
    loops.dedup_by_key(|counted| counted.entry);

    let mut replacements = Replacements::new();
    for counted in &loops {
        counted.convert(function, &mut replacements);
    }
    function.replace_insts(|function, index, out| {
        out.extend(replacements.get(&index).map_or(&function.insts[index..=index], Vec::as_slice))
    });
}

/// The value that a block compares with zero and branches on, if it ends so.
fn tested_for_zero(function: &Function, block: Block) -> Option<VReg> {
    let &[.., compare, branch] = function.insts_of(block) else { return None };
    match (compare.opcode, function.operands_of(compare), branch.opcode) {
        (size::CMPI, &[value, Operand::Imm(0)], BRANCH) => value.used(),
        _ => None,
    }
}

struct Analysis {
    /// For each value, the index of the instruction that defines it.
    definitions: Vec<Option<usize>>,
    use_counts: Vec<u32>,
    /// For each loop header, the edges that lead to it, with their sources.
    predecessors: Vec<Vec<(Block, Edge)>>,
    /// For each loop header: its loop has another inside, or may use the count register.
    is_unsuitable: Vec<bool>,
}

/// A parameter of a loop's header that each iteration lowers by one.
struct InductionVariable {
    value: VReg,
    /// Which of the header's parameters it is.
    position: usize,
    /// The index of the addition.
    step: usize,
    /// Only the exit test needs it, so its step can go.
    is_otherwise_unused: bool,
}

/// A loop whose latch steps an induction variable, and goes round again unless that has reached zero.
struct CountedLoop {
    /// The one block outside the loop that leads in.
    entry: Block,
    latch: Block,
    back_edge: Edge,
    variable: InductionVariable,
    start: VReg,
}

impl Analysis {
    fn of(function: &Function) -> Self {
        let mut analysis = Self {
            definitions: vec![None; function.vregs.len()],
            use_counts: function.count_uses(),
            predecessors: vec![Vec::new(); function.blocks.len()],
            is_unsuitable: vec![false; function.blocks.len()],
        };
        for (block, data) in &function.blocks {
            let mut is_unsuitable = false;
            for index in data.insts.range() {
                let inst = function.insts[index];
                for result in function.operands_of(inst).iter().filter_map(|operand| operand.defined()) {
                    analysis.definitions[result.index()] = Some(index);
                }
                is_unsuitable |= may_use_count_register(inst);
            }
            for &edge in function.edges_of(block) {
                if function.blocks[edge.target].place.loop_header == Some(edge.target) {
                    analysis.predecessors[edge.target.index()].push((block, edge));
                }
                is_unsuitable |= function.blocks[edge.target].place.loop_depth > data.place.loop_depth;
            }
            if let Some(header) = data.place.loop_header {
                analysis.is_unsuitable[header.index()] |= is_unsuitable;
            }
        }
        analysis
    }

    fn counted_loop(&self, function: &Function, latch: Block) -> Option<CountedLoop> {
        let place = function.blocks[latch].place;
        let header = place.loop_header?;
        let &[(entry, entry_edge), (back_source, back_edge)] = &self.predecessors[header.index()][..] else {
            return None;
        };
        let is_entered_plainly = function.blocks[entry].place.loop_depth < place.loop_depth
            && matches!(function.terminator(entry).opcode, Opcode::JUMP | BRANCH);
        if self.is_unsuitable[header.index()] || back_source != latch || !is_entered_plainly {
            return None;
        }

        let (if_equal, if_unequal) = match (function.operands_of(function.terminator(latch)), function.edges_of(latch))
        {
            (&[_, Operand::Imm(EQUAL)], &[taken, not_taken]) => (taken, not_taken),
            (&[_, Operand::Imm(NOT_EQUAL)], &[taken, not_taken]) => (not_taken, taken),
            _ => return None,
        };
        if if_unequal.target != header || function.blocks[if_equal.target].place.loop_header == Some(header) {
            return None;
        }
        let variable = self.induction_variable(function, back_edge, tested_for_zero(function, latch)?)?;
        let start = function.args_of(entry_edge)[variable.position];
        Some(CountedLoop { entry, latch, back_edge, variable, start })
    }

    /// The variable whose value for the next iteration is `stepped`.
    fn induction_variable(&self, function: &Function, back_edge: Edge, stepped: VReg) -> Option<InductionVariable> {
        let step = self.definitions[stepped.index()]?;
        let addition = function.insts[step];
        let (size::ADDI, &[_, value, Operand::Imm(-1)]) = (addition.opcode, function.operands_of(addition)) else {
            return None;
        };
        let value = value.used()?;
        let position = function.params_of(back_edge.target).iter().position(|&param| param == value)?;
        if function.args_of(back_edge)[position] != stepped {
            return None;
        }
        // The step uses the value, and the comparison and the back edge use the result.
        let is_otherwise_unused = self.use_counts[value.index()] == 1 && self.use_counts[stepped.index()] == 2;
        Some(InductionVariable { value, position, step, is_otherwise_unused })
    }
}

fn may_use_count_register(inst: Inst) -> bool {
    ISA.inst(inst.opcode).traits.intersects(Traits::CALL | Traits::INDIRECT)
        || matches!(inst.opcode, COPY_BYTES | Opcode::INLINE_ASM)
}

fn terminator_index(function: &Function, block: Block) -> usize {
    function.blocks[block].insts.end as usize - 1
}

fn use_general(value: VReg) -> Operand {
    Operand::register(value, Role::Use, Constraint::Class(GPR))
}

impl CountedLoop {
    fn convert(&self, function: &mut Function, replacements: &mut Replacements) {
        let entry_index = terminator_index(function, self.entry);
        // It leaves the flags alone, so it can come just before a branch.
        let set_count = function.make(MTCTR, &[use_general(self.start)], function.terminator(self.latch).origin);
        replacements.insert(entry_index, vec![set_count, function.insts[entry_index]]);

        let branch_index = terminator_index(function, self.latch);
        let branch = function.insts[branch_index];
        // A condition's lowest bit makes it the opposite.
        let while_counting = i64::from(COUNTING);
        let is_taken_to_exit = function.operands_of(branch)[1] == Operand::Imm(EQUAL);
        let condition = if is_taken_to_exit { while_counting + 1 } else { while_counting };
        let counted_branch = function.make(BRANCH_COUNTED, &[Operand::None, Operand::Imm(condition)], branch.origin);
        replacements.insert(branch_index, vec![counted_branch]);
        let compare_index = branch_index - 1;
        replacements.insert(compare_index, Vec::new());

        if self.variable.is_otherwise_unused {
            replacements.insert(self.variable.step, Vec::new());
            function.edge_values[self.back_edge.args.start as usize + self.variable.position] = self.variable.value;
        }
    }
}

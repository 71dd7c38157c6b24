//! Machine sinking: moves an instruction down to the block that dominates all the uses of its result, unless that
//! block runs more often. The paths that do not need the result then neither compute it nor keep a register for it.
//!
//! An update of a value that only a jump passes on goes just before that jump, so that it can overwrite the old value.
//!
//! Instructions are visited last first, so what only a sunk instruction uses can follow it.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use dagr_ir::refill;
use dagr_machine::{Block, Function, Inst, Opcode, Operand, Span, Traits, VReg};

use crate::graph::Graph;

/// A block further from the uses is better only if it runs at most this share as often.
const COLDER_SHARE: f32 = 0.9;
/// Frequencies that should be equal may differ by this factor.
const ROUNDING_MARGIN: f32 = 1.01;
/// How far a search goes up the dominator tree.
const MAX_STEPS: usize = 32;

/// What the chains of the graph allow the instruction that defines a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mobility {
    /// Its node is ordered.
    Pinned,
    /// A write follows it in its block.
    UnlessItLoads,
    Free,
    /// It has been moved.
    Sunk,
}

/// Where an instruction moves to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Destination {
    block: Block,
    /// It goes before the block's jump, and not at its start. The flags are dead in both places.
    is_at_end: bool,
}

/// What is known of the uses of a register that have been visited.
#[derive(Clone, Copy, Default)]
struct Uses {
    /// The nearest block that dominates them all.
    dominator: PackedOption<Block>,
    /// The block of the one that was visited last, leaving out the arguments of edges.
    reader: PackedOption<Block>,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub(super) struct Sinker {
    /// For each register. Selection fills in this and the next.
    pub mobilities: Vec<Mobility>,
    /// For each block, whether it has a node that counts as a write.
    pub has_writes: Vec<bool>,
    uses: Vec<Uses>,
    predecessor_counts: Vec<u32>,
    /// The instructions that move, last first, with their indices.
    moves: Vec<(Destination, u32)>,
    is_moved: Vec<bool>,
    out: Vec<Inst>,
}

impl Sinker {
    pub fn run(&mut self, graph: &Graph, function: &mut Function) {
        if function.blocks.len() == 1 || function.calls_returns_twice {
            return;
        }
        refill(&mut self.uses, function.vregs.len(), Uses::default());
        refill(&mut self.predecessor_counts, function.blocks.len(), 0);
        for edge in &function.edges {
            self.predecessor_counts[edge.target.index()] += 1;
        }
        self.moves.clear();
        for block in function.blocks.keys().rev() {
            self.visit_block(graph, function, block);
        }
        if !self.moves.is_empty() {
            self.move_insts(function);
        }
    }

    #[inline(never)]
    fn visit_block(&mut self, graph: &Graph, function: &Function, block: Block) {
        for &edge in function.edges_of(block) {
            for &arg in function.args_of(edge) {
                self.note_use(graph, arg, block);
            }
        }
        let insts = function.insts_of(block);
        let isa = graph.facts.isa;
        let mut are_flags_live = false;
        let mut end = insts.len();
        while end > 0 {
            let inst = insts[end - 1];
            let traits = isa.inst(inst.opcode).traits;
            let reads_flags = traits.contains(Traits::READS_FLAGS);
            let writes_flags = traits.contains(Traits::WRITES_FLAGS);
            let is_needed_here = are_flags_live && (reads_flags || writes_flags);
            let operands = function.operands_of(inst);
            // An instruction that reads the flags can only move with the one that sets them.
            let start = if reads_flags { end.saturating_sub(2) } else { end - 1 };
            if !is_needed_here
                && let Some(result) = operands.first().and_then(|operand| operand.defined())
                && let Some(use_block) = self.dominator_of_later_uses(result, block)
                && let Some(target) =
                    self.find_destination(graph, function, block, &insts[start..end], result, use_block)
            {
                self.mobilities[result.index()] = Mobility::Sunk;
                for position in (start..end).rev() {
                    self.note_reads(graph, function.operands_of(insts[position]), target.block);
                    self.moves.push((target, function.blocks[block].insts.start + position as u32));
                }
                end = start;
            } else {
                self.note_reads(graph, operands, block);
                are_flags_live = reads_flags || are_flags_live && !writes_flags;
                end -= 1;
            }
        }
    }

    #[inline(always)]
    fn note_reads(&mut self, graph: &Graph, operands: &[Operand], reader: Block) {
        for operand in operands {
            if let Some(value) = operand.used() {
                self.note_use(graph, value, reader).reader = reader.into();
            }
        }
    }

    #[inline(always)]
    fn note_use(&mut self, graph: &Graph, value: VReg, block: Block) -> &mut Uses {
        let uses = &mut self.uses[value.index()];
        uses.dominator = match uses.dominator.expand() {
            Some(known) if known != block => common_dominator(graph, known, block).into(),
            _ => block.into(),
        };
        uses
    }

    /// The nearest block that dominates the uses of a value, unless an instruction of its own block reads it.
    #[inline(always)]
    fn dominator_of_later_uses(&self, value: VReg, block: Block) -> Option<Block> {
        let uses = self.uses[value.index()];
        uses.dominator.expand().filter(|&dominator| dominator > block || dominator == block && uses.reader.is_none())
    }

    /// Where these instructions of `block`, which compute `result`, should move together, if anywhere.
    #[inline(never)]
    fn find_destination(
        &self,
        graph: &Graph,
        function: &Function,
        block: Block,
        insts: &[Inst],
        result: VReg,
        use_block: Block,
    ) -> Option<Destination> {
        let uses = self.uses[result.index()];
        let loads = self.check_movable(graph, function, insts, result)?;
        let target = self.find_colder_block(graph, function, block, use_block, loads).unwrap_or(block);
        let is_only_passed_on =
            target == use_block && uses.reader.is_none() && function.terminator(target).opcode == Opcode::JUMP;
        let is_at_end = is_only_passed_on && !loads && self.updates_busy_value(function, insts, target);
        (target != block || is_at_end).then_some(Destination { block: target, is_at_end })
    }

    /// Whether there is one instruction, with one input, which a later one of `block` still reads.
    fn updates_busy_value(&self, function: &Function, insts: &[Inst], block: Block) -> bool {
        let &[inst] = insts else { return false };
        let mut inputs = function.operands_of(inst).iter().filter_map(|operand| operand.used());
        inputs.next().is_some_and(|input| self.uses[input.index()].reader == block.into()) && inputs.next().is_none()
    }

    /// The best of the dominators of `use_block` below `block`. That is the nearest to the uses, or a much colder one.
    fn find_colder_block(
        &self,
        graph: &Graph,
        function: &Function,
        block: Block,
        use_block: Block,
        loads: bool,
    ) -> Option<Block> {
        let here = function.blocks[block].place;
        let mut best = None;
        let mut candidate = use_block;
        for _ in 0..MAX_STEPS {
            if candidate == block {
                return best;
            }
            let there = function.blocks[candidate].place;
            let is_in_no_new_loop = there.loop_header == here.loop_header || there.loop_depth < here.loop_depth;
            // A load follows only a path that nothing joins and that has no write.
            if loads && self.has_writes[candidate.index()] {
                best = None;
            }
            if loads && self.predecessor_counts[candidate.index()] > 1 {
                best = None;
            } else if is_in_no_new_loop
                && there.frequency <= ROUNDING_MARGIN * here.frequency
                && best
                    .is_none_or(|best: Block| there.frequency <= COLDER_SHARE * function.blocks[best].place.frequency)
            {
                best = Some(candidate);
            }
            candidate = graph.blocks[candidate].dominator?;
        }
        if loads { None } else { best }
    }

    /// `None` unless all that the instructions do is to compute `result`. Tells whether they load from memory
    /// that may change.
    fn check_movable(&self, graph: &Graph, function: &Function, insts: &[Inst], result: VReg) -> Option<bool> {
        let immovable = Traits::STORES | Traits::EFFECT | Traits::CALL | Traits::TERMINATOR;
        let mut loads = false;
        for (position, &inst) in insts.iter().enumerate() {
            let traits = graph.facts.isa.inst(inst.opcode).traits;
            let operands = function.operands_of(inst);
            let has_other_result = operands.iter().any(|operand| operand.defined().is_some_and(|own| own != result));
            // With no input at all, it reads some state of the machine, such as the stack pointer.
            let has_input = traits.intersects(Traits::REMATERIALIZABLE | Traits::LOADS | Traits::READS_FLAGS)
                || operands.iter().any(|operand| operand.used().is_some());
            let lacks_flags = position == 0
                && (traits.contains(Traits::READS_FLAGS) || insts.len() > 1 && !traits.contains(Traits::WRITES_FLAGS));
            if traits.intersects(immovable) || has_other_result || !has_input || lacks_flags {
                return None;
            }
            loads |= traits.contains(Traits::LOADS) && !traits.contains(Traits::REMATERIALIZABLE);
        }
        match self.mobilities[result.index()] {
            Mobility::Pinned => None,
            Mobility::UnlessItLoads if loads => None,
            _ => Some(loads),
        }
    }

    fn move_insts(&mut self, function: &mut Function) {
        refill(&mut self.is_moved, function.insts.len(), false);
        for &(_, index) in &self.moves {
            self.is_moved[index as usize] = true;
        }
        self.moves.reverse();
        self.moves.sort_by_key(|&(target, _)| target);
        self.out.clear();
        let mut moves = self.moves.iter().peekable();
        for (block, data) in &mut function.blocks {
            let start = self.out.len();
            for index in data.insts.range().filter(|&index| !self.is_moved[index]) {
                let inst = function.insts[index];
                if inst.opcode != Opcode::LIVE_IN {
                    let here = Destination { block, is_at_end: inst.opcode == Opcode::JUMP };
                    // They take the origin of their new place, so that a debugger's steps stay in order.
                    while let Some(&(_, moved)) = moves.next_if(|&&(target, _)| target <= here) {
                        self.out.push(Inst { origin: inst.origin, ..function.insts[moved as usize] });
                    }
                }
                self.out.push(inst);
            }
            data.insts = Span::new(start, self.out.len());
        }
        std::mem::swap(&mut function.insts, &mut self.out);
    }
}

/// The nearest block that dominates both, or the entry block if that is far. A dominator has the lower number.
#[inline(never)]
fn common_dominator(graph: &Graph, mut a: Block, mut b: Block) -> Block {
    for _ in 0..MAX_STEPS {
        if a == b {
            return a;
        }
        if a < b {
            std::mem::swap(&mut a, &mut b);
        }
        if b == Block::ENTRY {
            break;
        }
        a = graph.blocks[a].dominator.unwrap_or(Block::ENTRY);
    }
    Block::ENTRY
}

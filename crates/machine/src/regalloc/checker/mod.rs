//! The allocation checker, which `-verify` runs: translation validation of register allocation and the passes after it.
//!
//! It walks the function as it was before allocation and as it is now, side by side. Both must run the same
//! instructions in the same order, apart from moves, constants and plain jumps. Along the way it follows the names of
//! values through registers and slots, and each operand must hold the value that the original names.
//!
//! It asks the passes nothing about what they did. So it covers pre-spilling, commuting, assignment, shrink-wrapping,
//! conditional exits, redundant move elimination, empty block removal and tail merging alike. It does not follow how
//! many bytes a move keeps.

mod insts;
mod original;
mod state;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use self::original::Original;
use self::state::State;
use crate::{
    Block, ConditionalExit, Constraint, Edge, Function, Inst, Isa, LateInsts, Opcode, Operand, Storage, Traits, VReg,
    invert_condition,
};

pub struct AllocationChecker {
    original: Function,
}

impl AllocationChecker {
    /// Keeps a copy of a function that is about to be allocated.
    pub fn new(function: &Function) -> Self {
        Self { original: function.clone() }
    }

    /// Checks what has become of the function, after any pass from allocation to tail merging.
    pub fn check(&self, allocated: &Function, isa: &Isa, late_insts: LateInsts) -> Result<(), String> {
        let original = Original::new(&self.original, isa);
        let mut checker =
            Checker { original, allocated, isa, late_insts, entries: FxHashMap::default(), worklist: BTreeSet::new() };
        checker.run().map_err(|fault| {
            format!("wrong allocation: {fault}\n{}\nbecame\n{}", self.original.dump(isa), allocated.dump(isa))
        })
    }
}

/// An instruction of the allocated function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Position {
    block: Block,
    index: usize,
}

/// The start of an original block, and the next instruction of the allocated function that must match an original one.
/// There is none if it goes round for ever without doing anything.
type Entry = (Block, Option<Position>);

/// How far the walk has got in the allocated function.
#[derive(Clone)]
struct Cursor {
    position: Option<Position>,
    state: State,
    /// An instruction of this block has set the flags, and nothing has destroyed them.
    has_flags: bool,
}

struct Checker<'a> {
    original: Original<'a>,
    allocated: &'a Function,
    isa: &'a Isa,
    late_insts: LateInsts,
    entries: FxHashMap<Entry, State>,
    worklist: BTreeSet<Entry>,
}

impl Checker<'_> {
    fn run(&mut self) -> Result<(), String> {
        self.follow_edge(Edge::always(Block::ENTRY), self.cursor_at(Block::ENTRY, State::default()));
        // States only shrink, so a use that fails on the way to the fixed point fails there too.
        while let Some(entry @ (block, position)) = self.worklist.pop_first() {
            let cursor = Cursor { position, state: self.entries[&entry].clone(), has_flags: false };
            self.check_block(block, cursor).map_err(|fault| format!("in {block}, {fault}"))?;
        }
        Ok(())
    }

    fn cursor_at(&self, block: Block, state: State) -> Cursor {
        Cursor { position: Some(Position { block, index: 0 }), state, has_flags: false }
    }

    fn check_block(&mut self, block: Block, mut cursor: Cursor) -> Result<(), String> {
        let function = self.original.function;
        for &expected in function.insts_of(block) {
            if expected.opcode == Opcode::JUMP {
                self.follow_edge(function.edges_of(block)[0], cursor);
                return Ok(());
            }
            if self.is_optional(function, expected) {
                continue;
            }
            let at = |fault| format!("at `{}`: {fault}", function.dump(self.isa).inst(expected));
            self.run_moves(&mut cursor);
            let position = cursor.position.ok_or_else(|| at("it is never reached".to_owned()))?;
            let Some(&found) = self.allocated.insts_of(position.block).get(position.index) else {
                return Err(at(format!("{} ends before it", position.block)));
            };
            cursor.position = Some(Position { index: position.index + 1, ..position });
            if let Some(form) = self.late_insts.conditional_exit
                && (expected.opcode, found.opcode) == (form.branch, form.conditional)
            {
                return self.check_conditional_exit(block, form, found, cursor);
            }
            self.check_inst(expected, found, &mut cursor)
                .map_err(|fault| at(format!("{fault} in `{}`", self.allocated.dump(self.isa).inst(found))))?;
        }
        self.follow_all_edges(block, cursor)
    }

    /// After a terminator other than a plain jump, whose edges keep their order.
    fn follow_all_edges(&mut self, block: Block, cursor: Cursor) -> Result<(), String> {
        let position = cursor.position.expect("the terminator has been matched");
        let expected = self.original.function.edges_of(block);
        let found = self.allocated.edges_of(position.block);
        if position.index != self.allocated.insts_of(position.block).len() || expected.len() != found.len() {
            return Err(format!("the ending differs from that of {}", position.block));
        }
        for (&edge, found) in expected.iter().zip(found) {
            self.follow_edge(edge, self.cursor_at(found.target, cursor.state.clone()));
        }
        Ok(())
    }

    /// Takes an edge of the original, with the cursor at the place where the allocated function takes it.
    fn follow_edge(&mut self, edge: Edge, mut cursor: Cursor) {
        let function = self.original.function;
        let mut passed = self.original.passed_by(edge);
        let mut redefined = self.original.definitions(edge.target).to_vec();

        // Live-in registers have their values before the moves of the edge. They get names of their own until after
        // those, since the edge may pass on what they held on an earlier turn.
        let first_temporary = function.vregs.len();
        if let Some(live_in) = self.original.live_in(edge.target) {
            for (index, &operand) in function.operands_of(live_in).iter().enumerate() {
                if let Operand::Reg(definition) = operand
                    && let (Some(value), Constraint::Fixed(register)) = (operand.defined(), definition.constraint)
                {
                    let temporary = VReg::new(first_temporary + index);
                    cursor.state.define(Storage::Register(register), temporary);
                    passed.push((Some(temporary), value));
                    redefined.push(temporary);
                }
            }
        }

        // Passing arguments only renames, so it can wait for all the moves, to whichever edges they belong.
        self.run_moves(&mut cursor);
        cursor.state.enter_block(&passed, &redefined);

        let entry = (edge.target, cursor.position);
        let has_changed = match self.entries.get_mut(&entry) {
            Some(known) => known.meet(&cursor.state),
            None => self.entries.insert(entry, cursor.state).is_none(),
        };
        if has_changed {
            self.worklist.insert(entry);
        }
    }

    /// Whether an instruction may be in either function without being in the other.
    fn is_optional(&self, function: &Function, inst: Inst) -> bool {
        inst.opcode == Opcode::LIVE_IN
            || self.late_insts.partial_clobber.is_some_and(|clobber| clobber.opcode == inst.opcode)
            || self.original.constant(inst.opcode, function.operands_of(inst)).is_some()
    }

    /// Runs the allocated function up to its next instruction that must match an original one.
    fn run_moves(&self, cursor: &mut Cursor) {
        let mut jumps = 0;
        while let Some(Position { block, index }) = cursor.position {
            let Some(&inst) = self.allocated.insts_of(block).get(index) else { return };
            if inst.opcode == Opcode::JUMP {
                jumps += 1;
                let target = Position { block: self.allocated.edges_of(block)[0].target, index: 0 };
                cursor.position = (jumps <= self.allocated.blocks.len()).then_some(target);
                cursor.has_flags = false;
            } else if inst.opcode.is_move() || self.is_optional(self.allocated, inst) {
                self.execute_optional(inst, cursor);
                cursor.position = Some(Position { block, index: index + 1 });
            } else {
                return;
            }
        }
    }

    /// For a block whose branch has become `found`, which leaves the function on one side and goes on on the other.
    fn check_conditional_exit(
        &mut self,
        block: Block,
        form: ConditionalExit,
        found: Inst,
        cursor: Cursor,
    ) -> Result<(), String> {
        let function = self.original.function;
        let Operand::Imm(condition) = function.operands_of(function.terminator(block))[1] else {
            unreachable!("a branch has a condition")
        };
        let (callee, side) = match self.allocated.operands_of(found) {
            [callee @ .., Operand::Imm(own)] if *own == condition => (callee, 0),
            [callee @ .., Operand::Imm(own)] if *own == invert_condition(condition) => (callee, 1),
            _ => return Err("the conditional exit has another condition than the branch".into()),
        };
        if self.isa.inst(found.opcode).traits.contains(Traits::READS_FLAGS) && !cursor.has_flags {
            return Err("the conditional exit does not have the flags that it needs".into());
        }

        let edge = function.edges_of(block)[side];
        let exit = function.terminator(edge.target);
        let mut body = function.insts_of(edge.target).iter().rev().skip(1);
        if exit.opcode != form.exit
            || !body.all(|&inst| self.is_optional(function, inst))
            || !function.operands_of(exit).starts_with(callee)
        {
            return Err(format!("the conditional exit does not do what {} does", edge.target));
        }
        let mut state = cursor.state.clone();
        state.enter_block(&self.original.passed_by(edge), self.original.definitions(edge.target));
        self.check_fixed_uses(exit, &state)?;

        self.follow_edge(function.edges_of(block)[1 - side], cursor);
        Ok(())
    }
}

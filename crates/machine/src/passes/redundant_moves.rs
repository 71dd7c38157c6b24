//! Redundant move elimination: drops the copies, spills, reloads and rematerializations that allocation leaves without
//! effect, because the destination has the value already or is overwritten before it is read.
//!
//! What each location holds is followed down extended basic blocks: trees in which each block but the root has one
//! predecessor.

use cranelift_entity::EntityRef;
use dagr_containers::refill;

use crate::{Block, ClassInfo, Framing, Function, Inst, Isa, NONE, Opcode, Operand, PReg, RegSet, Role, Traits};

const REGISTERS: usize = RegSet::CAPACITY as usize;

/// A register or a slot, as an index. The registers come first.
#[derive(Clone, Copy)]
struct Location(usize);

impl Location {
    #[inline]
    fn of(operand: Operand) -> Self {
        match operand {
            Operand::Slot(slot) => Self(REGISTERS + slot.index()),
            _ => Self(operand.as_physical().expect("it has been allocated").0.into()),
        }
    }

    #[inline]
    fn register(self) -> Option<PReg> {
        (self.0 < REGISTERS).then_some(PReg(self.0 as u8))
    }

    /// Empty for a slot.
    #[inline]
    fn registers(self) -> RegSet {
        self.register().map_or(RegSet::EMPTY, RegSet::only)
    }
}

/// The low bytes of a value, with zeros above them.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Content {
    /// The instruction that made the value, or first moved it.
    inst: u32,
    bytes: u8,
}

const ALL_BYTES: u8 = u8::MAX;
const UNKNOWN: Content = Content { inst: NONE, bytes: ALL_BYTES };

/// How a block can be entered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Never,
    /// By one jump or branch only, so what was known there still holds.
    Single,
    Other,
}

/// A block that is still to be visited, and the state that it starts in.
struct Visit {
    block: Block,
    undo_length: usize,
    known: RegSet,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct RedundantMoveEliminator {
    /// By location.
    contents: Vec<Content>,
    /// The registers whose entries in `contents` hold.
    known: RegSet,
    /// The earlier contents of locations, for going back up the tree.
    undo: Vec<(Location, Content)>,
    /// The registers that a move in this block has written and nothing has read.
    unread: RegSet,
    /// For each of those registers, the index of that move.
    writers: Vec<u32>,
    entries: Vec<Entry>,
    stack: Vec<Visit>,
    is_dropped: Vec<bool>,
}

impl RedundantMoveEliminator {
    pub fn run(&mut self, function: &mut Function, isa: &Isa) {
        // After a second return from `setjmp`, control comes from a place that no edge shows.
        if function.calls_returns_twice {
            return;
        }
        refill(&mut self.contents, REGISTERS + function.frame.slots.len(), UNKNOWN);
        refill(&mut self.is_dropped, function.insts.len(), false);
        self.writers.resize(REGISTERS, NONE);
        self.undo.clear();
        self.classify_entries(function, isa);
        for root in function.blocks.keys() {
            if self.entries[root.index()] != Entry::Single {
                self.visit_tree(function, isa, root);
            }
        }
        self.remove_dropped(function);
    }

    fn classify_entries(&mut self, function: &Function, isa: &Isa) {
        refill(&mut self.entries, function.blocks.len(), Entry::Never);
        for (block, data) in &function.blocks {
            let terminator = function.terminator(block).opcode;
            let is_direct = terminator == Opcode::JUMP || isa.inst(terminator).traits.contains(Traits::BRANCH);
            for edge in function.edges_of(block) {
                let entry = &mut self.entries[edge.target.index()];
                *entry = if is_direct && *entry == Entry::Never { Entry::Single } else { Entry::Other };
            }
            // A prologue has scratch registers of its own.
            if block == Block::ENTRY || data.framing == Framing::Enters || data.place.label.is_some() {
                self.entries[block.index()] = Entry::Other;
            }
        }
    }

    fn visit_tree(&mut self, function: &mut Function, isa: &Isa, root: Block) {
        self.stack.push(Visit { block: root, undo_length: 0, known: RegSet::EMPTY });
        while let Some(Visit { block, undo_length, known }) = self.stack.pop() {
            for (location, content) in self.undo.drain(undo_length..).rev() {
                self.contents[location.0] = content;
            }
            self.known = known;
            self.unread = RegSet::EMPTY;
            for index in function.blocks[block].insts.range() {
                self.visit_inst(function, isa, index);
            }
            for edge in function.edges_of(block) {
                if self.entries[edge.target.index()] == Entry::Single {
                    self.stack.push(Visit { block: edge.target, undo_length: self.undo.len(), known: self.known });
                }
            }
        }
    }

    #[inline]
    fn visit_inst(&mut self, function: &mut Function, isa: &Isa, index: usize) {
        if function.insts[index].opcode == Opcode::RELOAD {
            self.replace_reload(function, isa, index);
        }
        let inst = function.insts[index];
        let operands = function.operands_of(inst);
        if inst.opcode.is_move()
            && let &[to, from, Operand::Imm(bytes)] = operands
        {
            self.visit_move(isa, index, Location::of(to), Location::of(from), bytes as u8);
        } else if isa.inst(inst.opcode).traits.contains(Traits::REMATERIALIZABLE)
            && !operands[1..].iter().any(|operand| matches!(operand, Operand::Reg(_)))
        {
            self.visit_constant(function, index);
        } else {
            self.visit_other(function, isa, inst);
        }
    }

    /// Makes a copy of a reload, if a register still has just what the slot has.
    fn replace_reload(&self, function: &mut Function, isa: &Isa, index: usize) {
        let inst = &mut function.insts[index];
        let [to, from, Operand::Imm(bytes)] = &mut function.operands[inst.operands.range()] else { return };
        let stored = self.content(Location::of(*from));
        let Some(bank) = to.as_physical().and_then(|register| bank_of(isa, register)) else { return };
        if stored == UNKNOWN || i64::from(stored.bytes) != *bytes {
            return;
        }
        let has_value = |register: &PReg| {
            let held = self.contents[usize::from(register.0)];
            held.inst == stored.inst && held.bytes >= stored.bytes
        };
        if self.content(Location::of(*to)) != stored
            && let Some(register) = (self.known & bank.members).iter().find(has_value)
        {
            inst.opcode = Opcode::COPY;
            *from = Operand::physical(register, Role::Use);
        }
    }

    fn visit_move(&mut self, isa: &Isa, index: usize, to: Location, from: Location, bytes: u8) {
        if self.content(from) == UNKNOWN {
            let bytes = from.register().and_then(|register| bank_of(isa, register)).map_or(bytes, |bank| bank.bytes);
            self.set_content(from, Content { inst: index as u32, bytes });
        }
        let source = self.content(from);
        let moved = Content { bytes: source.bytes.min(bytes), ..source };
        if self.content(to) == moved {
            self.is_dropped[index] = true;
        } else {
            self.unread -= from.registers();
            self.write(index, to, moved);
        }
    }

    /// For an instruction that makes a value from no register.
    #[inline]
    fn visit_constant(&mut self, function: &Function, index: usize) {
        let inst = function.insts[index];
        let operands = function.operands_of(inst);
        let to = Location::of(operands[0]);
        let held = self.content(to);
        let is_same = |&other: &Inst| other.opcode == inst.opcode && function.operands_of(other)[1..] == operands[1..];
        if held.bytes == ALL_BYTES && function.insts.get(held.inst as usize).is_some_and(is_same) {
            self.is_dropped[index] = true;
        } else {
            self.write(index, to, Content { inst: index as u32, bytes: ALL_BYTES });
        }
    }

    #[inline]
    fn visit_other(&mut self, function: &Function, isa: &Isa, inst: Inst) {
        if (self.known | self.unread).is_empty() {
            return;
        }
        let info = isa.inst(inst.opcode);
        let mut written = info.clobbers;
        for &operand in function.operands_of(inst) {
            match operand {
                Operand::Reg(operand) if let Some(register) = operand.reg.as_physical() => {
                    if operand.role.is_def() {
                        written.insert(register);
                    } else {
                        self.unread.remove(register);
                    }
                }
                Operand::Clobbers(set) => written |= function.clobbers[set as usize],
                _ => {}
            }
        }
        // Inline assembly may read what it does not name, and `LIVE_IN` only says what registers hold already.
        if matches!(inst.opcode, Opcode::INLINE_ASM | Opcode::LIVE_IN) {
            self.unread = RegSet::EMPTY;
        }
        // What an instruction always clobbers, it may change only in part. See `PartialClobber`.
        self.unread -= info.clobbers;
        self.overwrite(written);
        if info.traits.contains(Traits::CALL) {
            self.known -= function.frame.partly_saved.0;
        }
    }

    /// For the move at `index`, which is kept for now.
    fn write(&mut self, index: usize, to: Location, content: Content) {
        self.overwrite(to.registers());
        self.set_content(to, content);
        if let Some(register) = to.register() {
            self.writers[to.0] = index as u32;
            self.unread.insert(register);
        }
    }

    /// Forgets what the registers hold, and drops the moves into them that nothing has read.
    #[inline]
    fn overwrite(&mut self, registers: RegSet) {
        for register in (self.unread & registers).iter() {
            self.is_dropped[self.writers[usize::from(register.0)] as usize] = true;
        }
        self.known -= registers;
        self.unread -= registers;
    }

    fn content(&self, location: Location) -> Content {
        if self.known.includes(location.registers()) { self.contents[location.0] } else { UNKNOWN }
    }

    fn set_content(&mut self, location: Location, content: Content) {
        self.undo.push((location, self.contents[location.0]));
        self.contents[location.0] = content;
        self.known |= location.registers();
    }

    fn remove_dropped(&self, function: &mut Function) {
        for data in function.blocks.values_mut() {
            let mut end = data.insts.start as usize;
            for index in data.insts.range() {
                if !self.is_dropped[index] {
                    function.insts[end] = function.insts[index];
                    end += 1;
                }
            }
            data.insts.end = end as u32;
        }
    }
}

/// `None` for a register that is in no class.
fn bank_of(isa: &Isa, register: PReg) -> Option<&ClassInfo> {
    let class = isa.classes.iter().find(|class| class.members.contains(register))?;
    Some(isa.class(class.bank))
}

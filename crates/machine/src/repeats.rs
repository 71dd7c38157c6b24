//! Drops the moves that allocation leaves without effect: those into a place that has the value, and those never read.
//!
//! What each place holds is followed down trees of blocks, in which each but the root has one predecessor.

use cranelift_entity::EntityRef;
use dagr_ir::refill;

use crate::*;

const NONE: u32 = u32::MAX;
const REGISTERS: usize = RegSet::CAPACITY as usize;

/// The low bytes of a value, with zeros above them.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Content {
    /// The instruction that made the value, or first moved it.
    origin: u32,
    bytes: u8,
}

const UNKNOWN: Content = Content { origin: NONE, bytes: u8::MAX };

/// It keeps its buffers between functions.
#[derive(Default)]
pub(crate) struct Repeats {
    /// For each register, and then for each slot.
    contents: Vec<Content>,
    /// The registers whose entries hold.
    known: RegSet,
    undo: Vec<(usize, Content)>,
    /// The registers that a move in this block has written and nothing has read, and for each, that move.
    unread: RegSet,
    writers: Vec<u32>,
    entries: Vec<u32>,
    stack: Vec<(Block, usize, RegSet)>,
    is_dropped: Vec<bool>,
}

impl Repeats {
    pub fn run(&mut self, function: &mut Function, isa: &Isa) {
        refill(&mut self.contents, REGISTERS + function.frame.slots.len(), UNKNOWN);
        refill(&mut self.is_dropped, function.insts.len(), false);
        refill(&mut self.entries, function.blocks.len(), 0);
        self.writers.resize(REGISTERS, NONE);
        self.undo.clear();
        for (block, data) in &function.blocks {
            let end = function.terminator(block).opcode;
            let is_plain = end == Opcode::JUMP || isa.inst(end).traits.contains(Traits::BRANCH);
            function.edges_of(block).iter().for_each(|it| self.entries[it.target.index()] += 2 - u32::from(is_plain));
            // A prologue has scratch registers of its own.
            if block.index() == 0 || data.framing == Framing::Enters || data.place.label.is_some() {
                self.entries[block.index()] += 2;
            }
        }
        for root in function.blocks.keys() {
            self.stack.extend((self.entries[root.index()] != 1).then_some((root, 0, RegSet::EMPTY)));
            while let Some((block, changes, known)) = self.stack.pop() {
                self.undo.drain(changes..).rev().for_each(|(place, old)| self.contents[place] = old);
                (self.known, self.unread) = (known, RegSet::EMPTY);
                function.blocks[block].insts.range().for_each(|index| self.inst(function, isa, index));
                let below = function.edges_of(block).iter().filter(|edge| self.entries[edge.target.index()] == 1);
                self.stack.extend(below.map(|edge| (edge.target, self.undo.len(), self.known)));
            }
        }
        for data in function.blocks.values_mut() {
            let mut end = data.insts.start as usize;
            for index in data.insts.range().filter(|&index| !self.is_dropped[index]) {
                function.insts[end] = function.insts[index];
                end += 1;
            }
            data.insts.end = end as u32;
        }
    }

    #[inline]
    fn inst(&mut self, function: &Function, isa: &Isa, index: usize) {
        let inst = function.insts[index];
        let (info, operands) = (isa.inst(inst.opcode), function.operands_of(inst));
        if let (Opcode::COPY | Opcode::SPILL | Opcode::RELOAD, &[to, from, Operand::Imm(bytes)]) =
            (inst.opcode, operands)
        {
            return self.copy(isa, index, [to, from].map(place), bytes as u8);
        }
        if info.traits.contains(Traits::REMATERIALIZABLE)
            && !operands[1..].iter().any(|it| matches!(it, Operand::Reg(_)))
        {
            let (to, made) = (place(operands[0]), Content { origin: index as u32, ..UNKNOWN });
            let Content { origin, bytes } = self.get(to);
            let is_same = |&it: &Inst| it.opcode == inst.opcode && function.operands_of(it)[1..] == operands[1..];
            self.is_dropped[index] = bytes == made.bytes && function.insts.get(origin as usize).is_some_and(is_same);
            if !self.is_dropped[index] {
                self.write(index, to, made);
            }
            return;
        }
        let mut written = RegSet::EMPTY;
        for &operand in operands {
            match (operand, operand.as_physical()) {
                (Operand::Reg(it), Some(register)) if it.role.is_def() => written.insert(register),
                (_, Some(register)) => self.unread = self.unread - RegSet::of(&[register]),
                (Operand::Clobbers(set), _) => written |= function.clobbers[set as usize],
                _ => {}
            }
        }
        // Assembly may read what it does not name, and a mark only says what a register holds already.
        if matches!(inst.opcode, Opcode::STATEMENT | Opcode::ARRIVE) {
            self.unread = RegSet::EMPTY;
        }
        // What an instruction always clobbers, it may change only in part, as `vzeroupper` does.
        self.unread = self.unread - info.clobbers;
        self.destroy(written | info.clobbers);
        if info.traits.contains(Traits::CALL) {
            self.known = self.known - function.frame.partly_saved.0;
        }
    }

    fn copy(&mut self, isa: &Isa, index: usize, [to, from]: [usize; 2], bytes: u8) {
        if self.get(from) == UNKNOWN {
            let register = Some(PReg(from as u8)).filter(|_| from < REGISTERS);
            let bank = register.and_then(|it| isa.classes.iter().find(|class| class.members.contains(it)));
            let bytes = bank.map_or(bytes, |class| isa.class(class.bank).bytes);
            self.set(from, Content { origin: index as u32, bytes });
        }
        let copied = Content { bytes: self.get(from).bytes.min(bytes), ..self.get(from) };
        self.is_dropped[index] = self.get(to) == copied;
        if !self.is_dropped[index] {
            self.unread = self.unread - registers_at(from);
            self.write(index, to, copied);
        }
    }

    fn write(&mut self, index: usize, to: usize, content: Content) {
        self.destroy(registers_at(to));
        self.set(to, content);
        if let Some(writer) = self.writers.get_mut(to) {
            (*writer, self.unread) = (index as u32, self.unread | registers_at(to));
        }
    }

    #[inline]
    fn destroy(&mut self, registers: RegSet) {
        (self.unread & registers)
            .iter()
            .for_each(|it| self.is_dropped[self.writers[usize::from(it.0)] as usize] = true);
        (self.known, self.unread) = (self.known - registers, self.unread - registers);
    }

    fn get(&self, place: usize) -> Content {
        if (registers_at(place) - self.known).is_empty() { self.contents[place] } else { UNKNOWN }
    }

    fn set(&mut self, place: usize, content: Content) {
        self.undo.push((place, std::mem::replace(&mut self.contents[place], content)));
        self.known |= registers_at(place);
    }
}

fn place(operand: Operand) -> usize {
    match operand {
        Operand::Slot(slot) => REGISTERS + slot.index(),
        _ => operand.as_physical().expect("it has been allocated").0.into(),
    }
}

/// Empty for a slot.
fn registers_at(place: usize) -> RegSet {
    RegSet(if place < REGISTERS { 1 << place } else { 0 })
}

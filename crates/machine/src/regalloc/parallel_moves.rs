//! Parallel moves: puts moves that must seem to happen at once into an order in which they can happen one by one.

use super::remat::rematerialize;
use crate::{Class, Function, Inst, Isa, Opcode, Operand, PReg, RegSet, Role, Slot};

/// A scratch slot is never smaller than this.
const MIN_SCRATCH_BYTES: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Register(PReg),
    Slot(Slot),
    /// Nowhere: the instruction with this index rematerializes the value.
    Remat(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub from: Location,
    pub to: Location,
    pub class: Class,
    pub bytes: u8,
}

/// The state of a location while moves are put in order.
#[derive(Clone, Copy, Default)]
struct LocationState {
    /// How many moves have yet to read it.
    readers: u32,
    /// The move into it, if that is waiting for them.
    blocked_move: Option<Move>,
}

#[derive(Default)]
pub(super) struct ParallelMoves {
    /// No two have one destination.
    pending: Vec<Move>,
    /// One that all rematerializations share, then one for each register, and then one for each slot.
    states: Vec<LocationState>,
    /// For breaking cycles, once it is needed.
    cycle_slot: Option<Slot>,
    /// For saving a register that is borrowed, once it is needed.
    borrow_slot: Option<Slot>,
}

/// Where the moves go.
pub(super) struct Site<'a> {
    pub function: &'a mut Function,
    pub isa: &'a Isa,
    pub out: &'a mut Vec<Inst>,
    pub origin: u32,
    /// Whether a register may be used, and holds nothing before or after the moves.
    pub is_scratch: &'a dyn Fn(PReg) -> bool,
    pub reserved: RegSet,
}

impl Site<'_> {
    fn scratch_register(&self, class: Class, in_use: Option<PReg>) -> Option<PReg> {
        let mut order = self.isa.class(class).order.iter().copied();
        order.find(|&register| Some(register) != in_use && (self.is_scratch)(register))
    }

    /// A slot that any value fits in.
    fn add_scratch_slot(&mut self) -> Slot {
        let bytes = self.function.vregs.values().map(|data| data.bytes).fold(MIN_SCRATCH_BYTES, u8::max);
        self.function.frame.add_spill_slot(bytes)
    }

    /// A slot is always written and read whole, since a wider use may rely on the zeros above a value.
    fn access_size(&self, slot: Slot, class: Class) -> Operand {
        let register_bytes = u64::from(self.isa.class(class).bytes);
        Operand::Imm(self.function.frame.slots[slot].size.min(register_bytes) as i64)
    }

    #[inline]
    fn emit(&mut self, opcode: Opcode, operands: [Operand; 3]) {
        self.out.push(self.function.make(opcode, &operands, self.origin));
    }
}

impl ParallelMoves {
    pub fn reset(&mut self) {
        self.cycle_slot = None;
        self.borrow_slot = None;
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    #[inline]
    pub fn add(&mut self, step: Move) {
        if step.from != step.to && !matches!(step.to, Location::Remat(_)) {
            self.pending.push(step);
        }
    }

    /// Emits all the moves that have been added.
    pub fn flush(&mut self, site: &mut Site) {
        // Most are alone, and need no order.
        if let [only] = self.pending[..] {
            self.pending.clear();
            return self.emit(site, only, None);
        }
        let count = self.pending.len();
        for index in 0..count {
            self.state(self.pending[index].from).readers += 1;
        }
        let mut done = self.emit_ready(site, 0, None);
        // Only cycles are left. One is broken by setting a value aside, and then runs to its end.
        for index in (0..count).rev() {
            let step = self.pending[index];
            if self.state(step.to).blocked_move.is_none() {
                continue;
            }
            let scratch = site.scratch_register(step.class, None);
            let temporary = match scratch {
                Some(register) => Location::Register(register),
                None => Location::Slot(*self.cycle_slot.get_or_insert_with(|| site.add_scratch_slot())),
            };
            self.emit(site, Move { to: temporary, ..step }, None);
            self.state(step.to).blocked_move = Some(Move { from: temporary, ..step });
            self.state(temporary).readers += 1;
            self.finish_read(step.from);
            done = self.emit_ready(site, done, scratch);
        }
        self.pending.clear();
    }

    #[inline]
    fn state(&mut self, location: Location) -> &mut LocationState {
        let index = match location {
            Location::Remat(_) => 0,
            Location::Register(register) => 1 + usize::from(register.0),
            Location::Slot(slot) => 1 + (RegSet::CAPACITY + slot.as_u32()) as usize,
        };
        if self.states.len() <= index {
            self.states.resize(index + 1, LocationState::default());
        }
        &mut self.states[index]
    }

    /// Emits or blocks each pending move from `next` on, and tells how far it got. `in_use` is no longer scratch.
    fn emit_ready(&mut self, site: &mut Site, mut next: usize, in_use: Option<PReg>) -> usize {
        while let Some(&step) = self.pending.get(next) {
            next += 1;
            let destination = self.state(step.to);
            if destination.readers > 0 {
                destination.blocked_move = Some(step);
            } else {
                self.emit(site, step, in_use);
                self.finish_read(step.from);
            }
        }
        next
    }

    /// After the last read of a location, the move into it is pending again.
    fn finish_read(&mut self, location: Location) {
        let state = self.state(location);
        state.readers -= 1;
        if state.readers == 0
            && let Some(step) = state.blocked_move.take()
        {
            self.pending.push(step);
        }
    }

    fn emit(&mut self, site: &mut Site, step: Move, in_use: Option<PReg>) {
        let defined = |register| Operand::physical(register, Role::Def);
        let used = |register| Operand::physical(register, Role::Use);
        match (step.from, step.to) {
            (Location::Register(from), Location::Register(to)) => {
                site.emit(Opcode::COPY, [defined(to), used(from), Operand::Imm(step.bytes.into())]);
            }
            (Location::Register(from), Location::Slot(to)) => {
                site.emit(Opcode::SPILL, [Operand::Slot(to), used(from), site.access_size(to, step.class)]);
            }
            (Location::Slot(from), Location::Register(to)) => {
                site.emit(Opcode::RELOAD, [defined(to), Operand::Slot(from), site.access_size(from, step.class)]);
            }
            (Location::Remat(index), Location::Register(to)) => site.out.push(rematerialize(site.function, index, to)),
            _ => self.emit_through_register(site, step, in_use),
        }
    }

    /// For a move that has no register at either end. If no register is scratch, it borrows one.
    fn emit_through_register(&mut self, site: &mut Site, step: Move, in_use: Option<PReg>) {
        if let Some(register) = site.scratch_register(step.class, in_use) {
            let through = Location::Register(register);
            self.emit(site, Move { to: through, ..step }, None);
            self.emit(site, Move { from: through, ..step }, None);
            return;
        }
        let mut order = site.isa.class(step.class).order.iter().copied();
        let register = order.find(|&register| !site.reserved.contains(register)).expect("a class has registers");
        let through = Location::Register(register);
        let saved = Location::Slot(*self.borrow_slot.get_or_insert_with(|| site.add_scratch_slot()));
        for (from, to) in [(through, saved), (step.from, through), (through, step.to), (saved, through)] {
            self.emit(site, Move { from, to, ..step }, None);
        }
    }
}

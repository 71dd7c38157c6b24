//! Puts moves that must seem to happen at once into an order in which they can happen one by one.

use crate::{Class, Function, Inst, Isa, Opcode, Operand, PReg, RegSet, Role, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Register(PReg),
    Slot(Slot),
    /// Nowhere: the instruction with this index makes the value again.
    Recipe(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub from: Location,
    pub to: Location,
    pub class: Class,
    pub bytes: u8,
}

/// A location, while moves are put in order.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// How many moves have yet to read it.
    readers: u32,
    /// The move that waits for them.
    writer: Option<Move>,
}

#[derive(Default)]
pub(super) struct Mover {
    /// No two have one destination.
    pub pending: Vec<Move>,
    /// For each register, and then each slot.
    demands: Vec<Demand>,
    /// One for breaking cycles, and one for a register that is borrowed, once they are needed.
    spare_slots: [Option<Slot>; 2],
}

/// Where the moves go.
pub(super) struct Site<'a> {
    pub function: &'a mut Function,
    pub isa: &'a Isa,
    pub out: &'a mut Vec<Inst>,
    pub origin: u32,
    /// Whether a register may be used, and holds nothing before or after the moves.
    pub is_idle: &'a dyn Fn(PReg) -> bool,
    pub reserved: RegSet,
}

impl Mover {
    pub fn reset(&mut self) {
        self.spare_slots = [None; 2];
    }

    #[inline]
    pub fn add(&mut self, step: Move) {
        if step.from != step.to && !matches!(step.to, Location::Recipe(_)) {
            self.pending.push(step);
        }
    }

    fn demand(&mut self, location: Location) -> &mut Demand {
        let index = match location {
            Location::Recipe(_) => 0,
            Location::Register(register) => 1 + usize::from(register.0),
            Location::Slot(slot) => 1 + (RegSet::CAPACITY + slot.as_u32()) as usize,
        };
        if self.demands.len() <= index {
            self.demands.resize(index + 1, Demand::default());
        }
        &mut self.demands[index]
    }

    pub fn flush(&mut self, site: &mut Site) {
        let count = self.pending.len();
        (0..count).for_each(|index| self.demand(self.pending[index].from).readers += 1);
        let mut done = self.emit_ready(site, 0, None);
        // Only cycles are left. One is broken by setting a value aside, and then runs to its end.
        for index in (0..count).rev() {
            let step = self.pending[index];
            if self.demand(step.to).writer.is_some() {
                let holding = idle_register(site, step.class, None);
                let aside = holding.map_or_else(|| Location::Slot(self.spare_slot(site, 0)), Location::Register);
                self.emit(site, Move { to: aside, ..step }, None);
                self.demand(step.to).writer = Some(Move { from: aside, ..step });
                self.demand(aside).readers += 1;
                self.has_read(step.from);
                done = self.emit_ready(site, done, holding);
            }
        }
        self.pending.clear();
    }

    /// Emits the pending moves from `next` on, or makes them wait. One whose wait is over is pending again.
    fn emit_ready(&mut self, site: &mut Site, mut next: usize, holding: Option<PReg>) -> usize {
        while let Some(&step) = self.pending.get(next) {
            next += 1;
            if self.demand(step.to).readers > 0 {
                self.demand(step.to).writer = Some(step);
            } else {
                self.emit(site, step, holding);
                self.has_read(step.from);
            }
        }
        next
    }

    fn has_read(&mut self, location: Location) {
        let Demand { readers, writer } = self.demand(location);
        *readers -= 1;
        let freed = writer.take_if(|_| *readers == 0);
        self.pending.extend(freed);
    }

    fn spare_slot(&mut self, site: &mut Site, index: usize) -> Slot {
        *self.spare_slots[index].get_or_insert_with(|| {
            let bytes = site.function.vregs.values().fold(8, |most, data| data.bytes.max(most));
            site.function.frame.add_spill_slot(bytes)
        })
    }

    fn emit(&mut self, site: &mut Site, step: Move, holding: Option<PReg>) {
        let (def, used) = (|it| Operand::physical(it, Role::Def), |it| Operand::physical(it, Role::Use));
        let bank_bytes = site.isa.class(step.class).bytes;
        // A slot is always written and read whole, since a wider use may rely on the zeros above a value.
        let slot_bytes = |slot: Slot| Operand::Imm(site.function.frame.slots[slot].size.min(bank_bytes.into()) as i64);
        let inst = match (step.from, step.to) {
            (Location::Register(from), Location::Register(to)) => {
                site.function.make(Opcode::COPY, &[def(to), used(from), Operand::Imm(step.bytes.into())], site.origin)
            }
            (Location::Register(from), Location::Slot(to)) => {
                site.function.make(Opcode::SPILL, &[Operand::Slot(to), used(from), slot_bytes(to)], site.origin)
            }
            (Location::Slot(from), Location::Register(to)) => {
                site.function.make(Opcode::RELOAD, &[def(to), Operand::Slot(from), slot_bytes(from)], site.origin)
            }
            (Location::Recipe(index), Location::Register(to)) => {
                let (recipe, start) = (site.function.insts[index as usize], site.function.operands.len());
                site.function.operands.extend_from_within(recipe.operands.range());
                site.function.operands[start] = def(to);
                Inst { operands: crate::Span::new(start, site.function.operands.len()), ..recipe }
            }
            _ => return self.emit_through_register(site, step, holding),
        };
        site.out.push(inst);
    }

    fn emit_through_register(&mut self, site: &mut Site, step: Move, holding: Option<PReg>) {
        let idle = idle_register(site, step.class, holding);
        let mut order = site.isa.class(step.class).order.iter().copied();
        let register = idle.or_else(|| order.find(|&it| !site.reserved.contains(it))).expect("a class has registers");
        let (through, saved) =
            (Location::Register(register), idle.is_none().then(|| Location::Slot(self.spare_slot(site, 1))));
        let steps = [
            saved.map(|saved| (through, saved)),
            Some((step.from, through)),
            Some((through, step.to)),
            saved.map(|saved| (saved, through)),
        ];
        for (from, to) in steps.into_iter().flatten() {
            self.emit(site, Move { from, to, ..step }, None);
        }
    }
}

fn idle_register(site: &Site, class: Class, holding: Option<PReg>) -> Option<PReg> {
    site.isa.class(class).order.iter().copied().find(|&register| Some(register) != holding && (site.is_idle)(register))
}

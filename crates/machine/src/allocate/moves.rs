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

#[derive(Default)]
pub(super) struct Mover {
    /// No two have one destination.
    pub pending: Vec<Move>,
    /// How many pending moves read each register, and then each slot.
    readers: Vec<u32>,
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

    fn readers(&mut self, location: Location) -> &mut u32 {
        let index = match location {
            Location::Recipe(_) => 0,
            Location::Register(register) => 1 + usize::from(register.0),
            Location::Slot(slot) => 1 + (RegSet::CAPACITY + slot.as_u32()) as usize,
        };
        if self.readers.len() <= index {
            self.readers.resize(index + 1, 0);
        }
        &mut self.readers[index]
    }

    pub fn flush(&mut self, site: &mut Site) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.iter().for_each(|step| *self.readers(step.from) += 1);
        let mut holding = None;
        while !pending.is_empty() {
            let before = pending.len();
            pending.retain(|&step| {
                let must_wait = *self.readers(step.to) > 0;
                if !must_wait {
                    *self.readers(step.from) -= 1;
                    self.emit(site, step, holding);
                }
                must_wait
            });
            if pending.len() == before {
                // Only cycles are left. One is broken by setting a value aside, and then runs to its end.
                let step = &mut pending[before - 1];
                holding = idle_register(site, step.class, None);
                let aside = holding.map_or_else(|| Location::Slot(self.spare_slot(site, 0)), Location::Register);
                self.emit(site, Move { to: aside, ..*step }, None);
                *self.readers(std::mem::replace(&mut step.from, aside)) -= 1;
                *self.readers(aside) += 1;
            }
        }
        self.pending = pending;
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

//! Chooses how a loop forms the affine addresses that the target's addressing modes cannot compute as they are.
//!
//! Addresses that are a constant apart are a *group*. A group gets an invariant base that a counter indexes, or a
//! pointer that steps.

use dagr_ir::{Binary, Body, Op, Type, Types, Value};
use smallvec::SmallVec;

use super::counters::Counter;
use crate::{Addressing, Affine, BlockFrequencies, Linear, ScalarEvolution};

/// Each group takes a register, and fewer of those survive a call.
const MAX_GROUPS: usize = 8;
const MAX_GROUPS_ACROSS_CALLS: usize = 2;
/// How many addresses of a loop are analyzed.
const MAX_ROOTS: usize = 64;
/// How far apart the addresses of a group may be.
const MAX_SPREAD: u64 = 4096;
/// An access that fewer of the iterations make is not worth a register.
const MIN_SHARE: f32 = 0.45;

/// An induction variable: one that the loop has, or one of the [`AddressPlan::new_counters`].
#[derive(Clone, Copy)]
pub(super) enum Register {
    Existing(Value),
    New(usize),
}

pub(super) struct NewCounter {
    pub affine: Affine,
    pub ty: Type,
    /// The counter that it is a multiple of, with the factor. A debugger can compute that one from it.
    pub multiple_of: Option<(Counter, i64)>,
}

pub(super) struct Rewrite {
    /// The instructions that compute addresses, each with its offset in the new form.
    pub roots: SmallVec<[(Value, i64); 2]>,
    pub register: Register,
    /// Unless the register is the pointer: the base that it indexes, and its scale.
    pub indexed: Option<(Linear, i64)>,
}

#[derive(Default)]
pub(super) struct AddressPlan {
    pub new_counters: Vec<NewCounter>,
    pub rewrites: Vec<Rewrite>,
}

/// Offsets are from the first root.
struct Group {
    affine: Affine,
    roots: SmallVec<[(Value, i64); 2]>,
    accesses: SmallVec<[Access; 4]>,
}

#[derive(Clone, Copy)]
struct Access {
    offset: i64,
    size: i64,
    is_vector: bool,
}

pub(super) struct Planner<'a> {
    pub scev: &'a ScalarEvolution<'a>,
    pub types: &'a Types,
    pub counters: &'a [Counter],
    pub addressing: Addressing,
}

impl Addressing {
    fn allows(self, scale: i64, access: Access) -> bool {
        match self {
            Self::ScaledIndexAndOffset => matches!(scale, 1 | 2 | 4 | 8),
            Self::ScaledIndexOrOffset => access.offset == 0 && (scale == 1 || scale == access.size),
            Self::IndexOrOffset => access.offset == 0 && scale == 1,
        }
    }
}

impl Planner<'_> {
    pub fn plan(&self, frequencies: &BlockFrequencies) -> AddressPlan {
        let mut plan = AddressPlan::default();
        let mut groups = self.find_groups(frequencies);
        // A short stride may be scaled to a longer one.
        groups.sort_by_key(|group| group.affine.stride().map(i64::unsigned_abs));
        for group in &groups {
            let is_alone = groups.iter().filter(|other| other.affine.step == group.affine.step).count() == 1;
            let rewrite = self
                .with_existing_pointer(group)
                .or_else(|| self.with_index_at_hand(group, &plan.new_counters))
                .or_else(|| self.with_new_index(group, is_alone, &mut plan.new_counters))
                .or_else(|| self.with_new_pointer(group, &mut plan.new_counters));
            plan.rewrites.extend(rewrite);
        }
        plan
    }

    /// The groups that have an address which costs an instruction.
    fn find_groups(&self, frequencies: &BlockFrequencies) -> Vec<Group> {
        let ScalarEvolution { body, this, .. } = *self.scev;
        let min_frequency = MIN_SHARE * frequencies.frequency(this.header_rank());
        let mut accesses = SmallVec::<[(Value, Access); 16]>::new();
        let mut has_costly_access = false;
        let mut max_groups = MAX_GROUPS;
        for &rank in this.members.iter().filter(|&&rank| frequencies.frequency(rank) >= min_frequency) {
            for &inst in body.insts_of(this.block(rank)) {
                let (ty, address) = match (body[inst].op, body.operands_of(inst)) {
                    (Op::Load(_), &[address]) => (body[inst].ty, address),
                    (Op::Store(_), &[stored, address]) => (body[stored].ty, address),
                    (Op::Call(_) | Op::Invoke(_), _) => {
                        max_groups = MAX_GROUPS_ACROSS_CALLS;
                        continue;
                    }
                    _ => continue,
                };
                let (root, offset) = self.strip_offsets(address);
                let is_indexed = matches!(body[root].op, Op::Address(_)) && body[root].ty == Type::PTR;
                if is_indexed && !self.is_in_register(root) && ty.is_numeric() && accesses.len() < MAX_ROOTS {
                    let size = self.types.total_bits(ty).div_ceil(8).into();
                    let access = Access { offset, size, is_vector: ty.is_vector() };
                    has_costly_access |= !self.is_folded(root, access);
                    accesses.push((root, access));
                }
            }
        }
        if !has_costly_access {
            return Vec::new();
        }

        let mut groups: Vec<(Group, bool)> = Vec::new();
        for (root, access) in accesses {
            let Some(affine) = self.scev.affine(root) else { continue };
            if affine.is_invariant() || affine.start.base().is_none() {
                continue;
            }
            let distance_from =
                |group: &Group| affine.distance_from(&group.affine).filter(|it| it.unsigned_abs() < MAX_SPREAD);
            let found = groups.iter().enumerate().find_map(|(index, (group, _))| Some((index, distance_from(group)?)));
            let (index, distance) = found.unwrap_or((groups.len(), 0));
            if found.is_none() {
                groups.push((Group { affine, roots: SmallVec::new(), accesses: SmallVec::new() }, false));
            }
            let (group, is_costly) = &mut groups[index];
            if !group.roots.contains(&(root, distance)) {
                group.roots.push((root, distance));
            }
            group.accesses.push(Access { offset: access.offset.wrapping_add(distance), ..access });
            *is_costly |= !self.is_folded(root, access);
        }
        groups.into_iter().filter(|(_, is_costly)| *is_costly).map(|(group, _)| group).take(max_groups).collect()
    }

    fn strip_offsets(&self, mut address: Value) -> (Value, i64) {
        const MAX_STEPS: usize = 4;
        let body = self.scev.body;
        let mut total = 0i64;
        for _ in 0..MAX_STEPS {
            let (Op::Address(offset), &[base]) = (body[address].op, body.operands_of(address)) else { break };
            total = total.wrapping_add(offset);
            address = base;
        }
        (address, total)
    }

    /// Whether the loop has a value anyway.
    fn is_in_register(&self, value: Value) -> bool {
        self.scev.is_invariant(value)
            || self.scev.body[value].op == Op::Param
            || self.counters.iter().any(|counter| counter.next == value)
    }

    /// Whether an addressing mode computes an access's address from what is in registers.
    fn is_folded(&self, root: Value, access: Access) -> bool {
        let body = self.scev.body;
        let (Op::Address(offset), &[base, ref fixed @ .., index, scale]) = (body[root].op, body.operands_of(root))
        else {
            return false;
        };
        let (index, steps) = if self.is_in_register(index) { (index, 0) } else { strip_addend(body, index) };
        let (base, base_offset) = if self.is_in_register(base) { (base, 0) } else { self.strip_offsets(base) };
        let offset = access.offset.wrapping_add(offset) | steps | base_offset;
        self.is_in_register(base)
            && self.is_in_register(index)
            && fixed.iter().all(|&value| self.scev.is_invariant(value) && self.scev.is_invariant(base))
            && body.as_int(scale).is_some_and(|scale| self.addressing.allows(scale, Access { offset, ..access }))
    }

    fn with_existing_pointer(&self, group: &Group) -> Option<Rewrite> {
        let mut pointers = self.counters.iter().filter(|counter| self.scev.body[counter.param].ty == Type::PTR);
        pointers.find_map(|counter| {
            let distance = group.affine.distance_from(&self.scev.affine(counter.param)?)?;
            Some(group.rewrite(distance, Register::Existing(counter.param), None))
        })
    }

    /// The counters of the index type.
    fn indices(&self) -> impl Iterator<Item = (Counter, Affine)> {
        let index_type = self.types.data_layout.index_type();
        let indices = self.counters.iter().filter(move |counter| self.scev.body[counter.param].ty == index_type);
        indices.filter_map(|&counter| Some((counter, self.scev.affine(counter.param)?)))
    }

    fn with_index_at_hand(&self, group: &Group, new_counters: &[NewCounter]) -> Option<Rewrite> {
        let new = new_counters.iter().enumerate().filter(|(_, counter)| counter.ty.is_int());
        let new = new.map(|(index, counter)| (Register::New(index), counter.affine.clone()));
        let existing = self.indices().map(|(counter, affine)| (Register::Existing(counter.param), affine));
        new.chain(existing).find_map(|(register, index)| self.indexed_by(group, register, &index))
    }

    fn indexed_by(&self, group: &Group, register: Register, index: &Affine) -> Option<Rewrite> {
        let scale = group.affine.step.ratio_to(&index.step)?;
        let anchor = group.accesses[0].offset;
        let is_allowed = |&access: &Access| {
            self.addressing.allows(scale, Access { offset: access.offset.wrapping_sub(anchor), ..access })
        };
        if !group.accesses.iter().all(is_allowed) {
            return None;
        }
        let mut base = group.affine.start.plus_multiple(&index.start, -scale)?.plus_constant(anchor)?;
        let mut offset = anchor.checked_neg()?;
        // Bases that differ only in their constants then share a register.
        if self.addressing == Addressing::ScaledIndexAndOffset && base.constant.unsigned_abs() < MAX_SPREAD {
            offset = offset.checked_add(std::mem::take(&mut base.constant))?;
        }
        Some(group.rewrite(offset, register, Some((base, scale))))
    }

    /// An index that counts bytes.
    fn with_new_index(&self, group: &Group, is_alone: bool, new_counters: &mut Vec<NewCounter>) -> Option<Rewrite> {
        let step = &group.affine.step;
        let multiple = self.indices().find_map(|(counter, affine)| {
            let factor = step.ratio_to(&affine.step).filter(|&factor| factor > 0)?;
            Some((counter, factor, affine.start.as_constant()?.checked_mul(factor)?))
        });
        // The other targets step a pointer by a constant in the access itself.
        let is_better_than_pointer = match self.addressing {
            Addressing::ScaledIndexAndOffset => !is_alone || multiple.is_some(),
            _ => !is_alone && step.as_constant().is_none(),
        };
        if !is_better_than_pointer {
            return None;
        }
        let affine = Affine { start: Linear::constant(multiple.map_or(0, |(.., start)| start)), step: step.clone() };
        let rewrite = self.indexed_by(group, Register::New(new_counters.len()), &affine)?;
        let multiple_of = multiple.map(|(counter, factor, _)| (counter, factor));
        new_counters.push(NewCounter { affine, ty: self.types.data_layout.index_type(), multiple_of });
        Some(rewrite)
    }

    fn with_new_pointer(&self, group: &Group, new_counters: &mut Vec<NewCounter>) -> Option<Rewrite> {
        let last = group.accesses.last()?;
        let anchor = match (self.addressing, group.affine.stride()) {
            // An update form steps the pointer before it accesses memory.
            (Addressing::IndexOrOffset, Some(stride)) if !last.is_vector && stride.unsigned_abs() < MAX_SPREAD => {
                last.offset.checked_sub(stride)?
            }
            _ => group.accesses.iter().map(|access| access.offset).min()?,
        };
        let affine = Affine { start: group.affine.start.plus_constant(anchor)?, step: group.affine.step.clone() };
        let rewrite = group.rewrite(anchor.checked_neg()?, Register::New(new_counters.len()), None);
        new_counters.push(NewCounter { affine, ty: Type::PTR, multiple_of: None });
        Some(rewrite)
    }
}

/// Splits an integer into another and a constant that is added to it.
fn strip_addend(body: &Body, value: Value) -> (Value, i64) {
    match (body[value].op, body.operands_of(value)) {
        (Op::Binary(Binary::Add), &[base, addend]) => body.as_int(addend).map_or((value, 0), |it| (base, it)),
        _ => (value, 0),
    }
}

impl Group {
    /// `offset` is that of the first root.
    fn rewrite(&self, offset: i64, register: Register, indexed: Option<(Linear, i64)>) -> Rewrite {
        let roots = self.roots.iter().map(|&(root, distance)| (root, distance.wrapping_add(offset))).collect();
        Rewrite { roots, register, indexed }
    }
}

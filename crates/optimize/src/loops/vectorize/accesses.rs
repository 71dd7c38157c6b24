//! The memory that a loop touches: how each address moves, and which accesses become one access of a vector.
//!
//! The vector loop touches no byte that the scalar loop would not. So it loads no gaps between elements, and an access
//! under a condition is masked, unless every path through the loop has its like.

use dagr_dag::VectorCosts;
use dagr_ir::{Align, Block, Body, Cast, HintsId, Op, Type, Value};
use dagr_prepare::{Affine, ScalarEvolution};
use smallvec::{SmallVec, smallvec};

use super::Verdict;
use super::assumptions::{Assumer, Assumption};
use crate::analysis::pointers::strip_offsets;
use crate::context::Context;
use crate::sequence::Sequence;

/// Each pair of accesses is tested for a dependence.
const MAX_ACCESSES: usize = 64;
/// The most members that an interleaved group has.
const MAX_FACTOR: i64 = 8;
/// A larger stride or offset is taken for unknown, so that no arithmetic on them overflows.
const MAX_DISTANCE: u64 = 1 << 30;

pub(super) struct Memory {
    /// In the order in which an iteration makes them. The index of each is its position.
    pub accesses: Vec<Access>,
    pub streams: Vec<Stream>,
    pub groups: Vec<Group>,
    pub promoted: Vec<Promoted>,
    pub assumptions: Vec<Assumption>,
}

/// An invariant address that each iteration stores to, perhaps after it has loaded from it, and that scalar promotion
/// has left for fear of aliasing. The checks rule that out, so it is carried as the header's parameters are.
pub(super) struct Promoted {
    pub load: Option<Value>,
    pub store: Value,
    pub group: usize,
}

/// Addresses that are constant distances apart in every iteration.
pub(super) enum Stream {
    Affine(Affine),
    /// `base + extension(index) * scale`, of which only the index varies.
    Indexed {
        base: Value,
        index: Value,
        extension: Cast,
        scale: i64,
    },
}

pub(super) struct Access {
    pub inst: Value,
    pub block: Block,
    pub is_store: bool,
    pub ty: Type,
    pub size: i64,
    pub stream: usize,
    /// From the address of its stream.
    pub offset: i64,
    pub group: usize,
    /// Which of its group's members it is.
    pub member: u32,
}

/// Loads, or stores, that the vector loop makes at once. Its members are neighbours in memory.
pub(super) struct Group {
    /// Their positions. Stores to one address on different paths are one member.
    pub accesses: SmallVec<[usize; 2]>,
    pub shape: Shape,
    pub is_store: bool,
    pub is_masked: bool,
    pub ty: Type,
    pub stream: usize,
    /// The offset and the alignment of its first member.
    pub offset: i64,
    pub align: Align,
    pub hints: HintsId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// A load of one address, which is made once before the vector loop.
    Invariant,
    /// An access of a location that is kept in a register while the vector loop runs.
    Promoted,
    /// This many members fill each stride.
    Contiguous { factor: u32, is_reversed: bool },
    /// Each lane has an access of its own.
    Scattered,
}

impl Stream {
    /// For a stream that is known to have a stride.
    pub fn affine(&self) -> &Affine {
        let Self::Affine(affine) = self else { unreachable!("an indexed stream has no stride") };
        affine
    }

    pub fn stride(&self) -> Option<i64> {
        match self {
            Self::Affine(affine) => affine.stride().filter(|stride| stride.unsigned_abs() <= MAX_DISTANCE),
            Self::Indexed { .. } => None,
        }
    }

    /// A pointer into the object that it runs through.
    pub fn base(&self) -> Option<Value> {
        match self {
            Self::Affine(affine) => affine.start.base(),
            Self::Indexed { base, .. } => Some(*base),
        }
    }
}

impl Group {
    /// Where the vector loop makes it: with the first of its loads, or the last of its stores.
    pub fn position(&self) -> usize {
        let positions = self.accesses.iter().copied();
        if self.is_store { positions.max() } else { positions.min() }.expect("it has an access")
    }

    pub fn factor(&self) -> u32 {
        if let Shape::Contiguous { factor, .. } = self.shape { factor } else { 1 }
    }
}

impl Access {
    pub fn has_address_of(&self, other: &Self) -> bool {
        (self.stream, self.offset, self.ty) == (other.stream, other.offset, other.ty)
    }
}

impl Memory {
    pub fn of(cx: Context, scev: &ScalarEvolution) -> Verdict<Self> {
        let body = scev.body;
        let mut memory = Self {
            accesses: Vec::new(),
            streams: Vec::new(),
            groups: Vec::new(),
            promoted: Vec::new(),
            assumptions: Vec::new(),
        };
        let mut assumer = Assumer { scev, assumptions: Vec::new() };
        for block in scev.this.blocks() {
            for &inst in body.insts_of(block) {
                if let Op::Load(_) | Op::Store(_) = body[inst].op {
                    memory.add_access(&mut assumer, block, inst)?;
                }
            }
        }
        memory.assumptions = assumer.assumptions;
        memory.form_groups(cx, scev)?;
        Ok(memory)
    }

    /// Computes the address of a group in the first iteration. Its stream is affine.
    pub fn emit_first_address(&self, code: &mut Sequence, group: &Group) -> Value {
        let start = self.streams[group.stream].affine().start.emit(code, Type::PTR);
        code.offset_address(start, group.offset)
    }

    fn add_access(&mut self, assumer: &mut Assumer, block: Block, inst: Value) -> Verdict<()> {
        let scev = assumer.scev;
        let body = scev.body;
        if self.accesses.len() == MAX_ACCESSES {
            return Err("it has too many accesses");
        }
        let (is_store, ty, address) = match *body.operands_of(inst) {
            [value, address] => (true, body[value].ty, address),
            _ => (false, body[inst].ty, body.operands_of(inst)[0]),
        };
        let size = match VectorCosts::lane_bytes(ty) {
            Some(size) if !ty.is_vector() && body[address].ty == Type::PTR => size.into(),
            _ => return Err("it accesses a type that no vector has"),
        };
        let (stream, offset) = match assumer.address(address, size) {
            Some(affine) => self.affine_stream(affine),
            None => {
                let (stream, offset) = indexed_stream(scev, address).ok_or("an address follows no pattern")?;
                self.streams.push(stream);
                (self.streams.len() - 1, offset)
            }
        };
        self.accesses.push(Access { inst, block, is_store, ty, size, stream, offset, group: usize::MAX, member: 0 });
        Ok(())
    }

    /// The stream that an address belongs to, and its offset in that.
    fn affine_stream(&mut self, address: Affine) -> (usize, i64) {
        for (index, stream) in self.streams.iter().enumerate() {
            if let Stream::Affine(known) = stream
                && let Some(offset) = address.distance_from(known)
                && offset.unsigned_abs() <= MAX_DISTANCE
            {
                return (index, offset);
            }
        }
        self.streams.push(Stream::Affine(address));
        (self.streams.len() - 1, 0)
    }

    fn form_groups(&mut self, cx: Context, scev: &ScalarEvolution) -> Verdict<()> {
        for position in 0..self.accesses.len() {
            if self.is_grouped(position) {
                continue;
            }
            let &Access { is_store, ty, size, stream, .. } = &self.accesses[position];
            let unmasked = self.unmasked_member(scev, position);
            let is_masked = unmasked.is_none();
            let mut members = vec![unmasked.unwrap_or(smallvec![position])];
            let shape = match self.streams[stream].stride() {
                Some(0) if self.can_promote(scev, position) => Shape::Promoted,
                Some(0) if !is_store => Shape::Invariant,
                Some(stride) if stride.abs() == size => Shape::Contiguous { factor: 1, is_reversed: stride < 0 },
                Some(stride) if !is_masked && let Some(all) = self.interleaved_with(scev, position, stride) => {
                    members = all;
                    Shape::Contiguous { factor: members.len() as u32, is_reversed: stride < 0 }
                }
                _ => Shape::Scattered,
            };
            if is_masked && !matches!(shape, Shape::Contiguous { .. }) {
                return Err("an access under a condition is not consecutive");
            }
            for (member, positions) in (0..).zip(&members) {
                for &position in positions {
                    self.accesses[position].group = self.groups.len();
                    self.accesses[position].member = member;
                }
            }
            let body = scev.body;
            let first = &self.accesses[members[0][0]];
            if shape == Shape::Promoted && is_store {
                let load = self.accesses[..position].iter().find(|load| load.has_address_of(first));
                let load = load.map(|load| load.inst);
                self.promoted.push(Promoted { load, store: first.inst, group: self.groups.len() });
            }
            let offset = first.offset;
            // An access under a condition says nothing of its address in the other iterations.
            let alike = self.accesses.iter().filter(|access| access.has_address_of(first));
            let least = alike.map(|access| align_of(body, access.inst)).min().expect("a member has an access");
            let align = if is_masked { Align::default() } else { least };
            let accesses: SmallVec<[usize; 2]> = members.into_iter().flatten().collect();
            let hints =
                accesses.iter().map(|&position| cx.module.without_facts(body[self.accesses[position].inst].hints));
            let hints = hints.reduce(|a, b| cx.module.common_hints(a, b)).expect("a group has an access");
            self.groups.push(Group { accesses, shape, is_store, is_masked, ty, stream, offset, align, hints });
        }
        Ok(())
    }

    fn can_promote(&self, scev: &ScalarEvolution, position: usize) -> bool {
        let alike = || self.accesses.iter().filter(|access| access.has_address_of(&self.accesses[position]));
        let are_stores: SmallVec<[_; 4]> = alike().map(|access| access.is_store).collect();
        matches!(are_stores[..], [true] | [false, true]) && alike().all(|it| scev.runs_in_every_iteration(it.block))
    }

    fn is_grouped(&self, position: usize) -> bool {
        self.accesses[position].group < self.groups.len()
    }

    /// The accesses that are one member with this one, if that needs no mask.
    fn unmasked_member(&self, scev: &ScalarEvolution, position: usize) -> Option<SmallVec<[usize; 2]>> {
        let access = &self.accesses[position];
        let alike = |from: usize| (from..self.accesses.len()).filter(|&it| self.accesses[it].has_address_of(access));
        let is_always_made = scev.runs_in_every_iteration(access.block);
        if !access.is_store {
            let may_load = is_always_made || self.are_on_every_path(scev, alike(0));
            return if may_load { Some(smallvec![position]) } else { None };
        }
        // Stores with no load of their address between them can all be made by the last.
        let stores: SmallVec<_> = alike(position).take_while(|&it| self.accesses[it].is_store).collect();
        if is_always_made || self.are_on_every_path(scev, stores.iter().copied()) { Some(stores) } else { None }
    }

    /// Whether each iteration makes at least one of some accesses.
    fn are_on_every_path(&self, scev: &ScalarEvolution, positions: impl Iterator<Item = usize>) -> bool {
        let this = scev.this;
        let bit = |rank: u32| this.members.binary_search(&rank).map_or(0, |index| 1u32 << index);
        let with_access = positions.fold(0, |set, position| set | bit(this.cfg.rank(self.accesses[position].block)));
        let mut reached_without = bit(this.header_rank()) & !with_access;
        for &rank in &this.members[1..] {
            if this.cfg.predecessors(rank).iter().any(|&from| reached_without & bit(from) != 0) {
                reached_without |= bit(rank) & !with_access;
            }
        }
        reached_without & bit(this.cfg.rank(scev.latch)) == 0
    }

    /// The members of a group that has this access and leaves no gap in a stride, from the lowest address up.
    fn interleaved_with(
        &self,
        scev: &ScalarEvolution,
        position: usize,
        stride: i64,
    ) -> Option<Vec<SmallVec<[usize; 2]>>> {
        let access = &self.accesses[position];
        let factor = stride.abs() / access.size;
        if stride % access.size != 0 || !(2..=MAX_FACTOR).contains(&factor) {
            return None;
        }
        let member_at = |index: i64| {
            let wanted = Access { offset: access.offset + index * access.size, ..*access };
            let is_wanted = |&it: &usize| {
                self.accesses[it].has_address_of(&wanted)
                    && self.accesses[it].is_store == access.is_store
                    && !self.is_grouped(it)
            };
            self.unmasked_member(scev, (position..self.accesses.len()).find(is_wanted)?)
        };
        (1 - factor..=0).rev().find_map(|first| (first..first + factor).map(member_at).collect())
    }
}

/// The stream of an address that is a varying index into an invariant array, and its offset.
fn indexed_stream(scev: &ScalarEvolution, address: Value) -> Option<(Stream, i64)> {
    let body = scev.body;
    let (element, offset) = strip_offsets(body, address);
    let (Op::Address(0), &[base, index, scale]) = (body[element].op, body.operands_of(element)) else { return None };
    let (index, extension) = match body[index].op {
        Op::Cast(extension @ (Cast::SExt | Cast::ZExt)) if body[index].ty == Type::I64 => {
            (body.operands_of(index)[0], extension)
        }
        _ => (index, Cast::SExt),
    };
    let stream = Stream::Indexed { base, index, extension, scale: body.as_int(scale)? };
    if scev.is_invariant(base) { Some((stream, offset)) } else { None }
}

fn align_of(body: &Body, inst: Value) -> Align {
    let (Op::Load(access) | Op::Store(access)) = body[inst].op else { unreachable!("it is an access") };
    access.align
}

//! Type legalization, which happens as the graph is built, so that no node ever has a type that no register holds.
//!
//! A value of any type is a list of *parts*: an aggregate's members in order, a vector's lanes, an integer's words.
//! An integer of an odd width is in the next wider type, with arbitrary bits above it. A float other than `float` and
//! `double` is the integer that has its bits. A vector by itself is instead a list of vector registers, if its lanes
//! fit them.

mod arithmetic;
mod bits;
mod conversions;
mod floats;
mod half;
mod lane_widths;
mod libm;
mod mask_registers;
mod masks;
mod memory;
mod shifts;
mod strict;
mod vectors;

use dagr_ir::{Kind, Type, Types};
use smallvec::SmallVec;

pub(crate) use self::floats::OnNan;
pub(crate) use self::masks::Quantifier;
pub(crate) use self::vectors::Vector;
pub(crate) use crate::graph::Values;
use crate::{Combiner, Graph, Op, Ty, Value};

/// A value with more parts is refused.
const MAX_PARTS: usize = 1 << 16;
/// Higher address spaces stand for segments and for narrow pointers.
const PLAIN_ADDRESS_SPACES: u32 = 256;

/// One scalar. Its words are lowest first, and are all whole words if there are several. Here an `i1` is in an `i8`.
/// A `double` is one node, whatever a word is.
#[derive(Clone, Debug)]
pub(crate) struct Number {
    pub bits: u32,
    pub words: SmallVec<[Value; 2]>,
}

impl Number {
    pub fn single(bits: u32, word: Value) -> Self {
        Self { bits, words: smallvec::smallvec![word] }
    }

    pub fn low(&self) -> Value {
        self.words[0]
    }

    pub fn top(&self) -> Value {
        self.words[self.words.len() - 1]
    }

    pub fn is_wide(&self) -> bool {
        self.words.len() > 1
    }

    /// Whether it is an `i64` in two words, which is common enough to have shorter expansions than any other width.
    pub fn is_split_i64(&self) -> bool {
        self.bits == 64 && self.is_wide()
    }

    /// How many bits of the top word are not its own.
    pub fn spare(&self) -> u32 {
        let count = self.words.len() as u32;
        Ty::holding(self.bits.div_ceil(count)).bits() * count - self.bits
    }

    /// Whether a node can work on it as it is.
    pub fn is_legal(&self) -> bool {
        !self.is_wide() && self.spare() == 0
    }
}

/// The node type of `float` or `double`. Other formats are held as integers.
#[inline]
pub(crate) fn float_type(format: Type) -> Option<Ty> {
    match format {
        Type::DOUBLE => Some(Ty::F64),
        Type::FLOAT => Some(Ty::F32),
        _ => None,
    }
}

/// A scalar or a vector inside a value.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub ty: Type,
    /// In memory.
    pub offset: u64,
    pub part: Ty,
    pub count: usize,
}

impl Member {
    pub fn parts_per_lane(&self) -> usize {
        self.count / self.ty.lanes().max(1) as usize
    }
}

pub(crate) type Members = SmallVec<[Member; 2]>;

impl Graph {
    /// The node type of an IR type that is exactly one.
    #[inline]
    pub(crate) fn legal_type(&self, ty: Type) -> Option<Ty> {
        const I16: Type = Type::int(16);
        Some(match ty {
            Type::PTR => self.pointer_type,
            Type::I32 => Ty::I32,
            Type::I64 if self.word_type == Ty::I64 => Ty::I64,
            Type::I1 => Ty::I1,
            Type::I8 => Ty::I8,
            I16 => Ty::I16,
            _ => return float_type(ty),
        })
    }

    /// The width of a scalar, or of a vector's lanes.
    #[inline]
    pub(crate) fn lane_bits(&self, ty: Type) -> u32 {
        if ty.is_pointer() { self.data_layout.pointer_bits } else { ty.bits() }
    }

    /// The type of each part of an integer of this width.
    #[inline]
    pub(crate) fn integer_part_type(&self, bits: u32) -> Ty {
        Ty::holding(bits).min(self.word_type)
    }

    /// The type of the parts of a scalar or a vector, and how many each lane has. `None` if it is not supported.
    pub(crate) fn lane_parts(&self, ty: Type) -> Option<(Ty, usize)> {
        match (self.legal_type(ty.scalar()), ty.kind()) {
            (Some(part), _) => Some((part, 1)),
            _ if ty.is_int() || ty.is_float() => {
                Some((self.integer_part_type(ty.bits()), ty.bits().div_ceil(self.word_bits()) as usize))
            }
            (_, Kind::Pointer) if ty.address_space() < PLAIN_ADDRESS_SPACES || ty.is_segment_pointer() => {
                Some((self.pointer_type, 1))
            }
            _ => None,
        }
    }

    /// A scalar or a vector by itself. `None` if it is not supported.
    pub(crate) fn member(&self, ty: Type) -> Option<Member> {
        if ty.is_scalable() {
            return None;
        }
        let (part, per_lane) = self.lane_parts(ty)?;
        Some(Member { ty, offset: 0, part, count: per_lane * ty.lanes().max(1) as usize })
    }

    /// The error is the type that is not supported, or `None` if there are too many parts.
    pub(crate) fn members(&self, types: &Types, ty: Type) -> Result<Members, Option<Type>> {
        let mut found = Members::new();
        let mut budget = MAX_PARTS;
        if ty != Type::VOID {
            self.collect_members(types, ty, 0, &mut found, &mut budget)?;
        }
        Ok(found)
    }

    fn collect_members(
        &self,
        types: &Types,
        ty: Type,
        offset: u64,
        found: &mut Members,
        budget: &mut usize,
    ) -> Result<(), Option<Type>> {
        let Some(count) = types.member_count(ty) else {
            let member = self.member(ty).ok_or(Some(if ty.is_scalable() { ty } else { ty.scalar() }))?;
            *budget = budget.checked_sub(member.count).ok_or(None)?;
            found.push(Member { offset, ..member });
            return Ok(());
        };
        for (member, distance) in (0..count).filter_map(|index| types.member(ty, index)) {
            if member.is_compound() {
                *budget = budget.checked_sub(1).ok_or(None)?;
            }
            self.collect_members(types, member, offset + distance, found, budget)?;
        }
        Ok(())
    }

    /// Puts the words of each lane of a member in the order that they have in memory, or back from it.
    pub(crate) fn order_as_in_memory(&self, member: &Member, parts: &mut [Value]) {
        if self.is_big_endian() {
            for lane in parts.chunks_mut(member.parts_per_lane()) {
                lane.reverse();
            }
        }
    }

    pub(crate) fn number(&self, value: Value) -> Number {
        Number::single(self.ty(value).bits(), value)
    }
}

/// Builds operations on values of any type out of nodes that have legal types.
pub(crate) struct TypeLegalizer<'c, 'a> {
    graph: &'c mut Combiner<'a>,
}

impl<'a> Combiner<'a> {
    #[inline]
    pub(crate) fn types(&mut self) -> TypeLegalizer<'_, 'a> {
        TypeLegalizer { graph: self }
    }
}

impl TypeLegalizer<'_, '_> {
    /// The lanes of a vector of this type, or a scalar as one lane.
    pub(crate) fn lanes(&mut self, ty: Type, parts: &[Value]) -> SmallVec<[Number; 1]> {
        let bits = self.graph.lane_bits(ty);
        let per_lane = if ty.kind() == Kind::Double { 1 } else { bits.div_ceil(self.graph.word_bits()) };
        let number = |words: &[Value]| match bits {
            1 => self.boolean(words[0]),
            _ => Number { bits, words: words.into() },
        };
        parts.chunks(per_lane as usize).map(number).collect()
    }

    pub(crate) fn append_lane(&mut self, lane: &Number, parts: &mut Values) {
        if lane.bits == 1 { parts.push(self.truth(lane)) } else { parts.extend_from_slice(&lane.words) }
    }

    pub(crate) fn boolean(&mut self, truth: Value) -> Number {
        Number::single(1, self.graph.resize(Op::ANYEXT, truth, Ty::I8))
    }

    pub(crate) fn truth(&mut self, boolean: &Number) -> Value {
        self.graph.resize(Op::ANYEXT, boolean.low(), Ty::I1)
    }

    /// An integer of this width, from its words.
    pub(crate) fn number_from(&mut self, bits: u32, mut word: impl FnMut(&mut Combiner, usize) -> Value) -> Number {
        let count = bits.div_ceil(self.graph.word_bits()) as usize;
        Number { bits, words: (0..count).map(|index| word(self.graph, index)).collect() }
    }

    /// A constant of this width. `bits_from` gives its bits from a position up.
    fn constant_from(&mut self, bits: u32, bits_from: impl Fn(u32) -> u64) -> Number {
        let ty = self.graph.integer_part_type(bits);
        self.number_from(bits, |graph, index| graph.constant(ty, bits_from(ty.bits() * index as u32)))
    }

    pub(crate) fn signed_constant(&mut self, bits: u32, value: i64) -> Number {
        self.constant_from(bits, |position| value.unbounded_shr(position) as u64)
    }

    pub(crate) fn unsigned_constant(&mut self, bits: u32, value: u128) -> Number {
        self.constant_from(bits, |position| value.unbounded_shr(position) as u64)
    }

    /// The least signed number of this width, or the greatest.
    pub(crate) fn signed_limit(&mut self, bits: u32, is_greatest: bool) -> Number {
        self.constant_from(bits, |position| {
            let least = 1u64.unbounded_shl(bits - 1 - position);
            if is_greatest { !least } else { least }
        })
    }
}

//! How a graph represents vectors.
//!
//! Arithmetic has types with lanes. All else is on whole registers, and a `view`, which is a free bitcast, leads from
//! one type to another. A splat constant is a `const` with the narrowest lane that repeats, or with the lanes that its
//! user has, so that the rules for scalars see it. Other constants, and the masks of shuffles, are [`BytePatterns`].

use std::ops::Index;

use rustc_hash::FxHashMap;

use super::{Graph, Op, Ty, Value};

/// The size of the widest vector.
pub(crate) const MAX_BYTES: usize = 64;

/// The bytes of a constant, or the mask of a shuffle, which says where each byte comes from.
pub(crate) type Bytes = [u8; MAX_BYTES];

/// A shuffle's mask numbers the bytes of the first operand from zero, and those of the second from here.
pub(crate) const SECOND: u8 = MAX_BYTES as u8;
/// In a mask, a byte that is cleared.
pub(crate) const ZERO: u8 = 2 * SECOND;
/// In a mask, a byte that is undefined.
pub(crate) const ANY: u8 = ZERO + 1;

/// How many shuffles are looked through for zeros.
const MAX_SHUFFLE_DEPTH: u32 = 3;

/// Interns the bytes of a function's vector constants and shuffle masks.
#[derive(Default)]
pub(crate) struct BytePatterns {
    list: Vec<Bytes>,
    numbers: FxHashMap<Bytes, u32>,
}

impl BytePatterns {
    pub fn clear(&mut self) {
        if !self.list.is_empty() {
            *self = Self::default();
        }
    }

    pub fn add(&mut self, bytes: Bytes) -> u32 {
        *self.numbers.entry(bytes).or_insert_with(|| {
            self.list.push(bytes);
            self.list.len() as u32 - 1
        })
    }
}

impl Index<usize> for BytePatterns {
    type Output = Bytes;

    fn index(&self, number: usize) -> &Bytes {
        &self.list[number]
    }
}

/// The bytes of a splat whose lanes are `width` bytes wide.
pub(crate) fn repeated(lane: u64, width: u32) -> Bytes {
    let lane_mask = u64::MAX >> (u64::BITS - 8 * width);
    let word = ((lane & lane_mask) * (u64::MAX / lane_mask)).to_le_bytes();
    std::array::from_fn(|at| word[at % word.len()])
}

/// One lane of a constant of this type.
pub(crate) fn lane_of(bytes: &Bytes, ty: Ty, lane: u32) -> u64 {
    let width = ty.lane().bytes() as usize;
    bytes[lane as usize * width..][..width].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Graph {
    /// The size of the function's widest vector registers, or of a word if the target has none.
    pub fn vector_bytes(&self) -> u32 {
        self.vector_registers.map_or(self.data_layout.word_bytes(), |vectors| vectors.bytes(self.features))
    }

    /// The size of the widest access with which plain memory is copied or filled. Using registers of 512 bits slows
    /// some processors down, so that is left to code that asks for them.
    pub(crate) fn copy_bytes(&self) -> u32 {
        self.vector_bytes().min(Ty::V256.bytes())
    }

    /// See [`VectorRegisters::are_limited`](crate::VectorRegisters::are_limited).
    pub(crate) fn is_limited(&self, ty: Ty) -> bool {
        self.vector_registers.is_some_and(|vectors| vectors.are_limited(ty, self.features))
    }

    pub(crate) fn loads_constants_apart(&self) -> bool {
        self.facts.vector_registers.is_some_and(|vectors| vectors.loads_constants_apart)
    }

    /// Looks through a view. No view is of another.
    #[inline]
    pub(crate) fn unviewed(&self, value: Value) -> Value {
        if self[value].op == Op::VIEW { self[value].args[0] } else { value }
    }

    /// The bytes of a scalar in the target's order, and then zeros.
    pub(crate) fn bytes_in_memory(&self, ty: Ty, bits: u64) -> Bytes {
        let size = ty.bytes() as usize;
        let mut bytes = [0; MAX_BYTES];
        bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        if self.is_big_endian() {
            bytes[..size].reverse();
        }
        bytes
    }

    pub(crate) fn is_constant_vector(&self, value: Value) -> bool {
        let node = &self[self.unviewed(value)];
        matches!(node.op, Op::CONST | Op::CONSTANTS) && node.ty.is_vector()
    }

    /// The bytes of a constant vector. Those of a shorter one are repeated.
    pub(crate) fn constant_bytes(&self, value: Value) -> Option<Bytes> {
        let node = &self[self.unviewed(value)];
        match node.op {
            Op::CONSTANTS => Some(self.patterns[node.index()]),
            Op::CONST if node.ty.is_vector() => Some(repeated(node.bits(), node.ty.lane().bytes())),
            _ => None,
        }
    }

    pub(super) fn is_cleared_by_shuffle(&self, mut value: Value, mut byte: u8) -> bool {
        for _ in 0..MAX_SHUFFLE_DEPTH {
            let node = &self[self.unviewed(value)];
            if node.op != Op::SHUFFLE {
                break;
            }
            let source = self.patterns[node.index()][usize::from(byte)];
            if source >= ZERO {
                return source == ZERO;
            }
            value = node.args[usize::from(source / SECOND)];
            byte = source % SECOND;
        }
        false
    }
}

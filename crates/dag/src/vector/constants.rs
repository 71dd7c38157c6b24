//! Constant vectors.
//!
//! One that repeats a lane is a `const` with the narrowest such lane, or with the lanes that its user has, so that the
//! rules for scalars see it.

use std::ops::Index;

use dagr_formula::evaluate;
use rustc_hash::FxHashMap;

use super::{Bytes, SECOND, ZERO};
use crate::{Graph, Known, Node, Op, Ty, Value};

/// How many shuffles are looked through for zeros.
const MAX_DEPTH: u32 = 3;

/// The bytes of a function's constants and shuffles, each once.
#[derive(Default)]
pub(crate) struct Patterns {
    list: Vec<Bytes>,
    numbers: FxHashMap<Bytes, u32>,
}

impl Patterns {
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

impl Index<usize> for Patterns {
    type Output = Bytes;
    fn index(&self, number: usize) -> &Bytes {
        &self.list[number]
    }
}

pub(crate) fn repeated(lane: u64, width: u32) -> Bytes {
    std::array::from_fn(|at| (lane >> (8 * (at as u32 % width))) as u8)
}

pub(super) fn lane_of(bytes: &Bytes, ty: Ty, lane: u32) -> u64 {
    let width = ty.lane().bytes() as usize;
    bytes[lane as usize * width..][..width].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Graph {
    /// Those of a register of 128 bits are there twice.
    pub(crate) fn constant_bytes(&self, value: Value) -> Option<Bytes> {
        match self[self.unviewed(value)] {
            node if node.op == Op::CONSTANTS => Some(self.patterns[node.index()]),
            node if node.op == Op::CONST && node.ty.is_vector() => Some(repeated(node.bits(), node.ty.lane().bytes())),
            _ => None,
        }
    }

    pub(crate) fn constant_vector(&mut self, ty: Ty, bytes: &Bytes) -> Value {
        let size = ty.bytes() as usize;
        let repeats = |lane: &Ty| {
            *lane != Ty::V128 && bytes[..size - lane.bytes() as usize] == bytes[lane.bytes() as usize..size]
        };
        let leaf = match [ty.lane(), Ty::I8, Ty::I16, Ty::I32, Ty::I64].into_iter().find(repeats) {
            Some(lane) => self.constant(lane.filling(ty.bytes()), lane_of(bytes, lane, 0)),
            None => {
                let number = self.patterns.add(std::array::from_fn(|at| bytes[at % size]));
                self.leaf(Op::CONSTANTS, ty.whole(), [0, 0, number])
            }
        };
        if self.ty(leaf) == ty { leaf } else { self.share(self.with_operands(Op::VIEW, ty, &[leaf])) }
    }

    pub(crate) fn constant_lanes(&mut self, ty: Ty, mut lane: impl FnMut(u32) -> u64) -> Value {
        let (mut bytes, width) = ([0; 32], ty.lane().bytes() as usize);
        for (index, place) in (0..ty.lanes()).zip(bytes.chunks_mut(width)) {
            place.copy_from_slice(&lane(index).to_le_bytes()[..width]);
        }
        self.constant_vector(ty, &bytes)
    }

    /// Division is left alone, since it might trap.
    pub(super) fn fold_lanes(&mut self, node: &Node) -> Option<Value> {
        let form = Some(self.form(node)).filter(|form| form.value != 0 && form.traps == 0 && node.ty.is_vector())?;
        let mut operands = [([0; 32], Ty::VOID); 3];
        for (operand, &value) in operands.iter_mut().zip(node.operands()) {
            *operand = (self.constant_bytes(value)?, self.ty(value));
        }
        let terms = self.tables.terms;
        Some(self.constant_lanes(node.ty, |lane| {
            let mut inputs = |index: u32, _| {
                let (bytes, ty) = &operands[index as usize];
                lane_of(bytes, *ty, lane % ty.lanes()).into()
            };
            evaluate(terms, form.value.into(), &mut inputs) as u64
        }))
    }

    /// What the lanes of a constant have in common, or the bytes that a shuffle clears in each.
    pub(crate) fn known_of_view(&self, view: Value) -> Known {
        let ty = self.ty(view);
        let common = |bytes: &Bytes| (0..ty.lanes()).fold(u64::MAX, |all, lane| all & lane_of(bytes, ty, lane));
        let (zeros, ones) = match self.constant_bytes(view) {
            Some(bytes) => (bytes.map(|byte| !byte), bytes),
            None => (std::array::from_fn(|at| if self.is_zero(view, at as u8, MAX_DEPTH) { 0xff } else { 0 }), [0; 32]),
        };
        Known { zeros: common(&zeros), ones: common(&ones), signs: 1 }
    }

    fn is_zero(&self, value: Value, at: u8, depth: u32) -> bool {
        let node = &self[self.unviewed(value)];
        node.op == Op::SHUFFLE
            && match self.patterns[node.index()][usize::from(at)] {
                source @ ..ZERO => {
                    depth > 1 && self.is_zero(node.args[usize::from(source / SECOND)], source % SECOND, depth - 1)
                }
                source => source == ZERO,
            }
    }
}

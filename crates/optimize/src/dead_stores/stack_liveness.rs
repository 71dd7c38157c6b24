//! Liveness of stack objects: which allocas and `byval` parameters may still be read after a point.
//!
//! An object is live or dead as a whole. It dies when the function is left, and at its lifetime markers.

use dagr_ir::{ModRef, Op, ParamFlags, Value};
use rustc_hash::FxHashMap;

use super::{is_removable_write, written_location};
use crate::analysis::alias::{AliasAnalysis, Location};
use crate::analysis::effects::{is_mem_intrinsic, is_volatile_transfer, lifetime_marker_address, memory_effects};
use crate::function::Function;

/// A bit for each object that is tracked. Those for which there is none are always live.
pub(super) type ObjectSet = u128;

pub(super) struct StackObjects<'a> {
    aliases: AliasAnalysis<'a>,
    bits: FxHashMap<Value, ObjectSet>,
    /// Those that a pointer of unknown origin may point into.
    captured: ObjectSet,
}

impl<'a> StackObjects<'a> {
    /// Tracks the stack objects that the function stores to.
    pub fn new(aliases: AliasAnalysis<'a>, function: &Function) -> Self {
        let AliasAnalysis { cx, body, objects } = aliases;
        let mut bits = FxHashMap::default();
        let mut captured = 0;
        for write in function.insts().filter(|&inst| is_removable_write(body, inst)) {
            let object = aliases.object_of(&written_location(cx, body, write));
            let is_by_value = || cx.parameter(body, object).is_some_and(|it| it.flags.contains(ParamFlags::BY_VALUE));
            let is_on_stack = matches!(body[object].op, Op::Alloca { .. }) || objects.is_local(object) && is_by_value();
            if !is_on_stack || bits.contains_key(&object) {
                continue;
            }
            let Some(bit) = ObjectSet::checked_shl(1, bits.len() as u32) else { break };
            bits.insert(object, bit);
            if objects.is_captured(object) {
                captured |= bit;
            }
        }
        Self { aliases, bits, captured }
    }

    /// What may be live after a back edge: all that is read in its target or later.
    pub fn read_in_cycles(&self, function: &Function) -> ObjectSet {
        let mut read = 0;
        if self.bits.is_empty() {
            return read;
        }
        let from_first_cycle = (0..).zip(&function.cfg.order).skip_while(|&(rank, _)| !function.is_loop_header(rank));
        for (_, &block) in from_first_cycle {
            for &inst in function.body.insts_of(block) {
                read |= self.read_by(inst);
            }
        }
        read
    }

    pub fn is_dead(&self, location: &Location, live: ObjectSet) -> bool {
        self.bits.get(&self.aliases.object_of(location)).is_some_and(|bit| live & bit == 0)
    }

    pub fn live_before(&self, inst: Value, live: ObjectSet) -> ObjectSet {
        if self.bits.is_empty() {
            return live;
        }
        match lifetime_marker_address(self.aliases.body, inst) {
            Some(address) => live & !self.bit_of(address),
            None => live | self.read_by(inst),
        }
    }

    fn bit_of(&self, object: Value) -> ObjectSet {
        self.bits.get(&object).copied().unwrap_or(0)
    }

    fn read_by(&self, inst: Value) -> ObjectSet {
        let AliasAnalysis { cx, body, objects } = self.aliases;
        if !memory_effects(cx.module, body, inst).contains(ModRef::READ) {
            return 0;
        }
        let operands = body.operands_of(inst);
        match body[inst].op {
            Op::Load(access) if access.is_plain() => self.pointed_into_by(operands[0]),
            op if is_mem_intrinsic(op) && !is_volatile_transfer(body, inst) => self.pointed_into_by(operands[1]),
            _ => operands.iter().fold(self.captured, |read, &it| read | self.bit_of(objects.underlying(body, it))),
        }
    }

    fn pointed_into_by(&self, pointer: Value) -> ObjectSet {
        let AliasAnalysis { body, objects, .. } = self.aliases;
        let object = objects.underlying(body, pointer);
        let is_identified =
            objects.is_local(object) || objects.is_parameter(object) || matches!(body[object].op, Op::Global(_));
        if is_identified { self.bit_of(object) } else { self.captured }
    }
}

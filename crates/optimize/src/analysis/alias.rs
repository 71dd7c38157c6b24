//! Alias analysis: whether two accesses may overlap, and whether an instruction may read or write a location.
//!
//! It reasons from constant offsets, from distinct objects, from objects that are not captured, and from TBAA. One
//! value is taken to be one address, so an answer holds within one iteration of a loop, or for addresses that are
//! invariant.

use dagr_ir::{
    Access, Body, Call, FactFlags, GlobalKind, HintsId, Intrinsic, Linkage, ModRef, Op, Ordering, ParamAttributes,
    ParamFlags, Types, Value, sign_extend,
};

use super::effects::{is_mem_intrinsic, is_memset, is_volatile_transfer, lifetime_marker_address, memory_effects};
use super::objects::Objects;
use super::pointers::{alloca_size, store_size, strip_offsets};
use crate::context::Context;

/// A range of bytes, at a constant offset from a pointer.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub base: Value,
    pub offset: i64,
    /// `None` stands for any part of the object, before or after the offset.
    pub size: Option<u64>,
    /// Those of the access, for their TBAA tag.
    pub hints: HintsId,
}

impl Location {
    #[inline]
    pub fn new(body: &Body, pointer: Value, size: Option<u64>, hints: HintsId) -> Self {
        let (base, offset) = strip_offsets(body, pointer);
        Self { base, offset, size, hints }
    }

    /// All of the object that a pointer points into.
    pub fn around(pointer: Value) -> Self {
        Self { base: pointer, offset: 0, size: None, hints: HintsId::NONE }
    }

    /// What a load, a store or an atomic update accesses.
    #[inline]
    pub fn of_access(types: &Types, body: &Body, inst: Value) -> Self {
        let (pointer, ty) = match (body[inst].op, body.operands_of(inst)) {
            (Op::Load(_), &[pointer]) => (pointer, body[inst].ty),
            (Op::Store(_), &[value, pointer]) | (_, &[pointer, value, ..]) => (pointer, body[value].ty),
            _ => unreachable!("it is an access"),
        };
        Self::new(body, pointer, Some(store_size(types, ty)), body[inst].hints)
    }

    /// What a `memcpy`, a `memmove` or a `memset` writes.
    pub fn of_destination(body: &Body, inst: Value) -> Self {
        Self::of_transfer(body, inst, 0)
    }

    /// What a `memcpy` or a `memmove` reads.
    pub fn of_source(body: &Body, inst: Value) -> Self {
        Self::of_transfer(body, inst, 1)
    }

    fn of_transfer(body: &Body, inst: Value, operand: usize) -> Self {
        let operands = body.operands_of(inst);
        let size = body.as_int(operands[2]).and_then(|size| u64::try_from(size).ok());
        Self::new(body, operands[operand], size, HintsId::NONE)
    }

    /// If all of `inner` is within this location, the number of bytes before it.
    pub fn offset_of(&self, inner: &Self) -> Option<u64> {
        let offset = u64::try_from(inner.offset.checked_sub(self.offset)?).ok()?;
        let is_within = self.base == inner.base && offset.checked_add(inner.size?)? <= self.size?;
        if is_within { Some(offset) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    No,
    May,
    /// They are the same bytes.
    Must,
}

#[derive(Clone, Copy)]
pub struct AliasAnalysis<'a> {
    pub cx: Context<'a>,
    pub body: &'a Body,
    pub objects: &'a Objects,
}

impl AliasAnalysis<'_> {
    #[inline]
    pub fn alias(&self, a: &Location, b: &Location) -> Alias {
        if self.is_same_pointer(a.base, b.base) {
            return self.compare_offsets(a, b);
        }
        let is_disjoint = self.are_distinct_objects(self.object_of(a), self.object_of(b))
            || !self.cx.module.tbaa_may_alias(a.hints, b.hints);
        if is_disjoint { Alias::No } else { Alias::May }
    }

    #[inline]
    pub fn object_of(&self, location: &Location) -> Value {
        self.objects.underlying(self.body, location.base)
    }

    /// Only `simplify` makes one value of all the mentions of a global.
    #[inline]
    fn is_same_pointer(&self, a: Value, b: Value) -> bool {
        a == b || matches!((self.body[a].op, self.body[b].op), (Op::Global(a), Op::Global(b)) if a == b)
    }

    #[inline]
    fn compare_offsets(&self, a: &Location, b: &Location) -> Alias {
        let (Some(a_size), Some(b_size)) = (a.size, b.size) else { return Alias::May };
        let distance = sign_extend(b.offset.wrapping_sub(a.offset), self.cx.layout().pointer_bits);
        let size_of_first = if distance < 0 { b_size } else { a_size };
        if distance.unsigned_abs() >= size_of_first {
            Alias::No
        } else if distance == 0 && a_size == b_size {
            Alias::Must
        } else {
            Alias::May
        }
    }

    #[inline]
    fn are_distinct_objects(&self, a: Value, b: Value) -> bool {
        let objects = self.objects;
        // A parameter was made before any local object was.
        let excludes = |local: Value, other: Value| {
            objects.is_local(local)
                && (!objects.is_captured(local)
                    || objects.is_local(other)
                    || objects.is_parameter(other)
                    || matches!(self.body[other].op, Op::Global(_)))
        };
        !self.is_same_pointer(a, b) && (excludes(a, b) || excludes(b, a) || self.is_variable(a) && self.is_variable(b))
    }

    fn is_variable(&self, object: Value) -> bool {
        let Op::Global(id) = self.body[object].op else { return false };
        matches!(self.cx.module.globals[id].kind, GlobalKind::Variable { .. })
    }

    /// Whether nothing writes a location while the function runs.
    pub fn is_constant_memory(&self, location: &Location) -> bool {
        let object = self.object_of(location);
        match self.body[object].op {
            Op::Global(id) => matches!(self.cx.module.globals[id].kind, GlobalKind::Variable { is_constant: true }),
            _ => self.objects.is_constant_parameter(object),
        }
    }

    /// Whether a location may be read anywhere in the function without a fault.
    pub fn is_dereferenceable(&self, location: &Location) -> bool {
        let base = location.base;
        let object_size = match self.body[base].op {
            // A dynamic alloca may have been freed, but its address stays mapped as part of the stack.
            Op::Alloca { .. } => alloca_size(self.cx.types(), self.body, base),
            Op::Global(id) => {
                let global = &self.cx.module.globals[id];
                let is_sure_to_exist = global.linkage != Linkage::ExternWeak && self.is_variable(base);
                if is_sure_to_exist { Some(global.size) } else { None }
            }
            _ => self.cx.parameter(self.body, base).map(|param| param.facts.dereferenceable.into()),
        };
        Location { offset: 0, size: object_size, ..*location }.offset_of(location).is_some()
    }

    /// Whether an instruction may read a location, and whether it may write it.
    pub fn mod_ref(&self, inst: Value, location: &Location) -> ModRef {
        let effects = self.effects_on(inst, location);
        if effects.contains(ModRef::WRITE) && self.is_constant_memory(location) {
            effects & ModRef::READ
        } else {
            effects
        }
    }

    fn effects_on(&self, inst: Value, location: &Location) -> ModRef {
        let body = self.body;
        let effects = memory_effects(self.cx.module, body, inst);
        if effects.is_empty() {
            return effects;
        }
        let if_overlaps = |accessed: Location, effects: ModRef| {
            if self.alias(&accessed, location) == Alias::No { ModRef::empty() } else { effects }
        };
        match body[inst].op {
            Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg(access) => {
                if synchronizes(access) && self.is_visible(location) {
                    return effects;
                }
                if_overlaps(Location::of_access(self.cx.types(), body, inst), effects)
            }
            op if is_mem_intrinsic(op) && !is_volatile_transfer(body, inst) => {
                let written = if_overlaps(Location::of_destination(body, inst), ModRef::WRITE);
                if is_memset(op) {
                    written
                } else {
                    written | if_overlaps(Location::of_source(body, inst), ModRef::READ)
                }
            }
            Op::Call(index) | Op::Invoke(index) => self.effects_of_call(inst, &body.calls[index as usize], location),
            // It frees dynamic allocas, whether they are captured or not.
            Op::Intrinsic(Intrinsic::StackRestore) => effects,
            _ if let Some(address) = lifetime_marker_address(body, inst) => {
                if_overlaps(Location::around(address), ModRef::WRITE)
            }
            // Any other instruction captures its operands.
            _ if self.is_visible(location) => effects,
            _ => ModRef::empty(),
        }
    }

    /// Whether a callee or another thread may reach a location without being given its address.
    fn is_visible(&self, location: &Location) -> bool {
        !self.objects.is_private(self.object_of(location))
    }

    fn effects_of_call(&self, inst: Value, call: &Call, location: &Location) -> ModRef {
        let mut effects = if self.is_visible(location) { call.memory.other() } else { ModRef::empty() };
        for (&arg, attributes) in self.body.operands_of(inst).iter().zip(&self.body.attributes[call.args.range()]) {
            let through_arg = effects_through(call, attributes);
            if self.body[arg].ty.is_pointer()
                && !effects.contains(through_arg)
                && self.alias(&Location::around(arg), location) != Alias::No
            {
                effects |= through_arg;
            }
        }
        effects
    }
}

/// Whether an access orders the accesses to other memory.
pub fn synchronizes(access: Access) -> bool {
    access.ordering > Some(Ordering::Unordered)
}

/// What a call may do to the memory that one of its arguments points at.
pub fn effects_through(call: &Call, arg: &ParamAttributes) -> ModRef {
    if arg.flags.contains(ParamFlags::BY_VALUE) {
        return ModRef::READ;
    }
    let mut effects = call.memory.arguments();
    if arg.facts.flags.contains(FactFlags::NO_WRITE) {
        effects.remove(ModRef::WRITE);
    }
    if arg.facts.flags.contains(FactFlags::NO_READ) {
        effects.remove(ModRef::READ);
    }
    effects
}

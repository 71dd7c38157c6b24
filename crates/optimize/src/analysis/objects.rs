//! Underlying objects and capture tracking: what each pointer is an offset from, and whether anything else may come to
//! know that object's address.
//!
//! A pointer that goes through a block parameter or a select counts as captured. So all the pointers to an object that
//! is not captured have it as their underlying object.

use bitflags::bitflags;
use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, Cast, FactFlags, Intrinsic, Op, ParamAttributes, ParamFlags, Value};

use super::effects::{is_mem_intrinsic, is_volatile_transfer, lifetime_marker_address};
use crate::function::Function;

bitflags! {
    #[derive(Clone, Copy, Default)]
    struct Properties: u8 {
        /// An alloca, a `noalias` result, or a `noalias` or `byval` parameter.
        const LOCAL = 1;
        const PARAMETER = 1 << 1;
        /// A parameter whose memory nothing writes while the function runs.
        const CONSTANT = 1 << 2;
        const CAPTURED = 1 << 3;
        const HAS_LIFETIME_MARKERS = 1 << 4;
    }
}

#[derive(Clone, Copy)]
struct Entry {
    underlying: Value,
    properties: Properties,
}

impl Entry {
    fn unknown(index: usize) -> Self {
        Self { underlying: Value::new(index), properties: Properties::empty() }
    }
}

#[derive(Clone, Default)]
pub struct Objects {
    /// For each value. One that has no entry yet is its own object, about which nothing is known.
    entries: Vec<Entry>,
}

/// The pointer that an instruction or a constant only adds an offset to.
#[inline]
fn derived_from(body: &Body, value: Value) -> Option<Value> {
    match body[value].op {
        Op::Address(_) | Op::Cast(Cast::Bitcast) | Op::Intrinsic(Intrinsic::ThreadLocalAddress)
            if body[value].ty.is_scalar_pointer() =>
        {
            Some(body.operands_of(value)[0])
        }
        _ => None,
    }
}

impl Objects {
    /// `params` are the attributes of the function's parameters.
    pub fn of(params: &[ParamAttributes], function: &Function) -> Self {
        let mut objects = Self::default();
        objects.compute(params, function);
        objects
    }

    /// As [`of`](Self::of), in the same buffers.
    pub fn compute(&mut self, params: &[ParamAttributes], function: &Function) {
        let body = &function.body;
        self.start(params, body);
        for &block in &function.cfg.order {
            for &inst in body.insts_of(block) {
                self.visit(body, inst);
            }
            for &edge in body.edges_of(block) {
                self.capture_all(body, body.args_of(edge));
            }
        }
    }

    /// Forgets all but the parameters. The instructions are then [added](Self::add), definitions before uses.
    pub fn start(&mut self, params: &[ParamAttributes], body: &Body) {
        self.entries.clear();
        self.entries.extend((0..body.values.len()).map(Entry::unknown));
        for (param, attributes) in body.params_of(Block::ENTRY).iter().zip(params) {
            let facts = attributes.facts.flags;
            let is_local = facts.contains(FactFlags::NO_ALIAS) || attributes.flags.contains(ParamFlags::BY_VALUE);
            let properties = &mut self.entries[param.index()].properties;
            properties.insert(Properties::PARAMETER);
            properties.set(Properties::LOCAL, is_local);
            properties.set(Properties::CONSTANT, facts.contains(FactFlags::NO_ALIAS | FactFlags::NO_WRITE));
        }
    }

    #[inline]
    pub fn add(&mut self, body: &Body, inst: Value) {
        while self.entries.len() < body.values.len() {
            self.entries.push(Entry::unknown(self.entries.len()));
        }
        self.visit(body, inst);
    }

    /// Most instructions do nothing to any object, and cost no call.
    #[inline(always)]
    fn visit(&mut self, body: &Body, inst: Value) {
        match body[inst].op {
            Op::Binary(_) | Op::ICmp(_) | Op::Branch | Op::Jump => {}
            Op::Load(access) if !access.is_volatile => {}
            _ if let Some(pointer) = derived_from(body, inst) => {
                self.entries[inst.index()].underlying = self.underlying(body, pointer);
            }
            _ => self.visit_user(body, inst),
        }
    }

    /// Visits an instruction that may make an object or capture one.
    fn visit_user(&mut self, body: &Body, inst: Value) {
        let operands = body.operands_of(inst);
        match body[inst].op {
            Op::Store(access) if !access.is_volatile => self.capture_all(body, &operands[..1]),
            Op::Alloca { .. } => self.entries[inst.index()].properties.insert(Properties::LOCAL),
            _ if let Some(address) = lifetime_marker_address(body, inst) => {
                let object = self.underlying(body, address);
                self.entries[object.index()].properties.insert(Properties::HAS_LIFETIME_MARKERS);
            }
            Op::Intrinsic(Intrinsic::ObjectSize | Intrinsic::IsConstant | Intrinsic::Prefetch) => {}
            op if is_mem_intrinsic(op) && !is_volatile_transfer(body, inst) => {}
            Op::Call(index) | Op::Invoke(index) => {
                let call = &body.calls[index as usize];
                for (&arg, attributes) in operands.iter().zip(&body.attributes[call.args.range()]) {
                    if captures(attributes) {
                        self.capture_all(body, &[arg]);
                    }
                }
                let is_fresh = call.result.facts.flags.contains(FactFlags::NO_ALIAS);
                self.entries[inst.index()].properties.set(Properties::LOCAL, is_fresh);
            }
            _ => self.capture_all(body, operands),
        }
    }

    /// Counts the objects of those values that are pointers as captured.
    #[inline]
    pub fn capture_all(&mut self, body: &Body, values: &[Value]) {
        for value in values {
            if body[*value].ty.is_pointer()
                && let Some(entry) = self.entries.get(value.index())
            {
                let object = entry.underlying;
                self.entries[object.index()].properties.insert(Properties::CAPTURED);
            }
        }
    }

    #[inline]
    pub fn underlying(&self, body: &Body, mut pointer: Value) -> Value {
        // Constants are in no block, and a pass may have added instructions since.
        loop {
            pointer = self.entries.get(pointer.index()).map_or(pointer, |entry| entry.underlying);
            match derived_from(body, pointer) {
                Some(base) => pointer = base,
                None => return pointer,
            }
        }
    }

    #[inline]
    fn has(&self, object: Value, wanted: Properties) -> bool {
        self.entries.get(object.index()).is_some_and(|entry| entry.properties.contains(wanted))
    }

    /// Whether it is an alloca, a `noalias` result, or a `noalias` or `byval` parameter.
    pub fn is_local(&self, object: Value) -> bool {
        self.has(object, Properties::LOCAL)
    }

    pub fn is_parameter(&self, object: Value) -> bool {
        self.has(object, Properties::PARAMETER)
    }

    /// Whether it is a parameter whose memory nothing writes while the function runs.
    pub fn is_constant_parameter(&self, object: Value) -> bool {
        self.has(object, Properties::CONSTANT)
    }

    pub fn is_captured(&self, object: Value) -> bool {
        self.has(object, Properties::CAPTURED)
    }

    pub fn has_lifetime_markers(&self, object: Value) -> bool {
        self.has(object, Properties::HAS_LIFETIME_MARKERS)
    }

    /// Whether it is local and not captured, so that only the pointers that are offsets from it reach it.
    pub fn is_private(&self, object: Value) -> bool {
        self.is_local(object) && !self.is_captured(object)
    }
}

/// Whether the callee may keep a way to access what an argument points at.
pub fn captures(arg: &ParamAttributes) -> bool {
    !arg.facts.flags.intersects(FactFlags::NO_CAPTURE | FactFlags::NO_PROVENANCE_CAPTURE)
        && !arg.flags.contains(ParamFlags::BY_VALUE)
}

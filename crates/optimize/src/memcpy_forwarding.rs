//! Memcpy forwarding: what reads a copy reads the original instead, so that the copy may become a dead store.
//!
//! A copy of a copy becomes a copy of the original, a copy of what `memset` filled becomes a `memset`, and a copy of
//! undefined bytes goes. A call that only reads a temporary copy of its argument gets the original.

use dagr_ir::{Align, Block, Body, Cfg, FactFlags, Intrinsic, ModRef, Op, ParamAttributes, ParamFlags, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{Alias, AliasAnalysis, Location};
use crate::analysis::alignment::enforce_alignment;
use crate::analysis::effects::{
    is_mem_intrinsic, is_memset, is_plain_copy, is_volatile_transfer, lifetime_marker_address, memory_effects,
};
use crate::analysis::objects::{Objects, captures};
use crate::analysis::pointers::alloca_size;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// How many instructions the search for the last write of a location looks at.
const MAX_SEARCH: usize = 96;

pub fn run(cx: Context, function: &mut Function) -> bool {
    forward(cx, function, false)
}

/// Also forwards to calls. None may be inlined afterwards, since the callee's accesses would bring their types to the
/// original.
pub fn run_with_arguments(cx: Context, function: &mut Function) -> bool {
    forward(cx, function, true)
}

fn forward(cx: Context, function: &mut Function, includes_arguments: bool) -> bool {
    let body = &function.body;
    if !function.insts().any(|inst| is_plain_copy(body, inst)) || body.may_return_twice() {
        return false;
    }
    let objects = Objects::of(cx.parameters(), function);
    let Function { body, cfg, .. } = function;
    let mut forwarder = Forwarder { cx, body, cfg, objects, includes_arguments, insts: Vec::new(), has_changed: false };
    for &block in &cfg.order {
        forwarder.visit_block(block);
    }
    forwarder.has_changed
}

/// Where the bytes of a location come from.
enum Origin {
    Undefined,
    /// A `memset` of this byte.
    Filled(Value),
    /// A copy of this location, which still holds the same bytes.
    Copied(Location),
}

struct Forwarder<'a> {
    cx: Context<'a>,
    body: &'a mut Body,
    cfg: &'a Cfg,
    objects: Objects,
    includes_arguments: bool,
    /// The new instructions of the current block, so far.
    insts: Vec<Value>,
    has_changed: bool,
}

impl Forwarder<'_> {
    fn visit_block(&mut self, block: Block) {
        self.insts.clear();
        for position in self.body.blocks[block].insts.range() {
            let inst = self.body.order[position];
            if is_plain_copy(self.body, inst) {
                self.visit_copy(block, inst);
                continue;
            }
            if self.includes_arguments {
                self.forward_arguments(block, inst);
            }
            self.insts.push(inst);
        }
        if self.insts != self.body.insts_of(block) {
            self.body.set_insts(block, &self.insts);
            self.has_changed = true;
        }
    }

    fn aliases(&self) -> AliasAnalysis<'_> {
        AliasAnalysis { cx: self.cx, body: self.body, objects: &self.objects }
    }

    /// Adds what is to stand for a copy to the block.
    fn visit_copy(&mut self, block: Block, copy: Value) {
        let destination = Location::of_destination(self.body, copy);
        // `memcpy.inline` may not become a call, as any other form might.
        let can_change_form = self.body[copy].op != Op::Intrinsic(Intrinsic::MemcpyInline);
        let new = match self.find_origin(block, &Location::of_source(self.body, copy)) {
            Some(Origin::Undefined) => return,
            Some(Origin::Filled(byte)) if can_change_form => self.with_source(copy, Intrinsic::Memset, byte),
            Some(Origin::Copied(original)) if can_change_form => {
                let intrinsic = match self.aliases().alias(&destination, &original) {
                    Alias::Must => return,
                    Alias::No => Intrinsic::Memcpy,
                    Alias::May if is_expanded_inline(&destination) => Intrinsic::Memmove,
                    Alias::May => return self.insts.push(copy),
                };
                let source = self.address_of(&original, copy);
                self.with_source(copy, intrinsic, source)
            }
            _ => copy,
        };
        self.insts.push(new);
    }

    /// A mem intrinsic with the destination and the size of a copy.
    fn with_source(&mut self, copy: Value, intrinsic: Intrinsic, source: Value) -> Value {
        let &[destination, _, size, is_volatile, ..] = self.body.operands_of(copy) else { unreachable!("it copies") };
        let args = [destination, source, size, is_volatile];
        self.body.new_intrinsic(intrinsic, self.body[copy].ty, &args, self.body[copy].at)
    }

    fn address_of(&mut self, location: &Location, user: Value) -> Value {
        if location.offset == 0 {
            return location.base;
        }
        let address = self.body.offset_address(location.base, location.offset, self.body[user].at);
        self.insts.push(address);
        address
    }

    fn forward_arguments(&mut self, block: Block, inst: Value) {
        let (Op::Call(index) | Op::Invoke(index)) = self.body[inst].op else { return };
        let all_attributes = self.body.calls[index as usize].args.range();
        for (position, attributes) in self.body[inst].operands.range().zip(all_attributes) {
            let attributes = self.body.attributes[attributes];
            let arg = self.body.operands[position];
            let Some((temporary, align)) = self.read_only_temporary(arg, &attributes) else { continue };
            let Some(Origin::Copied(original)) = self.find_origin(block, &temporary) else { continue };
            let is_written = |location| self.aliases().mod_ref(inst, location).contains(ModRef::WRITE);
            // A `byval` argument is copied before the callee can write anything.
            let stays_equal =
                attributes.flags.contains(ParamFlags::BY_VALUE) || !is_written(&temporary) && !is_written(&original);
            if stays_equal
                && self.body[original.base].ty == self.body[arg].ty
                && enforce_alignment(self.cx, self.body, &original, align)
            {
                self.body.operands[position] = self.address_of(&original, inst);
                self.has_changed = true;
            }
        }
    }

    /// If an argument is an alloca whose address does not matter to the callee, all of it, and the alignment that the
    /// callee may rely on.
    fn read_only_temporary(&self, arg: Value, attributes: &ParamAttributes) -> Option<(Location, Align)> {
        let Op::Alloca { align, .. } = self.body[arg].op else { return None };
        let facts = attributes.facts.flags;
        let is_only_read = facts.contains(FactFlags::NO_WRITE | FactFlags::NO_ALIAS | FactFlags::NO_CAPTURE);
        if captures(attributes) || !is_only_read && !attributes.flags.contains(ParamFlags::BY_VALUE) {
            return None;
        }
        let size = alloca_size(self.cx.types(), self.body, arg)?;
        Some((Location { size: Some(size), ..Location::around(arg) }, align.max(attributes.align.unwrap_or_default())))
    }

    /// Looks for the last instruction that may have written a location.
    fn find_origin(&self, block: Block, location: &Location) -> Option<Origin> {
        let body = &*self.body;
        let aliases = self.aliases();
        let object = aliases.object_of(location);
        let writes = |inst: Value, location: &Location| aliases.mod_ref(inst, location).contains(ModRef::WRITE);
        let mut later_writers = SmallVec::<[Value; 16]>::new();
        for inst in self.preceding(block).take(MAX_SEARCH) {
            if inst == object || lifetime_marker_address(body, inst) == Some(object) {
                let is_alloca = matches!(body[object].op, Op::Alloca { .. });
                return if is_alloca { Some(Origin::Undefined) } else { None };
            }
            if !memory_effects(self.cx.module, body, inst).contains(ModRef::WRITE) {
                continue;
            }
            if !writes(inst, location) {
                later_writers.push(inst);
                continue;
            }

            if !is_mem_intrinsic(body[inst].op) || is_volatile_transfer(body, inst) {
                return None;
            }
            let offset = Location::of_destination(body, inst).offset_of(location)?;
            if is_memset(body[inst].op) {
                return Some(Origin::Filled(body.operands_of(inst)[1]));
            }
            let source = Location::of_source(body, inst);
            let original =
                Location { offset: source.offset.checked_add_unsigned(offset)?, size: location.size, ..source };
            // A `memcpy` either leaves its source alone or copies it onto itself. A `memmove` may overwrite it.
            if body[inst].op == Op::Intrinsic(Intrinsic::Memmove) {
                later_writers.push(inst);
            }
            let has_changed = later_writers.iter().any(|&writer| writes(writer, &original));
            return if has_changed { None } else { Some(Origin::Copied(original)) };
        }
        None
    }

    /// The instructions that are sure to have run just before the current one, the latest first.
    fn preceding(&self, block: Block) -> impl Iterator<Item = Value> {
        let only_predecessor = |&rank: &u32| match self.cfg.predecessors(rank) {
            &[from] => Some(from),
            _ => None,
        };
        let earlier_ranks = std::iter::successors(Some(self.cfg.rank(block)), only_predecessor).skip(1);
        let earlier = earlier_ranks.flat_map(|rank| self.body.insts_of(self.cfg.order[rank as usize]).iter().rev());
        self.insts.iter().rev().chain(earlier).copied()
    }
}

/// Whether a `memmove` of this size is a few loads and stores. A larger one is a call, where a `memcpy` might not be.
fn is_expanded_inline(location: &Location) -> bool {
    const MAX_BYTES: u64 = 64;
    location.size.is_some_and(|size| size <= MAX_BYTES)
}

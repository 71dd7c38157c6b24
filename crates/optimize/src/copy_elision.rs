//! Copy elision: a temporary that is built and then copied is built in the copy's place instead.
//!
//! It has two forms. *Call slot optimization* builds the temporary in any part of another object, if all of that
//! happens in one block. *Stack move optimization* merges two whole objects across any control flow, if one is used
//! only up to the copy and the other only from there on.
//!
//! The alloca that goes becomes an address in the object that stays. So its uses need no change, and alias analysis
//! sees the merge at once. It runs after all inlining, since a callee's accesses would bring their types along.

use cranelift_entity::EntityRef;
use dagr_ir::{Align, Block, Body, Cfg, FactFlags, HintsId, ModRef, Op, ParamFlags, Value};
use rustc_hash::FxHashMap;

use crate::analysis::alias::{AliasAnalysis, Location};
use crate::analysis::alignment::enforce_alignment;
use crate::analysis::effects::{always_continues, is_plain_copy, lifetime_marker_address};
use crate::analysis::objects::Objects;
use crate::analysis::pointers::alloca_size;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// An object with more uses is left alone.
const MAX_USES: usize = 128;
/// The most instructions from the first use of a call slot to its copy.
const MAX_DISTANCE: u32 = 96;

/// An instruction and where it is. The order is that of the function's instructions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    rank: u32,
    /// Within the block.
    index: u32,
    inst: Value,
}

/// The instructions that have a pointer into an object among their operands or their edges' arguments.
#[derive(Default)]
struct Uses {
    markers: Vec<Site>,
    others: Vec<Site>,
}

/// A copy of all of a private alloca.
struct Move {
    site: Site,
    source: Value,
    source_align: Align,
    destination: Location,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let body = &function.body;
    let copies_alloca = |&inst: &Value| is_plain_copy(body, inst) && is_alloca(body, body.operands_of(inst)[1]);
    if !function.insts().any(|inst| copies_alloca(&inst)) || body.may_return_twice() {
        return false;
    }
    let objects = Objects::of(cx.parameters(), function);
    let is_in_cycle = function.blocks_in_cycles();
    let Function { body, cfg, .. } = function;
    let mut elider = Elider {
        cx,
        body,
        cfg,
        objects,
        is_in_cycle,
        uses: FxHashMap::default(),
        last_return_dominator: None,
        merged: Vec::new(),
        removed: Vec::new(),
    };
    for site in elider.collect_uses() {
        if let Some(copy) = elider.as_move(site)
            && (elider.try_stack_move(&copy) || elider.try_call_slot(&copy))
        {
            elider.removed.push(site.inst);
        }
    }
    elider.finish()
}

fn is_alloca(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::Alloca { .. })
}

struct Elider<'a> {
    cx: Context<'a>,
    body: &'a mut Body,
    cfg: &'a Cfg,
    objects: Objects,
    /// For each rank.
    is_in_cycle: Vec<bool>,
    /// For each static alloca and each parameter.
    uses: FxHashMap<Value, Uses>,
    /// The rank of the last block that dominates all the returns.
    last_return_dominator: Option<u32>,
    /// The allocas that have become addresses. The base of each is still an object, or comes later in the list.
    merged: Vec<Value>,
    /// They stay until the end. A copy that has been elided thus still stands for the accesses that it ended.
    removed: Vec<Value>,
}

impl Elider<'_> {
    /// Returns the copies, in order.
    fn collect_uses(&mut self) -> Vec<Site> {
        let body = &*self.body;
        let allocas = body.insts_of(Block::ENTRY).iter().filter(|&&inst| is_alloca(body, inst));
        self.uses.extend(body.params_of(Block::ENTRY).iter().chain(allocas).map(|&object| (object, Uses::default())));
        let mut copies = Vec::new();
        for (rank, &block) in (0..).zip(&self.cfg.order) {
            for (index, &inst) in (0..).zip(body.insts_of(block)) {
                let site = Site { rank, index, inst };
                let edges = if body[inst].op.is_terminator() { body.edges_of(block) } else { &[] };
                let args = edges.iter().flat_map(|&edge| body.args_of(edge));
                for &operand in body.operands_of(inst).iter().chain(args) {
                    if body[operand].ty.is_pointer()
                        && let Some(uses) = self.uses.get_mut(&self.objects.underlying(body, operand))
                    {
                        let is_marker = lifetime_marker_address(body, inst).is_some();
                        if is_marker { uses.markers.push(site) } else { uses.others.push(site) }
                    }
                }
                if is_plain_copy(body, inst) {
                    copies.push(site);
                }
            }
            if body[body.terminator(block)].op == Op::Return {
                let so_far = self.last_return_dominator.unwrap_or(rank);
                self.last_return_dominator = Some(self.cfg.common_dominator(so_far, rank));
            }
        }
        copies
    }

    fn as_move(&self, site: Site) -> Option<Move> {
        let body = &*self.body;
        let source = Location::of_source(body, site.inst);
        let destination = Location::of_destination(body, site.inst);
        let Op::Alloca { align, .. } = body[source.base].op else { return None };
        let is_whole = source.offset == 0 && source.size? == alloca_size(self.cx.types(), body, source.base)?;
        let has_few_uses =
            |object| self.uses.get(&object).is_some_and(|uses| uses.markers.len() + uses.others.len() <= MAX_USES);
        let is_move = is_whole
            && source.base != destination.base
            && body[source.base].ty == body[destination.base].ty
            && self.objects.is_private(source.base)
            && has_few_uses(source.base)
            && has_few_uses(destination.base);
        if is_move { Some(Move { site, source: source.base, source_align: align, destination }) } else { None }
    }

    fn aliases(&self) -> AliasAnalysis<'_> {
        AliasAnalysis { cx: self.cx, body: self.body, objects: &self.objects }
    }

    /// Whether `a` is `b`, or on every path to it.
    fn dominates(&self, a: Site, b: Site) -> bool {
        if a.rank == b.rank { a <= b } else { self.cfg.dominates(a.rank, b.rank) }
    }

    /// Whether nothing can see what the source held once it has been copied.
    fn is_last_use(&self, copy: &Move) -> bool {
        let Uses { markers, others } = &self.uses[&copy.source];
        let ends_in_block = markers.iter().any(|&marker| marker.rank == copy.site.rank && marker > copy.site);
        if ends_in_block {
            others.iter().all(|&site| site == copy.site || !self.dominates(copy.site, site))
        } else {
            !self.may_be_used_after(copy.source, copy.site)
        }
    }

    /// Whether a path may lead from one use of an object to another, or to itself.
    fn may_be_used_after(&self, object: Value, site: Site) -> bool {
        self.is_in_cycle[site.rank as usize] || self.uses[&object].others.iter().any(|&other| other > site)
    }

    /// Whether the destination may be written before the copy is sure to run: it is there, and nobody sees it if an
    /// exception leaves the function.
    fn can_write_early(&self, destination: &Location) -> bool {
        let is_scratch =
            |flags: FactFlags| flags.contains(FactFlags::NO_ALIAS | FactFlags::WRITABLE | FactFlags::DEAD_ON_UNWIND);
        let param = self.cx.parameter(self.body, destination.base);
        param.is_none_or(|param| is_scratch(param.facts.flags)) && self.aliases().is_dereferenceable(destination)
    }

    fn try_stack_move(&mut self, copy: &Move) -> bool {
        let Move { site, source, destination, .. } = *copy;
        let object = destination.base;
        let replaces_all = if is_alloca(self.body, object) {
            destination.offset == 0 && destination.size == alloca_size(self.cx.types(), self.body, object)
        } else {
            // The caller sees a parameter, so the function may not return without the copy.
            self.last_return_dominator.is_some_and(|rank| self.cfg.dominates(site.rank, rank))
        };
        // A captured pointer could reach the destination at any time after the copy.
        let has_hidden_uses = self.objects.is_captured(object) && self.may_be_used_after(source, site);
        let is_first_use = self.uses[&object].others.iter().all(|&other| self.dominates(site, other));
        if !replaces_all || has_hidden_uses || !is_first_use || !self.is_last_use(copy) {
            return false;
        }
        if !self.can_write_early(&destination)
            || !enforce_alignment(self.cx, self.body, &destination, copy.source_align)
        {
            return false;
        }
        // The merged object lives from the start of one to the end of the other. The destination's markers still tell
        // a later move where its contents end.
        let mut uses = self.uses.remove(&object).expect("it is an object");
        self.removed.extend(uses.markers.iter().map(|marker| marker.inst));
        uses.markers.retain(|&marker| self.dominates(site, marker));
        self.uses.insert(object, uses);
        self.merge(source, &destination);
        true
    }

    fn try_call_slot(&mut self, copy: &Move) -> bool {
        let Move { site, source, destination, .. } = *copy;
        let uses = &self.uses[&source].others;
        let first = *uses.iter().min().expect("the copy is one");
        let is_local_to_block = uses.iter().all(|other| other.rank == site.rank && *other <= site);
        if !is_local_to_block || site.index - first.index > MAX_DISTANCE || !self.is_last_use(copy) {
            return false;
        }
        if uses.iter().any(|other| self.may_compare_address(other.inst, source)) {
            return false;
        }
        let block = self.cfg.order[site.rank as usize];
        let building = &self.body.insts_of(block)[first.index as usize..site.index as usize];
        let aliases = self.aliases();
        if building.iter().any(|&inst| aliases.mod_ref(inst, &destination) != ModRef::empty()) {
            return false;
        }
        let is_sure_to_copy = building.iter().all(|&inst| always_continues(self.cx.module, self.body, inst));
        if !is_sure_to_copy && !self.can_write_early(&destination) {
            return false;
        }
        if !enforce_alignment(self.cx, self.body, &destination, copy.source_align) {
            return false;
        }
        self.merge(source, &destination);
        true
    }

    /// Whether an instruction could tell an object from another by its address. No language promises that of a result.
    fn may_compare_address(&self, inst: Value, object: Value) -> bool {
        let body = &*self.body;
        let Some(call) = body.call_of(inst) else { return matches!(body[inst].op, Op::ICmp(_)) };
        body.operands_of(inst).iter().zip(&body.attributes[call.args.range()]).any(|(&arg, attributes)| {
            self.objects.underlying(body, arg) == object
                && !attributes.facts.flags.contains(FactFlags::NO_CAPTURE)
                && !attributes.flags.intersects(ParamFlags::STRUCT_RETURN | ParamFlags::BY_VALUE)
        })
    }

    fn merge(&mut self, source: Value, destination: &Location) {
        let Uses { markers, others } = self.uses.remove(&source).expect("it is a static alloca");
        self.removed.extend(markers.iter().map(|marker| marker.inst));
        // The copy may have changed the type of the bytes, which TBAA would now take for a reason to reorder.
        for site in &others {
            self.body[site.inst].hints = HintsId::NONE;
        }
        self.uses.get_mut(&destination.base).expect("it is an object").others.extend(others);
        self.body[source].op = Op::Address(destination.offset);
        self.body.set_operands(source, &[destination.base]);
        self.merged.push(source);
    }

    /// Removes the copies and the markers, and puts each new address after its base.
    fn finish(self) -> bool {
        if self.merged.is_empty() {
            return false;
        }
        let body = self.body;
        let mut entry: Vec<_> = body.insts_of(Block::ENTRY).to_vec();
        entry.retain(|&inst| is_alloca(body, inst) && body.is_constant(body.operands_of(inst)[0]));
        entry.extend(self.merged.iter().rev());

        let mut leaves_its_place = vec![false; body.values.len()];
        for inst in self.removed.iter().chain(&entry) {
            leaves_its_place[inst.index()] = true;
        }
        for &block in &self.cfg.order {
            body.retain_insts(block, |_, inst| !leaves_its_place[inst.index()]);
        }
        entry.extend(body.insts_of(Block::ENTRY));
        body.set_insts(Block::ENTRY, &entry);
        true
    }
}

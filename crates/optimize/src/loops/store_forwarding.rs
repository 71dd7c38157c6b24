//! Store forwarding across the back edge: a load of what the iteration before has stored, as in `a[i] += a[i - 1]`,
//! becomes a parameter of the header. That takes memory off the loop's critical path.

use dagr_ir::{Block, Body, Inst, ModRef, Op, Span, Value};
use dagr_prepare::{Affine, ScalarEvolution};

use super::first_iteration::FirstIteration;
use super::forest::Loop;
use super::preheaders;
use crate::analysis::alias::{Alias, AliasAnalysis, Location};
use crate::analysis::effects::memory_effects;
use crate::analysis::objects::Objects;
use crate::analysis::pointers::store_size;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;
use crate::sequence::Sequence;

/// Each load is checked against each store.
const MAX_ACCESSES: usize = 16;
/// Each forwarded value takes a register.
const MAX_FORWARDINGS: usize = 2;

struct Forwarding {
    preheader: Block,
    latch: Block,
    header: Block,
    block: Block,
    load: Value,
    address: Affine,
    stored: Value,
}

/// A load or a store, with its address if that is affine.
struct Access {
    inst: Value,
    address: Option<Affine>,
    size: i64,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    let body = &function.body;
    let mut definitions = None;
    let mut objects = None;
    let mut forwardings = Vec::new();
    for this in loops.inner_first(&function.cfg) {
        let Some(preheader) = this.preheader(body) else { continue };
        let Some((loads, stores)) = find_accesses(cx, body, this) else { continue };
        let definitions = definitions.get_or_insert_with(|| loops.definitions(function));
        let Some(scev) = ScalarEvolution::without_guards(body, definitions, this, cx.layout()) else { continue };
        let stores: Vec<_> = stores.into_iter().map(|store| Access::of(cx, &scev, store)).collect();
        let limit = forwardings.len() + MAX_FORWARDINGS;
        for load in loads.into_iter().map(|load| Access::of(cx, &scev, load)) {
            let Some(source) = stores.iter().find(|store| store.feeds(&scev, &load)) else { continue };
            let objects = objects.get_or_insert_with(|| Objects::of(cx.parameters(), function));
            let aliases = AliasAnalysis { cx, body, objects };
            let is_harmless = |store: &Access| store.inst == source.inst || store.misses(aliases, &load);
            if forwardings.len() < limit && stores.iter().all(is_harmless) {
                forwardings.push(Forwarding {
                    preheader,
                    latch: scev.latch,
                    header: this.header(),
                    block: definitions.block(load.inst),
                    load: load.inst,
                    address: load.address.expect("a store feeds it"),
                    stored: body.operands_of(source.inst)[0],
                });
            }
        }
    }
    for forwarding in &forwardings {
        forwarding.apply(cx, &mut function.body);
    }
    // At most an address is left over, which the code generator drops.
    false
}

/// The loads that the first iteration is sure to run, and the stores, if there are both and nothing else writes.
fn find_accesses(cx: Context, body: &Body, this: Loop) -> Option<(Vec<Value>, Vec<Value>)> {
    if !this.is_innermost() {
        return None;
    }
    let mut loads = Vec::new();
    let mut stores = Vec::new();
    let mut first_iteration = FirstIteration::new(this);
    for &rank in this.members {
        for &inst in body.insts_of(this.block(rank)) {
            match body[inst].op {
                _ if loads.len().max(stores.len()) > MAX_ACCESSES => return None,
                Op::Load(access) if access.is_plain() && first_iteration.reaches(rank) => loads.push(inst),
                Op::Store(access) if access.is_plain() => stores.push(inst),
                _ if memory_effects(cx.module, body, inst).contains(ModRef::WRITE) => return None,
                op if op.is_terminator() => first_iteration.pass_terminator(body, this, rank),
                _ => first_iteration.pass_instruction(cx, body, inst),
            }
        }
    }
    if loads.is_empty() || stores.is_empty() { None } else { Some((loads, stores)) }
}

impl Access {
    fn of(cx: Context, scev: &ScalarEvolution, inst: Value) -> Self {
        let body = scev.body;
        let operands = body.operands_of(inst);
        let accessed = if let Op::Store(_) = body[inst].op { operands[0] } else { inst };
        let size = store_size(cx.types(), body[accessed].ty) as i64;
        Self { inst, address: scev.affine(operands[operands.len() - 1]), size }
    }

    /// How far it is ahead of a load with the same constant stride, and that stride.
    fn lead_over(&self, load: &Self) -> Option<(i64, i64)> {
        let address = load.address.as_ref()?;
        Some((self.address.as_ref()?.distance_from(address)?, address.stride()?))
    }

    /// Whether this store writes, in every iteration, just what the load reads in the next.
    fn feeds(&self, scev: &ScalarEvolution, load: &Self) -> bool {
        let body = scev.body;
        let ty = body[load.inst].ty;
        self.lead_over(load).is_some_and(|(lead, stride)| lead == stride && stride.unsigned_abs() >= self.size as u64)
            && ty.is_numeric()
            && body[body.operands_of(self.inst)[0]].ty == ty
            && scev.runs_in_every_iteration(scev.definitions.block(self.inst))
    }

    /// Whether this store writes nothing that the load reads in the same iteration or in the next.
    fn misses(&self, aliases: AliasAnalysis, load: &Self) -> bool {
        if let Some((lead, stride)) = self.lead_over(load) {
            let is_apart = |lead: i64| lead >= load.size || lead <= -self.size;
            return is_apart(lead) && lead.checked_sub(stride).is_some_and(is_apart);
        }
        aliases.alias(&self.object(aliases.body), &load.object(aliases.body)) == Alias::No
    }

    fn object(&self, body: &Body) -> Location {
        let base = self.address.as_ref().and_then(|address| address.start.base());
        let pointer = *body.operands_of(self.inst).last().expect("it has an address");
        Location { hints: body[self.inst].hints, ..Location::around(base.unwrap_or(pointer)) }
    }
}

impl Forwarding {
    /// The load itself becomes the parameter, so that none of its uses has to change.
    fn apply(&self, cx: Context, body: &mut Body) {
        let load = body[self.load];
        let pointer_type = body[body.operands_of(self.load)[0]].ty;
        let mut code = Sequence::new(body, self.preheader, cx.layout());
        let address = self.address.start.emit(&mut code, pointer_type);
        let first = code.add(load.op, load.ty, &[address]);
        code.body[first].hints = load.hints;
        code.flush(self.preheader);
        code.body.retain_insts(self.block, |_, inst| inst != self.load);
        code.body[self.load] = Inst::new(Op::Param, load.ty, Span::default(), load.at);
        code.add_loop_param(self.header, self.load, [(self.preheader, first), (self.latch, self.stored)]);
    }
}

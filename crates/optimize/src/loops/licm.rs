//! Loop-invariant code motion: an instruction that gives the same result in every iteration moves to the preheader.
//!
//! Inner loops come first, so that an instruction leaves as many loops as it can. One that may trap moves only if the
//! first iteration was sure to run it, or if it is a load from memory that is known to be there.

use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, FunctionHints, ModRef, Op, Value};

use super::first_iteration::FirstIteration;
use super::forest::Loop;
use super::preheaders;
use crate::analysis::alias::{AliasAnalysis, Location};
use crate::analysis::alignment::known_alignment;
use crate::analysis::effects::{has_side_effects, is_speculatable, memory_effects};
use crate::analysis::objects::Objects;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// A load is checked against each instruction that writes. In a loop with more, only loads of constants are hoisted.
const MAX_WRITERS: usize = 100;
/// In a loop with more blocks, such as an interpreter's, most are seldom run. What they hoisted would only be spilled.
const MAX_BLOCKS_TO_SPECULATE: usize = 32;
/// The entry block's rank, which is that of no header.
const NO_LOOP: u32 = 0;

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    if function.body.may_return_twice() {
        return false;
    }
    let mut hoister = Hoister {
        cx,
        objects: Objects::of(cx.parameters(), function),
        defined_in: vec![NO_LOOP; function.body.values.len()],
        writers: Vec::new(),
        hoisted: Vec::new(),
    };
    let mut has_changed = false;
    for this in loops.inner_first(&function.cfg) {
        if let Some(preheader) = this.preheader(&function.body) {
            has_changed |= hoister.hoist_from(&mut function.body, this, preheader);
        }
    }
    has_changed
}

struct Hoister<'a> {
    cx: Context<'a>,
    objects: Objects,
    /// For each value that the current loop defines, the rank of its header.
    defined_in: Vec<u32>,
    /// The instructions of the current loop that may write memory.
    writers: Vec<Value>,
    hoisted: Vec<Value>,
}

impl Hoister<'_> {
    fn hoist_from(&mut self, body: &mut Body, this: Loop, preheader: Block) -> bool {
        self.survey(body, this);
        self.hoisted.clear();
        let is_small = this.members.len() <= MAX_BLOCKS_TO_SPECULATE;
        let latch_dominator = this.latch_dominator();
        let mut first_iteration = FirstIteration::new(this);
        for &rank in this.members {
            let block = this.block(rank);
            let is_worthwhile = is_small || this.cfg.dominates(rank, latch_dominator);
            let count_before = self.hoisted.len();
            for position in body.blocks[block].insts.range() {
                let inst = body.order[position];
                if body[inst].op.is_terminator() {
                    break;
                }
                if is_worthwhile && self.has_invariant_operands(body, this, inst) {
                    self.try_hoist(body, inst, first_iteration.reaches(rank));
                }
                first_iteration.pass_instruction(self.cx, body, inst);
            }
            first_iteration.pass_terminator(body, this, rank);
            if self.hoisted.len() > count_before {
                body.retain_insts(block, |_, inst| self.defined_in[inst.index()] != NO_LOOP);
            }
        }
        if self.hoisted.is_empty() {
            return false;
        }

        // A breakpoint on a line of the loop must not move out of it. A call keeps its line, for backtraces.
        let at = body[body.terminator(preheader)].at;
        for &inst in &self.hoisted {
            if body.call_of(inst).is_none() {
                body[inst].at = at;
            }
        }
        body.insert_before_terminator(preheader, &self.hoisted);
        true
    }

    fn survey(&mut self, body: &Body, this: Loop) {
        self.writers.clear();
        for block in this.blocks() {
            for &value in body.params_of(block).iter().chain(body.insts_of(block)) {
                self.defined_in[value.index()] = this.header_rank();
                if memory_effects(self.cx.module, body, value).contains(ModRef::WRITE) {
                    self.writers.push(value);
                }
            }
        }
    }

    fn has_invariant_operands(&self, body: &Body, this: Loop, inst: Value) -> bool {
        body.operands_of(inst).iter().all(|operand| self.defined_in[operand.index()] != this.header_rank())
    }

    fn try_hoist(&mut self, body: &mut Body, inst: Value, is_sure_to_run: bool) {
        let can_hoist = match body[inst].op {
            Op::Load(access) if access.is_plain() => self.prepare_load(body, inst, is_sure_to_run),
            Op::Alloca { .. } => false,
            _ => is_speculatable(body, inst) || is_sure_to_run && self.only_computes(body, inst),
        };
        if can_hoist {
            self.defined_in[inst.index()] = NO_LOOP;
            self.hoisted.push(inst);
        }
    }

    /// Tells whether a load can be hoisted. If it may then run where it did not, it loses what only held where it was.
    fn prepare_load(&self, body: &mut Body, load: Value, is_sure_to_run: bool) -> bool {
        let cx = self.cx;
        let aliases = AliasAnalysis { cx, body, objects: &self.objects };
        let location = Location::of_access(cx.types(), body, load);
        if !is_sure_to_run && !aliases.is_dereferenceable(&location) {
            return false;
        }
        let is_constant = aliases.is_constant_memory(&location) || cx.module.hints(body[load].hints).is_invariant;
        let may_write = |&writer: &Value| aliases.mod_ref(writer, &location).contains(ModRef::WRITE);
        if !is_constant && (self.writers.len() > MAX_WRITERS || self.writers.iter().any(may_write)) {
            return false;
        }
        if !is_sure_to_run {
            let known = known_alignment(cx, body, &location);
            let inst = &mut body[load];
            inst.hints = cx.module.without_facts(inst.hints);
            if let Op::Load(access) = &mut inst.op {
                access.align = access.align.min(known);
            }
        }
        true
    }

    /// Whether an instruction, such as a division or a call, does nothing but compute a result that cannot change.
    fn only_computes(&self, body: &Body, inst: Value) -> bool {
        let module = self.cx.module;
        let is_convergent = body.call_of(inst).is_some_and(|call| call.hints.contains(FunctionHints::CONVERGENT));
        let sees_same_memory = self.writers.is_empty() || memory_effects(module, body, inst).is_empty();
        sees_same_memory && !is_convergent && !has_side_effects(module, body, inst)
    }
}

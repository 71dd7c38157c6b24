//! Scalar promotion: memory that a loop keeps updating is loaded before the loop, kept in a register, and stored at the
//! exits. Where a store at the exits is not safe, the loop keeps its stores, and only its loads go.
//!
//! The accesses are first led to a new alloca, which `mem2reg` then promotes. It runs after LICM, which has hoisted the
//! addresses.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use dagr_ir::{Access, Align, Block, Body, HintsId, Op, Type, Value};
use dagr_prepare::{Definitions, Mem2Reg};

use super::first_iteration::FirstIteration;
use super::forest::Loop;
use super::preheaders;
use crate::analysis::alias::{Alias, AliasAnalysis, Location};
use crate::analysis::alignment::known_alignment;
use crate::analysis::effects::{always_continues, memory_effects};
use crate::analysis::objects::Objects;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;
use crate::sequence::Sequence;

/// Each candidate is checked against every instruction of the loop that touches memory.
const MAX_ACCESSES: usize = 100;
const MAX_INSTS: usize = 2000;
/// Each promoted location takes a register, and a store at each exit.
const MAX_LOCATIONS: usize = 6;
const MAX_EXITS: usize = 12;

struct Promotion {
    preheader: Block,
    /// Indices into the body's edges.
    exits: Vec<usize>,
    address: Value,
    ty: Type,
    access: Access,
    hints: HintsId,
    /// All the loop's loads and stores of it.
    users: Vec<Value>,
    /// The stores that stay, each with its block. There are none if it is stored at the exits.
    kept_stores: Vec<(Block, Value)>,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    if cx.prefers_size() || function.body.may_return_twice() {
        return false;
    }
    let body = &function.body;
    let definitions = loops.definitions(function);
    let stores_to_invariant = |&this: &Loop| {
        let is_invariant = |inst: Value| definitions.is_invariant(this, body.operands_of(inst)[1]);
        this.insts(body).take(MAX_INSTS).any(|inst| matches!(body[inst].op, Op::Store(_)) && is_invariant(inst))
    };
    let mut candidates = loops.inner_first(&function.cfg).rev().filter(stores_to_invariant).peekable();
    if candidates.peek().is_none() {
        return false;
    }
    let objects = Objects::of(cx.parameters(), function);
    let mut planner = Planner {
        aliases: AliasAnalysis { cx, body, objects: &objects },
        definitions: &definitions,
        is_promoted: vec![false; body.values.len()],
        promotions: Vec::new(),
    };
    for this in candidates {
        planner.plan(this);
    }
    let promotions = planner.promotions;
    if promotions.is_empty() {
        return false;
    }
    promote(cx, function, &promotions);
    true
}

struct Planner<'a> {
    aliases: AliasAnalysis<'a>,
    definitions: &'a Definitions,
    /// The accesses that have been planned for, in this loop or one around it.
    is_promoted: Vec<bool>,
    promotions: Vec<Promotion>,
}

/// What a loop does with memory.
#[derive(Default)]
struct Survey {
    accesses: Vec<Value>,
    /// The plain accesses that the first iteration is sure to run. Only where it stores may a store be added: elsewhere
    /// the memory might be read-only, or another thread's.
    sure_accesses: Vec<Value>,
    exits: Vec<usize>,
    /// Control may leave from within a block, where nothing can be stored.
    has_hidden_exit: bool,
}

impl Planner<'_> {
    fn plan(&mut self, this: Loop) {
        let AliasAnalysis { cx, body, .. } = self.aliases;
        let Some(preheader) = this.preheader(body) else { return };
        let Some(survey) = self.survey(this) else { return };
        let limit = self.promotions.len() + MAX_LOCATIONS;
        let latch_dominator = this.latch_dominator();
        for &store in &survey.accesses {
            let (Op::Store(mut access), &[stored, address]) = (body[store].op, body.operands_of(store)) else {
                continue;
            };
            let ty = body[stored].ty;
            let is_sure = survey.sure_accesses.contains(&store);
            let is_regular =
                is_sure || this.cfg.dominates(this.cfg.rank(self.definitions.block(store)), latch_dominator);
            let is_candidate = is_regular && ty.is_numeric() && self.definitions.is_invariant(this, address);
            if !is_candidate || self.is_promoted[store.index()] || self.promotions.len() == limit {
                continue;
            }
            let location = Location::of_access(cx.types(), body, store);
            let Some(users) = self.only_users(&survey, &location, ty) else { continue };
            let dies_with_function = matches!(body[self.aliases.object_of(&location)].op, Op::Alloca { .. });
            let mut exits = survey.exits.clone();
            let mut kept_stores = Vec::new();
            if !is_sure || survey.has_hidden_exit && !dies_with_function {
                let is_there = users.iter().any(|user| survey.sure_accesses.contains(user))
                    || self.aliases.is_dereferenceable(&location);
                let stores = users.iter().filter(|&&user| matches!(body[user].op, Op::Store(_)));
                kept_stores.extend(stores.map(|&store| (self.definitions.block(store), store)));
                if !is_there || kept_stores.len() == users.len() {
                    continue;
                }
                exits.clear();
                access.align = access.align.min(known_alignment(cx, body, &location));
            }
            for user in &users {
                self.is_promoted[user.index()] = true;
            }
            let hints = if is_sure { body[store].hints } else { HintsId::NONE };
            self.promotions.push(Promotion { preheader, exits, address, ty, access, hints, users, kept_stores });
        }
    }

    /// `None` if the loop is too large, or has an exit on which no block can be put.
    fn survey(&self, this: Loop) -> Option<Survey> {
        let AliasAnalysis { cx, body, .. } = self.aliases;
        let mut survey = Survey::default();
        let mut first_iteration = FirstIteration::new(this);
        for &rank in this.members {
            let block = this.block(rank);
            let (&terminator, insts) = body.insts_of(block).split_last().expect("it has a terminator");
            for &inst in insts {
                if !memory_effects(cx.module, body, inst).is_empty() {
                    survey.accesses.push(inst);
                }
                let is_plain = matches!(body[inst].op, Op::Load(access) | Op::Store(access) if access.is_plain());
                if is_plain && first_iteration.reaches(rank) {
                    survey.sure_accesses.push(inst);
                }
                survey.has_hidden_exit |= !always_continues(cx.module, body, inst);
                first_iteration.pass_instruction(cx, body, inst);
            }
            first_iteration.pass_terminator(body, this, rank);
            survey
                .exits
                .extend(body.blocks[block].edges.range().filter(|&edge| !this.contains(body.edges[edge].target)));
            let is_plain = matches!(body[terminator].op, Op::Jump | Op::Branch | Op::Switch);
            if !is_plain || survey.accesses.len() > MAX_ACCESSES || survey.exits.len() > MAX_EXITS {
                return None;
            }
        }
        Some(survey)
    }

    /// The instructions that touch a location, if each is a plain load or store of just that, with one type.
    fn only_users(&self, survey: &Survey, location: &Location, ty: Type) -> Option<Vec<Value>> {
        let AliasAnalysis { cx, body, .. } = self.aliases;
        let mut users = Vec::new();
        for &inst in survey.accesses.iter().filter(|&&inst| !self.aliases.mod_ref(inst, location).is_empty()) {
            let accessed = match body[inst].op {
                Op::Load(access) if access.is_plain() => inst,
                Op::Store(access) if access.is_plain() => body.operands_of(inst)[0],
                _ => return None,
            };
            let own = Location::of_access(cx.types(), body, inst);
            // With another TBAA tag, it might alias what the location does not.
            let has_same_tag = cx.module.without_facts(own.hints) == cx.module.without_facts(location.hints);
            if body[accessed].ty != ty || !has_same_tag || self.aliases.alias(&own, location) != Alias::Must {
                return None;
            }
            users.push(inst);
        }
        Some(users)
    }
}

fn promote(cx: Context, function: &mut Function, promotions: &[Promotion]) {
    let body = &mut function.body;
    let mut slots = Vec::new();
    let mut exit_blocks = BTreeMap::new();
    for promotion in promotions {
        let &Promotion { preheader, address, ty, access, hints, .. } = promotion;
        let at = body[body.terminator(preheader)].at;
        let slot = body.new_alloca(ty, Align::default(), at);
        slots.push(slot);
        for &(block, store) in &promotion.kept_stores {
            Sequence::new(body, block, cx.layout()).weave(block, |code, inst| {
                if inst == store {
                    let operands = code.body.operands_of(store).to_vec();
                    let kept = code.add(code.body[store].op, Type::VOID, &operands);
                    code.body[kept].hints = code.body[store].hints;
                }
            });
        }
        for &user in &promotion.users {
            let last_operand = body[user].operands.end as usize - 1;
            body.operands[last_operand] = slot;
        }

        let copy_at_end = |body: &mut Body, block: Block, from: Value, to: Value| {
            let load = body.add(Op::Load(access), ty, &[from], at);
            let store = body.add(Op::Store(access), Type::VOID, &[load, to], at);
            body[load].hints = hints;
            body[store].hints = hints;
            body.insert_before_terminator(block, &[load, store]);
        };
        copy_at_end(body, preheader, address, slot);
        for &edge in &promotion.exits {
            let block = *exit_blocks.entry(edge).or_insert_with(|| body.split_edge(edge, at));
            copy_at_end(body, block, slot, address);
        }
    }
    let entry = [&slots, body.insts_of(Block::ENTRY)].concat();
    body.set_insts(Block::ENTRY, &entry);
    function.update_cfg();
    Mem2Reg::default().run(cx.types(), &mut function.body, &function.cfg, &slots, false);
}

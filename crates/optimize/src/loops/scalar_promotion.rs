//! Scalar promotion: memory that a loop keeps updating is loaded before the loop, kept in a register, and stored at the
//! exits.
//!
//! The accesses are first led to a new alloca, which `mem2reg` then promotes. It runs after LICM, which has hoisted the
//! addresses.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use dagr_ir::{Access, Align, Block, Body, HintsId, Op, Type, Value};
use dagr_prepare::Mem2Reg;

use super::first_iteration::FirstIteration;
use super::forest::Loop;
use super::preheaders;
use crate::analysis::alias::{Alias, AliasAnalysis, Location};
use crate::analysis::effects::{always_continues, memory_effects};
use crate::analysis::objects::Objects;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// Each candidate is checked against every instruction of the loop that touches memory.
const MAX_ACCESSES: usize = 100;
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
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    if cx.prefers_size() || function.body.may_return_twice() {
        return false;
    }
    let objects = Objects::of(cx.parameters(), function);
    let body = &function.body;
    let mut planner = Planner {
        aliases: AliasAnalysis { cx, body, objects: &objects },
        defined_in: vec![None; body.values.len()],
        is_promoted: vec![false; body.values.len()],
        promotions: Vec::new(),
    };
    for this in loops.inner_first(&function.cfg).rev() {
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
    /// For each value that the current loop defines, its header.
    defined_in: Vec<Option<Block>>,
    /// The accesses that have been planned for, in this loop or one around it.
    is_promoted: Vec<bool>,
    promotions: Vec<Promotion>,
}

/// What a loop does with memory.
#[derive(Default)]
struct Survey {
    accesses: Vec<Value>,
    /// The plain stores that the first iteration is sure to run. Only there may a store be added: elsewhere the memory
    /// might be read-only, or another thread's.
    sure_stores: Vec<Value>,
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
        for &store in &survey.sure_stores {
            let (Op::Store(access), &[stored, address]) = (body[store].op, body.operands_of(store)) else { continue };
            let ty = body[stored].ty;
            let is_invariant = self.defined_in[address.index()] != Some(this.header());
            if !is_invariant || !ty.is_numeric() || self.is_promoted[store.index()] || self.promotions.len() == limit {
                continue;
            }
            let hints = body[store].hints;
            let location = Location::of_access(cx.types(), body, store);
            let dies_with_function = matches!(body[self.aliases.object_of(&location)].op, Op::Alloca { .. });
            if survey.has_hidden_exit && !dies_with_function {
                continue;
            }
            let Some(users) = self.only_users(&survey, &location, ty) else { continue };
            for user in &users {
                self.is_promoted[user.index()] = true;
            }
            self.promotions.push(Promotion {
                preheader,
                exits: survey.exits.clone(),
                address,
                ty,
                access,
                hints,
                users,
            });
        }
    }

    /// `None` if the loop is too large, or has an exit on which no block can be put.
    fn survey(&mut self, this: Loop) -> Option<Survey> {
        let AliasAnalysis { cx, body, .. } = self.aliases;
        let mut survey = Survey::default();
        let mut first_iteration = FirstIteration::new(this);
        for &rank in this.members {
            let block = this.block(rank);
            for value in body.params_of(block).iter().chain(body.insts_of(block)) {
                self.defined_in[value.index()] = Some(this.header());
            }
            let (&terminator, insts) = body.insts_of(block).split_last().expect("it has a terminator");
            for &inst in insts {
                if !memory_effects(cx.module, body, inst).is_empty() {
                    survey.accesses.push(inst);
                }
                if matches!(body[inst].op, Op::Store(access) if access.is_plain()) && first_iteration.reaches(rank) {
                    survey.sure_stores.push(inst);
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

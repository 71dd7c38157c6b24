//! The IR verifier: checks the types, the control flow and the SSA form of a body, so that later phases can take them
//! for granted.

mod intrinsics;
mod typing;
mod verdict;

use cranelift_entity::EntityRef;

use crate::{Block, Body, Cfg, GlobalId, Module, Op, Result, Type, Value, fail, refill};

/// The index among an invoke's edges of the one that unwinding takes.
const UNWIND_EDGE: usize = 1;
const UNDEFINED: u32 = u32::MAX;

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Verifier {
    /// For each value that the walk has passed, the rank of its block.
    definition_ranks: Vec<u32>,
}

impl Verifier {
    /// Checks a function, and leaves its control flow in `cfg`.
    pub fn function(&mut self, module: &Module, id: GlobalId, body: &Body, cfg: &mut Cfg) -> Result<()> {
        let personality = module.globals[id].function().and_then(|function| function.personality);
        self.body(module, id, body, personality, cfg)
    }

    /// The same, for a function that an optimizer may have given a personality.
    pub fn body(
        &mut self,
        module: &Module,
        id: GlobalId,
        body: &Body,
        personality: Option<GlobalId>,
        cfg: &mut Cfg,
    ) -> Result<()> {
        let (result, ..) = module.types.signature(module.globals[id].ty).expect("functions have function types");
        typing::check(module, body, result)?;
        for block in body.blocks.keys() {
            if body.edges_of(block).iter().any(|edge| edge.target == Block::ENTRY) {
                fail!(body[body.terminator(block)].at, "the entry block cannot be the target of a branch");
            }
        }
        cfg.compute(body);
        check_landing_pads(module, id, body, personality)?;
        self.check_dominance(body, cfg)
    }

    /// Checks the initializer of a variable, or the target of an alias.
    pub fn initializer(module: &Module, body: &Body) -> Result<()> {
        typing::check(module, body, Type::VOID)
    }

    /// Checks the types of one instruction or constant, in a function that gives a `result`.
    pub fn value(module: &Module, body: &Body, result: Type, value: Value) -> Result<()> {
        typing::check_value(module, body, result, value)
    }

    /// Checks that definitions dominate their uses. In reverse postorder, one that does has been passed by then.
    fn check_dominance(&mut self, body: &Body, cfg: &Cfg) -> Result<()> {
        refill(&mut self.definition_ranks, body.values.len(), UNDEFINED);
        for (rank, &block) in (0..).zip(&cfg.order) {
            for param in body.params_of(block) {
                self.definition_ranks[param.index()] = rank;
            }
            for &value in body.insts_of(block) {
                if !body.operands_of(value).iter().all(|&used| self.is_available(body, cfg, used, rank)) {
                    fail!(body[value].at, "this uses a value whose definition does not dominate it");
                }
                self.definition_ranks[value.index()] = rank;
            }
            self.check_edges(body, cfg, block, rank)?;
        }
        Ok(())
    }

    #[inline]
    fn check_edges(&mut self, body: &Body, cfg: &Cfg, block: Block, rank: u32) -> Result<()> {
        let terminator = body.terminator(block);
        let is_invoke = matches!(body[terminator].op, Op::Invoke(_));
        for (index, &edge) in body.edges_of(block).iter().enumerate() {
            let unwinds = is_invoke && index == UNWIND_EDGE;
            for (&arg, &param) in body.args_of(edge).iter().zip(body.params_of(edge.target)) {
                if !self.is_available(body, cfg, arg, rank) || unwinds && arg == terminator {
                    fail!(body[param].at, "this phi takes a value whose definition does not dominate its edge");
                }
            }
        }
        // An invoke's result exists only beyond its first edge.
        if is_invoke && let Some(edge) = body.edges_of(block).first() {
            let next = cfg.rank(edge.target);
            let edge_dominates =
                next > rank && cfg.predecessors(next).iter().all(|&from| from == rank || cfg.dominates(next, from));
            self.definition_ranks[terminator.index()] = if edge_dominates { next } else { UNDEFINED };
        }
        Ok(())
    }

    /// Whether a value may be used at the point that the walk has reached in the block of this rank.
    #[inline]
    fn is_available(&self, body: &Body, cfg: &Cfg, value: Value, rank: u32) -> bool {
        match self.definition_ranks[value.index()] {
            UNDEFINED => body.is_constant(value),
            definition => definition == rank || cfg.dominates(definition, rank),
        }
    }
}

/// Checks that landing pads start exactly those blocks that invokes unwind to.
fn check_landing_pads(module: &Module, id: GlobalId, body: &Body, personality: Option<GlobalId>) -> Result<()> {
    let is_pad = |value: Value| matches!(body[value].op, Op::LandingPad { .. });
    if !body.values.values().any(|inst| matches!(inst.op, Op::LandingPad { .. } | Op::Invoke(_) | Op::Resume)) {
        return Ok(());
    }
    let has_null_personality = module.globals[id].function().is_some_and(|function| function.has_null_personality);
    if personality.is_none() && !has_null_personality {
        fail!(module.globals[id].at, "a function that handles exceptions needs a personality");
    }
    for block in body.blocks.keys() {
        let allowed_pads = if block == Block::ENTRY { 0 } else { 1 };
        if let Some(&misplaced) = body.insts_of(block).iter().skip(allowed_pads).find(|&&value| is_pad(value)) {
            fail!(body[misplaced].at, "a landingpad must be at the start of a block other than the entry");
        }
        let terminator = body[body.terminator(block)];
        for (index, edge) in body.edges_of(block).iter().enumerate() {
            let first = body.insts_of(edge.target)[0];
            let unwinds = index == UNWIND_EDGE && matches!(terminator.op, Op::Invoke(_));
            if unwinds != is_pad(first) && !matches!(body[first].op, Op::Unsupported(_)) {
                fail!(terminator.at, "an invoke must unwind to a landingpad, and nothing else may lead to one");
            }
        }
    }
    Ok(())
}

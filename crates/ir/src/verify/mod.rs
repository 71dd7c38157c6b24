//! Checks that a body is well formed, so that later phases can take it for granted.

mod typing;

use cranelift_entity::EntityRef;

use crate::{Block, Body, Cfg, GlobalId, Module, Op, Result, Type, Value, fail, refill};

const UNDEFINED: u32 = u32::MAX;

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Verifier {
    /// For each value that the walk has passed, the rank of its block.
    homes: Vec<u32>,
}

impl Verifier {
    /// Checks a function, and leaves its control flow in `cfg`.
    pub fn function(&mut self, module: &Module, id: GlobalId, body: &Body, cfg: &mut Cfg) -> Result<()> {
        let (result, ..) = module.types.signature(module.globals[id].ty).expect("functions have function types");
        typing::check(module, body, result)?;
        for block in body.blocks.keys() {
            if body.edges_of(block).iter().any(|edge| edge.target == Block::ENTRY) {
                fail!(body[body.terminator(block)].at, "the entry block cannot be the target of a branch");
            }
        }
        cfg.compute(body);
        landing_pads(module, id, body)?;
        self.dominance(body, cfg)
    }

    /// Checks the initializer of a variable, or the target of an alias.
    pub fn initializer(module: &Module, body: &Body) -> Result<()> {
        typing::check(module, body, Type::VOID)
    }

    /// Checks the types of one instruction or constant, in a function that gives a `result`.
    pub fn value(module: &Module, body: &Body, result: Type, value: Value) -> Result<()> {
        typing::check_value(module, body, result, value)
    }

    /// In reverse postorder, a definition that dominates a use has been passed by then.
    fn dominance(&mut self, body: &Body, cfg: &Cfg) -> Result<()> {
        refill(&mut self.homes, body.values.len(), UNDEFINED);
        for (rank, &block) in (0..).zip(&cfg.order) {
            for param in body.params_of(block) {
                self.homes[param.index()] = rank;
            }
            for &value in body.insts_of(block) {
                if !body.operands_of(value).iter().all(|&used| self.reaches(body, cfg, used, rank)) {
                    fail!(body[value].at, "this uses a value whose definition does not dominate it");
                }
                self.homes[value.index()] = rank;
            }
            let terminator = body.terminator(block);
            for (index, &edge) in body.edges_of(block).iter().enumerate() {
                let unwinds = index == 1 && matches!(body[terminator].op, Op::Invoke(_));
                for (&arg, &param) in body.args_of(edge).iter().zip(body.params_of(edge.target)) {
                    if !self.reaches(body, cfg, arg, rank) || unwinds && arg == terminator {
                        fail!(body[param].at, "this phi takes a value whose definition does not dominate its edge");
                    }
                }
            }
            // An invoke's result exists only beyond its first edge.
            if let (Op::Invoke(_), Some(edge)) = (body[terminator].op, body.edges_of(block).first()) {
                let next = cfg.rank(edge.target);
                let is_only_way =
                    next > rank && cfg.predecessors(next).iter().all(|&from| from == rank || cfg.dominates(next, from));
                self.homes[terminator.index()] = if is_only_way { next } else { UNDEFINED };
            }
        }
        Ok(())
    }

    #[inline]
    fn reaches(&self, body: &Body, cfg: &Cfg, value: Value, rank: u32) -> bool {
        match self.homes[value.index()] {
            UNDEFINED => body.is_constant(value),
            home => home == rank || cfg.dominates(home, rank),
        }
    }
}

/// Landing pads start just those blocks that invokes unwind to.
fn landing_pads(module: &Module, id: GlobalId, body: &Body) -> Result<()> {
    let is_pad = |&value: &Value| matches!(body[value].op, Op::LandingPad { .. });
    if !body.values.values().any(|inst| matches!(inst.op, Op::LandingPad { .. } | Op::Invoke(_) | Op::Resume)) {
        return Ok(());
    }
    if module.globals[id].function().is_none_or(|function| function.personality.is_none()) {
        fail!(module.globals[id].at, "a function that handles exceptions needs a personality");
    }
    for block in body.blocks.keys() {
        if let Some(&late) = body.insts_of(block).iter().skip(usize::from(block != Block::ENTRY)).find(|it| is_pad(it))
        {
            fail!(body[late].at, "a landingpad must be at the start of a block other than the entry");
        }
        let terminator = body[body.terminator(block)];
        for (index, edge) in body.edges_of(block).iter().enumerate() {
            let (first, unwinds) =
                (body.insts_of(edge.target)[0], index == 1 && matches!(terminator.op, Op::Invoke(_)));
            if unwinds != is_pad(&first) && !matches!(body[first].op, Op::Exotic(_)) {
                fail!(terminator.at, "an invoke must unwind to a landingpad, and nothing else may lead to one");
            }
        }
    }
    Ok(())
}

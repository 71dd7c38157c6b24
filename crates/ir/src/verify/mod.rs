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
        self.dominance(body, cfg)
    }

    /// Checks the initializer of a variable, or the target of an alias.
    pub fn initializer(module: &Module, body: &Body) -> Result<()> {
        typing::check(module, body, Type::VOID)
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

//! The work on a function's IR before its DAG is built: whatever adds blocks, and the analysis of control flow.
//!
//! Afterwards there is no switch, no block has two edges to one target, and at most one jump is computed.

mod atomics;
mod branches;
mod constant_queries;
mod described;
mod division;
mod edit;
mod flow;
mod lifetimes;
mod loops;
mod product;
mod promote;
mod protector;
mod roots;
mod switch;

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Body, Cfg, FunctionAttributes, FunctionFlags, Intrinsic, Module, Op, Rmw, Value, refill};

use self::edit::Editor;
pub use self::flow::*;
pub use self::lifetimes::*;
use self::loops::Improver;
use self::promote::Promoter;
pub use self::protector::holds_array;

#[derive(Clone, Copy)]
pub struct Settings {
    pub optimize: bool,
    pub attributes: FunctionAttributes,
    /// The target has an atomic store of two words.
    pub has_wide_store: bool,
    /// The largest power of two that the target's addresses multiply an index by.
    pub max_scale: u8,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Preparer {
    pub flow: Flow,
    pub lifetimes: Lifetimes,
    /// For each value, how many operands and arguments name it.
    pub uses: Vec<u32>,
    /// The alloca of the stack protector's word.
    pub guard: Option<Value>,
    promoter: Promoter,
    improver: Improver,
    allocas: Vec<Value>,
    /// Instructions that may become several blocks, with the blocks that they are in.
    expansions: Vec<(Block, Value)>,
    /// Those of lifetimes: the rank of the block, the position in it, and the instruction.
    markers: Vec<(u32, u32, Value)>,
}

impl Preparer {
    /// `cfg` must describe `body`, and still does afterwards.
    pub fn run(&mut self, module: &Module, body: &mut Body, cfg: &mut Cfg, settings: Settings) {
        let flags = settings.attributes.flags;
        if !settings.optimize && !body.debug.records.is_empty() {
            described::keep_addresses(body);
        }
        self.survey(module, body, cfg);
        if self.promoter.run(&module.types, body, cfg, &self.allocas, !settings.optimize) {
            self.survey(module, body, cfg);
        }
        let inlines_roots =
            settings.optimize && !flags.intersects(FunctionFlags::NO_BUILTIN | FunctionFlags::PREFERS_SIZE);
        let mut editor = Editor::new(body, &self.uses, cfg);
        let is_guarded = protector::is_wanted(&module.types, &editor, &self.allocas, settings.attributes);
        let mut has_computed_jump = false;
        for &block in &cfg.order {
            match editor.body[editor.body.terminator(block)].op {
                Op::Switch => switch::lower(&mut editor, block, !flags.contains(FunctionFlags::NO_JUMP_TABLES)),
                Op::IndirectBranch if has_computed_jump => branches::compare_addresses(&mut editor, block),
                Op::IndirectBranch => {
                    has_computed_jump = true;
                    branches::merge_edges(&mut editor, block);
                }
                Op::Branch => branches::simplify(&mut editor, block, settings.optimize),
                Op::Invoke(_) | Op::CallBranch(_) => branches::separate_edges(&mut editor, block),
                Op::Jump if settings.optimize => branches::return_after_call(&mut editor, block),
                _ => {}
            }
        }
        // Last first, so that each is still in the block where it was found.
        for (index, &(block, value)) in self.expansions.iter().enumerate().rev() {
            match editor.body[value].op {
                Op::AtomicRmw(op, access) if atomics::is_native(&editor, &module.types, value, op, access) => {}
                Op::AtomicRmw(op, access) => atomics::expand(&mut editor, &module.types, block, value, op, access),
                Op::Store(_) if settings.has_wide_store => {}
                Op::Store(access) => atomics::expand(&mut editor, &module.types, block, value, Rmw::Xchg, access),
                Op::Call(_) if inlines_roots => {
                    roots::expand(&mut editor, module, block, value, &self.expansions[..index])
                }
                Op::Call(_) => {}
                Op::Binary(Binary::Mul) => product::expand(&mut editor, block, value),
                _ => division::expand(&mut editor, block, value),
            }
        }
        self.guard = is_guarded.then(|| protector::add(&mut editor));
        if editor.has_edited {
            cfg.compute(body);
            self.survey(module, body, cfg);
        }
        self.flow.compute(body, cfg);
        if settings.optimize && !flags.contains(FunctionFlags::PREFERS_SIZE) {
            let mut editor = Editor::new(body, &self.uses, cfg);
            self.improver.run(&mut editor, &self.flow, settings.max_scale);
            if editor.has_edited {
                cfg.compute(body);
                self.survey(module, body, cfg);
                self.flow.compute(body, cfg);
            }
        }
        self.lifetimes.compute(module, body, cfg, &self.markers);
    }

    fn survey(&mut self, module: &Module, body: &Body, cfg: &Cfg) {
        refill(&mut self.uses, body.values.len(), 0);
        self.expansions.clear();
        self.markers.clear();
        self.allocas.clear();
        for (rank, &block) in (0..).zip(&cfg.order) {
            for (position, &value) in (0..).zip(body.insts_of(block)) {
                match body[value].op {
                    // A marker is no reason to keep an alloca.
                    Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                        self.markers.push((rank, position, value));
                        continue;
                    }
                    Op::Alloca { .. } => self.allocas.push(value),
                    Op::Call(_) if roots::is_root(module, body, value) => self.expansions.push((block, value)),
                    Op::AtomicRmw(..) => self.expansions.push((block, value)),
                    Op::Store(access)
                        if access.ordering.is_some()
                            && access.align.bytes() >= 16
                            && module.types.size(body[body.operands_of(value)[0]].ty) == 16 =>
                    {
                        self.expansions.push((block, value));
                    }
                    Op::Binary(Binary::Mul)
                        if body[value].ty.bits() > product::MAX_WRITTEN_BITS && !body[value].ty.is_vector() =>
                    {
                        self.expansions.push((block, value));
                    }
                    Op::Binary(Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem)
                        if body[value].ty.bits() > division::MAX_LIBRARY_BITS && !body[value].ty.is_vector() =>
                    {
                        self.expansions.push((block, value));
                    }
                    _ => {}
                }
                body.operands_of(value).iter().for_each(|used| self.uses[used.index()] += 1);
            }
            for &edge in body.edges_of(block) {
                body.args_of(edge).iter().for_each(|used| self.uses[used.index()] += 1);
            }
        }
    }
}

//! The list of passes, and the state that they share.

use cranelift_entity::EntityRef;
use dagr_ir::{Body, Cfg, Module, Op, Value};

use crate::block_frequencies::BlockFrequencies;
use crate::editor::{EditState, Editor};
use crate::loop_info::LoopInfo;
use crate::loops::LoopOptimizer;
use crate::mem2reg::Mem2Reg;
use crate::settings::Settings;
use crate::stack_slot_coloring::StackSlotColoring;
use crate::survey::Survey;
use crate::{debug_records, dispatch_params, expand, stack_protector, terminators};

/// A pass on the IR. They run in this order, and each decides for itself whether it applies.
///
/// For speed, the passes from `DispatchParams` to `StackProtector` share one survey and one CFG, which describe the
/// function as it was before them. `BlockFrequencies` brings both up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Without optimization, stores the computed addresses of source variables in stack slots, for the debugger.
    SpillDebugAddresses,
    /// Promotes allocas to SSA values.
    Mem2Reg,
    /// Decides whether the function needs a stack protector.
    StackProtectorAnalysis,
    /// Removes the parameters of a dispatch block that are a constant away from others.
    DispatchParams,
    /// Lowers switches, simplifies branches, splits edges and duplicates returns, in one loop over the blocks.
    LowerTerminators,
    /// Expands atomics, `sqrt`, and very wide multiplications and divisions, in one loop over those instructions.
    ExpandInstructions,
    /// Stores the stack guard on entry, and checks it at each exit.
    StackProtector,
    /// Finds the loops, and estimates branch probabilities and block frequencies.
    BlockFrequencies,
    /// Does strength reduction and turns selects into branches, in one loop over the innermost loops.
    OptimizeLoops,
    /// Lets allocas with disjoint lifetimes share a stack slot.
    StackSlotColoring,
}

/// Runs the passes, and holds their results for the DAG builder. It keeps its buffers between functions.
#[derive(Default)]
pub struct Preparer {
    /// Those of the current function, which are set before its first pass.
    pub settings: Settings,
    pub loops: LoopInfo,
    pub frequencies: BlockFrequencies,
    pub stack_slots: StackSlotColoring,
    /// The alloca that holds the stack protector's guard.
    pub stack_guard: Option<Value>,
    needs_stack_protector: bool,
    survey: Survey,
    edits: EditState,
    promotion_candidates: Vec<Value>,
    mem2reg: Mem2Reg,
    loop_optimizer: LoopOptimizer,
}

impl Preparer {
    /// Runs one pass. `cfg` must describe `body` before the first, and does again after the last.
    #[inline(always)]
    pub fn run(&mut self, pass: Pass, module: &Module, body: &mut Body, cfg: &mut Cfg) {
        let settings = self.settings;
        match pass {
            Pass::SpillDebugAddresses => {
                if !settings.optimize && !body.debug.records.is_empty() {
                    debug_records::spill_addresses(&module.types, body);
                }
            }
            Pass::Mem2Reg => {
                let allocas = &mut self.promotion_candidates;
                allocas.clear();
                allocas.extend(body.values.keys().filter(|&value| matches!(body[value].op, Op::Alloca { .. })));
                let keeps_source_variables = !settings.optimize;
                self.mem2reg.run(&module.types, body, cfg, allocas, keeps_source_variables);
                self.survey.compute(module, body, cfg);
            }
            Pass::StackProtectorAnalysis => {
                self.needs_stack_protector =
                    stack_protector::is_needed(&module.types, body, cfg, &self.survey.allocas, settings.attributes);
            }
            Pass::DispatchParams => {
                if settings.optimize
                    && let Some(block) = self.survey.dispatch
                {
                    dispatch_params::run(&mut self.editor(module, body, cfg), block);
                }
            }
            Pass::LowerTerminators => terminators::run(&mut self.editor(module, body, cfg), settings),
            Pass::ExpandInstructions => {
                let mut editor = Editor::new(module, body, cfg, &self.survey.use_counts, &mut self.edits);
                expand::run(&mut editor, &self.survey.expansions, settings);
            }
            Pass::StackProtector => {
                self.stack_guard = None;
                if self.needs_stack_protector {
                    self.stack_guard = Some(stack_protector::insert(&mut self.editor(module, body, cfg)));
                }
            }
            Pass::BlockFrequencies => {
                if self.take_has_edited() {
                    cfg.compute(body);
                    self.survey.compute(module, body, cfg);
                }
                self.loops.compute(cfg);
                self.frequencies.compute(body, cfg, &self.loops);
            }
            Pass::OptimizeLoops => {
                let is_wanted = settings.optimizes_for_speed() || settings.optimize && settings.has_hardware_loops;
                if is_wanted && !settings.has_segment_pointers {
                    let mut editor = Editor::new(module, body, cfg, &self.survey.use_counts, &mut self.edits);
                    self.loop_optimizer.run(&mut editor, &self.loops, &self.frequencies, settings);
                    if self.take_has_edited() {
                        // Most edits of a loop leave its edges alone.
                        if !cfg.describes(body) {
                            cfg.compute(body);
                            self.loops.compute(cfg);
                        }
                        self.survey.compute(module, body, cfg);
                        self.frequencies.compute(body, cfg, &self.loops);
                    }
                }
            }
            Pass::StackSlotColoring => self.stack_slots.compute(module, body, cfg, &self.survey.lifetime_markers),
        }
    }

    /// How many operands and block arguments name a value.
    #[inline]
    pub fn use_count(&self, value: Value) -> u32 {
        self.survey.use_counts[value.index()]
    }

    fn editor<'a>(&'a mut self, module: &'a Module<'a>, body: &'a mut Body, cfg: &'a Cfg) -> Editor<'a> {
        Editor::new(module, body, cfg, &self.survey.use_counts, &mut self.edits)
    }

    /// Whether the body has been edited since this was last asked.
    fn take_has_edited(&mut self) -> bool {
        std::mem::take(&mut self.edits).has_edited
    }
}

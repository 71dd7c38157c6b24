//! Simplification: rebuilds a function by copying it, in reverse postorder, through the [`Builder`].
//!
//! This one walk does the work of constant propagation, instruction combining, global value numbering, load forwarding
//! and correlated value propagation, and never copies a block that a constant branch has cut off. It inlines a call by
//! copying the callee in the same way, so a callee's dead code costs nothing, and what it returns is folded on at once.

mod calls;
mod frame;
mod inline;
mod instructions;
mod library;
mod terminators;

use dagr_ir::{Block, Body, DebugCopier, FunctionHints, GlobalId, IntPredicate, Value};
use smallvec::SmallVec;

use self::frame::{Frame, ValueMap};
use crate::analysis::effects::direct_callee;
use crate::analysis::survey::{Change, Entry, Survey};
use crate::builder::{Builder, NewParam, Predecessors, Values};
use crate::context::Context;
use crate::dead_code::DeadCodeEliminator;
use crate::function::Function;

/// It keeps its buffers between functions.
pub struct Simplifier<'a> {
    copier: Copier<'a>,
    survey: Survey,
    dead_code: DeadCodeEliminator,
}

/// Copies a function, and the callees that are inlined into it.
struct Copier<'a> {
    builder: Builder<'a>,
    inlines: bool,
    /// The functions that are being copied, from the outermost in.
    active: Vec<GlobalId>,
    /// These two are those of the [`Function`].
    personality: Option<GlobalId>,
    inlined: u32,
    /// How many instructions the function has had so far: its own, and those of the callees that have been inlined.
    size: u32,
    /// The function calls itself.
    is_recursive: bool,
    spare_maps: Vec<ValueMap>,
}

impl<'a> Simplifier<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        let copier = Copier {
            builder: Builder::new(cx),
            inlines: false,
            active: Vec::new(),
            personality: None,
            inlined: 0,
            size: 0,
            is_recursive: false,
            spare_maps: Vec::new(),
        };
        Self { copier, survey: Survey::default(), dead_code: DeadCodeEliminator::default() }
    }

    pub fn run(&mut self, cx: Context<'a>, function: &mut Function, inlines: bool) {
        self.survey.compute(cx.parameters(), function);
        let source = &function.body;
        let copier = &mut self.copier;
        copier.inlines = inlines;
        copier.active.clear();
        copier.personality = function.personality;
        copier.inlined = function.inlined;
        copier.size = function.cfg.order.iter().map(|&block| source.insts_of(block).len() as u32).sum();
        copier.is_recursive = inlines && function.insts().any(|inst| direct_callee(source, inst) == Some(cx.id));
        copier.builder.folds = !cx.attributes().hints.contains(FunctionHints::OPT_NONE);

        let params = copier.builder.start(cx, source);
        let debug = DebugCopier::new(source, &mut copier.builder.body);
        let mut frame = copier.new_frame(source, &self.survey, debug);
        copier.copy_function(cx.id, &mut frame, &params);
        copier.keep_addresses(source);
        copier.spare_maps.push(frame.map);
        copier.builder.finish();

        std::mem::swap(&mut function.body, &mut copier.builder.body);
        function.personality = copier.personality;
        function.inlined = copier.inlined;
        function.update_cfg();
        if copier.builder.folds {
            self.dead_code.run(cx, function);
        }
    }
}

impl Copier<'_> {
    fn new_frame<'s>(&mut self, source: &'s Body, survey: &'s Survey, debug: DebugCopier) -> Frame<'s> {
        let map = self.spare_maps.pop().unwrap_or_default();
        Frame::new(&mut self.builder, source, survey, debug, map)
    }

    /// Copies all of a frame's function. Its entry block goes on with the current block.
    fn copy_function(&mut self, id: GlobalId, frame: &mut Frame, args: &[Value]) {
        self.active.push(id);
        for (&param, &arg) in frame.source.params_of(Block::ENTRY).iter().zip(args) {
            self.define(frame, param, arg);
        }
        self.copy_insts(frame, Block::ENTRY, 0);
        for &block in &frame.survey.order[1..] {
            if let Some(copied_insts) = self.begin_block(frame, block) {
                self.copy_insts(frame, block, copied_insts);
            }
        }
        self.active.pop();
    }

    /// Notes what a value of the source has become.
    #[inline]
    fn define(&mut self, frame: &mut Frame, old: Value, new: Value) {
        frame.map.insert(old, new);
        self.builder.add_uses(new, frame.survey.use_count(old));
        if frame.survey.objects.is_captured(old) {
            self.builder.expect_capture(new);
        }
    }

    /// What a value of the source stands for here.
    #[inline(always)]
    fn value(&mut self, frame: &mut Frame, old: Value) -> Value {
        match frame.map.get(old) {
            Some(new) => self.builder.refine(new),
            None => self.import(frame, old),
        }
    }

    /// Copies a constant when it is first used.
    fn import(&mut self, frame: &mut Frame, old: Value) -> Value {
        let source = frame.source;
        // Only a block that has been kept for an irreducible cycle, and cannot be reached, finds no definition.
        let new = if source.is_constant(old) {
            self.builder.import(source, old)
        } else {
            self.builder.undefined(source[old].ty)
        };
        frame.map.insert(old, new);
        new
    }

    #[inline(always)]
    fn values(&mut self, frame: &mut Frame, old: &[Value]) -> Values {
        let mut new = Values::new();
        for &value in old {
            new.push(self.value(frame, value));
        }
        new
    }

    /// Opens a block if anything reaches it, and returns how many of its instructions that has copied.
    fn begin_block(&mut self, frame: &mut Frame, block: Block) -> Option<usize> {
        let source = frame.source;
        let params = source.params_of(block);
        let label = frame.label(block);
        let predecessors = match frame.survey.entry(block) {
            Entry::Forward => Predecessors::Known,
            Entry::LoopHeader => Predecessors::LoopHeader,
            Entry::Irreducible(dominator) => Predecessors::Irreducible(frame.first_block_of(dominator)?),
        };
        let describe = |&param: &Value| NewParam {
            ty: source[param].ty,
            varies: frame.survey.change(block, param) != Change::Invariant,
        };
        let new_params: SmallVec<[NewParam; 4]> = params.iter().map(describe).collect();
        if let Some(resumed) = frame.resume_label_if_any(block)
            && self.builder.is_reached(resumed)
        {
            self.begin_resumed_pad(frame, block, resumed, new_params);
            return Some(1);
        }

        let mut starts = SmallVec::<[Option<Value>; 4]>::new();
        if predecessors == Predecessors::LoopHeader {
            starts.extend((0..params.len()).map(|index| self.builder.only_argument(label, index)));
        }
        let values = self.builder.begin(label, &new_params, predecessors, source.blocks[block].label)?;
        for (&param, &value) in params.iter().zip(&values) {
            self.define(frame, param, value);
        }
        for ((&param, &value), start) in params.iter().zip(&values).zip(starts) {
            if let Some(start) = start {
                self.learn_from_start(value, frame.survey.change(block, param), start);
            }
        }
        Some(0)
    }

    /// Learns what holds of an induction variable in every iteration, because it does in the first.
    fn learn_from_start(&mut self, variable: Value, change: Change, start: Value) {
        let builder = &mut self.builder;
        match change {
            Change::Rises => builder.learn_relation(variable, IntPredicate::Sge, start),
            Change::RisesUnsigned => builder.learn_relation(variable, IntPredicate::Uge, start),
            Change::StaysInBounds if builder.null_is_invalid() && builder.range(start).is_some_and(|it| it.low > 0) => {
                let null = builder.zero(builder.type_of(start));
                builder.learn_relation(variable, IntPredicate::Ne, null);
            }
            _ => {}
        }
    }

    /// Copies a block's instructions from the one with this index on, until one is found not to return.
    fn copy_insts(&mut self, frame: &mut Frame, block: Block, first: usize) {
        frame.enter(block, self.builder.current_block());
        for &inst in &frame.source.insts_of(block)[first..] {
            self.advance(frame, inst);
            if frame.source[inst].op.is_terminator() {
                self.copy_terminator(frame, block, inst);
            } else {
                self.copy_inst(frame, block, inst);
            }
            if !self.builder.is_open() {
                break;
            }
        }
    }

    /// Moves the debug information on to an instruction.
    #[inline]
    fn advance(&mut self, frame: &mut Frame, inst: Value) {
        let block = self.builder.current_block();
        let map = &frame.map;
        self.builder.at = frame.debug.advance(frame.source, inst, &mut self.builder.body, block, |old| map.get(old));
    }

    /// A block whose address is taken must stay, even if nothing reaches it.
    fn keep_addresses(&mut self, source: &Body) {
        let mut lost: Vec<u32> = source.blocks.values().filter_map(|block| block.label).collect();
        if lost.is_empty() {
            return;
        }
        let mut kept: Vec<u32> = self.builder.body.blocks.values().filter_map(|block| block.label).collect();
        kept.sort_unstable();
        lost.retain(|address| kept.binary_search(address).is_err());
        for address in lost {
            self.builder.keep_address(address);
        }
    }
}

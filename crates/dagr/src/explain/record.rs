//! Keeps a function as it was at each stage.
//!
//! Everything is tied to its origin: the offset in the input of the IR instruction that it came from.

use std::collections::BTreeSet;

use dagr_dag::Sketch;
use dagr_machine::{Block, Function, Isa, Layout, Operand};

use super::history::History;
use super::origins::Origins;
use super::view::{Form, Stage, View};
use crate::error::printable;

/// A line of a listing.
pub struct Row {
    pub text: String,
    pub origin: Option<u32>,
    /// Only the assembly says this.
    pub block: Option<Block>,
}

/// Where a value is at some of the instructions of a block.
pub struct LiveRange {
    pub value: String,
    pub place: String,
    pub is_spilled: bool,
    pub rows: std::ops::Range<usize>,
    pub origin: Option<u32>,
}

/// One firing of a rule.
pub struct Rewrite {
    pub stage: Stage,
    pub rule: usize,
    pub origin: u32,
}

#[derive(Default)]
pub struct Record {
    /// It is empty if the optimizer has not run.
    pub history: History,
    /// The function's text as it was given. It is empty if the module was not text, or has been optimized.
    pub source: Vec<u8>,
    pub source_offset: u32,
    pub lines: Vec<String>,
    /// The offset that each line starts at, and the line's index, sorted.
    line_starts: Vec<(u32, usize)>,
    /// By stage, and then by block.
    pub graphs: Vec<Vec<Vec<Sketch>>>,
    pub rewrites: Vec<Rewrite>,
    /// The origins of the pairs of nodes that selection has folded into one instruction.
    pub folds: BTreeSet<(u32, u32)>,
    /// The origin of a node, and that of an earlier one which has its value, or `None` if that is a constant.
    pub merges: BTreeSet<(u32, Option<u32>)>,
    origins: Origins,
    /// These three are by block.
    pub schedule: Vec<Vec<Row>>,
    pub allocated: Vec<Vec<Row>>,
    pub ranges: Vec<Vec<LiveRange>>,
    pub assembly: Vec<Row>,
}

impl Record {
    pub fn line_of(&self, origin: u32) -> usize {
        let earlier = self.line_starts.partition_point(|&(start, _)| start <= origin);
        self.line_starts[..earlier].last().map_or(0, |&(_, line)| line)
    }

    /// For just before a stage is added. Nothing but a debugger depends on what it changes.
    pub fn restore_origins(&mut self, stage: Stage, function: &mut Function, isa: &Isa) {
        match stage {
            Stage::Select | Stage::Schedule => self.origins.restore_before_allocation(function, isa),
            Stage::Allocate => self.origins.restore_after_allocation(function, isa),
            _ => {}
        }
    }

    pub fn add(&mut self, stage: Stage, form: Form, view: &View) {
        let new_rewrites = view.rewrites.log.iter().flatten().skip(self.rewrites.len());
        self.rewrites.extend(new_rewrites.map(|&(rule, origin)| Rewrite { stage, rule, origin }));
        match stage {
            Stage::Read => self.add_ir(view),
            Stage::Build | Stage::Combine | Stage::Legalize => self.graphs.push(view.sketch(form)),
            Stage::Select => {
                self.graphs.push(view.sketch(form));
                self.folds.extend(view.selector.folds(view.graph));
                self.merges.extend(&view.rewrites.merges);
                self.origins.learn(view.function, view.selector.origins_of_registers(view.graph));
            }
            Stage::Schedule => self.schedule = listing(view),
            Stage::Allocate => {
                self.allocated = listing(view);
                self.add_live_ranges(view);
            }
            // The page shows no prepared IR, and the last pass hands over its assembly itself.
            Stage::Prepare | Stage::Emit => {}
        }
    }

    fn add_ir(&mut self, view: &View) {
        if self.source.is_empty() {
            for line in view.module.print_function(view.id, view.body) {
                if let Some(at) = line.at {
                    self.line_starts.push((at, self.lines.len()));
                }
                self.lines.push(line.text);
            }
            self.line_starts.sort_unstable();
            return;
        }
        let mut offset = self.source_offset;
        for line in self.source.split_inclusive(|&byte| byte == b'\n') {
            self.line_starts.push((offset, self.lines.len()));
            self.lines.push(printable(line.trim_ascii_end()));
            offset += line.len() as u32;
        }
    }

    /// Cuts each location that the allocator has reported at the ends of blocks.
    fn add_live_ranges(&mut self, view: &View) {
        let function = view.function;
        let dump = function.dump(view.graph.facts.isa);
        let mut blocks: Vec<_> = function.blocks.iter().map(|(block, data)| (data.insts.range(), block)).collect();
        blocks.sort_by_key(|(insts, _)| (insts.start, insts.end));
        self.ranges.resize_with(blocks.len(), Vec::new);
        for location in &function.value_locations {
            let live = location.insts.range();
            let first = blocks.partition_point(|(insts, _)| insts.end <= live.start);
            for (insts, block) in blocks[first..].iter().take_while(|(insts, _)| insts.start < live.end) {
                self.ranges[block.as_u32() as usize].push(LiveRange {
                    value: location.value.to_string(),
                    place: dump.place(location.place).to_string(),
                    is_spilled: matches!(location.place, Operand::Spilled(_)),
                    rows: live.start.max(insts.start) - insts.start..live.end.min(insts.end) - insts.start,
                    origin: self.origins.of(location.value),
                });
            }
        }
    }

    /// `offsets` says where in the text each step of the layout starts.
    pub fn add_assembly(&mut self, text: &str, offsets: &[u32], function: &Function, layout: &Layout) {
        let steps: Vec<_> = layout.steps(function).collect();
        let mut offset = 0;
        for line in text.split_inclusive('\n') {
            let is_instruction = line.starts_with('\t') && !line.starts_with("\t.");
            let mut origin = None;
            let label = line.strip_prefix(".LBB").and_then(|rest| rest.trim_end().strip_suffix(':')?.split_once('_'));
            let mut block = label.and_then(|(_, number)| number.parse().ok()).map(Block::from_u32);
            if is_instruction
                && let Some(index) = offsets.partition_point(|&start| start <= offset).checked_sub(1)
                && let Some(step) = steps.get(index)
            {
                origin = Some(function.debug_values.origin(step.number));
                block = Some(step.block);
            }
            // A block that was made after allocation is shown by where its first instruction comes from.
            let is_shown = |block: &Block| (block.as_u32() as usize) < self.allocated.len();
            if let Some(label) = block.filter(|block| !is_instruction && !is_shown(block)) {
                origin =
                    steps.iter().find(|step| step.block == label).map(|step| function.debug_values.origin(step.number));
            }
            let block = block.filter(is_shown);
            self.assembly.push(Row {
                text: printable(dagr_emit::inline_asm::without_markers(line).trim_end().as_bytes()),
                origin,
                block,
            });
            offset += line.len() as u32;
        }
    }
}

/// The machine instructions of each block.
fn listing(view: &View) -> Vec<Vec<Row>> {
    let function = view.function;
    let global_names = view.global_names();
    let dump = function.dump(view.graph.facts.isa).named(&global_names);
    let row =
        |&inst: &dagr_machine::Inst| Row { text: dump.inst(inst).to_string(), origin: Some(inst.origin), block: None };
    function.blocks.keys().map(|block| function.insts_of(block).iter().map(row).collect()).collect()
}

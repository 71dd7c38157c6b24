//! Keeps what each phase made of one function. All that it keeps is tied to the line of IR that it came from.

use std::collections::BTreeSet;

use dagr_dag::Sketch;
use dagr_ir::{Body, GlobalId, Module};
use dagr_machine::{Function, Layout, Operand};

use super::{Stage, View};
use crate::error::printable;

/// A line of a listing, and its origin.
pub type Row = (String, Option<u32>);

/// Where a value is at some instructions of a block.
pub struct Range {
    pub value: String,
    pub place: String,
    pub is_spilled: bool,
    pub rows: std::ops::Range<usize>,
}

#[derive(Default)]
pub struct Record {
    /// The function's text as it was given, and the offset of that. Empty if there was none.
    pub source: (Vec<u8>, u32),
    pub lines: Vec<String>,
    /// Sorted: the offset that each line starts at, and its index.
    starts: Vec<(u32, usize)>,
    /// By stage, and then by block.
    pub graphs: Vec<Vec<Vec<Sketch>>>,
    /// Each has its stage, its rule and its origin.
    pub rewrites: Vec<(Stage, usize, u32)>,
    pub folds: BTreeSet<(u32, u32)>,
    /// These three are by block.
    pub schedule: Vec<Vec<Row>>,
    pub allocated: Vec<Vec<Row>>,
    pub ranges: Vec<Vec<Range>>,
    pub assembly: Vec<Row>,
}

impl Record {
    pub fn line_of(&self, origin: u32) -> usize {
        self.starts[..self.starts.partition_point(|it| it.0 <= origin)].last().map_or(0, |it| it.1)
    }

    pub fn read(&mut self, module: &Module, id: GlobalId, body: &Body) {
        let (text, mut offset) = (&self.source.0, self.source.1);
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            self.starts.push((offset, self.lines.len()));
            self.lines.push(printable(line.trim_ascii_end()));
            offset += line.len() as u32;
        }
        for line in text.is_empty().then(|| module.print_function(id, body)).into_iter().flatten() {
            self.starts.extend(line.at.map(|at| (at, self.lines.len())));
            self.lines.push(line.text);
        }
        self.starts.sort_unstable();
    }

    pub fn add(&mut self, stage: Stage, view: &View) {
        let (function, name_of) = (&view.graph.function, view.name_of());
        let dump = function.dump(view.graph.facts.isa).named(&name_of);
        let log = view.graph.rewrites.log.iter().flatten().skip(self.rewrites.len());
        self.rewrites.extend(log.map(|&(rule, origin)| (stage, rule, origin)));
        let row = |&inst: &dagr_machine::Inst| (dump.inst(inst).to_string(), Some(inst.origin));
        let listing =
            || function.blocks.keys().map(|block| function.insts_of(block).iter().map(row).collect()).collect();
        match stage {
            Stage::Schedule => self.schedule = listing(),
            Stage::Allocate => self.allocated = listing(),
            _ => self.graphs.push(view.sketch(stage)),
        }
        if stage == Stage::Select {
            self.folds.extend(view.selector.folds(view.graph));
        }
        let mut blocks: Vec<_> = function.blocks.iter().map(|(block, data)| (data.insts.range(), block)).collect();
        blocks.sort_by_key(|it| (it.0.start, it.0.end));
        self.ranges.resize_with(blocks.len(), Vec::new);
        for found in &function.value_locations {
            let (insts, is_spilled) = (found.insts.range(), matches!(found.place, Operand::Spilled(_)));
            let later = blocks[blocks.partition_point(|it| it.0.end <= insts.start)..].iter();
            for (own, block) in later.take_while(|it| it.0.start < insts.end) {
                let rows = insts.start.max(own.start) - own.start..insts.end.min(own.end) - own.start;
                let (value, place) = (found.value.to_string(), dump.place(found.place).to_string());
                self.ranges[block.as_u32() as usize].push(Range { value, place, is_spilled, rows });
            }
        }
    }

    /// `offsets` says where in the text each step of the layout starts.
    pub fn printed(&mut self, text: &str, offsets: &[u32], function: &Function, layout: &Layout) {
        let (steps, mut offset) = (Vec::from_iter(layout.steps(function)), 0);
        for line in text.split_inclusive('\n') {
            let step = offsets.partition_point(|&start| start <= offset).checked_sub(1).and_then(|it| steps.get(it));
            let is_instruction = line.starts_with('\t') && !line.starts_with("\t.");
            let origin = step.filter(|_| is_instruction).map(|step| function.debug_values.origin(step.number));
            self.assembly.push((printable(dagr_emit::without_marks(line).trim_end().as_bytes()), origin));
            offset += line.len() as u32;
        }
    }
}

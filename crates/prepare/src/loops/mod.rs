//! Improves innermost loops.

mod choices;
mod counters;

use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, Cfg, Op, Value, refill};

use crate::Flow;
use crate::edit::Editor;

/// A loop with one way in and one way back.
struct Loop<'a> {
    /// Ranks, the header first.
    members: &'a [u32],
    header: Block,
    before: Block,
    latch: Block,
    /// The edges from those two to the header, in the body's.
    entry: usize,
    back: usize,
}

/// What is known of a value of the loop that is being looked at.
#[derive(Clone, Copy, Default)]
struct Note {
    /// The rank of the loop's header. The function's entry is none.
    header: u32,
    /// The parameters of the header that it depends on, as bits, and by how many cycles.
    sources: u32,
    depth: u32,
    /// The counter that it is a constant away from.
    counter: Option<Value>,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub(crate) struct Improver {
    notes: Vec<Note>,
}

impl Improver {
    /// An address can multiply its index by powers of two up to `max_scale`.
    pub fn run(&mut self, editor: &mut Editor, flow: &Flow, max_scale: u8) {
        let cfg = editor.cfg;
        self.notes.clear();
        for members in flow.innermost_loops() {
            let Some(it) = Loop::new(editor.body, cfg, members) else { continue };
            if self.notes.is_empty() {
                refill(&mut self.notes, editor.body.values.len(), Note::default());
            }
            self.notes.resize(editor.body.values.len(), Note::default());
            let has_choices = self.survey(editor.body, cfg, &it);
            let choices = if has_choices { choices::find(editor.body, cfg, &it, &mut self.notes) } else { Vec::new() };
            counters::scale(editor, &it, &mut self.notes, max_scale);
            // Last first, so that each is still in the block where it was found.
            choices.into_iter().rev().for_each(|(block, select)| choices::branch(editor, block, select));
        }
    }

    /// Starts a note for each value of the loop, and tells whether one is a select.
    fn survey(&mut self, body: &Body, cfg: &Cfg, it: &Loop) -> bool {
        let mut has_choices = false;
        for block in it.blocks(cfg) {
            for &value in body.params_of(block).iter().chain(body.insts_of(block)) {
                self.notes[value.index()] = Note { header: it.members[0], ..Note::default() };
                has_choices |= body[value].op == Op::Select;
            }
        }
        has_choices
    }
}

impl<'a> Loop<'a> {
    fn new(body: &Body, cfg: &Cfg, members: &'a [u32]) -> Option<Self> {
        let &[before, latch] = cfg.predecessors(members[0]) else { return None };
        let [header, before, latch] = [members[0], before, latch].map(|rank| cfg.order[rank as usize]);
        let edge = |from: Block| {
            let is_plain = matches!(body[body.terminator(from)].op, Op::Jump | Op::Branch);
            body.blocks[from].edges.range().find(|&edge| is_plain && body.edges[edge].target == header)
        };
        Some(Self { members, header, before, latch, entry: edge(before)?, back: edge(latch)? })
    }

    fn blocks(&self, cfg: &Cfg) -> impl Iterator<Item = Block> {
        self.members.iter().map(|&rank| cfg.order[rank as usize])
    }

    /// `None` for a value from outside.
    fn note(&self, notes: &[Note], value: Value) -> Option<Note> {
        notes.get(value.index()).copied().filter(|note| note.header == self.members[0])
    }
}

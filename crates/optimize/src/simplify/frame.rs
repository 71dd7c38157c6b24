//! The state of copying one function: the one that is being simplified, or a callee that is being inlined into it.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use dagr_ir::{Block, Body, DebugCopier, Type, Value, refill};

use crate::analysis::survey::{Survey, Temperature};
use crate::builder::{Builder, Label, Values};

/// What the values and the blocks of the source have become.
#[derive(Default)]
pub struct ValueMap {
    values: Vec<PackedOption<Value>>,
    blocks: Vec<CopiedBlock>,
}

#[derive(Clone, Copy, Default)]
struct CopiedBlock {
    /// The new block in which its code starts.
    first: PackedOption<Block>,
    /// For a landing pad, where an inlined `resume` goes: just after the `landingpad` instruction.
    resumed: Option<Label>,
}

impl ValueMap {
    #[inline]
    pub fn get(&self, old: Value) -> Option<Value> {
        self.values[old.index()].expand()
    }

    #[inline]
    pub fn insert(&mut self, old: Value, new: Value) {
        self.values[old.index()] = new.into();
    }
}

/// Where an exception goes that leaves a callee which is inlined at an `invoke`.
#[derive(Clone)]
pub struct Handler {
    pub pad: Label,
    /// It takes `args`, and then the exception.
    pub resumed: Label,
    pub args: Values,
    pub exception_type: Type,
    /// The callee's own landing pads must catch these too.
    pub clauses: Values,
    pub is_cleanup: bool,
}

pub struct Frame<'s> {
    pub source: &'s Body,
    pub survey: &'s Survey,
    pub map: ValueMap,
    pub debug: DebugCopier,
    /// That of the source's first block. The others follow it.
    first_label: Label,
    /// Where an inlined callee returns to. It takes the result, or the members of a small aggregate.
    pub continuation: Option<Label>,
    pub handler: Option<Handler>,
    /// That of the call which is being inlined.
    pub temperature: Temperature,
    /// The static allocas of an inlined callee that no marker gives a lifetime.
    pub unmarked_allocas: Values,
}

impl<'s> Frame<'s> {
    pub fn new(
        builder: &mut Builder,
        source: &'s Body,
        survey: &'s Survey,
        debug: DebugCopier,
        mut map: ValueMap,
    ) -> Self {
        refill(&mut map.values, source.values.len(), PackedOption::default());
        refill(&mut map.blocks, source.block_count(), CopiedBlock::default());
        let first_label = builder.new_labels(source.block_count());
        Self {
            source,
            survey,
            map,
            debug,
            first_label,
            continuation: None,
            handler: None,
            temperature: Temperature::Ordinary,
            unmarked_allocas: Values::new(),
        }
    }

    pub fn is_inlined(&self) -> bool {
        self.continuation.is_some()
    }

    #[inline]
    pub fn label(&self, block: Block) -> Label {
        Label::new(self.first_label.index() + block.index())
    }

    /// Notes that the code of a block of the source starts in `new_block`.
    pub fn enter(&mut self, block: Block, new_block: Block) {
        let copied = &mut self.map.blocks[block.index()];
        if copied.first.is_none() {
            copied.first = new_block.into();
            self.debug.enter_block(block);
        }
    }

    /// `None` for a block that has not been copied.
    pub fn first_block_of(&self, block: Block) -> Option<Block> {
        self.map.blocks[block.index()].first.expand()
    }

    pub fn resume_label(&mut self, builder: &mut Builder, pad: Block) -> Label {
        *self.map.blocks[pad.index()].resumed.get_or_insert_with(|| builder.new_labels(1))
    }

    pub fn resume_label_if_any(&self, block: Block) -> Option<Label> {
        self.map.blocks[block.index()].resumed
    }
}

//! Block duplication with SSA repair, for jump threading and the loop passes.
//!
//! A value that a copied block defines gets several definitions. So each that is used in another block is first demoted
//! to an alloca, which leaves the block self-contained and free to be copied. `mem2reg` then rebuilds SSA form.
//! Several blocks that are always copied together are a *region*, within which nothing is demoted.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use dagr_ir::{
    Access, Align, Block, Body, Edge, FunctionFlags, FunctionHints, Groups, Inst, Op, Record, Span, Type, Value,
};
use dagr_prepare::Mem2Reg;
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;

/// Whether a block may be copied at all.
pub fn can_duplicate(body: &Body, block: Block) -> bool {
    // `mem2reg` promotes no aggregates.
    let mut values = body.params_of(block).iter().chain(body.insts_of(block));
    can_duplicate_in_region(body, block) && values.all(|&value| !body[value].ty.is_compound())
}

/// The same for a block of a region, which an aggregate seldom leaves.
pub fn can_duplicate_in_region(body: &Body, block: Block) -> bool {
    let is_copyable = |&inst: &Value| match body[inst].op {
        Op::Call(index) => {
            let call = &body.calls[index as usize];
            // Assembly may define labels.
            let is_assembly = body.operands_of(inst).last().is_some_and(|&it| matches!(body[it].op, Op::Assembly(_)));
            !is_assembly
                && !call.hints.intersects(FunctionHints::NO_DUPLICATE | FunctionHints::CONVERGENT)
                && !call.flags.contains(FunctionFlags::RETURNS_TWICE)
        }
        Op::Alloca { .. } | Op::LandingPad { .. } => false,
        Op::Jump | Op::Branch | Op::Switch => true,
        op => !op.is_terminator(),
    };
    let is_storable = |&value: &Value| {
        let ty = body[value].ty;
        ty == Type::VOID || ty.is_numeric() || ty.is_compound()
    };
    block != Block::ENTRY
        && body.blocks[block].label.is_none()
        && body.insts_of(block).iter().all(is_copyable)
        && body.params_of(block).iter().chain(body.insts_of(block)).all(is_storable)
}

pub struct Duplicator {
    /// The allocas that stand for demoted values.
    slots: Vec<Value>,
    copies: FxHashMap<Value, Value>,
    debug_records: Groups<Record>,
}

impl Duplicator {
    /// Prepares blocks to be copied. [`can_duplicate`] must hold of each, and the function may not call `setjmp`.
    pub fn new(function: &mut Function, blocks: &[Block]) -> Self {
        let regions: Vec<_> = blocks.iter().map(std::slice::from_ref).collect();
        Self::for_regions(function, &regions)
    }

    /// Prepares regions that share no block. Each is in reverse postorder, and is entered only at its first block.
    pub fn for_regions(function: &mut Function, regions: &[&[Block]]) -> Self {
        let mut demoter = Demoter::new(&function.body, regions);
        for &block in &function.cfg.order {
            demoter.reload_operands(&mut function.body, block);
        }
        let slots = demoter.store_definitions(&mut function.body, &regions.concat());
        let debug_records = function.body.debug.records_by_block(function.body.block_count());
        Self { slots, copies: FxHashMap::default(), debug_records }
    }

    /// Copies a region, and returns the copy of each block. Edges within the region lead to the copies.
    pub fn copy_region(&mut self, body: &mut Body, region: &[Block]) -> FxHashMap<Block, Block> {
        self.copies.clear();
        let copies: FxHashMap<_, _> = region.iter().map(|&block| (block, self.copy_blocks(body, &[block]))).collect();
        for block in region {
            for edge in &mut body.edges[body.blocks[copies[block]].edges.range()] {
                edge.target = copies.get(&edge.target).copied().unwrap_or(edge.target);
            }
        }
        copies
    }

    /// Makes one block that does what a path of prepared blocks does, and returns it. It has parameters like those of
    /// the first, and the terminator and the successors of the last. The caller leads edges to it that take that path.
    pub fn copy_path(&mut self, body: &mut Body, path: &[Block]) -> Block {
        self.copies.clear();
        self.copy_blocks(body, path)
    }

    fn copy_blocks(&mut self, body: &mut Body, path: &[Block]) -> Block {
        let copy = body.new_block();
        let mut params = Vec::new();
        for position in body.blocks[path[0]].params.range() {
            params.push(self.copy_value(body, body.order[position]));
        }
        body.blocks[copy].params = Span::append(&mut body.order, params);

        let mut insts = Vec::new();
        for (index, &block) in path.iter().enumerate() {
            let next = path.get(index + 1);
            let mut positions = body.blocks[block].insts.range();
            if next.is_some() {
                positions.next_back();
            }
            for position in positions {
                insts.push(self.copy_value(body, body.order[position]));
            }
            self.copy_debug_records(body, block, copy);
            if let Some(&next) = next {
                self.pass_arguments(body, block, next);
            }
        }
        body.set_insts(copy, &insts);

        let first_edge = body.edges.len();
        for index in body.blocks[path[path.len() - 1]].edges.range() {
            let edge = body.edges[index];
            let args = self.copy_operands(body, edge.args);
            body.edges.push(Edge { args, ..edge });
        }
        body.blocks[copy].edges = Span::new(first_edge, body.edges.len());
        copy
    }

    fn copy_debug_records(&self, body: &mut Body, from: Block, to: Block) {
        if self.debug_records.items().is_empty() {
            return;
        }
        for &record in self.debug_records.of(from.index()) {
            let values = record.values.map(|value| Some(self.copy_of(value?)));
            body.debug.records.push(Record { block: to, values, ..record });
        }
    }

    fn pass_arguments(&mut self, body: &Body, from: Block, to: Block) {
        let edge = *body.edges_of(from).iter().find(|edge| edge.target == to).expect("it is a path");
        let args: Vec<_> = body.args_of(edge).iter().map(|&arg| self.copy_of(arg)).collect();
        self.copies.extend(body.params_of(to).iter().copied().zip(args));
    }

    fn copy_of(&self, value: Value) -> Value {
        self.copies.get(&value).copied().unwrap_or(value)
    }

    fn copy_operands(&self, body: &mut Body, operands: Span) -> Span {
        let start = body.operands.len();
        for position in operands.range() {
            body.operands.push(self.copy_of(body.operands[position]));
        }
        Span::new(start, body.operands.len())
    }

    fn copy_value(&mut self, body: &mut Body, value: Value) -> Value {
        let mut inst = Inst { operands: self.copy_operands(body, body[value].operands), ..body[value] };
        if let Op::Call(index) = &mut inst.op {
            body.calls.push(body.calls[*index as usize]);
            *index = body.calls.len() as u32 - 1;
        }
        let copy = body.values.push(inst);
        self.copies.insert(value, copy);
        copy
    }

    /// Brings the control-flow graph up to date, and repairs SSA form.
    pub fn finish(self, cx: Context, function: &mut Function) {
        function.update_cfg();
        Mem2Reg::default().run(cx.types(), &mut function.body, &function.cfg, &self.slots, false);
    }
}

/// Demotes the values of some blocks to allocas, as LLVM's reg2mem does.
struct Demoter {
    /// For each value and each block that is to be copied, the first block of its region.
    homes: Vec<PackedOption<Block>>,
    leaders: Vec<PackedOption<Block>>,
    slots: FxHashMap<Value, Value>,
    insts: Vec<Value>,
}

impl Demoter {
    fn new(body: &Body, regions: &[&[Block]]) -> Self {
        let mut homes = vec![PackedOption::default(); body.values.len()];
        let mut leaders = vec![PackedOption::default(); body.block_count()];
        for region in regions {
            for &block in *region {
                leaders[block.index()] = region[0].into();
                for value in body.params_of(block).iter().chain(body.insts_of(block)) {
                    homes[value.index()] = region[0].into();
                }
            }
        }
        Self { homes, leaders, slots: FxHashMap::default(), insts: Vec::new() }
    }

    /// Makes a block load the values that it uses from other regions that are to be copied.
    fn reload_operands(&mut self, body: &mut Body, block: Block) {
        self.insts.clear();
        let old = body.blocks[block].insts;
        for position in old.range() {
            let inst = body.order[position];
            let at = body[inst].at;
            self.reload(body, block, body[inst].operands, at);
            if body[inst].op.is_terminator() {
                for edge in body.blocks[block].edges.range() {
                    self.reload(body, block, body.edges[edge].args, at);
                }
            }
            self.insts.push(inst);
        }
        if self.insts.len() != old.len() {
            body.set_insts(block, &self.insts);
        }
    }

    #[inline]
    fn reload(&mut self, body: &mut Body, block: Block, operands: Span, at: u32) {
        for position in operands.range() {
            let value = body.operands[position];
            let home = self.homes.get(value.index()).and_then(|home| home.expand());
            if home.is_none() || home == self.leaders[block.index()].expand() {
                continue;
            }
            let ty = body[value].ty;
            let slot = *self.slots.entry(value).or_insert_with(|| body.new_alloca(ty, Align::default(), at));
            let load = body.add(Op::Load(Access::default()), ty, &[slot], at);
            body.operands[position] = load;
            self.insts.push(load);
        }
    }

    /// Stores the demoted values at the ends of their blocks. Returns their allocas, which it puts in the entry block.
    fn store_definitions(&mut self, body: &mut Body, blocks: &[Block]) -> Vec<Value> {
        let mut slots = Vec::new();
        for &block in blocks {
            self.insts.clear();
            let at = body[body.terminator(block)].at;
            for position in body.blocks[block].params.range().chain(body.blocks[block].insts.range()) {
                let value = body.order[position];
                if let Some(slot) = self.slots.remove(&value) {
                    self.insts.push(body.add(Op::Store(Access::default()), Type::VOID, &[value, slot], at));
                    slots.push(slot);
                }
            }
            body.insert_before_terminator(block, &self.insts);
        }
        let entry = [&slots, body.insts_of(Block::ENTRY)].concat();
        body.set_insts(Block::ENTRY, &entry);
        slots
    }
}

//! What passes edit a body with. An edit appends to the body's vectors and moves a span; `simplify` compacts them.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use dagr_ir::{Align, Block, BlockData, Body, Compound, Edge, Intrinsic, Op, Span, Type, Types, Value};

use crate::function::Function;

pub trait Edit {
    /// A block with no parameters, instructions or edges.
    fn new_block(&mut self) -> Block;
    /// The caller gives each edge into the block one more argument.
    fn append_param(&mut self, block: Block, ty: Type, at: u32) -> Value;
    /// The last must be the terminator.
    fn set_insts(&mut self, block: Block, insts: &[Value]);
    fn retain_insts(&mut self, block: Block, keeps: impl FnMut(&Body, Value) -> bool);
    /// This copies the block's list of instructions, so insert all that a block gets at once.
    fn insert_before_terminator(&mut self, block: Block, insts: &[Value]);
    /// An edge with no weight.
    fn new_edge(&mut self, target: Block, args: &[Value]) -> Edge;
    /// Replaces a block's terminator by one that has no result.
    fn set_terminator(&mut self, block: Block, op: Op, operands: &[Value], edges: &[Edge]);
    /// Turns a block's terminator into a jump along one of its edges.
    fn keep_only_edge(&mut self, block: Block, position: usize);
    /// Leads a block's edges to one target to another, which has the same parameters.
    fn retarget_edges(&mut self, block: Block, old: Block, new: Block);
    fn set_operands(&mut self, value: Value, operands: &[Value]);
    /// Puts a new block on the edge with this index, and returns it.
    fn split_edge(&mut self, edge: usize, at: u32) -> Block;
    /// A new instruction, which is in no block yet.
    fn offset_address(&mut self, base: Value, offset: i64, at: u32) -> Value;
    /// A new `alloca`, which is in no block yet.
    fn new_alloca(&mut self, element: Type, align: Align, at: u32) -> Value;
    /// A new call of an intrinsic, which is in no block yet. The module need not declare it.
    fn new_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value], at: u32) -> Value;
    fn undefined(&mut self, ty: Type) -> Value;
}

impl Edit for Body {
    fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    fn append_param(&mut self, block: Block, ty: Type, at: u32) -> Value {
        let param = self.add(Op::Param, ty, &[], at);
        let start = self.order.len();
        self.order.extend_from_within(self.blocks[block].params.range());
        self.order.push(param);
        self.blocks[block].params = Span::new(start, self.order.len());
        param
    }

    fn set_insts(&mut self, block: Block, insts: &[Value]) {
        self.blocks[block].insts = Span::append(&mut self.order, insts.iter().copied());
    }

    fn retain_insts(&mut self, block: Block, mut keeps: impl FnMut(&Body, Value) -> bool) {
        let insts = self.blocks[block].insts;
        let mut end = insts.start as usize;
        for position in insts.range() {
            let inst = self.order[position];
            if keeps(self, inst) {
                self.order[end] = inst;
                end += 1;
            }
        }
        self.blocks[block].insts.end = end as u32;
    }

    fn insert_before_terminator(&mut self, block: Block, insts: &[Value]) {
        let old = self.blocks[block].insts.range();
        let terminator = self.terminator(block);
        let start = self.order.len();
        self.order.extend_from_within(old.start..old.end - 1);
        self.order.extend_from_slice(insts);
        self.order.push(terminator);
        self.blocks[block].insts = Span::new(start, self.order.len());
    }

    fn new_edge(&mut self, target: Block, args: &[Value]) -> Edge {
        Edge { target, args: Span::append(&mut self.operands, args.iter().copied()), weight: 0.0 }
    }

    fn set_terminator(&mut self, block: Block, op: Op, operands: &[Value], edges: &[Edge]) {
        let terminator = self.terminator(block);
        self[terminator].op = op;
        self.set_operands(terminator, operands);
        self.blocks[block].edges = Span::append(&mut self.edges, edges.iter().copied());
    }

    fn keep_only_edge(&mut self, block: Block, position: usize) {
        let edge = Edge { weight: 0.0, ..self.edges_of(block)[position] };
        self.set_terminator(block, Op::Jump, &[], &[edge]);
    }

    fn retarget_edges(&mut self, block: Block, old: Block, new: Block) {
        for edge in &mut self.edges[self.blocks[block].edges.range()] {
            if edge.target == old {
                edge.target = new;
            }
        }
    }

    fn set_operands(&mut self, value: Value, operands: &[Value]) {
        self[value].operands = Span::append(&mut self.operands, operands.iter().copied());
    }

    fn split_edge(&mut self, edge: usize, at: u32) -> Block {
        let old = self.edges[edge];
        let block = self.new_block();
        let jump = self.add(Op::Jump, Type::VOID, &[], at);
        self.set_insts(block, &[jump]);
        // Edges of one block may share their arguments, and those of two blocks may not.
        let start = self.operands.len();
        self.operands.extend_from_within(old.args.range());
        let onward = Edge { args: Span::new(start, self.operands.len()), weight: 0.0, ..old };
        self.blocks[block].edges = Span::append(&mut self.edges, [onward]);
        self.edges[edge] = Edge { target: block, args: Span::default(), ..old };
        block
    }

    fn offset_address(&mut self, base: Value, offset: i64, at: u32) -> Value {
        self.add(Op::Address(offset), self[base].ty, &[base], at)
    }

    fn new_alloca(&mut self, element: Type, align: Align, at: u32) -> Value {
        let one = self.int(Type::I32, 1, at);
        self.add(Op::Alloca { element, align }, Type::PTR, &[one], at)
    }

    fn new_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value], at: u32) -> Value {
        let no_declaration = self.undefined(Type::PTR);
        let inst = self.add(Op::Intrinsic(intrinsic), ty, args, at);
        self.operands.push(no_declaration);
        self[inst].operands.end += 1;
        inst
    }

    fn undefined(&mut self, ty: Type) -> Value {
        self.constant(Op::Undefined, ty, 0)
    }
}

/// The type of an array of bytes.
pub fn byte_array(types: &Types, length: u64) -> Type {
    types.intern(Compound::Array { element: Type::I8, length })
}

/// Replaces all uses of some values by others. There are no use lists, so one scan serves a whole batch.
pub struct Substitution {
    replacements: Vec<PackedOption<Value>>,
}

impl Substitution {
    /// It can replace the values that the body has now.
    pub fn new(body: &Body) -> Self {
        Self { replacements: vec![PackedOption::default(); body.values.len()] }
    }

    pub fn insert(&mut self, old: Value, new: Value) {
        self.replacements[old.index()] = Some(self.resolve(new)).into();
    }

    /// What stands for a value in the end.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.replacements.get(value.index()).and_then(|next| next.expand()) {
            value = next;
        }
        value
    }

    /// The instructions that were replaced stay in their blocks, unless the caller removes them.
    pub fn apply(&self, function: &mut Function) {
        let body = &mut function.body;
        // Operands that nothing refers to any more may be replaced too.
        for operand in &mut body.operands {
            *operand = self.resolve(*operand);
        }
        body.debug.map_values(|value| self.resolve(value));
    }
}

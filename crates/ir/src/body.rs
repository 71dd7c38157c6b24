//! The contents of one definition: a function's blocks in SSA form, or a variable's initializer.
//!
//! Blocks have parameters in place of phis, and edges pass arguments to them.

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::{
    Assembly, Block, BodyDebug, Call, Cast, Flags, FunctionFlags, GlobalId, Inst, Module, Op, ParamAttributes, Span,
    Type, Types, Value,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// In [`Body::order`]. Those of the entry block are the function's.
    pub params: Span,
    /// In [`Body::order`]. The last is the only terminator.
    pub insts: Span,
    /// In [`Body::edges`].
    pub edges: Span,
    /// Set if the block's address is taken.
    pub label: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: Block,
    /// In [`Body::operands`], one for each parameter of the target. Edges between the same blocks may share them.
    pub args: Span,
    /// How often it is taken, relative to its neighbours, or zero where the input does not say.
    pub weight: f32,
}

impl Edge {
    /// An edge with no arguments yet, and no weight.
    #[inline]
    pub fn to(target: Block) -> Self {
        Self { target, args: Span::default(), weight: 0.0 }
    }
}

/// An edit appends to the vectors and moves a span, so they may hold entries that nothing refers to.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub order: Vec<Value>,
    pub operands: Vec<Value>,
    pub edges: Vec<Edge>,
    pub calls: Vec<Call>,
    pub attributes: Vec<ParamAttributes>,
    pub assembly: Vec<Assembly>,
    pub words: Vec<u64>,
    pub bytes: Vec<u8>,
    pub debug: BodyDebug,
}

fn copy_map<K: EntityRef, V: Copy>(map: &mut PrimaryMap<K, V>, source: &PrimaryMap<K, V>) {
    let mut entries = Vec::from(std::mem::take(map));
    entries.clear();
    entries.extend_from_slice(source.values().as_slice());
    *map = entries.into();
}

impl Index<Value> for Body {
    type Output = Inst;
    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl IndexMut<Value> for Body {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value]
    }
}

impl Body {
    /// The offset of the first value that [points into a segment](Type::is_segment_pointer).
    pub fn find_segment_pointer(&self) -> Option<u32> {
        self.values.values().find(|value| value.ty.is_segment_pointer()).map(|value| value.at)
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.blocks.clear();
        self.order.clear();
        self.operands.clear();
        self.edges.clear();
        self.calls.clear();
        self.attributes.clear();
        self.assembly.clear();
        self.words.clear();
        self.bytes.clear();
        self.debug.clear();
    }

    /// The constant that the name of a global stands for.
    #[inline]
    pub(crate) fn address_of(&mut self, module: &Module, id: GlobalId, ty: Type, at: u32) -> Value {
        let Some(address) = module.globals.get(id).and_then(|global| global.absolute_address) else {
            return self.constant(Op::Global(id), ty, at);
        };
        let number = self.int(module.types.data_layout.index_type(), address, at);
        let pointer = self.add(Op::Cast(Cast::IntToPtr), ty, &[number], at);
        self[pointer].flags = Flags::CONSTANT;
        pointer
    }

    /// Unlike the derived `clone_from`, it keeps the buffers.
    pub fn copy_from(&mut self, source: &Self) {
        let Self { values, blocks, order, operands, edges, calls, attributes, assembly, words, bytes, debug } = source;
        copy_map(&mut self.values, values);
        copy_map(&mut self.blocks, blocks);
        self.order.clone_from(order);
        self.operands.clone_from(operands);
        self.edges.clone_from(edges);
        self.calls.clone_from(calls);
        self.attributes.clone_from(attributes);
        self.assembly.clone_from(assembly);
        self.words.clone_from(words);
        self.bytes.clone_from(bytes);
        self.debug.clone_from(debug);
    }

    #[inline]
    pub fn operands_of(&self, value: Value) -> &[Value] {
        &self.operands[self[value].operands.range()]
    }

    #[inline]
    pub fn params_of(&self, block: Block) -> &[Value] {
        &self.order[self.blocks[block].params.range()]
    }

    #[inline]
    pub fn insts_of(&self, block: Block) -> &[Value] {
        &self.order[self.blocks[block].insts.range()]
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.order[self.blocks[block].insts.end as usize - 1]
    }

    #[inline]
    pub fn edges_of(&self, block: Block) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline]
    pub fn args_of(&self, edge: Edge) -> &[Value] {
        &self.operands[edge.args.range()]
    }

    #[inline]
    pub fn is_constant(&self, value: Value) -> bool {
        self[value].flags.contains(Flags::CONSTANT)
    }

    /// The value of a scalar integer constant that fits, sign-extended.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        match self[value].op {
            Op::Int(number) => Some(number),
            Op::Zero if self[value].ty.is_scalar_int() => Some(0),
            _ => None,
        }
    }

    /// The global that a constant is the address of, whatever its type was cast to.
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        match (self[value].op, self.operands_of(value)) {
            (Op::Global(id), _) => Some(id),
            (Op::Cast(Cast::Bitcast) | Op::Address(0), &[source]) if self.is_constant(value) => self.as_global(source),
            _ => None,
        }
    }

    /// 64 bits of a scalar constant, counting from its lowest. Those beyond its type are arbitrary.
    pub fn word_of(&self, value: Value, index: usize) -> Option<u64> {
        match self[value].op {
            Op::Int(number) if index == 0 => Some(number as u64),
            Op::Int(number) => Some((number >> 63) as u64),
            Op::Float(bits) => Some(bits),
            Op::Words(words) => self.words[words.range()].get(index).copied(),
            Op::Zero | Op::Undefined => Some(0),
            _ => None,
        }
    }

    /// Adds a value, and leaves it to the caller to put it in a block.
    #[inline]
    pub fn add(&mut self, op: Op, ty: Type, operands: &[Value], at: u32) -> Value {
        let operands = Span::append(&mut self.operands, operands.iter().copied());
        self.values.push(Inst::new(op, ty, operands, at))
    }

    #[inline]
    pub fn constant(&mut self, op: Op, ty: Type, at: u32) -> Value {
        self.values.push(Inst { flags: Flags::CONSTANT, ..Inst::new(op, ty, Span::default(), at) })
    }

    /// An integer constant, truncated to its type.
    #[inline]
    pub fn int(&mut self, ty: Type, number: i64, at: u32) -> Value {
        self.constant(Op::Int(sign_extend(number, ty.bits())), ty, at)
    }

    /// Gives edges the weights of a profile, if it has one for each.
    pub(crate) fn set_branch_weights(&mut self, edges: Span, weights: &[i64]) {
        /// A weight of zero would mean that none is known.
        const NEVER_TAKEN: f32 = 0.5;
        if edges.len() != weights.len() {
            return;
        }
        for (edge, &weight) in self.edges[edges.range()].iter_mut().zip(weights) {
            edge.weight = (weight as u32 as f32).max(NEVER_TAKEN);
        }
    }

    /// An integer constant of any width, from its words, which are truncated to its type.
    pub fn wide_int(&mut self, ty: Type, mut words: Vec<u64>, at: u32) -> Value {
        words.resize(ty.bits().div_ceil(64) as usize, 0);
        let top = words.len() - 1;
        words[top] = sign_extend(words[top] as i64, ty.bits() - 64 * top as u32) as u64;
        let low = words[0] as i64;
        let fits_in_word = words[1..].iter().all(|&word| word as i64 == low >> 63);
        let op = if fits_in_word { Op::Int(low) } else { Op::Words(Span::append(&mut self.words, words)) };
        self.constant(op, ty, at)
    }

    /// Whether two values are one, or are constants with the same structure.
    pub fn are_same(&self, a: Value, b: Value) -> bool {
        if a == b {
            return true;
        }
        // A reader asks while the operands of phis are still elsewhere, so only those of constants may be looked at.
        if !self.is_constant(a) || !self.is_constant(b) {
            return false;
        }
        let is_same_op = match (self[a].op, self[b].op) {
            (Op::Words(a), Op::Words(b)) => self.words[a.range()] == self.words[b.range()],
            (Op::Bytes(a), Op::Bytes(b)) => self.bytes[a.range()] == self.bytes[b.range()],
            (a, b) => a == b,
        };
        let (left, right) = (self.operands_of(a), self.operands_of(b));
        is_same_op && left.len() == right.len() && left.iter().zip(right).all(|(&a, &b)| self.are_same(a, b))
    }

    /// As [`as_int`](Self::as_int), and also for a vector with one value in all lanes.
    pub fn uniform_int(&self, value: Value) -> Option<i64> {
        match self[value].op {
            Op::Int(number) => Some(number),
            Op::Zero => Some(0),
            Op::Splat | Op::Aggregate => {
                let mut lanes = self.operands_of(value).iter().map(|&lane| self.as_int(lane));
                let first = lanes.next()??;
                if lanes.all(|lane| lane == Some(first)) { Some(first) } else { None }
            }
            _ => None,
        }
    }

    /// The member that the constant `indices` of an `extractvalue` or an `insertvalue` lead to.
    pub fn member_type(&self, types: &Types, aggregate: Type, indices: &[Value]) -> Option<Type> {
        let mut ty = aggregate;
        for &index in indices {
            (ty, _) = types.member(ty, self.as_int(index)? as u64)?;
        }
        Some(ty)
    }

    /// Whether it makes a call that may return twice, so that control may come from a place that no edge shows.
    pub fn may_return_twice(&self) -> bool {
        self.calls.iter().any(|call| call.flags.contains(FunctionFlags::RETURNS_TWICE))
    }

    pub(crate) fn last_value(&self) -> Value {
        Value::new(self.values.len() - 1)
    }

    pub fn block_count(&self) -> usize {
        self.blocks.next_key().index()
    }
}

/// Extends the low `bits` of a number by their sign.
#[inline]
pub fn sign_extend(number: i64, bits: u32) -> i64 {
    let unused = i64::BITS.saturating_sub(bits);
    number << unused >> unused
}

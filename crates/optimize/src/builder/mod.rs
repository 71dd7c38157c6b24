//! The builder that `simplify` makes a function's new body with. As in the DAG, there is no worklist: each instruction
//! is folded and shared as it is made.
//!
//! Blocks are made in reverse postorder, so all that dominates an instruction has been made before it. That is enough
//! to keep the dominator tree, the available values, the conditions that hold and the contents of memory as it goes.

mod blocks;
mod conditions;
mod constants;
mod dominators;
mod fold;
mod known_bits;
mod matcher;
mod memory;
mod ranges;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use dagr_ir::{Binary, Block, Body, Cast, Flags, Inst, IntPredicate, Intrinsic, ModRef, Op, Span, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::blocks::Blocks;
pub use self::blocks::{Label, NewEdge, NewParam, Predecessors};
use self::conditions::Fact;
use self::dominators::DominatorTree;
use self::known_bits::KnownBits;
use self::memory::Memory;
use crate::analysis::alias::AliasAnalysis;
use crate::analysis::effects::memory_effects;
use crate::analysis::objects::Objects;
use crate::context::Context;
use crate::rules::{NO_FORM, form_of};

/// Folds stop when this many are under way, one inside the other.
const MAX_FOLD_DEPTH: u32 = 12;
/// How many equal instructions are tried, newest first, for one that dominates.
const MAX_CANDIDATES: usize = 8;

pub type Values = SmallVec<[Value; 4]>;

/// An instruction without side effects that is about to be made.
struct Node {
    op: Op,
    ty: Type,
    flags: Flags,
    operands: Values,
}

/// What equal instructions and equal constants have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    op: Op,
    ty: Type,
    /// A tuple is hashed without its length.
    operands: (PackedOption<Value>, PackedOption<Value>, PackedOption<Value>),
}

/// What the builder keeps for each value.
#[derive(Clone, Copy)]
struct Info {
    block: Block,
    /// For the rules.
    form: u16,
    /// One of its facts says that it equals a constant.
    has_constant_fact: bool,
    /// An estimate: the uses of the old values that have become this one.
    uses: u32,
    /// The last equal instruction that was made before it, and does not dominate it.
    previous_equal: PackedOption<Value>,
    last_fact: Option<u32>,
    known_bits: Option<u32>,
    /// How many states memory had when it was made.
    memory_position: u32,
    /// A Bloom filter of the offsets from it that have been accessed.
    accessed: u32,
}

/// It keeps its buffers between functions.
pub struct Builder<'a> {
    pub cx: Context<'a>,
    pub body: Body,
    /// The location of the instructions that are being made.
    pub at: u32,
    /// Off for an `optnone` function, whose instructions are only copied.
    pub folds: bool,
    infos: Vec<Info>,
    /// The last value that was made with each key.
    numbering: FxHashMap<Key, PackedOption<Value>>,
    blocks: Blocks,
    dominators: DominatorTree,
    facts: Vec<Fact>,
    known_bits: Vec<KnownBits>,
    objects: Objects,
    memory: Memory,
    fold_depth: u32,
}

impl<'a> Builder<'a> {
    pub fn new(cx: Context<'a>) -> Self {
        Self {
            cx,
            body: Body::default(),
            at: 0,
            folds: true,
            infos: Vec::new(),
            numbering: FxHashMap::default(),
            blocks: Blocks::default(),
            dominators: DominatorTree::default(),
            facts: Vec::new(),
            known_bits: Vec::new(),
            objects: Objects::default(),
            memory: Memory::default(),
            fold_depth: 0,
        }
    }

    /// Starts on a new version of a function, and opens its entry block. Returns the parameters.
    pub fn start(&mut self, cx: Context<'a>, source: &Body) -> Values {
        self.cx = cx;
        self.body.clear();
        self.body.values.reserve(source.order.len());
        self.body.order.reserve(source.order.len());
        self.body.operands.reserve(source.operands.len());
        self.infos.clear();
        // Clearing a table costs as much as its capacity, which one large function must not leave to all the rest.
        self.numbering.clear();
        self.numbering.shrink_to(4 * source.order.len().max(64));
        self.numbering.reserve(source.order.len());
        self.facts.clear();
        self.known_bits.clear();
        self.memory.clear();
        self.fold_depth = 0;
        let params = self.open_entry_block(source);
        self.objects.start(cx.parameters(), &self.body);
        params
    }

    #[inline]
    fn info(&self, value: Value) -> &Info {
        &self.infos[value.index()]
    }

    #[inline]
    fn info_mut(&mut self, value: Value) -> &mut Info {
        &mut self.infos[value.index()]
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.body[value].ty
    }

    /// The operation and the operands of a value, to match on.
    #[inline]
    pub fn definition(&self, value: Value) -> (Op, &[Value]) {
        (self.body[value].op, self.body.operands_of(value))
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        self.body[value].op == Op::Undefined
    }

    /// Notes that an old value with this many uses has become `value`.
    #[inline]
    pub fn add_uses(&mut self, value: Value, count: u32) {
        let info = self.info_mut(value);
        info.uses = info.uses.saturating_add(count);
    }

    fn has_one_use(&self, value: Value) -> bool {
        self.info(value).uses <= 1
    }

    fn alias_analysis(&self) -> AliasAnalysis<'_> {
        AliasAnalysis { cx: self.cx, body: &self.body, objects: &self.objects }
    }

    /// Adds a value to the body, but to no block.
    #[inline]
    fn push_value(&mut self, inst: Inst, operands: &[Value], form: u16) -> Value {
        let start = self.body.operands.len();
        for &operand in operands {
            self.body.operands.push(operand);
        }
        let operands = Span::new(start, self.body.operands.len());
        let value = self.body.values.push(Inst { operands, ..inst });
        self.describe(value, form);
        value
    }

    /// Gives the newest value its entry in `infos`. Debug records may have added constants before it.
    #[inline]
    fn describe(&mut self, value: Value, form: u16) {
        let info = Info {
            block: self.blocks.current,
            form,
            has_constant_fact: false,
            uses: 0,
            previous_equal: None.into(),
            last_fact: None,
            known_bits: None,
            memory_position: self.memory.position(),
            accessed: 0,
        };
        while self.infos.len() <= value.index() {
            self.infos.push(info);
        }
    }

    /// An instruction at the current location, whose operands are still to be given.
    #[inline]
    pub fn blank(&self, op: Op, ty: Type) -> Inst {
        Inst::new(op, ty, Span::default(), self.at)
    }

    /// Appends an instruction to the current block, and leaves the state of memory to the caller.
    #[inline]
    fn append(&mut self, inst: Inst, operands: &[Value], form: u16) -> Value {
        let value = self.push_value(Inst { at: self.at, ..inst }, operands, form);
        self.body.order.push(value);
        self.objects.add(&self.body, value);
        value
    }

    /// Appends an instruction just as it is.
    pub fn emit(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let value = self.append(inst, operands, NO_FORM);
        if memory_effects(self.cx.module, &self.body, value).contains(ModRef::WRITE) {
            self.record_write(value);
        }
        value
    }

    /// Appends a call of an intrinsic that the module need not declare.
    pub fn emit_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        let mut operands = Values::from_slice(args);
        operands.push(self.undefined(Type::PTR));
        self.emit(self.blank(Op::Intrinsic(intrinsic), ty), &operands)
    }

    /// Makes an instruction that has no side effects, or gives a value that is as good.
    pub fn add(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let mut node = Node { op, ty, flags, operands: Values::from_slice(operands) };
        if self.folds && self.fold_depth < MAX_FOLD_DEPTH {
            self.fold_depth += 1;
            let folded = self.fold(&mut node);
            self.fold_depth -= 1;
            if let Some(value) = folded {
                return value;
            }
        }
        self.share(Inst { flags: node.flags, ..self.blank(node.op, node.ty) }, &node.operands)
    }

    /// Global value numbering: gives an equal instruction that dominates, or else appends this one.
    pub fn share(&mut self, inst: Inst, operands: &[Value]) -> Value {
        let form = form_of(inst.op, inst.ty, self.type_of(operands[0]));
        let Some(key) = Key::new(inst.op, inst.ty, operands) else { return self.append(inst, operands, form) };
        let entry = self.numbering.entry(key).or_default();
        let newest = entry.expand();
        let candidates = std::iter::successors(newest, |value| self.infos[value.index()].previous_equal.expand());
        let dominates = |value: &Value| self.dominators.dominates(self.infos[value.index()].block, self.blocks.current);
        if let Some(equal) = candidates.take(MAX_CANDIDATES).find(dominates) {
            // It now stands for both, so it may promise only what both did.
            let shared = &mut self.body[equal];
            shared.flags &= inst.flags;
            shared.hints = self.cx.module.common_hints(shared.hints, inst.hints);
            return self.refine(equal);
        }
        *entry = self.body.values.next_key().into();
        let value = self.append(inst, operands, form);
        self.info_mut(value).previous_equal = newest.into();
        value
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.add(Op::Binary(op), self.type_of(left), Flags::empty(), &[left, right])
    }

    pub fn binary_with(&mut self, op: Binary, left: Value, number: i64) -> Value {
        let right = self.int(self.type_of(left), number);
        self.binary(op, left, right)
    }

    /// Compares two scalars.
    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.add(Op::ICmp(predicate), Type::I1, Flags::empty(), &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.add(Op::Select, self.type_of(if_true), Flags::empty(), &[condition, if_true, if_false])
    }

    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty { value } else { self.add(Op::Cast(cast), ty, Flags::empty(), &[value]) }
    }

    /// Truncates an integer, or widens it by `extension`.
    pub fn resize(&mut self, extension: Cast, value: Value, ty: Type) -> Value {
        let cast = if ty.bits() < self.type_of(value).bits() { Cast::Trunc } else { extension };
        self.cast(cast, value, ty)
    }

    pub fn offset_address(&mut self, base: Value, offset: i64, flags: Flags) -> Value {
        self.add(Op::Address(offset), self.type_of(base), flags, &[base])
    }

    /// Takes one member out of a struct or an array.
    pub fn extract(&mut self, aggregate: Value, index: u64) -> Value {
        let (ty, _) = self.cx.types().member(self.type_of(aggregate), index).expect("it has that member");
        let index = self.int(Type::I32, index as i64);
        self.add(Op::ExtractValue, ty, Flags::empty(), &[aggregate, index])
    }

    /// Makes a struct or an array of its members.
    pub fn assemble(&mut self, ty: Type, members: &[Value]) -> Value {
        let mut aggregate = self.undefined(ty);
        for (index, &member) in (0..).zip(members) {
            let index = self.int(Type::I32, index);
            aggregate = self.add(Op::InsertValue, ty, Flags::empty(), &[aggregate, member, index]);
        }
        aggregate
    }
}

impl Key {
    /// `None` if there are too many operands.
    #[inline]
    fn new(op: Op, ty: Type, operands: &[Value]) -> Option<Self> {
        let op = if let Op::Call(_) = op { Op::Call(0) } else { op };
        let none = PackedOption::default();
        let operands = match *operands {
            [] => [none; 3],
            [a] => [a.into(), none, none],
            [a, b] if is_commutative(op) && b < a => [b.into(), a.into(), none],
            [a, b] => [a.into(), b.into(), none],
            [a, b, c] => [a.into(), b.into(), c.into()],
            _ => return None,
        };
        Some(Self { op, ty, operands: operands.into() })
    }
}

/// Whether the first two operands may change places.
#[inline]
fn is_commutative(op: Op) -> bool {
    use Binary::*;
    matches!(
        op,
        Op::Binary(Add | Mul | And | Or | Xor | FAdd | FMul)
            | Op::ICmp(IntPredicate::Eq | IntPredicate::Ne)
            | Op::Intrinsic(Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin | Intrinsic::UMax)
    )
}

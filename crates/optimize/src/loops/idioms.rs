//! Loop idiom recognition: a loop that fills memory with one byte, or copies between distinct objects, becomes a
//! `memset` or a `memcpy` before it. Loop deletion then removes what is left.

use dagr_ir::{Binary, Block, Body, Cast, Flags, FunctionHints, IntPredicate, Intrinsic, Op, Type, Value};

use super::forest::Loop;
use super::induction::{CountedLoop, Definitions, Induction};
use super::preheaders;
use crate::analysis::alias::{Alias, AliasAnalysis, Location};
use crate::analysis::effects::{always_continues, memory_effects};
use crate::analysis::objects::Objects;
use crate::analysis::pointers::{store_size, strip_offsets};
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;
use crate::sequence::Sequence;

/// The functions that the new calls may lead to.
const LIBRARY_FUNCTIONS: [&[u8]; 3] = [b"memset", b"memcpy", b"memmove"];

struct Idiom {
    counted: CountedLoop,
    store: Value,
    block: Block,
    /// The store comes before the exit test, so it runs once more than that lets the loop go on.
    precedes_test: bool,
    element_size: i64,
    destination: Strided,
    source: Source,
}

enum Source {
    Byte(Value),
    ConstantByte(u8),
    Memory(Strided),
}

/// An address that moves on by the same number of bytes in each iteration.
#[derive(Clone, Copy)]
struct Strided {
    induction: Induction,
    /// Unless the induction variable is the pointer itself: the base that it indexes, its scale, and its extension.
    indexing: Option<(Value, i64, Cast)>,
    offset: i64,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let is_library = LIBRARY_FUNCTIONS.contains(&&*cx.module.globals[cx.id].name);
    if is_library || cx.attributes().hints.contains(FunctionHints::NO_BUILTIN_CALLS) {
        return false;
    }
    let Some(loops) = preheaders::insert(function) else { return false };
    let definitions = Definitions::of(function);
    let mut idioms: Vec<_> =
        loops.inner_first(&function.cfg).filter_map(|this| recognize(cx, &function.body, &definitions, this)).collect();
    if idioms.iter().any(|idiom| matches!(idiom.source, Source::Memory(_))) {
        let objects = Objects::of(cx.parameters(), function);
        let aliases = AliasAnalysis { cx, body: &function.body, objects: &objects };
        idioms.retain(|idiom| match idiom.source {
            Source::Memory(source) => aliases.alias(&source.object(), &idiom.destination.object()) == Alias::No,
            _ => true,
        });
    }
    for idiom in &idioms {
        replace(cx, &mut function.body, idiom);
    }
    !idioms.is_empty()
}

fn recognize(cx: Context, body: &Body, definitions: &Definitions, this: Loop) -> Option<Idiom> {
    let counted = CountedLoop::find(body, definitions, this)?;
    if !counted.is_countable(cx, body) || !this.has_one_exit(body) {
        return None;
    }
    let mut load = None;
    let mut store = None;
    for block in this.blocks() {
        for &inst in body.insts_of(block) {
            match body[inst].op {
                Op::Load(access) if access.is_plain() && load.is_none() => load = Some(inst),
                Op::Store(access) if access.is_plain() && store.is_none() => store = Some(inst),
                Op::Jump | Op::Branch | Op::Switch => {}
                _ if memory_effects(cx.module, body, inst).is_empty() && always_continues(cx.module, body, inst) => {}
                _ => return None,
            }
        }
    }
    let store = store?;
    let block = definitions.block(store);
    let rank = this.cfg.rank(block);
    let &[stored, address] = body.operands_of(store) else { return None };
    let ty = body[stored].ty;
    let element_size = store_size(cx.types(), ty) as i64;
    let is_whole_bytes = ty.is_numeric() && i64::from(cx.types().total_bits(ty)) == 8 * element_size;
    if !is_whole_bytes || !this.cfg.dominates(rank, this.latch_dominator()) {
        return None;
    }

    let consecutive = |address: Value| {
        let strided = Strided::of(cx, body, &counted, address)?;
        let is_base_invariant = strided.indexing.is_none_or(|(base, ..)| definitions.is_invariant(this, base));
        if is_base_invariant && strided.stride() == Some(element_size) { Some(strided) } else { None }
    };
    let source = match load {
        Some(load) if load == stored => Source::Memory(consecutive(body.operands_of(load)[0])?),
        Some(_) => return None,
        None if ty == Type::I8 && definitions.is_invariant(this, stored) => Source::Byte(stored),
        None => Source::ConstantByte(repeated_byte(body, stored, element_size as usize)?),
    };
    let precedes_test = rank <= this.cfg.rank(counted.test_block);
    Some(Idiom { counted, store, block, precedes_test, element_size, destination: consecutive(address)?, source })
}

fn repeated_byte(body: &Body, value: Value, size: usize) -> Option<u8> {
    let bytes = match body[value].op {
        Op::Zero => return Some(0),
        Op::Int(_) | Op::Float(_) => body.word_of(value, 0)?.to_le_bytes(),
        _ => return None,
    };
    if bytes.get(..size)?.iter().all(|&byte| byte == bytes[0]) { Some(bytes[0]) } else { None }
}

impl Strided {
    fn of(cx: Context, body: &Body, counted: &CountedLoop, address: Value) -> Option<Self> {
        let current = |value: Value| counted.induction(body, value).filter(|induction| induction.param == value);
        let (pointer, offset) = strip_offsets(body, address);
        if body[pointer].ty != Type::PTR {
            return None;
        }
        let (Op::Address(0), &[base, index, scale]) = (body[pointer].op, body.operands_of(pointer)) else {
            return Some(Self { induction: current(pointer)?, indexing: None, offset });
        };
        let (induction, extension) = match body[index].op {
            _ if body[index].ty != cx.layout().index_type() => return None,
            Op::Cast(extension @ (Cast::SExt | Cast::ZExt)) => {
                let induction = current(body.operands_of(index)[0])?;
                if may_wrap(body, counted, &induction, index) {
                    return None;
                }
                (induction, extension)
            }
            _ => (current(index)?, Cast::ZExt),
        };
        Some(Self { induction, indexing: Some((base, body.as_int(scale)?, extension)), offset })
    }

    fn stride(&self) -> Option<i64> {
        self.induction.step.checked_mul(self.indexing.map_or(1, |(_, scale, _)| scale))
    }

    fn object(&self) -> Location {
        Location::around(self.indexing.map_or(self.induction.start, |(base, ..)| base))
    }

    /// Computes the address of the first iteration.
    fn first(&self, cx: Context, code: &mut Sequence) -> Value {
        let mut pointer = self.induction.start;
        if let Some((base, scale, extension)) = self.indexing {
            let index = code.resize(self.induction.start, cx.layout().index_type(), extension);
            pointer = code.element_address(base, index, scale);
        }
        code.add(Op::Address(self.offset), Type::PTR, &[pointer])
    }
}

/// Whether the extension of a narrow induction variable may jump from one end of its range to the other.
fn may_wrap(body: &Body, counted: &CountedLoop, induction: &Induction, extension: Value) -> bool {
    // A counter that is below some bound can take one more step.
    let is_below =
        |predicate| induction.param == counted.counter.param && !counted.tests_next && counted.predicate == predicate;
    let flags = body[induction.next].flags;
    let keeps_sign = flags.contains(Flags::NSW) || is_below(IntPredicate::Slt);
    let has_no_carry = flags.contains(Flags::NUW) || is_below(IntPredicate::Ult);
    let is_non_negative =
        body[extension].flags.contains(Flags::NNEG) || body.as_int(induction.start).is_some_and(|start| start >= 0);
    let is_safe = match body[extension].op {
        Op::Cast(Cast::SExt) => keeps_sign,
        _ => has_no_carry || keeps_sign && is_non_negative,
    };
    induction.step < 0 || !is_safe
}

fn replace(cx: Context, body: &mut Body, idiom: &Idiom) {
    let counted = &idiom.counted;
    let mut code = Sequence::new(body, counted.preheader);
    let count = counted.count(cx, &mut code);
    let elements = code.with_constant(Binary::Add, count, idiom.precedes_test.into());
    let size = code.with_constant(Binary::Mul, elements, idiom.element_size);
    let destination = idiom.destination.first(cx, &mut code);
    let (intrinsic, source) = match idiom.source {
        Source::Byte(byte) => (Intrinsic::Memset, byte),
        Source::ConstantByte(byte) => (Intrinsic::Memset, code.int(Type::I8, byte.into())),
        Source::Memory(source) => (Intrinsic::Memcpy, source.first(cx, &mut code)),
    };
    let is_volatile = code.int(Type::I1, 0);
    let at = code.body[idiom.store].at;
    let call = code.body.new_intrinsic(intrinsic, Type::VOID, &[destination, source, size, is_volatile], at);
    code.push(call);
    code.flush(counted.preheader);
    body.retain_insts(idiom.block, |_, inst| inst != idiom.store);
}

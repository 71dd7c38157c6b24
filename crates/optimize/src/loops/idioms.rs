//! Loop idiom recognition: the stores of a loop that fill memory with one byte, or copy it, become a `memset`, a
//! `memcpy` or a `memmove` before the loop. If that was all it did, loop deletion then removes it.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Body, FunctionHints, HintsId, Intrinsic, Op, Type, Value};
use dagr_prepare::{Affine, BackedgeCount, ScalarEvolution};

use super::forest::Loop;
use super::preheaders;
use crate::analysis::alias::{Alias, AliasAnalysis, Location};
use crate::analysis::effects::{always_continues, is_mem_intrinsic, is_memset, is_volatile_transfer, memory_effects};
use crate::analysis::objects::Objects;
use crate::analysis::pointers::store_size;
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;
use crate::sequence::Sequence;

/// The functions that the new calls may lead to.
const LIBRARY_FUNCTIONS: [&[u8]; 3] = [b"memset", b"memcpy", b"memmove"];
/// Each access of a loop is checked against all the others.
const MAX_ACCESSES: usize = 24;

/// Some writes, side by side in memory, that each iteration makes.
struct Run {
    /// The stores or the mem intrinsics, each with its block.
    writes: Vec<(Block, Value)>,
    /// The loads of what they store.
    loads: Vec<Value>,
    destination: Affine,
    source: Source,
    size: i64,
    /// They come before the exit test, so they run once more than the back edge.
    precedes_test: bool,
}

enum Source {
    Byte(Value),
    ConstantByte(u8),
    Memory(Box<Affine>),
}

struct Idiom {
    preheader: Block,
    count: BackedgeCount,
    run: Run,
    intrinsic: Intrinsic,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let is_library = LIBRARY_FUNCTIONS.contains(&&*cx.module.globals[cx.id].name);
    if is_library || cx.attributes().hints.contains(FunctionHints::NO_BUILTIN_CALLS) {
        return false;
    }
    let Some(loops) = preheaders::insert(function) else { return false };
    let body = &function.body;
    let mut definitions = None;
    let mut objects = None;
    let mut use_counts = Vec::new();
    let mut idioms = Vec::new();
    for this in loops.inner_first(&function.cfg) {
        let Some((preheader, accesses)) = this.preheader(body).zip(find_accesses(cx, body, this)) else { continue };
        let definitions = definitions.get_or_insert_with(|| loops.definitions(function));
        let Some(scev) = ScalarEvolution::new(body, definitions, this, cx.layout()) else { continue };
        let Some(count) = scev.backedge_count() else { continue };
        for run in find_runs(cx, &scev, &accesses) {
            let objects = objects.get_or_insert_with(|| Objects::of(cx.parameters(), function));
            let aliases = AliasAnalysis { cx, body, objects };
            let Some(intrinsic) = run.intrinsic(&scev, aliases, &accesses) else { continue };
            if intrinsic == Intrinsic::Memmove {
                // Any other user of the load would see the bytes after they have moved.
                if use_counts.is_empty() {
                    function.count_uses(&mut use_counts);
                }
                if run.loads.iter().any(|load| use_counts[load.index()] > 1) {
                    continue;
                }
            }
            idioms.push(Idiom { preheader, count: count.clone(), run, intrinsic });
        }
    }
    for idiom in &idioms {
        replace(cx, &mut function.body, idiom);
    }
    !idioms.is_empty()
}

/// The instructions that touch memory, if the loop is simple enough and one of them may fill or copy.
fn find_accesses(cx: Context, body: &Body, this: Loop) -> Option<Vec<Value>> {
    if !this.is_innermost() || !this.has_one_exit(body) {
        return None;
    }
    let mut accesses = Vec::new();
    for inst in this.insts(body) {
        match body[inst].op {
            _ if accesses.len() > MAX_ACCESSES => return None,
            Op::Load(access) | Op::Store(access) if access.is_plain() => accesses.push(inst),
            op if is_mem_intrinsic(op) && !is_volatile_transfer(body, inst) => accesses.push(inst),
            Op::Jump | Op::Branch | Op::Switch => {}
            _ if memory_effects(cx.module, body, inst).is_empty() && always_continues(cx.module, body, inst) => {}
            _ => return None,
        }
    }
    let may_fill_or_copy = |&inst: &Value| match (body[inst].op, body.operands_of(inst)) {
        (Op::Store(_), &[stored, _]) => {
            body.is_constant(stored) || body[stored].ty == Type::I8 || matches!(body[stored].op, Op::Load(_))
        }
        (op, _) => is_mem_intrinsic(op),
    };
    if accesses.iter().any(may_fill_or_copy) { Some(accesses) } else { None }
}

/// The runs that leave no gap from one iteration to the next.
fn find_runs(cx: Context, scev: &ScalarEvolution, accesses: &[Value]) -> Vec<Run> {
    let mut pieces: Vec<_> = accesses.iter().filter_map(|&inst| Run::of(cx, scev, inst)).collect();
    pieces.sort_by_key(|piece| piece.destination.start.constant);
    let mut runs: Vec<Run> = Vec::new();
    for piece in pieces {
        match runs.iter_mut().find(|run| run.is_followed_by(scev.body, &piece)) {
            Some(run) => {
                run.size += piece.size;
                run.writes.extend(piece.writes);
                run.loads.extend(piece.loads);
            }
            None => runs.push(piece),
        }
    }
    runs.retain(|run| run.size == run.stride().wrapping_abs());
    runs
}

impl Run {
    fn of(cx: Context, scev: &ScalarEvolution, write: Value) -> Option<Self> {
        let body = scev.body;
        let byte = |value: Value| match repeated_byte(body, value) {
            Some(byte) => Some(Source::ConstantByte(byte)),
            None if body[value].ty == Type::I8 && scev.is_invariant(value) => Some(Source::Byte(value)),
            None => None,
        };
        let mut loads = Vec::new();
        let (address, source, size) = match (body[write].op, body.operands_of(write)) {
            (Op::Store(_), &[stored, address]) => {
                let ty = body[stored].ty;
                let size = store_size(cx.types(), ty);
                if !ty.is_numeric() || u64::from(cx.types().total_bits(ty)) != 8 * size {
                    return None;
                }
                if matches!(body[stored].op, Op::Load(_)) && !scev.is_invariant(stored) {
                    loads.push(stored);
                    (address, Source::Memory(scev.affine(body.operands_of(stored)[0])?.into()), size as i64)
                } else {
                    (address, byte(stored)?, size as i64)
                }
            }
            (Op::Intrinsic(Intrinsic::Memset), &[address, value, size, ..]) => {
                (address, byte(value)?, body.as_int(size)?)
            }
            (Op::Intrinsic(Intrinsic::Memcpy | Intrinsic::Memmove), &[address, source, size, ..]) => {
                (address, Source::Memory(scev.affine(source)?.into()), body.as_int(size)?)
            }
            _ => return None,
        };
        let destination = scev.affine(address)?;
        let moves_alike = !matches!(&source, Source::Memory(source) if source.step != destination.step);
        let block = scev.definitions.block(write);
        let is_in_range = (1..=i32::MAX.into()).contains(&size);
        if destination.stride().is_none() || !moves_alike || !is_in_range || !scev.runs_in_every_iteration(block) {
            return None;
        }
        let cfg = scev.this.cfg;
        let precedes_test = cfg.rank(block) <= cfg.rank(scev.exits()[0].block);
        Some(Self { writes: vec![(block, write)], loads, destination, source, size, precedes_test })
    }

    fn stride(&self) -> i64 {
        self.destination.stride().expect("it is a constant")
    }

    fn is_followed_by(&self, body: &Body, next: &Self) -> bool {
        let continues_source = match (&self.source, &next.source) {
            (Source::Byte(a), Source::Byte(b)) => body.are_same(*a, *b),
            (Source::ConstantByte(a), Source::ConstantByte(b)) => a == b,
            (Source::Memory(a), Source::Memory(b)) => b.distance_from(a) == Some(self.size),
            _ => false,
        };
        continues_source
            && next.destination.distance_from(&self.destination) == Some(self.size)
            && next.precedes_test == self.precedes_test
    }

    /// What can stand for it, if nothing else in the loop touches what it writes or writes what it reads.
    fn intrinsic(&self, scev: &ScalarEvolution, aliases: AliasAnalysis, accesses: &[Value]) -> Option<Intrinsic> {
        let footprints: Vec<_> = accesses.iter().map(|&access| (access, footprint(scev, access))).collect();
        let is_own = |inst: &Value| self.loads.contains(inst) || self.writes.iter().any(|(_, write)| write == inst);
        let overlaps = |a: Option<Location>, b: Option<Location>| {
            a.zip(b).is_some_and(|(a, b)| aliases.alias(&a, &b) != Alias::No)
        };
        let mut overlaps_itself = false;
        for &(_, (read, written)) in footprints.iter().filter(|(inst, _)| is_own(inst)) {
            for &(other, (other_read, other_written)) in &footprints {
                if is_own(&other) {
                    overlaps_itself |= overlaps(written, other_read);
                } else if overlaps(written, other_read)
                    || overlaps(written, other_written)
                    || overlaps(read, other_written)
                {
                    return None;
                }
            }
        }
        let Source::Memory(source) = &self.source else { return Some(Intrinsic::Memset) };
        if !overlaps_itself {
            return Some(Intrinsic::Memcpy);
        }
        let reads_ahead = source.distance_from(&self.destination)?.signum() == self.stride().signum();
        if reads_ahead && self.writes.len() == 1 { Some(Intrinsic::Memmove) } else { None }
    }
}

/// The objects that an access reads and writes, in any iteration.
fn footprint(scev: &ScalarEvolution, access: Value) -> (Option<Location>, Option<Location>) {
    let body = scev.body;
    let object = |operand: usize, hints: HintsId| {
        let address = body.operands_of(access)[operand];
        let base = scev.affine(address).and_then(|affine| affine.start.base());
        Some(Location { hints, ..Location::around(base.unwrap_or(address)) })
    };
    match body[access].op {
        Op::Load(_) => (object(0, body[access].hints), None),
        Op::Store(_) => (None, object(1, body[access].hints)),
        op if is_memset(op) => (None, object(0, HintsId::NONE)),
        _ => (object(1, HintsId::NONE), object(0, HintsId::NONE)),
    }
}

fn repeated_byte(body: &Body, value: Value) -> Option<u8> {
    let bytes = match body[value].op {
        Op::Zero => return Some(0),
        Op::Int(_) | Op::Float(_) => body.word_of(value, 0)?.to_le_bytes(),
        _ => return None,
    };
    let size = body[value].ty.bits() as usize / 8;
    if bytes.get(..size)?.iter().all(|&byte| byte == bytes[0]) { Some(bytes[0]) } else { None }
}

fn replace(cx: Context, body: &mut Body, idiom: &Idiom) {
    let run = &idiom.run;
    let mut code = Sequence::new(body, idiom.preheader, cx.layout());
    let count = idiom.count.emit(&mut code);
    let elements = code.with_constant(Binary::Add, count, run.precedes_test.into());
    let size = code.with_constant(Binary::Mul, elements, run.size);
    let lowest = |code: &mut Sequence, address: &Affine| {
        if run.stride() > 0 {
            return address.start.emit(code, Type::PTR);
        }
        let last = code.with_constant(Binary::Add, elements, -1);
        address.emit_at(code, Type::PTR, last)
    };
    let destination = lowest(&mut code, &run.destination);
    let source = match &run.source {
        Source::Byte(byte) => *byte,
        Source::ConstantByte(byte) => code.int(Type::I8, (*byte).into()),
        Source::Memory(source) => lowest(&mut code, source),
    };
    let is_volatile = code.int(Type::I1, 0);
    let at = code.body[run.writes[0].1].at;
    let call = code.body.new_intrinsic(idiom.intrinsic, Type::VOID, &[destination, source, size, is_volatile], at);
    code.push(call);
    code.flush(idiom.preheader);
    for &(block, write) in &run.writes {
        body.retain_insts(block, |_, inst| inst != write);
    }
}

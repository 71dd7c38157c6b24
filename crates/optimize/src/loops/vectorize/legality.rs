//! The first look at a loop, which takes one walk over it and no analysis: its shape, its instructions, and what its
//! hints ask for.

use dagr_ir::{Body, Flags, Intrinsic, Intrinsic::*, Op, Value};

use super::{MAX_LANES, Verdict};
use crate::context::Context;
use crate::loops::forest::Loop;

/// A set of a loop's blocks fits in a word.
const MAX_BLOCKS: usize = 32;
const MAX_INSTS: usize = 400;
const MAX_SWITCH_CASES: usize = 8;

pub(super) const IRREGULAR: &str = "it has several latches or entries";

/// What a loop's hints ask for.
#[derive(Clone, Copy)]
pub(super) struct Request {
    /// A hint asks for vectors, whatever they cost.
    pub is_forced: bool,
    /// The lanes that a hint asks for, before interleaving.
    pub width: Option<u32>,
    /// How many times a hint asks for the vector's worth to be done in each iteration.
    pub interleaving: Option<u32>,
}

pub(super) fn screen(cx: Context, body: &Body, this: Loop) -> Verdict<Request> {
    if this.members.len() > MAX_BLOCKS || !this.is_innermost() {
        return Err(if this.is_innermost() { "it has too many blocks" } else { "it contains another loop" });
    }
    let &[latch] = this.latches() else { return Err(IRREGULAR) };
    let hints = cx.module.hints(body[body.terminator(this.block(latch))].hints).loop_hints;
    if hints.vectorize == Some(false) || hints.vector_width == 1 {
        return Err("a hint forbids it");
    }
    let as_lanes = |count: u32| if count.is_power_of_two() && count <= MAX_LANES { Some(count) } else { None };
    let width = as_lanes(hints.vector_width);
    let is_forced = hints.vectorize == Some(true) || width.is_some();
    if !is_forced && !cx.host.vectorizes_loops() {
        return Err("an option forbids it");
    }

    let mut size = 0;
    for block in this.blocks() {
        size += body.insts_of(block).len();
        if size > MAX_INSTS {
            return Err("it has too many instructions");
        }
        body.insts_of(block).iter().try_for_each(|&inst| screen_inst(body, inst))?;
    }
    if this.preheader(body).is_none() {
        return Err(IRREGULAR);
    }
    let interleaving = as_lanes(hints.interleave_count).or(if hints.unroll == Some(false) { Some(1) } else { None });
    Ok(Request { is_forced, width, interleaving })
}

fn screen_inst(body: &Body, inst: Value) -> Verdict<()> {
    let data = &body[inst];
    match data.op {
        _ if data.ty.is_vector() => Err("it has vectors already"),
        _ if data.flags.contains(Flags::STRICT) => Err("it has a constrained operation on floats"),
        Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::Select | Op::Freeze => Ok(()),
        Op::Address(_) | Op::Jump | Op::Branch => Ok(()),
        Op::Switch if data.operands.len() <= MAX_SWITCH_CASES + 1 => Ok(()),
        Op::Switch => Err("it has a switch with many cases"),
        Op::Load(access) | Op::Store(access) if access.is_plain() => Ok(()),
        Op::Load(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::CmpXchg(_) | Op::Fence(_) => {
            Err("it has a volatile or atomic access")
        }
        Op::Intrinsic(intrinsic) if is_lanewise(intrinsic) => Ok(()),
        Op::Intrinsic(_) | Op::Call(_) | Op::Invoke(_) => Err("it makes a call"),
        _ => Err("it has an instruction with no vector form"),
    }
}

/// Whether an intrinsic takes vectors as well, and is not a call of the library for each lane.
fn is_lanewise(intrinsic: Intrinsic) -> bool {
    (Ctpop..=USubSat).contains(&intrinsic)
        || (Fabs..=RoundEven).contains(&intrinsic)
        || (CopySign..=MaximumNum).contains(&intrinsic)
        || matches!(intrinsic, Fshl | Fshr | Fma | FMulAdd | FpToSiSat | FpToUiSat)
}

//! Vector shuffles, which are made and combined here, and which [`planner`] lowers to instructions.
//!
//! Whatever moves bytes between vectors goes through here, so concatenations, subvectors and shuffles
//! of shuffles need no rules of their own.

mod last_step;
mod permuters;
mod planner;

use smallvec::{SmallVec, smallvec};

pub(crate) use self::last_step::PlanCache;
pub(crate) use self::permuters::{Permuters, ShuffleMask};
pub(crate) use self::planner::ShufflePlanner;
use crate::combine::RustCombine;
use crate::graph::{ANY, Bytes, MAX_BYTES, Phase, SECOND, ZERO};
use crate::{Combiner, Node, Op, Ty, Value};

/// Where a byte or a lane comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pick {
    Of(Value, u32),
    Zero,
    Any,
}

/// One for each byte of a result.
pub(crate) type Picks = SmallVec<[Pick; 32]>;
type Sources = SmallVec<[Value; 4]>;

fn sources_of(picks: &Picks) -> Sources {
    let mut sources = Sources::new();
    for pick in picks {
        if let Pick::Of(value, _) = pick
            && !sources.contains(value)
        {
            sources.push(*value);
        }
    }
    sources
}

/// Whatever is from neither source may be anything.
fn mask_of(picks: &Picks, sources: &[Value]) -> Bytes {
    let mut mask = [ANY; MAX_BYTES];
    for (source, &pick) in mask.iter_mut().zip(picks) {
        *source = match pick {
            Pick::Of(value, at) => {
                sources.iter().position(|&source| source == value).map_or(ANY, |index| index as u8 * SECOND + at as u8)
            }
            Pick::Zero => ZERO,
            Pick::Any => ANY,
        };
    }
    mask
}

pub(crate) fn picked(source: u8, operands: &[Value]) -> Pick {
    match source {
        ZERO => Pick::Zero,
        ANY => Pick::Any,
        _ => Pick::Of(operands[usize::from(source / SECOND)], (source % SECOND).into()),
    }
}

/// The bytes of a vector whose lanes are these.
pub(crate) fn bytes_of_lanes(ty: Ty, mut lane: impl FnMut(u32) -> Pick) -> Picks {
    let width = ty.lane().bytes();
    let mut picks = smallvec![Pick::Any; ty.bytes() as usize];
    for (index, bytes) in (0..ty.lanes()).zip(picks.chunks_mut(width as usize)) {
        let pick = lane(index);
        for (at, byte) in (0..).zip(bytes) {
            *byte = if let Pick::Of(value, lane) = pick { Pick::Of(value, lane * width + at) } else { pick };
        }
    }
    picks
}

impl Combiner<'_> {
    /// Each lane is one of that width from any vector.
    pub(crate) fn shuffle(&mut self, ty: Ty, lane: impl FnMut(u32) -> Pick) -> Value {
        self.permute(ty, bytes_of_lanes(ty, lane))
    }

    /// The same byte, past views and past what is undefined or zero.
    pub(crate) fn resolved(&self, pick: Pick) -> Pick {
        let Pick::Of(value, at) = pick else { return pick };
        let value = self.unviewed(value);
        let node = &self[value];
        if at >= node.ty.bytes() {
            return Pick::Any;
        }
        match node.op {
            Op::UNDEFINED => Pick::Any,
            Op::FROM_SCALAR if at >= node.from.bytes() => Pick::Any,
            Op::CONST if node.bits() == 0 => Pick::Zero,
            _ => Pick::Of(value, at),
        }
    }

    /// The same byte, past one shuffle too.
    pub(crate) fn traced(&self, pick: Pick) -> Pick {
        match pick {
            Pick::Of(value, at) if self[value].op == Op::SHUFFLE => {
                self.resolved(picked(self.patterns[self[value].index()][at as usize], &self[value].args))
            }
            _ => pick,
        }
    }

    /// Whether it takes one instruction at most.
    pub(crate) fn is_cheap(&self, picks: &Picks) -> bool {
        let sources = sources_of(picks);
        sources.len() <= 2 && Permuters::of(self).cost_of(&ShuffleMask::new(mask_of(picks, &sources))).is_some()
    }

    /// The same bytes from the operands of the shuffles that they are in, if that is no dearer. The shuffles that the
    /// planner makes are joined whatever the limit on rewrites is, since that is part of lowering them.
    fn join_shuffles(&mut self, picks: &Picks) -> Option<Picks> {
        let is_optional = self.phase == Phase::BeforeLegalizing;
        if is_optional && self.state.rewrites.allowed == 0 {
            return None;
        }
        let joined: Picks = picks.iter().map(|&pick| self.traced(pick)).collect();
        let pays =
            joined != *picks && (self.is_cheap(&joined) || sources_of(&joined).len() <= 2 && !self.is_cheap(picks));
        if !pays {
            return None;
        }
        if is_optional {
            self.state.rewrites.note_combine(RustCombine::JoinShuffles);
        }
        Some(joined)
    }

    pub(crate) fn permute(&mut self, ty: Ty, mut picks: Picks) -> Value {
        for pick in &mut picks {
            *pick = self.resolved(*pick);
        }
        if let Some(joined) = self.join_shuffles(&picks) {
            return self.permute(ty, joined);
        }
        let mut sources = sources_of(&picks);
        let is_undefined = picks.iter().all(|&pick| pick == Pick::Any);
        if sources.iter().all(|&source| self.is_constant_vector(source)) && !is_undefined {
            let mut bytes = [0; MAX_BYTES];
            for (byte, &pick) in bytes.iter_mut().zip(&picks) {
                if let Pick::Of(value, at) = pick {
                    *byte = self.constant_bytes(value).map_or(0, |bytes| bytes[at as usize]);
                }
            }
            return self.constant_vector(ty, &bytes);
        }
        while sources.len() > 2 {
            let pair = [sources.remove(0), sources.remove(0)];
            let joined = self
                .shuffle_of_two(&pair, mask_of(&picks, &pair).map(|source| if source == ZERO { ANY } else { source }));
            for (at, pick) in (0..).zip(&mut picks) {
                if matches!(pick, Pick::Of(value, _) if pair.contains(value)) {
                    *pick = Pick::Of(joined, at);
                }
            }
            sources = sources_of(&picks);
        }
        let whole = self.shuffle_of_two(&sources, mask_of(&picks, &sources));
        self.view(whole, ty)
    }

    fn shuffle_of_two(&mut self, sources: &[Value], mask: Bytes) -> Value {
        let shuffle = ShuffleMask::new(mask);
        let ty = Ty::V128.filling(shuffle.bytes);
        let (Some(&first), Some(&second)) = (sources.first(), sources.last()) else { return self.undefined(ty) };
        if shuffle.is_identity() {
            return first;
        }
        let args = [self.view(first, ty), self.view(second, ty), Value(self.patterns.add(mask))];
        self.add_node(Node { args, ..self.blank(Op::SHUFFLE, ty, ty) })
    }

    /// The lanes of `ty` from this one up, at the bottom of a register.
    pub(crate) fn subvector(&mut self, ty: Ty, value: Value, first: u32, count: u32) -> Value {
        self.shuffle(ty, |lane| if lane < count { Pick::Of(value, first + lane) } else { Pick::Any })
    }

    /// The low halves of the lanes of two registers of 128 bits. `pack` is a node that is known not to saturate.
    pub(crate) fn narrow(&mut self, operands: [Value; 2], pack: Option<Op>) -> Value {
        let from = self.ty(operands[0]);
        let half = from.lane().bits() / 2;
        let count = from.lanes();
        let ty = Ty::holding(half).filling(16);
        let halves = |this: &Self, operands: [Value; 2], first: u32| {
            bytes_of_lanes(ty, |lane| this.resolved_lane(operands[(lane / count) as usize], first + 2 * (lane % count)))
        };
        let picks = halves(self, operands, 0);
        if !self.truncates_by_packing(from.lane()) {
            let is_single = self[operands[1]].op == Op::UNDEFINED;
            let amounts = operands.map(|operand| self.right_shift_amount(operand));
            if amounts[0] == Some(half.into()) && (is_single || amounts[1] == amounts[0]) {
                let shifted =
                    operands.map(|operand| if self[operand].arity == 0 { operand } else { self[operand].args[0] });
                return self.permute(ty, halves(self, shifted, 1));
            }
            if is_single && amounts[0].is_some() && self.has(Op::NARROW_LANES, ty, from) {
                return self.make(Op::NARROW_LANES, ty, &operands[..1]);
            }
            return self.permute(ty, picks);
        }
        if pack.is_none() && self.is_cheap(&picks) {
            return self.permute(ty, picks);
        }
        let operands = if self[operands[1]].op == Op::UNDEFINED { [operands[0]; 2] } else { operands };
        let (op, operands) = if let Some(op) = pack {
            (op, operands)
        } else if operands.iter().all(|&operand| self.known(operand).signs > half) {
            (Op::PACK_SIGNED, operands)
        } else if self.has(Op::PACK_UNSIGNED, Ty::V128, from) {
            (Op::PACK_UNSIGNED, operands.map(|operand| self.binary_with(Op::AND, operand, ty.mask())))
        } else {
            let raised = operands.map(|operand| self.binary_with(Op::SHL, operand, half.into()));
            (Op::PACK_SIGNED, raised.map(|operand| self.binary_with(Op::ASHR, operand, half.into())))
        };
        let packed = self.make(op, Ty::V128, &operands);
        self.view(packed, ty)
    }

    /// The constant by which a value that has no other user is shifted right.
    fn right_shift_amount(&self, value: Value) -> Option<u64> {
        let is_shift = matches!(self[value].op, Op::LSHR | Op::ASHR) && self.info(value).block == self.block;
        if is_shift && self.info(value).uses <= 1 && self.may_combine() {
            self.as_constant(self[value].args[1])
        } else {
            None
        }
    }

    /// Whether such lanes are narrowed by the instructions that saturate, for lack of others. A target that can widen
    /// either half of a register has their inverses too.
    pub(crate) fn truncates_by_packing(&self, lane: Ty) -> bool {
        self.has(Op::PACK_SIGNED, Ty::V128, lane.filling(16)) && !self.has(Op::UPPER_LANES, Ty::I8X16, Ty::I8X16)
    }

    /// Whether one instruction takes the low bytes of this many words.
    pub(crate) fn can_pick_bytes(&self, words: u32) -> bool {
        let mask = std::array::from_fn(|at| if at < 4 { 4 * at as u8 } else { ANY });
        !self.truncates_by_packing(Ty::I32)
            || words <= 4 && Permuters::of(self).cost_of(&ShuffleMask::new(mask)).is_some()
    }

    fn resolved_lane(&self, value: Value, lane: u32) -> Pick {
        if self[value].op == Op::UNDEFINED { Pick::Any } else { Pick::Of(value, lane) }
    }
}

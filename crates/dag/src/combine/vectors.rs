//! The combines on vectors that no rule can state, since they look at each lane of a constant.

use crate::graph::{Bytes, Phase, lane_of};
use crate::shuffle::{Pick, Picks};
use crate::{Combiner, Node, Op, Ty, Value};

fn has_whole_bytes(bytes: &Bytes) -> bool {
    bytes.iter().all(|byte| matches!(byte, 0 | 0xff))
}

fn picks(ty: Ty, byte: impl Fn(u32) -> Pick) -> Picks {
    std::array::from_fn(|at| if at < ty.bytes() as usize { byte(at as u32) } else { Pick::Any })
}

impl Combiner<'_> {
    pub(crate) fn combine_vectors(&mut self, node: &Node) -> Option<Value> {
        let ([a, b, c], ty, width) = (node.args, node.ty, node.ty.lane().bytes());
        match node.op {
            Op::SELECT => {
                let mask = self.constant_bytes(a).filter(has_whole_bytes)?;
                Some(self.permute(ty, picks(ty, |at| Pick::Of(if mask[at as usize] != 0 { b } else { c }, at))))
            }
            // A mask is a shuffle with zeros, which may join the one before it. The planner makes masks of its own.
            Op::AND
                if self.phase == Phase::BeforeLegalizing
                    && self[self.unviewed(a)].op == Op::SHUFFLE
                    && self.info(a).uses <= 1 =>
            {
                let mask = self.constant_bytes(b).filter(has_whole_bytes)?;
                let picks = picks(ty, |at| {
                    if mask[at as usize] != 0 { self.traced(self.resolved(Pick::Of(a, at))) } else { Pick::Zero }
                });
                self.is_cheap(&picks).then(|| self.permute(ty, picks))
            }
            Op::ROTL | Op::ROTR if !self.has(Op::ROTL, ty, ty) => {
                let bytes = (self.as_constant(b).filter(|amount| amount % 8 == 0)? / 8) as u32 % width;
                let distance = if node.op == Op::ROTR { bytes } else { width - bytes };
                let picks = picks(ty, |at| Pick::Of(a, at - at % width + (at + distance) % width));
                self.is_cheap(&picks).then(|| self.permute(ty, picks))
            }
            Op::SHL if self[b].op != Op::CONST && !self.has(Op::SHL, ty, ty) && width <= 4 => {
                let amounts = self.constant_bytes(b)?;
                let factors = self.constant_lanes(ty, |lane| 1 << (lane_of(&amounts, ty, lane) % 64));
                (self[factors].op != Op::CONST).then(|| self.binary(Op::MUL, a, factors))
            }
            _ => None,
        }
    }
}

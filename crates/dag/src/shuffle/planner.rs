//! Shuffle lowering. It takes one instruction from the table, or the best last step with what that needs before it, or
//! else simpler shuffles that make it up.

use super::last_step::LastStep;
use super::permuters::{Input, ShuffleMask, Step};
use super::{Permuters, Pick, picked};
use crate::graph::{ANY, MAX_BYTES, SECOND, ZERO};
use crate::tables::Selection;
use crate::{Combiner, Op, Ty, Value};

pub(crate) struct ShufflePlanner<'c, 'a> {
    graph: &'c mut Combiner<'a>,
    permuters: Permuters,
}

impl<'c, 'a> ShufflePlanner<'c, 'a> {
    pub fn new(graph: &'c mut Combiner<'a>) -> Self {
        Self { permuters: Permuters::of(graph), graph }
    }

    /// The result has any type of vector that is wide enough.
    pub fn plan(&mut self, sources: [Value; 2], shuffle: ShuffleMask) -> Value {
        let ty = Ty::I8.filling(shuffle.bytes);
        let has_two = shuffle.uses(Input::Second);
        if !shuffle.uses(Input::First) {
            let moved = shuffle.map(|_, source| if source == ZERO { ZERO } else { source % SECOND });
            return if has_two { self.plan([sources[1]; 2], moved) } else { self.graph.constant(ty, 0) };
        }
        if shuffle.is_identity() {
            return sources[0];
        }
        let is_masking = shuffle.wanted().all(|(at, source)| source == at || source == ZERO);
        if let Some(step) = self.permuters.find_step(&shuffle) {
            if step.needs_constant()
                && let Some(blended) = self.plan_masked_blend(sources, &shuffle)
            {
                return blended;
            }
            if self.needs_dear_constant(&step)
                && let Some(planned) = self.plan_without_constants(sources, &shuffle)
            {
                return planned;
            }
            let beats_mask = !step.needs_constant() && self.graph.loads_constants_apart();
            if !is_masking || beats_mask {
                return self.take_step(step, sources);
            }
        }
        let fills_upper_half = shuffle.wanted().any(|(at, _)| u32::from(at) >= shuffle.bytes / 2);
        if shuffle.bytes > 16 && !is_masking && (!fills_upper_half || self.graph.is_limited(ty)) {
            return self.plan_halves(sources, shuffle);
        }
        if !is_masking && let Some(last_step) = self.last_step(&shuffle) {
            return self.take_last_step(last_step, sources);
        }
        if shuffle.uses(Input::Zeros) {
            let unmasked = self.plan(sources, shuffle.map(|_, source| if source == ZERO { ANY } else { source }));
            let kept =
                self.graph.constant_vector(ty, &shuffle.mask.map(|source| if source == ZERO { 0 } else { 0xff }));
            return self.on_views(Op::AND, ty, [unmasked, kept]);
        }
        if shuffle.bytes > 32 {
            return self.plan_masked_blend(sources, &shuffle).unwrap_or_else(|| self.plan_words(sources, shuffle));
        }
        if let Some(packed) = [1, 2].into_iter().find_map(|width| self.plan_packing(sources, &shuffle, width)) {
            return packed;
        }
        if has_two { self.plan_blend(sources, shuffle) } else { self.plan_crossing(sources[0], shuffle) }
    }

    /// In a loop, a constant is made beforehand.
    fn needs_dear_constant(&self, step: &Step) -> bool {
        let is_in_loop = self.graph.blocks[self.graph.block].place.loop_depth > 0;
        step.needs_constant() && self.graph.loads_constants_apart() && !is_in_loop
    }

    /// Up to three instructions, none of which needs a constant vector.
    fn plan_without_constants(&mut self, sources: [Value; 2], shuffle: &ShuffleMask) -> Option<Value> {
        let (step, operands) = self.last_step(shuffle)?;
        let needs_constant = |operand: &ShuffleMask| self.permuters.cost_of(operand) > Some(1);
        if operands.iter().any(needs_constant) { None } else { Some(self.take_last_step((step, operands), sources)) }
    }

    fn take_last_step(&mut self, (step, operands): LastStep, sources: [Value; 2]) -> Value {
        let first = self.plan(sources, operands[0]);
        let second = if step.permuter.inputs == 2 { self.plan(sources, operands[1]) } else { first };
        self.take_step(step, [first, second])
    }

    fn take_step(&mut self, step: Step, sources: [Value; 2]) -> Value {
        let Step { permuter, inputs, selector } = step;
        let mut operands = crate::Values::new();
        let ty = Ty::V128.filling(permuter.bytes);
        for &input in &inputs[..permuter.inputs] {
            operands.push(if input == Input::Zeros {
                self.graph.constant_vector(ty, &[0; MAX_BYTES])
            } else {
                sources[input as usize]
            });
        }
        match permuter.selection {
            Selection::Fixed => {}
            Selection::Immediate => operands.push(self.graph.constant(Ty::I8, selector[0].into())),
            Selection::Control(_) => operands.push(self.graph.constant_vector(ty, &selector)),
        }
        self.graph.compute(permuter.opcode, Ty::V128.filling(permuter.result_bytes), &operands)
    }

    fn on_views(&mut self, op: Op, ty: Ty, operands: [Value; 2]) -> Value {
        let operands = operands.map(|operand| self.graph.view(operand, ty));
        self.graph.make(op, ty, &operands)
    }

    fn last_step(&mut self, shuffle: &ShuffleMask) -> Option<LastStep> {
        self.graph.state.shuffle_plans.last_step(self.permuters, shuffle)
    }

    /// Each half of the result by itself, from the halves of the operands.
    fn plan_halves(&mut self, sources: [Value; 2], shuffle: ShuffleMask) -> Value {
        let half_bytes = shuffle.bytes / 2;
        let half_type = Ty::V128.filling(half_bytes);
        let blocks = half_type.lanes();
        let mut upper_halves = [None; 2];
        let mut pick = |this: &mut Self, source: u8| match picked(source, &sources) {
            Pick::Of(value, at) if at >= half_bytes => {
                let upper = || this.graph.subvector(half_type, value, blocks, blocks);
                Pick::Of(*upper_halves[usize::from(source / SECOND)].get_or_insert_with(upper), at - half_bytes)
            }
            pick => pick,
        };
        let halves = [0, 1].map(|half| {
            let mask = &shuffle.mask[half * half_bytes as usize..][..half_bytes as usize];
            let picks = mask.iter().map(|&source| pick(self, source)).collect();
            self.graph.permute(half_type, picks)
        });
        self.graph.shuffle(Ty::V128.filling(shuffle.bytes), |at| Pick::Of(halves[(at / blocks) as usize], at % blocks))
    }

    /// Where every byte stays in its place, a constant in a mask register chooses between the operands.
    fn plan_masked_blend(&mut self, sources: [Value; 2], shuffle: &ShuffleMask) -> Option<Value> {
        if !shuffle.uses(Input::Second) || !shuffle.wanted().all(|(at, source)| source != ZERO && source % SECOND == at)
        {
            return None;
        }
        [Ty::I32, Ty::I8].into_iter().find_map(|lane| {
            let ty = lane.filling(shuffle.bytes);
            let mut lanes_of = [0u64; 2];
            for (at, source) in shuffle.wanted() {
                lanes_of[usize::from(source / SECOND)] |= 1 << (u32::from(at) / lane.bytes());
            }
            if lanes_of[0] & lanes_of[1] != 0 || !self.graph.has_mask_registers(ty) {
                return None;
            }
            let mask = self.graph.constant_mask(ty.lanes(), lanes_of[1]);
            let [first, second] = sources.map(|source| self.graph.view(source, ty));
            Some(self.graph.make(Op::BLEND, ty, &[mask, second, first]))
        })
    }

    /// For registers whose halfwords can go anywhere, and whose bytes only within 128 bits. The halfwords that have the
    /// even bytes of the result are brought to their places, and so are those for the odd ones.
    fn plan_words(&mut self, sources: [Value; 2], shuffle: ShuffleMask) -> Value {
        let placed = [0, 1].map(|parity| {
            let mut words = ShuffleMask::EMPTY;
            for (at, source) in shuffle.wanted().filter(|(at, _)| at % 2 == parity) {
                words.want(at & !1, source & !1);
                words.want(at | 1, source | 1);
            }
            let moved = self.plan(sources, words);
            let bytes = shuffle.map(|at, source| if at % 2 == parity { at & !1 | source & 1 } else { ZERO });
            self.plan([moved; 2], bytes)
        });
        self.on_views(Op::OR, Ty::I8.filling(shuffle.bytes), placed)
    }

    /// Where every lane of this width is the same half of one that is twice as wide, those are shuffled and narrowed.
    fn plan_packing(&mut self, sources: [Value; 2], shuffle: &ShuffleMask, width: u8) -> Option<Value> {
        let from = Ty::holding(16 * u32::from(width)).filling(16);
        let offset = shuffle.wanted().map(|(at, source)| source.wrapping_sub(at % width) % (2 * width)).next()?;
        if shuffle.bytes > 16 || offset % width != 0 || !self.graph.truncates_by_packing(from.lane()) {
            return None;
        }
        let mut masks = [[ANY; MAX_BYTES]; 2];
        for (at, source) in shuffle.wanted() {
            let start = source.checked_sub(offset + at % width).filter(|start| start % (2 * width) == 0)?;
            let lane =
                &mut masks[usize::from(at / 8)][usize::from(at % 8 / width * 2 * width)..][..usize::from(2 * width)];
            if lane[0] != ANY && lane[0] != start {
                return None;
            }
            for (source, byte) in (start..).zip(lane) {
                *byte = source;
            }
        }
        let operands = masks.map(|mask| {
            let lanes = self.plan(sources, ShuffleMask::new(mask));
            let lanes = self.graph.view(lanes, from);
            if offset == 0 { lanes } else { self.graph.binary_with(Op::ASHR, lanes, 8 * u64::from(width)) }
        });
        let pack = if offset != 0 { Some(Op::PACK_SIGNED) } else { None };
        Some(self.graph.narrow(operands, pack))
    }

    /// Each operand's bytes are moved to their places, and then the two are joined.
    fn plan_blend(&mut self, sources: [Value; 2], shuffle: ShuffleMask) -> Value {
        let blend = self.permuters.find_step(&shuffle.map(|at, source| source / SECOND * SECOND + at));
        let blend = blend.filter(|step| !step.needs_constant());
        let rest = if blend.is_some() { ANY } else { ZERO };
        let placed =
            [0, 1].map(|own| self.plan(sources, shuffle.map(|_, from| if from / SECOND == own { from } else { rest })));
        match blend {
            Some(step) => self.take_step(step, placed),
            None => self.on_views(Op::OR, Ty::I8.filling(shuffle.bytes), placed),
        }
    }

    /// What is left has one operand. It is reduced to a shuffle that keeps within halves, or that keeps pairs of bytes.
    fn plan_crossing(&mut self, source: Value, shuffle: ShuffleMask) -> Value {
        let moves_pairs = |flip: u8| {
            shuffle.wanted().all(|(at, from)| {
                at % 2 == (from % 2) ^ flip && [ANY, from ^ 1].contains(&shuffle.mask[usize::from(at ^ 1)])
            })
        };
        let half = shuffle.bytes as u8 / 2;
        if shuffle.bytes == 32 || moves_pairs(0) {
            assert!(shuffle.wanted().any(|(at, from)| at / half != from / half), "two steps shuffle within halves");
            let swap =
                ShuffleMask::new(std::array::from_fn(
                    |at| if at < shuffle.bytes as usize { at as u8 ^ half } else { ANY },
                ));
            let swapped = self.plan([source; 2], swap);
            return self.plan(
                [source, swapped],
                shuffle.map(|at, from| if at / half == from / half { from } else { SECOND + (from ^ half) }),
            );
        }
        if moves_pairs(1) {
            let pairs = ShuffleMask::new(std::array::from_fn(|at| shuffle.mask[at ^ 1]));
            let placed = self.plan([source; 2], pairs);
            let eight = self.graph.constant(Ty::I16X8, 8);
            let shifted = [Op::SHL, Op::LSHR].map(|op| self.on_views(op, Ty::I16X8, [placed, eight]));
            return self.on_views(Op::OR, Ty::I16X8, shifted);
        }
        // With each byte doubled, it can be packed.
        let doubled = [0, 8].map(|start| {
            self.plan(
                [source; 2],
                ShuffleMask::new(std::array::from_fn(|at| if at < 16 { start + at as u8 / 2 } else { ANY })),
            )
        });
        self.plan_packing(doubled, &shuffle.map(|_, from| from / 8 * SECOND + from % 8 * 2), 1).expect("all are even")
    }
}

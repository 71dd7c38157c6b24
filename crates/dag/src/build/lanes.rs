//! The intrinsics that take a vector as a whole, done lane by lane, as the last resort.

use dagr_ir::{self as ir, Access, Align, Intrinsic, Intrinsic::*, Result, Type};
use dagr_machine::SlotKind;

use super::Pass;
use crate::legalize::types::{Number, Values, lane_bits};
use crate::{Op, Ty};

impl Pass<'_> {
    fn lanes_of(&mut self, value: ir::Value) -> Result<Vec<Number>> {
        let parts = self.parts(value)?;
        Ok(self.graph.types().lanes(self.body[value].ty, &parts).into_vec())
    }

    pub(super) fn whole_vector(&mut self, intrinsic: Intrinsic, args: &[ir::Value], ty: Type) -> Result<Values> {
        let (count, mut parts) = (self.members(ty).map(|_| ty.lanes() as usize)?, Values::new());
        let start = args.last().and_then(|&arg| self.body.as_int(arg)).unwrap_or(0) as usize;
        let lanes = match intrinsic {
            _ if intrinsic <= CompressStore => return self.masked(intrinsic, args),
            Reverse => self.lanes_of(args[0])?.into_iter().rev().collect(),
            Steps => (0..count).map(|index| self.graph.types().signed_constant(ty.bits(), index as i64)).collect(),
            InsertVector | ExtractVector => {
                let (mut lanes, inserted) = (self.lanes_of(args[0])?, self.lanes_of(args[args.len() - 2])?);
                let length = if intrinsic == InsertVector { inserted.len() } else { count };
                let is_alike = args[..args.len() - 1].iter().all(|&arg| self.body[arg].ty.scalar() == ty.scalar());
                let Some(range) = lanes.get_mut(start..).and_then(|rest| rest.get_mut(..length)).filter(|_| is_alike)
                else {
                    ir::fail!(
                        self.graph.origin,
                        "the shorter vector must lie within the longer, and have its kind of lane"
                    );
                };
                if intrinsic == InsertVector {
                    range.clone_from_slice(&inserted);
                    lanes
                } else {
                    range.to_vec()
                }
            }
            ActiveLanes => {
                if ty.bits() != 1
                    || args.iter().any(|&arg| !self.body[arg].ty.is_int() || self.body[arg].ty.is_vector())
                {
                    ir::fail!(self.graph.origin, "`llvm.get.active.lane.mask` takes two integers, and gives a mask");
                }
                let (base, limit) =
                    (self.integer(args[0], Op::ZEXT, Ty::I64)?, self.integer(args[1], Op::ZEXT, Ty::I64)?);
                let [end, start] = [limit, base].map(|value| self.graph.number(value));
                let left = self.graph.types().saturating(Op::USUB_OVERFLOW, &end, &start).low();
                return Ok((0..count as u64).map(|index| self.graph.compare_with(Op::UGT, left, index)).collect());
            }
            PartialAdd | PartialFAdd => {
                let step = if intrinsic == PartialAdd { ReduceAdd } else { ReduceFAdd };
                let mut totals = self.lanes_of(args[0])?;
                for (index, lane) in self.lanes_of(args[1])?.iter().enumerate() {
                    let total = &mut totals[index % count];
                    *total = self.intrinsic_lane(step, &[total, lane], ty.scalar(), ty.scalar())?;
                }
                totals
            }
            Splice | SpliceLeft | SpliceRight => {
                let offset = self.body.as_int(args[2]).expect("it is a constant");
                let is_from_end = intrinsic == SpliceRight || offset < 0;
                let distance = offset.unsigned_abs() as usize;
                let first = if is_from_end { count - distance } else { distance };
                [self.lanes_of(args[0])?, self.lanes_of(args[1])?].concat()[first..][..count].to_vec()
            }
            _ if intrinsic.interleaves().is_some() => {
                let sources = args.iter().map(|&arg| self.lanes_of(arg)).collect::<Result<Vec<_>>>()?;
                (0..count).map(|index| sources[index % args.len()][index / args.len()].clone()).collect()
            }
            _ if let Some(factor) = intrinsic.deinterleaves() => {
                let (lanes, factor) = (self.lanes_of(args[0])?, factor as usize);
                (0..factor).flat_map(|first| lanes[first..].iter().step_by(factor).cloned()).collect()
            }
            Compress => self.compress(args)?,
            LastActive => {
                let mut last = self.number(args[2])?;
                for (lane, is_on) in self.lanes_of(args[0])?.iter().zip(self.parts(args[1])?) {
                    last = self.graph.types().select(is_on, lane, &last);
                }
                vec![last]
            }
            Match => return self.match_lanes(args),
            HistogramAdd | HistogramAddSat | HistogramMax | HistogramMin => {
                self.histogram(intrinsic, args)?;
                Vec::new()
            }
            _ => vec![self.reduce(intrinsic, args, ty)?],
        };
        lanes.iter().for_each(|lane| self.graph.types().append_lane(lane, &mut parts));
        Ok(parts)
    }

    /// The lanes that the mask chooses come first, and the rest are those of the last operand. Each is stored where it
    /// belongs in a copy of that, or past its end.
    fn compress(&mut self, args: &[ir::Value]) -> Result<Vec<Number>> {
        let ty = self.body[args[0]].ty;
        let (lane, mask) = (ty.scalar(), self.parts(args[1])?);
        let (data, others) = (self.parts(args[0])?, self.parts(args[2])?);
        let width = data.len() / mask.len();
        let size = self.module.types.size(lane) as i64;
        let start = self.graph.new_slot(SlotKind::Local, size as u64 * (mask.len() as u64 + 1), Align(4));
        let places: Vec<_> = (0..=mask.len() as i64).map(|index| self.graph.offset(start, index * size)).collect();
        for (own, &place) in others.chunks(width).zip(&places) {
            self.store_parts(lane, own, place, Access::default())?;
        }
        let mut next = start;
        for (own, &is_on) in data.chunks(width).zip(&mask) {
            let place = self.graph.select(is_on, next, places[mask.len()]);
            self.store_parts(lane, own, place, Access::default())?;
            let further = self.graph.offset(next, size);
            next = self.graph.select(is_on, further, next);
        }
        let mut parts = Values::new();
        for &place in &places[..mask.len()] {
            parts.extend(self.load_parts(lane, place, Access::default())?);
        }
        Ok(self.graph.types().lanes(ty, &parts).into_vec())
    }

    /// For each lane of the first operand that the mask chooses, whether it equals any lane of the second.
    fn match_lanes(&mut self, args: &[ir::Value]) -> Result<Values> {
        let (lanes, candidates) = (self.lanes_of(args[0])?, self.lanes_of(args[1])?);
        let mut mask = self.parts(args[2])?;
        for (lane, is_on) in lanes.iter().zip(&mut mask) {
            let mut is_found = self.graph.constant(Ty::I1, 0);
            for candidate in &candidates {
                let is_equal = self.graph.types().compare(Op::EQ, lane, candidate);
                is_found = self.graph.binary(Op::OR, is_found, is_equal);
            }
            *is_on = self.graph.binary(Op::AND, *is_on, is_found);
        }
        Ok(mask)
    }

    /// Updates a counter for each lane that the mask chooses, in order, since two may be the same.
    fn histogram(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<()> {
        let update = match intrinsic {
            HistogramAdd => ReduceAdd,
            HistogramAddSat => UAddSat,
            HistogramMax => UMax,
            _ => UMin,
        };
        let (ty, operand) = (self.body[args[1]].ty, self.number(args[1])?);
        let spare = self.temporary(ty, None)?;
        for (pointer, is_on) in self.parts(args[0])?.into_iter().zip(self.parts(args[2])?) {
            let address = self.graph.select(is_on, pointer, spare);
            let old = self.load_parts(ty, address, Access::default())?;
            let old = self.graph.types().lanes(ty, &old).remove(0);
            let new = self.intrinsic_lane(update, &[&old, &operand], ty, ty)?;
            let mut parts = Values::new();
            self.graph.types().append_lane(&new, &mut parts);
            self.store_parts(ty, &parts, address, Access::default())?;
        }
        Ok(())
    }

    /// The data that is stored or kept, the pointers, and the mask.
    pub(super) fn masked_arguments(&self, intrinsic: Intrinsic, args: &[ir::Value]) -> [ir::Value; 3] {
        // Before LLVM 22, one more argument gave the alignment.
        let args: Vec<_> = args.iter().copied().filter(|&arg| self.body.as_int(arg).is_none()).collect();
        let stores = matches!(intrinsic, MaskedStore | Scatter | CompressStore);
        if stores { [args[0], args[1], args[2]] } else { [args[2], args[0], args[1]] }
    }

    /// A lane that is masked off touches a slot instead, so that nothing need branch.
    fn masked(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<Values> {
        let ([data, pointers, mask], stores) =
            (self.masked_arguments(intrinsic, args), matches!(intrinsic, MaskedStore | Scatter | CompressStore));
        let (lane, data, pointers, mask) =
            (self.body[data].ty.scalar(), self.parts(data)?, self.parts(pointers)?, self.parts(mask)?);
        if !lane_bits(lane).is_multiple_of(8) && pointers.len() == 1 {
            return Err(self.unsupported("a masked access to lanes that are not whole bytes"));
        }
        let (size, mut next, mut parts) = (lane_bits(lane).div_ceil(8), pointers[0], Values::new());
        let spare = self.graph.new_slot(SlotKind::Local, size.into(), Align(0));
        for (index, (own, &is_on)) in data.chunks(data.len() / mask.len()).zip(&mask).enumerate() {
            let address = self.graph.select(is_on, if pointers.len() > 1 { pointers[index] } else { next }, spare);
            if stores {
                self.store_parts(lane, own, address, Access::default())?;
            } else {
                let loaded = self.load_parts(lane, address, Access::default())?;
                parts.extend(loaded.into_iter().zip(own).map(|(loaded, &kept)| self.graph.select(is_on, loaded, kept)));
            }
            let further = self.graph.offset(next, size.into());
            next = if matches!(intrinsic, ExpandLoad | CompressStore) {
                self.graph.select(is_on, further, next)
            } else {
                further
            };
        }
        Ok(parts)
    }

    fn reduce(&mut self, intrinsic: Intrinsic, args: &[ir::Value], ty: Type) -> Result<Number> {
        let mut lanes = Vec::new();
        for &arg in if intrinsic == CountTrailingZeroLanes { &args[..1] } else { args } {
            lanes.extend(self.lanes_of(arg)?);
        }
        if intrinsic != CountTrailingZeroLanes {
            return lanes[1..]
                .iter()
                .try_fold(lanes[0].clone(), |total, lane| self.intrinsic_lane(intrinsic, &[&total, lane], ty, ty));
        }
        let mut total = self.graph.types().signed_constant(ty.bits(), lanes.len() as i64);
        for (index, lane) in lanes.iter().enumerate().rev() {
            let [zero, index] = [(lane.bits, 0), (ty.bits(), index as i64)]
                .map(|(bits, value)| self.graph.types().signed_constant(bits, value));
            let is_set = self.graph.types().compare(Op::NE, lane, &zero);
            total = self.graph.types().select(is_set, &index, &total);
        }
        Ok(total)
    }
}

//! The intrinsics that take a vector as a whole, done lane by lane, as the last resort.

use dagr_ir::{self as ir, Access, Align, Intrinsic, Intrinsic::*, Result, Type};
use dagr_machine::SlotKind;

use super::Pass;
use crate::legalize::{Number, Values, lane_bits};
use crate::{Op, Ty};

impl Pass<'_> {
    fn lanes_of(&mut self, value: ir::Value) -> Result<Vec<Number>> {
        let parts = self.parts(value)?;
        Ok(self.graph.lanes(self.body[value].ty, &parts).into_vec())
    }

    pub(super) fn whole_vector(&mut self, intrinsic: Intrinsic, args: &[ir::Value], ty: Type) -> Result<Values> {
        let (count, mut parts) = (self.members(ty).map(|_| ty.lanes() as usize)?, Values::new());
        let start = args.last().and_then(|&arg| self.body.as_int(arg)).unwrap_or(0) as usize;
        let lanes = match intrinsic {
            _ if intrinsic <= CompressStore => return self.masked(intrinsic, args),
            Reverse => self.lanes_of(args[0])?.into_iter().rev().collect(),
            Steps => (0..count).map(|index| self.graph.small_number(ty.bits(), index as i64)).collect(),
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
                let left =
                    self.graph.saturated(Op::USUB_OVERFLOW, &self.graph.number(limit), &self.graph.number(base)).low();
                return Ok((0..count as u64).map(|index| self.graph.compare_with(Op::UGT, left, index)).collect());
            }
            _ => vec![self.reduce(intrinsic, args, ty)?],
        };
        lanes.iter().for_each(|lane| self.graph.append_lane(lane, &mut parts));
        Ok(parts)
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
        let mut total = self.graph.small_number(ty.bits(), lanes.len() as i64);
        for (index, lane) in lanes.iter().enumerate().rev() {
            let [zero, index] =
                [(lane.bits, 0), (ty.bits(), index as i64)].map(|(bits, value)| self.graph.small_number(bits, value));
            let is_set = self.graph.compared(Op::NE, lane, &zero);
            total = self.graph.choose(is_set, &index, &total);
        }
        Ok(total)
    }
}

//! Conversions of vectors, and bitcasts to and from them.

use dagr_ir::{self as ir, Cast, Flags, Kind, Result};

use crate::build::Pass;
use crate::legalize::types::{Values, Vector, lane_parts};
use crate::{Op, Ty};

impl Pass<'_> {
    pub(super) fn cast_vector(&mut self, value: ir::Value, cast: Cast) -> Result<bool> {
        let source = self.body.operands_of(value)[0];
        if cast == Cast::Bitcast {
            return self.bitcast_vector(value, source);
        }
        let (from, to) = (self.body[source].ty, self.body[value].ty);
        let vector = match (self.computed_lane(source), self.computed_lane(value)) {
            (Some(from), Some(to)) => self.convert_vector(value, cast, from, to)?,
            _ if matches!((from.kind(), to.kind()), (Kind::Half, Kind::Float) | (Kind::Float, Kind::Half)) => {
                self.vector(source).map(|vector| self.graph.types().convert_halves(&vector))?
            }
            _ => None,
        };
        vector.map_or(Ok(false), |vector| self.define_as_held(value, &vector.parts).map(|()| true))
    }

    /// Resizes integers, of which either may be a mask.
    fn resize_vector(&mut self, source: ir::Value, extension: Op, to: Ty) -> Result<Vector> {
        if self.computed_lane(source) == Some(Ty::I1) {
            let mask = self.mask(source, to)?;
            return Ok(match (extension, to) {
                (Op::SEXT, _) => mask,
                (_, Ty::I8) => self.graph.types().lanewise_with(Op::AND, &mask, 1),
                _ => self.graph.types().lanewise_with(Op::LSHR, &mask, (to.bits() - 1).into()),
            });
        }
        let vector = self.vector(source)?;
        Ok(if to == Ty::I1 {
            self.graph.types().spread_low_bits(&vector)
        } else {
            self.graph.types().resize_lanes(extension, &vector, to)
        })
    }

    fn convert_vector(&mut self, value: ir::Value, cast: Cast, from: Ty, to: Ty) -> Result<Option<Vector>> {
        let source = self.body.operands_of(value)[0];
        let has = |op, to: Ty, from: Ty| self.graph.has(op, to.filling(16), from.filling(16));
        let op = match cast {
            Cast::FpExt => Op::WIDEN_FLOATS,
            Cast::FpTrunc => Op::NARROW_FLOATS,
            // Without an instruction, scalars have no need to go through the vector's types.
            Cast::SiToFp | Cast::UiToFp
                if from == Ty::I64 && !has(Op::SITOFP, to, from) && (cast, to) != (Cast::UiToFp, Ty::F64) =>
            {
                return Ok(None);
            }
            Cast::FpToSi | Cast::FpToUi if to == Ty::I64 && !has(Op::FPTOSI, to, from) => return Ok(None),
            Cast::SiToFp | Cast::UiToFp => {
                let is_signed = cast == Cast::SiToFp || from < Ty::I32 || self.body[value].flags.contains(Flags::NNEG);
                let words = self.resize_vector(
                    source,
                    if cast == Cast::SiToFp { Op::SEXT } else { Op::ZEXT },
                    from.max(Ty::I32),
                )?;
                return Ok(Some(self.graph.types().convert(
                    if is_signed { Op::SITOFP } else { Op::UITOFP },
                    &words,
                    to,
                )));
            }
            Cast::FpToSi | Cast::FpToUi => {
                let (floats, is_signed) = (self.vector(source)?, cast == Cast::FpToSi || to < Ty::I32);
                let words = self.graph.types().convert(
                    if is_signed { Op::FPTOSI } else { Op::FPTOUI },
                    &floats,
                    to.max(Ty::I32),
                );
                return Ok(Some(if to == Ty::I1 {
                    self.graph.types().spread_low_bits(&words)
                } else {
                    self.graph.types().resize_lanes(Op::ZEXT, &words, to)
                }));
            }
            Cast::Trunc if to != Ty::I1 && self.body[value].flags.contains(Flags::NSW) => {
                return self.vector(source).map(|vector| Some(self.graph.types().truncate_lanes(&vector, to, true)));
            }
            _ => return self.resize_vector(source, if cast == Cast::SExt { Op::SEXT } else { Op::ZEXT }, to).map(Some),
        };
        self.vector(source).map(|vector| Some(self.graph.types().convert(op, &vector, to)))
    }

    fn bitcast_vector(&mut self, value: ir::Value, source: ir::Value) -> Result<bool> {
        let (from, to) = (self.body[source].ty, self.body[value].ty);
        // The type of a scalar's words, if it fills them.
        let words =
            |ty: ir::Type| lane_parts(ty).filter(|it| !ty.is_vector() && it.0.bits() * it.1 as u32 == ty.bits());
        let is_short = |ty: ir::Type| ty.is_int() && !ty.is_vector() && ty.bits() <= 64;
        let parts = match (self.graph.lane_type(from), self.graph.lane_type(to)) {
            (Some(Ty::I1), None) if is_short(to) => {
                let bits = self.vector(source).map(|mask| self.graph.types().mask_bits(&mask))?;
                smallvec::smallvec![self.graph.resize(Op::ZEXT, bits, Ty::holding(to.bits()))]
            }
            (None, Some(Ty::I1)) if is_short(from) => {
                self.single(source).map(|bits| self.graph.types().mask_of_bits(bits, to.lanes()))?.parts
            }
            (Some(Ty::I1), _) | (_, Some(Ty::I1)) => return Ok(false),
            (Some(_), Some(lane)) => {
                self.vector(source).map(|vector| self.graph.types().bitcast_lanes(&vector, lane))?.parts
            }
            (Some(_), None) if let Some((word, count)) = words(to) => {
                let vector = self.vector(source).map(|vector| self.graph.types().bitcast_lanes(&vector, word))?;
                (0..count as u32).map(|index| self.graph.types().extract_lane(word, &vector, index)).collect::<Values>()
            }
            (None, Some(lane)) if let Some((word, _)) = words(from) => {
                let scalars: Vec<_> = self.parts(source)?.into_iter().map(Some).collect();
                let vector = self.graph.types().build_vector(word, None, &scalars);
                self.graph.types().bitcast_lanes(&vector, lane).parts
            }
            _ => return Ok(false),
        };
        self.define_as_held(value, &parts).map(|()| true)
    }
}

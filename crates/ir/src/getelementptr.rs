//! Lowers `getelementptr` to address arithmetic: a base, scaled indices, and a constant offset.

use crate::body::sign_extend;
use crate::{Body, Compound, Inst, Op, Result, Span, Type, Types, UnsupportedOp, Value, fail};

impl Body {
    /// Makes an [`Op::Address`] from a `getelementptr`'s source type and its operands, which are a base and indices.
    pub fn address(&mut self, types: &Types, mut pointee: Type, given: &[Value], at: u32) -> Result<Inst> {
        let base = self[given[0]].ty;
        if !base.is_pointer() {
            fail!(at, "the base of a getelementptr must be a pointer, not {}", types.display(base));
        }
        let index_type = types.data_layout.index_type();
        let first_operand = self.operands.len();
        let mut offset = 0i64;
        let mut lanes = base.lanes();
        let mut is_scalable = false;
        self.operands.push(given[0]);
        for (position, &index) in given[1..].iter().enumerate() {
            let ty = self[index].ty;
            let has_other_lanes = ty.is_vector() && lanes != 0 && ty.lanes() != lanes;
            if !ty.is_int() || has_other_lanes {
                fail!(at, "{} cannot be an index of this getelementptr", types.display(ty));
            }
            lanes = lanes.max(ty.lanes());
            let constant = self.uniform_int(index);

            // The first index steps over whole pointees. Each of the others steps into one.
            if position > 0 {
                match types.compound(pointee) {
                    Some(Compound::Array { element, .. }) => pointee = *element,
                    Some(Compound::Struct { .. }) => {
                        let member = constant.and_then(|index| types.member(pointee, index as u64));
                        let Some((field, field_offset)) = member else {
                            fail!(at, "the index must be a constant that names a field of {}", types.display(pointee));
                        };
                        pointee = field;
                        offset = offset.wrapping_add(field_offset as i64);
                        continue;
                    }
                    None if pointee.is_vector() => pointee = pointee.scalar(),
                    _ => fail!(at, "getelementptr cannot index into {}", types.display(pointee)),
                }
            }

            let Some(layout) = types.layout(pointee) else {
                if types.holds_scalable(pointee) {
                    is_scalable = true;
                    continue;
                }
                fail!(at, "getelementptr needs the size of {}, which is unknown", types.display(pointee));
            };
            match constant {
                Some(index) => offset = offset.wrapping_add(index.wrapping_mul(layout.size as i64)),
                None => {
                    let scale = self.int(index_type, layout.size as i64, at);
                    self.operands.extend([index, scale]);
                }
            }
        }
        let offset = sign_extend(offset, index_type.bits());
        let op = if is_scalable { Op::Unsupported(UnsupportedOp::Scalable) } else { Op::Address(offset) };
        Ok(Inst::new(op, base.with_lanes(lanes), Span::new(first_operand, self.operands.len()), at))
    }
}

//! The parts of each IR value, constants included.

use cranelift_entity::EntityRef;
use dagr_ir::{self as ir, GlobalId, Result, Type};
use dagr_machine::{Reference, Span, Symbol, Via};

use super::Pass;
use crate::legalize::types::{Member, Members, Number, Values, Vector, members, simple};
use crate::{Op, Ty, Value};

/// One node, or a span of the builder's parts.
#[derive(Clone, Copy)]
pub(super) struct Lowered(u32, u32);

impl Lowered {
    pub const NOT_YET: Self = Self(u32::MAX, 0);
    const SINGLE: u32 = u32::MAX;

    pub fn span(self) -> Option<std::ops::Range<usize>> {
        (self.0 != u32::MAX && self.1 != Self::SINGLE).then_some(self.0 as usize..self.1 as usize)
    }
}

impl super::Builder {
    /// The node that holds a part of a value, unless that is a constant.
    pub(crate) fn part(&self, value: ir::Value, index: u32) -> Option<Value> {
        match self.lowered[value.index()] {
            Lowered(node, Lowered::SINGLE) => (index == 0).then_some(Value(node)),
            Lowered(u32::MAX, _) => None,
            Lowered(start, end) => self.parts[start as usize..end as usize].get(index as usize).copied(),
        }
    }
}

impl Pass<'_> {
    /// It cannot fail, but it is what most instructions end in.
    #[inline]
    pub(super) fn define(&mut self, value: ir::Value, parts: &[Value]) -> Result<()> {
        match self.graph.lane_type(self.body[value].ty) {
            None => self.define_as_held(value, parts),
            Some(lane) => {
                let vector =
                    self.graph.types().build_vector(lane, None, &parts.iter().copied().map(Some).collect::<Vec<_>>());
                self.define_as_held(value, &vector.parts)
            }
        }
    }

    /// A vector that is kept in vector registers is given as those.
    #[inline]
    pub(super) fn define_as_held(&mut self, value: ir::Value, parts: &[Value]) -> Result<()> {
        let uses = self.uses(value);
        parts.iter().for_each(|part| self.graph.infos[part.index()].uses += uses);
        self.buffers.lowered[value.index()] = match *parts {
            [part] => Lowered(part.0, Lowered::SINGLE),
            _ => {
                let Span { start, end } = Span::append(&mut self.buffers.parts, parts.iter().copied());
                Lowered(start, end)
            }
        };
        Ok(())
    }

    /// A value that is known to have one part, if its type is supported.
    #[inline]
    pub(super) fn single(&mut self, value: ir::Value) -> Result<Value> {
        match self.buffers.lowered[value.index()] {
            Lowered(node, Lowered::SINGLE) => Ok(Value(node)),
            _ => self.single_constant(value),
        }
    }

    fn single_constant(&mut self, value: ir::Value) -> Result<Value> {
        let inst = &self.body[value];
        match (inst.op, simple(inst.ty)) {
            (ir::Op::Int(number), Some(ty)) => Ok(self.graph.constant(ty, number as u64)),
            (ir::Op::Zero, Some(ty)) => Ok(self.graph.constant(ty, 0)),
            (ir::Op::Global(global), Some(_)) => self.global(global),
            _ => Ok(self.parts(value)?[0]),
        }
    }

    /// `None` for a constant, and for an insertion that has been left to the next.
    pub(super) fn held(&self, value: ir::Value) -> Option<Values> {
        match self.buffers.lowered[value.index()] {
            Lowered(node, Lowered::SINGLE) => Some(smallvec::smallvec![Value(node)]),
            Lowered(u32::MAX, _) => None,
            Lowered(start, end) => Some(self.buffers.parts[start as usize..end as usize].into()),
        }
    }

    /// A vector is taken apart into its lanes.
    pub(super) fn parts(&mut self, value: ir::Value) -> Result<Values> {
        let (ty, Some(parts)) = (self.body[value].ty, self.held(value)) else { return self.constant(value) };
        let Some(lane) = self.graph.lane_type(ty) else { return Ok(parts) };
        let vector = Vector { lanes: ty.lanes(), parts };
        Ok((0..ty.lanes()).map(|index| self.graph.types().extract_lane(lane, &vector, index)).collect())
    }

    /// As a parameter of a block holds it. Where a value is only passed on, `undef` need not become zero.
    pub(super) fn passed_parts(&mut self, value: ir::Value) -> Result<Values> {
        if matches!(self.body[value].op, ir::Op::Undefined) {
            return Ok(self.held_types(self.body[value].ty)?.into_iter().map(|ty| self.graph.undefined(ty)).collect());
        }
        match self.graph.lane_type(self.body[value].ty) {
            Some(Ty::I1) => self.mask(value, Ty::I1).map(|mask| mask.parts),
            Some(_) => self.vector(value).map(|vector| vector.parts),
            None => self.parts(value),
        }
    }

    pub(super) fn held_types(&self, ty: Type) -> Result<smallvec::SmallVec<[Ty; 16]>> {
        let Some(lane) = self.graph.lane_type(ty) else { return self.part_types(ty) };
        let (register, count) = self.graph.shape(lane, ty.lanes());
        Ok(smallvec::smallvec![register; count as usize])
    }

    /// A scalar.
    pub(super) fn number(&mut self, value: ir::Value) -> Result<Number> {
        let parts = self.parts(value)?;
        Ok(self.graph.types().lanes(self.body[value].ty, &parts).remove(0))
    }

    /// A scalar integer, in one node of this type.
    pub(super) fn integer(&mut self, value: ir::Value, extension: Op, ty: Ty) -> Result<Value> {
        if simple(self.body[value].ty).is_some() {
            let node = self.single(value)?;
            return Ok(self.graph.resize(extension, node, ty));
        }
        let number = self.number(value)?;
        Ok(self.graph.types().resize(extension, &number, ty.bits()).low())
    }

    pub(super) fn members(&self, ty: Type) -> Result<Members> {
        // Each target has one format for `long double`, and no use for another's.
        let is_foreign =
            |&ty: &Type| matches!(ty, Type::X86_FP80 | Type::PPC_FP128) && ty != self.graph.facts.long_double;
        let check = |found: Members| {
            found.iter().map(|member| member.ty.scalar()).find(is_foreign).map_or(Ok(found), |ty| Err(Some(ty)))
        };
        let found = members(&self.module.types, ty).and_then(check).map_err(|cause| match cause {
            Some(ty) => self.unsupported(format_args!("the type {}", self.module.types.display(ty))),
            None => self.unsupported("a value that needs more than 65536 registers"),
        })?;
        // Work on such lanes is written out, and a product grows as their width squared.
        let is_vast = |it: &Member| it.ty.is_vector() && it.ty.bits() > 128 && it.ty.bits() * it.ty.lanes() > 16384;
        if found.iter().any(is_vast) {
            return Err(self.unsupported("a vector of more than 16384 bits whose lanes have more than 128"));
        }
        Ok(found)
    }

    pub(super) fn part_types(&self, ty: Type) -> Result<smallvec::SmallVec<[Ty; 16]>> {
        Ok(self.members(ty)?.iter().flat_map(|member| std::iter::repeat_n(member.part, member.count)).collect())
    }

    fn global(&mut self, id: GlobalId) -> Result<Value> {
        let global = &self.module.globals[id];
        if global.function().is_some_and(|function| function.intrinsic.is_some()) {
            ir::fail!(self.graph.origin, "an intrinsic has no address");
        }
        Ok(self.graph.target.address(&mut self.graph, Symbol::Global(id.as_u32()), global))
    }

    /// A constant is made again at each use, since the nodes of an expression belong to one block.
    fn constant(&mut self, value: ir::Value) -> Result<Values> {
        let (inst, operands) = (&self.body[value], self.body.operands_of(value));
        let types = self.part_types(inst.ty)?;
        Ok(match inst.op {
            ir::Op::Zero | ir::Op::Undefined => types.iter().map(|&ty| self.graph.constant(ty, 0)).collect(),
            ir::Op::Int(_) | ir::Op::Float(_) | ir::Op::Words(_) => {
                let word = |(index, &ty)| self.graph.constant(ty, self.body.word_of(value, index).unwrap_or(0));
                types.iter().enumerate().map(word).collect()
            }
            ir::Op::Bytes(bytes) => {
                self.body.bytes[bytes.range()].iter().map(|&it| self.graph.constant(Ty::I8, it.into())).collect()
            }
            ir::Op::Global(global) => smallvec::smallvec![self.global(global)?],
            ir::Op::BlockAddress(label) => {
                smallvec::smallvec![self.graph.symbol(Reference::new(Symbol::Label(label), Via::Direct))]
            }
            ir::Op::Splat => self.parts(operands[0])?.into_iter().cycle().take(types.len()).collect(),
            ir::Op::Aggregate => {
                let mut parts = Values::new();
                for &member in operands {
                    parts.extend(self.parts(member)?);
                }
                parts
            }
            ir::Op::Assembly(_) => ir::fail!(inst.at, "inline assembly has no address"),
            ir::Op::Exotic(it) => return Err(self.exotic(it)),
            _ => {
                assert!(self.body.is_constant(value), "a value is used before it is built");
                self.operation(value)?
            }
        })
    }

    /// A constrained operation sees its operands through pins, and is seen through them.
    pub(super) fn strict(&mut self, value: ir::Value) -> Result<()> {
        let (op, mut operands, mut before) = (self.body[value].op, self.body.operands_of(value), Vec::new());
        if let ir::Op::Intrinsic(_) = op {
            operands.split_off_last();
        }
        for &operand in operands {
            before.push((operand, self.buffers.lowered[operand.index()]));
            self.pin(operand)?;
        }
        self.graph.is_strict = true;
        match op {
            ir::Op::Intrinsic(intrinsic) => self.intrinsic(value, intrinsic)?,
            _ => self.operation(value).and_then(|parts| self.define(value, &parts))?,
        }
        self.graph.is_strict = false;
        before.into_iter().rev().for_each(|(operand, lowered)| self.buffers.lowered[operand.index()] = lowered);
        self.pin(value)
    }

    fn pin(&mut self, value: ir::Value) -> Result<()> {
        let parts = self.parts(value)?;
        let pins: Values = parts.into_iter().map(|part| self.graph.types().pin(part)).collect();
        self.define(value, &pins)
    }
}

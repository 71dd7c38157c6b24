//! Type checking of instructions and constants.

use std::fmt;

use super::intrinsics::check_intrinsic;
use super::verdict::{Verdict, require};
use crate::{Body, Cast, Compound, Inst, Module, Op, Ordering, Result, Rmw, Type, Types, Value, fail};

/// How many of the types of its operands an error shows.
const MAX_SHOWN_OPERANDS: usize = 8;

pub(super) fn check(module: &Module, body: &Body, result: Type) -> Result<()> {
    for value in body.values.keys() {
        check_value(module, body, result, value)?;
    }
    Ok(())
}

#[inline(always)]
pub(super) fn check_value(module: &Module, body: &Body, result: Type, value: Value) -> Result<()> {
    let checker = Checker { module, types: &module.types, body, result };
    checker.inst(&body[value], body.operands_of(value)).or_else(|rule| report(module, body, value, rule))
}

#[cold]
fn report(module: &Module, body: &Body, value: Value, rule: &str) -> Result<()> {
    let inst = &body[value];
    let found = fmt::from_fn(|out| {
        for &operand in body.operands_of(value).iter().take(MAX_SHOWN_OPERANDS) {
            write!(out, "{} ", module.types.display(body[operand].ty))?;
        }
        write!(out, "-> {}", module.types.display(inst.ty))
    });
    fail!(inst.at, "{rule} (the types here are {found})")
}

struct Checker<'a> {
    module: &'a Module<'a>,
    types: &'a Types,
    body: &'a Body,
    /// That of the function.
    result: Type,
}

impl Checker<'_> {
    #[inline(always)]
    fn inst(&self, inst: &Inst, operands: &[Value]) -> Verdict {
        let type_of = |index: usize| self.body[operands[index]].ty;
        let ty = inst.ty;
        match inst.op {
            Op::Binary(op) => {
                let fits = if op.is_float() { ty.is_float() } else { ty.is_int() };
                require(
                    fits && type_of(0) == ty && type_of(1) == ty,
                    "the operands must be numbers of the operation's kind",
                )
            }
            Op::FNeg => require(ty.is_float(), "fneg takes a float"),
            Op::ICmp(_) => require(type_of(0).is_int() || type_of(0).is_pointer(), "icmp takes integers or pointers"),
            Op::FCmp(_) => require(type_of(0).is_float(), "fcmp takes floats"),
            Op::Cast(cast) => {
                require(self.is_valid_cast(cast, type_of(0), ty), "this cast cannot convert between these types")
            }
            Op::Select => {
                require(
                    type_of(0) == Type::I1 || type_of(0) == Type::I1.with_lanes(ty.lanes()),
                    "the condition must be i1",
                )?;
                require(type_of(1) == type_of(2) && self.is_sized(ty), "select takes two values of one type")
            }
            Op::Freeze => require(self.is_sized(ty), "freeze takes a value with a size"),
            Op::InsertValue => {
                let member = self.body.member_type(self.types, ty, &operands[2..]);
                require(member == Some(type_of(1)), "the indices must lead to a member of the inserted type")
            }
            Op::ExtractElement => {
                require(type_of(0).is_vector() && type_of(1).is_scalar_int(), "expected a vector and an index")
            }
            Op::InsertElement => require(
                ty.is_vector() && type_of(1) == ty.scalar() && type_of(2).is_scalar_int(),
                "expected a vector, a lane and an index",
            ),
            Op::ShuffleVector => self.shuffle(type_of(0), type_of(1), operands[2]),
            Op::Aggregate => self.aggregate(ty, operands),
            Op::Splat => require(ty.is_vector() && type_of(0) == ty.scalar(), "a splat repeats a lane of its vector"),
            Op::Alloca { element, .. } => require(
                self.is_sized(element) && type_of(0).is_scalar_int(),
                "alloca takes a type with a size, and a count",
            ),
            Op::Load(access) => {
                require(
                    type_of(0).is_scalar_pointer() && self.is_sized(ty),
                    "load takes a type with a size, and a pointer",
                )?;
                require(
                    !matches!(access.ordering, Some(Ordering::Release | Ordering::AcqRel)),
                    "a load cannot release",
                )?;
                if access.ordering.is_some() { self.atomic(ty) } else { Ok(()) }
            }
            Op::Store(access) => {
                require(
                    type_of(1).is_scalar_pointer() && self.is_sized(type_of(0)),
                    "store takes a value with a size, and a pointer",
                )?;
                require(
                    !matches!(access.ordering, Some(Ordering::Acquire | Ordering::AcqRel)),
                    "a store cannot acquire",
                )?;
                if access.ordering.is_some() { self.atomic(type_of(0)) } else { Ok(()) }
            }
            Op::AtomicRmw(op, _) => {
                let fits = op == Rmw::Xchg || if op.is_float() { ty.is_float() } else { ty.is_scalar_int() };
                require(
                    type_of(0).is_scalar_pointer() && fits,
                    "atomicrmw takes a pointer and a number of the operation's kind",
                )?;
                self.atomic(ty)
            }
            Op::CmpXchg(_) => {
                let fits = type_of(1) == type_of(2) && (type_of(1).is_scalar_int() || type_of(1).is_scalar_pointer());
                require(
                    type_of(0).is_scalar_pointer() && fits,
                    "cmpxchg takes a pointer and two integers or pointers",
                )?;
                self.atomic(type_of(1))
            }
            Op::Fence(access) => require(access.ordering >= Some(Ordering::Acquire), "a fence must acquire or release"),
            Op::VaArg => require(
                type_of(0).is_scalar_pointer() && self.is_sized(ty),
                "va_arg takes a pointer and a type with a size",
            ),
            Op::Call(_) | Op::Invoke(_) | Op::CallBranch(_) => {
                require(type_of(operands.len() - 1).is_scalar_pointer(), "the callee must be a pointer")
            }
            Op::Intrinsic(intrinsic) => {
                check_intrinsic(self.types, self.body, intrinsic, ty, &operands[..operands.len() - 1])
            }
            Op::Global(id) => {
                require(ty == Type::pointer(self.module.globals[id].address_space), "a global's name is a pointer")
            }
            Op::Return => {
                let returned = if operands.is_empty() { Type::VOID } else { type_of(0) };
                require(returned == self.result, "the value must have the function's result type")
            }
            Op::Branch => require(type_of(0) == Type::I1, "the condition must be i1"),
            Op::Switch => self.switch(operands),
            Op::IndirectBranch => require(type_of(0).is_scalar_pointer(), "indirectbr takes a pointer"),
            _ => Ok(()),
        }
    }

    /// Opaque and scalable types pass, and are refused later, by name.
    #[inline]
    fn is_sized(&self, ty: Type) -> bool {
        ty.is_numeric() || self.types.layout(ty).is_some() || self.types.holds_scalable(ty) || self.is_opaque(ty)
    }

    fn is_opaque(&self, ty: Type) -> bool {
        matches!(self.types.compound(ty), Some(Compound::Opaque(_)))
    }

    fn atomic(&self, ty: Type) -> Verdict {
        let bits = self.types.total_bits(ty);
        require(ty.is_numeric() && bits >= 8 && bits.is_power_of_two(), "an atomic's size must be a power of two bytes")
    }

    fn is_valid_cast(&self, cast: Cast, from: Type, to: Type) -> bool {
        let ints = from.is_int() && to.is_int();
        let floats = from.is_float() && to.is_float();
        let fits = match cast {
            Cast::Trunc => ints && from.bits() > to.bits(),
            Cast::ZExt | Cast::SExt => ints && from.bits() < to.bits(),
            Cast::FpTrunc => floats && from.bits() > to.bits(),
            Cast::FpExt => floats && from.bits() < to.bits(),
            Cast::FpToUi | Cast::FpToSi => from.is_float() && to.is_int(),
            Cast::UiToFp | Cast::SiToFp => from.is_int() && to.is_float(),
            Cast::PtrToInt | Cast::PtrToAddr => from.is_pointer() && to.is_int(),
            Cast::IntToPtr => from.is_int() && to.is_pointer(),
            Cast::AddrSpaceCast => from.is_pointer() && to.is_pointer() && from != to,
            Cast::Bitcast => return self.is_valid_bitcast(from, to),
        };
        fits && from.lanes() == to.lanes()
    }

    fn is_valid_bitcast(&self, from: Type, to: Type) -> bool {
        // An opaque type, such as `x86_mmx`, is refused later, by name.
        if self.is_opaque(from) || self.is_opaque(to) {
            return true;
        }
        let pointers_agree = from.scalar() == to.scalar() || !from.is_pointer() && !to.is_pointer();
        let sizes_agree =
            self.types.total_bits(from) == self.types.total_bits(to) && from.is_scalable() == to.is_scalable();
        from.is_numeric() && to.is_numeric() && pointers_agree && sizes_agree
    }

    fn shuffle(&self, left: Type, right: Type, mask: Value) -> Verdict {
        require(left.is_vector() && left == right, "shufflevector takes two vectors of one type")?;
        let in_range = |&lane: &Value| match self.body.as_int(lane) {
            Some(index) => (0..2 * i64::from(left.lanes())).contains(&index),
            None => self.body[lane].op == Op::Undefined,
        };
        let Inst { op, ty, .. } = self.body[mask];
        let is_literal = matches!(op, Op::Zero | Op::Undefined | Op::Splat | Op::Aggregate);
        let fits = is_literal && ty.is_vector() && ty.scalar() == Type::I32;
        require(
            fits && self.body.operands_of(mask).iter().all(in_range),
            "the mask must be constant i32 lanes in range",
        )
    }

    fn aggregate(&self, ty: Type, members: &[Value]) -> Verdict {
        let count = if ty.is_vector() { Some(ty.lanes().into()) } else { self.types.member_count(ty) };
        require(count == Some(members.len() as u64), "the number of members must be that of the type")?;
        let expected = |index| {
            if ty.is_vector() { Some(ty.scalar()) } else { self.types.member(ty, index).map(|(member, _)| member) }
        };
        let agree = (0..).zip(members).all(|(index, &member)| expected(index) == Some(self.body[member].ty));
        require(agree, "each member must have the type that the aggregate gives it")
    }

    fn switch(&self, operands: &[Value]) -> Verdict {
        let ty = self.body[operands[0]].ty;
        let mut cases = operands[1..].to_vec();
        let is_case =
            |&case: &Value| self.body[case].ty == ty && matches!(self.body[case].op, Op::Int(_) | Op::Words(_));
        require(
            ty.is_scalar_int() && cases.iter().all(is_case),
            "a switch takes an integer, and constants of its type",
        )?;
        let words = |case| (0..ty.bits().div_ceil(64) as usize).map(move |index| self.body.word_of(case, index));
        cases.sort_unstable_by(|&a, &b| words(a).cmp(words(b)));
        require(cases.windows(2).all(|pair| words(pair[0]).ne(words(pair[1]))), "a switch cannot have one case twice")
    }
}

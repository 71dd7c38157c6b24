//! The types that each instruction and constant accepts.

use std::fmt;

use crate::{Body, Cast, Compound, Inst, Intrinsic, Module, Op, Ordering, Result, Rmw, Type, Types, Value, fail};

pub(super) fn check(module: &Module, body: &Body, result: Type) -> Result<()> {
    body.values.keys().try_for_each(|value| check_value(module, body, result, value))
}

#[inline]
pub(super) fn check_value(module: &Module, body: &Body, result: Type, value: Value) -> Result<()> {
    let (checker, inst) = (Checker { module, types: &module.types, body, result }, &body[value]);
    let Err(rule) = checker.inst(inst, body.operands_of(value)) else { return Ok(()) };
    let found = fmt::from_fn(|out| {
        for &operand in body.operands_of(value).iter().take(8) {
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
    result: Type,
}

/// The error is the rule that was broken.
type Verdict = std::result::Result<(), &'static str>;

#[inline]
fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

fn is_address(ty: Type) -> bool {
    ty.is_pointer() && !ty.is_vector()
}

fn is_index(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

impl Checker<'_> {
    #[inline]
    fn inst(&self, inst: &Inst, operands: &[Value]) -> Verdict {
        let (of, ty) = (|index: usize| self.body[operands[index]].ty, inst.ty);
        match inst.op {
            Op::Binary(op) => {
                let fits = if op.is_float() { ty.is_float() } else { ty.is_int() };
                require(fits && of(0) == ty && of(1) == ty, "the operands must be numbers of the operation's kind")
            }
            Op::FNeg => require(ty.is_float(), "fneg takes a float"),
            Op::ICmp(_) => require(of(0).is_int() || of(0).is_pointer(), "icmp takes integers or pointers"),
            Op::FCmp(_) => require(of(0).is_float(), "fcmp takes floats"),
            Op::Cast(cast) => require(self.converts(cast, of(0), ty), "this cast cannot convert between these types"),
            Op::Select => {
                require(of(0) == Type::I1 || of(0) == Type::I1.with_lanes(ty.lanes()), "the condition must be i1")?;
                require(of(1) == of(2) && self.is_sized(ty), "select takes two values of one type")
            }
            Op::Freeze => require(self.is_sized(ty), "freeze takes a value with a size"),
            Op::InsertValue => {
                let member = self.body.member_type(self.types, ty, &operands[2..]);
                require(member == Some(of(1)), "the indices must lead to a member of the inserted type")
            }
            Op::ExtractElement => require(of(0).is_vector() && is_index(of(1)), "expected a vector and an index"),
            Op::InsertElement => require(
                ty.is_vector() && of(1) == ty.scalar() && is_index(of(2)),
                "expected a vector, a lane and an index",
            ),
            Op::ShuffleVector => self.shuffle(of(0), of(1), operands[2]),
            Op::Aggregate => self.aggregate(ty, operands),
            Op::Splat => require(ty.is_vector() && of(0) == ty.scalar(), "a splat repeats a lane of its vector"),
            Op::Alloca { element, .. } => {
                require(self.is_sized(element) && is_index(of(0)), "alloca takes a type with a size, and a count")
            }
            Op::Load(access) => {
                require(is_address(of(0)) && self.is_sized(ty), "load takes a type with a size, and a pointer")?;
                require(
                    !matches!(access.ordering, Some(Ordering::Release | Ordering::AcqRel)),
                    "a load cannot release",
                )?;
                access.ordering.map_or(Ok(()), |_| self.atomic(ty))
            }
            Op::Store(access) => {
                require(is_address(of(1)) && self.is_sized(of(0)), "store takes a value with a size, and a pointer")?;
                require(
                    !matches!(access.ordering, Some(Ordering::Acquire | Ordering::AcqRel)),
                    "a store cannot acquire",
                )?;
                access.ordering.map_or(Ok(()), |_| self.atomic(of(0)))
            }
            Op::AtomicRmw(op, _) => {
                let fits = op == Rmw::Xchg || if op.is_float() { ty.is_float() } else { is_index(ty) };
                require(is_address(of(0)) && fits, "atomicrmw takes a pointer and a number of the operation's kind")?;
                self.atomic(ty)
            }
            Op::CmpXchg(_) => {
                let fits = of(1) == of(2) && (is_index(of(1)) || is_address(of(1)));
                require(is_address(of(0)) && fits, "cmpxchg takes a pointer and two integers or pointers")?;
                self.atomic(of(1))
            }
            Op::Fence(access) => require(access.ordering >= Some(Ordering::Acquire), "a fence must acquire or release"),
            Op::VaArg => {
                require(is_address(of(0)) && self.is_sized(ty), "va_arg takes a pointer and a type with a size")
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBranch(_) => {
                require(is_address(of(operands.len() - 1)), "the callee must be a pointer")
            }
            Op::Intrinsic(intrinsic) => self.intrinsic(intrinsic, ty, &operands[..operands.len() - 1]),
            Op::Global(id) => {
                require(ty == Type::pointer(self.module.globals[id].address_space), "a global's name is a pointer")
            }
            Op::Return => {
                let returned = if operands.is_empty() { Type::VOID } else { of(0) };
                require(returned == self.result, "the value must have the function's result type")
            }
            Op::Branch => require(of(0) == Type::I1, "the condition must be i1"),
            Op::Switch => self.switch(operands),
            Op::IndirectBranch => require(is_address(of(0)), "indirectbr takes a pointer"),
            _ => Ok(()),
        }
    }

    /// Opaque and scalable types pass, and are refused later, by name.
    #[inline]
    fn is_sized(&self, ty: Type) -> bool {
        ty.is_numeric()
            || self.types.layout(ty).is_some()
            || self.types.holds_scalable(ty)
            || matches!(self.types.compound(ty), Some(Compound::Opaque(_)))
    }

    fn atomic(&self, ty: Type) -> Verdict {
        let bits = self.types.total_bits(ty);
        require(ty.is_numeric() && bits >= 8 && bits.is_power_of_two(), "an atomic's size must be a power of two bytes")
    }

    fn converts(&self, cast: Cast, from: Type, to: Type) -> bool {
        let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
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
            // An opaque type, such as `x86_mmx`, is refused later, by name.
            Cast::Bitcast
                if [from, to].iter().any(|&ty| matches!(self.types.compound(ty), Some(Compound::Opaque(_)))) =>
            {
                return true;
            }
            Cast::Bitcast => {
                let pointers_agree = from.scalar() == to.scalar() || !from.is_pointer() && !to.is_pointer();
                let sizes_agree =
                    self.types.total_bits(from) == self.types.total_bits(to) && from.is_scalable() == to.is_scalable();
                return from.is_numeric() && to.is_numeric() && pointers_agree && sizes_agree;
            }
        };
        fits && from.lanes() == to.lanes()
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
        let expected = |index| if ty.is_vector() { Some(ty.scalar()) } else { Some(self.types.member(ty, index)?.0) };
        let agree = (0..).zip(members).all(|(index, &member)| expected(index) == Some(self.body[member].ty));
        require(agree, "each member must have the type that the aggregate gives it")
    }

    fn switch(&self, operands: &[Value]) -> Verdict {
        let (ty, mut cases) = (self.body[operands[0]].ty, operands[1..].to_vec());
        let is_case =
            |&case: &Value| self.body[case].ty == ty && matches!(self.body[case].op, Op::Int(_) | Op::Words(_));
        require(is_index(ty) && cases.iter().all(is_case), "a switch takes an integer, and constants of its type")?;
        let words = |case| (0..ty.bits().div_ceil(64) as usize).map(move |index| self.body.word_of(case, index));
        cases.sort_unstable_by(|&a, &b| words(a).cmp(words(b)));
        require(cases.windows(2).all(|pair| words(pair[0]).ne(words(pair[1]))), "a switch cannot have one case twice")
    }

    fn intrinsic(&self, intrinsic: Intrinsic, result: Type, args: &[Value]) -> Verdict {
        let signature = intrinsic.signature().as_bytes();
        let letters = signature.strip_suffix(b"*").unwrap_or(signature);
        let count_fits = args.len() + 1 == letters.len() || args.len() >= letters.len() && letters != signature;
        require(count_fits, "the intrinsic takes another number of arguments")?;
        let at = |index: usize| index.checked_sub(1).map_or(result, |arg| self.body[args[arg]].ty);
        let first = |letter| letters.iter().position(|&other| other == letter).map_or(Type::VOID, at);
        let fits = |(index, &letter): (usize, &u8)| {
            let ty = at(index);
            let lanes_agree = ty.lanes() == result.lanes();
            match letter {
                b'I' => ty.is_int() && ty == first(letter) && (lanes_agree || result.is_compound()),
                b'F' => ty.is_float() && ty == first(letter),
                b'V' => {
                    let takes_floats = (Intrinsic::ReduceFMin..=Intrinsic::ReduceFMul).contains(&intrinsic);
                    ty.is_vector() && if takes_floats { ty.is_float() } else { ty.is_int() }
                }
                b'i' => ty.is_int() && lanes_agree,
                b'f' => ty.is_float() && lanes_agree,
                b'p' => ty.is_pointer() && lanes_agree,
                b'e' => ty == first(b'V').scalar(),
                b'c' => self.body.as_int(args[index - 1]).is_some(),
                b'v' => ty == Type::VOID,
                b'w' => ty == Type::I32,
                b'R' => ty.is_vector() && ty == result,
                b'x' => ty.is_vector(),
                b'2' => {
                    let expected = first(b'F');
                    matches!(self.types.compound(ty), Some(Compound::Struct { fields, .. }) if matches!(**fields, [a, b]
        if a == expected && b.lanes() == a.lanes() && if intrinsic == Intrinsic::Frexp { b.is_int() } else { b == a }))
                }
                b'o' => {
                    let expected = [first(b'I'), Type::I1.with_lanes(first(b'I').lanes())];
                    matches!(self.types.compound(ty), Some(Compound::Struct { fields, .. }) if **fields == expected)
                }
                _ => true,
            }
        };
        require(letters.iter().enumerate().all(fits), "the intrinsic takes other types")?;
        match intrinsic {
            Intrinsic::Bswap => require(result.bits().is_multiple_of(16), "bswap takes an even number of bytes"),
            Intrinsic::Memset | Intrinsic::MemsetInline => require(at(2) == Type::I8, "memset takes an i8"),
            _ if (Intrinsic::MaskedLoad..=Intrinsic::CompressStore).contains(&intrinsic) => {
                let types: Vec<_> = args.iter().map(|&arg| self.body[arg].ty).filter(|&ty| !is_index(ty)).collect();
                let (pointer, mask, data) = match types[..] {
                    [pointer, mask, data] if data == result => (pointer, mask, data),
                    [data, pointer, mask] if result == Type::VOID => (pointer, mask, data),
                    _ => return Err("the intrinsic takes a vector, a pointer and a mask"),
                };
                let is_scattered = matches!(intrinsic, Intrinsic::Gather | Intrinsic::Scatter);
                let fits = data.is_vector() && mask == Type::I1.with_lanes(data.lanes());
                require(
                    fits && pointer.is_pointer() && pointer.lanes() == u32::from(is_scattered) * data.lanes(),
                    "the intrinsic takes other types",
                )
            }
            Intrinsic::CountTrailingZeroLanes => require(!result.is_vector(), "cttz.elts gives a scalar"),
            Intrinsic::IsFpClass => require(result.bits() == 1, "is.fpclass gives an i1"),
            Intrinsic::Powi | Intrinsic::Ldexp => require(
                at(2).is_int() && [0, result.lanes()].contains(&at(2).lanes()),
                "the exponent must be an integer",
            ),
            _ if intrinsic >= Intrinsic::PartialAdd => {
                require(self.vectors_agree(intrinsic, result, args), "the intrinsic takes other types")
            }
            _ => Ok(()),
        }
    }

    /// What the signatures of the intrinsics that regroup lanes cannot say.
    fn vectors_agree(&self, intrinsic: Intrinsic, result: Type, args: &[Value]) -> bool {
        use Intrinsic::*;
        let arg = |index: usize| self.body[args[index]].ty;
        let is_mask_of = |mask: Type, data: Type| mask.scalar() == Type::I1 && mask.lanes() == data.lanes();
        let is_multiple = |long: Type, short: Type, factor: u32| {
            long.scalar() == short.scalar() && long.lanes() == factor * short.lanes()
        };
        match intrinsic {
            PartialAdd | PartialFAdd => {
                let has_kind = if intrinsic == PartialAdd { result.is_int() } else { result.is_float() };
                has_kind && is_multiple(arg(1), result, arg(1).lanes() / result.lanes())
            }
            Splice | SpliceLeft | SpliceRight => {
                let lanes = i64::from(result.lanes());
                let least = if intrinsic == Splice { -lanes } else { 0 };
                self.body.as_int(args[2]).is_some_and(|offset| (least..=lanes).contains(&offset))
            }
            _ if let Some(factor) = intrinsic.interleaves() => {
                let are_alike = (1..args.len()).all(|index| arg(index) == arg(0));
                args.len() == factor as usize && are_alike && is_multiple(result, arg(0), factor)
            }
            _ if let Some(factor) = intrinsic.deinterleaves() => {
                matches!(self.types.compound(result), Some(Compound::Struct { fields, .. })
                    if fields.len() == factor as usize && fields.iter().all(|&it| is_multiple(arg(0), it, factor)))
            }
            Compress => is_mask_of(arg(1), result),
            LastActive => is_mask_of(arg(1), arg(0)) && result == arg(0).scalar() && result == arg(2),
            Match => is_mask_of(result, arg(0)) && arg(0).is_int() && arg(0).scalar() == arg(1).scalar(),
            HistogramAdd | HistogramAddSat | HistogramMax | HistogramMin => {
                arg(0).is_pointer() && is_index(arg(1)) && is_mask_of(arg(2), arg(0))
            }
            _ => true,
        }
    }
}

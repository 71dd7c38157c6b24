//! Type checking of calls of intrinsics, against the signatures in `intrinsic.rs`, where the letters are explained.

use super::verdict::{Verdict, require};
use crate::{Body, Compound, Intrinsic, Type, Types, Value};

const OTHER_TYPES: &str = "the intrinsic takes other types";

pub(super) fn check_intrinsic(
    types: &Types,
    body: &Body,
    intrinsic: Intrinsic,
    result: Type,
    args: &[Value],
) -> Verdict {
    let signature = intrinsic.signature().as_bytes();
    let (letters, is_variadic) = match signature.strip_suffix(b"*") {
        Some(letters) => (letters, true),
        None => (signature, false),
    };
    let param_count = letters.len() - 1;
    let count_fits = if is_variadic { args.len() >= param_count } else { args.len() == param_count };
    require(count_fits, "the intrinsic takes another number of arguments")?;
    let call = IntrinsicCall { types, body, intrinsic, letters, result, args };
    require((0..letters.len()).all(|position| call.fits_letter(position)), OTHER_TYPES)?;
    call.check_own_rules()
}

struct IntrinsicCall<'a> {
    types: &'a Types,
    body: &'a Body,
    intrinsic: Intrinsic,
    /// The letter at position zero is for the result, and those for the arguments follow.
    letters: &'static [u8],
    result: Type,
    args: &'a [Value],
}

impl IntrinsicCall<'_> {
    fn arg_type(&self, index: usize) -> Type {
        self.body[self.args[index]].ty
    }

    fn type_at(&self, position: usize) -> Type {
        if position == 0 { self.result } else { self.arg_type(position - 1) }
    }

    /// The type that a letter stands for, which its first occurrence decides.
    fn bound_type(&self, letter: u8) -> Type {
        self.letters.iter().position(|&other| other == letter).map_or(Type::VOID, |position| self.type_at(position))
    }

    fn fields_of(&self, ty: Type) -> Option<&[Type]> {
        if let Compound::Struct { fields, .. } = self.types.compound(ty)? { Some(fields) } else { None }
    }

    #[inline]
    fn fits_letter(&self, position: usize) -> bool {
        let ty = self.type_at(position);
        let lanes_agree = ty.lanes() == self.result.lanes();
        match self.letters[position] {
            b'I' => ty.is_int() && ty == self.bound_type(b'I') && (lanes_agree || self.result.is_compound()),
            b'F' => ty.is_float() && ty == self.bound_type(b'F'),
            b'V' if (Intrinsic::ReduceFMin..=Intrinsic::ReduceFMul).contains(&self.intrinsic) => {
                ty.is_vector() && ty.is_float()
            }
            b'V' => ty.is_vector() && ty.is_int(),
            b'i' => ty.is_int() && lanes_agree,
            b'f' => ty.is_float() && lanes_agree,
            b'p' => ty.is_pointer() && lanes_agree,
            b'e' => ty == self.bound_type(b'V').scalar(),
            b'c' => self.body.as_int(self.args[position - 1]).is_some(),
            b'v' => ty == Type::VOID,
            b'w' => ty == Type::I32,
            b'R' => ty.is_vector() && ty == self.result,
            b'x' => ty.is_vector(),
            b'2' => {
                let Some(&[first, second]) = self.fields_of(ty) else { return false };
                let second_fits = if self.intrinsic == Intrinsic::Frexp { second.is_int() } else { second == first };
                first == self.bound_type(b'F') && second.lanes() == first.lanes() && second_fits
            }
            b'o' => {
                let number = self.bound_type(b'I');
                self.fields_of(ty) == Some(&[number, Type::I1.with_lanes(number.lanes())])
            }
            _ => true,
        }
    }

    /// Checks what a signature cannot say.
    fn check_own_rules(&self) -> Verdict {
        let result = self.result;
        match self.intrinsic {
            Intrinsic::Bswap => require(result.bits().is_multiple_of(16), "bswap takes an even number of bytes"),
            Intrinsic::Memset | Intrinsic::MemsetInline => require(self.arg_type(1) == Type::I8, "memset takes an i8"),
            Intrinsic::CountTrailingZeroLanes => require(!result.is_vector(), "cttz.elts gives a scalar"),
            Intrinsic::IsFpClass => require(result.bits() == 1, "is.fpclass gives an i1"),
            Intrinsic::Powi | Intrinsic::Ldexp => {
                let exponent = self.arg_type(1);
                let lanes_fit = !exponent.is_vector() || exponent.lanes() == result.lanes();
                require(exponent.is_int() && lanes_fit, "the exponent must be an integer")
            }
            intrinsic if (Intrinsic::MaskedLoad..=Intrinsic::CompressStore).contains(&intrinsic) => {
                self.check_masked_access()
            }
            intrinsic if intrinsic >= Intrinsic::PartialAdd => require(self.vectors_agree(), OTHER_TYPES),
            _ => Ok(()),
        }
    }

    fn check_masked_access(&self) -> Verdict {
        // Some versions of LLVM pass the alignment as an argument.
        let types: Vec<_> = self.args.iter().map(|&arg| self.body[arg].ty).filter(|ty| !ty.is_scalar_int()).collect();
        let (pointer, mask, data) = match types[..] {
            [pointer, mask, data] if data == self.result => (pointer, mask, data),
            [data, pointer, mask] if self.result == Type::VOID => (pointer, mask, data),
            _ => return Err("the intrinsic takes a vector, a pointer and a mask"),
        };
        let pointer_lanes =
            if matches!(self.intrinsic, Intrinsic::Gather | Intrinsic::Scatter) { data.lanes() } else { 0 };
        let mask_fits = data.is_vector() && mask == Type::I1.with_lanes(data.lanes());
        require(mask_fits && pointer.is_pointer() && pointer.lanes() == pointer_lanes, OTHER_TYPES)
    }

    /// Whether the vectors of an intrinsic that regroups lanes have the types and lengths that it needs.
    fn vectors_agree(&self) -> bool {
        use Intrinsic::*;
        let Self { intrinsic, result, args, .. } = *self;
        let arg = |index: usize| self.arg_type(index);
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
                let Some(fields) = self.fields_of(result) else { return false };
                fields.len() == factor as usize && fields.iter().all(|&field| is_multiple(arg(0), field, factor))
            }
            Compress => is_mask_of(arg(1), result),
            LastActive => is_mask_of(arg(1), arg(0)) && result == arg(0).scalar() && result == arg(2),
            Match => is_mask_of(result, arg(0)) && arg(0).is_int() && arg(0).scalar() == arg(1).scalar(),
            HistogramAdd | HistogramAddSat | HistogramMax | HistogramMin => {
                arg(0).is_pointer() && arg(1).is_scalar_int() && is_mask_of(arg(2), arg(0))
            }
            _ => true,
        }
    }
}

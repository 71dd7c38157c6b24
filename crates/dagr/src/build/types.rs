//! Types, signatures and constants.

use dagr_ir::{self as ir, Compound, Flags, Op, ParamAttributes, ParamFlags, Span, fail};

use super::{Convention, Global, ModuleBuilder, Owner};

/// A type. Arrays and structs belong to the [`ModuleBuilder`] that made them, and the others to none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub(super) ir: ir::Type,
    pub(super) owner: Option<Owner>,
}

macro_rules! simple_types {
    ($($name:ident = $ir:expr, $meaning:literal;)*) => {
        impl Type { $(#[doc = $meaning] pub const $name: Self = Self { ir: $ir, owner: None };)* }
    };
}

simple_types! {
    VOID = ir::Type::VOID, "The result of a function that has none.";
    BOOL = ir::Type::I1, "`i1`";
    I8 = ir::Type::I8, "`i8`";
    I16 = ir::Type::int(16), "`i16`";
    I32 = ir::Type::I32, "`i32`";
    I64 = ir::Type::I64, "`i64`";
    I128 = ir::Type::I128, "`i128`";
    PTR = ir::Type::PTR, "A pointer to anything.";
    F16 = ir::Type::HALF, "`half`";
    BF16 = ir::Type::BFLOAT, "`bfloat`";
    F32 = ir::Type::FLOAT, "`float`";
    F64 = ir::Type::DOUBLE, "`double`";
    F128 = ir::Type::FP128, "`fp128`";
    X86_F80 = ir::Type::X86_FP80, "`long double` on x86-64.";
    PPC_F128 = ir::Type::PPC_FP128, "`long double` on PowerPC.";
}

/// A parameter or a result, and how it is passed. A [`Type`] converts to a plain one.
///
/// Under C's convention, a struct is passed as the target's C compilers pass it, and an array as a struct of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Param {
    /// As it is.
    Plain(Type),
    /// A narrow integer, extended with zeros, as C passes those that are unsigned.
    Unsigned(Type),
    /// One that is extended with its sign.
    Signed(Type),
    /// A pointer to a value of this type, of which the callee gets a copy.
    ByValue(Type),
    /// A first parameter that points to where a result of this type goes.
    Result(Type),
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Self::Plain(ty)
    }
}

/// What a function takes and gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// In order.
    pub params: Vec<Param>,
    /// [`Type::VOID`] if there is none.
    pub result: Param,
    /// It takes more arguments after those, as `printf` does.
    pub is_variadic: bool,
    /// C's by default.
    pub convention: Convention,
}

impl Signature {
    /// With C's convention, and no further arguments.
    pub fn new(params: impl IntoIterator<Item: Into<Param>>, result: impl Into<Param>) -> Self {
        let params = params.into_iter().map(Into::into).collect();
        Self { params, result: result.into(), is_variadic: false, convention: Convention::C }
    }

    /// The same, with further arguments.
    pub fn variadic(self) -> Self {
        Self { is_variadic: true, ..self }
    }
}

/// A constant. It takes its type from where it is used.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Constant {
    /// All zeros, of any type.
    Zero,
    /// Any bits, of any type.
    Undefined,
    /// An integer, which is cut to its type or extended with its sign.
    Int(i128),
    /// A [`Type::F64`], or the nearest [`Type::F32`].
    Float(f64),
    /// The bits of a float of any type.
    Bits(u128),
    /// An array of [`Type::I8`].
    Bytes(Vec<u8>),
    /// The address of a global, and a distance from it in bytes.
    Address(Global, i64),
    /// The members of an array or a struct, or the lanes of a vector.
    Members(Vec<Constant>),
}

/// A [`Signature`], in the IR's terms.
pub(super) struct Lowered {
    pub ty: ir::Type,
    pub params: Vec<ParamAttributes>,
    pub result: ParamAttributes,
    pub convention: ir::Convention,
}

impl ModuleBuilder {
    /// An integer of up to 32,767 bits.
    pub fn int_type(&mut self, bits: u32) -> Type {
        self.make_type("int_type", |_| match bits {
            1..=ir::Type::MAX_BITS => Ok(ir::Type::int(bits)),
            _ => fail!(0, "an integer has from 1 to {} bits", ir::Type::MAX_BITS),
        })
    }

    /// A vector of up to 4,096 integers, floats or pointers.
    pub fn vector_type(&mut self, lane: Type, count: u32) -> Type {
        self.make_type("vector_type", |this| ir::Types::vector(this.sized(lane)?, count.into(), false, 0))
    }

    /// An array.
    pub fn array_type(&mut self, element: Type, length: u64) -> Type {
        self.make_type("array_type", |this| this.nest(Compound::Array { element: this.sized(element)?, length }))
    }

    /// A struct that is laid out as in C.
    pub fn struct_type(&mut self, fields: &[Type]) -> Type {
        self.make_type("struct_type", |this| {
            this.nest(Compound::Struct { fields: this.all_sized(fields)?, packed: false })
        })
    }

    /// A struct without padding.
    pub fn packed_struct_type(&mut self, fields: &[Type]) -> Type {
        self.make_type("packed_struct_type", |this| {
            this.nest(Compound::Struct { fields: this.all_sized(fields)?, packed: true })
        })
    }

    /// The distance in bytes between neighbours in an array. `None` for `void`, and for another module's type.
    pub fn size_of(&self, ty: Type) -> Option<u64> {
        self.sized(ty).ok().map(|ty| self.ir.types.size(ty))
    }

    fn make_type(&mut self, what: &str, make: impl FnOnce(&mut Self) -> ir::Result<ir::Type>) -> Type {
        self.attempt(what, make).map_or(Type::VOID, |ty| self.public_type(ty))
    }

    pub(super) fn public_type(&self, ir: ir::Type) -> Type {
        Type { ir, owner: ir.is_compound().then_some(self.owner) }
    }

    fn nest(&mut self, compound: Compound) -> ir::Result<ir::Type> {
        let depth_of = |ty: &ir::Type| self.depths.get(ty).copied().unwrap_or(0);
        let depth = 1 + match &compound {
            Compound::Array { element, .. } => depth_of(element),
            Compound::Struct { fields, .. } => fields.iter().map(depth_of).max().unwrap_or(0),
            _ => 0,
        };
        let ty = self.ir.types.intern(compound);
        if depth >= ir::MAX_NESTING || self.ir.types.layout(ty).is_none() {
            fail!(0, "the type is too large, or is nested {} deep", ir::MAX_NESTING);
        }
        self.depths.insert(ty, depth);
        Ok(ty)
    }

    /// Checks that a type is this module's and has values, and unwraps it.
    pub(super) fn sized(&self, ty: Type) -> ir::Result<ir::Type> {
        if ty.owner.is_some_and(|owner| owner != self.owner) {
            fail!(0, "the type is another module's");
        }
        if ty == Type::VOID {
            fail!(0, "void is only for a function's result");
        }
        Ok(ty.ir)
    }

    pub(super) fn all_sized(&self, types: &[Type]) -> ir::Result<Box<[ir::Type]>> {
        types.iter().map(|&ty| self.sized(ty)).collect()
    }

    fn param(&self, param: Param) -> ir::Result<(ir::Type, ParamAttributes)> {
        let with = |flags, pointee| ParamAttributes { flags, pointee, ..ParamAttributes::default() };
        Ok(match param {
            Param::Plain(ty) => (self.sized(ty)?, ParamAttributes::default()),
            Param::Unsigned(ty) | Param::Signed(ty) if !ty.ir.is_int() || ty.ir.is_vector() => {
                fail!(0, "only an integer can be extended")
            }
            Param::Unsigned(ty) => (ty.ir, with(ParamFlags::ZERO_EXTEND, ir::Type::VOID)),
            Param::Signed(ty) => (ty.ir, with(ParamFlags::SIGN_EXTEND, ir::Type::VOID)),
            Param::ByValue(ty) => (ir::Type::PTR, with(ParamFlags::BY_VALUE, self.sized(ty)?)),
            Param::Result(ty) => (ir::Type::PTR, with(ParamFlags::STRUCT_RETURN, self.sized(ty)?)),
        })
    }

    pub(super) fn lower(&self, signature: &Signature) -> ir::Result<Lowered> {
        self.lower_plainly(self.plan(signature, &[])?.as_ref().map_or(signature, |plan| &plan.signature))
    }

    /// An aggregate stays as it is.
    pub(super) fn lower_plainly(&self, signature: &Signature) -> ir::Result<Lowered> {
        let (result, result_attributes) = match signature.result {
            Param::Plain(Type::VOID) => Default::default(),
            Param::ByValue(_) | Param::Result(_) => fail!(0, "only a parameter can be passed in memory"),
            result => self.param(result)?,
        };
        let is_misplaced_result = |(index, param): (usize, &Param)| {
            matches!(param, Param::Result(_)) && (index > 0 || result != ir::Type::VOID)
        };
        if signature.params.iter().enumerate().any(is_misplaced_result) {
            fail!(0, "a result in memory is the first parameter of a function that gives no other");
        }
        let (types, params): (Vec<_>, _) =
            signature.params.iter().map(|&param| self.param(param)).collect::<ir::Result<_>>()?;
        let ty =
            self.ir.types.intern(Compound::Function { result, params: types.into(), variadic: signature.is_variadic });
        Ok(Lowered { ty, params, result: result_attributes, convention: signature.convention.ir() })
    }

    /// The constant is the last value that this adds.
    pub(super) fn add_constant(
        &self,
        body: &mut ir::Body,
        ty: ir::Type,
        constant: &Constant,
        at: u32,
    ) -> ir::Result<ir::Value> {
        let types = &self.ir.types;
        let is_scalar = !ty.is_vector();
        let count = if is_scalar { types.member_count(ty) } else { Some(ty.lanes().into()) };
        let member_type =
            |index| if is_scalar { types.member(ty, index).map(|(member, _)| member) } else { Some(ty.scalar()) };
        let (op, operands) = match *constant {
            Constant::Zero if is_scalar && ty.is_int() => (Op::Int(0), vec![]),
            Constant::Zero => (Op::Zero, vec![]),
            Constant::Undefined => (Op::Undefined, vec![]),
            Constant::Int(number) if is_scalar && ty.is_int() && ty.bits() <= 64 => {
                return Ok(body.int(ty, number as i64, at));
            }
            Constant::Int(number) if is_scalar && ty.is_int() => {
                let words = (0..ty.bits().div_ceil(64)).map(|index| (number >> (64 * index).min(127)) as u64);
                return Ok(body.wide_int(ty, words.collect(), at));
            }
            Constant::Float(number) if ty == ir::Type::DOUBLE => (Op::Float(number.to_bits()), vec![]),
            Constant::Float(number) if ty == ir::Type::FLOAT => (Op::Float((number as f32).to_bits().into()), vec![]),
            Constant::Bits(bits) if is_scalar && ty.is_float() && bits.unbounded_shr(ty.bits()) == 0 => {
                if ty.bits() <= 64 {
                    (Op::Float(bits as u64), vec![])
                } else {
                    (Op::Words(Span::append(&mut body.words, [bits as u64, (bits >> 64) as u64])), vec![])
                }
            }
            Constant::Bytes(ref bytes)
                if types.compound(ty)
                    == Some(&Compound::Array { element: ir::Type::I8, length: bytes.len() as u64 }) =>
            {
                (Op::Bytes(Span::append(&mut body.bytes, bytes.iter().copied())), vec![])
            }
            Constant::Address(global, _)
                if self.ir.globals[self.global(global)?]
                    .function()
                    .is_some_and(|function| function.intrinsic.is_some()) =>
            {
                fail!(at, "an intrinsic has no address")
            }
            Constant::Address(global, 0) if ty == ir::Type::PTR => (Op::Global(global.id), vec![]),
            Constant::Address(global, offset) if ty == ir::Type::PTR => {
                (Op::Address(offset), vec![body.constant(Op::Global(global.id), ty, at)])
            }
            Constant::Members(ref members) if count == Some(members.len() as u64) => {
                let add = |(index, member)| {
                    self.add_constant(body, member_type(index).expect("they were counted"), member, at)
                };
                (Op::Aggregate, (0..).zip(members).map(add).collect::<ir::Result<_>>()?)
            }
            _ => fail!(at, "this constant is no {}", types.display(ty)),
        };
        let value = body.add(op, ty, &operands, at);
        body[value].flags = Flags::CONSTANT;
        Ok(value)
    }
}

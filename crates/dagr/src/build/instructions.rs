//! The instructions that compute, and those that touch memory.

use dagr_ir::{self as ir, Compound, Flags, Op, fail};

use super::draft::Draft;
use super::{
    Binary, Cast, Constant, FloatPredicate, FunctionBuilder, IntPredicate, Ordering, Promise, Rmw, Type, Value,
    Variable, alignment,
};

/// How memory is touched. By default it is not volatile or atomic, and is aligned as its type is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    align: Option<u32>,
    ordering: Option<Ordering>,
    is_volatile: bool,
}

impl Access {
    /// The address is a multiple of this power of two.
    pub fn aligned(self, bytes: u32) -> Self {
        Self { align: Some(bytes), ..self }
    }

    /// Other threads see all of it or none.
    pub fn atomic(self, ordering: Ordering) -> Self {
        Self { ordering: Some(ordering), ..self }
    }

    /// It is never dropped, repeated or merged.
    pub fn volatile(self) -> Self {
        Self { is_volatile: true, ..self }
    }
}

impl FunctionBuilder<'_> {
    /// An operation on two values of one type.
    pub fn binary(&self, op: Binary, left: Value, right: Value) -> Value {
        self.plain(op.ir().word(), [left, right], |_, [ty, _]| Ok((Op::Binary(op.ir()), ty)))
    }

    /// A float with the other sign.
    pub fn fneg(&self, value: Value) -> Value {
        self.plain("fneg", [value], |_, [ty]| Ok((Op::FNeg, ty)))
    }

    /// Compares integers or pointers.
    pub fn icmp(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.plain("icmp", [left, right], |this, types| Ok((Op::ICmp(predicate.ir()), this.comparison_type(types)?)))
    }

    /// Compares floats.
    pub fn fcmp(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.plain("fcmp", [left, right], |this, types| Ok((Op::FCmp(predicate.ir()), this.comparison_type(types)?)))
    }

    /// Converts a value.
    pub fn cast(&self, cast: Cast, value: Value, to: Type) -> Value {
        self.plain(cast.ir().word(), [value], |this, _| Ok((Op::Cast(cast.ir()), this.module.sized(to)?)))
    }

    /// One of two values.
    pub fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.plain("select", [condition, if_true, if_false], |_, [_, ty, _]| Ok((Op::Select, ty)))
    }

    /// The value itself, or if it is poison, some one value of its type.
    pub fn freeze(&self, value: Value) -> Value {
        self.plain("freeze", [value], |_, [ty]| Ok((Op::Freeze, ty)))
    }

    /// Promises something of the instruction that gave a value, and gives that value.
    pub fn promise(&self, promise: Promise, value: Value) -> Value {
        use ir::Binary::*;
        self.make("promise", |this| {
            let value = this.own(value)?;
            let op = this.body[value].op;
            let is_float = matches!(op, Op::FNeg | Op::FCmp(_) | Op::Binary(FAdd | FSub | FMul | FDiv | FRem));
            this.body[value].flags |= match (promise, op) {
                (Promise::NoSignedWrap, Op::Binary(Add | Sub | Mul | Shl)) => Flags::NSW,
                (Promise::NoUnsignedWrap, Op::Binary(Add | Sub | Mul | Shl)) => Flags::NUW,
                (Promise::Exact, Op::Binary(UDiv | SDiv | LShr | AShr)) => Flags::EXACT,
                (Promise::Contract, _) if is_float => Flags::CONTRACT,
                (Promise::FastMath, _) if is_float => Flags::FAST,
                _ => fail!(0, "{promise:?} means nothing for that instruction"),
            };
            Ok(value)
        })
    }

    /// `getelementptr`: the first index steps over values of type `pointee`, and the others go into its members.
    pub fn element_address(&self, pointee: Type, base: Value, indices: &[Value]) -> Value {
        self.make("getelementptr", |this| {
            let pointee = this.module.sized(pointee)?;
            let given = this.own_all(&[&[base], indices].concat())?;
            let inst = this.body.address(&this.module.ir.types, pointee, &given, this.at)?;
            this.append(inst)
        })
    }

    /// The address of a field of a struct.
    pub fn field_address(&self, ty: Type, base: Value, field: u32) -> Value {
        let indices = [0, field.into()].map(|index| self.int(Type::I32, index));
        self.element_address(ty, base, &indices)
    }

    /// A member of an array or a struct.
    pub fn extract_value(&self, aggregate: Value, index: u32) -> Value {
        let position = self.int(Type::I64, index.into());
        self.plain("extractvalue", [aggregate, position], |this, [ty, _]| {
            match this.module.ir.types.member(ty, index.into()) {
                Some((member, _)) => Ok((Op::ExtractValue, member)),
                None => fail!(0, "{} has no member {index}", this.module.ir.types.display(ty)),
            }
        })
    }

    /// An array or a struct with one member replaced.
    pub fn insert_value(&self, aggregate: Value, member: Value, index: u32) -> Value {
        let index = self.int(Type::I64, index.into());
        self.plain("insertvalue", [aggregate, member, index], |_, [ty, ..]| Ok((Op::InsertValue, ty)))
    }

    /// A lane of a vector.
    pub fn extract_element(&self, vector: Value, index: Value) -> Value {
        self.plain("extractelement", [vector, index], |_, [ty, _]| Ok((Op::ExtractElement, ty.scalar())))
    }

    /// A vector with one lane replaced.
    pub fn insert_element(&self, vector: Value, lane: Value, index: Value) -> Value {
        self.plain("insertelement", [vector, lane, index], |_, [ty, ..]| Ok((Op::InsertElement, ty)))
    }

    /// A vector of chosen lanes. Those of `second` are numbered after those of `first`.
    pub fn shuffle(&self, first: Value, second: Value, lanes: &[u32]) -> Value {
        let ty = self.state().module.vector_type(Type::I32, lanes.len() as u32);
        let mask =
            self.constant(ty, &Constant::Members(lanes.iter().map(|&lane| Constant::Int(lane.into())).collect()));
        self.plain("shufflevector", [first, second, mask], |_, [ty, _, mask]| {
            Ok((Op::ShuffleVector, if ty.is_vector() { ty.with_lanes(mask.lanes()) } else { ty }))
        })
    }

    /// The address of new stack memory for `count` values. A [slot](Self::stack_slot) is cheaper.
    pub fn alloca(&self, ty: Type, count: Value) -> Value {
        self.plain("alloca", [count], |this, _| {
            let element = this.module.sized(ty)?;
            Ok((Op::Alloca { element, align: this.natural_align(element) }, ir::Type::PTR))
        })
    }

    /// Reads memory.
    pub fn load(&self, ty: Type, address: Value) -> Value {
        self.load_with(Access::default(), ty, address)
    }

    /// Reads memory, in a given way.
    pub fn load_with(&self, access: Access, ty: Type, address: Value) -> Value {
        self.plain("load", [address], |this, _| {
            let ty = this.module.sized(ty)?;
            Ok((Op::Load(this.access(access, ty)?), ty))
        })
    }

    /// Writes memory.
    pub fn store(&self, value: Value, address: Value) {
        self.store_with(Access::default(), value, address);
    }

    /// Writes memory, in a given way.
    pub fn store_with(&self, access: Access, value: Value, address: Value) {
        self.plain("store", [value, address], |this, [ty, _]| {
            Ok((Op::Store(this.access(access, ty)?), ir::Type::VOID))
        });
    }

    /// What a variable was last set to.
    pub fn get(&self, variable: Variable) -> Value {
        self.load(variable.ty, variable.address)
    }

    /// Gives a variable a value of its type.
    pub fn set(&self, variable: Variable, value: Value) {
        self.plain("set", [value, variable.address], |this, [ty, _]| {
            this.check_same([ty, variable.ty.ir])?;
            Ok((Op::Store(this.access(Access::default(), ty)?), ir::Type::VOID))
        });
    }

    /// Updates memory atomically, and gives what it held.
    pub fn atomic_rmw(&self, op: Rmw, address: Value, operand: Value, ordering: Ordering) -> Value {
        self.plain("atomicrmw", [address, operand], |this, [_, ty]| {
            Ok((Op::AtomicRmw(op.ir(), this.access(Access::default().atomic(ordering), ty)?), ty))
        })
    }

    /// Stores `new` if memory holds `expected`, atomically. It gives a struct of what it held, and whether it stored.
    pub fn compare_exchange(&self, address: Value, expected: Value, new: Value, ordering: Ordering) -> Value {
        self.plain("cmpxchg", [address, expected, new], |this, [_, ty, _]| {
            let pair =
                this.module.ir.types.intern(Compound::Struct { fields: [ty, ir::Type::I1].into(), packed: false });
            Ok((Op::CmpXchg(this.access(Access::default().atomic(ordering), ty)?), pair))
        })
    }

    /// Orders the accesses before it and after it.
    pub fn fence(&self, ordering: Ordering) {
        let access = ir::Access { ordering: Some(ordering.ir()), ..ir::Access::default() };
        self.plain("fence", [], |_, []| Ok((Op::Fence(access), ir::Type::VOID)));
    }

    /// The next argument of a list that `llvm.va_start` has begun.
    pub fn va_arg(&self, ty: Type, list: Value) -> Value {
        self.plain("va_arg", [list], |this, _| Ok((Op::VaArg, this.module.sized(ty)?)))
    }

    /// Appends an instruction with a fixed number of operands.
    ///
    /// `describe` finds the operation and the type of the result from the types of the operands.
    pub(super) fn plain<const N: usize>(
        &self,
        what: &str,
        operands: [Value; N],
        describe: impl FnOnce(&Draft, [ir::Type; N]) -> ir::Result<(Op, ir::Type)>,
    ) -> Value {
        self.make(what, |this| {
            let mut own = [ir::Value::from_u32(0); N];
            for (own, operand) in own.iter_mut().zip(operands) {
                *own = this.own(operand)?;
            }
            let (op, ty) = describe(this, own.map(|value| this.body[value].ty))?;
            this.add(op, ty, &own)
        })
    }
}

impl Draft<'_> {
    fn check_same(&self, [a, b]: [ir::Type; 2]) -> ir::Result<()> {
        if a != b {
            fail!(0, "{} and {} are not one type", self.module.ir.types.display(a), self.module.ir.types.display(b));
        }
        Ok(())
    }

    fn comparison_type(&self, types: [ir::Type; 2]) -> ir::Result<ir::Type> {
        self.check_same(types)?;
        Ok(ir::Type::I1.with_lanes(types[0].lanes()))
    }

    pub(super) fn access(&self, access: Access, ty: ir::Type) -> ir::Result<ir::Access> {
        let align = access.align.map_or(Ok(self.natural_align(ty)), alignment)?;
        let ordering = access.ordering.map(Ordering::ir);
        Ok(ir::Access { align, ordering, is_volatile: access.is_volatile, is_single_thread: false })
    }
}

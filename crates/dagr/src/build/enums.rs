//! The opcodes, predicates, attributes and other keywords of the IR, as public enums.

use dagr_ir as ir;

/// Declares enums that mirror the IR's own, so that those stay free to change.
macro_rules! mirrors {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident $meaning:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = $meaning] $variant),* }

        impl $name {
            pub(super) fn ir(self) -> ir::$name {
                match self { $(Self::$variant => ir::$name::$variant),* }
            }
        }
    )*};
}

mirrors! {
    /// An operation on two numbers of one type, or on each lane of two vectors.
    Binary {
        Add "The sum, which wraps.", Sub "The difference, which wraps.", Mul "The product, which wraps.",
        UDiv "The unsigned quotient.", SDiv "The signed quotient.",
        URem "The unsigned remainder.", SRem "The signed remainder.",
        Shl "A shift left, by less than the width.", LShr "A shift right that brings in zeros.",
        AShr "A shift right that copies the sign.",
        And "The bits that both have.", Or "The bits that either has.", Xor "The bits that differ.",
        FAdd "The sum of floats.", FSub "The difference of floats.", FMul "The product of floats.",
        FDiv "The quotient of floats.", FRem "The remainder of floats, as `fmod` gives it.",
    }

    /// A conversion.
    Cast {
        Trunc "To a narrower integer.", ZExt "To a wider integer, with zeros.", SExt "To a wider integer, with the sign.",
        FpTrunc "To a narrower float.", FpExt "To a wider float.",
        FpToUi "From a float to an unsigned integer.", FpToSi "From a float to a signed integer.",
        UiToFp "From an unsigned integer to a float.", SiToFp "From a signed integer to a float.",
        PtrToInt "From a pointer to an integer.", IntToPtr "From an integer to a pointer.",
        Bitcast "To another type with the same bits.",
    }

    /// A comparison of integers or of pointers.
    IntPredicate {
        Eq "`=`", Ne "`≠`", Ult "Unsigned `<`", Ule "Unsigned `≤`", Ugt "Unsigned `>`", Uge "Unsigned `≥`",
        Slt "Signed `<`", Sle "Signed `≤`", Sgt "Signed `>`", Sge "Signed `≥`",
    }

    /// A comparison of floats. If either is a NaN, those that start with `O` fail, and those with `U` hold.
    FloatPredicate {
        Oeq "`=`", Ogt "`>`", Oge "`≥`", Olt "`<`", Ole "`≤`", One "`≠`", Ord "Neither is a NaN.",
        Ueq "`=`", Ugt "`>`", Uge "`≥`", Ult "`<`", Ule "`≤`", Une "`≠`", Uno "Either is a NaN.",
    }

    /// What an atomic update leaves in memory.
    Rmw {
        Xchg "The operand.", Add "The sum.", Sub "The difference.", And "The bits that both have.",
        Nand "The bits that either lacks.", Or "The bits that either has.", Xor "The bits that differ.",
        Max "The signed maximum.", Min "The signed minimum.", UMax "The unsigned maximum.", UMin "The unsigned minimum.",
        FAdd "The sum of floats.", FSub "The difference of floats.",
        FMax "The maximum of floats.", FMin "The minimum of floats.",
    }

    /// How an atomic access is ordered with others.
    Ordering {
        Monotonic "Only with those to the same address.", Acquire "Later accesses stay after it.",
        Release "Earlier accesses stay before it.", AcqRel "Both of those.",
        SeqCst "Both, and all threads see such accesses in one order.",
    }

    /// Who can name a global.
    Linkage {
        External "Every module. This is the default.", Internal "Only this module.",
        Private "Only this module, and it has no symbol.", Weak "Every module, and another definition may replace it.",
        ExternWeak "It is declared, and its address is null if nobody defines it.",
    }

    /// Whether a call may reuse its caller's frame.
    Tail {
        No "It does not.", May "It may: the callee is given none of the caller's stack memory.",
        Must "It must. A return of its result comes next.",
    }
}

/// What is promised of an instruction. If the promise is broken, the result is poison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Promise {
    /// A sum, a difference, a product or a left shift fits, as a signed number.
    NoSignedWrap,
    /// It fits as an unsigned number.
    NoUnsignedWrap,
    /// A quotient or a right shift drops no bits.
    Exact,
    /// An operation on floats may be fused with another.
    Contract,
    /// It sees no NaN or infinity, and may be rearranged.
    FastMath,
}

/// What is known of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attribute {
    /// It does not return.
    NoReturn,
    /// No exception leaves it.
    NoUnwind,
    /// It is like `setjmp`.
    ReturnsTwice,
    /// It is seldom called.
    Cold,
    /// It is often called.
    Hot,
    /// The optimizer inlines it wherever it can.
    AlwaysInline,
    /// The optimizer is readier to inline it.
    InlineHint,
    /// The optimizer never inlines it.
    NoInline,
    /// Its code is to be short.
    OptimizeForSize,
    /// Each call returns or unwinds in the end.
    WillReturn,
    /// It touches no memory that its callers can see.
    NoMemory,
    /// It writes no such memory.
    ReadOnly,
    /// It touches only the memory that its arguments point to.
    ArgumentMemoryOnly,
}

/// What is promised of a pointer that a function takes or gives. If the promise is broken, anything may happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PointerPromise {
    /// It is like C's `restrict`. As a result, it is like that of `malloc`.
    NoAlias,
    /// It is not null.
    NonNull,
    /// The function keeps no copy of it.
    NoCapture,
    /// The function does not write through it.
    ReadOnly,
    /// This many bytes can be read through it.
    Dereferenceable(u16),
    /// It is a multiple of this power of two.
    Aligned(u32),
}

/// A calling convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Convention {
    /// The target's own.
    #[default]
    C,
    /// For functions that only IR calls.
    Fast,
    /// On x86-64, it allows tail calls between functions with different parameters.
    Tail,
    /// On x86-64, the callee preserves most registers.
    PreserveMost,
    /// On x86-64, the callee preserves none.
    PreserveNone,
}

impl Convention {
    pub(super) fn ir(self) -> ir::Convention {
        match self {
            Self::C => ir::Convention::C,
            Self::Fast => ir::Convention::FAST,
            Self::Tail => ir::Convention::TAIL,
            Self::PreserveMost => ir::Convention::PRESERVE_MOST,
            Self::PreserveNone => ir::Convention::PRESERVE_NONE,
        }
    }
}

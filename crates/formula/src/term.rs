//! The representation of formulas: a DAG of terms in a flat table.

/// An index into a table of [`Term`]s.
pub type TermId = u32;

/// One operation. A truth value is one bit wide, and a float is represented by its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub prim: Prim,
    /// The width of the result, from 1 to 128.
    pub bits: u8,
    /// The first [`Prim::arity`] of these are the ids of the operands.
    pub args: [u32; 3],
}

/// The primitive operations. Division by zero and oversized shifts give what SMT-LIB says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prim {
    /// The first two arguments are its low and its high 32 bits.
    Const,
    /// The first argument is the number of a variable.
    Input(Facet),
    /// The contents of memory at an address.
    Read,
    Not,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    UDiv,
    URem,
    SDiv,
    SRem,
    Shl,
    LShr,
    AShr,
    Eq,
    Ult,
    Slt,
    If,
    ZExt,
    SExt,
    Trunc,
    /// The high part comes first.
    Concat,
    Clz,
    Ctz,
    Popcount,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FSqrt,
    FMulAdd,
    Floor,
    Ceil,
    RoundToZero,
    RoundToEven,
    /// Rounds to the nearest integer, and ties away from zero.
    RoundAway,
    FEq,
    FLt,
    FConvert,
    SignedToFloat,
    UnsignedToFloat,
    /// These two round toward zero. Out of range, their results mean nothing.
    FloatToSigned,
    FloatToUnsigned,
}

/// What a formula asks about a variable: its value, or a fact that an analysis gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Facet {
    Value,
    IsPoison,
    /// The bits that are known to be zero.
    Zeros,
    /// The bits that are known to be one.
    Ones,
    /// The number of sign bits, which are the top bits that are known to be equal. It is at least one.
    Signs,
    /// The demanded bits of the root, which are those that its users depend on.
    Demanded,
    /// Whether the node has the flag with the variable's number.
    Flag,
    /// A value about which nothing is known.
    Arbitrary,
    /// The meaning of an operation on vectors is that of one lane. This is the lane's number.
    Lane,
    /// The low 128 bits of a vector, whichever lane is meant.
    Low,
    /// The 128 bits above those, and then the other two quarters of 512 bits.
    High,
    Third,
    Fourth,
}

impl Facet {
    /// The pieces of 128 bits of a vector, lowest first, by the names that formulas have for them.
    pub const QUARTERS: [(&str, Self); 4] =
        [("low", Self::Low), ("high", Self::High), ("third", Self::Third), ("fourth", Self::Fourth)];

    /// Which of the [`QUARTERS`](Self::QUARTERS) it is, if any.
    pub fn quarter(self) -> Option<u32> {
        (0..).zip(Self::QUARTERS).find_map(|(index, (_, facet))| (facet == self).then_some(index))
    }
}

impl Prim {
    /// How many of a term's arguments are terms.
    #[inline]
    pub fn arity(self) -> usize {
        use Prim::*;
        match self {
            Const | Input(_) => 0,
            Read | Not | ZExt | SExt | Trunc | Clz | Ctz | Popcount | FSqrt | Floor | Ceil | RoundToZero
            | RoundToEven | RoundAway | FConvert | SignedToFloat | UnsignedToFloat | FloatToSigned
            | FloatToUnsigned => 1,
            If | FMulAdd => 3,
            _ => 2,
        }
    }
}

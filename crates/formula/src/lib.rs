//! Formulas over bit vectors: the meanings, guards and computed constants of the descriptions.
//!
//! The build script, the compiler and the tests all use this one evaluator, and the prover translates the same terms.

/// An index into a table of [`Term`]s.
pub type TermId = u32;

/// One operation. A truth value is one bit wide, and a float is its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub prim: Prim,
    /// The width of the result, from 1 to 128.
    pub bits: u8,
    pub args: [u32; 3],
}

/// Division by zero and oversized shifts give what SMT-LIB says.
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

/// What a formula asks about a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Facet {
    Value,
    IsPoison,
    /// The bits that are known to be zero.
    Zeros,
    Ones,
    /// How many of the top bits are known to be equal: at least one.
    Signs,
    /// The bits of the root that its users look at.
    Demanded,
    /// Whether the node has the flag with the variable's number.
    Flag,
    /// A value about which nothing is known.
    Arbitrary,
    /// The meaning of an operation on vectors is that of one lane. This is the lane's number.
    Lane,
    /// The low 128 bits of a vector, whichever lane is meant, and the 128 above.
    Low,
    High,
}

impl Prim {
    /// How many of a term's arguments are terms.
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

/// Supplies what a formula does not compute. The evaluator cuts each answer to its width.
pub trait Inputs {
    fn input(&mut self, variable: u32, facet: Facet) -> u128;

    fn read(&mut self, address: u128, _bits: u32) -> u128 {
        unreachable!("no memory here, to read at {address:#x}")
    }
}

impl<F: FnMut(u32, Facet) -> u128> Inputs for F {
    fn input(&mut self, variable: u32, facet: Facet) -> u128 {
        self(variable, facet)
    }
}

#[inline]
pub fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

#[inline]
pub fn signed(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

pub fn evaluate(terms: &[Term], id: TermId, inputs: &mut impl Inputs) -> u128 {
    let Term { prim, bits, args } = terms[id as usize];
    let bits = u32::from(bits);
    let value = match prim {
        Prim::Const => return u128::from(args[0]) | u128::from(args[1]) << 32,
        Prim::Input(facet) => inputs.input(args[0], facet),
        _ => {
            let a = evaluate(terms, args[0], inputs);
            let width = |index: usize| u32::from(terms[args[index] as usize].bits);
            match prim {
                Prim::If => return evaluate(terms, args[if a != 0 { 1 } else { 2 }], inputs),
                Prim::And if a == 0 => return 0,
                Prim::Or if a == mask(bits) => return a,
                Prim::Read => inputs.read(a, bits),
                _ if prim.arity() == 1 => unary(prim, a, width(0), bits),
                Prim::FMulAdd => {
                    let (b, c) = (evaluate(terms, args[1], inputs), evaluate(terms, args[2], inputs));
                    let single =
                        || f32::from_bits(a as u32).mul_add(f32::from_bits(b as u32), f32::from_bits(c as u32));
                    if bits == 32 {
                        single().to_bits().into()
                    } else {
                        from_float(float(a, 64).mul_add(float(b, 64), float(c, 64)), 64)
                    }
                }
                _ => binary(prim, a, evaluate(terms, args[1], inputs), width(1)),
            }
        }
    };
    value & mask(bits)
}

/// Single precision is computed in double: for one operation, rounding twice then gives the same as rounding once.
fn float(value: u128, bits: u32) -> f64 {
    if bits == 32 { f32::from_bits(value as u32).into() } else { f64::from_bits(value as u64) }
}

fn from_float(value: f64, bits: u32) -> u128 {
    if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
}

#[inline]
fn unary(prim: Prim, a: u128, from: u32, bits: u32) -> u128 {
    let lifted = |operation: fn(f64) -> f64| from_float(operation(float(a, from)), bits);
    match prim {
        Prim::Not => !a,
        Prim::ZExt | Prim::Trunc => a,
        Prim::SExt => signed(a, from) as u128,
        Prim::Clz => (a.leading_zeros() - (128 - from)).into(),
        Prim::Ctz => a.trailing_zeros().min(from).into(),
        Prim::Popcount => a.count_ones().into(),
        Prim::FSqrt => lifted(f64::sqrt),
        Prim::Floor => lifted(f64::floor),
        Prim::Ceil => lifted(f64::ceil),
        Prim::RoundToZero => lifted(f64::trunc),
        Prim::RoundToEven => lifted(f64::round_ties_even),
        Prim::RoundAway => lifted(f64::round),
        Prim::FConvert => lifted(|value| value),
        Prim::SignedToFloat if bits == 32 => (signed(a, from) as f32).to_bits().into(),
        Prim::SignedToFloat => (signed(a, from) as f64).to_bits().into(),
        Prim::UnsignedToFloat if bits == 32 => (a as f32).to_bits().into(),
        Prim::UnsignedToFloat => (a as f64).to_bits().into(),
        Prim::FloatToSigned => float(a, from) as i128 as u128,
        Prim::FloatToUnsigned => float(a, from) as u128,
        _ => unreachable!("{prim:?} does not take one argument"),
    }
}

/// `bits` is the width of `b`.
#[inline]
fn binary(prim: Prim, a: u128, b: u128, bits: u32) -> u128 {
    let lifted = |operation: fn(f64, f64) -> f64| from_float(operation(float(a, bits), float(b, bits)), bits);
    match prim {
        Prim::And => a & b,
        Prim::Or => a | b,
        Prim::Xor => a ^ b,
        Prim::Add => a.wrapping_add(b),
        Prim::Sub => a.wrapping_sub(b),
        Prim::Mul => a.wrapping_mul(b),
        Prim::UDiv => a.checked_div(b).unwrap_or(u128::MAX),
        Prim::URem => a.checked_rem(b).unwrap_or(a),
        Prim::SDiv if b == 0 => (if signed(a, bits) < 0 { 1 } else { -1i128 }) as u128,
        Prim::SRem if b == 0 => a,
        Prim::SDiv => signed(a, bits).wrapping_div(signed(b, bits)) as u128,
        Prim::SRem => signed(a, bits).wrapping_rem(signed(b, bits)) as u128,
        Prim::Shl | Prim::LShr if b >= bits.into() => 0,
        Prim::Shl => a << b,
        Prim::LShr => a >> b,
        Prim::AShr => (signed(a, bits) >> b.min(127)) as u128,
        Prim::Eq => (a == b).into(),
        Prim::Ult => (a < b).into(),
        Prim::Slt => (signed(a, bits) < signed(b, bits)).into(),
        Prim::Concat => a << bits | b,
        Prim::FAdd => lifted(|a, b| a + b),
        Prim::FSub => lifted(|a, b| a - b),
        Prim::FMul => lifted(|a, b| a * b),
        Prim::FDiv => lifted(|a, b| a / b),
        Prim::FEq => (float(a, bits) == float(b, bits)).into(),
        Prim::FLt => (float(a, bits) < float(b, bits)).into(),
        _ => unreachable!("{prim:?} does not take two arguments"),
    }
}

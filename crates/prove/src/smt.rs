//! Writes terms as SMT-LIB. Everything is a bit vector, and memory is a function from addresses to bytes.

use std::fmt::Write;

use dagr_describe::Terms;
use dagr_formula::{Prim, Term, TermId};

/// Defines `t` and its number for each term under `roots`, and asserts that the first root is true.
pub(crate) fn script(terms: &Terms, roots: &[TermId]) -> String {
    let mut out = String::from("(declare-fun memory ((_ BitVec 64)) (_ BitVec 8))\n");
    terms.walk(roots, |id, term| {
        let written = match term.prim {
            Prim::Input(_) => writeln!(out, "(declare-const t{id} (_ BitVec {}))", term.bits),
            _ => writeln!(out, "(define-fun t{id} () (_ BitVec {}) {})", term.bits, expression(terms, term)),
        };
        written.expect("strings grow");
    });
    out + &format!("(assert (= t{} #b1))\n", roots[0])
}

fn format_of(bits: u32) -> &'static str {
    if bits == 32 { "8 24" } else { "11 53" }
}

fn expression(terms: &Terms, term: Term) -> String {
    let ([a, b, c], bits) = (term.args.map(|arg| format!("t{arg}")), u32::from(term.bits));
    if term.prim == Prim::Const {
        return format!("(_ bv{} {bits})", u64::from(term.args[0]) | u64::from(term.args[1]) << 32);
    }
    let from = terms.bits(term.args[0]);
    let (truth, number) =
        (|test: String| format!("(ite {test} #b1 #b0)"), |value: u32| format!("(_ bv{value} {bits})"));
    let [x, y, z] = [&a, &b, &c].map(|arg| format!("((_ to_fp {}) {arg})", format_of(from)));
    let (float, bit) =
        (|value: String| format!("(fp.to_ieee_bv {value})"), |index: u32| format!("((_ extract {index} {index}) {a})"));
    let first_set = |order: &mut dyn Iterator<Item = (u32, u32)>| {
        order
            .fold(number(bits), |rest, (index, count)| format!("(ite (= {} #b1) {} {rest})", bit(index), number(count)))
    };
    let plain = |name: &str| format!("({name} {a} {b})");
    match term.prim {
        Prim::Const | Prim::Input(_) => unreachable!("they have no arguments"),
        Prim::Read => {
            let byte = |index| format!("(memory (bvadd {a} (_ bv{index} 64)))");
            (1..bits / 8).fold(byte(0), |low, index| format!("(concat {} {low})", byte(index)))
        }
        Prim::Not => format!("(bvnot {a})"),
        Prim::And
        | Prim::Or
        | Prim::Xor
        | Prim::Add
        | Prim::Sub
        | Prim::Mul
        | Prim::UDiv
        | Prim::URem
        | Prim::SDiv
        | Prim::SRem
        | Prim::Shl
        | Prim::LShr
        | Prim::AShr => plain(&format!("bv{:?}", term.prim).to_lowercase()),
        Prim::Concat => plain("concat"),
        Prim::Eq => truth(plain("=")),
        Prim::Ult => truth(plain("bvult")),
        Prim::Slt => truth(plain("bvslt")),
        Prim::If => format!("(ite (= {a} #b1) {b} {c})"),
        Prim::ZExt => format!("((_ zero_extend {}) {a})", bits - from),
        Prim::SExt => format!("((_ sign_extend {}) {a})", bits - from),
        Prim::Trunc => format!("((_ extract {} 0) {a})", bits - 1),
        Prim::Clz => first_set(&mut (0..bits).map(|index| (index, bits - 1 - index))),
        Prim::Ctz => first_set(&mut (0..bits).rev().map(|index| (index, index))),
        Prim::Popcount => (0..bits)
            .fold(number(0), |sum, index| format!("(bvadd {sum} ((_ zero_extend {}) {}))", bits - 1, bit(index))),
        Prim::FAdd => float(format!("(fp.add RNE {x} {y})")),
        Prim::FSub => float(format!("(fp.sub RNE {x} {y})")),
        Prim::FMul => float(format!("(fp.mul RNE {x} {y})")),
        Prim::FDiv => float(format!("(fp.div RNE {x} {y})")),
        Prim::FSqrt => float(format!("(fp.sqrt RNE {x})")),
        Prim::FMulAdd => float(format!("(fp.fma RNE {x} {y} {z})")),
        Prim::Floor => float(format!("(fp.roundToIntegral RTN {x})")),
        Prim::Ceil => float(format!("(fp.roundToIntegral RTP {x})")),
        Prim::RoundToZero => float(format!("(fp.roundToIntegral RTZ {x})")),
        Prim::RoundToEven => float(format!("(fp.roundToIntegral RNE {x})")),
        Prim::RoundAway => float(format!("(fp.roundToIntegral RNA {x})")),
        Prim::FEq => truth(format!("(fp.eq {x} {y})")),
        Prim::FLt => truth(format!("(fp.lt {x} {y})")),
        Prim::FConvert => float(format!("((_ to_fp {}) RNE {x})", format_of(bits))),
        Prim::SignedToFloat => float(format!("((_ to_fp {}) RNE {a})", format_of(bits))),
        Prim::UnsignedToFloat => float(format!("((_ to_fp_unsigned {}) RNE {a})", format_of(bits))),
        Prim::FloatToSigned => format!("((_ fp.to_sbv {bits}) RTZ {x})"),
        Prim::FloatToUnsigned => format!("((_ fp.to_ubv {bits}) RTZ {x})"),
    }
}

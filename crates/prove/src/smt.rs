//! Writes terms as SMT-LIB. Every term is a bit vector, and memory is an uninterpreted function from addresses to
//! bytes.

use dagr_describe::TermPool;
use dagr_formula::{Facet, Prim, Term, TermId};
use rustc_hash::FxHashSet;

use crate::memory::MemoryModel;

/// The question whether a term of one bit can be true.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub memory: MemoryModel,
    pub terms: &'a TermPool,
    pub assertion: TermId,
}

impl Query<'_> {
    /// Defines the terms that the assertion and `observed` need, each as `t` and its id, and makes the assertion.
    pub fn script(&self, observed: &[TermId]) -> String {
        self.script_hiding(observed, &FxHashSet::default())
    }

    /// The same question, with each equation left open that counts the zeros of constants. It is `None` without any.
    pub fn script_without_counts(&self, constants: &[TermId]) -> Option<String> {
        let mut has_count = FxHashSet::default();
        let mut equations = FxHashSet::default();
        for (id, term) in self.terms.postorder(&[self.assertion]) {
            let args = &term.args[..term.prim.arity()];
            if matches!(term.prim, Prim::Clz | Prim::Ctz) || args.iter().any(|arg| has_count.contains(arg)) {
                let is_guard = term.prim == Prim::Eq && self.is_about_constants(id, constants);
                if is_guard {
                    equations.insert(id)
                } else {
                    has_count.insert(id)
                };
            }
        }
        if equations.is_empty() { None } else { Some(self.script_hiding(&[], &equations)) }
    }

    /// Whether a term depends only on constants and on what is known of variables.
    fn is_about_constants(&self, term: TermId, constants: &[TermId]) -> bool {
        self.terms.postorder(&[term]).iter().all(|(id, term)| match term.prim {
            Prim::Input(facet) => matches!(facet, Facet::Zeros | Facet::Ones) || constants.contains(id),
            _ => true,
        })
    }

    /// The `hidden` terms may have any values.
    fn script_hiding(&self, observed: &[TermId], hidden: &FxHashSet<TermId>) -> String {
        let terms = self.terms.postorder(&[&[self.assertion], observed].concat());
        let mut out = String::new();
        // A query that reads no memory is the same for every target, and is decided once.
        if terms.iter().any(|(_, term)| term.prim == Prim::Read) {
            out += &format!("(declare-fun memory ((_ BitVec {})) (_ BitVec 8))\n", self.memory.pointer_bits);
        }
        for (id, term) in terms {
            let sort = format!("(_ BitVec {})", term.bits);
            out += &match term.prim {
                Prim::Input(_) => format!("(declare-const t{id} {sort})\n"),
                _ if hidden.contains(&id) => format!("(declare-const t{id} {sort})\n"),
                Prim::Const => {
                    let value = self.terms.as_constant(id).expect("it is a constant");
                    format!("(define-fun t{id} () {sort} {})\n", literal(value, term.bits.into()))
                }
                _ => format!("(define-fun t{id} () {sort} {})\n", self.operation(term)),
            };
        }
        out + &format!("(assert (= t{} #b1))\n", self.assertion)
    }

    fn operation(&self, term: Term) -> String {
        let [a, b, c] = term.args.map(|arg| format!("t{arg}"));
        let bits = u32::from(term.bits);
        let operand_bits = self.terms.bits(term.args[0]);
        // The operands again, taken as floats.
        let [x, y, z] = [&a, &b, &c].map(|arg| format!("((_ to_fp {}) {arg})", float_format(operand_bits)));
        let binary = |name: &str| format!("({name} {a} {b})");
        let round = |mode: &str| float_bits(format!("(fp.roundToIntegral {mode} {x})"));
        match term.prim {
            Prim::Const | Prim::Input(_) => unreachable!("they are no operations"),
            Prim::Read => self.read(&a, bits),
            Prim::Not => format!("(bvnot {a})"),
            Prim::And => binary("bvand"),
            Prim::Or => binary("bvor"),
            Prim::Xor => binary("bvxor"),
            Prim::Add => binary("bvadd"),
            Prim::Sub => binary("bvsub"),
            Prim::Mul => binary("bvmul"),
            Prim::UDiv => binary("bvudiv"),
            Prim::URem => binary("bvurem"),
            Prim::SDiv => binary("bvsdiv"),
            Prim::SRem => binary("bvsrem"),
            Prim::Shl => binary("bvshl"),
            Prim::LShr => binary("bvlshr"),
            Prim::AShr => binary("bvashr"),
            Prim::Concat => binary("concat"),
            Prim::Eq => boolean_bit(binary("=")),
            Prim::Ult => boolean_bit(binary("bvult")),
            Prim::Slt => boolean_bit(binary("bvslt")),
            Prim::If => format!("(ite (= {a} #b1) {b} {c})"),
            Prim::ZExt => format!("((_ zero_extend {}) {a})", bits - operand_bits),
            Prim::SExt => format!("((_ sign_extend {}) {a})", bits - operand_bits),
            Prim::Trunc => format!("((_ extract {} 0) {a})", bits - 1),
            Prim::Clz => count_zeros(&a, bits, |count| bits - 1 - count),
            Prim::Ctz => count_zeros(&a, bits, |count| count),
            Prim::Popcount => count_ones(&a, bits),
            Prim::FAdd => float_bits(format!("(fp.add RNE {x} {y})")),
            Prim::FSub => float_bits(format!("(fp.sub RNE {x} {y})")),
            Prim::FMul => float_bits(format!("(fp.mul RNE {x} {y})")),
            Prim::FDiv => float_bits(format!("(fp.div RNE {x} {y})")),
            Prim::FSqrt => float_bits(format!("(fp.sqrt RNE {x})")),
            Prim::FMulAdd => float_bits(format!("(fp.fma RNE {x} {y} {z})")),
            Prim::Floor => round("RTN"),
            Prim::Ceil => round("RTP"),
            Prim::RoundToZero => round("RTZ"),
            Prim::RoundToEven => round("RNE"),
            Prim::RoundAway => round("RNA"),
            Prim::FEq => boolean_bit(format!("(fp.eq {x} {y})")),
            Prim::FLt => boolean_bit(format!("(fp.lt {x} {y})")),
            Prim::FConvert => float_bits(format!("((_ to_fp {}) RNE {x})", float_format(bits))),
            Prim::SignedToFloat => float_bits(format!("((_ to_fp {}) RNE {a})", float_format(bits))),
            Prim::UnsignedToFloat => float_bits(format!("((_ to_fp_unsigned {}) RNE {a})", float_format(bits))),
            Prim::FloatToSigned => format!("((_ fp.to_sbv {bits}) RTZ {x})"),
            Prim::FloatToUnsigned => format!("((_ fp.to_ubv {bits}) RTZ {x})"),
        }
    }

    fn read(&self, address: &str, bits: u32) -> String {
        let byte =
            |offset: u32| format!("(memory (bvadd {address} {}))", literal(offset.into(), self.memory.pointer_bits));
        let bytes = self.memory.byte_offsets(bits.div_ceil(8)).map(byte);
        bytes.reduce(|low, high| format!("(concat {high} {low})")).expect("a term has at least one bit")
    }
}

fn literal(value: u128, bits: u32) -> String {
    format!("(_ bv{value} {bits})")
}

/// The widths of the exponent and of the significand.
fn float_format(bits: u32) -> &'static str {
    if bits == 32 { "8 24" } else { "11 53" }
}

fn float_bits(float: String) -> String {
    format!("(fp.to_ieee_bv {float})")
}

fn boolean_bit(boolean: String) -> String {
    format!("(ite {boolean} #b1 #b0)")
}

fn bit(value: &str, index: u32) -> String {
    format!("((_ extract {index} {index}) {value})")
}

/// Counts the zeros at one end of a value. `next_bit` gives the index of the bit that follows a number of them.
fn count_zeros(value: &str, bits: u32, next_bit: impl Fn(u32) -> u32) -> String {
    let mut result = literal(bits.into(), bits);
    for count in (0..bits).rev() {
        result = format!("(ite (= {} #b1) {} {result})", bit(value, next_bit(count)), literal(count.into(), bits));
    }
    result
}

fn count_ones(value: &str, bits: u32) -> String {
    let mut sum = literal(0, bits);
    for index in 0..bits {
        sum = format!("(bvadd {sum} ((_ zero_extend {}) {}))", bits - 1, bit(value, index));
    }
    sum
}

//! Proofs over the integers, for the wide products and quotients that are beyond a bit-vector solver.
//!
//! The inputs are split into cases, in each of which the shift counts and the signs are known. [`translate`] turns the
//! obligation's own terms into polynomials, and [`system`] relaxes those to linear arithmetic for z3. Both steps only
//! add solutions, so they can prove a rule, but never refute one.

mod polynomial;
mod system;
mod translate;

use dagr_describe::TermPool;
use dagr_formula::{Facet, Prim, Term, TermId};
use num_bigint::BigInt;
use rayon::prelude::*;

use self::polynomial::{Interval, power_of_two};
use self::system::FALSE;
use self::translate::Translator;
use crate::solver::Solver;

/// The time limit of a case, in seconds. One that has a proof takes a small part of a second.
const TIME_LIMIT: u32 = 20;
const MAX_CASES: usize = 1024;

/// Some of the values of one input, as [`Translator::confine`] takes them.
#[derive(Clone)]
struct Part {
    input: TermId,
    range: Interval,
    odd_shift: Option<u32>,
}

/// Whether a term has a product of two unknowns, or a quotient that is no shift.
pub(crate) fn is_nonlinear(terms: &TermPool, root: TermId) -> bool {
    terms.postorder(&[root]).iter().any(|&(_, Term { prim, args: [a, b, _], .. })| match prim {
        Prim::Mul => terms.as_constant(a).is_none() && terms.as_constant(b).is_none(),
        _ => is_division(prim) && !terms.as_constant(b).is_some_and(u128::is_power_of_two),
    })
}

fn is_division(prim: Prim) -> bool {
    matches!(prim, Prim::UDiv | Prim::URem | Prim::SDiv | Prim::SRem)
}

/// Whether a term of one bit is shown to be false for all inputs.
pub(crate) fn is_impossible(terms: &TermPool, assertion: TermId, solver: &Solver) -> bool {
    let Some(cases) = cases(terms, assertion) else { return false };
    cases.par_iter().all(|case| {
        let mut translator = Translator::new(terms);
        for part in case {
            translator.confine(part.input, part.range.clone(), part.odd_shift);
        }
        let goal = translator.condition(assertion);
        goal == FALSE || solver.is_unsatisfiable(&translator.system.script(&goal), TIME_LIMIT)
    })
}

/// Every combination of the parts of the inputs, unless there are too many.
fn cases(terms: &TermPool, assertion: TermId) -> Option<Vec<Vec<Part>>> {
    let all = terms.postorder(&[assertion]);
    let has_signs = all.iter().any(|&(_, term)| match term.prim {
        Prim::SExt => terms.bits(term.args[0]) > 1,
        prim => matches!(prim, Prim::SDiv | Prim::SRem),
    });
    let mut cases = vec![Vec::new()];
    for &(input, term) in &all {
        if term.prim != Prim::Input(Facet::Value) || term.bits == 1 {
            continue;
        }
        let is_counted = |count| all.iter().any(|(_, user)| user.prim == count && user.args[0] == input);
        let is_divisor = all.iter().any(|(_, user)| is_division(user.prim) && user.args[1] == input);
        let bits = term.bits.into();
        let parts = if is_counted(Prim::Ctz) {
            by_trailing_zeros(input, bits, has_signs)
        } else {
            let mut starts = Vec::new();
            if is_counted(Prim::Clz) {
                starts.extend((0..bits).flat_map(|exponent| [power_of_two(exponent), power_of_two(exponent) + 1]));
            }
            if is_divisor {
                starts.push(BigInt::from(1));
            }
            // A narrower division agrees with a wider one where nothing is cut off.
            for operand in all.iter().filter(|(_, user)| is_division(user.prim)).flat_map(|(_, user)| &user.args[..2]) {
                let operand = terms.get(*operand);
                if operand.prim == Prim::Trunc && operand.args[0] == input {
                    starts.push(power_of_two(operand.bits.into()));
                }
            }
            if has_signs {
                starts.push(power_of_two(bits - 1));
            }
            if has_signs && is_divisor {
                starts.push(power_of_two(bits - 1) + 1);
            }
            by_ranges(input, bits, starts, has_signs)
        };
        let extend = |case: &Vec<Part>| parts.iter().map(|part| [case.clone(), vec![part.clone()]].concat()).collect();
        cases = cases.iter().flat_map::<Vec<_>, _>(extend).collect();
        if cases.len() > MAX_CASES {
            return None;
        }
    }
    Some(cases)
}

/// Cuts the unsigned values before each of `starts`. With `has_signs`, the upper half stands for negative numbers.
fn by_ranges(input: TermId, bits: u32, mut starts: Vec<BigInt>, has_signs: bool) -> Vec<Part> {
    starts.extend([BigInt::ZERO, power_of_two(bits)]);
    starts.sort();
    starts.dedup();
    let part = |ends: &[BigInt]| {
        let is_negative = has_signs && ends[0] >= power_of_two(bits - 1);
        let offset = if is_negative { power_of_two(bits) } else { BigInt::ZERO };
        Part { input, range: Interval::new(&ends[0] - &offset, &ends[1] - &offset - 1), odd_shift: None }
    };
    starts.windows(2).map(part).collect()
}

/// Zero, and the odd multiples of each power of two.
fn by_trailing_zeros(input: TermId, bits: u32, has_signs: bool) -> Vec<Part> {
    let mut parts = vec![Part { input, range: Interval::new(0, 0), odd_shift: None }];
    for shift in 0..bits {
        let count = power_of_two(bits - 1 - shift);
        let half: BigInt = &count / 2;
        let ranges = if has_signs && half > BigInt::ZERO {
            vec![Interval::new(0, &half - 1), Interval::new(-half, -1)]
        } else {
            vec![Interval::new(0, count - 1)]
        };
        parts.extend(ranges.into_iter().map(|range| Part { input, range, odd_shift: Some(shift) }));
    }
    parts
}

#[cfg(test)]
mod tests {
    use dagr_formula::evaluate;
    use fastrand::Rng;

    use super::*;
    use crate::interesting;

    const BITS: u32 = 32;

    fn random_term(terms: &mut TermPool, rng: &mut Rng, depth: u32) -> TermId {
        use Prim::*;
        if depth == 0 {
            let constant = terms.constant(interesting(rng, BITS), BITS);
            return if rng.u8(..3) == 0 { constant } else { terms.input(rng.u32(..2), Facet::Value, BITS) };
        }
        let [a, b] = [depth - 1, rng.u32(..depth)].map(|depth| random_term(terms, rng, depth));
        let prims =
            [Add, Sub, Mul, UDiv, URem, SDiv, SRem, And, Or, Xor, Shl, LShr, AShr, Eq, Ult, Slt, Not, Clz, SExt];
        match prims[rng.usize(..prims.len())] {
            prim @ (Not | Clz) => terms.apply(prim, &[a]),
            prim @ (Shl | LShr | AShr) => {
                let amount = terms.constant(rng.u128(..40), BITS);
                terms.apply(prim, &[a, amount])
            }
            prim @ (Eq | Ult | Slt) => {
                let condition = terms.apply(prim, &[a, b]);
                terms.apply(If, &[condition, a, b])
            }
            SExt => {
                let narrow = terms.resize(ZExt, a, rng.u32(1..BITS));
                terms.resize(SExt, narrow, BITS)
            }
            prim => terms.apply(prim, &[a, b]),
        }
    }

    /// Soundness: no step may lose a solution.
    #[test]
    fn what_happens_is_never_impossible() {
        let solver = Solver::default();
        let mut rng = Rng::with_seed(1);
        for round in 0..200 {
            let mut terms = TermPool::default();
            let root = random_term(&mut terms, &mut rng, 3);
            let values = [0; 2].map(|_| interesting(&mut rng, BITS));
            let result = evaluate(terms.table(), root, &mut |variable: u32, _| values[variable as usize]);
            let inputs = [0, 1].map(|variable| terms.input(variable, Facet::Value, BITS));
            let mut happens = terms.boolean(true);
            for (term, value) in [(inputs[0], values[0]), (inputs[1], values[1]), (root, result)] {
                let value = terms.constant(value, BITS);
                let has_value = terms.equal(term, value);
                happens = terms.and(happens, has_value);
            }
            assert!(!is_impossible(&terms, happens, &solver), "in round {round}");
        }
    }
}

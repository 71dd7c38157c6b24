//! Tries an obligation on boundary and random values, where the solver cannot decide it.

use dagr_formula::{Facet, Inputs, evaluate, mask};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use crate::obligation::Obligation;

const SAMPLES: u32 = 300_000;
/// A test in which the premise hardly ever held has tested nothing.
const MIN_APPLICABLE: u32 = 500;

/// A value of the kind at which code goes wrong: small, near a power of two, a mask, or a special float.
pub fn interesting(rng: &mut Rng, bits: u32) -> u128 {
    let (power, random) = (1u128 << rng.u32(..bits), rng.u128(..));
    let value = match rng.u8(..12) {
        0 => rng.u128(..4),
        1 | 2 => rng.u128(..=u128::from(bits)),
        3 => power,
        4 => power + rng.u128(..4) - 1,
        5 => (1u128 << (bits - 1)).wrapping_add(rng.u128(..3)).wrapping_sub(1),
        6 => mask(bits) >> (8 * rng.u32(..bits.div_ceil(8))),
        7 => rng.u128(..16).wrapping_mul(power),
        8 if bits >= 32 => {
            let special =
                [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 1e9, 2f64.powi(31), 2f64.powi(63), 1.5e19, f64::INFINITY, f64::NAN];
            let float = special[rng.usize(..special.len())] * if rng.bool() { 1.0 } else { -1.0 };
            return if bits == 32 { (float as f32).to_bits().into() } else { u128::from(float.to_bits()) & mask(bits) };
        }
        9 => random % power,
        _ => random,
    };
    (if rng.u8(..4) == 0 { value.wrapping_neg() } else { value }) & mask(bits)
}

/// Inputs by their numbers, which are unique within an obligation.
struct Sample(FxHashMap<u32, u128>);

impl Inputs for Sample {
    fn input(&mut self, variable: u32, _: Facet) -> u128 {
        self.0[&variable]
    }

    fn read(&mut self, address: u128, bits: u32) -> u128 {
        (0..u128::from(bits / 8))
            .map(|index| u128::from(Rng::with_seed((address + index) as u64).u8(..)) << (8 * index))
            .sum()
    }
}

/// A counterexample, or a complaint that too few samples applied.
pub(crate) fn refute(obligation: &Obligation) -> Option<String> {
    let (terms, observed, mut rng) = (obligation.terms.table(), obligation.observed(), Rng::with_seed(1));
    let (mut sample, mut applicable) = (Sample(FxHashMap::default()), 0);
    for _ in 0..SAMPLES {
        let mut drawn: Vec<u128> = Vec::new();
        for term in terms {
            let (dagr_formula::Prim::Input(facet), bits) = (term.prim, term.bits.into()) else { continue };
            let value = match facet {
                Facet::IsPoison | Facet::Ones => 0,
                Facet::Signs => [1, 1, u128::from(bits) / 2 + 1][rng.usize(..3)],
                Facet::Zeros => !(mask(bits) >> [0, 0, bits / 2, rng.u32(..bits)][rng.usize(..4)]),
                // Errors of division show next to the largest multiples of the divisor.
                _ if rng.u8(..3) == 0
                    && let Some(&other) = rng.choice(&drawn).filter(|&&other| other != 0) =>
                {
                    let multiple = interesting(&mut rng, bits) / other * other;
                    (multiple + rng.u128(..3)).wrapping_sub(1)
                }
                _ => interesting(&mut rng, bits),
            };
            drawn.extend((facet == Facet::Value).then_some(value & mask(bits)));
            sample.0.insert(term.args[0], value);
        }
        if evaluate(terms, obligation.premise, &mut sample) != 0 {
            applicable += 1;
            if obligation.faults.iter().any(|fault| evaluate(terms, fault.1, &mut sample) != 0) {
                return Some(obligation.counterexample(
                    &observed.iter().map(|&term| evaluate(terms, term, &mut sample)).collect::<Vec<_>>(),
                ));
            }
        }
    }
    (applicable < MIN_APPLICABLE)
        .then(|| format!("the guard of {} held for only {applicable} samples", obligation.name))
}

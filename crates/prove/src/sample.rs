//! Random testing, with boundary values, of the obligations that the solver cannot decide.

use dagr_formula::{Facet, Inputs, Prim, Term, evaluate, mask};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use crate::integers::is_nonlinear;
use crate::memory::MemoryModel;
use crate::obligation::Obligation;

const SAMPLES: u32 = 300_000;
const FEW_SAMPLES: u32 = 30_000;
/// A test in which the premise hardly ever held has tested nothing.
const MIN_APPLICABLE: u32 = 500;

const TWO_TO_THE_31: f64 = (1u64 << 31) as f64;
const TWO_TO_THE_63: f64 = (1u64 << 63) as f64;

/// The magnitudes at which rounding and conversions to integers go wrong.
const SPECIAL_FLOATS: [f64; 12] =
    [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 1e9, TWO_TO_THE_31, TWO_TO_THE_63, 1.5e19, f64::INFINITY, f64::NAN];

/// Draws a value of a kind at which code goes wrong: small, near a power of two, a mask, or a special float.
pub fn interesting(rng: &mut Rng, bits: u32) -> u128 {
    let power_of_two = 1u128 << rng.u32(..bits);
    let uniform = rng.u128(..);
    let sign_bit = 1u128 << (bits - 1);
    let value = match rng.u8(..12) {
        0 => rng.u128(..4),
        1 | 2 => rng.u128(..=u128::from(bits)),
        3 => power_of_two,
        4 => power_of_two + rng.u128(..4) - 1,
        5 => sign_bit + rng.u128(..3) - 1,
        6 => mask(bits) >> (8 * rng.u32(..bits.div_ceil(8))),
        7 => rng.u128(..16).wrapping_mul(power_of_two),
        8 if bits >= 32 => return special_float(rng, bits),
        9 => uniform % power_of_two,
        _ => uniform,
    };
    let value = if rng.u8(..4) == 0 { value.wrapping_neg() } else { value };
    value & mask(bits)
}

fn special_float(rng: &mut Rng, bits: u32) -> u128 {
    let magnitude = pick(rng, &SPECIAL_FLOATS);
    let sign = if rng.bool() { 1.0 } else { -1.0 };
    let float = magnitude * sign;
    if bits == 32 { (float as f32).to_bits().into() } else { u128::from(float.to_bits()) & mask(bits) }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Returns a counterexample, or a complaint that too few samples satisfied the premise.
pub(crate) fn refute(obligation: &Obligation) -> Option<String> {
    let mut applicable = 0;
    let counterexample = search(obligation, SAMPLES, |sample| {
        applicable += 1;
        sample.counterexample(obligation)
    });
    if counterexample.is_none() && applicable < MIN_APPLICABLE {
        return Some(format!("the guard of {} held for only {applicable} samples", obligation.name));
    }
    counterexample
}

/// A short search, for an obligation that may yet be proved.
pub(crate) fn counterexample(obligation: &Obligation) -> Option<String> {
    search(obligation, FEW_SAMPLES, |sample| sample.counterexample(obligation))
}

/// Whether a short search finds inputs that satisfy the premise. Only wide arithmetic is worth it.
pub(crate) fn meets_premise(obligation: &Obligation) -> bool {
    is_nonlinear(&obligation.terms, obligation.claim.premise) && search(obligation, FEW_SAMPLES, |_| Some(())).is_some()
}

/// The first thing that `examine` finds in a sample that satisfies the premise.
fn search<T>(obligation: &Obligation, count: u32, mut examine: impl FnMut(&mut Sample) -> Option<T>) -> Option<T> {
    let terms = obligation.terms.table();
    let mut rng = Rng::with_seed(1);
    let mut sample = Sample { memory: obligation.memory, inputs: FxHashMap::default() };
    for _ in 0..count {
        sample.draw(terms, &mut rng);
        if evaluate(terms, obligation.claim.premise, &mut sample) != 0
            && let Some(found) = examine(&mut sample)
        {
            return Some(found);
        }
    }
    None
}

struct Sample {
    memory: MemoryModel,
    /// The value of each variable. Within an obligation, each input has a variable of its own.
    inputs: FxHashMap<u32, u128>,
}

impl Sample {
    fn counterexample(&mut self, obligation: &Obligation) -> Option<String> {
        let terms = obligation.terms.table();
        if obligation.claim.faults.iter().all(|fault| evaluate(terms, fault.condition, self) == 0) {
            return None;
        }
        let values: Vec<_> = obligation.observed().into_iter().map(|term| evaluate(terms, term, self)).collect();
        Some(obligation.counterexample(&values))
    }

    /// Draws a new value for every input among `terms`.
    fn draw(&mut self, terms: &[Term], rng: &mut Rng) {
        let mut earlier_values = Vec::new();
        for term in terms {
            let Prim::Input(facet) = term.prim else { continue };
            let bits = term.bits.into();
            let value = draw_input(rng, facet, bits, &earlier_values);
            if facet == Facet::Value {
                earlier_values.push(value & mask(bits));
            }
            self.inputs.insert(term.args[0], value);
        }
    }
}

/// What is known of a variable is drawn so that it often agrees with the value, or else the premise would rarely hold.
fn draw_input(rng: &mut Rng, facet: Facet, bits: u32, earlier_values: &[u128]) -> u128 {
    match facet {
        Facet::IsPoison | Facet::Ones => 0,
        Facet::Signs => pick(rng, &[1, 1, bits / 2 + 1]).into(),
        Facet::Zeros => {
            let choices = [0, 0, bits / 2, rng.u32(..bits)];
            let leading_zeros = pick(rng, &choices);
            !(mask(bits) >> leading_zeros)
        }
        _ => {
            // Errors of division show next to the large multiples of the divisor.
            if rng.u8(..3) == 0
                && let Some(&divisor) = rng.choice(earlier_values)
                && divisor != 0
            {
                let multiple = interesting(rng, bits) / divisor * divisor;
                return multiple.wrapping_add(rng.u128(..3)).wrapping_sub(1);
            }
            interesting(rng, bits)
        }
    }
}

impl Inputs for Sample {
    fn input(&mut self, variable: u32, _: Facet) -> u128 {
        self.inputs[&variable]
    }

    /// Each byte of memory is a hash of its address.
    fn read(&mut self, address: u128, bits: u32) -> u128 {
        let addresses = address..address + u128::from(bits / 8);
        let bytes: Vec<_> = addresses.map(|address| Rng::with_seed(address as u64).u8(..)).collect();
        self.memory.load(&bytes)
    }
}

//! Differential tests of seeded random programs, whose oracle is the DAG interpreter or big integers.
//!
//! Each function takes a pointer to a small buffer, reads its inputs from there, and leaves its results there.

mod checks;
mod code;
mod control;
mod floats;
mod integers;
mod oracle;
mod rules;
mod runs;
mod vectors;

use fastrand::Rng;
use libtest_mimic::Trial;

use self::checks::Checks;
use crate::targets::{AVX512, TARGETS, Target};

struct Family {
    name: &'static str,
    /// How many modules are tested for the baseline processor. Each newer processor gets one more.
    baseline_seeds: u64,
    /// It is not worth running again for a processor that adds only a few scalar instructions.
    is_mostly_legalization: bool,
    generate: fn(&mut Rng, &Target) -> Checks,
}

const FAMILIES: [Family; 4] = [
    Family { name: "rules", baseline_seeds: 2, is_mostly_legalization: false, generate: rules::generate },
    Family { name: "integers", baseline_seeds: 1, is_mostly_legalization: true, generate: integers::generate },
    Family { name: "control", baseline_seeds: 2, is_mostly_legalization: false, generate: control::generate },
    Family { name: "vectors", baseline_seeds: 1, is_mostly_legalization: true, generate: vectors::generate },
];

pub fn trials() -> Vec<Trial> {
    let mut trials = floats::trials();
    trials.push(Trial::test("generated/rules/census", rules::census));
    for family in &FAMILIES {
        for target in &TARGETS {
            for seed in 0..family.baseline_seeds {
                trials.push(trial(family, target, seed, None));
            }
            if family.is_mostly_legalization && !target.has_vector_registers() {
                continue;
            }
            for (seed, processor) in (family.baseline_seeds..).zip(target.processors()) {
                trials.push(trial(family, target, seed, Some(processor)));
            }
        }
    }
    let x86 = &TARGETS[0];
    for (seed, legal_bits) in [(10, 512), (11, 256)] {
        trials.push(Trial::test(format!("generated/vectors/x86_64/avx512/{legal_bits}"), move || {
            vectors::generate_for_avx512(&mut Rng::with_seed(seed), x86, legal_bits).run(x86, Some(AVX512))
        }));
    }
    trials
}

fn trial(family: &Family, target: &'static Target, seed: u64, processor: Option<&'static str>) -> Trial {
    let variant = processor.map_or(seed.to_string(), str::to_owned);
    let generate = family.generate;
    Trial::test(format!("generated/{}/{}/{variant}", family.name, target.name), move || {
        generate(&mut Rng::with_seed(seed), target).run(target, processor)
    })
}

/// A module with many functions, for the tests of other things.
pub fn large_module() -> String {
    control::generate(&mut Rng::with_seed(0), &TARGETS[0]).module()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

//! A random search for a witness of a rule's guard: constants, known bits and demanded bits under which it holds.

use dagr_describe::{Case, Model, Pattern, Ty, Variable};
use dagr_formula::{Facet, Prim, TermId, evaluate, mask};
use dagr_prove::interesting;
use fastrand::Rng;

/// Most guards need only constants. So the search first assumes nothing else, then adds known bits, and then masks the
/// result.
const FIRST_ATTEMPT_WITH_KNOWN_BITS: u32 = 1000;
const FIRST_ATTEMPT_WITH_DEMANDED_BITS: u32 = 3000;
const ATTEMPTS: u32 = 5000;

pub const ALL_DEMANDED: u128 = u128::MAX;

/// What the function lets the compiler know of a variable. The value of a constant is `ones`.
#[derive(Clone, Copy)]
pub struct KnownBits {
    pub zeros: u128,
    pub ones: u128,
    pub signs: u32,
}

impl KnownBits {
    const NONE: Self = Self { zeros: 0, ones: 0, signs: 1 };

    fn of_constant(value: u128, bits: u32) -> Self {
        Self { zeros: !value & mask(bits), ones: value, ..Self::NONE }
    }
}

pub struct Witness {
    pub variables: Vec<KnownBits>,
    /// The bits of the result that the function uses.
    pub demanded: u128,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// Every constant is drawn at random.
    Random,
    /// A constant that the guard equates with a formula is computed from it, since chance rarely hits such a value.
    /// The lowest bit of a variable may be known to be zero, too.
    Thorough,
}

pub fn find_witness(rng: &mut Rng, model: &Model, case: &Case, search: Search) -> Option<Witness> {
    let shifts = constant_shifts(model, case);
    let equations = if search == Search::Thorough { equations(model, case.guard) } else { Vec::new() };
    for attempt in 0..ATTEMPTS {
        let mut witness = draw(rng, case, attempt, search);
        for equation in &equations {
            let value = witness.evaluate(model, equation.formula);
            witness.variables[equation.constant] = KnownBits::of_constant(value, model.terms().bits(equation.formula));
        }
        let is_in_range = |shift: &Shift| (1..shift.bits.into()).contains(&witness.variables[shift.amount].ones);
        if shifts.iter().all(is_in_range) && witness.evaluate(model, case.guard) != 0 {
            return Some(witness);
        }
    }
    None
}

fn draw(rng: &mut Rng, case: &Case, attempt: u32, search: Search) -> Witness {
    let variables = case.variables.iter().map(|variable| draw_known_bits(rng, variable, attempt, search)).collect();
    let is_masked = attempt >= FIRST_ATTEMPT_WITH_DEMANDED_BITS && is_multibit_integer(case.ty);
    let demanded = if is_masked { interesting(rng, case.ty.bits()) | 1 } else { ALL_DEMANDED };
    Witness { variables, demanded }
}

/// Some bit of a variable always stays unknown, or else the compiler would take it for a constant.
fn draw_known_bits(rng: &mut Rng, variable: &Variable, attempt: u32, search: Search) -> KnownBits {
    let bits = variable.ty.bits();
    let value = interesting(rng, bits);
    let kind = rng.u8(..5);
    if variable.is_constant {
        return KnownBits::of_constant(value, bits);
    }
    if attempt < FIRST_ATTEMPT_WITH_KNOWN_BITS || !is_multibit_integer(variable.ty) {
        return KnownBits::NONE;
    }
    match kind {
        1 if search == Search::Thorough => KnownBits { zeros: value & mask(bits - 1), ..KnownBits::NONE },
        0 | 1 => KnownBits { zeros: value & !1, ..KnownBits::NONE },
        2 => KnownBits { ones: value & mask(bits - 1), ..KnownBits::NONE },
        _ => KnownBits { signs: rng.u32(1..bits), ..KnownBits::NONE },
    }
}

fn is_multibit_integer(ty: Ty) -> bool {
    matches!(ty, Ty::Int(8..))
}

impl Witness {
    fn evaluate(&self, model: &Model, formula: TermId) -> u128 {
        let mut inputs = |variable: u32, facet| match facet {
            Facet::Demanded => self.demanded,
            Facet::Zeros => self.variables[variable as usize].zeros,
            Facet::Signs => self.variables[variable as usize].signs.into(),
            _ => self.variables[variable as usize].ones,
        };
        evaluate(model.terms().table(), formula, &mut inputs)
    }
}

/// A shift by a constant of the pattern. It would fold away if that were zero, and be poison if that were too large.
struct Shift {
    /// The variable for the constant.
    amount: usize,
    bits: u32,
}

fn constant_shifts(model: &Model, case: &Case) -> Vec<Shift> {
    let mut shifts = Vec::new();
    for pattern in case.pattern.subpatterns() {
        if let Pattern::Node(node) = pattern
            && matches!(model.node_of(node.form).name.as_str(), "shl" | "lshr" | "ashr")
            && let Pattern::Node(amount) = &node.args[1]
            && amount.args.is_empty()
            && let Some(variable) = amount.binds
        {
            shifts.push(Shift { amount: variable as usize, bits: model.forms[node.form].result.bits() });
        }
    }
    shifts
}

/// A part of a guard that reads `constant == formula`.
struct Equation {
    constant: usize,
    formula: TermId,
}

/// The equations among the conjuncts of a condition.
fn equations(model: &Model, condition: TermId) -> Vec<Equation> {
    let term = model.terms().get(condition);
    let [left, right, _] = term.args;
    match term.prim {
        Prim::And => [left, right].into_iter().flat_map(|conjunct| equations(model, conjunct)).collect(),
        Prim::Eq if model.terms().get(left).prim == Prim::Input(Facet::Value) => {
            vec![Equation { constant: model.terms().get(left).args[0] as usize, formula: right }]
        }
        _ => Vec::new(),
    }
}

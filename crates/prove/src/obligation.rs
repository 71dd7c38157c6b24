//! Proof obligations. Each is the claim that, under a premise, none of several faults can happen.

use dagr_describe::{TermPool, Ty};
use dagr_formula::{Facet, Prim, TermId, signed};
use rustc_hash::FxHashMap;

use crate::memory::MemoryModel;

/// A way in which a rule or a node could be wrong.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Fault {
    pub description: &'static str,
    pub condition: TermId,
}

/// A value that a counterexample shows.
#[derive(Clone)]
pub(crate) struct Shown {
    pub label: String,
    pub term: TermId,
    pub ty: Ty,
}

impl Shown {
    pub fn new(label: impl Into<String>, term: TermId, ty: Ty) -> Self {
        Self { label: label.into(), term, ty }
    }
}

pub(crate) struct Claim {
    /// What is assumed: the guard, what is known of the variables, and that the pattern is defined.
    pub premise: TermId,
    pub faults: Vec<Fault>,
    pub shown: Vec<Shown>,
    /// The inputs that are the rule's constants, which a proof may split on.
    pub constants: Vec<TermId>,
}

/// A claim with a pool of terms to itself. The terms are numbered the same way whatever else is being proved, so equal
/// claims give equal queries, which the cache relies on.
pub(crate) struct Obligation {
    pub name: String,
    pub memory: MemoryModel,
    pub terms: TermPool,
    pub claim: Claim,
}

impl Obligation {
    /// Copies a claim out of the pool `from`. Each input gets a variable of its own, in the order of first use.
    pub fn new(name: String, memory: MemoryModel, from: &TermPool, mut claim: Claim) -> Self {
        let mut terms = TermPool::default();
        let mut numbers = FxHashMap::default();
        let mut import = |root: &mut TermId| {
            *root = terms.import(from, *root, |terms, variable, facet, bits| {
                let next_number = numbers.len() as u32;
                let number = *numbers.entry((variable, facet, bits)).or_insert(next_number);
                terms.input(number, facet, bits)
            });
        };
        import(&mut claim.premise);
        for fault in &mut claim.faults {
            import(&mut fault.condition);
        }
        for shown in &mut claim.shown {
            import(&mut shown.term);
        }
        for constant in &mut claim.constants {
            import(constant);
        }
        Self { name, memory, terms, claim }
    }

    /// The terms whose values [`counterexample`](Self::counterexample) takes: the faults, and then what is shown.
    pub fn observed(&self) -> Vec<TermId> {
        let faults = self.claim.faults.iter().map(|fault| fault.condition);
        faults.chain(self.claim.shown.iter().map(|shown| shown.term)).collect()
    }

    pub fn counterexample(&self, values: &[u128]) -> String {
        let (fault_values, shown_values) = values.split_at(self.claim.faults.len());
        let first_fault = fault_values.iter().position(|&happens| happens != 0);
        let description = first_fault.map_or("", |index| self.claim.faults[index].description);
        let mut text = format!("{} is wrong: {description}", self.name);
        for (shown, &value) in self.claim.shown.iter().zip(shown_values) {
            let says_not_poison = self.terms.get(shown.term).prim == Prim::Input(Facet::IsPoison) && value == 0;
            if !says_not_poison {
                text += &format!("\n    {} = {} ({value:#x})", shown.label, format_value(value, shown.ty));
            }
        }
        text
    }
}

fn format_value(value: u128, ty: Ty) -> String {
    match ty {
        Ty::Vector { .. } => "lanes".to_owned(),
        Ty::Float(32) => format!("{:?}", f32::from_bits(value as u32)),
        Ty::Float(_) => format!("{:?}", f64::from_bits(value as u64)),
        Ty::Int(1) => (value != 0).to_string(),
        _ => signed(value, ty.bits()).to_string(),
    }
}

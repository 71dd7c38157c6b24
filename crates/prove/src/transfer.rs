//! The soundness of transfer functions: the obligations for a node's `known`, `signs` and `demands` clauses.

use dagr_describe::{Form, TermPool, Ty};
use dagr_formula::{Facet, Prim, TermId, mask};

use crate::memory::MemoryModel;
use crate::obligation::{Claim, Fault, Obligation, Shown};

/// What the analyses say about a value: its known bits, and the number of its sign bits.
#[derive(Clone, Copy)]
struct Facts {
    zeros: TermId,
    ones: TermId,
    signs: TermId,
}

fn sign_bit_count(terms: &mut TermPool, value: TermId) -> TermId {
    let bits = terms.bits(value);
    let top = terms.constant((bits - 1).into(), bits);
    let sign = terms.apply(Prim::AShr, &[value, top]);
    let differs_from_sign = terms.apply(Prim::Xor, &[value, sign]);
    terms.apply(Prim::Clz, &[differs_from_sign])
}

/// A facet of a constant, of which everything is known.
pub(crate) fn constant_facet(terms: &mut TermPool, value: TermId, facet: Facet) -> TermId {
    match facet {
        Facet::Zeros => terms.not(value),
        Facet::Signs => sign_bit_count(terms, value),
        _ => value,
    }
}

fn are_disjoint(terms: &mut TermPool, a: TermId, b: TermId) -> TermId {
    let common = terms.and(a, b);
    let zero = terms.constant(0, terms.bits(a));
    terms.equal(common, zero)
}

/// The condition that the facts are true of a value.
fn satisfies(terms: &mut TermPool, value: TermId, facts: Facts) -> TermId {
    let zero = terms.constant(0, terms.bits(value));
    let has_sign_bit = terms.apply(Prim::Ult, &[zero, facts.signs]);
    let zeros_hold = are_disjoint(terms, value, facts.zeros);
    let inverse = terms.not(value);
    let ones_hold = are_disjoint(terms, inverse, facts.ones);
    let actual_signs = sign_bit_count(terms, value);
    let has_fewer_signs = terms.apply(Prim::Ult, &[actual_signs, facts.signs]);
    let signs_hold = terms.not(has_fewer_signs);
    [zeros_hold, ones_hold, signs_hold].into_iter().fold(has_sign_bit, |all, condition| terms.and(all, condition))
}

/// The condition that what is known of a variable is true of a value.
pub(crate) fn satisfies_known_bits(terms: &mut TermPool, variable: u32, value: TermId) -> TermId {
    let bits = terms.bits(value);
    let facts = Facts {
        zeros: terms.input(variable, Facet::Zeros, bits),
        ones: terms.input(variable, Facet::Ones, bits),
        signs: terms.input(variable, Facet::Signs, bits),
    };
    satisfies(terms, value, facts)
}

pub(crate) fn obligations(memory: MemoryModel, terms: &mut TermPool, form: &Form) -> Vec<Obligation> {
    // The demands of a store are about the value that it writes.
    let stored = form.effect.as_ref().and_then(|effect| effect.args.last().copied());
    let Some(value) = form.value.or(stored) else { return Vec::new() };
    let mut claims = Vec::new();
    if form.known.is_some() || form.signs.is_some() {
        claims.push(known_bits_claim(terms, form, value));
    }
    if !form.demands.is_empty() {
        claims.push(demanded_bits_claim(terms, form, value));
    }
    claims.into_iter().map(|claim| Obligation::new(form.name.clone(), memory, terms, claim)).collect()
}

/// If what is known of the operands is true, so is what the node derives for its result.
fn known_bits_claim(terms: &mut TermPool, form: &Form, value: TermId) -> Claim {
    let bits = terms.bits(value);
    let result = instantiate(terms, value, 0);
    let no_bits = terms.constant(0, bits);
    let facts = Facts {
        zeros: form.known.map_or(no_bits, |known| known.zeros),
        ones: form.known.map_or(no_bits, |known| known.ones),
        signs: form.signs.unwrap_or_else(|| terms.constant(1, bits)),
    };
    let holds = satisfies(terms, result, facts);

    let mut claim = assume_operands(terms, form);
    claim
        .faults
        .push(Fault { description: "its result is not as `known` and `signs` say", condition: terms.not(holds) });
    for (label, term) in [("result", result), ("zeros", facts.zeros), ("ones", facts.ones), ("signs", facts.signs)] {
        claim.shown.push(Shown::new(label, term, Ty::Int(bits)));
    }
    claim
}

/// Other operands that are equal in their demanded bits give a result that is equal in its demanded bits.
fn demanded_bits_claim(terms: &mut TermPool, form: &Form, value: TermId) -> Claim {
    let bits = terms.bits(value);
    // The variables for the other operands follow those for the node's own.
    let first_other = form.params.len() as u32;
    let mut claim = assume_operands(terms, form);
    for (index, (ty, &demanded)) in (0..).zip(form.params.iter().zip(&form.demands)) {
        let operand = terms.input(index, Facet::Value, ty.bits());
        let other = terms.input(first_other + index, Facet::Value, ty.bits());
        let difference = terms.apply(Prim::Xor, &[operand, other]);
        let agrees_where_demanded = are_disjoint(terms, difference, demanded);
        claim.premise = terms.and(claim.premise, agrees_where_demanded);
        let agrees_where_known = satisfies_known_bits(terms, index, other);
        claim.premise = terms.and(claim.premise, agrees_where_known);
    }

    let demanded =
        if form.value.is_some() { terms.input(0, Facet::Demanded, bits) } else { terms.constant(mask(bits), bits) };
    let result = instantiate(terms, value, 0);
    let other_result = instantiate(terms, value, first_other);
    let other_poison = instantiate(terms, form.poison, first_other);
    let difference = terms.apply(Prim::Xor, &[result, other_result]);
    let holds = are_disjoint(terms, difference, demanded);
    claim.faults = vec![
        Fault { description: "a bit that is not demanded changes its result", condition: terms.not(holds) },
        Fault { description: "a bit that is not demanded makes poison", condition: other_poison },
    ];
    for (label, term) in [("demanded", demanded), ("result", result), ("result with other bits", other_result)] {
        claim.shown.push(Shown::new(label, term, Ty::Int(bits)));
    }
    claim
}

/// Starts a claim with the premise that the node is not poison, and that what is known of its operands is true.
fn assume_operands(terms: &mut TermPool, form: &Form) -> Claim {
    let poison = instantiate(terms, form.poison, 0);
    let mut premise = terms.not(poison);
    let mut shown = Vec::new();
    for (index, ty) in (0..).zip(&form.params) {
        let operand = terms.input(index, Facet::Value, ty.bits());
        let is_as_known = satisfies_known_bits(terms, index, operand);
        premise = terms.and(premise, is_as_known);
        for facet in [Facet::Value, Facet::Zeros, Facet::Ones, Facet::Signs] {
            let label = format!("operand {index}: {facet:?}").to_lowercase();
            shown.push(Shown::new(label, terms.input(index, facet, ty.bits()), Ty::Int(ty.bits())));
        }
    }
    Claim { premise, faults: Vec::new(), shown, constants: Vec::new() }
}

/// Specializes a form's term to a node with no flags, whose operands are not poison and start at `first_variable`.
fn instantiate(terms: &mut TermPool, root: TermId, first_variable: u32) -> TermId {
    terms.substitute(root, |terms, variable, facet, bits| match facet {
        Facet::Flag | Facet::IsPoison => terms.boolean(false),
        Facet::Value => terms.input(first_variable + variable, facet, bits),
        _ => terms.input(variable, facet, bits),
    })
}

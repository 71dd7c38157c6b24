//! What it takes for a node's `known`, `signs` and `demands` clauses to be right.

use dagr_describe::{Form, Terms, Ty};
use dagr_formula::{Facet, Prim, TermId};

use crate::obligation::{Obligation, Shown};

fn sign_count(terms: &mut Terms, value: TermId) -> TermId {
    let top = terms.constant((terms.bits(value) - 1).into(), terms.bits(value));
    let sign = terms.apply(Prim::AShr, &[value, top]);
    let flipped = terms.apply(Prim::Xor, &[value, sign]);
    terms.apply(Prim::Clz, &[flipped])
}

/// What is known of a constant.
pub(crate) fn constant_facet(terms: &mut Terms, value: TermId, facet: Facet) -> TermId {
    match facet {
        Facet::Zeros => terms.not(value),
        Facet::Signs => sign_count(terms, value),
        _ => value,
    }
}

fn are_disjoint(terms: &mut Terms, a: TermId, b: TermId) -> TermId {
    let (both, zero) = (terms.and(a, b), terms.constant(0, terms.bits(a)));
    terms.apply(Prim::Eq, &[both, zero])
}

fn agrees(terms: &mut Terms, value: TermId, [zeros, ones, signs]: [TermId; 3]) -> TermId {
    let (inverse, zero, count) = (terms.not(value), terms.constant(0, terms.bits(value)), sign_count(terms, value));
    let (has_signs, claims_too_many) =
        (terms.apply(Prim::Ult, &[zero, signs]), terms.apply(Prim::Ult, &[count, signs]));
    let conditions =
        [are_disjoint(terms, value, zeros), are_disjoint(terms, inverse, ones), terms.not(claims_too_many)];
    conditions.into_iter().fold(has_signs, |all, condition| terms.and(all, condition))
}

/// That a value is as the variable's facets say.
pub(crate) fn agrees_with_known(terms: &mut Terms, variable: u32, value: TermId) -> TermId {
    let known = [Facet::Zeros, Facet::Ones, Facet::Signs].map(|facet| terms.input(variable, facet, terms.bits(value)));
    agrees(terms, value, known)
}

/// A term of a form with no flags and no poison in its operands, whose numbers are raised by `shift`.
fn without_flags(terms: &mut Terms, root: TermId, shift: u32) -> TermId {
    terms.substitute(root, |terms, variable, facet, bits| match facet {
        Facet::Flag | Facet::IsPoison => terms.truth(false),
        Facet::Value => terms.input(variable + shift, facet, bits),
        _ => terms.input(variable, facet, bits),
    })
}

pub(crate) fn obligations(terms: &mut Terms, form: &Form) -> Vec<Obligation> {
    // A store's demands are about what it writes.
    let Some(value) = form.value.or_else(|| form.effect.as_ref()?.args.last().copied()) else { return Vec::new() };
    let (bits, arity, mut found) = (terms.bits(value), form.params.len() as u32, Vec::new());
    let [(result, poison), (other_result, other_poison)] =
        [0, arity].map(|shift| (without_flags(terms, value, shift), without_flags(terms, form.poison, shift)));
    let (mut premise, mut shown) = (terms.not(poison), Vec::new());
    for (index, &ty) in (0..).zip(&form.params) {
        let operand = terms.input(index, Facet::Value, ty.bits());
        let agrees = agrees_with_known(terms, index, operand);
        premise = terms.and(premise, agrees);
        for facet in [Facet::Value, Facet::Zeros, Facet::Ones, Facet::Signs] {
            shown.push((
                format!("operand {index}: {facet:?}").to_lowercase(),
                terms.input(index, facet, ty.bits()),
                Ty::Int(ty.bits()),
            ));
        }
    }
    let shown = |more: &[(&str, TermId)]| {
        let more = more.iter().map(|&(label, term)| (label.to_owned(), term, Ty::Int(bits)));
        shown.iter().cloned().chain(more).map(|(label, term, ty)| Shown { label, term, ty }).collect()
    };

    if form.known.is_some() || form.signs.is_some() {
        let [zeros, ones] = form.known.unwrap_or([terms.constant(0, bits); 2]);
        let signs = form.signs.unwrap_or(terms.constant(1, bits));
        let holds = agrees(terms, result, [zeros, ones, signs]);
        let faults = vec![("its result is not as `known` and `signs` say", terms.not(holds))];
        let shown = shown(&[("result", result), ("zeros", zeros), ("ones", ones), ("signs", signs)]);
        found.push(Obligation::new(form.name.clone(), terms, premise, faults, shown, &[]));
    }

    if !form.demands.is_empty() {
        let demanded =
            if form.value.is_some() { terms.input(0, Facet::Demanded, bits) } else { terms.constant(u128::MAX, bits) };
        for (index, (ty, &mask)) in (0..).zip(form.params.iter().zip(&form.demands)) {
            let [operand, other] =
                [index, index + arity].map(|variable| terms.input(variable, Facet::Value, ty.bits()));
            let difference = terms.apply(Prim::Xor, &[operand, other]);
            for condition in [are_disjoint(terms, difference, mask), agrees_with_known(terms, index, other)] {
                premise = terms.and(premise, condition);
            }
        }
        let difference = terms.apply(Prim::Xor, &[result, other_result]);
        let holds = are_disjoint(terms, difference, demanded);
        let faults = vec![
            ("a bit that is not demanded changes its result", terms.not(holds)),
            ("a bit that is not demanded makes poison", other_poison),
        ];
        let shown = shown(&[("demanded", demanded), ("result", result), ("result with other bits", other_result)]);
        found.push(Obligation::new(form.name.clone(), terms, premise, faults, shown, &[]));
    }
    found
}

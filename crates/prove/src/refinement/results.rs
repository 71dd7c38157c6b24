//! Compares the value of a rule's result with that of its pattern.

use dagr_describe::{Pattern, TermPool, flag_bit};
use dagr_formula::{Facet, Prim, TermId};

use super::translator::Translator;
use super::value::{Operand, SymbolicValue};

pub(super) struct Comparison {
    /// The condition that the result is poison where the pattern is not.
    pub adds_poison: TermId,
    /// The condition that the result differs in a bit that matters.
    pub differs: TermId,
    /// The bits of the result that were compared.
    pub result: TermId,
    /// If just one lane is compared, the condition that the pattern is poison. The claim says nothing of that case.
    pub pattern_is_poison: Option<TermId>,
}

impl Translator<'_> {
    pub fn compare_values(&mut self, pattern: SymbolicValue, result: SymbolicValue) -> Comparison {
        let ty = self.case.ty;
        let old = Operand { value: pattern, ty };
        let new = Operand { value: result, ty };
        self.lanes.note_use(&new);
        let valid_lanes = pattern.shape.map_or(1, |shape| shape.valid_bits / ty.bits());
        let count = self.lanes.visible_count(&[ty]).min(valid_lanes);

        let mut adds_poison = self.never();
        let mut differs = self.never();
        let mut pattern_is_poison = None;
        let mut new_lanes = Vec::new();
        for index in 0..count {
            let old_lane = self.lanes.lane_value(self.terms, &old, index);
            let was_poison = self.lanes.lane_poison(self.terms, &old, index);
            let new_lane = self.lanes.lane_value(self.terms, &new, index);
            let mut lane_is_poison = self.lanes.lane_poison(self.terms, &new, index);
            let mut lane_differs = self.lanes_differ(old_lane, new_lane, pattern.defined);
            if count == 1 {
                pattern_is_poison = Some(was_poison);
            } else {
                let lane_matters = self.terms.not(was_poison);
                lane_is_poison = self.terms.and(lane_is_poison, lane_matters);
                lane_differs = self.terms.and(lane_differs, lane_matters);
            }
            adds_poison = self.terms.or(adds_poison, lane_is_poison);
            differs = self.terms.or(differs, lane_differs);
            new_lanes.push(new_lane);
        }
        Comparison { adds_poison, differs, result: self.terms.concat(&new_lanes), pattern_is_poison }
    }

    /// Only the bits that are defined and demanded count. Where arithmetic makes a NaN, any NaN will do, and under
    /// `nsz`, either zero.
    fn lanes_differ(&mut self, old: TermId, new: TermId, defined: Option<TermId>) -> TermId {
        let ignores_sign_of_zero = self.root_has_flag("nsz");
        let terms = &mut *self.terms;
        let bits = self.case.ty.bits();
        let zero = terms.constant(0, bits);
        let mut difference = if old == new { zero } else { terms.apply(Prim::Xor, &[old, new]) };
        if let Some(defined) = defined {
            difference = terms.and(difference, defined);
        }
        // A rule whose guard does not ask for the demanded bits must keep them all.
        let demanded = terms.input(0, Facet::Demanded, bits);
        if terms.postorder(&[self.case.guard]).iter().any(|&(id, _)| id == demanded) {
            difference = terms.and(difference, demanded);
        }
        let mut agree = terms.equal(difference, zero);
        let is_arithmetic = gives_any_nan(terms, old);
        if terms.as_constant(is_arithmetic) != Some(0) {
            let old_is_number = terms.apply(Prim::FEq, &[old, old]);
            let new_is_number = terms.apply(Prim::FEq, &[new, new]);
            let either_is_number = terms.or(old_is_number, new_is_number);
            let both_are_nans = terms.not(either_is_number);
            let may_differ = terms.and(is_arithmetic, both_are_nans);
            agree = terms.or(agree, may_differ);
        }
        if ignores_sign_of_zero {
            let compare_equal = terms.apply(Prim::FEq, &[old, new]);
            agree = terms.or(agree, compare_equal);
        }
        terms.not(agree)
    }

    fn root_has_flag(&self, name: &str) -> bool {
        let flag = flag_bit(name).expect("it is the name of a flag");
        matches!(&self.case.pattern, Pattern::Node(root) if root.flags & flag != 0)
    }
}

/// The condition that a term comes from an operation whose NaNs have an unspecified sign and payload.
fn gives_any_nan(terms: &mut TermPool, term: TermId) -> TermId {
    use Prim::{Ceil, FAdd, FConvert, FDiv, FMul, FMulAdd, FSqrt, FSub, Floor, If, RoundToEven, RoundToZero};
    let [condition, if_true, if_false] = terms.get(term).args;
    match terms.get(term).prim {
        If => {
            let arms = [if_true, if_false].map(|arm| gives_any_nan(terms, arm));
            if arms[0] == arms[1] { arms[0] } else { terms.apply(If, &[condition, arms[0], arms[1]]) }
        }
        FAdd | FSub | FMul | FDiv | FSqrt | FMulAdd | FConvert | Floor | Ceil | RoundToZero | RoundToEven => {
            terms.boolean(true)
        }
        _ => terms.boolean(false),
    }
}

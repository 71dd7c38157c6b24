//! How a proof sees vectors.
//!
//! If each lane of a rule's result depends only on that lane of its variables, one lane stands for all. A rule that
//! regroups lanes is proved over a *window* that holds the widest of them, and stands for every such piece.

use dagr_describe::{Terms, Ty};
use dagr_formula::{Facet, Prim, TermId};

/// A value, as far as the proof sees it.
#[derive(Clone, Copy)]
pub(crate) struct Meaning {
    pub value: Option<TermId>,
    /// One bit, or in a window one for each bit of a vector.
    pub poison: TermId,
    /// The bits of the value that are not arbitrary.
    pub defined: Option<TermId>,
    /// For a vector: the width of the lanes that it was made with, and how many of its bits that holds for.
    pub shape: Option<(u32, u32)>,
    /// The variable that it is.
    pub variable: Option<u32>,
}

impl Meaning {
    pub fn new(value: Option<TermId>, poison: TermId, ty: Ty) -> Self {
        Self { value, poison, defined: None, shape: ty.is_vector().then(|| (ty.bits(), ty.size())), variable: None }
    }
}

#[derive(Default)]
pub(crate) struct Lanes {
    /// `None` for one lane of each vector.
    pub window: Option<u32>,
    /// What the translation has met so far.
    widest_lane: u32,
    regroups: bool,
    changes_width: bool,
    /// It needs to know which half of 256 bits it is in.
    pub crosses_halves: bool,
}

impl Lanes {
    /// The window that a rule needs, once it has been translated without one.
    pub fn needed_window(&self) -> Option<u32> {
        self.regroups.then_some(if self.changes_width { 128 } else { self.widest_lane })
    }

    /// That of the term for a value.
    pub fn width(&self, ty: Ty) -> u32 {
        self.window.filter(|_| ty.is_vector()).unwrap_or(ty.bits())
    }

    /// The lanes that are in sight of an operation on these types.
    pub fn count(&mut self, types: impl Iterator<Item = Ty> + Clone) -> u32 {
        let widths = types.clone().filter(|ty| ty.is_vector()).map(Ty::bits);
        let (Some(narrowest), Some(widest)) = (widths.clone().min(), widths.max()) else { return 1 };
        self.widest_lane = self.widest_lane.max(widest);
        self.changes_width |= narrowest != widest;
        self.crosses_halves |=
            narrowest != widest && self.window.is_some() && types.into_iter().any(|ty| ty.size() > 128);
        self.window.map_or(1, |window| window / widest)
    }

    /// Notes that a value is taken as this type. A scalar is in the low bits of a register.
    pub fn take_as(&mut self, meaning: &Meaning, ty: Ty) {
        let (made, taken) = (meaning.shape.map_or(128, |shape| shape.0), if ty.is_vector() { ty.bits() } else { 128 });
        if made != taken {
            (self.regroups, self.widest_lane) = (true, self.widest_lane.max(made).max(taken));
        }
        self.crosses_halves |= !ty.is_vector() && meaning.shape.is_some_and(|shape| shape.1 > 128);
    }

    /// What a formula for the lane `index` asks of an operand of this type.
    pub fn facet(&mut self, terms: &mut Terms, meaning: &Meaning, ty: Ty, facet: Facet, index: u32) -> TermId {
        let value = meaning.value.expect("an operand has a value");
        match (facet, meaning.variable) {
            (Facet::IsPoison, _) if terms.bits(meaning.poison) == 1 => meaning.poison,
            (Facet::IsPoison, _) => {
                let own = if ty.is_vector() {
                    terms.slice(meaning.poison, index * ty.bits(), ty.bits())
                } else {
                    meaning.poison
                };
                let none = terms.constant(0, terms.bits(own));
                terms.apply(Prim::Ult, &[none, own])
            }
            (Facet::Low | Facet::High, Some(variable)) if ty.size() > 128 => terms.input(variable, facet, 128),
            (Facet::Low | Facet::High, _) => {
                self.crosses_halves |= ty.size() > 128;
                (self.regroups, self.widest_lane) = (true, 128);
                terms.resize_arbitrarily(value, 128)
            }
            _ => {
                let whole = terms.resize_arbitrarily(value, self.width(ty));
                terms.slice(whole, if ty.is_vector() { index * ty.bits() } else { 0 }, ty.bits())
            }
        }
    }

    /// The number of the lane `index`, among `count` in sight.
    pub fn number(&self, terms: &mut Terms, index: u32, count: u32, size: u32) -> TermId {
        let (piece, [index, count]) = (terms.lane_number(), [index, count].map(|it| terms.constant(it.into(), 8)));
        if self.window.is_some_and(|window| window >= size) {
            return index;
        }
        let first = terms.apply(Prim::Mul, &[piece, count]);
        terms.apply(Prim::Add, &[first, index])
    }

    /// A result from its lanes. It holds for as many lanes as all the operands have.
    pub fn join(
        &self,
        terms: &mut Terms,
        ty: Ty,
        lanes: &[(Option<TermId>, TermId)],
        operands: &[(Meaning, Ty)],
    ) -> Meaning {
        let mut meaning = Meaning::new(lanes[0].0, lanes[0].1, ty);
        let Some((_, size)) = &mut meaning.shape else { return meaning };
        for (operand, taken) in
            operands.iter().filter(|it| it.1.is_vector() && ty.count() > 1 && (it.1.bits() < 128 || ty.bits() == 128))
        {
            *size =
                (*size).min(operand.shape.map_or(128, |shape| shape.1).min(taken.size()) / taken.bits() * ty.bits());
        }
        if let (Some(window), Some(values)) = (self.window, lanes.iter().map(|lane| lane.0).collect::<Option<Vec<_>>>())
        {
            let masks: Vec<_> = lanes.iter().map(|lane| terms.resize(Prim::SExt, lane.1, ty.bits())).collect();
            let (value, poison) = (terms.join(&values), terms.join(&masks));
            (meaning.value, meaning.poison) =
                (Some(terms.resize_arbitrarily(value, window)), terms.resize(Prim::ZExt, poison, window));
        }
        meaning
    }
}

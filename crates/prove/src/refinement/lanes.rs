//! The abstraction of vectors in proofs.
//!
//! If each lane of a rule's result depends only on that lane of its variables, one lane stands for all. A rule that
//! regroups lanes is proved over a *window* that holds the widest of them, and that stands for every such piece of the
//! vector. A rule is first translated without a window, which shows whether it needs one.

use dagr_describe::{TermPool, Ty};
use dagr_formula::{Facet, Prim, TermId};

use super::value::{LaneResult, Operand, REGISTER_BITS, SymbolicValue};

/// One of the lanes of an operation that the proof sees.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub index: u32,
    /// How many lanes the proof sees.
    visible: u32,
    /// The size of the operation's widest type.
    vector_bits: u32,
}

impl Lane {
    /// The only lane of an operation on scalars.
    pub const SCALAR: Self = Self { index: 0, visible: 1, vector_bits: 0 };
}

pub(super) struct Lanes {
    /// The width of the window. Without one, the proof sees one lane of each vector.
    pub window: Option<u32>,
    /// The widest lane that the translation has met so far.
    widest_lane: u32,
    /// Some value is used with other lanes than those that it was computed with.
    regroups: bool,
    /// Some operation has lanes of more than one width.
    changes_width: bool,
    /// The rule depends on which 128 bits of a wider vector a lane is in, which no window can show.
    pub crosses_halves: bool,
}

impl Lanes {
    pub fn new(window: Option<u32>) -> Self {
        Self { window, widest_lane: 0, regroups: false, changes_width: false, crosses_halves: false }
    }

    /// The window that a rule needs, once it has been translated without one.
    pub fn needed_window(&self) -> Option<u32> {
        if !self.regroups {
            return None;
        }
        Some(if self.changes_width { REGISTER_BITS } else { self.widest_lane })
    }

    /// The width of the term for a value of this type.
    pub fn value_bits(&self, ty: Ty) -> u32 {
        match self.window {
            Some(window) if ty.is_vector() => window,
            _ => ty.bits(),
        }
    }

    /// The width of the term that says whether a variable of this type is poison.
    pub fn poison_bits(&self, ty: Ty) -> u32 {
        match self.window {
            Some(window) if ty.is_vector() => window,
            _ => 1,
        }
    }

    /// Notes an operation on these types, and returns how many of its lanes the proof sees.
    pub fn visible_count(&mut self, types: &[Ty]) -> u32 {
        let widths = types.iter().filter(|ty| ty.is_vector()).map(|ty| ty.bits());
        let (Some(narrowest), Some(widest)) = (widths.clone().min(), widths.max()) else { return 1 };
        self.widest_lane = self.widest_lane.max(widest);
        if narrowest != widest {
            self.changes_width = true;
            if self.window.is_some() && types.iter().any(|ty| ty.size() > REGISTER_BITS) {
                self.crosses_halves = true;
            }
        }
        self.window.map_or(1, |window| window / widest)
    }

    /// Notes an operation with these operands and this result, and lists the lanes of it that the proof sees.
    pub fn visible_lanes(&mut self, operands: &[Operand], result: Ty) -> Vec<Lane> {
        for operand in operands {
            self.note_use(operand);
        }
        let mut types: Vec<_> = operands.iter().map(|operand| operand.ty).chain([result]).collect();
        let vector_bits = types.iter().map(|ty| ty.size()).max().unwrap_or(0);
        // An operation that gives a scalar or a whole register sees its operands whole.
        let is_elementwise = result.count() > 1 || result == Ty::Void;
        if is_elementwise {
            types.retain(|&ty| !is_seen_whole(ty, result));
        } else {
            types = vec![result];
        }
        let visible = self.visible_count(&types);
        (0..visible).map(|index| Lane { index, visible, vector_bits }).collect()
    }

    /// Notes the type that a value is taken as. A scalar is in the low bits of a register.
    pub fn note_use(&mut self, operand: &Operand) {
        let computed_with = operand.value.lane_bits();
        let taken_with = if operand.ty.is_vector() { operand.ty.bits() } else { REGISTER_BITS };
        if computed_with != taken_with {
            self.regroups = true;
            self.widest_lane = self.widest_lane.max(computed_with).max(taken_with);
        }
        if !operand.ty.is_vector() && operand.value.valid_bits() > REGISTER_BITS {
            self.crosses_halves = true;
        }
    }

    /// What the formula for the lane `index` asks of an operand.
    pub fn facet(&mut self, terms: &mut TermPool, operand: &Operand, facet: Facet, index: u32) -> TermId {
        match facet {
            Facet::IsPoison => self.lane_poison(terms, operand, index),
            _ if facet.quarter().is_some() => self.quarter(terms, operand, facet),
            _ => self.lane_value(terms, operand, index),
        }
    }

    pub fn lane_value(&self, terms: &mut TermPool, operand: &Operand, index: u32) -> TermId {
        let Operand { value, ty } = *operand;
        let visible = terms.any_extend_or_truncate(value.bits.expect("an operand has bits"), self.value_bits(ty));
        let offset = if ty.is_vector() { index * ty.bits() } else { 0 };
        terms.slice(visible, offset, ty.bits())
    }

    /// A lane is poison if any of its bits is.
    pub fn lane_poison(&self, terms: &mut TermPool, operand: &Operand, index: u32) -> TermId {
        let Operand { value, ty } = *operand;
        if terms.bits(value.poison) == 1 {
            return value.poison;
        }
        let mask = if ty.is_vector() { terms.slice(value.poison, index * ty.bits(), ty.bits()) } else { value.poison };
        let zero = terms.constant(0, terms.bits(mask));
        terms.apply(Prim::Ult, &[zero, mask])
    }

    /// 128 bits of an operand. Those of a wider variable are inputs of their own.
    fn quarter(&mut self, terms: &mut TermPool, operand: &Operand, facet: Facet) -> TermId {
        if operand.ty.size() > REGISTER_BITS {
            if let Some(variable) = operand.value.variable {
                return terms.input(variable, facet, REGISTER_BITS);
            }
            self.crosses_halves = true;
        }
        self.regroups = true;
        self.widest_lane = REGISTER_BITS;
        terms.any_extend_or_truncate(operand.value.bits.expect("an operand has bits"), REGISTER_BITS)
    }

    /// The number that a visible lane has in the whole vector. Unless the window covers that, its place is unknown.
    pub fn lane_number(&self, terms: &mut TermPool, lane: Lane) -> TermId {
        let window_number = terms.lane_number();
        let bits = terms.bits(window_number);
        let index = terms.constant(lane.index.into(), bits);
        if self.window.is_some_and(|window| window >= lane.vector_bits) {
            return index;
        }
        let visible = terms.constant(lane.visible.into(), bits);
        let first = terms.apply(Prim::Mul, &[window_number, visible]);
        terms.apply(Prim::Add, &[first, index])
    }

    /// Assembles a result from its lanes. It is valid in as many lanes as all of the operands are.
    pub fn assemble(&self, terms: &mut TermPool, ty: Ty, lanes: &[LaneResult], operands: &[Operand]) -> SymbolicValue {
        let mut result = SymbolicValue::new(lanes[0].bits, lanes[0].poison, ty);
        let Some(shape) = &mut result.shape else { return result };
        for operand in operands {
            if ty.count() > 1 && operand.ty.is_vector() && !is_seen_whole(operand.ty, ty) {
                let valid_lanes = operand.value.valid_bits().min(operand.ty.size()) / operand.ty.bits();
                shape.valid_bits = shape.valid_bits.min(valid_lanes * ty.bits());
            }
        }
        if let Some(window) = self.window
            && let Some(values) = lanes.iter().map(|lane| lane.bits).collect::<Option<Vec<_>>>()
        {
            let bits = terms.concat(&values);
            result.bits = Some(terms.any_extend_or_truncate(bits, window));
            let masks: Vec<_> = lanes.iter().map(|lane| terms.resize(Prim::SExt, lane.poison, ty.bits())).collect();
            let poison = terms.concat(&masks);
            result.poison = terms.resize(Prim::ZExt, poison, window);
        }
        result
    }
}

/// Whether an operand is a whole register, from which each narrower lane of the result may take any bits.
fn is_seen_whole(operand: Ty, result: Ty) -> bool {
    operand.bits() >= REGISTER_BITS && result.is_vector() && result.bits() != REGISTER_BITS
}

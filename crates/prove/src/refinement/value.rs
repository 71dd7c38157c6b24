//! The symbolic values of a proof.

use dagr_describe::Ty;
use dagr_formula::TermId;

/// A value, as far as the proof sees it: a scalar, one lane of a vector, or a window of lanes.
#[derive(Clone, Copy)]
pub(super) struct SymbolicValue {
    /// A node that only has an effect has no bits.
    pub bits: Option<TermId>,
    /// This is one bit. For a vector in a window, it is a mask with one bit for each bit of the value.
    pub poison: TermId,
    /// The mask of the bits that are not arbitrary, if some are arbitrary.
    pub defined: Option<TermId>,
    pub shape: Option<VectorShape>,
    /// The variable of the pattern that this value is.
    pub variable: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct VectorShape {
    /// The width of the lanes that the vector was computed with.
    pub lane_bits: u32,
    /// How many of the vector's low bits the symbolic value describes.
    pub valid_bits: u32,
}

/// The width of the narrowest vector register. A scalar in such a register counts as one lane of this width.
pub(super) const REGISTER_BITS: u32 = Ty::V128.bits();

impl SymbolicValue {
    pub fn new(bits: Option<TermId>, poison: TermId, ty: Ty) -> Self {
        let shape =
            if ty.is_vector() { Some(VectorShape { lane_bits: ty.bits(), valid_bits: ty.size() }) } else { None };
        Self { bits, poison, defined: None, shape, variable: None }
    }

    pub fn lane_bits(&self) -> u32 {
        self.shape.map_or(REGISTER_BITS, |shape| shape.lane_bits)
    }

    pub fn valid_bits(&self) -> u32 {
        self.shape.map_or(REGISTER_BITS, |shape| shape.valid_bits)
    }
}

/// An operand of a node or of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: SymbolicValue,
    /// The type that the operation takes it as. For a vector, that need not be the type that it was computed with.
    pub ty: Ty,
}

/// What a node or an instruction gives in one lane.
#[derive(Clone, Copy)]
pub(super) struct LaneResult {
    pub bits: Option<TermId>,
    pub poison: TermId,
}

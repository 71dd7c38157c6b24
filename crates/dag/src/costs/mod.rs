//! What operations on vectors cost, for the vectorizers. The unit is one simple instruction.
//!
//! No target lists its costs. `nodes` counts the instructions that its rules make of a node, and this file knows which
//! nodes the builder makes of an instruction of the IR.

mod nodes;

use dagr_ir::{self as ir, Binary, Body, Cast, Intrinsic, Kind, Type, Value};
use dagr_machine::Features;
use smallvec::SmallVec;

use self::nodes::{LIBCALL_COST, weight};
use crate::build::opcodes::{
    FloatComparison, binary_op, comparison_op, float_comparison, float_extreme_op, intrinsic_op,
};
use crate::tables::{Selection, Tables};
use crate::{IsaFacts, Op, Ty, VectorRegisters};

/// What is known of each lane of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Varying,
    /// It was extended from this many bits.
    ZeroExtended(u32),
    SignExtended(u32),
    /// All lanes have one value.
    Uniform,
    /// All lanes have these bits.
    Constant(u64),
}

/// The costs for one target and one set of its features. A type with no lanes gives the cost of the scalar operation.
#[derive(Clone, Copy)]
pub struct VectorCosts {
    tables: &'static Tables,
    features: Features,
    register_bytes: u32,
    register_count: u32,
    vectors: VectorRegisters,
}

impl VectorCosts {
    /// Extracting or inserting one lane.
    pub const LANE_MOVE: u32 = 2;

    /// `None` if there are no vector registers. It counts on none that has more than `max_bits`.
    pub fn new(facts: &IsaFacts, features: Features, max_bits: u32) -> Option<Self> {
        let vectors = facts.vector_registers?;
        let tables = facts.tables;
        Some(Self {
            tables,
            features,
            register_bytes: vectors.bytes(features).min(1 << (max_bits / 8).max(16).ilog2()),
            register_count: facts.isa.class(tables.classes[Ty::V128 as usize]).order.len() as u32,
            vectors,
        })
    }

    pub fn register_bytes(&self) -> u32 {
        self.register_bytes
    }

    pub fn register_count(&self) -> u32 {
        self.register_count
    }

    /// The size of a lane of this type, if vector registers can compute with it. A truth value has no size of its own.
    pub fn lane_bytes(ty: Type) -> Option<u32> {
        lane_of(ty).map(Ty::bytes)
    }

    /// How many registers a vector takes.
    pub fn registers(&self, ty: Type) -> u32 {
        self.shape(ty).1
    }

    /// The type of a vector's registers, and their number. A mask is taken to have the lanes that fill 128 bits.
    fn shape(&self, ty: Type) -> (Ty, u32) {
        let lanes = ty.lanes().max(1);
        let lane = lane_of(ty).unwrap_or_else(|| Ty::holding(128 / lanes.next_power_of_two()));
        let register = lane.filling((lane.bytes() * lanes).min(self.register_bytes));
        (register, lanes.div_ceil(register.lanes()))
    }

    /// The cost of a scalar instruction if it is done on this many lanes. Only its constant operands count as uniform.
    pub fn inst(&self, body: &Body, inst: Value, lanes: u32) -> u32 {
        let op = body[inst].op;
        let mut operands = body.operands_of(inst);
        if let ir::Op::Intrinsic(_) = op {
            operands = &operands[..operands.len() - 1];
        }
        let widened = |value: Value| if lanes > 1 { body[value].ty.with_lanes(lanes) } else { body[value].ty };
        let from = match (op, operands) {
            (ir::Op::Select, _) | (_, []) => widened(inst),
            (_, &[first, ..]) => widened(first),
        };
        let described: SmallVec<[_; 3]> = operands.iter().map(|&operand| Operand::of(body, operand)).collect();
        match op {
            ir::Op::Load(_) => self.load_or_store(widened(inst)),
            ir::Op::Store(_) => self.load_or_store(from),
            _ => self.operation(op, widened(inst), from, &described),
        }
    }

    /// The cost of a lanewise operation. `from` is the type of its first operand, or for a select that of its result.
    pub fn operation(&self, op: ir::Op, ty: Type, from: Type, operands: &[Operand]) -> u32 {
        if !ty.is_vector() {
            return self.scalar_operation(op, ty, operands);
        }
        self.vector_operation(op, ty, from, &operands[..operands.len().min(3)])
            .unwrap_or_else(|| self.scalarized(self.scalar_operation(op, ty.scalar(), operands), ty.lanes(), operands))
    }

    fn scalar_operation(&self, op: ir::Op, ty: Type, operands: &[Operand]) -> u32 {
        /// A multiplication by the reciprocal, and its shifts.
        const CONSTANT_DIVISION_COST: u32 = 4;
        /// An expansion into a few instructions.
        const EXPANSION_COST: u32 = 3;
        let has = |op: Op| lane_of(ty).is_some_and(|lane| self.has(op, lane, lane));
        match op {
            ir::Op::Binary(Binary::FRem) => LIBCALL_COST,
            ir::Op::Binary(Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem)
                if matches!(operands, [_, Operand::Constant(_)]) =>
            {
                CONSTANT_DIVISION_COST
            }
            ir::Op::Binary(op) => weight(binary_op(op)),
            ir::Op::Cast(Cast::Trunc) | ir::Op::Freeze => 0,
            ir::Op::Intrinsic(Intrinsic::FMulAdd) if has(Op::FMA) => 1,
            ir::Op::Intrinsic(Intrinsic::FMulAdd) => 2,
            ir::Op::Intrinsic(Intrinsic::Fabs) => 1,
            ir::Op::Intrinsic(Intrinsic::CopySign) => EXPANSION_COST,
            ir::Op::Intrinsic(Intrinsic::FpToSiSat | Intrinsic::FpToUiSat) => 2 * EXPANSION_COST,
            ir::Op::Intrinsic(intrinsic) if float_extreme_op(intrinsic).is_some() => 2 * EXPANSION_COST,
            ir::Op::Intrinsic(intrinsic) => match intrinsic_op(intrinsic) {
                Some(op) if has(op) => weight(op),
                _ if ty.is_float() => LIBCALL_COST,
                _ => EXPANSION_COST,
            },
            _ => 1,
        }
    }

    /// `None` if the builder scalarizes it.
    fn vector_operation(&self, op: ir::Op, ty: Type, from: Type, operands: &[Operand]) -> Option<u32> {
        let has_lanes = |ty: Type| ty.scalar() == Type::I1 || lane_of(ty).is_some();
        if !has_lanes(ty) || !has_lanes(from) {
            return None;
        }
        let (register, count) = self.shape(from);
        let lanewise = |op: Op| count * self.node(op, register, register, operands);
        let to_ints = |op: Op| count * self.node(op, register.ints(), register, operands);
        Some(match op {
            ir::Op::Freeze => 0,
            ir::Op::Cast(cast) => self.cast(cast, ty, from)?,
            ir::Op::Select => count * self.node(Op::SELECT, register, register.ints(), operands),
            ir::Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) => lanewise(binary_op(op)),
            _ if from.scalar() == Type::I1 => return None,
            ir::Op::Binary(Binary::FRem) => return None,
            ir::Op::Binary(op) => lanewise(binary_op(op)),
            ir::Op::FNeg => lanewise(Op::FNEG),
            ir::Op::ICmp(predicate) => to_ints(comparison_op(predicate)),
            ir::Op::FCmp(predicate) => match float_comparison(predicate) {
                FloatComparison::Direct(op) | FloatComparison::Swapped(op) => to_ints(op),
                FloatComparison::Constant(_) => 0,
            },
            ir::Op::Intrinsic(intrinsic @ (Intrinsic::FpToSiSat | Intrinsic::FpToUiSat)) => {
                if ty.bits() != from.bits() || !self.has(Op::FPTOSI, register.ints(), register) {
                    return None;
                }
                let op = if intrinsic == Intrinsic::FpToSiSat { Op::FPTOSI_SAT } else { Op::FPTOUI_SAT };
                to_ints(op)
            }
            ir::Op::Intrinsic(intrinsic) => count * self.intrinsic(intrinsic, register, operands)?,
            _ => return None,
        })
    }

    /// For one register.
    fn intrinsic(&self, intrinsic: Intrinsic, ty: Ty, operands: &[Operand]) -> Option<u32> {
        use Intrinsic::*;
        let node = |op: Op| {
            let arity = usize::from(self.tables.ops[usize::from(op.0)].arity);
            self.node(op, ty, ty, &operands[..arity.min(operands.len())])
        };
        let has = |op: Op| self.has(op, ty, ty);
        Some(match intrinsic {
            SAddSat => node(Op::SADD_SAT),
            UAddSat => node(Op::UADD_SAT),
            SSubSat => node(Op::SSUB_SAT),
            USubSat => node(Op::USUB_SAT),
            Abs => node(Op::ABS),
            Ctlz => node(Op::CTLZ),
            Cttz => node(Op::CTTZ),
            Ctpop => node(Op::CTPOP),
            FMulAdd if has(Op::FMA) => 1,
            FMulAdd => 2,
            _ if float_extreme_op(intrinsic).is_some_and(has) => 1,
            Minimum | Maximum | MinimumNum | MaximumNum => node(float_extreme_op(intrinsic)?),
            // Two comparisons and two selects.
            MinNum | MaxNum => 2 + 2 * self.node(Op::SELECT, ty, ty.ints(), &[Operand::Varying; 3]),
            Bswap => self.permutation(Ty::I8),
            // Two shifts and an `or`.
            Fshl | Fshr => 2 * self.node(Op::SHL, ty, ty, &operands[1..]) + 1,
            SMin | SMax | UMin | UMax | Fabs | Sqrt | CopySign => node(intrinsic_op(intrinsic)?),
            Round if has(Op::FTRUNC) => node(Op::ROUND),
            Floor | Ceil | Trunc | RoundEven | Rint | NearbyInt | Fma if has(intrinsic_op(intrinsic)?) => 1,
            _ => return None,
        })
    }

    fn cast(&self, cast: Cast, to: Type, from: Type) -> Option<u32> {
        // A conversion has integers of at least 32 bits, and changes the width of its lanes itself.
        let at_least_words = |ints: Type| if ints.bits() < 32 { Type::I32.with_lanes(ints.lanes()) } else { ints };
        let convert = |op: Op, to: Type, from: Type| {
            let ((to_register, to_count), (from_register, from_count)) = (self.shape(to), self.shape(from));
            let (to_register, from_register) = match to.bits().cmp(&from.bits()) {
                std::cmp::Ordering::Less => (to_register.with_lanes(from_register.lanes()), from_register),
                std::cmp::Ordering::Equal => (to_register, from_register),
                std::cmp::Ordering::Greater => (to_register, from_register.with_lanes(to_register.lanes())),
            };
            let each = self.node(op, to_register, from_register, &[Operand::Varying]);
            to_count.max(from_count) * each + to_count.abs_diff(from_count)
        };
        Some(match cast {
            Cast::Bitcast | Cast::PtrToInt | Cast::IntToPtr if lane_of(to)?.bits() == lane_of(from)?.bits() => 0,
            Cast::ZExt | Cast::SExt | Cast::Trunc => self.resize(cast, to, from),
            Cast::FpExt => convert(Op::WIDEN_FLOATS, to, from),
            Cast::FpTrunc => convert(Op::NARROW_FLOATS, to, from),
            Cast::SiToFp | Cast::UiToFp => {
                let ints = at_least_words(from);
                let is_signed = cast == Cast::SiToFp;
                let op = if is_signed || ints != from { Op::SITOFP } else { Op::UITOFP };
                self.resize(if is_signed { Cast::SExt } else { Cast::ZExt }, ints, from) + convert(op, to, ints)
            }
            Cast::FpToSi | Cast::FpToUi => {
                let ints = at_least_words(to);
                let op = if cast == Cast::FpToSi || ints != to { Op::FPTOSI } else { Op::FPTOUI };
                convert(op, ints, from) + self.resize(Cast::Trunc, to, ints)
            }
            _ => return None,
        })
    }

    /// Extends or truncates integers. Without an instruction for it, each step doubles or halves the lanes.
    fn resize(&self, cast: Cast, to: Type, from: Type) -> u32 {
        if to == from {
            return 0;
        }
        let (register, count) = self.shape(to);
        if from.scalar() == Type::I1 {
            return count;
        }
        if to.scalar() == Type::I1 {
            return 2 * self.registers(from);
        }
        let extension = if cast == Cast::SExt { Op::SEXT } else { Op::ZEXT };
        if cast != Cast::Trunc && self.has(extension, register, self.shape(from).0.with_lanes(register.lanes())) {
            return 2 * count - self.registers(from);
        }
        let source = self.shape(from).0;
        if cast == Cast::Trunc && source.bytes() > 16 && self.has(Op::BLEND, source, Ty::mask_for(source.lanes())) {
            return 2 * self.registers(from) - count;
        }
        let halves = |bits: u32| (bits * to.lanes()).div_ceil(128);
        let widths = (to.bits().min(from.bits()).ilog2()..to.bits().max(from.bits()).ilog2()).map(|power| 1 << power);
        match cast {
            Cast::ZExt => widths.map(|bits| halves(2 * bits)).sum(),
            Cast::SExt => widths.map(|bits| halves(2 * bits)).sum::<u32>() + halves(to.bits()),
            // An instruction that packs lanes saturates them, so they are masked first.
            _ if self.has(Op::PACK_SIGNED, Ty::V128, Ty::I32X4) && to.bits() < 32 => {
                widths.map(halves).sum::<u32>() + halves(from.bits())
            }
            _ => widths.map(halves).sum(),
        }
    }

    pub fn load_or_store(&self, ty: Type) -> u32 {
        if !ty.is_vector() {
            return 1;
        }
        let (register, count) = self.shape(ty);
        // What does not fill a register moves in pieces whose sizes are powers of two.
        let rest = ty.lanes() * register.lane().bytes() % register.bytes();
        count + Self::LANE_MOVE * rest.count_ones().saturating_sub(1) + u32::from(!rest.is_multiple_of(4))
    }

    /// `None` if the target has no instruction for it.
    pub fn masked_load_or_store(&self, ty: Type) -> Option<u32> {
        const MASKED_COST: u32 = 4;
        let (register, count) = self.shape(ty);
        if self.has(Op::MASKED_LOAD, register.ints(), register.ints()) { Some(MASKED_COST * count) } else { None }
    }

    /// Any permutation of the lanes of each register of a vector.
    pub fn shuffle(&self, ty: Type) -> u32 {
        let (register, count) = self.shape(ty);
        count * self.permutation(register.lane()) * register.bytes() / 16
    }

    /// Merges some vectors of one type into the order in which they are in memory, or else separates them.
    pub fn interleaving(&self, ty: Type, factor: u32, merges: bool) -> u32 {
        let (register, count) = self.shape(ty);
        let is_narrow = register.lane().bytes() < 4;
        let each = match factor.is_power_of_two() {
            true if merges => factor.ilog2(),
            // Narrow lanes that can only be packed are masked or shifted first.
            true if is_narrow && self.has(Op::PACK_SIGNED, Ty::V128, Ty::I32X4) => 3 * (factor - 1),
            false if is_narrow => factor * self.permutation(register.lane()) + factor - 1,
            _ => factor - 1,
        };
        factor * count * each * register.bytes() / 16
    }

    fn permutation(&self, lane: Ty) -> u32 {
        let picks_bytes = self.tables.permuters[0].permuters.iter().any(|permuter| {
            permuter.selection == Selection::Control(1) && self.features.includes(Features(permuter.needs))
        });
        match lane {
            Ty::I8 if !picks_bytes => 8,
            Ty::I16 if !picks_bytes => 3,
            _ => 1,
        }
    }

    /// Repeats a scalar in all lanes.
    pub fn splat(&self, ty: Type) -> u32 {
        let register = self.shape(ty).0;
        self.node(Op::SPLAT, register, register.lane(), &[Operand::Varying]).min(self.build(ty))
    }

    /// Makes a vector of as many scalars as it has lanes.
    pub fn build(&self, ty: Type) -> u32 {
        ty.lanes() * self.extract(ty)
    }

    /// Takes one lane out of a vector. A float is in a vector register already.
    pub fn extract(&self, ty: Type) -> u32 {
        if ty.is_float() { 1 } else { Self::LANE_MOVE }
    }
}

impl Operand {
    /// What a scalar of the IR is if all lanes get it, or its like.
    pub fn of(body: &Body, value: Value) -> Self {
        let source_bits = || body[body.operands_of(value)[0]].ty.bits();
        match body[value].op {
            ir::Op::Int(number) => Self::constant(body[value].ty, number),
            ir::Op::Float(bits) => Self::Constant(bits),
            ir::Op::Zero => Self::Constant(0),
            ir::Op::Cast(Cast::ZExt) => Self::ZeroExtended(source_bits()),
            ir::Op::Cast(Cast::SExt) => Self::SignExtended(source_bits()),
            _ => Self::Varying,
        }
    }

    pub fn constant(ty: Type, number: i64) -> Self {
        Self::Constant(number as u64 & lane_of(ty).map_or(u64::MAX, Ty::mask))
    }
}

/// Vector registers need 64-bit words, so that is what a pointer is.
fn lane_of(ty: Type) -> Option<Ty> {
    match (ty.kind(), ty.bits()) {
        (Kind::Int, 8 | 16 | 32 | 64) => Some(Ty::holding(ty.bits())),
        (Kind::Pointer, 0) => Some(Ty::I64),
        (Kind::Float, _) => Some(Ty::F32),
        (Kind::Double, _) => Some(Ty::F64),
        _ => None,
    }
}

//! Intrinsics. This file sorts them into families, each of which has a file of its own. Those that vector nodes can
//! compute have been taken by [`super::vectors`] before they get here.

mod float_environment;
mod floats;
mod frame;
mod integers;
mod masked_memory;
mod mem_intrinsics;
mod scalarized_vectors;
mod system;
mod trampolines;
mod vendor;

use dagr_ir::{self as ir, Intrinsic, Intrinsic::*, Result, Type};

use super::builder::FunctionBuilder;
use super::opcodes::intrinsic_op;
use crate::legalize::types::Number;
use crate::{Op, Values};

/// These products are unrolled, and their code grows as the square of their width.
const MAX_CHECKED_PRODUCT_BITS: u32 = 4096;
const MAX_CARRYLESS_PRODUCT_BITS: u32 = 1024;

// The IR declares the intrinsics family by family, so each family is a range.

/// Whether an intrinsic is about the stack, the thread or the processor, unless it is one of the simpler ones that are
/// handled first.
fn is_system(intrinsic: Intrinsic) -> bool {
    intrinsic < Ctpop && intrinsic != PtrMask
}

/// Whether an intrinsic is pure arithmetic, which may take a libcall.
fn may_call_libm(intrinsic: Intrinsic) -> bool {
    (Fabs..=SinCos).contains(&intrinsic)
}

/// Whether an intrinsic works on a vector as a whole, and not on each lane by itself.
fn takes_whole_vector(intrinsic: Intrinsic) -> bool {
    intrinsic >= MaskedLoad
}

impl FunctionBuilder<'_> {
    pub(super) fn visit_intrinsic(&mut self, inst: ir::Value, intrinsic: Intrinsic) -> Result<()> {
        if intrinsic.is_hint() {
            return Ok(());
        }
        // A libcall would stay although nothing uses its result.
        if may_call_libm(intrinsic) && self.use_count(inst) == 0 && !self.graph.is_strict {
            return Ok(());
        }
        let (callee, args) = self.callee_and_args(inst);
        let ty = self.body[inst].ty;
        let parts = match intrinsic {
            Unknown => {
                let ir::Op::Global(id) = self.body[callee].op else { unreachable!("an intrinsic is called by name") };
                return self.visit_vendor_intrinsic(inst, &self.module.globals[id], args);
            }
            DescribeNextCall => return self.describe_next_call(args),
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => {
                return self.lower_mem_intrinsic(intrinsic, args);
            }
            SMulOverflow | UMulOverflow | SMulFix | UMulFix | SMulFixSat | UMulFixSat
                if self.body[args[0]].ty.bits() > MAX_CHECKED_PRODUCT_BITS =>
            {
                return Err(self.unsupported("a checked or fixed-point product of more than 4096 bits"));
            }
            CarrylessMul if ty.bits() > MAX_CARRYLESS_PRODUCT_BITS => {
                return Err(self.unsupported("a carry-less product of more than 1,024 bits"));
            }
            Expect
            | ExpectWithProbability
            | Annotation
            | Launder
            | Strip
            | PtrAnnotation
            | ThreadLocalAddress
            | AdjustTrampoline => self.scalar_parts(args[0])?,
            // No fold that rounds differently looks through a freeze.
            ArithmeticFence => {
                self.scalar_parts(args[0])?.into_iter().map(|part| self.graph.unary(Op::FREEZE, part)).collect()
            }
            InvariantStart | IsConstant | ObjectSize | AllowCheck | AllowRuntimeCheck => {
                self.fold_query(intrinsic, args, ty)?
            }
            GetEnvironment | GetModes => self.read_float_environment(intrinsic, ty)?,
            SetEnvironment | SetModes | ResetEnvironment | ResetModes => {
                self.write_float_environment(intrinsic, args.first().copied())?;
                Values::new()
            }
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
                self.lower_with_overflow(intrinsic_op(intrinsic).expect("it has a node"), args)?
            }
            Frexp | Modf | SinCos => self.lower_with_two_results(intrinsic, args, ty)?,
            _ if is_system(intrinsic) => self.lower_system_intrinsic(intrinsic, args, ty)?,
            _ if takes_whole_vector(intrinsic) => self.scalarize_vector_intrinsic(intrinsic, args, ty)?,
            _ => {
                self.check_type(ty)?;
                let from = self.members(self.body[args[0]].ty)?[0].ty.scalar();
                self.scalarize(args, |this, args| this.scalar_intrinsic(intrinsic, args, from, ty.scalar()))?
            }
        };
        self.define(inst, &parts);
        Ok(())
    }

    /// Answers a question to the optimizer, as it stands when no more optimization is to come.
    fn fold_query(&mut self, intrinsic: Intrinsic, args: &[ir::Value], ty: Type) -> Result<Values> {
        let is_all_ones = match intrinsic {
            IsConstant => matches!(self.body[args[0]].op, ir::Op::Int(_) | ir::Op::Float(_) | ir::Op::Zero),
            // The size is unknown, so it is the greatest that there is, unless the least is asked for.
            ObjectSize => self.body.as_int(args[1]) == Some(0),
            AllowCheck | AllowRuntimeCheck => true,
            _ => false,
        };
        let bits = if is_all_ones { u64::MAX } else { 0 };
        Ok(self.scalar_part_types(ty)?.into_iter().map(|part| self.graph.constant(part, bits)).collect())
    }

    /// An intrinsic on scalars, or one lane of it. `from` is the type of the first argument, and `ty` that of the
    /// result.
    fn scalar_intrinsic(&mut self, intrinsic: Intrinsic, args: &[&Number], from: Type, ty: Type) -> Result<Number> {
        if ty.is_float() {
            Ok(self.float_intrinsic(intrinsic, args, ty))
        } else {
            self.integer_intrinsic(intrinsic, args, from, ty)
        }
    }
}

//! Custom lowering: what the DAG needs of the instruction set beyond its descriptions.

use dagr_dag::{
    Addressing, Combiner, Constrained, IsaFacts, IsaLowering, MemoryOrder, Part, PartPlace, Ty, Value, WideFloatOp,
};
use dagr_ir::{Intrinsic, Type};
use dagr_machine::Features;
use smallvec::{SmallVec, smallvec};

use super::common::{constraints, double_double, fenv};
use super::isa::*;
use super::{Ppc32, nodes};

/// The places of the part that tells a variadic callee whether any argument is in a floating-point register.
pub(super) const SAYS_NO_FLOATS: PartPlace = PartPlace::Custom(0);
pub(super) const SAYS_FLOATS: PartPlace = PartPlace::Custom(1);

/// No function has all of these.
const NEVER: Features = Features(u64::MAX);

static FACTS: IsaFacts = IsaFacts {
    isa: &ISA,
    tables: &nodes::TABLES,
    intrinsics: &INTRINSICS,
    call: CALL,
    call_indirect: CALL_INDIRECT,
    tail_call: TAIL_CALL,
    tail_call_indirect: TAIL_CALL_INDIRECT,
    ret: RETURN,
    has_builtin_setjmp: true,
    address_fields: 3,
    addressing: Addressing::IndexOrOffset,
    has_hardware_loops: true,
    memory_order: MemoryOrder::Fenced,
    atomic_pair_features: NEVER,
    vector_registers: None,
    half_instructions: &[],
    chains_comparisons: false,
    selects_float_constants: false,
    holds_floats_as_doubles: true,
    detects_tininess_after_rounding: false,
    nop_bytes: 4,
    asm_modifiers: "acILlnUxXy",
    asm_dialect: 1,
    general_bank: &constraints::GENERAL,
};

impl IsaLowering for Ppc32 {
    fn facts(&self) -> &'static IsaFacts {
        &FACTS
    }

    fn copy_to_custom_places(&self, graph: &mut Combiner, parts: &[Part]) {
        let has_floats = parts.iter().any(|part| part.place == SAYS_FLOATS);
        graph.instruction(if has_floats { SAY_FLOATS } else { SAY_NO_FLOATS }, &[], &[]);
    }

    fn read_register(&self, graph: &mut Combiner, name: &str) -> Option<Value> {
        match name {
            "r1" => Some(crate::lowering::stack_pointer(graph)),
            "r2" => Some(crate::lowering::thread_pointer(graph)),
            _ => None,
        }
    }

    fn intrinsic(&self, graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
        match intrinsic {
            Intrinsic::SetJump => {
                graph.function.frame.saves_flags = true;
                graph.instruction(SAVE_FRAME, &[argument], &[]);
                graph.instruction(SET_JUMP, &[argument], &[Ty::I32]).pop()
            }
            Intrinsic::LongJump => graph.instruction(LONG_JUMP, &[argument], &[]).pop(),
            // It is never signed here.
            Intrinsic::ReturnAddress => Some(argument),
            Intrinsic::GetRounding => Some(fenv::get_rounding(graph)),
            Intrinsic::SetRounding => {
                fenv::set_rounding(graph, argument);
                None
            }
            _ => unreachable!("the builder lowers the others"),
        }
    }

    fn cycle_counter(&self, graph: &mut Combiner) -> SmallVec<[Value; 2]> {
        graph.instruction(READ_TIME_BASE, &[], &[Ty::I32; 2]).into_iter().collect()
    }

    fn wide_float_op(
        &self,
        graph: &mut Combiner,
        format: Type,
        operation: WideFloatOp,
        words: &[Value],
    ) -> Option<SmallVec<[Value; 2]>> {
        if (format, operation) != (Type::PPC_FP128, WideFloatOp::To(Ty::I32)) {
            return None;
        }
        let doubles = graph.doubles_of(words);
        Some(smallvec![double_double::to_i32(graph, doubles)])
    }

    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained> {
        constraints::meaning(code, ty)
    }
}

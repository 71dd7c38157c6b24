//! Custom lowering: what the DAG needs of the instruction set beyond its descriptions.

use dagr_dag::{
    Addressing, Combiner, Constrained, HalfInstructions, IsaFacts, IsaLowering, MemoryOrder, Ty, Value,
    VectorRegisters, WideFloatOp,
};
use dagr_ir::{Intrinsic, Ordering, Type};
use dagr_machine::{Features, RegSet, Restrictions};
use smallvec::{SmallVec, smallvec};

use super::common::constraints::GENERAL;
use super::common::{double_double, fenv};
use super::features::FEATURES;
use super::isa::*;
use super::{Ppc64, constraints, nodes, wide_floats};
use crate::lowering::compare_exchange_pair;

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
    atomic_pair_features: Features(0),
    vector_registers: Some(VectorRegisters {
        wide: &[],
        reads_unaligned: Features(0),
        loads_constants_apart: true,
        joins_lanes_in_words: true,
        half_conversions: None,
    }),
    half_instructions: &[HalfInstructions {
        format: Type::HALF,
        carrier: Ty::F64,
        wide: Type::DOUBLE,
        widen: Some(WIDEN_HALF),
        narrow: NARROW_TO_HALF,
        narrow_double: None,
        round_to_odd: None,
        arithmetic: &[],
        is_strict: true,
    }],
    chains_comparisons: false,
    selects_float_constants: false,
    holds_floats_as_doubles: true,
    detects_tininess_after_rounding: false,
    nop_bytes: 4,
    asm_modifiers: "acILlnUxXy",
    asm_dialect: 1,
    general_bank: &GENERAL,
};

impl IsaLowering for Ppc64 {
    fn facts(&self) -> &'static IsaFacts {
        &FACTS
    }

    fn read_register(&self, graph: &mut Combiner, name: &str) -> Option<Value> {
        match name {
            "r1" => Some(crate::lowering::stack_pointer(graph)),
            "r13" => Some(crate::lowering::thread_pointer(graph)),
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
            Intrinsic::CycleCounter => graph.instruction(MFTB, &[], &[Ty::I64]).pop(),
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

    fn atomic_load_pair(&self, graph: &mut Combiner, address: Value, _: Ordering) -> [Value; 2] {
        let words = graph.instruction(LOAD_QUAD, &[address], &[Ty::I64; 2]);
        [words[0], words[1]]
    }

    fn atomic_store_pair(&self, graph: &mut Combiner, address: Value, words: [Value; 2], _: Ordering) {
        graph.instruction(STORE_QUAD, &[words[0], words[1], address], &[]);
    }

    fn compare_exchange_pair(
        &self,
        graph: &mut Combiner,
        address: Value,
        words: [[Value; 2]; 2],
    ) -> Option<[Value; 2]> {
        Some(compare_exchange_pair(graph, COMPARE_EXCHANGE_QUAD, address, words, &[Ty::I64; 2]))
    }

    fn wide_float_op(
        &self,
        graph: &mut Combiner,
        format: Type,
        operation: WideFloatOp,
        words: &[Value],
    ) -> Option<SmallVec<[Value; 2]>> {
        match (format, operation) {
            (Type::PPC_FP128, WideFloatOp::To(Ty::I32)) => {
                let doubles = [words[0], words[1]].map(|word| graph.bitcast(word, Ty::F64));
                Some(smallvec![double_double::to_i32(graph, doubles)])
            }
            (Type::FP128, _) => wide_floats::lower_quad(graph, operation, words),
            _ => None,
        }
    }

    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained> {
        constraints::meaning(code, ty)
    }

    fn restrictions(&self, features: Features) -> (Restrictions, RegSet) {
        FEATURES.restrictions(features)
    }
}

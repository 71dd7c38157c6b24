//! Custom lowering: what the DAG needs of the instruction set beyond its descriptions.

use dagr_dag::{
    Addressing, Combiner, Constrained, HalfInstructions, IsaFacts, IsaLowering, MemoryOrder, Op, Part, Ty, Value,
    VectorRegisters, WideFloatOp, WideVectors,
};
use dagr_ir::{Access, Intrinsic, Ordering, Type};
use dagr_machine::{Features, Opcode, RegSet, Restrictions};
use smallvec::SmallVec;

use super::features::FEATURES;
use super::isa::*;
use super::{X86_64, avx512, constraints, fenv, nodes, x87};
use crate::lowering::{compare_exchange_pair, frame_pointer, stack_pointer};

/// The next stands for fs.
const GS_ADDRESS_SPACE: u32 = 256;

static FACTS: IsaFacts = IsaFacts {
    isa: &avx512::registers::WITHOUT_AVX512,
    tables: &nodes::TABLES,
    intrinsics: &INTRINSICS,
    call: CALL,
    call_indirect: CALL_INDIRECT,
    tail_call: TAIL_CALL,
    tail_call_indirect: TAIL_CALL_INDIRECT,
    ret: RETURN,
    has_builtin_setjmp: true,
    address_fields: 4,
    addressing: Addressing::ScaledIndexAndOffset,
    has_hardware_loops: false,
    memory_order: MemoryOrder::Strong,
    atomic_pair_features: Features(HAS_AVX.0 | HAS_CX16.0),
    vector_registers: Some(VectorRegisters {
        wide: &[
            WideVectors { registers: HAS_AVX, narrow_lanes: HAS_AVX2, other_lanes: HAS_AVX2 },
            WideVectors { registers: HAS_ZMM, narrow_lanes: HAS_AVX512BW, other_lanes: HAS_AVX512F },
        ],
        reads_unaligned: HAS_AVX,
        loads_constants_apart: false,
        joins_lanes_in_words: false,
        half_conversions: Some([
            &[FROM_HALVES_F32X4, FROM_HALVES_F32X8, FROM_HALVES_F32X16],
            &[TO_HALVES_F32X4, TO_HALVES_F32X8, TO_HALVES_F32X16],
        ]),
    }),
    // These convert four lanes, and the other three may raise exceptions.
    half_instructions: &[HalfInstructions {
        format: Type::HALF,
        carrier: Ty::F32,
        wide: Type::FLOAT,
        widen: Some(FROM_HALVES_F32X4),
        narrow: TO_HALVES_F32X4,
        narrow_double: None,
        round_to_odd: None,
        arithmetic: &[],
        is_strict: false,
    }],
    chains_comparisons: false,
    selects_float_constants: false,
    holds_floats_as_doubles: false,
    detects_tininess_after_rounding: true,
    nop_bytes: 1,
    asm_modifiers: "aAbcghHklnpPqtVwx",
    asm_dialect: 0,
    general_bank: &constraints::GENERAL,
};

impl IsaLowering for X86_64 {
    fn facts(&self) -> &'static IsaFacts {
        &FACTS
    }

    fn restrictions(&self, features: Features) -> (Restrictions, RegSet) {
        FEATURES.restrictions(features)
    }

    fn read_register(&self, graph: &mut Combiner, name: &str) -> Option<Value> {
        match name {
            "rsp" | "esp" => Some(stack_pointer(graph)),
            "rbp" | "ebp" => Some(frame_pointer(graph)),
            _ => None,
        }
    }

    fn write_register(&self, graph: &mut Combiner, name: &str, value: Value) -> bool {
        if name == "rsp" {
            graph.instruction(SET_STACK_POINTER, &[value], &[]);
        }
        name == "rsp"
    }

    fn segment_accesses(&self, address_space: u32, ty: Ty) -> Option<[Opcode; 2]> {
        Some(match (address_space == GS_ADDRESS_SPACE, ty) {
            (true, Ty::I8) => [LOAD_FROM_SEGMENT_GS_I8, STORE_TO_SEGMENT_GS_I8],
            (true, Ty::I16) => [LOAD_FROM_SEGMENT_GS_I16, STORE_TO_SEGMENT_GS_I16],
            (true, Ty::I32) => [LOAD_FROM_SEGMENT_GS_I32, STORE_TO_SEGMENT_GS_I32],
            (true, _) => [LOAD_FROM_SEGMENT_GS_I64, STORE_TO_SEGMENT_GS_I64],
            (false, Ty::I8) => [LOAD_FROM_SEGMENT_FS_I8, STORE_TO_SEGMENT_FS_I8],
            (false, Ty::I16) => [LOAD_FROM_SEGMENT_FS_I16, STORE_TO_SEGMENT_FS_I16],
            (false, Ty::I32) => [LOAD_FROM_SEGMENT_FS_I32, STORE_TO_SEGMENT_FS_I32],
            (false, _) => [LOAD_FROM_SEGMENT_FS_I64, STORE_TO_SEGMENT_FS_I64],
        })
    }

    fn copy_to_custom_places(&self, graph: &mut Combiner, parts: &[Part]) {
        x87::push_parts(graph, parts);
    }

    fn copy_from_custom_places(&self, graph: &mut Combiner, parts: &mut [Part]) {
        x87::pop_parts(graph, parts);
    }

    fn intrinsic(&self, graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
        match intrinsic {
            Intrinsic::SetJump => graph.instruction(SET_JUMP, &[argument], &[Ty::I32]).pop(),
            Intrinsic::LongJump => graph.instruction(LONG_JUMP, &[argument], &[]).pop(),
            Intrinsic::CycleCounter => graph.instruction(RDTSC, &[], &[Ty::I64]).pop(),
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
        let vector = graph.instruction(LOAD_ATOMIC_VECTOR, &[address], &[Ty::V128])[0];
        [0, 1].map(|lane| graph.extract(Ty::I64, vector, lane))
    }

    fn atomic_store_pair(&self, graph: &mut Combiner, address: Value, words: [Value; 2], ordering: Ordering) {
        let vector = graph.make(Op::PAIR, Ty::V128, &words);
        graph.instruction(STORE_ATOMIC_VECTOR, &[vector, address], &[]);
        if ordering == Ordering::SeqCst {
            graph.effect(Op::FENCE, Ty::VOID, &[], Access::default());
        }
    }

    fn compare_exchange_pair(
        &self,
        graph: &mut Combiner,
        address: Value,
        words: [[Value; 2]; 2],
    ) -> Option<[Value; 2]> {
        if !graph.function.features.includes(HAS_CX16) {
            return None;
        }
        Some(compare_exchange_pair(graph, CMPXCHG16B, address, words, &[Ty::I64; 2]))
    }

    fn wide_float_op(
        &self,
        graph: &mut Combiner,
        format: Type,
        operation: WideFloatOp,
        words: &[Value],
    ) -> Option<SmallVec<[Value; 2]>> {
        if format == Type::X86_FP80 { x87::lower(graph, operation, words) } else { None }
    }

    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained> {
        constraints::meaning(code, ty)
    }
}

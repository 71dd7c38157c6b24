//! Custom lowering: what the DAG needs of the instruction set beyond its descriptions.

use dagr_dag::{
    Addressing, Combiner, Constrained, HalfInstructions, IsaFacts, IsaLowering, MemoryOrder, Op, Ty, Value,
    VectorRegisters,
};
use dagr_ir::{Access, Align, Intrinsic, Ordering, Type};
use dagr_machine::{Features, Opcode, PReg, RegSet, Restrictions};

use super::encode::Encoding;
use super::features::FEATURES;
use super::isa::*;
use super::{AArch64, constraints, fenv, nodes, system_registers};
use crate::lowering::{compare_exchange_pair, frame_pointer, stack_pointer};

static FACTS: IsaFacts = IsaFacts {
    isa: &ISA,
    tables: &nodes::TABLES,
    intrinsics: &INTRINSICS,
    call: CALL,
    call_indirect: CALL_INDIRECT,
    tail_call: TAIL_CALL,
    tail_call_indirect: TAIL_CALL_INDIRECT,
    ret: RETURN,
    has_builtin_setjmp: false,
    address_fields: 5,
    addressing: Addressing::ScaledIndexOrOffset,
    has_hardware_loops: false,
    memory_order: MemoryOrder::InAccesses,
    atomic_pair_features: HAS_LSE2,
    vector_registers: Some(VectorRegisters {
        wide: &[],
        reads_unaligned: Features(0),
        loads_constants_apart: true,
        joins_lanes_in_words: false,
        half_conversions: Some([&[WIDEN_HALVES], &[NARROW_TO_HALVES]]),
    }),
    half_instructions: &[
        HalfInstructions {
            format: Type::HALF,
            carrier: Ty::F32,
            wide: Type::FLOAT,
            widen: Some(WIDEN_HALF),
            narrow: NARROW_TO_HALF_F32,
            narrow_double: Some(NARROW_TO_HALF_F64),
            round_to_odd: None,
            arithmetic: &[
                (Op::FADD, HALF_ALU_FADD),
                (Op::FSUB, HALF_ALU_FSUB),
                (Op::FMUL, HALF_ALU_FMUL),
                (Op::FDIV, HALF_ALU_FDIV),
                (Op::FSQRT, HALF_SQRT),
                (Op::FMA, HALF_FUSE),
            ],
            is_strict: true,
        },
        HalfInstructions {
            format: Type::BFLOAT,
            carrier: Ty::F32,
            wide: Type::FLOAT,
            widen: None,
            narrow: NARROW_TO_BFLOAT,
            narrow_double: None,
            round_to_odd: Some(NARROW_TO_ODD),
            arithmetic: &[],
            is_strict: false,
        },
    ],
    chains_comparisons: true,
    selects_float_constants: true,
    holds_floats_as_doubles: false,
    detects_tininess_after_rounding: false,
    nop_bytes: 4,
    asm_modifiers: "wxbhsdqzHacln",
    asm_dialect: 0,
    general_bank: &constraints::GENERAL,
};

impl IsaLowering for AArch64 {
    fn facts(&self) -> &'static IsaFacts {
        &FACTS
    }

    fn restrictions(&self, features: Features) -> (Restrictions, RegSet) {
        FEATURES.restrictions(features)
    }

    fn read_register(&self, graph: &mut Combiner, name: &str) -> Option<Value> {
        Some(match name {
            "sp" => stack_pointer(graph),
            "x29" | "fp" => frame_pointer(graph),
            _ => {
                let Some(number) = reserved_number(graph, name) else { return system_registers::read(graph, name) };
                graph.instruction(READ_NUMBERED, &[number], &[Ty::I64])[0]
            }
        })
    }

    fn write_register(&self, graph: &mut Combiner, name: &str, value: Value) -> bool {
        match reserved_number(graph, name) {
            Some(number) => graph.instruction(WRITE_NUMBERED, &[value, number], &[]),
            None if name == "sp" => graph.instruction(SET_STACK_POINTER, &[value], &[]),
            None => return system_registers::write(graph, name, value),
        };
        true
    }

    fn intrinsic(&self, graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
        match intrinsic {
            Intrinsic::ReturnAddress => graph.instruction(STRIP_SIGNATURE, &[argument], &[Ty::I64]).pop(),
            Intrinsic::CycleCounter => graph.instruction(READ_COUNTER, &[], &[Ty::I64]).pop(),
            Intrinsic::GetRounding => Some(fenv::get_rounding(graph)),
            Intrinsic::SetRounding => {
                fenv::set_rounding(graph, argument);
                None
            }
            _ => unreachable!("the builder lowers or refuses the others"),
        }
    }

    fn atomic_load_pair(&self, graph: &mut Combiner, address: Value, ordering: Ordering) -> [Value; 2] {
        if ordering == Ordering::SeqCst {
            // Only a load that acquires is kept after an earlier store that releases.
            graph.load(Ty::I64, address, Access { ordering: Some(ordering), ..Access::aligned(Align(4)) });
        }
        let words = graph.instruction(LOAD_ATOMIC_PAIR, &[address], &[Ty::I64; 2]);
        if ordering >= Ordering::Acquire {
            graph.instruction(LOAD_FENCE, &[], &[]);
        }
        [words[0], words[1]]
    }

    fn atomic_store_pair(&self, graph: &mut Combiner, address: Value, words: [Value; 2], ordering: Ordering) {
        if ordering >= Ordering::Release {
            graph.instruction(FENCE, &[], &[]);
        }
        graph.instruction(STORE_ATOMIC_PAIR, &[words[0], words[1], address], &[]);
        if ordering == Ordering::SeqCst {
            graph.instruction(FENCE, &[], &[]);
        }
    }

    fn compare_exchange_pair(
        &self,
        graph: &mut Combiner,
        address: Value,
        words: [[Value; 2]; 2],
    ) -> Option<[Value; 2]> {
        Some(compare_exchange_pair(graph, EXCHANGE_PAIR, address, words, &[Ty::I64; 4]))
    }

    fn interleaved_access(&self, is_store: bool, factor: u32, lanes: u32, lane_bits: u32) -> Option<Opcode> {
        let name = format!("aarch64.neon.{}{factor}.v{lanes}i{lane_bits}.p0", if is_store { "st" } else { "ld" });
        FACTS.intrinsics_named(&name).first().map(|intrinsic| intrinsic.opcode)
    }

    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained> {
        constraints::meaning(code, ty)
    }

    fn holds_immediate(&self, opcode: Opcode, position: usize, number: u64) -> bool {
        Encoding::of(opcode).holds(position, number)
    }
}

/// The number of a general register, as a constant, if it is the platform's or the user has reserved it.
fn reserved_number(graph: &mut Combiner, name: &str) -> Option<Value> {
    let number = name.strip_prefix(['x', 'w'])?.parse().ok().filter(|&number| number <= X30.0)?;
    let is_reserved = PReg(number) == X18 || graph.function.fixed_registers.contains(PReg(number));
    if is_reserved { Some(graph.constant(Ty::I8, number.into())) } else { None }
}

//! Variadic functions: the register save area, `va_start` and `va_arg`.

use dagr_dag::{Combiner, Op, Part, Parts, Ty, Usage, Value, VarargsState};
use dagr_ir::{Access, Align};
use dagr_machine::{Restrictions, SlotKind};

use super::arguments::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS};
use crate::x86_64::features::FEATURES;

/// The register save area has the general registers, and then the vector registers. These are where each kind ends.
const INTEGERS_END: u64 = 8 * INTEGER_ARGUMENTS.len() as u64;
const FLOATS_END: u64 = INTEGERS_END + 16 * FLOAT_ARGUMENTS.len() as u64;

/// The fields of a `va_list`: two offsets into that area, the next argument on the stack, and the area.
const GP_OFFSET: u64 = 0;
const FP_OFFSET: u64 = 4;
const OVERFLOW_ARG_AREA: u64 = 8;
const REG_SAVE_AREA: u64 = 16;
pub(super) const VA_LIST_BYTES: u32 = 24;

/// Where the first general register that no named argument has is saved.
fn first_integer_offset(usage: Usage) -> u64 {
    8 * u64::from(usage.integer_registers)
}

fn first_float_offset(usage: Usage) -> u64 {
    INTEGERS_END + 16 * u64::from(usage.float_registers)
}

/// Adds a part for each register that may hold an unnamed argument.
pub(super) fn add_registers(usage: Usage, parts: &mut Parts) {
    for &register in &INTEGER_ARGUMENTS[usage.integer_registers as usize..] {
        parts.push(Part::in_register(Value::ENTRY, Ty::I64, register));
    }
    let (restrictions, _) = FEATURES.restrictions(usage.signature.features);
    if restrictions.contains(Restrictions::NO_VECTOR_REGISTERS) {
        return;
    }
    for &register in &FLOAT_ARGUMENTS[usage.float_registers as usize..] {
        parts.push(Part::in_register(Value::ENTRY, Ty::V128, register));
    }
}

pub(super) fn save_registers(graph: &mut Combiner, usage: Usage, registers: &[Part]) -> VarargsState {
    let saved_registers = graph.function.frame.add_slot(SlotKind::Local, FLOATS_END, 16);
    let area = graph.slot(saved_registers);
    let mut integer_offset = first_integer_offset(usage);
    let mut float_offset = first_float_offset(usage);
    for part in registers {
        let offset = if part.ty.is_int() { &mut integer_offset } else { &mut float_offset };
        graph.store_at(part.value, area, *offset, Access::default());
        *offset += u64::from(part.ty.bytes());
    }
    VarargsState { usage, saved_registers }
}

pub(super) fn va_start(graph: &mut Combiner, state: VarargsState, list: Value) {
    let fields = [
        (GP_OFFSET, graph.constant(Ty::I32, first_integer_offset(state.usage))),
        (FP_OFFSET, graph.constant(Ty::I32, first_float_offset(state.usage))),
        (OVERFLOW_ARG_AREA, graph.new_slot(SlotKind::Incoming(state.usage.stack_bytes as i32), 0, Align(0))),
        (REG_SAVE_AREA, graph.slot(state.saved_registers)),
    ];
    for (field, value) in fields {
        graph.store_at(value, list, field, Access::default());
    }
}

/// It computes the argument's address both in the save area and on the stack, and selects one without a branch.
pub(super) fn va_arg(graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value {
    let size = u64::from(part.bytes().max(8) * count);
    let (offset_field, step, end) =
        if part.is_int() { (GP_OFFSET, size, INTEGERS_END) } else { (FP_OFFSET, 16, FLOATS_END) };
    let offset = graph.load_at(Ty::I32, list, offset_field, Access::default());
    let stack = graph.load_at(graph.pointer_type, list, OVERFLOW_ARG_AREA, Access::default());
    let area = graph.load_at(graph.pointer_type, list, REG_SAVE_AREA, Access::default());

    let is_in_area = graph.compare_with(Op::ULE, offset, end - step);
    let wide_offset = graph.resize(Op::ZEXT, offset, graph.pointer_type);
    let address_in_area = graph.binary(Op::ADD, area, wide_offset);
    let rounded_up = graph.offset(stack, size as i64 - 1);
    let address_on_stack = graph.binary_with(Op::AND, rounded_up, size.wrapping_neg());

    let next_offset = graph.offset(offset, step as i64);
    let next_stack = graph.offset(address_on_stack, size as i64);
    let new_offset = graph.select(is_in_area, next_offset, offset);
    graph.store_at(new_offset, list, offset_field, Access::default());
    let new_stack = graph.select(is_in_area, stack, next_stack);
    graph.store_at(new_stack, list, OVERFLOW_ARG_AREA, Access::default());
    graph.select(is_in_area, address_in_area, address_on_stack)
}

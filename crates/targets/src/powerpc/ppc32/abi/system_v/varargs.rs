//! Variadic functions: the register save area, `va_start` and `va_arg`.
//!
//! The area has room for r3 to r10, and then for f1 to f8. A `va_list` has a byte for each bank that counts its
//! registers in use, the address of the next argument on the stack, and that of the area.

use dagr_dag::{Combiner, Op, Part, Parts, Ty, Usage, Value, VarargsState};
use dagr_ir::{Access, Align};
use dagr_machine::SlotKind;

use super::arguments::{ARGUMENT_REGISTERS, Bank, next_stack_offset};
use crate::powerpc::ppc32::lowering::{SAYS_FLOATS, SAYS_NO_FLOATS};

pub(super) const VA_LIST_BYTES: u32 = 12;
const OVERFLOW_ARG_AREA: u64 = 4;
const REG_SAVE_AREA: u64 = 8;
const AREA_BYTES: u64 = 96;

/// How the registers of one bank are saved.
struct SavedBank {
    bank: Bank,
    ty: Ty,
    /// Where its count is in a `va_list`.
    count_field: u64,
    /// Where its first register is in the area.
    start: u32,
}

const GENERAL: SavedBank = SavedBank { bank: Bank::General, ty: Ty::I32, count_field: 0, start: 0 };
const FLOAT: SavedBank = SavedBank { bank: Bank::Float, ty: Ty::F64, count_field: 1, start: 32 };

impl SavedBank {
    /// The numbers of the registers that no named argument has.
    fn numbers(&self, mut usage: Usage) -> std::ops::Range<u32> {
        *self.bank.taken(&mut usage)..ARGUMENT_REGISTERS
    }

    /// Where each of those is in the area.
    fn offsets(&self, usage: Usage) -> impl Iterator<Item = u32> {
        self.numbers(usage).map(|number| self.start + number * self.ty.bytes())
    }
}

/// The part that tells a variadic callee whether it must save its floating-point registers. It has no value.
pub(super) fn float_notice(usage: Usage) -> Part {
    let place = if usage.float_registers > 0 { SAYS_FLOATS } else { SAYS_NO_FLOATS };
    Part { place, ..Part::new(Value::ENTRY, Ty::I32) }
}

/// Adds a part for each register that may hold an unnamed argument.
pub(super) fn add_registers(usage: Usage, parts: &mut Parts) {
    for saved in [GENERAL, FLOAT] {
        for number in saved.numbers(usage) {
            parts.push(Part::in_register(Value::ENTRY, saved.ty, saved.bank.register(number)));
        }
    }
}

pub(super) fn save_registers(graph: &mut Combiner, usage: Usage, registers: &[Part]) -> VarargsState {
    let saved_registers = graph.function.frame.add_slot(SlotKind::Local, AREA_BYTES, 8);
    let area = graph.slot(saved_registers);
    for (part, offset) in registers.iter().zip(GENERAL.offsets(usage).chain(FLOAT.offsets(usage))) {
        graph.store_at(part.value, area, offset.into(), Access::default());
    }
    VarargsState { usage, saved_registers }
}

pub(super) fn va_start(graph: &mut Combiner, state: VarargsState, list: Value) {
    for saved in [GENERAL, FLOAT] {
        let count = graph.constant(Ty::I8, saved.numbers(state.usage).start.into());
        graph.store_at(count, list, saved.count_field, Access::default());
    }
    let stack = graph.new_slot(SlotKind::Incoming(next_stack_offset(state.usage) as i32), 0, Align(0));
    graph.store_at(stack, list, OVERFLOW_ARG_AREA, Access::default());
    let area = graph.slot(state.saved_registers);
    graph.store_at(area, list, REG_SAVE_AREA, Access::default());
}

/// It computes the argument's address both in the save area and on the stack, and selects one.
pub(super) fn va_arg(graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value {
    let saved = if Bank::of(part) == Bank::General { GENERAL } else { FLOAT };
    let stack_bytes = u64::from(part.bytes().max(4) * count);
    let count_byte = graph.load_at(Ty::I8, list, saved.count_field, Access::default());
    let mut number = graph.resize(Op::ZEXT, count_byte, Ty::I32);
    if count > 1 && saved.bank == Bank::General {
        number = align_up(graph, number, 2);
    }
    let next_number = graph.binary_with(Op::ADD, number, count.into());
    let is_in_area = graph.compare_with(Op::ULE, next_number, ARGUMENT_REGISTERS.into());

    let area = graph.load_at(Ty::I32, list, REG_SAVE_AREA, Access::default());
    let bank_start = graph.offset(area, saved.start.into());
    let offset = graph.binary_with(Op::MUL, number, saved.ty.bytes().into());
    let mut address_in_area = graph.binary(Op::ADD, bank_start, offset);
    // A single is saved in the format of a double.
    if part == Ty::F32 {
        address_in_area = narrow_saved_float(graph, address_in_area, is_in_area, area);
    }

    let stack = graph.load_at(Ty::I32, list, OVERFLOW_ARG_AREA, Access::default());
    let address_on_stack = align_up(graph, stack, stack_bytes.min(8));
    let next_stack = graph.offset(address_on_stack, stack_bytes as i64);

    let all_taken = graph.constant(Ty::I32, ARGUMENT_REGISTERS.into());
    let new_number = graph.select(is_in_area, next_number, all_taken);
    let new_count_byte = graph.resize(Op::ZEXT, new_number, Ty::I8);
    let new_stack = graph.select(is_in_area, stack, next_stack);
    graph.store_at(new_count_byte, list, saved.count_field, Access::default());
    graph.store_at(new_stack, list, OVERFLOW_ARG_AREA, Access::default());
    graph.select(is_in_area, address_in_area, address_on_stack)
}

/// Gives the address of a copy of the double at `saved`, as a single. If that is not in the area, any other will do.
fn narrow_saved_float(graph: &mut Combiner, saved: Value, is_in_area: Value, area: Value) -> Value {
    let readable = graph.select(is_in_area, saved, area);
    let double = graph.load(Ty::F64, readable, Access::default());
    let single = graph.make(Op::FPTRUNC, Ty::F32, &[double]);
    let copy = graph.new_slot(SlotKind::Local, 4, Align::of(4));
    graph.store(single, copy, Access::default());
    copy
}

fn align_up(graph: &mut Combiner, value: Value, align: u64) -> Value {
    let beyond = graph.binary_with(Op::ADD, value, align - 1);
    graph.binary_with(Op::AND, beyond, align.wrapping_neg())
}

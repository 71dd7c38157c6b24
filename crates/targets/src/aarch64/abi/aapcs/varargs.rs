//! Variadic functions: the register save area, `va_start` and `va_arg`.
//!
//! The area has the vector registers that no named argument takes, and then the general ones. A `va_list` has the next
//! argument on the stack and, for each bank, the *top* of its saved registers and the offset of the next one from that.
//! The offset is negative while any are left.

use dagr_dag::{Combiner, Op, Part, Parts, Ty, Usage, Value, VarargsState};
use dagr_ir::{Access, Align};
use dagr_machine::{Restrictions, SlotKind};

use super::arguments::{ARGUMENT_REGISTERS, Bank};
use crate::aarch64::features::FEATURES;

pub(super) const VA_LIST_BYTES: u32 = 32;

/// How the registers of one bank are saved.
struct SavedBank {
    bank: Bank,
    ty: Ty,
    /// Its fields in a `va_list`.
    top_field: u64,
    offset_field: u64,
}

const GENERAL: SavedBank = SavedBank { bank: Bank::General, ty: Ty::I64, top_field: 8, offset_field: 24 };
const VECTOR: SavedBank = SavedBank { bank: Bank::Vector, ty: Ty::V128, top_field: 16, offset_field: 28 };

impl SavedBank {
    /// The numbers of the registers that no named argument has.
    fn numbers(&self, mut usage: Usage) -> std::ops::Range<u32> {
        let (restrictions, _) = FEATURES.restrictions(usage.signature.features);
        if self.bank == Bank::Vector && restrictions.contains(Restrictions::NO_VECTOR_REGISTERS) {
            return 0..0;
        }
        *self.bank.taken(&mut usage)..ARGUMENT_REGISTERS
    }

    fn bytes(&self, usage: Usage) -> u32 {
        self.ty.bytes() * self.numbers(usage).len() as u32
    }

    /// Where they end in the area. A pair of general registers is aligned there as it is in the registers.
    fn top(&self, usage: Usage) -> u32 {
        match self.bank {
            Bank::Vector => self.bytes(usage),
            Bank::General => VECTOR.bytes(usage) + self.bytes(usage).next_multiple_of(16),
        }
    }

    /// Where each is in the area.
    fn offsets(&self, usage: Usage) -> impl Iterator<Item = u32> {
        let top = self.top(usage);
        (top - self.bytes(usage)..top).step_by(self.ty.bytes() as usize)
    }
}

/// Adds a part for each register that may hold an unnamed argument.
pub(super) fn add_registers(usage: Usage, parts: &mut Parts) {
    for saved in [GENERAL, VECTOR] {
        for number in saved.numbers(usage) {
            parts.push(Part::in_register(Value::ENTRY, saved.ty, saved.bank.register(number)));
        }
    }
}

pub(super) fn save_registers(graph: &mut Combiner, usage: Usage, registers: &[Part]) -> VarargsState {
    let saved_registers = graph.function.frame.add_slot(SlotKind::Local, GENERAL.top(usage).into(), 16);
    let area = graph.slot(saved_registers);
    for (part, offset) in registers.iter().zip(GENERAL.offsets(usage).chain(VECTOR.offsets(usage))) {
        graph.store_at(part.value, area, offset.into(), Access::default());
    }
    VarargsState { usage, saved_registers }
}

pub(super) fn va_start(graph: &mut Combiner, state: VarargsState, list: Value) {
    let stack = graph.new_slot(SlotKind::Incoming(state.usage.stack_bytes as i32), 0, Align(0));
    graph.store(stack, list, Access::default());
    let area = graph.slot(state.saved_registers);
    for saved in [GENERAL, VECTOR] {
        let top = graph.offset(area, saved.top(state.usage).into());
        let offset = graph.constant(Ty::I32, saved.bytes(state.usage).wrapping_neg().into());
        graph.store_at(top, list, saved.top_field, Access::default());
        graph.store_at(offset, list, saved.offset_field, Access::default());
    }
}

/// It computes the argument's address both in the save area and on the stack, and selects one without a branch.
pub(super) fn va_arg(graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value {
    let saved = if Bank::of(part) == Bank::General { GENERAL } else { VECTOR };
    let stack_bytes = u64::from(part.bytes().max(8) * count);
    let area_bytes = u64::from(saved.ty.bytes() * count);
    let align = stack_bytes.min(16);
    let stack = graph.load(graph.pointer_type, list, Access::default());
    let offset = graph.load_at(Ty::I32, list, saved.offset_field, Access::default());
    let address_on_stack = align_up(graph, stack, align);
    let offset = align_up(graph, offset, align);

    let next_offset = graph.binary_with(Op::ADD, offset, area_bytes);
    let is_in_area = graph.compare_with(Op::SLE, next_offset, 0);
    let none_left = graph.constant(Ty::I32, 0);
    let top = graph.load_at(graph.pointer_type, list, saved.top_field, Access::default());
    let wide_offset = graph.resize(Op::SEXT, offset, Ty::I64);
    let address_in_area = graph.binary(Op::ADD, top, wide_offset);
    let next_stack = graph.offset(address_on_stack, stack_bytes as i64);

    let new_offset = graph.select(is_in_area, next_offset, none_left);
    let new_stack = graph.select(is_in_area, stack, next_stack);
    graph.store_at(new_offset, list, saved.offset_field, Access::default());
    graph.store(new_stack, list, Access::default());
    graph.select(is_in_area, address_in_area, address_on_stack)
}

/// `value` is a multiple of eight already.
fn align_up(graph: &mut Combiner, value: Value, align: u64) -> Value {
    let beyond = graph.binary_with(Op::ADD, value, align - 8);
    graph.binary_with(Op::AND, beyond, align.wrapping_neg())
}

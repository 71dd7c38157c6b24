//! The System V calling convention, and how code reaches symbols.

use dagr_dag::{Facts, Graph, Op, Part, PartPlace, Parts, Target, Ty, Unnamed, Usage, Value};
use dagr_ir::{Access, Align, Global, ParamFlags, Rmw, TlsModel};
use dagr_machine::{PReg, Reference, RegSet, SlotKind, Symbol, Via};

use super::isa::*;
use super::{X86_64, features, nodes};

const INTEGER_ARGUMENTS: [PReg; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const FLOAT_ARGUMENTS: [PReg; 8] = [XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7];
const CALLEE_SAVED: RegSet = RegSet::of(&[RBX, RBP, R12, R13, R14, R15]);

/// The area where a variadic function saves its argument registers has the integers first.
const SAVED_INTEGERS: u64 = 8 * INTEGER_ARGUMENTS.len() as u64;
const SAVED_ALL: u64 = SAVED_INTEGERS + 16 * FLOAT_ARGUMENTS.len() as u64;

/// The fields of a `va_list`: two offsets into that area, the next argument on the stack, and the area.
const NEXT_INTEGER: u64 = 0;
const NEXT_FLOAT: u64 = 4;
const NEXT_ON_STACK: u64 = 8;
const SAVED_REGISTERS: u64 = 16;

static FACTS: Facts = Facts {
    isa: &ISA,
    tables: &nodes::TABLES,
    callee_saved: CALLEE_SAVED,
    call_clobbers: RegSet(0xffff_ffff & !CALLEE_SAVED.0 & !RegSet::of(&[RSP]).0),
    call: CALL,
    call_indirect: CALL_INDIRECT,
    tail_call: TAIL_CALL,
    tail_call_indirect: TAIL_CALL_INDIRECT,
    ret: RETURN,
    tail_call_register: R11,
    call_register: None,
    jumps_to_any_callee: true,
    widest_copy: Ty::V128,
    is_strongly_ordered: true,
    stack_align: 16,
    extended: Ty::I32,
    wide_vectors: features::AVX,
    va_list_bytes: 24,
    return_address_offset: -8,
    has_atomic: |op, is_used| match op {
        Rmw::Xchg | Rmw::Add | Rmw::Sub => true,
        Rmw::And | Rmw::Or | Rmw::Xor => !is_used,
        _ => false,
    },
};

impl Target for X86_64 {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn place_arguments(&self, parts: &mut [Part], _: bool) -> Usage {
        // The two words of an `i128` go in registers or on the stack together.
        let (mut usage, mut pair_is_on_stack) = (Usage::default(), false);
        for part in parts {
            let (registers, used) = match part.ty.is_int() {
                true => (&INTEGER_ARGUMENTS[..], &mut usage.integer_registers),
                false => (&FLOAT_ARGUMENTS[..], &mut usage.float_registers),
            };
            let (is_pair, is_by_value) = (part.group == 2, part.flags.contains(ParamFlags::BY_VALUE));
            let fits = *used + u32::from(is_pair) < registers.len() as u32 && !is_by_value && !pair_is_on_stack;
            pair_is_on_stack = is_pair && !fits;
            part.place = if part.flags.contains(ParamFlags::NEST) {
                PartPlace::Register(R10)
            } else if fits {
                *used += 1;
                PartPlace::Register(registers[*used as usize - 1])
            } else {
                let size = if is_by_value { part.bytes } else { part.ty.bytes() };
                let align = if is_pair || part.ty == Ty::V128 { 16 } else { part.align.bytes().max(8) as u32 };
                let offset = usage.stack_bytes.next_multiple_of(align);
                usage.stack_bytes = offset + size.max(1).next_multiple_of(8);
                PartPlace::Stack(offset)
            };
        }
        usage
    }

    fn place_results(&self, parts: &mut [Part]) -> bool {
        let (mut integers, mut floats) = ([RAX, RDX, RCX].into_iter(), [XMM0, XMM1, XMM2, XMM3].into_iter());
        parts.iter_mut().all(|part| {
            let register = if part.ty.is_int() { integers.next() } else { floats.next() };
            register.map(|register| part.place = PartPlace::Register(register)).is_some()
        })
    }

    /// A variadic callee is told how many vector registers hold arguments.
    fn finish_call(&self, graph: &mut Graph, usage: Usage, parts: &mut Parts, is_variadic: bool) {
        if is_variadic {
            parts.push(Part::in_register(graph.constant(Ty::I32, usage.float_registers.into()), Ty::I32, RAX));
        }
    }

    fn add_arrivals(&self, usage: Usage, parts: &mut Parts, takes_unnamed: bool) {
        if !takes_unnamed {
            return;
        }
        let integers = INTEGER_ARGUMENTS[usage.integer_registers as usize..].iter().map(|&it| (Ty::I64, it));
        let floats = FLOAT_ARGUMENTS[usage.float_registers as usize..].iter().map(|&it| (Ty::V128, it));
        parts.extend(integers.chain(floats).map(|(ty, register)| Part::in_register(Value::ENTRY, ty, register)));
    }

    fn save_arrivals(
        &self,
        graph: &mut Graph,
        usage: Usage,
        _: &mut [Part],
        parts: &[Part],
        takes_unnamed: bool,
    ) -> Option<Unnamed> {
        let saved_registers = takes_unnamed.then(|| graph.function.frame.add_slot(SlotKind::Local, SAVED_ALL, 16))?;
        let (area, mut offsets) = (graph.slot(saved_registers), first_unnamed(usage));
        for part in parts {
            let offset = &mut offsets[usize::from(!part.ty.is_int())];
            graph.store_at(part.value, area, *offset, Access::default());
            *offset += u64::from(part.ty.bytes());
        }
        Some(Unnamed { usage, saved_registers })
    }

    fn va_start(&self, graph: &mut Graph, unnamed: Unnamed, list: Value) {
        let [integer, float] = first_unnamed(unnamed.usage).map(|offset| graph.constant(Ty::I32, offset));
        let stack = graph.new_slot(SlotKind::Incoming(unnamed.usage.stack_bytes as i32), 0, Align(0));
        let saved = graph.slot(unnamed.saved_registers);
        for (field, value) in
            [(NEXT_INTEGER, integer), (NEXT_FLOAT, float), (NEXT_ON_STACK, stack), (SAVED_REGISTERS, saved)]
        {
            graph.store_at(value, list, field, Access::default());
        }
    }

    fn va_arg(&self, graph: &mut Graph, list: Value, part: Ty, count: u32) -> Value {
        let size = u64::from(part.bytes().max(8) * count);
        let (field, step, end) =
            if part.is_int() { (NEXT_INTEGER, size, SAVED_INTEGERS) } else { (NEXT_FLOAT, 16, SAVED_ALL) };
        let [offset, stack, saved] = [(Ty::I32, field), (Ty::POINTER, NEXT_ON_STACK), (Ty::POINTER, SAVED_REGISTERS)]
            .map(|(ty, field)| graph.load_at(ty, list, field, Access::default()));
        let is_saved = graph.compare_with(Op::ULE, offset, end - step);
        let wide_offset = graph.resize(Op::ZEXT, offset, Ty::POINTER);
        let (in_area, rounded_up) = (graph.binary(Op::ADD, saved, wide_offset), graph.offset(stack, size as i64 - 1));
        let on_stack = graph.binary_with(Op::AND, rounded_up, size.wrapping_neg());
        let (next_offset, next_stack) = (graph.offset(offset, step as i64), graph.offset(on_stack, size as i64));
        for (field, if_saved, if_not) in [(field, next_offset, offset), (NEXT_ON_STACK, stack, next_stack)] {
            let value = graph.select(is_saved, if_saved, if_not);
            graph.store_at(value, list, field, Access::default());
        }
        graph.select(is_saved, in_area, on_stack)
    }

    fn copy_argument(&self, graph: &mut Graph, to: Value, from: Value, bytes: u32) {
        let count = graph.constant(Ty::I64, bytes.into());
        graph.effect(nodes::COPY_BYTES, Ty::VOID, &[to, from, count], Access::default());
    }

    fn address(&self, graph: &mut Graph, symbol: Symbol, global: &Global) -> Value {
        let (is_local, via) = (graph.options.is_local(global), |via| Reference::new(symbol, via));
        let Some(model) = graph.options.tls_model(global) else {
            return if is_local { graph.symbol(via(Via::Direct)) } else { graph.got(via(Via::Got)) };
        };
        if model < TlsModel::InitialExec {
            let index = graph.symbol(via(Via::GotThreadIndex));
            return graph.effect(nodes::FIND_THREAD_LOCAL, Ty::POINTER, &[index], Access::default());
        }
        let thread = graph.effect(Op::THREAD_POINTER, Ty::POINTER, &[], Access::default());
        let (op, offset) = match model {
            TlsModel::LocalExec => (nodes::THREAD_OFFSET, graph.symbol(via(Via::ThreadOffset))),
            _ => (Op::ADD, graph.got(via(Via::GotThreadOffset))),
        };
        graph.binary(op, thread, offset)
    }

    fn callee(&self, _: &Graph, symbol: Symbol, _: Option<&Global>) -> Reference {
        Reference::new(symbol, Via::Plt)
    }
}

/// Where the first unnamed integer and the first unnamed float are among the saved registers.
fn first_unnamed(usage: Usage) -> [u64; 2] {
    [8 * u64::from(usage.integer_registers), SAVED_INTEGERS + 16 * u64::from(usage.float_registers)]
}

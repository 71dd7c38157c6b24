//! The ELFv2 calling convention, and how code reaches symbols.

use dagr_dag::{
    Combiner, Constrained, Facts, Graph, Op, Part, PartPlace, Parts, Signature, Target, Ty, Usage, Value, VarargsState,
    WideFloatOp,
};
use dagr_ir::{Access, Convention, Global, GlobalKind, Intrinsic, Ordering, TlsModel, Type};
use dagr_machine::{Features, Frame, PReg, Reference, RegSet, Symbol, Via};
use smallvec::{SmallVec, smallvec};

use super::arguments::{self, kind};
use super::frame::Pointers;
use super::isa::*;
use super::{Ppc64, constraints, nodes, state};

const fn span(first: PReg, last: PReg) -> u128 {
    RegSet::span(first, last).0
}

pub(super) const SAVED_SCALARS: RegSet = RegSet(span(R14, R31) | span(F14, F31));

static FACTS: Facts = Facts {
    isa: &ISA,
    tables: &nodes::TABLES,
    registers: RegSet(span(R3, R12) | span(R14, V31)),
    call: CALL,
    call_indirect: CALL_INDIRECT,
    tail_call: TAIL_CALL,
    tail_call_indirect: TAIL_CALL_INDIRECT,
    ret: RETURN,
    tail_call_registers: &[R12],
    exception_registers: [R3, R4],
    call_register: Some(R12),
    jumps_to_any_callee: HAS_PCREL,
    stack_align: 16,
    extended: Ty::I64,
    wide_vectors: None,
    reads_unaligned: Features(0),
    half_conversions: None,
    address_fields: 3,
    max_scale: 1,
    trusts_extension: true,
    long_double: Type::PPC_FP128,
    holds_floats_as_doubles: true,
    detects_tininess_after_rounding: false,
    quad_mode: "kf",
    passes_halves_as_floats: false,
    modifiers: "acILlnUxXy",
    dialect: 1,
    general_bank: &constraints::GENERAL,
    intrinsics: &INTRINSICS,
    frame_to_caller: None,
    va_list_bytes: 8,
    return_address_offset: 16,
    memory_order: dagr_dag::MemoryOrder::Fenced,
    extends_truth: false,
    has_short_vectors: false,
    has_quad_lanes: true,
    aligns_copies_by_vectors: true,
    aligns_arguments: false,
    has_builtin_jumps: true,
    partly_saved: (RegSet::EMPTY, 0),
    wide_access: Features(0),
};

impl Target for Ppc64 {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn saved_by(&self, convention: Convention) -> Option<RegSet> {
        match convention {
            Convention::C | Convention::FAST => Some(SAVED_SCALARS | RegSet(span(V20, V31))),
            Convention::COLD => Some(FACTS.registers - RegSet::of(&[R3, R11, R12, F1, V2])),
            _ => None,
        }
    }

    fn reserved(&self, frame: &Frame) -> RegSet {
        Pointers::of(frame).reserved()
    }

    fn place_arguments(&self, parts: &mut [Part], signature: Signature) -> Usage {
        arguments::place(parts, signature)
    }

    fn place_results(&self, parts: &mut [Part], signature: Signature) -> bool {
        let is_cold = signature.convention == Convention::COLD;
        let mut registers =
            [(R3, 4), (F1, 8), (V2, 8)].map(|(first, count)| first.0..first.0 + if is_cold { 1 } else { count });
        parts.iter_mut().all(|part| {
            let register = registers[kind(part.ty)].next();
            register.map(|register| part.place = PartPlace::Register(PReg(register))).is_some()
        })
    }

    fn finish_call(&self, graph: &mut Combiner, usage: Usage, parts: &mut Parts) {
        arguments::finish_call(graph, usage, parts);
    }

    fn add_arrivals(&self, usage: Usage, parts: &mut Parts, takes_unnamed: bool) {
        arguments::add_arrivals(usage, parts, takes_unnamed);
    }

    fn save_arrivals(
        &self,
        graph: &mut Combiner,
        usage: Usage,
        named: &mut [Part],
        added: &[Part],
        takes_unnamed: bool,
    ) -> Option<VarargsState> {
        arguments::save_arrivals(graph, usage, named, added, takes_unnamed)
    }

    fn va_start(&self, graph: &mut Combiner, unnamed: VarargsState, list: Value) {
        let first = graph.slot(unnamed.saved_registers);
        graph.store(first, list, Access::default());
    }

    fn va_arg(&self, graph: &mut Combiner, list: Value, part: Ty, count: u32) -> Value {
        let (next, step) = (graph.load(Ty::POINTER, list, Access::default()), i64::from(part.bytes().max(8)));
        let rounded_up = graph.offset(next, step - 8);
        let address = graph.binary_with(Op::AND, rounded_up, -step as u64);
        let after = graph.offset(address, step * i64::from(count));
        graph.store(after, list, Access::default());
        address
    }

    fn intrinsic(&self, graph: &mut Combiner, intrinsic: Intrinsic, argument: Value) -> Option<Value> {
        state::intrinsic(graph, intrinsic, argument)
    }

    fn wide_load(&self, graph: &mut Combiner, address: Value, _: Ordering) -> [Value; 2] {
        let words = graph.instruction(LOAD_QUAD, &[address], &[Ty::I64; 2]);
        [words[0], words[1]]
    }

    fn wide_store(&self, graph: &mut Combiner, address: Value, words: [Value; 2], _: Ordering) {
        graph.instruction(STORE_QUAD, &[words[0], words[1], address], &[]);
    }

    fn wide_exchange(&self, graph: &mut Combiner, address: Value, words: [[Value; 2]; 2]) -> Option<[Value; 2]> {
        graph
            .instruction(COMPARE_EXCHANGE_QUAD, &[words.as_flattened(), &[address]].concat(), &[Ty::I64; 2])
            .first_chunk()
            .copied()
    }

    fn wide_float_op(
        &self,
        graph: &mut Combiner,
        format: Type,
        operation: WideFloatOp,
        words: &[Value],
    ) -> Option<SmallVec<[Value; 2]>> {
        match (format, operation) {
            (Type::PPC_FP128, WideFloatOp::To(Ty::I32)) => Some(smallvec![state::pair_to_word(graph, words)]),
            (Type::FP128, WideFloatOp::Compute { op, .. }) => state::compute_quad(graph, op, words).map(Into::into),
            _ => None,
        }
    }

    fn constraint(&self, code: &str, ty: Ty) -> Option<Constrained> {
        constraints::meaning(code, ty)
    }

    fn address(&self, graph: &mut Combiner, symbol: Symbol, global: &Global) -> Value {
        let Some(model) = graph.options.tls_model(global) else {
            // lld cannot put an ifunc in the GOT.
            if let (GlobalKind::IFunc, Symbol::Global(id)) = (&global.kind, symbol) {
                let pointer = graph.symbol(Reference::new(Symbol::Pointer(id), Via::Direct));
                return graph.load_constant(Ty::POINTER, pointer, Access::default());
            }
            let is_near = graph.options.is_local(global) && global.is_emitted();
            return if is_near {
                graph.symbol(Reference::new(symbol, Via::Direct))
            } else {
                graph.got(Reference::new(symbol, Via::Got))
            };
        };
        let (op, via) = match model {
            TlsModel::LocalExec => (nodes::LOCAL_EXEC, Via::ThreadOffset),
            TlsModel::InitialExec => (nodes::INITIAL_EXEC, Via::GotThreadOffset),
            TlsModel::LocalDynamic => (nodes::LOCAL_DYNAMIC, Via::GotThreadBlock),
            TlsModel::GeneralDynamic => (nodes::GENERAL_DYNAMIC, Via::GotThreadIndex),
        };
        let entry = graph.symbol(Reference::new(symbol, via));
        let found = graph.effect(op, Ty::POINTER, &[entry], Access::default());
        if model != TlsModel::LocalDynamic {
            return found;
        }
        let offset = graph.symbol(Reference::new(symbol, Via::BlockOffset));
        graph.binary(nodes::BLOCK_OFFSET, found, offset)
    }

    /// Only a function that is sure to be this module's own is sure to share its TOC.
    fn callee(&self, graph: &Graph, symbol: Symbol, global: Option<&Global>) -> Reference {
        let is_own = |it: &Global| it.linkage != dagr_ir::Linkage::Weak;
        Reference::new(
            symbol,
            if global.is_some_and(|it| is_own(it) && graph.options.is_local(it)) { Via::Direct } else { Via::Plt },
        )
    }
}

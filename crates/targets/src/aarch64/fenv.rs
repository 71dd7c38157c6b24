//! The floating-point environment: the control register FPCR and the status register FPSR.

use dagr_dag::{Combiner, Op, Ty, Value};
use dagr_ir::{Access, Intrinsic};
use dagr_machine::Opcode;

use super::isa::*;

/// Where the rounding mode is in the control register. It is one less than C's number, modulo four.
const ROUNDING_SHIFT: u64 = 22;
const ROUNDING_MASK: u64 = 3;
/// The bits of the control register that hold rounding, flushing and traps. All are zero by default.
const MODE_BITS: u64 = 0x07ff_bf07;

/// One of the two registers, of which `fenv_t` has 32 bits each. `femode_t` has only the control register.
struct StateRegister {
    offset: u64,
    get: Opcode,
    set: Opcode,
}

const CONTROL: StateRegister = StateRegister { offset: 0, get: GET_FLOAT_CONTROL, set: SET_FLOAT_CONTROL };
const STATUS: StateRegister = StateRegister { offset: 4, get: GET_FLOAT_STATUS, set: SET_FLOAT_STATUS };

impl StateRegister {
    fn read(&self, graph: &mut Combiner) -> Value {
        graph.instruction(self.get, &[], &[Ty::I64])[0]
    }

    fn write(&self, graph: &mut Combiner, bits: Value) {
        graph.instruction(self.set, &[bits], &[]);
    }

    fn save(&self, graph: &mut Combiner, state: Value) {
        let bits = self.read(graph);
        let word = graph.resize(Op::ZEXT, bits, Ty::I32);
        graph.store_at(word, state, self.offset, Access::default());
    }

    fn restore(&self, graph: &mut Combiner, state: Value) {
        let word = graph.load_at(Ty::I32, state, self.offset, Access::default());
        let bits = graph.resize(Op::ZEXT, word, Ty::I64);
        self.write(graph, bits);
    }
}

pub(super) fn get_rounding(graph: &mut Combiner) -> Value {
    let control = CONTROL.read(graph);
    let mode = graph.binary_with(Op::LSHR, control, ROUNDING_SHIFT);
    let c_mode = graph.binary_with(Op::ADD, mode, 1);
    graph.binary_with(Op::AND, c_mode, ROUNDING_MASK)
}

pub(super) fn set_rounding(graph: &mut Combiner, c_mode: Value) {
    let old = CONTROL.read(graph);
    let c_mode = graph.resize(Op::ZEXT, c_mode, Ty::I64);
    let one_less = graph.binary_with(Op::ADD, c_mode, ROUNDING_MASK);
    let mode = graph.binary_with(Op::AND, one_less, ROUNDING_MASK);
    let field = graph.binary_with(Op::SHL, mode, ROUNDING_SHIFT);
    let kept = graph.binary_with(Op::AND, old, !(ROUNDING_MASK << ROUNDING_SHIFT));
    let new = graph.binary(Op::OR, kept, field);
    CONTROL.write(graph, new);
}

/// Lowers `get.fpenv` and its like, on the `fenv_t` or `femode_t` at `state`, as glibc lays those out.
pub(super) fn lower_environment(graph: &mut Combiner, intrinsic: Intrinsic, state: Value) {
    match intrinsic {
        Intrinsic::GetModes => CONTROL.save(graph, state),
        Intrinsic::SetModes => CONTROL.restore(graph, state),
        Intrinsic::ResetModes => reset_modes(graph),
        Intrinsic::GetEnvironment => {
            CONTROL.save(graph, state);
            STATUS.save(graph, state);
        }
        Intrinsic::SetEnvironment => {
            CONTROL.restore(graph, state);
            STATUS.restore(graph, state);
        }
        Intrinsic::ResetEnvironment => {
            reset_modes(graph);
            let zero = graph.constant(Ty::I64, 0);
            STATUS.write(graph, zero);
        }
        _ => unreachable!("it is not about the environment"),
    }
}

fn reset_modes(graph: &mut Combiner) {
    let old = CONTROL.read(graph);
    let new = graph.binary_with(Op::AND, old, !MODE_BITS);
    CONTROL.write(graph, new);
}

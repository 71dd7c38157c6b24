//! Each instruction does what its description says, and nothing else. It is run on random states, on the processor or
//! under qemu, and the whole state afterwards is compared with the prediction.

use std::fs;
use std::process::Command;

use dagr_describe::{Inst, Model};
use dagr_machine::Opcode;
use fastrand::Rng;

use crate::machine::Machine;
use crate::operands::{choose_operands, symbol_fields, without_flags};
use crate::prediction::{Prediction, Trial};
use crate::state::{BRANCH_TARGET_OFFSET, CODE_BYTES, State, choose_state, registers_of_words};
use crate::succeed;

const SCALAR_TRIALS: usize = 160;
/// Each lane of a vector is a trial of its own, so fewer runs will do.
const VECTOR_TRIALS: usize = 40;

pub fn check(machine: &Machine) {
    let model = &dagr_prove::load(machine.name).expect("it builds");
    let target = dagr_targets::find(machine.triple).expect("it is known");
    let features = target.isa.processor(machine.processor).expect("it is known").0;
    let mut rng = Rng::with_seed(2);
    let mut input = Vec::new();
    let mut trials = Vec::new();
    for (opcode, inst) in model.insts.iter().enumerate().filter(|(_, inst)| can_run(inst, features)) {
        let attempts = if is_scalar(inst) { SCALAR_TRIALS } else { VECTOR_TRIALS };
        let mut defined = 0;
        for _ in 0..attempts {
            let operands = choose_operands(&mut rng, machine, model, inst);
            let before = choose_state(&mut rng, machine, model, inst, &operands);
            let trial = Trial { machine, model, inst, operands, before };
            let Some(prediction) = trial.predict() else { continue };
            input.extend(code_for(&mut rng, opcode, &trial));
            input.extend(trial.before.to_bytes(machine, model));
            trials.push((trial, prediction));
            defined += 1;
        }
        assert!(defined > attempts / 6, "{} nearly always traps", inst.name);
    }
    let states = run(machine, model, &input);
    assert_eq!(states.len(), trials.len());
    for ((trial, prediction), found) in trials.iter().zip(&states) {
        compare(trial, prediction, found);
    }
}

fn is_scalar(inst: &Inst) -> bool {
    inst.fields.iter().all(|field| field.vector.is_none())
}

/// An instruction can run if it has semantics that do not depend on a linker. The programs in `tests/` run the others.
fn can_run(inst: &Inst, features: u64) -> bool {
    let has_semantics = match &inst.effect {
        None => !inst.has("effect") && !inst.has("terminator"),
        Some(effect) => matches!(effect.name.as_str(), "store" | "update" | "fence" | "branch" | "jump"),
    };
    let has_encoding = !inst.encoding.is_empty() || inst.has("branch");
    let needs_linker = symbol_fields(inst).next().is_some() || inst.has("call");
    // The pairs of a frame move their base, which is the stack pointer, though their semantics do not say so.
    let moves_stack_pointer = inst.name.contains("Pair<") && inst.has("effect");
    // In qemu 7.2, `stqcx.` always fails, so this loop would never end.
    let never_ends = inst.name == "CompareExchangeQuad";
    let is_available = inst.features & !features == 0;
    has_semantics && has_encoding && is_available && !needs_linker && !moves_stack_pointer && !never_ends
}

/// The instruction and a return. A branch is followed by the marker, and has another return at its target.
fn code_for(rng: &mut Rng, opcode: usize, trial: &Trial) -> Vec<u8> {
    let Trial { machine, inst, .. } = *trial;
    let operands = without_flags(inst, &trial.operands);
    let mut code = Vec::new();
    if inst.has("branch") {
        // The size of a branch is chosen as for a near or a far target, so that both its forms are tested.
        let opcode = Opcode(opcode as u16);
        let size = (machine.branch_size)(opcode, if rng.bool() { 8 } else { 1 << 20 });
        (machine.branch_encoder)(opcode, &operands, size, BRANCH_TARGET_OFFSET as i64, &mut code);
    } else {
        code = machine.encode(opcode, &operands);
    }
    if inst.has("terminator") {
        code.extend(machine.fall_through_marker);
        code.extend(machine.ret);
        code.resize(BRANCH_TARGET_OFFSET, 0);
    }
    code.extend(machine.ret);
    code.resize(CODE_BYTES, 0);
    code
}

/// Builds the machine's C program and runs it on pairs of code and a state. Returns the state after each.
fn run(machine: &Machine, model: &Model, input: &[u8]) -> Vec<State> {
    let scratch = tempfile::tempdir().expect("there is room");
    fs::write(scratch.path().join("before"), input).expect("there is room");
    let source = format!("{}/tests/instructions/{}.c", env!("CARGO_MANIFEST_DIR"), machine.name);
    succeed(machine.tool("gcc").args([&source, "-static", "-o", "run"]).current_dir(&scratch));
    succeed(Command::new(machine.runner[0]).args(&machine.runner[1..]).arg("./run").current_dir(&scratch));
    let output = fs::read(scratch.path().join("after")).expect("it was written");
    let size = State::size_in_bytes(machine, model);
    assert_eq!(output.len() % size, 0);
    output.chunks(size).map(|bytes| State::from_bytes(machine, model, bytes)).collect()
}

fn compare(trial: &Trial, prediction: &Prediction, found: &State) {
    let Trial { machine, model, inst, operands, before } = trial;
    let Prediction { with_zeros, with_ones } = prediction;
    for (word, register) in registers_of_words(machine, model).enumerate() {
        let name = &model.registers[register];
        let actual = found.registers[word];
        let expected = with_zeros.registers[word];
        assert!(
            agrees(actual, expected, with_ones.registers[word]) || are_both_nans(trial, name, actual, expected),
            "{} {operands:?} leaves {name} = {actual:#x}, not {expected:#x}\n{before:x?}",
            inst.name
        );
    }
    assert!(
        agrees(found.flags, with_zeros.flags, with_ones.flags),
        "{} {operands:?} leaves the flags {:#b}, not {:#b}\n{before:x?}",
        inst.name,
        found.flags,
        with_zeros.flags
    );
    assert_eq!(found.memory, with_zeros.memory, "{} {operands:?}", inst.name);
}

fn agrees(found: u128, with_zeros: u128, with_ones: u128) -> bool {
    let predicted_bits = !(with_zeros ^ with_ones);
    found & predicted_bits == with_zeros & predicted_bits
}

/// Scalar arithmetic may give another NaN than the predicted one. The mask of a comparison only looks like a NaN.
fn are_both_nans(trial: &Trial, register_name: &str, found: u128, expected: u128) -> bool {
    let Trial { machine, inst, .. } = *trial;
    let gives_single = !machine.widens_singles && inst.name.contains("f32") && !inst.name.contains("<f64");
    let is_nan = |value: u128| {
        if gives_single { f32::from_bits(value as u32).is_nan() } else { f64::from_bits(value as u64).is_nan() }
    };
    let gives_float =
        is_scalar(inst) && register_name.starts_with(machine.float_register_initials) && !inst.name.contains("Mask");
    gives_float && is_nan(found) && is_nan(expected)
}

//! Each instruction does what its description says, and nothing else. It is run on random states, on the processor or
//! under qemu, and the whole state afterwards is compared with the prediction.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Command;

use dagr_describe::{Inst, Model};
use dagr_machine::Opcode;
use fastrand::Rng;

use crate::machine::Machine;
use crate::operands::{choose_operands, symbol_fields, without_flags};
use crate::prediction::{Prediction, Trial};
use crate::state::{BRANCH_TARGET_OFFSET, CODE_BYTES, State, choose_state, register_of, registers_of_words};
use crate::succeed;

const SCALAR_TRIALS: usize = 160;

pub fn check(machine: &Machine) {
    let model = &dagr_prove::load(machine.target).expect("it builds");
    let target = dagr_targets::find(machine.triple).expect("it is known");
    let features = target.isa.processor(machine.processor).expect("it is known").0;
    let mut rng = Rng::with_seed(2);
    let mut input = Vec::new();
    let mut trials = Vec::new();
    for (opcode, inst) in
        model.insts.iter().enumerate().filter(|(_, inst)| (machine.runs)(model, inst) && can_run(inst, features))
    {
        let attempts = if is_scalar(inst) && machine.name != "avx512" { SCALAR_TRIALS } else { machine.vector_trials };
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
    let mut wrong = BTreeMap::new();
    for ((trial, prediction), found) in trials.iter().zip(&states) {
        if let Some(difference) = difference(trial, prediction, found) {
            wrong.insert(&trial.inst.name, format!("{} {:?} {difference}\n", trial.inst.name, trial.operands));
        }
    }
    assert!(wrong.is_empty(), "{}", String::from_iter(wrong.into_values()));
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
    // Bochs 2.7 takes a double from 2^63 up to be out of range.
    let is_misemulated = inst.name.contains("cvttpd2uqq") && !is_x86_feature_detected!("avx512vbmi2");
    let is_available = inst.features & !features == 0 && !is_misemulated;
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
    let mut runner = Command::new(machine.runner[0]);
    runner.args(&machine.runner[1..]).arg("./run").current_dir(&scratch);
    let ran =
        runner.stdin(File::open(scratch.path().join("before")).expect("it was written")).output().expect("it runs");
    // The harness would hide what `eprint!` says of an emulator.
    io::stderr().write_all(&ran.stderr).expect("it is open");
    assert!(ran.status.success(), "{runner:?} ended with {}", ran.status);
    let output = ran.stdout;
    let size = State::size_in_bytes(machine, model);
    assert_eq!(output.len() % size, 0);
    output.chunks(size).map(|bytes| State::from_bytes(machine, model, bytes)).collect()
}

fn difference(trial: &Trial, prediction: &Prediction, found: &State) -> Option<String> {
    let Trial { machine, model, operands, before, .. } = trial;
    let Prediction { with_zeros, with_ones } = prediction;
    let inputs = || {
        let is_operand = |register| operands.iter().any(|&operand| register_of(operand) == Some(register));
        let words =
            registers_of_words(machine, model).zip(&before.registers).filter(|&(register, _)| is_operand(register));
        format!("from {:x?} and the flags {:#b}", Vec::from_iter(words), before.flags)
    };
    for (word, register) in registers_of_words(machine, model).enumerate() {
        let name = &model.registers[register];
        let actual = found.registers[word];
        let expected = with_zeros.registers[word];
        if !agrees(actual, expected, with_ones.registers[word]) && !are_both_nans(trial, name, actual, expected) {
            return Some(format!("leaves {name} = {actual:#x}, not {expected:#x}, {}", inputs()));
        }
    }
    if !agrees(found.flags, with_zeros.flags, with_ones.flags) {
        return Some(format!("leaves the flags {:#b}, not {:#b}, {}", found.flags, with_zeros.flags, inputs()));
    }
    (found.memory != with_zeros.memory).then(|| format!("leaves {:x?}, not {:x?}", found.memory, with_zeros.memory))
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

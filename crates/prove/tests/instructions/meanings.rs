//! Each instruction does what its description says, and nothing else.

use std::fs;
use std::process::Command;

use dagr_describe::{FieldKind, Inst, Model, Role};
use dagr_formula::{Facet, Inputs, evaluate, mask};
use dagr_machine::{Opcode, Operand};
use dagr_prove::interesting;
use fastrand::Rng;

use crate::{MACHINES, Machine, choose_operands, succeed, takes_symbol, without_flags};

/// Where `runner.h` keeps the memory that instructions touch.
const MEMORY: u64 = 0x3000_0000;
const MEMORY_BYTES: usize = 48;
/// Where it keeps the code, and how far into that a branch goes.
const CODE: u64 = MEMORY + 0x10000;
const TAKEN: usize = 28;
/// Where an access starts, so that the widest is aligned.
const ACCESSED: u64 = MEMORY + 16;

/// As in `runner.h`.
#[derive(Clone, Debug, PartialEq)]
struct State {
    registers: Vec<u128>,
    flags: u128,
    memory: [u8; MEMORY_BYTES],
}

impl State {
    fn to_bytes(&self, machine: &Machine) -> Vec<u8> {
        let flags: u128 =
            machine.flag_bits.iter().enumerate().map(|(index, bit)| (self.flags >> index & 1) << bit).sum();
        self.registers.iter().chain([&flags]).flat_map(|word| word.to_le_bytes()).chain(self.memory).collect()
    }

    fn from_bytes(machine: &Machine, bytes: &[u8]) -> Self {
        let count = (bytes.len() - MEMORY_BYTES) / 16 - 1;
        let word = |index: usize| u128::from_le_bytes(bytes.as_chunks().0[index]);
        let flags = machine.flag_bits.iter().enumerate().map(|(index, bit)| (word(count) >> bit & 1) << index).sum();
        Self { registers: (0..count).map(word).collect(), flags, memory: *bytes.last_chunk().expect("it is whole") }
    }
}

/// Whether a field is a single that its register holds as a double.
fn is_widened(machine: &Machine, model: &Model, inst: &Inst, field: usize) -> bool {
    machine.is_power
        && matches!(inst.fields[field].kind, FieldKind::Register { class, bits: 32, .. } if model.classes[class].name == "fpr")
}

fn widen(single: u128) -> u128 {
    f64::from(f32::from_bits(single as u32)).to_bits().into()
}

struct Trial<'a> {
    machine: &'a Machine,
    model: &'a Model,
    inst: &'a Inst,
    operands: &'a [Operand],
    before: &'a State,
    /// What the bits are about which nothing is said.
    arbitrary: u128,
}

impl Inputs for Trial<'_> {
    fn input(&mut self, field: u32, facet: Facet) -> u128 {
        if facet == Facet::Arbitrary {
            return self.arbitrary;
        }
        match self.operands[field as usize] {
            _ if self.inst.fields[field as usize].kind == FieldKind::Flags => self.before.flags,
            Operand::Imm(value) => value as u128,
            operand => {
                let bits = operand.as_physical().map_or(0, |register| self.before.registers[usize::from(register.0)]);
                let is_widened = is_widened(self.machine, self.model, self.inst, field as usize);
                if is_widened { (f64::from_bits(bits as u64) as f32).to_bits().into() } else { bits }
            }
        }
    }

    fn read(&mut self, address: u128, bits: u32) -> u128 {
        self.before.memory[(address as u64 - MEMORY) as usize..][..bits as usize / 8]
            .iter()
            .rfold(0, |value, &byte| value << 8 | u128::from(byte))
    }
}

impl Trial<'_> {
    /// `None` if it traps.
    fn predict(mut self) -> Option<State> {
        let (machine, model) = (self.machine, self.model);
        let (inst, operands, mut after) = (self.inst, self.operands, self.before.clone());
        after.flags = if inst.has("writes_flags") { self.arbitrary & machine.all_flags() } else { after.flags };
        inst.clobbers.iter().for_each(|&register| after.registers[register] = self.arbitrary);
        let mut compute = |term| evaluate(model.terms().table(), term, &mut self);
        for &(field, term) in &inst.outputs {
            after.registers[usize::from(operands[field].as_physical()?.0)] =
                if is_widened(machine, model, inst, field) { widen(compute(term)) } else { compute(term) };
        }
        after.flags = inst.flags.map_or(after.flags, &mut compute);
        if let Some(effect) = inst.effect.as_ref().filter(|_| inst.has("terminator")) {
            let taken = if effect.name == "jump" { u128::from(CODE) + TAKEN as u128 } else { 1 };
            after.registers[3] ^= if compute(effect.args[0]) == taken { 0 } else { mask(64) };
        } else if let Some(effect) = inst.effect.as_ref().filter(|effect| effect.name != "fence") {
            let (offset, size) =
                ((compute(effect.args[0]) as u64 - MEMORY) as usize, model.terms().bits(effect.args[1]) as usize / 8);
            after.memory[offset..][..size].copy_from_slice(&compute(effect.args[1]).to_le_bytes()[..size]);
        }
        (compute(inst.traps) == 0).then_some(after)
    }
}

fn choose_state(rng: &mut Rng, machine: &Machine, model: &Model, inst: &Inst, operands: &[Operand]) -> State {
    // A register in no class is the stack pointer or its like, which the C program leaves alone.
    let width =
        |register| model.classes.iter().find(|class| class.registers.contains(&register)).map(|class| class.bits);
    let mut state = State {
        registers: (0..model.registers.len()).map(|index| rng.u128(..) & width(index).map_or(0, mask)).collect(),
        flags: rng.u128(..=machine.all_flags()),
        memory: [0; MEMORY_BYTES],
    };
    let (register, mut last) = (
        |index: usize| operands[index].as_physical().map(|it| usize::from(it.0)),
        if inst.has("indirect") { u128::from(CODE) + TAKEN as u128 } else { interesting(rng, 64) },
    );
    state.memory = std::array::from_fn(|index| (last >> (index % 8 * 8)) as u8);
    for (index, field) in inst.fields.iter().enumerate() {
        if let (FieldKind::Register { bits, role: Role::Use, .. }, Some(register)) = (field.kind, register(index)) {
            last = if rng.u8(..4) == 0 { last } else { interesting(rng, bits) };
            state.registers[register] = match &field.name[..] {
                "p" => ACCESSED.into(),
                "target" => u128::from(CODE) + TAKEN as u128,
                "moved" => match operands[index + 1] {
                    Operand::Imm(step) => ACCESSED.wrapping_sub(step as u64).into(),
                    _ => unreachable!("its step comes next"),
                },
                _ if is_widened(machine, model, inst, index) => widen(last),
                _ => state.registers[register] & !mask(bits) | last & mask(bits),
            };
        }
    }
    if let Some(base) = inst.fields.iter().position(|field| field.name == "base")
        && let [Operand::Imm(scale), Operand::Imm(offset)] = if machine.is_power {
            [Operand::Imm(0), operands[base + 2]]
        } else {
            [operands[base + 2], operands[base + 3]]
        }
    {
        let scaled = register(base + 1).map_or(0, |index| (state.registers[index] as u64) << scale);
        state.registers[register(base).expect("it has a base")] =
            ACCESSED.wrapping_sub(scaled).wrapping_sub(offset as u64).into();
    }
    state
}

/// Those that have a meaning, unless it depends on what a linker does. The others are run by the programs in `tests/`.
fn can_run(model: &Model, inst: &Inst) -> bool {
    let has = |name: &str| match name {
        "popcnt" => is_x86_feature_detected!("popcnt"),
        "sse4_1" => is_x86_feature_detected!("sse4.1"),
        "isa30" | "isa31" | "pcrel" => true,
        _ => is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("fma"),
    };
    let is_said = match inst.effect.as_ref().map(|effect| &effect.name[..]) {
        None => !inst.has("effect") && !inst.has("terminator"),
        Some(name) => matches!(name, "store" | "update" | "fence" | "branch" | "jump"),
    };
    is_said
        && (!inst.encoding.is_empty() || inst.has("branch"))
        && takes_symbol(inst).is_none()
        // It would never end: in qemu 7.2, `stqcx.` always fails.
        && inst.name != "CompareExchangeQuad"
        && model.features.iter().enumerate().all(|(bit, name)| inst.features >> bit & 1 == 0 || has(name))
}

/// The instruction and a return, and for a branch another return where it goes.
fn piece_of_code(rng: &mut Rng, machine: &Machine, opcode: usize, inst: &Inst, operands: &[Operand]) -> Vec<u8> {
    let mut code = Vec::new();
    if inst.has("branch") {
        let opcode = Opcode(opcode as u16);
        let size = (machine.branch_size)(opcode, if rng.bool() { 8 } else { 1 << 20 });
        (machine.branch_encoder)(opcode, operands, size, TAKEN as i64, &mut code);
    } else {
        code = machine.encode(opcode, operands);
    }
    if inst.has("terminator") {
        code.extend(machine.mark);
        code.extend(machine.ret);
        code.resize(TAKEN, 0);
    }
    code.extend(machine.ret);
    code.resize(32, 0);
    code
}

#[test]
fn meanings_are_what_the_processor_does() {
    MACHINES.iter().for_each(check);
}

fn check(machine: &Machine) {
    let (model, mut rng) = (dagr_prove::load(machine.name).expect("it builds"), Rng::with_seed(2));
    let (mut input, mut trials) = (Vec::new(), Vec::new());
    for (opcode, inst) in model.insts.iter().enumerate().filter(|(_, inst)| can_run(&model, inst)) {
        let count = trials.len();
        for _ in 0..200 {
            let operands = choose_operands(&mut rng, machine, &model, inst);
            let before = choose_state(&mut rng, machine, &model, inst, &operands);
            if let [Some(low), Some(high)] = [0, u128::MAX].map(|arbitrary| {
                Trial { machine, model: &model, inst, operands: &operands, before: &before, arbitrary }.predict()
            }) {
                let code = piece_of_code(&mut rng, machine, opcode, inst, &without_flags(inst, &operands));
                input.extend(code.into_iter().chain(before.to_bytes(machine)));
                trials.push((inst, operands, before, low, high));
            }
        }
        assert!(trials.len() > count + 30, "{} nearly always traps", inst.name);
    }
    let scratch = tempfile::tempdir().expect("there is room");
    fs::write(scratch.path().join("before"), input).expect("there is room");
    let source = format!("{}/tests/instructions/{}.c", env!("CARGO_MANIFEST_DIR"), machine.name);
    succeed(machine.tool("gcc").args([&source, "-static", "-o", "run"]).current_dir(&scratch));
    succeed(Command::new(machine.runner[0]).args(&machine.runner[1..]).arg("./run").current_dir(&scratch));
    let size = 16 * (model.registers.len() + 1) + MEMORY_BYTES;
    let output = fs::read(scratch.path().join("after")).expect("it was written");
    assert_eq!(output.len(), size * trials.len());
    for ((inst, operands, before, low, high), found) in
        trials.into_iter().zip(output.chunks(size).map(|bytes| State::from_bytes(machine, bytes)))
    {
        let agrees = |found: u128, low: u128, high: u128| (found ^ low) & !(low ^ high) == 0;
        let is_nan = |value: u128| {
            if !machine.is_power && inst.name.contains("f32") && !inst.name.contains("<f64") {
                f32::from_bits(value as u32).is_nan()
            } else {
                f64::from_bits(value as u64).is_nan()
            }
        };
        for (register, name) in model.registers.iter().enumerate() {
            let [found, low, high] = [&found, &low, &high].map(|state| state.registers[register]);
            let is_other_nan =
                name.starts_with(['x', 'f']) && !inst.name.contains("Mask") && is_nan(found) && is_nan(low);
            assert!(
                agrees(found, low, high) || is_other_nan,
                "{} {operands:?} leaves {name} = {found:#x}, not {low:#x}\n{before:x?}",
                inst.name
            );
        }
        assert!(
            agrees(found.flags, low.flags, high.flags),
            "{} {operands:?} leaves the flags {:#b}, not {:#b}\n{before:x?}",
            inst.name,
            found.flags,
            low.flags
        );
        assert_eq!(found.memory, low.memory, "{} {operands:?}", inst.name);
    }
}

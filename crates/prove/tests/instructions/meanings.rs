//! Each instruction does what its description says, and nothing else.

use std::fs;
use std::process::Command;

use dagr_describe::{FieldKind, Inst, Model, Output, Role, Ty};
use dagr_formula::{Facet, Inputs, TermId, evaluate, mask};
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
    /// The 128 bits of a register that hold a lane, and where it starts in them.
    fn place(machine: &Machine, register: usize, lane: u32, bits: u32) -> (usize, u32) {
        (register + (lane * bits / 128) as usize * machine.wide_registers, lane * bits % 128)
    }

    fn set_lane(&mut self, machine: &Machine, register: usize, lane: u32, bits: u32, value: u128) {
        let (index, shift) = Self::place(machine, register, lane, bits);
        self.registers[index] = self.registers[index] & !(mask(bits) << shift) | (value & mask(bits)) << shift;
    }

    fn fill(&mut self, machine: &Machine, model: &Model, register: usize, bits: u128) {
        let halves = 1 + u32::from(register + machine.wide_registers >= model.registers.len());
        (0..halves).for_each(|half| self.set_lane(machine, register, half, 128, bits));
    }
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
    /// The lane that is being worked out, and whether an operand has turned out not to have it.
    lane: u32,
    lacks_lane: bool,
}

impl Inputs for Trial<'_> {
    fn input(&mut self, field: u32, facet: Facet) -> u128 {
        match facet {
            Facet::Arbitrary => return self.arbitrary,
            Facet::Lane => return self.lane.into(),
            _ => {}
        }
        match self.operands[field as usize] {
            operand
                if let (Some(ty), Some(register)) =
                    (self.inst.fields[field as usize].vector, operand.as_physical()) =>
            {
                let (lane, bits) =
                    if facet == Facet::Value { (self.lane, ty.bits()) } else { ((facet == Facet::High).into(), 128) };
                self.lacks_lane |= facet == Facet::Value && lane >= ty.count();
                let (index, shift) = State::place(self.machine, register.0.into(), lane % (256 / bits), bits);
                self.before.registers.get(index).map_or(0, |half| half >> shift)
            }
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
    fn in_lane(&mut self, term: TermId, lane: u32) -> u128 {
        (self.lane, self.lacks_lane) = (lane, false);
        let value = evaluate(self.model.terms().table(), term, self);
        if self.lacks_lane { self.arbitrary } else { value }
    }

    /// A NaN may be any other.
    fn loosened(&self, ty: Ty, lane: u128) -> u128 {
        let exponent = if ty.bits() == 32 { 0xff << 23 } else { 0x7ff << 52 };
        let is_nan = ty.is_float() && !self.inst.permutes && lane & mask(ty.bits() - 1) > exponent;
        if is_nan { exponent | self.arbitrary } else { lane }
    }
    /// `None` if it traps.
    fn predict(mut self) -> Option<State> {
        let (machine, model) = (self.machine, self.model);
        let (inst, operands, mut after) = (self.inst, self.operands, self.before.clone());
        after.flags = if inst.has("writes_flags") { self.arbitrary & machine.all_flags() } else { after.flags };
        inst.clobbers.iter().for_each(|&register| after.fill(machine, model, register, self.arbitrary));
        for &Output { field, value: term } in &inst.outputs {
            let (register, vector) = (usize::from(operands[field].as_physical()?.0), inst.fields[field].vector);
            after.fill(machine, model, register, self.arbitrary);
            for lane in 0..vector.map_or(1, Ty::count) {
                let value = self.in_lane(term, lane);
                match vector {
                    Some(ty) => after.set_lane(machine, register, lane, ty.bits(), self.loosened(ty, value)),
                    None => {
                        after.registers[register] =
                            if is_widened(machine, model, inst, field) { widen(value) } else { value }
                    }
                }
            }
        }
        let stored = inst.fields.iter().find_map(|field| field.vector).map_or(1, Ty::count);
        for (effect, lane) in inst
            .effect
            .iter()
            .filter(|it| matches!(&it.name[..], "store" | "update"))
            .flat_map(|it| (0..stored).map(move |lane| (it, lane)))
        {
            let size = model.terms().bits(effect.args[1]) as usize / 8;
            let offset = (self.in_lane(effect.args[0], 0) as u64 - MEMORY) as usize + lane as usize * size;
            after.memory[offset..][..size].copy_from_slice(&self.in_lane(effect.args[1], lane).to_le_bytes()[..size]);
        }
        let mut compute = |term| self.in_lane(term, 0);
        after.flags = inst.flags.map_or(after.flags, &mut compute);
        if let Some(effect) = inst.effect.as_ref().filter(|_| inst.has("terminator")) {
            let taken = if effect.name == "jump" { u128::from(CODE) + TAKEN as u128 } else { 1 };
            after.registers[3] ^= if compute(effect.args[0]) == taken { 0 } else { mask(64) };
        }
        (compute(inst.traps) == 0).then_some(after)
    }
}

fn choose_state(rng: &mut Rng, machine: &Machine, model: &Model, inst: &Inst, operands: &[Operand]) -> State {
    // A register in no class is the stack pointer or its like, which the C program leaves alone.
    let width = |register| {
        model.classes.iter().find(|class| class.registers.contains(&register)).map(|class| class.bits.min(128))
    };
    let halves = model.registers.len() - machine.wide_registers..model.registers.len();
    let mut state = State {
        registers: (0..model.registers.len())
            .chain(halves)
            .map(|index| rng.u128(..) & width(index).map_or(0, mask))
            .collect(),
        flags: rng.u128(..=machine.all_flags()),
        memory: [0; MEMORY_BYTES],
    };
    let (register, mut last) = (
        |index: usize| operands[index].as_physical().map(|it| usize::from(it.0)),
        if inst.has("indirect") { u128::from(CODE) + TAKEN as u128 } else { interesting(rng, 64) },
    );
    state.memory = std::array::from_fn(|index| (last >> (index % 8 * 8)) as u8);
    for (index, field) in inst.fields.iter().enumerate() {
        if let (Some(ty), Some(register)) = (field.vector.filter(|_| !field.is_def()), register(index)) {
            for lane in 0..ty.count() {
                last = if rng.u8(..4) == 0 { last } else { interesting(rng, ty.bits()) };
                // In qemu 7.2, a NaN in one lane spoils the conversion of the others.
                last &= if inst.name.starts_with("LanesToIntegers") { !(1 << (ty.bits() - 7)) } else { u128::MAX };
                state.set_lane(
                    machine,
                    register,
                    lane,
                    ty.bits(),
                    if ty.bits() == 128 && rng.bool() { rng.u128(..) } else { last },
                );
            }
        } else if let (FieldKind::Register { bits, role: Role::Use | Role::LateUse, .. }, Some(register)) =
            (field.kind, register(index))
        {
            last = if rng.u8(..4) == 0 { last } else { interesting(rng, bits) };
            state.registers[register] = match &field.name[..] {
                "p" => ACCESSED.into(),
                "target" => u128::from(CODE) + TAKEN as u128,
                "moved" => match operands[index + 1] {
                    Operand::Imm(_) if inst.name.contains("Moving") && inst.name.contains("post") => ACCESSED.into(),
                    Operand::Imm(step) => ACCESSED.wrapping_sub(step as u64).into(),
                    _ => unreachable!("its step comes next"),
                },
                _ if is_widened(machine, model, inst, index) => widen(last),
                _ => state.registers[register] & !mask(bits) | last & mask(bits),
            };
        }
    }
    if let Some(base) = inst.fields.iter().position(|field| field.name == "base") {
        let named = |name: &str| match inst.fields.iter().position(|it| it.name == name).map(|it| operands[it]) {
            Some(Operand::Imm(value)) => value as u64,
            _ => 0,
        };
        let index = register(base + 1).map_or(0, |index| state.registers[index] as u64);
        let index = [index, (index as u32).into(), index as i32 as u64][named("widening") as usize];
        state.registers[register(base).expect("it has a base")] =
            ACCESSED.wrapping_sub(index << named("scale")).wrapping_sub(named("offset")).into();
    }
    state
}

/// Those that have a meaning, unless it depends on what a linker does. The others are run by the programs in `tests/`.
fn can_run(inst: &Inst, features: u64) -> bool {
    let is_said = match inst.effect.as_ref().map(|effect| &effect.name[..]) {
        None => !inst.has("effect") && !inst.has("terminator"),
        Some(name) => matches!(name, "store" | "update" | "fence" | "branch" | "jump"),
    };
    is_said
        && (!inst.encoding.is_empty() || inst.has("branch"))
        && takes_symbol(inst).is_none()
        && !inst.has("call")
        // A frame's pairs move their base, which is the stack pointer, without a word of it in their meaning.
        && !(inst.name.contains("Pair<") && inst.has("effect"))
        // It would never end: in qemu 7.2, `stqcx.` always fails.
        && inst.name != "CompareExchangeQuad"
        && inst.features & !features == 0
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
    let target = dagr_targets::find(machine.triple).expect("it is known");
    let features = target.processor(machine.processor).expect("it is known").0.into();
    for (opcode, inst) in model.insts.iter().enumerate().filter(|(_, inst)| can_run(inst, features)) {
        // Each lane of a vector is a trial.
        let (count, tries) = (trials.len(), if inst.fields.iter().any(|it| it.vector.is_some()) { 40 } else { 160 });
        for _ in 0..tries {
            let operands = choose_operands(&mut rng, machine, &model, inst);
            let before = choose_state(&mut rng, machine, &model, inst, &operands);
            if let [Some(low), Some(high)] = [0, u128::MAX].map(|arbitrary| {
                Trial {
                    machine,
                    model: &model,
                    inst,
                    operands: &operands,
                    before: &before,
                    arbitrary,
                    lane: 0,
                    lacks_lane: false,
                }
                .predict()
            }) {
                let code = piece_of_code(&mut rng, machine, opcode, inst, &without_flags(inst, &operands));
                input.extend(code.into_iter().chain(before.to_bytes(machine)));
                trials.push((inst, operands, before, low, high));
            }
        }
        assert!(trials.len() > count + tries / 6, "{} nearly always traps", inst.name);
    }
    let scratch = tempfile::tempdir().expect("there is room");
    fs::write(scratch.path().join("before"), input).expect("there is room");
    let source = format!("{}/tests/instructions/{}.c", env!("CARGO_MANIFEST_DIR"), machine.name);
    succeed(machine.tool("gcc").args([&source, "-static", "-o", "run"]).current_dir(&scratch));
    succeed(Command::new(machine.runner[0]).args(&machine.runner[1..]).arg("./run").current_dir(&scratch));
    let size = 16 * (model.registers.len() + machine.wide_registers + 1) + MEMORY_BYTES;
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
        let halves = &model.registers[model.registers.len() - machine.wide_registers..];
        let is_scalar = inst.fields.iter().all(|field| field.vector.is_none());
        for (register, name) in model.registers.iter().chain(halves).enumerate() {
            let [found, low, high] = [&found, &low, &high].map(|state| state.registers[register]);
            let is_other_nan = is_scalar
                && name.starts_with(if machine.name == "aarch64" { &['v'][..] } else { &['x', 'f'] })
                && !inst.name.contains("Mask")
                && is_nan(found)
                && is_nan(low);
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

//! Checks what the descriptions say of each instruction: its bytes against GNU `as`, and its meaning against the
//! processor.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use dagr_describe::{FieldKind, Inst, Model, Role};
use dagr_formula::{Facet, Inputs, evaluate, mask, signed};
use dagr_ir::text::Outline;
use dagr_ir::{GlobalId, Module};
use dagr_machine::{Code, Encoder, Opcode, Operand, PReg, Reference, Symbol, Via};
use dagr_prove::interesting;
use dagr_targets::Backend;
use dagr_targets::x86_64::{X86_64, isa};
use fastrand::Rng;

/// Where `x86_64.c` keeps the memory that instructions touch.
const MEMORY: u64 = 0x1000_0000;
const MEMORY_BYTES: usize = 32;
/// The bits of the flags register, in the order that the descriptions give them.
const FLAG_BITS: [u32; 5] = [0, 2, 6, 7, 11];

/// For each field, a register or an immediate.
fn choose_operands(rng: &mut Rng, model: &Model, inst: &Inst) -> Vec<Operand> {
    let mut taken: Vec<_> = inst
        .fields
        .iter()
        .filter_map(|it| if let FieldKind::Register { fixed, .. } = it.kind { fixed } else { None })
        .collect();
    let mut operands = Vec::new();
    for (index, field) in inst.fields.iter().enumerate() {
        operands.push(match field.kind {
            FieldKind::Register { .. } if field.name == "index" && rng.bool() => Operand::None,
            FieldKind::Register { class, fixed, .. } => {
                let free: Vec<_> = model.classes[class].registers.iter().filter(|it| !taken.contains(it)).collect();
                let register = fixed.unwrap_or(*free[rng.usize(..free.len())]);
                taken.push(register);
                Operand::physical(PReg(register as u8), dagr_machine::Role::Use)
            }
            FieldKind::Immediate { .. } if field.name == "scale" && operands[index - 1] == Operand::None => {
                Operand::Imm(0)
            }
            // Selection never asks for an immediate that is wider than its operation.
            FieldKind::Immediate { is_signed: true, bits } => {
                let bits = if field.name == "i" { bits.min(own_width(inst)) } else { bits };
                Operand::Imm(signed(interesting(rng, bits), bits) as i64)
            }
            FieldKind::Immediate { bits, .. } => Operand::Imm(interesting(rng, bits) as i64),
            FieldKind::Block | FieldKind::Flags => Operand::None,
        });
    }
    for (index, field) in inst.fields.iter().enumerate() {
        if let FieldKind::Register { tied: Some(source), .. } = field.kind {
            operands[source] = operands[index];
        }
    }
    operands
}

fn own_width(inst: &Inst) -> u32 {
    [8, 16].into_iter().find(|bits| inst.name.contains(&format!("i{bits}>"))).unwrap_or(64)
}

fn without_flags(inst: &Inst, operands: &[Operand]) -> Vec<Operand> {
    inst.fields
        .iter()
        .zip(operands)
        .filter(|(field, _)| field.kind != FieldKind::Flags)
        .map(|(_, &operand)| operand)
        .collect()
}

fn encode(opcode: usize, operands: &[Operand]) -> Vec<u8> {
    let mut code = Code::default();
    X86_64::encode(Opcode(opcode as u16), operands, &mut code);
    code.bytes
}

/// A field that is not part of an address, and is always a symbol.
fn takes_symbol(inst: &Inst) -> Option<usize> {
    inst.fields.iter().position(|field| field.allows("symbol") && field.name != "offset")
}

fn succeed(command: &mut Command) {
    let output = command.output().expect("it is installed");
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{command:?} ended with {}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn encodings_are_those_of_the_assembler() {
    const STRIDE: usize = 32;
    let (model, mut rng) = (dagr_prove::load("x86_64").expect("it builds"), Rng::with_seed(1));
    let module = Outline::scan(b"@symbol = external global i8")
        .and_then(|it| Module::read(it, X86_64.data_layout()))
        .expect("it is valid");
    let (names, mut assembly, mut samples) = (
        dagr_emit::Names { module: &module, function: GlobalId::from_u32(0), has_long_branches: false },
        String::new(),
        Vec::new(),
    );
    for (opcode, inst) in model.insts.iter().enumerate().filter(|(_, inst)| !inst.encoding.is_empty()) {
        for _ in 0..if inst.fields.is_empty() { 1 } else { 60 } {
            let mut operands = choose_operands(&mut rng, &model, inst);
            let symbol = Operand::Symbol(Reference::new(Symbol::Global(0), Via::Direct));
            takes_symbol(inst).into_iter().for_each(|field| operands[field] = symbol);
            if let Some(base) = inst.fields.iter().position(|field| field.name == "base") {
                match rng.u8(..8) {
                    0 => operands[base] = Operand::physical(isa::RSP, dagr_machine::Role::Use),
                    1 => operands[base] = Operand::None,
                    2 => operands[base..base + 4].copy_from_slice(&[
                        Operand::None,
                        Operand::None,
                        Operand::Imm(0),
                        symbol,
                    ]),
                    _ => {}
                }
            }
            let (operands, mut text) = (without_flags(inst, &operands), String::new());
            (X86_64.format().print)(Opcode(opcode as u16), &operands, &names, &mut text).expect("strings grow");
            writeln!(assembly, "{text}\t.balign {STRIDE}, 0").expect("strings grow");
            samples.push((text, encode(opcode, &operands)));
        }
    }
    let scratch = tempfile::tempdir().expect("there is room");
    fs::write(scratch.path().join("all.s"), assembly).expect("there is room");
    succeed(Command::new("as").args(["all.s", "-o", "all.o"]).current_dir(&scratch));
    succeed(Command::new("objcopy").args(["-O", "binary", "-j", ".text", "all.o", "all.bin"]).current_dir(&scratch));
    let theirs = fs::read(scratch.path().join("all.bin")).expect("objcopy made it");
    assert_eq!(theirs.len(), STRIDE * samples.len());
    for ((text, mut ours), theirs) in samples.into_iter().zip(theirs.chunks(STRIDE)) {
        ours.resize(STRIDE, 0);
        assert!(ours == theirs, "{text}is   {ours:02x?}\nnot  {theirs:02x?}");
    }
}

/// As in `x86_64.c`.
#[derive(Clone, Debug, PartialEq)]
struct State {
    registers: [u128; 32],
    flags: u128,
    memory: [u8; MEMORY_BYTES],
}

impl State {
    const BYTES: usize = 33 * 16 + MEMORY_BYTES;

    fn to_bytes(&self) -> Vec<u8> {
        let flags: u128 = FLAG_BITS.iter().enumerate().map(|(index, bit)| (self.flags >> index & 1) << bit).sum();
        self.registers.iter().chain([&flags]).flat_map(|word| word.to_le_bytes()).chain(self.memory).collect()
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let word = |index: usize| u128::from_le_bytes(bytes.as_chunks().0[index]);
        let flags = FLAG_BITS.iter().enumerate().map(|(index, bit)| (word(32) >> bit & 1) << index).sum();
        Self { registers: std::array::from_fn(word), flags, memory: *bytes.last_chunk().expect("it is whole") }
    }
}

struct Trial<'a> {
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
            operand => operand.as_physical().map_or(0, |register| self.before.registers[usize::from(register.0)]),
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
    fn predict(mut self, model: &Model) -> Option<State> {
        let (inst, operands, mut after) = (self.inst, self.operands, self.before.clone());
        after.flags = if inst.has("writes_flags") { self.arbitrary & 31 } else { after.flags };
        let mut compute = |term| evaluate(model.terms().table(), term, &mut self);
        for &(field, term) in &inst.outputs {
            after.registers[usize::from(operands[field].as_physical()?.0)] = compute(term);
        }
        after.flags = inst.flags.map_or(after.flags, &mut compute);
        if let Some(effect) = &inst.effect {
            let (offset, size) =
                ((compute(effect.args[0]) as u64 - MEMORY) as usize, model.terms().bits(effect.args[1]) as usize / 8);
            after.memory[offset..][..size].copy_from_slice(&compute(effect.args[1]).to_le_bytes()[..size]);
        }
        (compute(inst.traps) == 0).then_some(after)
    }
}

fn choose_state(rng: &mut Rng, inst: &Inst, operands: &[Operand]) -> State {
    let mut state = State {
        registers: std::array::from_fn(|index| rng.u128(..) & mask(if index < 16 { 64 } else { 128 })),
        flags: rng.u128(..32),
        memory: [0; MEMORY_BYTES],
    };
    let (register, mut last) =
        (|index: usize| operands[index].as_physical().map(|it| usize::from(it.0)), interesting(rng, 64));
    state.memory = std::array::from_fn(|index| (last >> (index % 8 * 8)) as u8);
    for (index, field) in inst.fields.iter().enumerate() {
        if let (FieldKind::Register { bits, role: Role::Use, .. }, Some(register)) = (field.kind, register(index)) {
            last = if rng.u8(..4) == 0 { last } else { interesting(rng, bits) };
            state.registers[register] = state.registers[register] & !mask(bits) | last & mask(bits);
        }
    }
    if let Some(base) = inst.fields.iter().position(|field| field.name == "base")
        && let [Operand::Imm(scale), Operand::Imm(offset)] = operands[base + 2..base + 4]
    {
        let scaled = register(base + 1).map_or(0, |index| (state.registers[index] as u64) << scale);
        state.registers[register(base).expect("it has a base")] =
            (MEMORY + 8).wrapping_sub(scaled).wrapping_sub(offset as u64).into();
    }
    state.registers[usize::from(isa::RSP.0)] = 0;
    state
}

/// Those that compute something from registers and memory. The others are run by the programs in `tests/`.
fn can_run(model: &Model, inst: &Inst) -> bool {
    let has = |name: &str| match name {
        "popcnt" => is_x86_feature_detected!("popcnt"),
        "sse4_1" => is_x86_feature_detected!("sse4.1"),
        _ => is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("fma"),
    };
    !inst.encoding.is_empty()
        && !inst.has("terminator")
        && takes_symbol(inst).is_none()
        && inst.effect.as_ref().map_or(!inst.has("effect"), |effect| matches!(&effect.name[..], "store" | "update"))
        && model.features.iter().enumerate().all(|(bit, name)| inst.features >> bit & 1 == 0 || has(name))
}

#[test]
fn meanings_are_what_the_processor_does() {
    let (model, mut rng) = (dagr_prove::load("x86_64").expect("it builds"), Rng::with_seed(2));
    let (mut input, mut trials) = (Vec::new(), Vec::new());
    for (opcode, inst) in model.insts.iter().enumerate().filter(|(_, inst)| can_run(&model, inst)) {
        let count = trials.len();
        for _ in 0..200 {
            let operands = choose_operands(&mut rng, &model, inst);
            let before = choose_state(&mut rng, inst, &operands);
            if let [Some(low), Some(high)] = [0, u128::MAX]
                .map(|arbitrary| Trial { inst, operands: &operands, before: &before, arbitrary }.predict(&model))
            {
                let mut code = encode(opcode, &without_flags(inst, &operands));
                code.resize(32, 0xc3);
                input.extend(code.into_iter().chain(before.to_bytes()));
                trials.push((inst, operands, before, low, high));
            }
        }
        assert!(trials.len() > count + 50, "{} nearly always traps", inst.name);
    }
    let scratch = tempfile::tempdir().expect("there is room");
    fs::write(scratch.path().join("before"), input).expect("there is room");
    succeed(
        Command::new("gcc")
            .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/x86_64.c"), "-no-pie", "-o", "run"])
            .current_dir(&scratch),
    );
    succeed(Command::new(scratch.path().join("run")).current_dir(&scratch));
    let output = fs::read(scratch.path().join("after")).expect("it was written");
    assert_eq!(output.len(), State::BYTES * trials.len());
    for ((inst, operands, before, low, high), found) in
        trials.into_iter().zip(output.chunks(State::BYTES).map(State::from_bytes))
    {
        let agrees = |found: u128, low: u128, high: u128| (found ^ low) & !(low ^ high) == 0;
        let is_nan = |value: u128| {
            if inst.name.contains("f32") && !inst.name.contains("<f64") {
                f32::from_bits(value as u32).is_nan()
            } else {
                f64::from_bits(value as u64).is_nan()
            }
        };
        for (register, name) in model.registers.iter().enumerate() {
            let [found, low, high] = [&found, &low, &high].map(|state| state.registers[register]);
            let is_other_nan = register >= 16 && !inst.name.contains("Mask") && is_nan(found) && is_nan(low);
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

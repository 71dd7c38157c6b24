//! Each instruction's bytes are those that GNU `as` makes of its assembly.

use std::collections::BTreeMap;
use std::fs;

use dagr_ir::{GlobalId, Input};
use dagr_machine::{Opcode, Operand, Reference, Symbol, Via};
use dagr_targets::x86_64::isa;
use fastrand::Rng;

use crate::machine::Machine;
use crate::operands::{choose_operands, symbol_fields, without_flags};
use crate::{avx512, succeed};

const SAMPLES_PER_INSTRUCTION: usize = 24;
/// Each sample is padded to this size.
const SAMPLE_BYTES: usize = 32;

/// An instruction with random operands, as dagr prints it and as dagr encodes it.
struct Sample {
    text: String,
    bytes: Vec<u8>,
}

pub fn check(machine: &Machine) {
    let samples = samples(machine);
    let assembled = assemble(machine, &samples);
    assert_eq!(assembled.len(), SAMPLE_BYTES * samples.len());
    let mut wrong = BTreeMap::new();
    for (Sample { text, bytes }, expected) in samples.iter().zip(assembled.chunks(SAMPLE_BYTES)) {
        if bytes != expected {
            wrong.insert(text.split_whitespace().next(), format!("{text}is   {bytes:02x?}\nnot  {expected:02x?}\n"));
        }
    }
    assert!(wrong.is_empty(), "{}", String::from_iter(wrong.into_values()));
}

fn samples(machine: &Machine) -> Vec<Sample> {
    let target = dagr_targets::find(machine.triple).expect("it is known");
    let model = dagr_prove::load(machine.target).expect("it builds");
    // It is the only symbol that GNU `as` takes in the marked call of a TLS model.
    let input = Input::scan(b"@__tls_get_addr = external global i8").expect("it is valid");
    let module = input.read_declarations(target.data_layout).expect("it is valid");
    let names = target.object_format.names(&module, GlobalId::from_u32(0));
    let symbol = Operand::Symbol(Reference::new(Symbol::Global(0), Via::Direct));
    let mut rng = Rng::with_seed(1);
    let mut samples = Vec::new();
    for (opcode, inst) in model.insts.iter().enumerate() {
        // An entry point needs a function around it. The programs in `tests/` give it one.
        if inst.encoding.is_empty() || inst.name.contains("Entry") {
            continue;
        }
        if machine.missing_registers > 0 && !(machine.runs)(&model, inst) {
            continue;
        }
        let count = if inst.fields.is_empty() { 1 } else { SAMPLES_PER_INSTRUCTION };
        for _ in 0..count {
            let mut operands = choose_operands(&mut rng, machine, &model, inst);
            for field in symbol_fields(inst) {
                operands[field] = symbol;
            }
            if machine.target == "x86_64"
                && let Some(base) = inst.field_named("base")
            {
                vary_x86_address(&mut rng, &mut operands[base..base + 4], symbol);
            }
            let mut operands = without_flags(inst, &operands);
            if machine.name == "avx512" {
                avx512::decorate(&mut rng, &model, inst, &mut operands);
            }
            let mut text = String::new();
            (target.object_format.print)(Opcode(opcode as u16), &operands, &names, &mut text).expect("strings grow");
            let mut bytes = machine.encode(opcode, &operands);
            bytes.resize(SAMPLE_BYTES, 0);
            samples.push(Sample { text, bytes });
        }
    }
    samples
}

/// These kinds of address have encodings of their own: based on the stack pointer, without a base, and a symbol alone.
fn vary_x86_address(rng: &mut Rng, address: &mut [Operand], symbol: Operand) {
    match rng.u8(..8) {
        // EVEX counts a short displacement in units of the access.
        3 => address[3] = Operand::Imm(rng.i64(-130..130) << rng.u8(..7)),
        0 => address[0] = Operand::physical(isa::RSP, dagr_machine::Role::Use),
        1 => address[0] = Operand::None,
        2 => address.copy_from_slice(&[Operand::None, Operand::None, Operand::Imm(0), symbol]),
        _ => {}
    }
}

/// Returns the code that GNU `as` makes of the samples.
fn assemble(machine: &Machine, samples: &[Sample]) -> Vec<u8> {
    let target = dagr_targets::find(machine.triple).expect("it is known");
    let mut assembly = [target.object_format.preamble, target.object_format.instruction_sets[0]].concat();
    for (index, sample) in samples.iter().enumerate() {
        assembly += &format!("{}\t.org {}, 0\n", sample.text, SAMPLE_BYTES * (index + 1));
    }
    let scratch = tempfile::tempdir().expect("there is room");
    fs::write(scratch.path().join("all.s"), assembly).expect("there is room");
    succeed(machine.tool("as").args(["all.s", "-o", "all.o"]).current_dir(&scratch));
    succeed(machine.tool("objcopy").args(["-O", "binary", "-j", ".text", "all.o", "all.bin"]).current_dir(&scratch));
    fs::read(scratch.path().join("all.bin")).expect("objcopy made it")
}

//! Each instruction's bytes are those that GNU `as` makes of its assembly.

use std::fmt::Write;
use std::fs;

use dagr_ir::{DataLayout, GlobalId, Input};
use dagr_machine::{Opcode, Operand, Reference, Symbol, Via};
use dagr_targets::x86_64::isa;
use fastrand::Rng;

use crate::{MACHINES, Machine, choose_operands, succeed, takes_symbol, without_flags};

#[test]
fn encodings_are_those_of_the_assembler() {
    MACHINES.iter().for_each(check);
}

fn check(machine: &Machine) {
    let target = dagr_targets::find(machine.triple).expect("it is known");
    const STRIDE: usize = 32;
    let (model, mut rng) = (dagr_prove::load(machine.name).expect("it builds"), Rng::with_seed(1));
    let input = Input::scan(b"@symbol = external global i8").expect("it is valid");
    let module = input.read_declarations(DataLayout::LITTLE_ENDIAN_64).expect("it is valid");
    let (names, mut assembly, mut samples) = (
        dagr_emit::Names { module: &module, function: GlobalId::from_u32(0), max_bytes: 0, uses_local_aliases: false },
        [target.format().preamble, target.format().instruction_sets[0]].concat(),
        Vec::new(),
    );
    // An entry point needs a function around it. The programs in `tests/` give it one.
    for (opcode, inst) in
        model.insts.iter().enumerate().filter(|(_, inst)| !inst.encoding.is_empty() && !inst.name.contains("Entry"))
    {
        for _ in 0..if inst.fields.is_empty() { 1 } else { 40 } {
            let mut operands = choose_operands(&mut rng, machine, &model, inst);
            let symbol = Operand::Symbol(Reference::new(Symbol::Global(0), Via::Direct));
            takes_symbol(inst).into_iter().for_each(|field| operands[field] = symbol);
            if let Some(base) = inst.fields.iter().position(|field| field.name == "base" && machine.name == "x86_64") {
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
            (target.format().print)(Opcode(opcode as u16), &operands, &names, &mut text).expect("strings grow");
            writeln!(assembly, "{text}\t.org {}, 0", STRIDE * (samples.len() + 1)).expect("strings grow");
            samples.push((text, machine.encode(opcode, &operands)));
        }
    }
    let scratch = tempfile::tempdir().expect("there is room");
    fs::write(scratch.path().join("all.s"), assembly).expect("there is room");
    succeed(machine.tool("as").args(["all.s", "-o", "all.o"]).current_dir(&scratch));
    succeed(machine.tool("objcopy").args(["-O", "binary", "-j", ".text", "all.o", "all.bin"]).current_dir(&scratch));
    let theirs = fs::read(scratch.path().join("all.bin")).expect("objcopy made it");
    assert_eq!(theirs.len(), STRIDE * samples.len());
    for ((text, mut ours), theirs) in samples.into_iter().zip(theirs.chunks(STRIDE)) {
        ours.resize(STRIDE, 0);
        assert!(ours == theirs, "{text}is   {ours:02x?}\nnot  {theirs:02x?}");
    }
}

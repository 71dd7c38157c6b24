//! What the constraints of inline assembly mean.

use dagr_dag::{Constrained, Constrained::*, Ty};
use dagr_machine::PReg;

use super::isa::*;
use super::print::register_name;

#[rustfmt::skip]
const SETS: [&str; 30] = [
    "seta", "setae", "setb", "setbe", "setc", "sete", "setg", "setge", "setl", "setle", "setna", "setnae", "setnb",
    "setnbe", "setnc", "setne", "setng", "setnge", "setnl", "setnle", "setno", "setnp", "setns", "setnz", "seto", "setp",
    "sets", "setz", "setpe", "setpo",
];

pub(super) fn meaning(code: &str, ty: Ty) -> Option<Constrained> {
    let up_to = |greatest| Number(0, greatest, 1);
    Some(match code {
        "r" | "q" | "l" => Class(GPR),
        "R" => Class(LEGACY),
        "Q" => Class(LETTERED),
        "x" | "v" | "Yi" | "Yt" | "Y2" => Class(XMM),
        "Yz" => Register(XMM0),
        "a" => Register(RAX),
        "b" => Register(RBX),
        "c" => Register(RCX),
        "d" => Register(RDX),
        "S" => Register(RSI),
        "D" => Register(RDI),
        "I" => up_to(31),
        "J" => up_to(63),
        "K" => Number(-128, 127, 1),
        "L" => Number(0xff, 0xffff_ffff, 0xff),
        "M" => up_to(3),
        "N" => up_to(255),
        "O" => up_to(127),
        "e" => Number(i32::MIN.into(), i32::MAX.into(), 1),
        "Z" => up_to(u32::MAX.into()),
        _ => return named(&code.strip_prefix('{')?.strip_suffix('}')?.to_lowercase(), ty == Ty::VOID),
    })
}

fn named(name: &str, is_clobber: bool) -> Option<Constrained> {
    if let Some(condition) = name.strip_prefix("@cc") {
        return SETS.into_iter().find(|set| set[3..] == *condition).map(Condition);
    }
    // A clobber of any part of a register is one of the whole.
    let name = if is_clobber { name.replace("zmm", "xmm") } else { name.into() };
    let name = if is_clobber && matches!(&name[..], "ah" | "bh" | "ch" | "dh") { name.replace('h', "l") } else { name };
    let is_it = |&register: &PReg| [8, 16, 32, 64, 256].iter().any(|&bits| register_name(register, bits) == name);
    match (0..ISA.register_names.len() as u8).map(PReg).find(is_it) {
        Some(RSP) => is_clobber.then_some(Unused),
        Some(register) => Some(Register(register)),
        None => {
            let is_unused =
                ["dirflag", "fpsr", "fpcr", "flags", "eflags", "mxcsr", "st", "mm", "xmm", "ymm", "k", "tmm"]
                    .iter()
                    .any(|start| name.starts_with(start));
            (is_clobber && is_unused).then_some(Unused)
        }
    }
}

//! What the constraints of inline assembly mean.

use dagr_dag::{Constrained, Constrained::*, Ty};
use dagr_machine::PReg;

use super::isa::*;

pub(super) fn meaning(code: &str, ty: Ty) -> Option<Constrained> {
    Some(match code {
        "r" | "b" => Class(GPR),
        "f" | "d" => Class(FPR),
        "v" => Class(VR),
        "wa" | "wd" | "wf" | "wi" | "ws" | "ww" => Class(if ty == Ty::V128 { VR } else { FPR }),
        "Z" | "Y" | "Q" | "Zy" | "es" => Memory,
        "I" => Number(-0x8000, 0x7fff, 1),
        "J" => Number(0, 0xffff_0000, 0x1_0000),
        "K" => Number(0, 0xffff, 1),
        "L" => Number(-0x8000_0000, 0x7fff_0000, 0x1_0000),
        "M" => Number(32, i64::MAX, 1),
        "O" => Number(0, 0, 1),
        "P" => Number(-0x7fff, 0x8000, 1),
        _ => return named(&code.strip_prefix('{')?.strip_suffix('}')?.to_lowercase(), ty == Ty::VOID),
    })
}

fn named(name: &str, is_clobber: bool) -> Option<Constrained> {
    let (bank, digits) = name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
    Some(match (bank, digits.parse::<u8>().ok()) {
        ("r" | "x" | "", Some(0)) => Scratch(["mr 0, {}", "mr {}, 0"]),
        ("r" | "x" | "", Some(number @ (3..=12 | 14..=31))) => Register(PReg(number)),
        ("f" | "fr", Some(number @ ..32)) | ("vs", Some(number @ ..64)) => Register(PReg(F0.0 + number)),
        ("v", Some(number @ ..32)) => Register(PReg(V0.0 + number)),
        _ if !is_clobber => return None,
        ("lr", _) => Link,
        ("cr", Some(2..=4)) => SavedFlags,
        ("cr" | "ctr" | "xer" | "ca" | "fpscr" | "vscr", _) => Unused,
        _ => return None,
    })
}

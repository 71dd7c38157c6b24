//! What the constraints of inline assembly mean.

use dagr_dag::{Constrained, Constrained::*, Ty};
use dagr_machine::PReg;

use super::isa::*;

/// For each name of a condition, what makes a number of it.
macro_rules! conditions {
    ($($name:literal)*) => { [$((concat!("{@cc", $name, "}"), concat!("cset {}, ", $name))),*] };
}
const CONDITIONS: [(&str, &str); 16] =
    conditions!("eq" "ne" "hs" "cs" "lo" "cc" "mi" "pl" "vs" "vc" "hi" "ls" "ge" "lt" "gt" "le");

pub(super) fn meaning(code: &str, ty: Ty) -> Option<Constrained> {
    Some(match code {
        "r" => Class(GPR),
        "w" => Class(VEC),
        "x" => Class(LOW_VEC),
        "Q" | "Ump" => Memory,
        "I" => Number(0, 0xfff, 1),
        "J" => Number(-0xfff, 0, 1),
        // Of the patterns that logic takes, and of the numbers that one move makes, these are the plainest.
        "K" | "L" => Number(1, 4, 1),
        "M" | "N" => Number(0, 0xffff, 1),
        "Z" | "z" => Number(0, 0, 1),
        _ if let Some(found) = CONDITIONS.iter().find(|it| it.0 == code) => Condition(found.1),
        _ => return named(&code.strip_prefix('{')?.strip_suffix('}')?.to_lowercase(), ty == Ty::VOID),
    })
}

fn named(name: &str, is_clobber: bool) -> Option<Constrained> {
    let (bank, digits) = name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
    Some(match (bank, digits.parse::<u8>().ok()) {
        ("x" | "w" | "r", Some(number @ (..=15 | 17 | 19..=28))) => Register(PReg(number)),
        ("v" | "q" | "d" | "s" | "h" | "b" | "z", Some(number @ ..32)) => Register(PReg(V0.0 + number)),
        _ if !is_clobber => return None,
        ("lr", _) | ("x" | "w" | "r", Some(30)) => Link,
        ("x" | "w" | "r", Some(16 | 18)) | ("nzcv" | "fpcr" | "fpsr" | "ffr" | "p", _) => Unused,
        _ => return None,
    })
}

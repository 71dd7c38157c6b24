//! The constraints of inline assembly that ask for vector registers.

use dagr_dag::{Constrained, Constrained::*, Ty};
use dagr_machine::PReg;

use super::common::constraints;
use super::isa::*;
use crate::constraints::{register_in_braces, split_bank};

pub(super) fn meaning(code: &str, ty: Ty) -> Option<Constrained> {
    match code {
        // A scalar would have to be in the upper half, and a single in the format of a double.
        "v" if ty == Ty::V128 => Some(Class(VR)),
        "wa" | "wd" | "wf" | "wi" | "ws" | "ww" => Some(Class(if ty == Ty::V128 { VR } else { FPR })),
        _ => named_vector_register(code, ty).or_else(|| constraints::meaning(code, ty)),
    }
}

/// A clobber has the type `VOID`.
fn named_vector_register(code: &str, ty: Ty) -> Option<Constrained> {
    let name = register_in_braces(code)?;
    let (bank, digits) = split_bank(&name);
    match (bank, digits.parse::<u8>().ok()?, ty) {
        ("v", number @ ..32, Ty::VOID | Ty::V128) | ("vs", number @ 32..64, Ty::VOID | Ty::V128) => {
            Some(Register(PReg(V0.0 + number % 32)))
        }
        _ => None,
    }
}

//! Auto-upgrade: accepts the names and the signatures that intrinsics had in older versions of LLVM.

use crate::{Body, Inst, Intrinsic, Intrinsic::*, Span, Type};

/// The vendor's intrinsics that have given way to generic ones with the same operands, by how their names start.
#[rustfmt::skip]
const NOW_GENERIC: &[(&str, Intrinsic)] = &[
    ("pmaxs", SMax), ("pmaxu", UMax), ("pmins", SMin), ("pminu", UMin), ("pabs.", Abs), ("padds.", SAddSat),
    ("paddus.", UAddSat), ("psubs.", SSubSat), ("psubus.", USubSat), ("sqrt.p", Sqrt), ("vfmadd.p", Fma),
];

/// The intrinsic that once had this name, which is given without `llvm.`.
pub(crate) fn renamed(name: &[u8]) -> Option<Intrinsic> {
    match str::from_utf8(name).ok()?.split_once('.')? {
        ("experimental", rest) if rest.starts_with("vector.") || rest.starts_with("step") => {
            Intrinsic::from_name(format!("llvm.{}", rest.replacen("reduce.v2.", "reduce.", 1)).as_bytes())
        }
        ("x86", rest) => generic_equivalent(rest),
        ("invariant", rest) if rest.starts_with("group.barrier") => Some(Launder),
        ("dbg", "addr") => Some(DbgDeclare),
        _ => None,
    }
}

/// `name` is given without `llvm.x86.`.
fn generic_equivalent(name: &str) -> Option<Intrinsic> {
    let (extension, operation) = name.split_once('.')?;
    let has_plain_operands = match extension {
        "sse" | "sse2" | "sse41" | "avx" | "avx2" | "fma" => true,
        // The others are for MMX.
        "ssse3" => operation.ends_with(".128"),
        _ => false,
    };
    if !has_plain_operands {
        return None;
    }
    let &(_, intrinsic) = NOW_GENERIC.iter().find(|(prefix, _)| operation.starts_with(prefix))?;
    Some(intrinsic)
}

impl Body {
    /// Gives a call the arguments that have been added since, and takes away those that have been dropped.
    #[inline]
    pub(crate) fn upgrade_arguments(&mut self, intrinsic: Intrinsic, inst: &mut Inst) {
        /// Where the memory intrinsics had their alignment.
        const ALIGNMENT_ARGUMENT: usize = 3;
        /// The cache that `llvm.prefetch` filled before it had a choice.
        const DATA_CACHE: i64 = 1;

        let has_alignment = match (intrinsic, inst.operands.len() - 1) {
            (Memcpy | Memmove | Memset, 5) => true,
            (Abs | Ctlz | Cttz, 1) | (ObjectSize, 2 | 3) | (Prefetch, 3) => false,
            _ => return,
        };
        let mut operands = self.operands[inst.operands.range()].to_vec();
        if has_alignment {
            operands.remove(ALIGNMENT_ARGUMENT);
        }
        // The signature has a letter for the result, where the operands have the callee.
        while operands.len() < intrinsic.signature().len() {
            let (ty, default) = if intrinsic == Prefetch { (Type::I32, DATA_CACHE) } else { (Type::I1, 0) };
            operands.insert(operands.len() - 1, self.int(ty, default, inst.at));
        }
        inst.operands = Span::append(&mut self.operands, operands);
    }
}

//! The names and the signatures that intrinsics had in older versions of LLVM.

use crate::{Body, Inst, Intrinsic, Intrinsic::*, Span, Type};

/// The vendor's intrinsics that have given way to generic ones with the same operands, by how their names start.
#[rustfmt::skip]
const GENERIC: &[(&str, Intrinsic)] = &[
    ("pmaxs", SMax), ("pmaxu", UMax), ("pmins", SMin), ("pminu", UMin), ("pabs.", Abs), ("padds.", SAddSat),
    ("paddus.", UAddSat), ("psubs.", SSubSat), ("psubus.", USubSat), ("sqrt.p", Sqrt), ("vfmadd.p", Fma),
];

/// `name` is without `llvm.`.
pub(crate) fn renamed(name: &[u8]) -> Option<Intrinsic> {
    let name = str::from_utf8(name).ok()?;
    if let Some(rest) =
        name.strip_prefix("experimental.").filter(|it| it.starts_with("vector.") || it.starts_with("step"))
    {
        return Intrinsic::from_name(format!("llvm.{}", rest.replacen("reduce.v2.", "reduce.", 1)).as_bytes());
    }
    match name.split_once('.')? {
        ("x86", rest) => {
            let (family, rest) = rest.split_once('.')?;
            let is_plain = matches!(family, "sse" | "sse2" | "sse41" | "avx" | "avx2" | "fma")
                || family == "ssse3" && rest.ends_with(".128");
            GENERIC.iter().find(|entry| is_plain && rest.starts_with(entry.0)).map(|entry| entry.1)
        }
        ("invariant", rest) if rest.starts_with("group.barrier") => Some(Launder),
        ("dbg", "addr") => Some(DbgDeclare),
        _ => None,
    }
}

impl Body {
    /// Gives a call the arguments that have been added since, and takes away those that have been dropped.
    #[inline]
    pub(crate) fn upgrade(&mut self, intrinsic: Intrinsic, inst: &mut Inst) {
        let mut operands = match (intrinsic, inst.operands.len() - 1) {
            (Memcpy | Memmove | Memset, 5) | (Abs | Ctlz | Cttz, 1) | (ObjectSize, 2 | 3) | (Prefetch, 3) => {
                self.operands[inst.operands.range()].to_vec()
            }
            _ => return,
        };
        if operands.len() == 6 {
            operands.remove(3);
        }
        while operands.len() < intrinsic.signature().len() {
            let (ty, number) = if intrinsic == Prefetch { (Type::I32, 1) } else { (Type::I1, 0) };
            operands.insert(operands.len() - 1, self.int(ty, number, inst.at));
        }
        inst.operands = Span::append(&mut self.operands, operands);
    }
}

//! How C passes structs: by the classes of their eightbytes, and in registers only if all of one fits there.

use dagr_ir::{Type, Types};

use crate::aggregates::{Passing, leaves};

const EIGHTBYTE: u64 = 8;

/// Counts of registers.
#[derive(Clone, Copy)]
struct Registers {
    general: usize,
    vector: usize,
}

impl Registers {
    fn needed_by(parts: impl Iterator<Item = Type>) -> Self {
        let mut needed = Self { general: 0, vector: 0 };
        for ty in parts.filter(|&ty| ty != Type::X86_FP80 && ty != Type::VOID) {
            if ty.is_vector() || ty.is_float() {
                needed.vector += 1;
            } else {
                needed.general += ty.bits().div_ceil(64).max(1) as usize;
            }
        }
        needed
    }

    /// Takes all or none.
    fn take(&mut self, needed: Self) -> bool {
        let fits = needed.general <= self.general && needed.vector <= self.vector;
        if fits {
            *self = Self { general: self.general - needed.general, vector: self.vector - needed.vector };
        }
        fits
    }
}

pub(super) fn classify(types: &Types, result: Type, arguments: &[Type]) -> Result<Vec<Passing>, &'static str> {
    let result = if result.is_compound() {
        parts(types, result)?.map_or(Passing::Indirect, Passing::Coerced)
    } else {
        Passing::Direct
    };
    let mut free = Registers { general: if result == Passing::Indirect { 5 } else { 6 }, vector: 8 };
    let mut passings = vec![result];
    for &ty in arguments {
        if !ty.is_compound() {
            free.take(Registers::needed_by([ty].into_iter()));
            passings.push(Passing::Direct);
            continue;
        }
        let parts = parts(types, ty)?.filter(|parts| parts.iter().all(|&(part, _)| part != Type::X86_FP80));
        passings.push(match parts {
            Some(parts) if free.take(Registers::needed_by(parts.iter().map(|&(part, _)| part))) => {
                Passing::Coerced(parts)
            }
            _ => Passing::OnStack,
        });
    }
    Ok(passings)
}

/// `None` for an aggregate of the class MEMORY.
fn parts(types: &Types, ty: Type) -> Result<Option<Vec<(Type, u64)>>, &'static str> {
    let size = types.size(ty);
    let Some(leaves) = leaves(types, ty, 8 * EIGHTBYTE) else { return Ok(None) };
    if leaves.iter().any(|&(leaf, offset)| offset % types.natural_align(leaf).bytes() != 0) {
        return Ok(None);
    }
    Ok(match leaves[..] {
        [(leaf, _)] if leaf.is_vector() && size > 2 * EIGHTBYTE => {
            return Err("passing a struct of one wide vector, whose place depends on the processor,");
        }
        _ if size > 2 * EIGHTBYTE => None,
        [(leaf, _)] if size > EIGHTBYTE && (leaf.is_vector() || leaf.is_float()) => Some(leaves),
        _ => Some((0..size.div_ceil(EIGHTBYTE)).map(|index| eightbyte(types, &leaves, index * EIGHTBYTE)).collect()),
    })
}

fn eightbyte(types: &Types, leaves: &[(Type, u64)], start: u64) -> (Type, u64) {
    let overlaps = |&&(leaf, offset): &&(Type, u64)| offset < start + EIGHTBYTE && start < offset + types.size(leaf);
    let is_sse =
        |&&(leaf, _): &&(Type, u64)| if leaf.is_vector() { types.size(leaf) == EIGHTBYTE } else { leaf.is_float() };
    let inside = Vec::from_iter(leaves.iter().filter(overlaps));
    let ty = match inside[..] {
        [&(only, offset)] if offset == start && !only.is_vector() && (4..=EIGHTBYTE).contains(&types.size(only)) => {
            only
        }
        _ if inside.iter().all(is_sse) => Type::DOUBLE,
        _ => Type::I64,
    };
    (ty, start)
}

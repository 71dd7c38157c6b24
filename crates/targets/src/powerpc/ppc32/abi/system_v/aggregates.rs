//! How C passes structs: always in memory.

use dagr_ir::Type;

use crate::aggregates::Passing;

pub(super) fn classify(result: Type, arguments: &[Type]) -> Vec<Passing> {
    let in_memory = |ty: Type, passing| if ty.is_compound() { passing } else { Passing::Direct };
    [in_memory(result, Passing::Indirect)]
        .into_iter()
        .chain(arguments.iter().map(|&ty| in_memory(ty, Passing::OnStack)))
        .collect()
}

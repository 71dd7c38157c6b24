//! How C passes structs.

use dagr_ir::{Type, Types};

use crate::aggregates::{Passing, coerced_to_array, coerced_to_words, homogeneous};

const MAX_HOMOGENEOUS_REGISTERS: u64 = 8;
const MAX_RESULT_BYTES: u64 = 16;
/// A larger argument never fits in the registers.
const MAX_ARGUMENT_BYTES: u64 = 64;

pub(super) fn classify(types: &Types, result: Type, arguments: &[Type]) -> Vec<Passing> {
    let result = in_registers(types, result, MAX_RESULT_BYTES).unwrap_or(Passing::Indirect);
    let arguments = arguments.iter().map(|&ty| in_registers(types, ty, MAX_ARGUMENT_BYTES).unwrap_or(Passing::OnStack));
    [result].into_iter().chain(arguments).collect()
}

fn in_registers(types: &Types, ty: Type, max_bytes: u64) -> Option<Passing> {
    if !ty.is_compound() {
        return Some(Passing::Direct);
    }
    if let Some((member, count)) = homogeneous(types, ty, &[16])
        && count * if member == Type::PPC_FP128 { 2 } else { 1 } <= MAX_HOMOGENEOUS_REGISTERS
    {
        return Some(coerced_to_array(types, member, count));
    }
    (types.size(ty) <= max_bytes).then(|| coerced_to_words(types, ty))
}

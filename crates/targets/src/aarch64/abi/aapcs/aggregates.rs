//! How C passes structs, which is the same for arguments and for results.

use dagr_ir::{Type, Types};

use crate::aggregates::{Passing, coerced_to_array, coerced_to_words, homogeneous};

const MAX_HOMOGENEOUS_MEMBERS: u64 = 4;
const MAX_BYTES_IN_REGISTERS: u64 = 16;

pub(super) fn classify(types: &Types, ty: Type) -> Passing {
    match homogeneous(types, ty, &[8, 16]) {
        _ if !ty.is_compound() => Passing::Direct,
        Some((member, count)) if count <= MAX_HOMOGENEOUS_MEMBERS => coerced_to_array(types, member, count),
        // An array would not skip an odd register.
        _ if types.size(ty) == MAX_BYTES_IN_REGISTERS && types.natural_align(ty).bytes() == MAX_BYTES_IN_REGISTERS => {
            Passing::Coerced(vec![(Type::I128, 0)])
        }
        _ if types.size(ty) <= MAX_BYTES_IN_REGISTERS => coerced_to_words(types, ty),
        _ => Passing::Indirect,
    }
}

//! How C passes structs. In IR that is left to a front end, so this serves the builder and no pass.

use dagr_ir::{Compound, Type, Types};

/// How an argument or a result travels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passing {
    /// It is no aggregate.
    Direct,
    /// As values of these types, each from an offset. They may reach past its end, up to a multiple of 16 bytes.
    Coerced(Vec<(Type, u64)>),
    /// As a `byval` argument.
    OnStack,
    /// As a pointer to memory that the caller provides.
    Indirect,
}

/// The scalars and vectors of an aggregate, each with its offset. `None` if it has more than `max_bytes`.
pub(crate) fn leaves(types: &Types, ty: Type, max_bytes: u64) -> Option<Vec<(Type, u64)>> {
    if types.size(ty) > max_bytes {
        return None;
    }
    let mut leaves = Vec::new();
    let mut pending = vec![(ty, 0)];
    while let Some((ty, start)) = pending.pop() {
        if !ty.is_compound() {
            leaves.push((ty, start));
        } else if types.size(ty) > 0 {
            let members = (0..types.member_count(ty)?).rev().filter_map(|index| types.member(ty, index));
            pending.extend(members.map(|(member, offset)| (member, start + offset)));
        }
    }
    Some(leaves)
}

/// The type and the number of the members of an aggregate that has only floats of one type, or vectors of one size.
pub(crate) fn homogeneous(types: &Types, ty: Type, vector_sizes: &[u64]) -> Option<(Type, u64)> {
    const MAX_BYTES: u64 = 128;
    let leaves = leaves(types, ty, MAX_BYTES)?;
    let &(first, _) = leaves.first()?;
    let is_alike = |&(leaf, _): &(Type, u64)| match leaf.is_vector() {
        true => first.is_vector() && types.size(leaf) == types.size(first) && vector_sizes.contains(&types.size(leaf)),
        false => leaf == first && leaf.is_float(),
    };
    leaves.iter().all(is_alike).then_some((first, leaves.len() as u64))
}

/// As one array.
pub(crate) fn coerced_to_array(types: &Types, element: Type, length: u64) -> Passing {
    Passing::Coerced(vec![(types.intern(Compound::Array { element, length }), 0)])
}

/// In general registers, of which the first is an even one if the aggregate is aligned to two.
pub(crate) fn coerced_to_words(types: &Types, ty: Type) -> Passing {
    let word = if types.natural_align(ty).bytes() >= 16 { Type::I128 } else { Type::I64 };
    match types.size(ty).div_ceil(types.size(word)) {
        0 => Passing::Coerced(Vec::new()),
        count => coerced_to_array(types, word, count),
    }
}

//! Type-based alias analysis: two accesses cannot overlap if the source language's types rule it out.
//!
//! A tag names a base type and an offset in it. Stepping into the field at that offset, and from a scalar type to the
//! more general one that it names, leads to a root. Two accesses may alias if one's path passes the start of the
//! other's.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Member, MetadataSource};
use crate::{MAX_NESTING, NodeId, Result};

/// An offset in a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    /// A hash of the type's name and of its fields' offsets, since equal nodes are one type wherever they are written.
    /// To take two types for one only makes more accesses alias.
    ty: u64,
    offset: i64,
}

/// From the base type of a tag to the root.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct AccessPath(Box<[Step]>);

impl AccessPath {
    /// `None` for a tag in any other format than the one that clang writes by default.
    pub(super) fn read<'a>(source: &mut impl MetadataSource<'a>, tag: NodeId) -> Result<Option<Self>> {
        let [Member::Node(mut node), Member::Node(_), Member::Int(mut offset), ..] = source.members(tag)?[..] else {
            return Ok(None);
        };
        let mut steps = Vec::new();
        for _ in 0..MAX_NESTING {
            let members = source.members(node)?;
            let Some((Member::Text(name), fields)) = members.split_first() else { break };
            let mut hasher = DefaultHasher::new();
            name.hash(&mut hasher);
            let mut inner = None;
            for field in fields.chunks(2) {
                let (ty, start) = match *field {
                    [Member::Node(ty), Member::Int(start)] => (ty, start),
                    [Member::Node(parent)] => (parent, 0),
                    _ => return Ok(None),
                };
                start.hash(&mut hasher);
                if start <= offset {
                    inner = Some((ty, offset.wrapping_sub(start)));
                }
            }
            steps.push(Step { ty: hasher.finish(), offset });
            match inner {
                Some(inner) => (node, offset) = inner,
                None if fields.is_empty() && offset == 0 => return Ok(Some(Self(steps.into()))),
                None => break,
            }
        }
        Ok(None)
    }

    pub(super) fn may_alias(&self, other: &Self) -> bool {
        let have_same_root = self.0.last() == other.0.last();
        !have_same_root || self.0.contains(&other.0[0]) || other.0.contains(&self.0[0])
    }
}

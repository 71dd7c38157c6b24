//! Type-based alias analysis: two accesses cannot overlap if the source language's types rule it out.
//!
//! A tag names a base type and an offset in it. Stepping into the field at that offset, and from a scalar type to the
//! more general one that it names, leads to a root. Two accesses may alias if one's path passes the start of the other's.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU32;

use super::{HintsId, Member, MetadataSource};
use crate::{MAX_NESTING, Module, NodeId, Result};

/// An interned access tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TbaaTag(NonZeroU32);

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
    fn read<'a>(source: &mut impl MetadataSource<'a>, tag: NodeId) -> Result<Option<Self>> {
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

    fn may_alias(&self, other: &Self) -> bool {
        let have_same_root = self.0.last() == other.0.last();
        !have_same_root || self.0.contains(&other.0[0]) || other.0.contains(&self.0[0])
    }
}

impl Module<'_> {
    pub(super) fn read_tag<'a>(&self, source: &mut impl MetadataSource<'a>, tag: NodeId) -> Result<Option<TbaaTag>> {
        Ok(AccessPath::read(source, tag)?.map(|path| TbaaTag(self.hint_tables().tags.intern(path))))
    }

    /// Whether two accesses with these hints may overlap, as far as their types tell.
    #[inline]
    pub fn tbaa_may_alias(&self, a: HintsId, b: HintsId) -> bool {
        let (Some(a), Some(b)) = (self.hints(a).tbaa, self.hints(b).tbaa) else { return true };
        let tags = &self.hint_tables().tags;
        a == b || tags.get(a.0).may_alias(tags.get(b.0))
    }
}

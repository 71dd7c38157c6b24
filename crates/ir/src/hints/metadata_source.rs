//! What a reader supplies for hints to be decoded from metadata.

use rustc_hash::FxHashMap;

use crate::{Bytes, HintsId, NodeId, Result, Type};

/// The kinds of attachment that are hints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum HintKind {
    Tbaa,
    Range,
    NonNull,
    NoUndef,
    Dereferenceable,
    InvariantLoad,
    Loop,
}

impl HintKind {
    #[inline]
    pub fn named(kind: &[u8]) -> Option<Self> {
        Some(match kind {
            b"tbaa" => Self::Tbaa,
            b"range" => Self::Range,
            b"nonnull" => Self::NonNull,
            b"noundef" => Self::NoUndef,
            b"dereferenceable" => Self::Dereferenceable,
            b"invariant.load" => Self::InvariantLoad,
            b"llvm.loop" => Self::Loop,
            _ => return None,
        })
    }
}

/// A member of a tuple.
pub(crate) enum Member<'a> {
    Node(NodeId),
    Text(Bytes<'a>),
    Int(i64),
    Other,
}

/// What both readers know of metadata.
pub(crate) trait MetadataSource<'a> {
    /// Empty unless the node is a tuple.
    fn members(&mut self, node: NodeId) -> Result<Vec<Member<'a>>>;

    fn cache(&mut self) -> &mut HintCache;
}

/// For some hints, an attachment and the type of its instruction: the hints that they make together.
pub(crate) type HintCache = FxHashMap<(HintsId, HintKind, NodeId, Type), HintsId>;

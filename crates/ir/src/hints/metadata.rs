//! Decodes the metadata of an instruction into its hints, for both readers. What is malformed gives no hint.

use super::{HintKind, Member, MetadataSource};
use crate::{FactFlags, HintsId, LoopHints, Module, NodeId, RangeId, Result, Type};

impl Module<'_> {
    /// Adds an attachment to the hints of an instruction of type `ty`.
    pub(crate) fn add_hint<'a>(
        &self,
        source: &mut impl MetadataSource<'a>,
        before: HintsId,
        kind: HintKind,
        node: NodeId,
        ty: Type,
    ) -> Result<HintsId> {
        // Only a range depends on the type.
        let key = (before, kind, node, if kind == HintKind::Range { ty } else { Type::VOID });
        if let Some(&known) = source.cache().get(&key) {
            return Ok(known);
        }
        let mut hints = *self.hints(before);
        match kind {
            HintKind::Tbaa => hints.tbaa = self.read_tag(source, node)?,
            HintKind::Range => hints.facts.range = self.enclosing_range(&source.members(node)?, ty),
            HintKind::NonNull => hints.facts.flags |= FactFlags::NON_NULL,
            HintKind::NoUndef => hints.facts.flags |= FactFlags::NO_UNDEF,
            HintKind::Dereferenceable => {
                if let [Member::Int(bytes)] = source.members(node)?[..] {
                    hints.facts.add_dereferenceable(bytes as u64);
                }
            }
            HintKind::InvariantLoad => hints.is_invariant = true,
            HintKind::Loop => hints.loop_hints = read_loop_hints(source, node)?,
        }
        let id = self.intern_hints(hints);
        source.cache().insert(key, id);
        Ok(id)
    }

    /// `!range` lists disjoint ranges in order, so one from the first start to the last end holds them all.
    fn enclosing_range(&self, ends: &[Member], ty: Type) -> Option<RangeId> {
        match *ends {
            [Member::Int(start), .., Member::Int(end)] if ty.is_scalar_int() => {
                self.intern_range(ty.bits(), start, end)
            }
            _ => None,
        }
    }
}

fn read_loop_hints<'a>(source: &mut impl MetadataSource<'a>, node: NodeId) -> Result<LoopHints> {
    let mut hints = LoopHints::default();
    // The first member is the node itself.
    for member in source.members(node)?.into_iter().skip(1) {
        let Member::Node(property) = member else { continue };
        let property = source.members(property)?;
        let (name, number) = match &property[..] {
            [Member::Text(name)] => (name, 0),
            [Member::Text(name), Member::Int(number)] => (name, *number as u32),
            _ => continue,
        };
        match &name[..] {
            b"llvm.loop.mustprogress" => hints.must_progress = true,
            b"llvm.loop.unroll.disable" => hints.unroll = Some(false),
            b"llvm.loop.unroll.enable" | b"llvm.loop.unroll.full" => hints.unroll = Some(true),
            b"llvm.loop.unroll.count" => hints.unroll_count = number,
            b"llvm.loop.vectorize.enable" => hints.vectorize = Some(number != 0),
            b"llvm.loop.vectorize.width" => hints.vector_width = number,
            b"llvm.loop.interleave.count" => hints.interleave_count = number,
            b"llvm.loop.isvectorized" if number != 0 => hints.vectorize = Some(false),
            _ => {}
        }
    }
    Ok(hints)
}

//! Interns hints in a module, and answers questions about them.

use std::sync::Arc;

use super::attributes::RangeId;
use super::instruction::{HintsId, NO_HINTS, TbaaTag};
use super::metadata_source::MetadataSource;
use super::tables::{HintTables, HintsEntry};
use super::tbaa::AccessPath;
use crate::{Hints, IntRange, Module, NodeId, Result};

impl Module<'_> {
    #[inline]
    fn hint_tables(&self) -> &HintTables {
        self.hint_tables.get_or_init(Arc::default)
    }

    #[inline]
    pub fn hints(&self, id: HintsId) -> &Hints {
        match id.0 {
            Some(number) => &self.hint_tables().hints.get(number).hints,
            None => &NO_HINTS,
        }
    }

    pub fn intern_hints(&self, hints: Hints) -> HintsId {
        if hints == NO_HINTS {
            return HintsId::NONE;
        }
        let only_tag = Hints { tbaa: hints.tbaa, ..NO_HINTS };
        let only_tag = if only_tag == hints { None } else { Some(self.intern_hints(only_tag)) };
        HintsId(Some(self.hint_tables().hints.intern(HintsEntry { hints, only_tag })))
    }

    /// What still holds for an access that is moved to where it may not have run.
    #[inline]
    pub fn without_facts(&self, id: HintsId) -> HintsId {
        id.0.and_then(|number| self.hint_tables().hints.get(number).only_tag).unwrap_or(id)
    }

    /// What holds for one access that stands for two.
    #[inline]
    pub fn common_hints(&self, a: HintsId, b: HintsId) -> HintsId {
        if a == b {
            return a;
        }
        let only_tag = self.without_facts(a);
        if only_tag == self.without_facts(b) { only_tag } else { HintsId::NONE }
    }

    #[inline]
    pub fn range(&self, id: RangeId) -> IntRange {
        *self.hint_tables().ranges.get(id.0)
    }

    /// `None` for integers of more than 64 bits, and for a range that is empty or full.
    pub fn intern_range(&self, bits: u32, start: i64, end: i64) -> Option<RangeId> {
        let mask = u64::MAX.checked_shr(u64::BITS.checked_sub(bits)?)?;
        let range = IntRange { start: start as u64 & mask, end: end as u64 & mask };
        if range.start == range.end { None } else { Some(RangeId(self.hint_tables().ranges.intern(range))) }
    }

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

//! Section groups: one for each comdat, so that the linker keeps or drops its sections together.

use super::contents::{Group, SectionId, SymbolAttributes, SymbolSection};
use super::writer::Writer;

impl Writer<'_> {
    /// No section may be added to a group afterwards.
    pub(super) fn add_groups(&mut self) {
        let mut members: Vec<(u32, SectionId)> =
            self.sections.iter().filter_map(|(section, &id)| Some((section.group?, id))).collect();
        members.sort_unstable();
        let mut groups: Vec<_> = members.chunk_by(|(a, _), (b, _)| a == b).collect();
        groups.sort_unstable_by_key(|group| group[0].1);

        let module_comdats = &self.module.comdats;
        let imported_comdats = std::mem::take(&mut self.imported_comdats);
        for group in groups {
            let (index, first_section) = group[0];
            let comdat = match module_comdats.get(index as usize) {
                Some(comdat) => comdat,
                None => &imported_comdats[index as usize - module_comdats.len()],
            };
            let signature = match self.global_named(&comdat.name) {
                Some(id) => self.global_symbol(id),
                None => {
                    let section = SymbolSection::Section(first_section);
                    self.contents.add_symbol(&comdat.name, section, 0, SymbolAttributes::default())
                }
            };
            let members = group.iter().map(|&(_, section)| section).collect();
            self.contents.groups.push(Group { signature, deduplicates: comdat.deduplicates, members });
        }
    }
}

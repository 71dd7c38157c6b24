//! Section groups: one for each comdat, so that the linker keeps or drops its sections together.

use object::ComdatKind;
use object::write::{Comdat, SectionId, SymbolSection};

use super::writer::{SymbolAttributes, Writer};

impl Writer<'_> {
    /// Returns, for each group in order, whether the linker keeps only one of its name. No section may be added to a
    /// group afterwards.
    pub(super) fn add_groups(&mut self) -> Vec<bool> {
        let mut members: Vec<(u32, SectionId)> =
            self.sections.iter().filter_map(|(section, &id)| Some((section.group?, id))).collect();
        members.sort_unstable();
        let mut groups: Vec<_> = members.chunk_by(|(a, _), (b, _)| a == b).collect();
        groups.sort_unstable_by_key(|group| group[0].1);

        let module_comdats = &self.module.comdats;
        let imported_comdats = std::mem::take(&mut self.imported_comdats);
        let mut deduplicates = Vec::new();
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
                    self.add_symbol(comdat.name.to_vec(), section, 0, SymbolAttributes::default())
                }
            };
            let sections = group.iter().map(|&(_, section)| section).collect();
            self.object.add_comdat(Comdat { kind: ComdatKind::Any, symbol: signature, sections });
            deduplicates.push(comdat.deduplicates);
        }
        deduplicates
    }
}

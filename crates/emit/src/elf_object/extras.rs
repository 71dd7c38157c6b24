//! The sections that the program does not load: debug information, and the list of addresses that matter.

use cranelift_entity::EntityRef;
use dagr_debug::{Fixup, FixupTarget};
use dagr_ir::{GlobalId, Linkage, Result};
use dagr_machine::{Symbol, Via};
use object::elf;
use rustc_hash::FxHashSet;

use super::{Spot, Writer};
use crate::names::symbol_name;
use crate::sections::{Kind, SHT_LLVM_ADDRSIG, Section};
use crate::{DebugFunctions, Definition};

/// Each entry of the list is a symbol's number, padded to this many bytes because it is known so late.
pub(super) const ENTRY_BYTES: usize = 4;

impl Writer<'_> {
    pub(super) fn debug_info(&mut self, routines: &mut DebugFunctions) -> Result<()> {
        // Only the assembler knows where the instructions of these have gone.
        for (id, routine) in
            routines.iter_mut().filter(|it| matches!(self.definitions[it.0.index()], Definition::Assembly(_)))
        {
            let start = self.spots[id.index()].map_or(0, |spot| spot.offset);
            let place = |position: &mut u32| {
                let found = self.positions.get(&(id.as_u32(), *position / 2)).map_or(0, |it| it.saturating_sub(start));
                *position = 2 * found as u32 + *position % 2;
            };
            routine.positions().for_each(place);
            routine.rows.iter_mut().for_each(|row| place(&mut row.position));
        }
        let sections = self.context.dwarf(routines, false)?.sections;
        let spots: Vec<_> =
            sections.iter().map(|it| (it.name, self.append(Section::of_debug_info(it.name), &it.bytes, 1))).collect();
        let format = self.context.format;
        for (section, &(_, spot)) in sections.iter().zip(&spots) {
            for &Fixup { offset, size, target, mut addend } in &section.fixups {
                let mut kind = format.absolute[size.ilog2() as usize].expect("every target has these");
                let target = match (target, format.thread_offset) {
                    (FixupTarget::Section(name), _) => {
                        self.by_section(spots.iter().find(|it| it.0 == name).map_or(spot, |it| it.1))
                    }
                    (FixupTarget::ThreadLocal(id), Some((relocation, _, bias))) => {
                        (kind, addend) = (relocation, bias);
                        (self.symbol(id), 0)
                    }
                    // By its section, it is this copy that is meant, and not the one that the linker prefers.
                    (FixupTarget::Global(id) | FixupTarget::ThreadLocal(id) | FixupTarget::Label(id, _), _) => {
                        match self.spots[id.index()].filter(|it: &Spot| !self.merged.contains(&it.section)) {
                            Some(place) => self.by_section(place),
                            None => self.resolve(Symbol::Global(id.as_u32()), Via::Direct),
                        }
                    }
                };
                self.relocate(spot, offset as u64, kind, target, addend);
            }
        }
        Ok(())
    }

    /// Makes room for the list, and gives the names that belong in it.
    pub(super) fn list_compared(&mut self) -> FxHashSet<Vec<u8>> {
        let globals = &self.context.module.globals;
        let is_listed = |&id: &GlobalId| {
            let is_anonymous = globals[id].linkage == Linkage::Private && self.spots[id.index()].is_some();
            globals[id].is_address_significant && (self.symbols[id.index()].is_some() || is_anonymous)
        };
        let listed: Vec<_> = globals.keys().filter(is_listed).collect();
        listed.iter().for_each(|&id| _ = self.symbol(id));
        let section = Section::shared(".llvm_addrsig", Kind::Other(SHT_LLVM_ADDRSIG, elf::SHF_EXCLUDE));
        self.append(section, &vec![0; ENTRY_BYTES * listed.len()], 1);
        listed.into_iter().map(|id| symbol_name(&globals[id]).into_owned()).collect()
    }
}

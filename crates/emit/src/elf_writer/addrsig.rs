//! The address-significance table, `.llvm_addrsig`. It lists the symbols whose addresses may be compared, so that the
//! linker's identical code folding can merge the others.

use cranelift_entity::EntityRef;
use dagr_ir::Linkage;
use object::elf;
use rustc_hash::FxHashSet;

use super::writer::Writer;
use crate::sections::{SHT_LLVM_ADDRSIG, Section, SectionKind};
use crate::symbols::symbol_name;

/// An entry is a symbol's index in LEB128. It is padded to this size because it is known only once the file is written.
pub(super) const ENTRY_BYTES: usize = 4;

impl Writer<'_> {
    /// Makes room for the table, and returns the names that belong in it.
    pub(super) fn add_addrsig(&mut self) -> FxHashSet<Vec<u8>> {
        let mut names = FxHashSet::default();
        let mut count = 0;
        for (id, global) in &self.module.globals {
            let is_private = global.linkage == Linkage::Private && self.global_locations[id.index()].is_some();
            if global.is_address_significant && (is_private || self.global_symbols[id.index()].is_some()) {
                self.global_symbol(id);
                names.insert(symbol_name(global).into_owned());
                count += 1;
            }
        }
        let section = Section::shared(".llvm_addrsig", SectionKind::Other(SHT_LLVM_ADDRSIG, elf::SHF_EXCLUDE));
        self.append(section, &vec![0; ENTRY_BYTES * count], 1);
        names
    }
}

pub(super) fn encode_entry(mut symbol_index: usize) -> [u8; ENTRY_BYTES] {
    const CONTINUES: u8 = 0x80;
    let mut bytes = [0; ENTRY_BYTES];
    for byte in &mut bytes {
        *byte = symbol_index as u8 | CONTINUES;
        symbol_index >>= 7;
    }
    bytes[ENTRY_BYTES - 1] &= !CONTINUES;
    bytes
}

//! The address-significance table, `.llvm_addrsig`. It lists the symbols whose addresses may be compared, so that the
//! linker's identical code folding can merge the others.

use cranelift_entity::EntityRef;
use dagr_ir::Linkage;

use super::writer::Writer;

impl Writer<'_> {
    pub(super) fn add_addrsig(&mut self) {
        let mut symbols = Vec::new();
        for (id, global) in &self.module.globals {
            let is_private = global.linkage == Linkage::Private && self.global_locations[id.index()].is_some();
            if global.is_address_significant && (is_private || self.global_symbols[id.index()].is_some()) {
                symbols.push(self.global_symbol(id));
            }
        }
        self.contents.significant_symbols = Some(symbols);
    }
}

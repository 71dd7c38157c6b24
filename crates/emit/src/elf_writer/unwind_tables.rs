//! Adds `.eh_frame` and each function's LSDA to the object, with their relocations.

use cranelift_entity::EntityRef;
use dagr_ir::{Global, GlobalId};
use dagr_machine::{Code, Symbol};
use rustc_hash::FxHashMap;

use super::writer::{Location, Writer};
use crate::definition::Definition;
use crate::eh::eh_frame::{self, Fde, Handler, Label};
use crate::eh::lsda::Lsda;
use crate::eh::{needs_unwind_table, personality};
use crate::sections::{Section, SectionKind};

/// The assembler's entries may come first, and any padding after them would read as the end of the table.
const EH_FRAME_ALIGN: u64 = 4;

impl Writer<'_> {
    pub(super) fn add_unwind_tables(&mut self, order: &[GlobalId]) {
        let mut labels = Vec::new();
        let mut new_label = |location: Location| -> Label {
            labels.push(location);
            labels.len() - 1
        };
        let mut personalities = FxHashMap::default();
        let mut fdes = Vec::new();
        for &id in order {
            let global = &self.module.globals[id];
            let Definition::Function(code) = &self.definitions[id.index()] else { continue };
            if !needs_unwind_table(self.module, global) {
                continue;
            }
            let mut handler = None;
            if let Some(routine) = personality(global)
                && !code.call_sites.is_empty()
            {
                let personality = *personalities
                    .entry(routine)
                    .or_insert_with(|| new_label(self.pointer_to(Symbol::Global(routine.as_u32()))));
                handler = Some(Handler { personality, lsda: new_label(self.add_lsda(global, code)) });
            }
            let start = self.global_locations[id.index()].expect("it has been placed");
            fdes.push(Fde { code, start: new_label(start), handler });
        }
        if fdes.is_empty() {
            return;
        }
        let (bytes, fixups) = eh_frame::write(self.context, &fdes);
        let table = self.append(Section::shared(".eh_frame", SectionKind::ReadOnly), &bytes, EH_FRAME_ALIGN);
        for (offset, label) in fixups {
            self.relocate_distance(table.plus(offset), labels[label]);
        }
    }

    fn add_lsda(&mut self, function: &Global, code: &Code) -> Location {
        let lsda = Lsda::new(code);
        let start = self.append(Section::of_lsda(self.context, function), &lsda.bytes, 1);
        for (index, &ty) in code.exception_table.types.iter().enumerate() {
            if let Some(ty) = ty {
                let pointer = self.pointer_to(ty);
                self.relocate_distance(start.plus(lsda.type_offset(index)), pointer);
            }
        }
        start
    }
}

//! Adds the relocations of functions and variables, with the jump tables and the init arrays that consist of them.

use cranelift_entity::EntityRef;
use dagr_ir::{Global, GlobalId, Linkage, Result, refuse};
use dagr_machine::{Address, Code, Data, Symbol, Via};
use object::elf;

use super::contents::{SymbolAttributes, SymbolSection};
use super::writer::{Location, Writer};
use crate::definition::Definition;
use crate::entry_data::prefix_name;
use crate::sections::{Section, SectionKind};

/// An entry is the distance from the table's start to a block.
const JUMP_TABLE_ENTRY_BYTES: usize = 4;

impl<'a> Writer<'a> {
    /// Everything must have been placed.
    pub(super) fn add_symbol_and_relocations(&mut self, id: GlobalId) -> Result<()> {
        let global = &self.module.globals[id];
        let definition = &self.definitions[id.index()];
        let is_defined = !matches!(definition, Definition::None | Definition::Structors(_))
            || self.imported_attributes.contains_key(&id);
        if is_defined && global.linkage != Linkage::Private {
            self.global_symbol(id);
        }
        match (definition, self.global_locations[id.index()]) {
            (Definition::Function(code), Some(start)) => self.relocate_function(id, code, start)?,
            (Definition::Variable(data), Some(start)) => self.relocate_all(data, start)?,
            (Definition::Structors(structors), _) => {
                for &structor in structors {
                    let field = self.append_word(Section::of_structor(global, structor));
                    self.relocate_data(field, self.context.pointer_bytes(), structor.function, global.at)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn relocate_all(&mut self, data: &Data, start: Location) -> Result<()> {
        for relocation in &data.relocations {
            self.relocate_data(start.plus(relocation.offset), relocation.size, relocation.address, relocation.at)?;
        }
        Ok(())
    }

    fn relocate_function(&mut self, id: GlobalId, code: &'a Code, start: Location) -> Result<()> {
        let global = &self.module.globals[id];
        if let Some(data) = &code.entry_data {
            self.relocate_all(&data.prefix, Location { offset: start.offset - data.prefix.size, ..start })?;
            self.relocate_all(&data.prologue, start)?;
            if data.names_prefix {
                let size = data.prefix.size;
                let attributes = SymbolAttributes { size, ..SymbolAttributes::new(elf::STB_LOCAL, elf::STT_FUNC) };
                self.contents.add_symbol(
                    &prefix_name(global),
                    SymbolSection::Section(start.section),
                    start.offset - size,
                    attributes,
                );
            }
            if let Some(offset) = data.patch_offset {
                let field = self.append_word(Section::of_patch_site(self.context, id));
                let target = self.section_relative(start).plus(offset);
                self.relocate_address(field, target);
            }
        }
        for &offset in &code.type_traps {
            let entry = self.append(Section::of_type_traps(self.context, id), &[0; 4], 4);
            self.relocate_distance(entry, start.plus(offset.into()));
        }
        let mut own_constants = Vec::new();
        if self.context.options.has_far_data {
            for bytes in code.constants.iter() {
                own_constants.push(self.append_function_data(
                    Section::of_function(self.context, global),
                    bytes,
                    bytes.len(),
                ));
            }
        }
        let mut jump_tables = Vec::new();
        for entries in &code.jump_tables {
            jump_tables.push(self.add_jump_table(global, start, &code.table_targets[entries.range()]));
        }
        for relocation in &code.relocations {
            let to = relocation.to;
            // An entry of the address table holds the symbol's own address.
            let via = if to.via == Via::AddressTable { Via::Direct } else { to.via };
            let target = match to.symbol {
                Symbol::JumpTable(index) => self.resolve_location(jump_tables[index as usize], via),
                Symbol::Constant(index) if let Some(&own) = own_constants.get(index as usize) => {
                    self.section_relative(own)
                }
                Symbol::Constant(index) => self.constant_symbol(code.constants.get(index)).into(),
                symbol => self.resolve_locally(symbol, via),
            };
            let target = target.plus(to.offset.into());
            let field = start.plus(relocation.offset.into());
            if to.via == Via::AddressTable {
                self.refer_through_address_table(field, target, global.at)?;
            } else {
                let r_type = (self.format.relocation_type)(relocation.kind);
                let unrelaxed =
                    self.context.unrelaxed().filter(|unrelaxed| unrelaxed.relaxable_types.contains(&r_type));
                self.relocate(field, unrelaxed.map_or(r_type, |unrelaxed| unrelaxed.plain_type), target);
            }
        }
        Ok(())
    }

    /// In a section of code, it comes after all the functions, and is marked as data where code is marked as such.
    fn append_function_data(&mut self, section: Section<'a>, bytes: &[u8], align: usize) -> Location {
        let needs_mark = section.kind == SectionKind::Text && self.format.mapping_symbol.is_some();
        let start = self.append(section, bytes, align as u64);
        if needs_mark {
            self.contents.add_symbol(
                b"$d",
                SymbolSection::Section(start.section),
                start.offset,
                SymbolAttributes::default(),
            );
        }
        start
    }

    /// `targets` are offsets from the function's start.
    fn add_jump_table(&mut self, function: &'a Global, start: Location, targets: &[u32]) -> Location {
        let zeros = vec![0; JUMP_TABLE_ENTRY_BYTES * targets.len()];
        let table =
            self.append_function_data(Section::of_jump_tables(self.context, function), &zeros, JUMP_TABLE_ENTRY_BYTES);
        for (offset, &target) in (0..).step_by(JUMP_TABLE_ENTRY_BYTES).zip(targets) {
            // The relocation counts from the entry, so its offset in the table is added back.
            self.relocate_distance(table.plus(offset), start.plus(u64::from(target) + offset));
        }
        table
    }

    /// `at` is the place in the input, for errors.
    fn relocate_data(&mut self, field: Location, size: u8, address: Address, at: u32) -> Result<()> {
        let symbol = address.plus.expect("a number needs no relocation");
        let Some(minus) = address.minus else {
            let Some(r_type) = self.format.absolute_relocation(size) else { refuse!(at, "an address in {size} bytes") };
            let target = self.resolve(symbol, Via::Direct);
            self.relocate(field, r_type, target.plus(address.offset));
            return Ok(());
        };
        match (self.location_of(symbol), self.location_of(minus)) {
            (_, Some(base)) if base.section == field.section => {
                let Some(r_type) = self.format.relative_relocation(size) else {
                    refuse!(at, "an address in {size} bytes")
                };
                let base_to_field = field.offset.wrapping_sub(base.offset) as i64;
                let target = self.resolve_locally(symbol, Via::Direct);
                self.relocate(field, r_type, target.plus(address.offset).plus(base_to_field));
            }
            (Some(location), Some(base)) if location.section == base.section => {
                let difference = location.offset.wrapping_sub(base.offset).wrapping_add_signed(address.offset);
                self.context.data_layout().store_integer(difference, &mut self.bytes_at(field)[..size.into()]);
            }
            _ => refuse!(at, "a difference between addresses in other sections"),
        }
        Ok(())
    }
}

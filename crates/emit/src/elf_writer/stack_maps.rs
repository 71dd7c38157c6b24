//! Adds the section of stack maps.

use cranelift_entity::EntityRef;
use dagr_ir::GlobalId;
use dagr_machine::{StackMapTable, Symbol, Via};
use object::elf;

use super::contents::{SymbolAttributes, SymbolSection};
use super::writer::{Location, Writer};
use crate::definition::Definition;
use crate::stack_maps::{self, Contribution, Field};

/// A function that has stack maps.
struct Mapped<'a> {
    id: GlobalId,
    table: &'a StackMapTable,
    fields: Contribution,
    first_constant: u64,
}

impl Writer<'_> {
    pub(super) fn add_stack_maps(&mut self, order: &[GlobalId]) {
        let mut functions = Vec::new();
        let mut constant_count = 0;
        for &id in order {
            if let Definition::Function(code) = &self.definitions[id.index()]
                && let Some(table) = &code.stack_map_table
            {
                let fields = Contribution::of(self.context, table);
                let first_constant = constant_count;
                constant_count += fields.constants.len() as u64;
                functions.push(Mapped { id, table, fields, first_constant });
            }
        }
        let Some(first) = functions.first() else { return };

        let Location { section, offset } = self.append(stack_maps::section(self.context), &[], stack_maps::ALIGN);
        let attributes = SymbolAttributes::new(elf::STB_LOCAL, elf::STT_NOTYPE);
        self.contents.add_symbol(stack_maps::SYMBOL.as_bytes(), SymbolSection::Section(section), offset, attributes);
        let record_count = functions.iter().map(|function| function.table.records.len() as u64).sum();
        let counts = [functions.len() as u64, constant_count, record_count].map(|count| Field::Number(4, count));
        self.add_fields(first, &[stack_maps::HEADER, counts].concat());
        for function in &functions {
            self.add_fields(function, &function.fields.function);
        }
        for function in &functions {
            self.add_fields(function, &function.fields.constants);
        }
        for function in &functions {
            self.add_fields(function, &function.fields.records);
        }
    }

    fn add_fields(&mut self, function: &Mapped, fields: &[Field]) {
        for &field in fields {
            let number = match field {
                Field::Number(_, number) => number,
                Field::Function => 0,
                Field::Offset(record) => function.table.records[record as usize].offset.into(),
                Field::Constant(index) => function.first_constant + u64::from(index),
            };
            let bytes = &mut [0; 8][..field.size().into()];
            self.context.data_layout().store_integer(number, bytes);
            let location = self.append(stack_maps::section(self.context), bytes, 1);
            if let Field::Function = field {
                let target = self.resolve(Symbol::Global(function.id.as_u32()), Via::Direct);
                self.relocate_address(location, target);
            }
        }
    }
}

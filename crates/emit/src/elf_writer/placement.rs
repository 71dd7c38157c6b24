//! Section layout: gives each function, variable and alias its place in a section.

use cranelift_entity::EntityRef;
use dagr_ir::{Global, GlobalId, MAX_NESTING, Result, fail, refuse};
use dagr_machine::{Address, Code, Data, Symbol};

use super::writer::{Location, Writer};
use crate::context::Context;
use crate::definition::{Definition, MAX_OBJECT_BYTES};
use crate::entry_data::padding_before_prefix;
use crate::sections::{Section, function_align, stored_size, variable_align};

/// A variable that is no larger is counted as if it were stored, which saves choosing its section twice.
const SMALL_VARIABLE_BYTES: u64 = 4096;

/// Zeros that are not stored still align their section in the file. Up to a huge page of that is not counted.
const HUGE_PAGE_BYTES: u64 = 2 << 20;

/// Refuses an object that is too large, before anything is allocated. Alignment can take as much room as contents.
pub(super) fn check_size(context: Context, definitions: &[Definition]) -> Result<()> {
    let pointer_bits = context.data_layout().pointer_bits;
    let max_address = u64::MAX >> (64 - pointer_bits);
    let mut file_bytes = 0u64;
    let mut memory_bytes = 0u64;
    for (global, definition) in context.module.globals.values().zip(definitions) {
        file_bytes = file_bytes.saturating_add(size_in_file(context, global, definition)?);
        if file_bytes > MAX_OBJECT_BYTES {
            refuse!(global.at, "an object of more than 1 GiB");
        }
        if let Definition::Variable(data) = definition {
            memory_bytes = memory_bytes.saturating_add(data.size).saturating_add(variable_align(context, global));
            if memory_bytes > max_address {
                refuse!(global.at, "more variables than fit in an address space of {pointer_bits} bits");
            }
        }
    }
    Ok(())
}

fn size_in_file(context: Context, global: &Global, definition: &Definition) -> Result<u64> {
    Ok(match definition {
        Definition::Function(code) => {
            let limit = context.format.max_function_mebibytes;
            if code.bytes.len() >= limit << 20 {
                refuse!(global.at, "on this target, a function of {limit} MiB or more");
            }
            let prefix_bytes = code.entry_data.as_ref().map_or(0, |data| data.prefix.size);
            prefix_bytes + code.bytes.len() as u64 + function_align(context, global)
        }
        Definition::Assembly(_) => function_align(context, global),
        Definition::Variable(data) => {
            let align = variable_align(context, global);
            let is_small = data.size.max(align) <= SMALL_VARIABLE_BYTES;
            if !is_small && Section::of_variable(context, global, data).kind.is_nobits() {
                align.saturating_sub(HUGE_PAGE_BYTES)
            } else {
                data.size.saturating_add(align)
            }
        }
        _ => 0,
    })
}

impl<'a> Writer<'a> {
    /// Places a function that is machine code, or a variable that is not common.
    pub(super) fn place(&mut self, id: GlobalId) -> Result<()> {
        let global = &self.module.globals[id];
        if global.section.as_ref().is_some_and(|name| name.contains(&0)) {
            fail!(global.at, "the name of a section cannot hold a zero byte");
        }
        let location = match &self.definitions[id.index()] {
            Definition::Function(code) => self.place_function(global, code),
            Definition::Variable(data) if global.has_section() => self.place_variable(global, data),
            _ => return Ok(()),
        };
        self.global_locations[id.index()] = Some(location);
        Ok(())
    }

    fn place_function(&mut self, global: &'a Global, code: &Code) -> Location {
        let section = Section::of_function(self.context, global);
        let mut align = function_align(self.context, global).max(code.align.into());
        let fill = self.format.code_fill;
        if let Some(data) = &code.entry_data {
            let mut padded = vec![fill; padding_before_prefix(global, &data.prefix, align)];
            padded.extend_from_slice(&data.prefix.bytes);
            self.append(section.clone(), &padded, align);
            align = 1;
        }
        let start = if code.bytes.is_empty() {
            // If it shared its address with the next function, lld would drop that one's entry for the unwinder.
            self.append(section, &vec![fill; self.format.min_function_align as usize], align)
        } else {
            self.append(section, &code.bytes, align)
        };
        for &(label, offset) in &code.labels {
            self.label_locations[label as usize] = Some(start.plus(offset.into()));
        }
        start
    }

    fn place_variable(&mut self, global: &'a Global, data: &Data) -> Location {
        let section = Section::of_variable(self.context, global, data);
        let size = stored_size(global, data);
        let align = variable_align(self.context, global);
        if section.kind.is_nobits() {
            return self.append_bss(section, size, align);
        }
        let start = self.append(section, &data.bytes, align);
        let zeros = vec![0; size as usize - data.bytes.len()];
        self.contents.sections[start.section].append(&zeros, 1, 0);
        start
    }

    /// An alias is where its aliasee is, and an ifunc is where its resolver is.
    pub(super) fn place_alias(&mut self, id: GlobalId) -> Result<()> {
        if !matches!(self.definitions[id.index()], Definition::Alias(Address { plus: Some(_), .. })) {
            return Ok(());
        }
        let at = self.module.globals[id].at;
        let mut target = id.index();
        let mut distance = 0i64;
        for _ in 0..=MAX_NESTING {
            match self.definitions[target] {
                Definition::Alias(Address { plus: Some(Symbol::Global(next)), offset, .. }) => {
                    target = next as usize;
                    distance = distance.wrapping_add(offset);
                }
                _ => {
                    let Some(location) = self.global_locations[target] else {
                        fail!(at, "an alias cannot lead to a common symbol")
                    };
                    self.global_locations[id.index()] = Some(location.plus(distance as u64));
                    return Ok(());
                }
            }
        }
        refuse!(at, "an alias that leads to itself, or through over {MAX_NESTING} others,")
    }

    /// Where a global or a block is. A block that could not be reached is taken to be at its function's start.
    pub(super) fn location_of(&self, symbol: Symbol) -> Option<Location> {
        match symbol {
            Symbol::Global(id) => self.global_locations[id as usize],
            Symbol::Label(label) => self.label_locations[label as usize].or_else(|| {
                let function = self.module.label_owners().nth(label as usize)?;
                self.global_locations[function.index()]
            }),
            _ => None,
        }
    }

    /// Where a global is, unless the linker may move it within its section.
    pub(super) fn fixed_location(&self, id: GlobalId) -> Option<Location> {
        self.global_locations[id.index()].filter(|location| !self.mergeable_sections.contains(&location.section))
    }
}

//! The line program of each function, and the entries of its concrete instance: its scopes and variables, with their
//! address ranges and locations.

use dagr_ir::{GlobalId, NodeId, Result, Span};
use gimli::constants::*;
use gimli::write::{Address, AttributeValue, Expression, Location, LocationList, Range, RangeList, UnitEntryId};
use rustc_hash::FxHashSet;

use super::unit::Unit;
use crate::function_info::{FunctionInfo, Line, LocationEntry, Variable, byte_offset};

/// The entry that a scope's children go in.
#[derive(Clone, Copy)]
struct Parent {
    entry: UnitEntryId,
    /// Each child has an abstract instance, which says what all of its concrete ones share.
    has_abstract_origin: bool,
}

/// For each scope, whether it gets an entry. A block is left out unless it has variables, or blocks that have.
fn needed_scopes(info: &FunctionInfo) -> Vec<bool> {
    let mut is_needed: Vec<_> = info.scopes.iter().map(|scope| scope.is_inlined_code()).collect();
    for variable in &info.variables {
        is_needed[variable.scope as usize] = true;
    }
    for (index, scope) in info.scopes.iter().enumerate().rev() {
        if scope.call.is_none() && is_needed[index] {
            is_needed[scope.parent as usize] = true;
        }
    }
    is_needed[0] = true;
    is_needed
}

fn expression_of(info: &FunctionInfo, entry: &LocationEntry) -> Expression {
    Expression::raw(info.expressions[entry.expression.range()].to_vec())
}

impl Unit<'_, '_> {
    pub(super) fn add_functions(&mut self, functions: &[(GlobalId, &FunctionInfo)]) -> Result<()> {
        self.find_abstract_subprograms(functions);
        let mut ranges = Vec::new();
        for &(function, info) in functions {
            self.add_line_rows(function, info)?;
            self.add_scopes(function, info)?;
            self.fill_all()?;
            let extent = info.extent();
            if !extent.is_empty() {
                let begin = self.shared.code_address(function, extent.start);
                let end = self.shared.code_address(function, extent.end);
                ranges.push(Range::StartEnd { begin, end });
            }
        }
        if !ranges.is_empty() {
            let root = self.unit.root();
            let ranges = self.unit.ranges.add(RangeList(ranges));
            self.set(root, DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            self.set(root, DW_AT_ranges, AttributeValue::RangeListRef(ranges));
        }
        Ok(())
    }

    fn find_abstract_subprograms(&mut self, functions: &[(GlobalId, &FunctionInfo)]) {
        let mut defined = FxHashSet::default();
        for (_, info) in functions {
            let subprogram = info.scopes[0].node;
            if !defined.insert(subprogram) {
                self.abstract_subprograms.insert(subprogram);
            }
            let inlined = info.scopes.iter().filter(|scope| scope.is_inlined_code());
            self.abstract_subprograms.extend(inlined.map(|scope| scope.node));
        }
    }

    fn add_line_rows(&mut self, function: GlobalId, info: &FunctionInfo) -> Result<()> {
        let shared = &mut *self.shared;
        // The assembler makes the rows, and only needs the files to be numbered.
        if shared.settings.is_assembly {
            for row in &info.rows {
                shared.files.number(shared.module, row.line.file)?;
            }
            return Ok(());
        }
        let program = &mut self.unit.line_program;
        program.begin_sequence(Some(shared.code_address(function, 0)));
        for (index, row) in info.rows.iter().enumerate() {
            let Line { file, line, column } = row.line;
            if index == 0 || file != info.rows[index - 1].line.file {
                let number = shared.files.number(shared.module, file)?;
                program.row().file = shared.files.id(number, program, &mut shared.dwarf);
            }
            let next = program.row();
            next.address_offset = byte_offset(row.position);
            next.line = line.into();
            next.column = column.into();
            next.is_statement = row.is_statement;
            next.prologue_end = row.ends_prologue;
            program.generate_row();
        }
        program.end_sequence(byte_offset(info.extent().end));
        Ok(())
    }

    fn add_scopes(&mut self, function: GlobalId, info: &FunctionInfo) -> Result<()> {
        let is_needed = needed_scopes(info);
        let mut variables = Vec::from_iter(&info.variables);
        variables.sort_by_key(|variable| variable.scope);
        let mut variables = variables.into_iter().peekable();

        let has_abstract_origin = self.abstract_subprograms.contains(&info.scopes[0].node);
        let root = Parent { entry: self.unit.root(), has_abstract_origin };
        let mut parents = Vec::<Parent>::with_capacity(info.scopes.len());
        for (index, scope) in info.scopes.iter().enumerate() {
            let mut parent = if index == 0 { root } else { parents[scope.parent as usize] };
            if !is_needed[index] {
                parents.push(parent);
                continue;
            }
            parent.has_abstract_origin |= scope.call.is_some();
            let tag = scope.call.is_some().then_some(DW_TAG_inlined_subroutine);
            let entry = self.concrete_instance(scope.node, parent, tag)?;
            let own = Parent { entry, ..parent };
            parents.push(own);

            self.set_ranges(entry, function, &info.ranges[scope.ranges.range()]);
            if let Some(Line { file, line, column }) = scope.call {
                self.set_file_and_line(entry, [DW_AT_call_file, DW_AT_call_line], file, line.into())?;
                self.set_number(entry, DW_AT_call_column, column.into());
            } else if index == 0 {
                let frame_base = Expression::raw(vec![DW_OP_call_frame_cfa.0]);
                self.set(entry, DW_AT_frame_base, AttributeValue::Exprloc(frame_base));
            }
            while let Some(variable) = variables.next_if(|variable| variable.scope as usize == index) {
                self.add_variable(function, info, variable, own)?;
            }
        }
        Ok(())
    }

    /// The entry that gets a node's addresses. Without a tag of its own, it has that of the abstract instance.
    fn concrete_instance(&mut self, node: NodeId, parent: Parent, tag: Option<DwTag>) -> Result<UnitEntryId> {
        let origin = self.entry(node)?;
        if !parent.has_abstract_origin {
            return Ok(origin);
        }
        let entry = self.unit.add(parent.entry, tag.unwrap_or(self.unit.get(origin).tag()));
        self.set(entry, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        Ok(entry)
    }

    fn add_variable(
        &mut self,
        function: GlobalId,
        info: &FunctionInfo,
        variable: &Variable,
        scope: Parent,
    ) -> Result<()> {
        let entry = self.concrete_instance(variable.node, scope, None)?;
        let location = match &info.locations[variable.locations.range()] {
            [] => return Ok(()),
            [only] if variable.has_single_location => AttributeValue::Exprloc(expression_of(info, only)),
            entries => self.add_location_list(function, info, entries),
        };
        self.set(entry, DW_AT_location, location);
        Ok(())
    }

    fn set_ranges(&mut self, entry: UnitEntryId, function: GlobalId, ranges: &[Span]) {
        let shared = &mut *self.shared;
        let is_assembly = shared.settings.is_assembly;
        if let &[Span { start, end }] = ranges {
            let low = AttributeValue::Address(shared.code_address(function, start));
            let high = if !is_assembly && shared.settings.version >= 4 {
                AttributeValue::Udata(byte_offset(end) - byte_offset(start))
            } else {
                AttributeValue::Address(shared.code_address(function, end))
            };
            self.set(entry, DW_AT_low_pc, low);
            self.set(entry, DW_AT_high_pc, high);
            return;
        }

        let mut list = Vec::with_capacity(ranges.len() + 1);
        if !is_assembly {
            list.push(Range::BaseAddress { address: shared.code_address(function, 0) });
        }
        for &Span { start, end } in ranges {
            list.push(if is_assembly {
                Range::StartEnd { begin: shared.code_address(function, start), end: shared.code_address(function, end) }
            } else {
                Range::OffsetPair { begin: byte_offset(start), end: byte_offset(end) }
            });
        }
        let list = self.unit.ranges.add(RangeList(list));
        self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn add_location_list(
        &mut self,
        function: GlobalId,
        info: &FunctionInfo,
        entries: &[LocationEntry],
    ) -> AttributeValue {
        let shared = &mut *self.shared;
        let is_assembly = shared.settings.is_assembly;
        let mut list = Vec::with_capacity(entries.len() + 1);
        if !is_assembly {
            list.push(Location::BaseAddress { address: shared.code_address(function, 0) });
        }
        for entry in entries {
            let Span { start, end } = entry.positions;
            if byte_offset(start) >= byte_offset(end) {
                continue;
            }
            let data = expression_of(info, entry);
            list.push(if is_assembly {
                let begin = shared.code_address(function, start);
                Location::StartEnd { begin, end: shared.code_address(function, end), data }
            } else {
                Location::OffsetPair { begin: byte_offset(start), end: byte_offset(end), data }
            });
        }
        AttributeValue::LocationListRef(self.unit.locations.add(LocationList(list)))
    }
}

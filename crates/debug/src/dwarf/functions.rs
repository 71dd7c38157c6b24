//! The line program of each function, and the entries of its concrete instance: its scopes and variables, with their
//! address ranges and locations.

use dagr_ir::{GlobalId, NodeId, Result, Span};
use dagr_machine::Symbol;
use gimli::constants::*;
use gimli::write::Address;
use rustc_hash::FxHashSet;

use super::lists::{Code, ListEntry};
use super::tree::{AttributeValue, EntryId, Tree};
use super::unit::Unit;
use crate::function_info::{FunctionInfo, Line, Variable, byte_offset};

/// The entry that a scope's children go in.
#[derive(Clone, Copy)]
struct Parent {
    entry: EntryId,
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

impl Unit<'_, '_> {
    pub(super) fn add_functions(&mut self, functions: &[(GlobalId, &FunctionInfo)]) -> Result<()> {
        self.find_abstract_subprograms(functions);
        for &(function, info) in functions {
            self.add_line_rows(function, info)?;
            let entry = self.add_scopes(function, info)?;
            self.callees.insert(Symbol::Global(function.as_u32()), entry);
            self.fill_all()?;
        }
        for &(function, info) in functions {
            self.add_call_sites(function, info);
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
        let program = &mut self.lines;
        program.begin_sequence(Some(Address::Symbol { symbol: function.as_u32() as usize, addend: 0 }));
        for (index, row) in info.rows.iter().enumerate() {
            let Line { file, line, column } = row.line;
            if index == 0 || file != info.rows[index - 1].line.file {
                let number = shared.files.number(shared.module, file)?;
                program.row().file = shared.files.id(number, program, &mut shared.line_strings);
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

    /// Gives the function's own entry.
    fn add_scopes(&mut self, function: GlobalId, info: &FunctionInfo) -> Result<EntryId> {
        let code = self.shared.code(function, info);
        let is_needed = needed_scopes(info);
        let mut variables = Vec::from_iter(&info.variables);
        variables.sort_by_key(|variable| variable.scope);
        let mut variables = variables.into_iter().peekable();

        let has_abstract_origin = self.abstract_subprograms.contains(&info.scopes[0].node);
        let root = Parent { entry: Tree::ROOT, has_abstract_origin };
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

            self.set_ranges(entry, code, &info.ranges[scope.ranges.range()], index == 0);
            if let Some(Line { file, line, column }) = scope.call {
                self.set_file_and_line(entry, [DW_AT_call_file, DW_AT_call_line], file, line.into())?;
                self.set_number(entry, DW_AT_call_column, column.into());
            } else if index == 0 {
                self.set_expression(entry, DW_AT_frame_base, &[DW_OP_call_frame_cfa.0]);
            }
            while let Some(variable) = variables.next_if(|variable| variable.scope as usize == index) {
                self.add_variable(code, info, variable, own)?;
            }
        }
        Ok(parents[0].entry)
    }

    /// The entry that gets a node's addresses. Without a tag of its own, it has that of the abstract instance.
    fn concrete_instance(&mut self, node: NodeId, parent: Parent, tag: Option<DwTag>) -> Result<EntryId> {
        let origin = self.entry(node)?;
        if !parent.has_abstract_origin {
            return Ok(origin);
        }
        let entry = self.tree.add(parent.entry, tag.unwrap_or(self.tree.tag(origin)));
        self.set(entry, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        Ok(entry)
    }

    fn add_variable(&mut self, code: Code, info: &FunctionInfo, variable: &Variable, scope: Parent) -> Result<()> {
        let entry = self.concrete_instance(variable.node, scope, None)?;
        if let Some(position) = variable.label {
            self.set(entry, DW_AT_low_pc, AttributeValue::Address(code.address(position)));
        }
        match &info.locations[variable.locations.range()] {
            [] => {}
            [only] if variable.has_single_location => {
                self.set_expression(entry, DW_AT_location, &info.expressions[only.expression.range()]);
            }
            locations => {
                let entries = locations.iter().map(|location| ListEntry {
                    code,
                    positions: location.positions,
                    expression: &info.expressions[location.expression.range()],
                });
                let list = self.shared.locations.add(entries, &mut self.shared.addresses);
                self.set(entry, DW_AT_location, list);
            }
        }
        Ok(())
    }

    fn set_ranges(&mut self, entry: EntryId, code: Code, ranges: &[Span], is_function: bool) {
        let version = self.shared.settings.version;
        // In DWARF 5 a list counts from the function's address, and is smaller than an address of its own.
        if let &[Span { start, end }] = ranges
            && (is_function || version < 5)
        {
            let high = if !code.is_assembly && version >= 4 {
                AttributeValue::Udata(byte_offset(end) - byte_offset(start))
            } else {
                AttributeValue::Address(code.address(end))
            };
            self.set(entry, DW_AT_low_pc, AttributeValue::Address(code.address(start)));
            self.set(entry, DW_AT_high_pc, high);
            return;
        }
        let entries = ranges.iter().map(|&positions| ListEntry { code, positions, expression: &[] });
        let list = self.shared.ranges.add(entries, &mut self.shared.addresses);
        self.set(entry, DW_AT_ranges, list);
    }
}

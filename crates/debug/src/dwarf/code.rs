//! The entries that have addresses: functions with their scopes and variables, and global variables.

use dagr_ir::{Field, GlobalId, GlobalKind, Key, NodeId, NodeKind, Result, Span, operation};
use gimli::constants::*;
use gimli::write::{Address, AttributeValue, Expression, Location, LocationList, Range, RangeList, UnitEntryId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Target, Unit};
use crate::expression::Writer;
use crate::{Line, Routine};

/// The distance from the function's start, where positions are in bytes.
fn offset(position: u32) -> u64 {
    position.div_ceil(2).into()
}

impl Unit<'_, '_> {
    pub(super) fn routines(&mut self, routines: &[&(GlobalId, Routine)]) -> Result<()> {
        let mut seen = FxHashSet::default();
        for (index, scope) in routines.iter().flat_map(|it| it.1.scopes.iter().enumerate()) {
            if scope.call.is_some() && !scope.ranges.is_empty() || index == 0 && !seen.insert(scope.node) {
                self.abstracts.insert(scope.node);
            }
        }
        let mut ranges = Vec::new();
        for &&(function, ref routine) in routines {
            self.rows(function, routine)?;
            self.routine(function, routine)?;
            self.fill_all()?;
            let whole = routine.ranges[routine.scopes[0].ranges.start as usize];
            let [begin, end] = [whole.start, whole.end].map(|it| self.shared.position(function, it));
            ranges.extend((!whole.is_empty()).then_some(Range::StartEnd { begin, end }));
        }
        if !ranges.is_empty() {
            let (root, ranges) = (self.unit.root(), self.unit.ranges.add(RangeList(ranges)));
            self.set(root, DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            self.set(root, DW_AT_ranges, AttributeValue::RangeListRef(ranges));
        }
        Ok(())
    }

    fn rows(&mut self, function: GlobalId, routine: &Routine) -> Result<()> {
        let (shared, program) = (&mut *self.shared, &mut self.unit.line_program);
        if shared.settings.is_assembly {
            return routine.rows.iter().try_for_each(|row| shared.files.number(shared.module, row.line.file).map(drop));
        }
        program.begin_sequence(Some(shared.position(function, 0)));
        for (index, row) in routine.rows.iter().enumerate() {
            let Line { file, line, column } = row.line;
            if index == 0 || file != routine.rows[index - 1].line.file {
                let number = shared.files.number(shared.module, file)?;
                program.row().file = shared.files.id(number, program, &mut shared.dwarf);
            }
            let next = program.row();
            (next.address_offset, next.line, next.column) = (offset(row.position), line.into(), column.into());
            (next.is_statement, next.prologue_end) = (row.is_statement, row.ends_prologue);
            program.generate_row();
        }
        program.end_sequence(offset(routine.ranges[routine.scopes[0].ranges.start as usize].end));
        Ok(())
    }

    /// The entry that gets the addresses. That of a node with several instances only says what they share.
    fn instance(
        &mut self,
        node: NodeId,
        parent: UnitEntryId,
        tag: Option<DwTag>,
        is_abstract: bool,
    ) -> Result<UnitEntryId> {
        let origin = self.entry(node)?;
        if !is_abstract {
            return Ok(origin);
        }
        let entry = self.unit.add(parent, tag.unwrap_or(self.unit.get(origin).tag()));
        self.set(entry, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
        Ok(entry)
    }

    fn routine(&mut self, function: GlobalId, routine: &Routine) -> Result<()> {
        // A block is left out unless it has variables, or blocks that have.
        let mut is_needed: Vec<_> =
            routine.scopes.iter().map(|it| it.call.is_some() && !it.ranges.is_empty()).collect();
        routine.variables.iter().for_each(|variable| is_needed[variable.scope as usize] = true);
        for (index, scope) in routine.scopes.iter().enumerate().rev().filter(|it| it.1.call.is_none()) {
            is_needed[scope.parent as usize] |= is_needed[index];
        }
        let (mut order, mut entries) = (Vec::from_iter(&routine.variables), Vec::<(UnitEntryId, bool)>::new());
        order.sort_by_key(|variable| variable.scope);
        let mut variables = order.into_iter().peekable();
        for (index, scope) in routine.scopes.iter().enumerate() {
            let (parent, is_inside_abstract) = entries
                .get(scope.parent as usize)
                .copied()
                .unwrap_or((self.unit.root(), self.abstracts.contains(&scope.node)));
            if index > 0 && !is_needed[index] {
                entries.push((parent, is_inside_abstract));
                continue;
            }
            let is_abstract = is_inside_abstract || scope.call.is_some();
            let entry =
                self.instance(scope.node, parent, scope.call.map(|_| DW_TAG_inlined_subroutine), is_abstract)?;
            entries.push((entry, is_abstract));
            self.extent(entry, function, &routine.ranges[scope.ranges.range()]);
            if let Some(Line { file, line, column }) = scope.call {
                self.source(entry, [DW_AT_call_file, DW_AT_call_line], file, line.into())?;
                self.number(entry, DW_AT_call_column, column.into());
            } else if index == 0 {
                self.set(
                    entry,
                    DW_AT_frame_base,
                    AttributeValue::Exprloc(Expression::raw(vec![DW_OP_call_frame_cfa.0])),
                );
            }
            while let Some(variable) = variables.next_if(|it| it.scope as usize == index) {
                let entry = self.instance(variable.node, entry, None, is_abstract)?;
                let expression = |bytes: Span| Expression::raw(routine.bytes[bytes.range()].to_vec());
                let location = match &routine.whereabouts[variable.whereabouts.range()] {
                    [] => continue,
                    [only] if variable.is_steady => AttributeValue::Exprloc(expression(only.1)),
                    list => self.locations(function, list.iter().map(|it| (it.0, expression(it.1)))),
                };
                self.set(entry, DW_AT_location, location);
            }
        }
        Ok(())
    }

    fn extent(&mut self, entry: UnitEntryId, function: GlobalId, ranges: &[Span]) {
        let shared = &mut *self.shared;
        let is_in_bytes = !shared.settings.is_assembly;
        if let [only] = ranges {
            let [start, end] = [only.start, only.end].map(|it| AttributeValue::Address(shared.position(function, it)));
            let length = (is_in_bytes && shared.settings.version >= 4).then(|| offset(only.end) - offset(only.start));
            self.set(entry, DW_AT_low_pc, start);
            return self.set(entry, DW_AT_high_pc, length.map_or(end, AttributeValue::Udata));
        }
        let base = is_in_bytes.then(|| Range::BaseAddress { address: shared.position(function, 0) });
        let list = ranges.iter().map(|&Span { start, end }| match is_in_bytes {
            true => Range::OffsetPair { begin: offset(start), end: offset(end) },
            false => Range::StartEnd { begin: shared.position(function, start), end: shared.position(function, end) },
        });
        let list = self.unit.ranges.add(RangeList(base.into_iter().chain(list).collect()));
        self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn locations(&mut self, function: GlobalId, list: impl Iterator<Item = (Span, Expression)>) -> AttributeValue {
        let shared = &mut *self.shared;
        let is_in_bytes = !shared.settings.is_assembly;
        let base = is_in_bytes.then(|| Location::BaseAddress { address: shared.position(function, 0) });
        let list =
            list.filter(|it| offset(it.0.start) < offset(it.0.end)).map(
                |(Span { start, end }, data)| match is_in_bytes {
                    true => Location::OffsetPair { begin: offset(start), end: offset(end), data },
                    false => Location::StartEnd {
                        begin: shared.position(function, start),
                        end: shared.position(function, end),
                        data,
                    },
                },
            );
        AttributeValue::LocationListRef(self.unit.locations.add(LocationList(base.into_iter().chain(list).collect())))
    }

    /// An optimizer may have made a constant of a variable, or several globals.
    pub(super) fn globals(&mut self, list: Field) -> Result<()> {
        let (module, mut variables, mut numbers) = (self.shared.module, Vec::new(), FxHashMap::default());
        for id in module.members(list)?.into_iter().filter_map(Field::node) {
            let (node, mut words) = (module.node(id)?, Vec::new());
            let variable = if node.kind == NodeKind::GlobalVariable { Some(id) } else { node.link(Key::Variable) };
            let Some(entry) = variable.map(|it| self.entry(it)).transpose()? else { continue };
            node.link(Key::Expression).map_or(Ok(()), |it| module.expression(it, &mut words))?;
            let number = *numbers.entry(entry).or_insert_with(|| {
                variables.push((entry, Vec::new()));
                variables.len() - 1
            });
            variables[number].1.push((self.shared.globals.get(&id).copied(), words));
        }
        for (entry, mut parts) in variables {
            parts.sort_by_key(|part| operation::fragment(&part.1).1);
            let (mut expression, mut done) = (Expression::new(), 0);
            for (global, words) in &parts {
                let ((operations, fragment), [mut gap, mut bytes]) =
                    (operation::fragment(words), [Vec::new(), Vec::new()]);
                let (start, size) = fragment.unwrap_or((0, u32::MAX));
                let global = global.filter(|&id| {
                    let it = &module.globals[id];
                    it.is_emitted()
                        && matches!(it.kind, GlobalKind::Variable { .. })
                        && it.section.as_deref() != Some(b"llvm.metadata")
                });
                let is_thread_local = global.is_some_and(|id| module.globals[id].tls.is_some());
                let is_constant = operations.first() == Some(&DW_OP_constu.0.into());
                if start < done
                    || global.is_none() && !is_constant
                    || is_thread_local && !self.shared.settings.has_thread_locals
                    || Writer(&mut bytes).operations(operations, |_, _| None).is_none()
                {
                    continue;
                }
                (start > done).then(|| Writer(&mut gap).piece(start - done));
                fragment.is_some().then(|| Writer(&mut bytes).piece(size));
                gap.into_iter().for_each(|byte| expression.op(DwOp(byte)));
                if let Some(id) = global {
                    let target = if is_thread_local { Target::ThreadLocal(id) } else { Target::Global(id) };
                    expression.op_addr(self.shared.address(target, 0));
                    is_thread_local.then(|| expression.op(DW_OP_GNU_push_tls_address));
                }
                bytes.into_iter().for_each(|byte| expression.op(DwOp(byte)));
                done = start.saturating_add(size);
            }
            if done > 0 {
                self.set(entry, DW_AT_location, AttributeValue::Exprloc(expression));
            }
        }
        Ok(())
    }
}

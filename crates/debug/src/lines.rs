//! The line table and the address ranges of scopes: finds the line and the scope of each instruction of a finished
//! function.

use dagr_ir::{Body, Groups, NodeId, Span};
use dagr_machine::{DebugValues, Step};

use crate::function_info::{FunctionInfo, Position, Row, Scope, position_at};
use crate::scopes::{Instance, ScopedLine, Scopes};

/// The result has no variables yet.
pub(crate) fn describe(
    unit: NodeId,
    body: &Body,
    scopes: &Scopes,
    debug_values: &DebugValues,
    steps: &[Step],
    offsets: &[u32],
) -> FunctionInfo {
    let mut lines = own_lines(body, scopes, debug_values, steps);
    let prologue_end = lines.iter().position(Option::is_some);
    fill_block_starts(&mut lines, steps, prologue_end.unwrap_or(0));

    let start = position_at(offsets[0]);
    let first_line = scopes.first_line.expect("the scopes have been built");
    let mut rows = vec![Row { position: start, line: first_line, is_statement: true, ends_prologue: false }];
    let mut ranges = ScopeRanges::new(&scopes.list, start);
    for (index, line) in lines.into_iter().enumerate() {
        let Some(ScopedLine { line, scope }) = line else { continue };
        let position = position_at(offsets[index]);
        ranges.switch_to(scope, position);
        let ends_prologue = Some(index) == prologue_end;
        let before = rows[rows.len() - 1].line;
        if line != before || ends_prologue {
            let is_statement = ends_prologue || line.file != before.file || line.line != before.line;
            rows.push(Row { position, line, is_statement, ends_prologue });
        }
    }
    let ranges = ranges.finish(Span { start, end: position_at(offsets[steps.len()]) });

    let to_scope = |(index, instance): (usize, &Instance)| Scope {
        node: instance.node,
        parent: instance.parent,
        call: instance.call,
        ranges: ranges.span(index),
    };
    FunctionInfo {
        unit,
        rows,
        scopes: scopes.list.iter().enumerate().map(to_scope).collect(),
        variables: Vec::new(),
        ranges: ranges.items().to_vec(),
        locations: Vec::new(),
        calls: None,
        arguments: Vec::new(),
        expressions: Vec::new(),
    }
}

/// For each step, the line of the IR instruction that it came from. Line zero is no line.
fn own_lines(body: &Body, scopes: &Scopes, debug_values: &DebugValues, steps: &[Step]) -> Vec<Option<ScopedLine>> {
    let mut lines = Vec::with_capacity(steps.len());
    let mut last_origin = u32::MAX;
    let mut line = None;
    for step in steps {
        let origin = debug_values.origin(step.number);
        if origin != last_origin {
            last_origin = origin;
            line = body.debug.locate(origin).map(|index| scopes.lines[index]).filter(|found| found.line.line != 0);
        }
        lines.push(line);
    }
    lines
}

/// An instruction with no line goes with the one before it. At the start of a block, it takes the block's first line.
fn fill_block_starts(lines: &mut [Option<ScopedLine>], steps: &[Step], from: usize) {
    for start in from..lines.len() {
        if steps[start].starts_block {
            let mut block = (start..lines.len()).take_while(|&index| index == start || !steps[index].starts_block);
            lines[start] = block.find_map(|index| lines[index]);
        }
    }
}

/// Collects the ranges of scopes, as the code goes from one to another.
struct ScopeRanges<'a> {
    scopes: &'a [Instance],
    current: u32,
    /// For the current scope and its ancestors, where they were entered.
    starts: Vec<Position>,
    ranges: Vec<(usize, Span)>,
}

impl<'a> ScopeRanges<'a> {
    fn new(scopes: &'a [Instance], start: Position) -> Self {
        Self { scopes, current: 0, starts: vec![start; scopes.len()], ranges: Vec::new() }
    }

    /// Leaves and enters scopes, up to the common ancestor of the current one and the next.
    fn switch_to(&mut self, next: u32, position: Position) {
        let mut left = self.current as usize;
        let mut entered = next as usize;
        while left != entered {
            if self.scopes[left].depth >= self.scopes[entered].depth {
                let range = Span { start: self.starts[left], end: position };
                if !range.is_empty() {
                    self.ranges.push((left, range));
                }
                left = self.scopes[left].parent as usize;
            } else {
                self.starts[entered] = position;
                entered = self.scopes[entered].parent as usize;
            }
        }
        self.current = next;
    }

    /// Gives the ranges by scope. The function's own scope has just one, even if that is empty.
    fn finish(mut self, function: Span) -> Groups<Span> {
        self.switch_to(0, function.end);
        self.ranges.push((0, function));
        let mut by_scope = Groups::default();
        by_scope.fill(self.scopes.len(), self.ranges.iter().copied());
        by_scope
    }
}

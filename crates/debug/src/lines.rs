//! Finds the line and the scope of each instruction of a finished function.

use dagr_ir::{Body, Groups, NodeId, Span};
use dagr_machine::Watch;

use crate::scopes::Scopes;
use crate::{Routine, Row, Scope};

/// A routine that has no variables yet.
pub(crate) fn describe(
    unit: NodeId,
    body: &Body,
    scopes: &Scopes,
    watch: &Watch,
    steps: &[(u32, bool)],
    offsets: &[u32],
) -> Routine {
    let mut last = (u32::MAX, None);
    let mut locate = |step: u32| {
        if watch.origin(step) != last.0 {
            let found = body.debug.locate(watch.origin(step)).map(|index| scopes.lines[index]);
            last = (watch.origin(step), found.filter(|it| it.0.line != 0));
        }
        last.1
    };
    let mut lines: Vec<_> = steps.iter().map(|it| locate(it.0)).collect();
    // An instruction with no line of its own goes with the one before it, or at the start of a block with the next.
    let first_located = lines.iter().position(Option::is_some);
    for index in (first_located.unwrap_or(0)..lines.len()).filter(|&index| steps[index].1) {
        let mut own = (index..lines.len()).take_while(|&later| later == index || !steps[later].1);
        lines[index] = own.find_map(|later| lines[later]);
    }
    let line = scopes.first_line.expect("they have been built");
    let mut rows = vec![Row { position: 2 * offsets[0], line, is_statement: true, ends_prologue: false }];
    let (list, mut current, mut starts, mut found) =
        (&scopes.list, 0, vec![rows[0].position; scopes.list.len()], Vec::new());
    let mut go_to = |mut scope: u32, position: u32| {
        let mut left = std::mem::replace(&mut current, scope);
        while left != scope {
            if list[left as usize].depth >= list[scope as usize].depth {
                found.push((left as usize, Span { start: starts[left as usize], end: position }));
                left = list[left as usize].parent;
            } else {
                (starts[scope as usize], scope) = (position, list[scope as usize].parent);
            }
        }
    };
    for (index, (line, scope)) in lines.into_iter().enumerate().filter_map(|(index, it)| Some((index, it?))) {
        let (position, ends_prologue, before) =
            (2 * offsets[index], Some(index) == first_located, rows[rows.len() - 1]);
        go_to(scope, position);
        if line != before.line || ends_prologue {
            let is_statement = ends_prologue || (line.file, line.line) != (before.line.file, before.line.line);
            rows.push(Row { position, line, is_statement, ends_prologue });
        }
    }
    let end = 2 * offsets[steps.len()];
    go_to(0, end);
    found.push((0, Span { start: rows[0].position, end }));
    let mut ranges = Groups::default();
    ranges.fill(list.len(), found.iter().copied().filter(|it| it.0 == 0 || !it.1.is_empty()));
    let scopes = list.iter().enumerate();
    Routine {
        unit,
        rows,
        scopes: scopes
            .map(|(index, it)| Scope { node: it.node, parent: it.parent, call: it.call, ranges: ranges.span(index) })
            .collect(),
        variables: Vec::new(),
        ranges: ranges.items().to_vec(),
        whereabouts: Vec::new(),
        bytes: Vec::new(),
    }
}

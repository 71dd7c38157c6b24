//! The debug information of one compiled function: its line table, its scopes and its variables' location lists.

use dagr_ir::{NodeId, Span};
use dagr_machine::Symbol;

/// A place in a function: twice the offset of an instruction in its bytes or in its text, and one more for the
/// instruction's second byte.
pub type Position = u32;

/// The position of the instruction at an offset.
pub(crate) fn position_at(offset: u32) -> Position {
    2 * offset
}

/// The offset of the instruction that a position is in.
pub fn instruction_offset(position: Position) -> u32 {
    position / 2
}

/// The distance from the function's start, where positions are in bytes.
pub(crate) fn byte_offset(position: Position) -> u64 {
    position.div_ceil(2).into()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub file: Option<NodeId>,
    pub line: u32,
    pub column: u32,
}

/// A row of the line table.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub position: Position,
    pub line: Line,
    /// A new line starts here, and so a breakpoint may go here.
    pub is_statement: bool,
    pub ends_prologue: bool,
}

/// The function itself, a lexical block, or a function that has been inlined.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scope {
    pub node: NodeId,
    pub parent: u32,
    /// For an inlined function, where it was called.
    pub call: Option<Line>,
    /// In [`FunctionInfo::ranges`].
    pub ranges: Span,
}

impl Scope {
    /// Whether it is an inlined function of which some code is left.
    pub fn is_inlined_code(&self) -> bool {
        self.call.is_some() && !self.ranges.is_empty()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable {
    pub node: NodeId,
    pub scope: u32,
    /// Its location list, in [`FunctionInfo::locations`].
    pub locations: Span,
    /// The list has one entry, which holds throughout the scope.
    pub has_single_location: bool,
    /// A label counts as a variable, which has this and no locations.
    pub label: Option<Position>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CallSite {
    /// Just after the instruction, which for a call is its return address.
    pub end: Position,
    pub callee: Option<Symbol>,
    pub is_tail_call: bool,
    /// In [`FunctionInfo::arguments`].
    pub arguments: Span,
}

/// An argument whose value can still be found while the callee runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument {
    /// By its DWARF number.
    pub register: u16,
    /// In [`FunctionInfo::expressions`].
    pub value: Span,
}

/// An entry of a location list.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LocationEntry {
    pub positions: Span,
    /// In [`FunctionInfo::expressions`].
    pub expression: Span,
}

#[derive(Clone, Debug)]
pub struct FunctionInfo {
    pub(crate) unit: NodeId,
    pub rows: Vec<Row>,
    /// The function is the first, and each comes after its parent.
    pub(crate) scopes: Vec<Scope>,
    /// Parameters come first, in order.
    pub(crate) variables: Vec<Variable>,
    /// Of positions.
    pub(crate) ranges: Vec<Span>,
    pub(crate) locations: Vec<LocationEntry>,
    /// If calls are described: all the tail calls, and the other calls that have arguments to tell of.
    pub(crate) calls: Option<Vec<CallSite>>,
    pub(crate) arguments: Vec<Argument>,
    /// The bytes of DWARF expressions.
    pub(crate) expressions: Vec<u8>,
}

impl FunctionInfo {
    /// All but those of the rows.
    pub fn positions(&mut self) -> impl Iterator<Item = &mut Position> {
        let spans = self.ranges.iter_mut().chain(self.locations.iter_mut().map(|entry| &mut entry.positions));
        let labels = self.variables.iter_mut().filter_map(|variable| variable.label.as_mut());
        let calls = self.calls.iter_mut().flatten().map(|call| &mut call.end);
        spans.flat_map(|Span { start, end }| [start, end]).chain(labels).chain(calls)
    }

    /// Changes every position, given the new offset for the old offset of each instruction.
    pub fn move_instructions(&mut self, new_offset: impl Fn(u32) -> u32) {
        let change = |position: &mut Position| {
            let old_offset = instruction_offset(*position);
            let within_instruction = *position - position_at(old_offset);
            *position = position_at(new_offset(old_offset)) + within_instruction;
        };
        self.positions().for_each(change);
        for row in &mut self.rows {
            change(&mut row.position);
        }
    }

    /// The positions of the whole function.
    pub(crate) fn extent(&self) -> Span {
        self.ranges[self.scopes[0].ranges.start as usize]
    }
}

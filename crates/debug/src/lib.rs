//! Debug information. The thread that compiles a function sums it up as a [`Routine`], and [`write`] makes DWARF of
//! those and of the module's metadata.

#![expect(non_upper_case_globals, reason = "gimli spells its constants as the standard does")]

mod dwarf;
mod expression;
mod lines;
mod scopes;
mod variables;

use dagr_dag::Sources;
use dagr_ir::{Body, Cfg, Key, Module, NodeId, NodeKind, Result, Span};
use dagr_machine::{Function, Layout, PReg, Watch};

pub use self::dwarf::*;
use self::scopes::Scopes;
use self::variables::Variables;

/// A place in a function: twice the offset of an instruction in its bytes or in its text, and one more for the
/// instruction's second byte.
pub type Position = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub file: Option<NodeId>,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub position: Position,
    pub line: Line,
    /// A new line starts here, and so a breakpoint may go here.
    pub is_statement: bool,
    pub ends_prologue: bool,
}

/// The function itself, a block, or a function that has been inlined. Each comes after its parent.
#[derive(Clone, Copy, Debug)]
struct Scope {
    node: NodeId,
    parent: u32,
    call: Option<Line>,
    /// In [`Routine::ranges`].
    ranges: Span,
}

#[derive(Clone, Copy, Debug)]
struct Variable {
    node: NodeId,
    scope: u32,
    /// In [`Routine::whereabouts`].
    whereabouts: Span,
    /// Its one entry holds throughout its scope.
    is_steady: bool,
}

/// What debug information needs of one function's code.
#[derive(Clone, Debug)]
pub struct Routine {
    unit: NodeId,
    pub rows: Vec<Row>,
    scopes: Vec<Scope>,
    /// Parameters come first, in order.
    variables: Vec<Variable>,
    /// Of positions.
    ranges: Vec<Span>,
    /// Positions, and an expression in `bytes`.
    whereabouts: Vec<(Span, Span)>,
    bytes: Vec<u8>,
}

impl Routine {
    /// All but those of the rows.
    pub fn positions(&mut self) -> impl Iterator<Item = &mut Position> {
        let spans = self.ranges.iter_mut().chain(self.whereabouts.iter_mut().map(|entry| &mut entry.0));
        spans.flat_map(|Span { start, end }| [start, end])
    }
}

/// One thread's part. It keeps its buffers, and what it has read of the metadata, between functions.
#[derive(Default)]
pub struct Describer {
    unit: Option<NodeId>,
    scopes: Scopes,
    variables: Variables,
    units: Vec<(NodeId, bool)>,
}

impl Describer {
    /// After scheduling: tells the later phases what to watch, if the function has debug information.
    pub fn watch(
        &mut self,
        module: &Module,
        body: &Body,
        cfg: &Cfg,
        sources: &Sources,
        watch: &mut Watch,
    ) -> Result<()> {
        let Some(id) = body.debug.subprogram.filter(|_| module.has_debug_info()) else { return Ok(()) };
        let subprogram = module.node(id)?;
        let Some(unit) = subprogram.link(Key::Unit).filter(|_| subprogram.kind == NodeKind::Subprogram) else {
            return Ok(());
        };
        if !self.units.iter().any(|known| known.0 == unit) {
            self.units.push((unit, module.debug.units.contains(&unit) && is_emitted(&module.node(unit)?)));
        }
        if self.units.contains(&(unit, true)) {
            (self.unit, watch.is_on) = (Some(unit), true);
            self.scopes.build(module, body, cfg, id, &subprogram)?;
            self.variables.watch(module, body, cfg, &mut self.scopes, sources, watch)?;
        }
        Ok(())
    }

    /// For a function that has been watched. `offsets` are those of its steps in its bytes or its text, and of its end.
    pub fn describe(
        &mut self,
        body: &Body,
        function: &Function,
        layout: &Layout,
        offsets: &[u32],
        register_number: fn(PReg) -> u16,
    ) -> Routine {
        let steps: Vec<_> = layout.steps(function).collect();
        let mut routine =
            lines::describe(self.unit.expect("it is watched"), body, &self.scopes, &function.watch, &steps, offsets);
        self.variables.describe(body, function, &steps, offsets, register_number, &mut routine);
        routine
    }
}

fn is_emitted(unit: &dagr_ir::Node) -> bool {
    unit.kind == NodeKind::CompileUnit && unit.number(Key::EmissionKind) != 0
}

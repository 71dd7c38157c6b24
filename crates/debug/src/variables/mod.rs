//! A function's local variables: makes debug values of their records before register allocation, and location lists of
//! where those were found after it.

mod fragments;
mod location_lists;
mod step_positions;

use cranelift_entity::EntityRef;
use dagr_ir::{Body, Cfg, Groups, Key, Module, NodeId, NodeKind, Op, Result, Span, Value};
use dagr_machine::{Binding, Block, DebugValue, DebugValues, PReg, SourceBase, Step, VReg};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

pub use self::fragments::ValueSources;
use self::fragments::{Fragment, RecordReader};
use self::location_lists::Piece;
use self::step_positions::StepPositions;
use crate::function_info::{FunctionInfo, Variable};
use crate::location::LocationWriter;
use crate::metadata::member_nodes;
use crate::scopes::Scopes;

const ALL_POSITIONS: Span = Span { start: 0, end: u32::MAX };
/// The index of a variable that is no parameter, which sorts it after those that are.
const NOT_A_PARAMETER: u32 = u32::MAX;

/// What the metadata says of a variable or a label.
#[derive(Clone, Copy)]
struct Declaration {
    node: NodeId,
    scope: NodeId,
    parameter_index: u32,
    is_label: bool,
}

/// A variable in one instance of its scope.
struct Local {
    declaration: Declaration,
    scope: u32,
    /// The fragments that live in a slot throughout.
    bits_in_slots: SmallVec<[Span; 1]>,
}

/// A record whose fragment has to be tracked through the code.
struct Assignment {
    block: Block,
    at: u32,
    fragment: Fragment,
}

#[derive(Default)]
pub(crate) struct Variables {
    locals: Vec<Local>,
    /// For a variable and where it was inlined, its index in `locals`.
    numbers: FxHashMap<(NodeId, Option<NodeId>), Option<u32>>,
    /// One for each debug value.
    tracked: Vec<Fragment>,
    in_slots: Vec<Fragment>,
    declarations: FxHashMap<NodeId, Option<Declaration>>,
    /// For each subprogram, the variables that it lists, which may have no records.
    retained: FxHashMap<NodeId, Vec<NodeId>>,
}

impl Variables {
    pub fn collect(
        &mut self,
        module: &Module,
        body: &Body,
        cfg: &Cfg,
        scopes: &mut Scopes,
        sources: ValueSources,
        debug_values: &mut DebugValues,
    ) -> Result<()> {
        self.locals.clear();
        self.numbers = FxHashMap::with_capacity_and_hasher(body.debug.records.len(), FxBuildHasher);
        self.tracked.clear();
        self.in_slots.clear();
        self.add_retained(module, scopes)?;

        let reader = RecordReader { module, body, sources, data_layout: module.types.data_layout };
        let mut assignments = Vec::with_capacity(body.debug.records.len());
        for record in &body.debug.records {
            let Some(variable) = self.number(module, scopes, record.variable, record.inlined_at)? else { continue };
            let is_label = self.locals[variable as usize].declaration.is_label;
            let fragments =
                if is_label { smallvec![Fragment::of_label(variable)] } else { reader.fragments(record, variable) };
            for fragment in fragments {
                if fragment.is_in_slot() {
                    self.add_in_slot(fragment);
                } else if let Some(rank) = cfg.try_rank(record.block) {
                    assignments.push(Assignment { block: Block::from_u32(rank), at: record.at, fragment });
                }
            }
        }
        self.bind(body, scopes, sources.vreg_count, assignments, debug_values);
        Ok(())
    }

    fn add_in_slot(&mut self, fragment: Fragment) {
        if !self.overlaps_slot(&fragment) {
            self.locals[fragment.variable as usize].bits_in_slots.push(fragment.bits);
            self.in_slots.push(fragment);
        }
    }

    fn overlaps_slot(&self, &Fragment { variable, bits, .. }: &Fragment) -> bool {
        self.locals[variable as usize].bits_in_slots.iter().any(|own| own.start < bits.end && bits.start < own.end)
    }

    /// Makes a binding of each assignment. Equal ones share a debug value, so that it survives where paths join.
    fn bind(
        &mut self,
        body: &Body,
        scopes: &Scopes,
        vreg_count: usize,
        assignments: Vec<Assignment>,
        debug_values: &mut DebugValues,
    ) {
        let first_work = first_work(body);
        let mut known = FxHashMap::with_capacity_and_hasher(assignments.len(), FxBuildHasher);
        for Assignment { block, at, fragment } in assignments {
            if self.overlaps_slot(&fragment) {
                continue;
            }
            let Fragment { variable, bits, inputs, expression, is_address } = fragment;
            let key = (variable, bits, inputs, &body.debug.operations[expression.range()], is_address);
            let debug_value = *known.entry(key).or_insert_with(|| {
                let operands = inputs.map(|input| match input?.source.base {
                    SourceBase::Value(value) => Some(value),
                    SourceBase::UnusedArgument(register) => Some(name_argument(debug_values, vreg_count, register)),
                    _ => None,
                });
                let scope = self.locals[variable as usize].scope;
                let last_block = Block::from_u32(scopes.list[scope as usize].last_block);
                let is_known = inputs[0].is_some();
                debug_values.values.push(DebugValue { variable, bits, operands, is_known, last_block });
                self.tracked.push(fragment);
                self.tracked.len() as u32 - 1
            });
            // What is said before anything has been done holds from the first instruction on.
            let at = if block == Block::ENTRY && at <= first_work { 0 } else { at };
            debug_values.bindings.push(Binding { block, at, debug_value });
        }
        debug_values.bindings.sort_by_key(|binding| binding.block);
    }

    /// A debugger should say that these are optimized out, and not that they never were. Of inlined functions, only
    /// the parameters are added.
    fn add_retained(&mut self, module: &Module, scopes: &mut Scopes) -> Result<()> {
        for index in 0..scopes.list.len() {
            let scope = scopes.list[index];
            let is_inlined = scope.call.is_some();
            if index > 0 && !is_inlined {
                continue;
            }
            let nodes = match self.retained.remove(&scope.node) {
                Some(nodes) => nodes,
                None => member_nodes(module, module.node(scope.node)?.field(Key::RetainedNodes))?.collect(),
            };
            for &node in &nodes {
                let is_parameter = |declaration: Declaration| declaration.parameter_index != NOT_A_PARAMETER;
                if !is_inlined || self.declaration(module, node)?.is_some_and(is_parameter) {
                    self.number(module, scopes, node, scope.inlined_at)?;
                }
            }
            self.retained.insert(scope.node, nodes);
        }
        Ok(())
    }

    /// `None` for a node that is neither a local variable nor a label.
    fn declaration(&mut self, module: &Module, id: NodeId) -> Result<Option<Declaration>> {
        if let Some(&known) = self.declarations.get(&id) {
            return Ok(known);
        }
        let node = module.node(id)?;
        let declaration = match node.link(Key::Scope) {
            Some(scope) if matches!(node.kind, NodeKind::LocalVariable | NodeKind::Label) => {
                let parameter_index = (node.number(Key::Arg) as u32).checked_sub(1).unwrap_or(NOT_A_PARAMETER);
                Some(Declaration { node: id, scope, parameter_index, is_label: node.kind == NodeKind::Label })
            }
            _ => None,
        };
        self.declarations.insert(id, declaration);
        Ok(declaration)
    }

    /// Finds or adds a local. `None` for one whose scope has no instructions.
    fn number(
        &mut self,
        module: &Module,
        scopes: &mut Scopes,
        node: NodeId,
        inlined_at: Option<NodeId>,
    ) -> Result<Option<u32>> {
        if let Some(&known) = self.numbers.get(&(node, inlined_at)) {
            return Ok(known);
        }
        let mut number = None;
        if let Some(declaration) = self.declaration(module, node)?
            && let Some(scope) = scopes.find(module, declaration.scope, inlined_at)?
        {
            number = Some(self.locals.len() as u32);
            self.locals.push(Local { declaration, scope, bits_in_slots: SmallVec::new() });
        }
        self.numbers.insert((node, inlined_at), number);
        Ok(number)
    }

    /// Adds the variables, with their location lists, to the information of a finished function.
    pub fn describe(
        &self,
        body: &Body,
        writer: LocationWriter,
        steps: &[Step],
        offsets: &[u32],
        info: &mut FunctionInfo,
    ) {
        let mut expressions = Vec::new();
        let pieces = self.find_pieces(body, writer, steps, offsets, &mut expressions);
        let mut order: Vec<_> = (0..self.locals.len()).collect();
        order.sort_by_key(|&index| self.locals[index].declaration.parameter_index);

        let mut in_scope = Vec::new();
        for index in order {
            let Local { declaration, scope, .. } = self.locals[index];
            let ranges = &info.ranges[info.scopes[scope as usize].ranges.range()];
            let (Some(first), Some(last)) = (ranges.first(), ranges.last()) else { continue };
            let extent = Span { start: first.start, end: last.end };

            if declaration.is_label {
                // It comes to hold at its own place, which is the first that the analysis has been to.
                let label = pieces.of(index).first().map(|piece| piece.positions.start);
                let locations = Span::default();
                info.variables.push(Variable {
                    node: declaration.node,
                    scope,
                    locations,
                    has_single_location: false,
                    label,
                });
                continue;
            }
            in_scope.clear();
            for &piece in pieces.of(index) {
                let start = piece.positions.start.clamp(extent.start, extent.end);
                let end = piece.positions.end.clamp(extent.start, extent.end);
                if start != end {
                    in_scope.push(Piece { positions: Span { start, end }, ..piece });
                }
            }
            in_scope.sort_unstable_by_key(|piece| piece.positions.start);
            let locations = location_lists::build(&in_scope, &expressions, writer.data_layout, info);
            let has_single_location = matches!(info.locations[locations.range()], [only] if only.positions == extent);
            info.variables.push(Variable {
                node: declaration.node,
                scope,
                locations,
                has_single_location,
                label: None,
            });
        }
    }

    /// For each local, where its fragments are. Their expressions go in `expressions`.
    fn find_pieces(
        &self,
        body: &Body,
        writer: LocationWriter,
        steps: &[Step],
        offsets: &[u32],
        expressions: &mut Vec<u8>,
    ) -> Groups<Piece> {
        let mut write = |fragment: &Fragment, storage| {
            let start = expressions.len();
            let operations = &body.debug.operations[fragment.expression.range()];
            writer.write(expressions, fragment.inputs, storage, operations, fragment.is_address)?;
            Some(Span::new(start, expressions.len()))
        };
        let mut found = Vec::with_capacity(self.in_slots.len() + writer.function.debug_values.ranges.len());
        for fragment in &self.in_slots {
            if let Some(expression) = write(fragment, [None; 2]) {
                let piece = Piece { positions: ALL_POSITIONS, bits: fragment.bits, expression };
                found.push((fragment.variable as usize, piece));
            }
        }
        let debug_values = &writer.function.debug_values;
        if !debug_values.ranges.is_empty() {
            let step_positions = StepPositions::new(debug_values.origins.len(), steps, offsets);
            for range in &debug_values.ranges {
                let fragment = &self.tracked[range.debug_value as usize];
                let Some(expression) = write(fragment, range.storage) else { continue };
                for positions in step_positions.positions(range.half_steps) {
                    found.push((fragment.variable as usize, Piece { positions, bits: fragment.bits, expression }));
                }
            }
        }
        let mut by_local = Groups::default();
        by_local.fill(self.locals.len(), found.iter().copied());
        by_local
    }
}

/// The offset of the first instruction that has a line and is no `alloca`.
fn first_work(body: &Body) -> u32 {
    let is_work =
        |value: Value| !matches!(body[value].op, Op::Alloca { .. }) && body.debug.locate(body[value].at).is_some();
    let first = body.insts_of(dagr_ir::Block::ENTRY).iter().copied().find(|&value| is_work(value));
    first.map_or(0, |value| body[value].at)
}

/// The name of the unused argument that comes in a register.
fn name_argument(debug_values: &mut DebugValues, vreg_count: usize, register: PReg) -> VReg {
    let arguments = &mut debug_values.unused_arguments;
    if let Some(&(_, name)) = arguments.iter().find(|&&(own, _)| own == register) {
        return name;
    }
    let name = VReg::new(vreg_count + arguments.len());
    arguments.push((register, name));
    name
}

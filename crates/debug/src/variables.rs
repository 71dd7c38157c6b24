//! A function's variables: what the allocated code is to be watched for, and then where each was found.

use cranelift_entity::EntityRef;
use dagr_dag::{Base, Source, Sources};
use dagr_ir::{Body, Cfg, Groups, Key, Module, NodeId, NodeKind, Op, Record, Result, Span, Value};
use dagr_machine::{Binding, Block, Function, Meaning, PReg, VReg, Watch};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::expression::{Input, Machine, Writer};
use crate::scopes::Scopes;
use crate::{Routine, Variable};

const WHOLE: Span = Span { start: 0, end: u32::MAX };

/// What the metadata says of a variable.
#[derive(Clone, Copy)]
struct Declared {
    node: NodeId,
    scope: NodeId,
    /// From one, and the highest number for what is no parameter.
    position: u32,
}

/// How a part of a variable is worked out.
#[derive(Clone, Copy)]
struct Recipe {
    variable: u32,
    bits: Span,
    inputs: [Option<Input>; 2],
    expression: Span,
    is_address: bool,
}

/// Where a part of a variable is between two positions.
#[derive(Clone, Copy)]
struct Piece {
    positions: Span,
    bits: Span,
    bytes: Span,
}

#[derive(Default)]
pub(crate) struct Variables {
    /// Each with its scope, and the bits that have a slot throughout.
    list: Vec<(Declared, u32, SmallVec<[Span; 1]>)>,
    numbers: FxHashMap<(NodeId, Option<NodeId>), Option<u32>>,
    /// One for each meaning.
    recipes: Vec<Recipe>,
    in_slots: Vec<Recipe>,
    declared: FxHashMap<NodeId, Option<Declared>>,
    /// For each subprogram, those that it lists, which may have no records.
    retained: FxHashMap<NodeId, Vec<NodeId>>,
}

impl Variables {
    pub fn watch(
        &mut self,
        module: &Module,
        body: &Body,
        cfg: &Cfg,
        scopes: &mut Scopes,
        sources: &Sources,
        watch: &mut Watch,
    ) -> Result<()> {
        self.list.clear();
        self.numbers = FxHashMap::default();
        self.recipes.clear();
        self.in_slots.clear();
        self.add_retained(module, scopes)?;
        let (mut moving, mut meanings) = (Vec::new(), FxHashMap::default());
        for record in &body.debug.records {
            let Some(variable) = self.number(module, scopes, record.variable, record.inlined_at)? else { continue };
            for recipe in recipes(module, body, sources, record, variable) {
                let is_in_slot =
                    recipe.is_address && recipe.inputs[0].is_some_and(|it| matches!(it.source.base, Base::Address(_)));
                if !is_in_slot {
                    moving.extend(cfg.try_rank(record.block).map(|rank| (Block::from_u32(rank), record.at, recipe)));
                } else if !self.has_slot(&recipe) {
                    self.list[variable as usize].2.push(recipe.bits);
                    self.in_slots.push(recipe);
                }
            }
        }
        // What is said before anything has been done holds from the first instruction on.
        let is_work =
            |&&it: &&Value| !matches!(body[it].op, Op::Alloca { .. }) && body.debug.locate(body[it].at).is_some();
        let start = body.insts_of(dagr_ir::Block::ENTRY).iter().find(is_work).map_or(0, |&it| body[it].at);
        for (block, at, recipe) in moving {
            if self.has_slot(&recipe) {
                continue;
            }
            let Recipe { variable, bits, inputs, expression, is_address } = recipe;
            let key = (variable, bits, inputs, &body.debug.operations[expression.range()], is_address);
            let meaning = *meanings.entry(key).or_insert_with(|| {
                let values = inputs.map(|input| match input?.source.base {
                    Base::Value(value) => Some(value),
                    Base::Arrival(register) => Some(arrival(&sources.graph.function, watch, register)),
                    _ => None,
                });
                let last_block = Block::from_u32(scopes.list[self.list[variable as usize].1 as usize].last_block);
                watch.meanings.push(Meaning { variable, bits, values, is_known: inputs[0].is_some(), last_block });
                self.recipes.push(recipe);
                self.recipes.len() as u32 - 1
            });
            watch.bindings.push(Binding { block, at: if block.index() == 0 && at <= start { 0 } else { at }, meaning });
        }
        watch.bindings.sort_by_key(|binding| binding.block);
        Ok(())
    }

    fn has_slot(&self, &Recipe { variable, bits, .. }: &Recipe) -> bool {
        self.list[variable as usize].2.iter().any(|it| it.start < bits.end && bits.start < it.end)
    }

    /// A debugger should say that these are gone, and not that they never were. Of inlined functions, only parameters.
    fn add_retained(&mut self, module: &Module, scopes: &mut Scopes) -> Result<()> {
        for index in 0..scopes.list.len() {
            let frame = scopes.list[index];
            if index > 0 && frame.call.is_none() {
                continue;
            }
            let nodes = match self.retained.remove(&frame.node) {
                Some(nodes) => nodes,
                None => module
                    .members(module.node(frame.node)?.field(Key::RetainedNodes))?
                    .into_iter()
                    .filter_map(|it| it.node())
                    .collect(),
            };
            for &node in &nodes {
                if index == 0 || self.declared(module, node)?.is_some_and(|it| it.position != u32::MAX) {
                    self.number(module, scopes, node, frame.inlined_at)?;
                }
            }
            self.retained.insert(frame.node, nodes);
        }
        Ok(())
    }

    fn declared(&mut self, module: &Module, id: NodeId) -> Result<Option<Declared>> {
        if let Some(&known) = self.declared.get(&id) {
            return Ok(known);
        }
        let node = module.node(id)?;
        let (scope, position) = (node.link(Key::Scope), (node.number(Key::Arg) as u32).wrapping_sub(1));
        let declared =
            scope.filter(|_| node.kind == NodeKind::LocalVariable).map(|scope| Declared { node: id, scope, position });
        Ok(*self.declared.entry(id).or_insert(declared))
    }

    /// `None` for one whose scope has no instructions.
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
        if let Some(declared) = self.declared(module, node)?
            && let Some(scope) = scopes.find(module, declared.scope, inlined_at)?
        {
            number = Some(self.list.len() as u32);
            self.list.push((declared, scope, SmallVec::new()));
        }
        Ok(*self.numbers.entry((node, inlined_at)).or_insert(number))
    }

    pub fn describe(
        &self,
        body: &Body,
        function: &Function,
        steps: &[(u32, bool)],
        offsets: &[u32],
        register_number: fn(PReg) -> u16,
        routine: &mut Routine,
    ) {
        let (machine, watch) = (Machine { function, register_number }, &function.watch);
        let (mut bytes, mut found) = (Vec::new(), Vec::new());
        let mut write = |recipe: &Recipe, holders| {
            let (start, operations) = (bytes.len(), &body.debug.operations[recipe.expression.range()]);
            machine.location(&mut Writer(&mut bytes), recipe.inputs, holders, operations, recipe.is_address)?;
            Some(Span::new(start, bytes.len()))
        };
        for recipe in &self.in_slots {
            let piece = write(recipe, [None; 2]).map(|bytes| Piece { positions: WHOLE, bits: recipe.bits, bytes });
            found.extend(piece.map(|piece| (recipe.variable as usize, piece)));
        }
        let runs = (!watch.stretches.is_empty()).then(|| Runs::new(watch.origins.len(), steps, offsets));
        for (stretch, runs) in watch.stretches.iter().zip(runs.iter().cycle()) {
            let recipe = &self.recipes[stretch.meaning as usize];
            let Some(bytes) = write(recipe, stretch.holders) else { continue };
            let pieces = runs.positions(stretch.moments).map(|positions| Piece { positions, bits: recipe.bits, bytes });
            found.extend(pieces.map(|piece| (recipe.variable as usize, piece)));
        }
        let (mut pieces, mut own) = (Groups::default(), Vec::new());
        pieces.fill(self.list.len(), found.iter().copied());
        let mut order: Vec<_> = (0..self.list.len()).collect();
        order.sort_by_key(|&index| self.list[index].0.position);
        for index in order {
            let (Declared { node, .. }, scope, _) = self.list[index];
            let ranges = &routine.ranges[routine.scopes[scope as usize].ranges.range()];
            let (Some(first), Some(last)) = (ranges.first(), ranges.last()) else { continue };
            let (hull, start) = (Span { start: first.start, end: last.end }, routine.whereabouts.len());
            let clip = |it: Span| Span {
                start: it.start.clamp(hull.start, hull.end),
                end: it.end.clamp(hull.start, hull.end),
            };
            own.clear();
            own.extend(
                pieces
                    .of(index)
                    .iter()
                    .map(|&it| Piece { positions: clip(it.positions), ..it })
                    .filter(|it| !it.positions.is_empty()),
            );
            own.sort_unstable_by_key(|piece| piece.positions.start);
            join(&own, &bytes, routine);
            let whereabouts = Span::new(start, routine.whereabouts.len());
            let is_steady = matches!(routine.whereabouts[start..], [only] if only.0 == hull);
            routine.variables.push(Variable { node, scope, whereabouts, is_steady });
        }
    }
}

fn arrival(function: &Function, watch: &mut Watch, register: PReg) -> VReg {
    watch.arrivals.iter().find(|it| it.0 == register).map(|it| it.1).unwrap_or_else(|| {
        let value = VReg::new(function.vregs.len() + watch.arrivals.len());
        watch.arrivals.push((register, value));
        value
    })
}

/// One, or two for the halves of an `i128`.
fn recipes(
    module: &Module,
    body: &Body,
    sources: &Sources,
    record: &Record,
    variable: u32,
) -> impl Iterator<Item = Recipe> {
    let bits = record.fragment.map_or(WHOLE, |(start, size)| Span { start, end: start.saturating_add(size) });
    let is_pair = record.expression.is_empty()
        && bits.len() >= 128
        && record.values[0].is_some_and(|it| body[it].ty == dagr_ir::Type::I128);
    (0..1 + u32::from(is_pair)).map(move |half| {
        let input = |value: Value| {
            let ty = body[value].ty;
            let bits = if is_pair { 64 } else { module.types.total_bits(ty) };
            let is_whole = ty.is_numeric()
                && (bits <= 64 && !ty.is_vector()
                    || ty.is_vector() && ty.bits() >= 8 && sources.of(value, 1).is_none());
            let source = match body[value].op {
                _ if !is_whole => return None,
                Op::Int(_) | Op::Float(_) | Op::Words(_) | Op::Zero => {
                    Source { base: Base::Zero, addend: body.word_of(value, half as usize)? as i64 }
                }
                _ => sources.of(value, half)?,
            };
            let scales = body.debug.scaled.iter().filter(|it| it.0 == value);
            Some(Input { source, bits, divisor: scales.fold(1, |product, it| it.1.wrapping_mul(product)) })
        };
        let inputs = record.values.map(|value| value.and_then(input));
        Recipe {
            variable,
            bits: if is_pair { Span { start: bits.start + 64 * half, end: bits.start + 64 * half + 64 } } else { bits },
            inputs: if inputs.map(|it| it.is_some()) == record.values.map(|it| it.is_some()) {
                inputs
            } else {
                [None; 2]
            },
            expression: record.expression,
            is_address: record.is_address,
        }
    })
}

/// Adds an entry for each span of positions over which the same pieces hold. They are sorted by their starts.
fn join(mut pieces: &[Piece], bytes: &[u8], routine: &mut Routine) {
    let (first, mut active, mut position) = (routine.whereabouts.len(), SmallVec::<[Piece; 4]>::new(), 0);
    loop {
        active.retain(|piece| piece.positions.end > position);
        if active.is_empty() {
            let Some(next) = pieces.first() else { return };
            position = next.positions.start;
        }
        while let Some(&next) = pieces.first().filter(|it| it.positions.start <= position) {
            active.insert(active.partition_point(|it| it.bits.start < next.bits.start), next);
            pieces = &pieces[1..];
        }
        let ends = active.iter().map(|it| it.positions.end).chain(pieces.first().map(|it| it.positions.start));
        let (end, start, mut done) = (ends.min().expect("one is active"), routine.bytes.len(), 0);
        for piece in &active {
            let Some(gap) = piece.bits.start.checked_sub(done) else { continue };
            (gap > 0).then(|| Writer(&mut routine.bytes).piece(gap));
            routine.bytes.extend_from_slice(&bytes[piece.bytes.range()]);
            (piece.bits != WHOLE).then(|| Writer(&mut routine.bytes).piece(piece.bits.len() as u32));
            done = piece.bits.end;
        }
        match routine.whereabouts[first..].last_mut() {
            Some(last) if last.0.end == position && routine.bytes[last.1.range()] == routine.bytes[start..] => {
                last.0.end = end;
                routine.bytes.truncate(start);
            }
            _ => routine.whereabouts.push((Span { start: position, end }, Span::new(start, routine.bytes.len()))),
        }
        position = end;
    }
}

/// Where the steps have gone in the layout. Of a step that has been copied, only the first counts.
struct Runs {
    /// For each step, how many before it have instructions.
    ranks: Vec<u32>,
    /// By rank: its positions, and the next rank that does not follow on from the one before.
    places: Vec<(Span, u32)>,
}

impl Runs {
    fn new(count: usize, steps: &[(u32, bool)], offsets: &[u32]) -> Self {
        let mut spans = vec![None::<Span>; count + 1];
        for (&(step, _), ends) in steps.iter().zip(offsets.windows(2)) {
            let span = spans[step as usize].get_or_insert(Span { start: 2 * ends[0], end: 2 * ends[0] });
            span.end = if span.end == 2 * ends[0] { 2 * ends[1] } else { span.end };
        }
        let (mut ranks, mut places) = (Vec::with_capacity(count + 1), Vec::new());
        for span in spans {
            ranks.push(places.len() as u32);
            places.extend(span.map(|span| (span, places.len() as u32 + 1)));
        }
        for rank in (1..places.len()).rev() {
            if places[rank - 1].0.end == places[rank].0.start {
                places[rank - 1].1 = places[rank].1;
            }
        }
        Self { ranks, places }
    }

    fn positions(&self, moments: Span) -> impl Iterator<Item = Span> {
        // A rank, and whether it is only its first byte that comes before.
        let [mut from, to] = [moments.start, moments.end].map(|moment| {
            let rank = self.ranks[moment as usize / 2];
            (rank, u32::from(moment % 2 == 1 && self.ranks[moment as usize / 2 + 1] > rank))
        });
        std::iter::from_fn(move || {
            let (span, run_end) = self.places[Some(from).filter(|&from| from < to)?.0 as usize];
            let start = span.start + std::mem::replace(&mut from, (run_end, 0)).1;
            let end = if to.0 < run_end {
                self.places[to.0 as usize].0.start + to.1
            } else {
                self.places[run_end as usize - 1].0.end
            };
            Some(Span { start, end })
        })
    }
}

//! Widening: makes a vector loop of a plan, for a number of lanes.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use dagr_ir::{Access, Binary, Block, Body, Cast, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::Vectorizable;
use super::accesses::{Group, Shape, Stream};
use super::plan::{Carried, Kind, NodeId, Plan};
use super::reductions::{Operator, Reduction};
use crate::context::Context;
use crate::edit::Edit;
use crate::sequence::Sequence;
use crate::vector_code::VectorCode;

/// One vector loop. Its blocks exist, and are empty but for their terminators.
pub(super) struct VectorLoop {
    pub preheader: Block,
    pub header: Block,
    /// The caller gives this one its edges.
    pub exit: Block,
    pub lanes: u32,
    /// It does the iterations from `first` up to `end`, of which there are some multiple of its lanes.
    pub first: Value,
    pub end: Value,
}

/// A parameter of the vector loop's header.
struct Phi {
    param: Value,
    start: Value,
    /// For an induction variable, what each iteration adds.
    step: Option<Value>,
}

struct Widener<'a> {
    code: Sequence<'a>,
    source: &'a Vectorizable,
    plan: &'a Plan,
    lanes: u32,
    header: Block,
    /// The number of the first iteration that the lanes stand for.
    counter: Value,
    /// What each invariant node is, before it is splat.
    scalars: SecondaryMap<NodeId, PackedOption<Value>>,
    vectors: SecondaryMap<NodeId, PackedOption<Value>>,
    /// For each stream, its first address, and its stride if that is a variable.
    streams: Vec<(Value, Option<Value>)>,
    inductions: Vec<Phi>,
    /// For each carried value that is no induction variable.
    carried: Vec<Option<Phi>>,
}

/// Takes the carried values as they are before the first iteration, and gives them as they are after the last.
/// Induction variables are passed through as they are.
pub(super) fn widen(
    cx: Context,
    body: &mut Body,
    source: &Vectorizable,
    this: &VectorLoop,
    starts: &[Value],
) -> Vec<Value> {
    let plan = &source.plan;
    let code = Sequence::new(body, this.preheader, cx.layout());
    let counter = code.body.append_param(this.header, code.index_type, code.at);
    let mut widener = Widener {
        code,
        source,
        plan,
        lanes: this.lanes,
        header: this.header,
        counter,
        scalars: SecondaryMap::new(),
        vectors: SecondaryMap::new(),
        streams: Vec::new(),
        inductions: Vec::new(),
        carried: Vec::new(),
    };
    widener.fill_preheader(this, starts);
    let nexts = widener.fill_header(this);
    let mut results = starts.to_vec();
    for ((result, carried), next) in results.iter_mut().zip(&plan.carried).zip(nexts) {
        match (carried, next) {
            (Carried::Reduction(reduction, _), Some(next)) => *result = widener.reduce(*reduction, *result, next),
            (_, Some(next)) => *result = widener.code.extract_lane(next, this.lanes - 1),
            (_, None) => {}
        }
    }
    widener.code.flush(this.exit);
    results
}

impl Widener<'_> {
    fn fill_preheader(&mut self, this: &VectorLoop, starts: &[Value]) {
        let plan = self.plan;
        for stream in &self.source.memory.streams {
            self.streams.push(match stream {
                Stream::Indexed { base, .. } => (*base, None),
                Stream::Affine(affine) => {
                    let step = if affine.stride().is_none() {
                        Some(affine.step.emit(&mut self.code, Type::I64))
                    } else {
                        None
                    };
                    (affine.start.emit(&mut self.code, Type::PTR), step)
                }
            });
        }
        let at = self.code.at;
        for (id, node) in &plan.nodes {
            if node.is_invariant {
                self.scalars[id] = self.invariant(id).into();
                continue;
            }
            for &operand in &node.operands {
                self.splat_if_invariant(operand);
            }
            if let Kind::Induction(index) = node.kind {
                let phi = self.induction(index, node.ty, this.first);
                self.vectors[id] = phi.param.into();
                self.inductions.push(phi);
            }
        }
        self.code.at = at;
        for (carried, &start) in plan.carried.iter().zip(starts) {
            let phi = carried.node().map(|node| {
                self.splat_if_invariant(node);
                let start = match carried {
                    Carried::Reduction(reduction, _) => {
                        let identity =
                            self.code.body.constant(reduction.operator.identity(plan[node].ty), plan[node].ty, at);
                        self.code.splat(identity, plan.accumulator_lanes(carried, self.lanes))
                    }
                    _ => self.code.splat(start, self.lanes),
                };
                self.phi(start, None)
            });
            self.carried.push(phi);
        }
        self.code.flush(this.preheader);

        let phis = self.inductions.iter().chain(self.carried.iter().flatten());
        let args: Vec<_> = [this.first].into_iter().chain(phis.map(|phi| phi.start)).collect();
        let entry = self.code.body.new_edge(this.header, &args);
        self.code.body.set_terminator(this.preheader, Op::Jump, &[], &[entry]);
    }

    fn invariant(&mut self, id: NodeId) -> Value {
        let node = &self.plan[id];
        match node.kind {
            Kind::Input(value) => value,
            Kind::Constant(op) => self.code.body.constant(op, node.ty, node.at),
            Kind::Load(group) => {
                let group = &self.source.memory.groups[group];
                let address = self.source.memory.emit_first_address(&mut self.code, group);
                self.load(group, group.ty, address)
            }
            Kind::Lanewise(op) => {
                let operands: SmallVec<[_; 3]> = node.operands.iter().map(|&it| self.scalars[it].unwrap()).collect();
                self.operation(op, node.ty, node.flags, &operands)
            }
            _ => unreachable!("it varies"),
        }
    }

    fn splat_if_invariant(&mut self, id: NodeId) {
        if let Some(scalar) = self.scalars[id].expand()
            && self.vectors[id].is_none()
        {
            self.vectors[id] = self.code.splat(scalar, self.lanes).into();
        }
    }

    fn phi(&mut self, start: Value, step: Option<Value>) -> Phi {
        let ty = self.code.body[start].ty;
        Phi { param: self.code.body.append_param(self.header, ty, self.code.at), start, step }
    }

    fn induction(&mut self, index: usize, ty: Type, first: Value) -> Phi {
        let affine = &self.plan.inductions[index];
        let code = &mut self.code;
        let step = affine.step.emit(code, ty);
        let offsets = match affine.stride() {
            Some(stride) => code.constant_lanes(ty, (0..self.lanes).map(|lane| stride.wrapping_mul(lane.into()))),
            None => {
                let factors = [code.splat(step, self.lanes), code.constant_lanes(ty, (0..self.lanes).map(i64::from))];
                code.binary(Binary::Mul, factors[0], factors[1])
            }
        };
        let start = affine.emit_at(code, ty, first);
        let starts = code.splat(start, self.lanes);
        let start = code.binary(Binary::Add, starts, offsets);
        let step = match affine.stride() {
            Some(stride) => code.int(ty, stride.wrapping_mul(self.lanes.into())),
            None => code.with_constant(Binary::Mul, step, self.lanes.into()),
        };
        let step = code.splat(step, self.lanes);
        self.phi(start, Some(step))
    }

    /// Returns the next value of each of `carried`.
    fn fill_header(&mut self, this: &VectorLoop) -> Vec<Option<Value>> {
        let plan = self.plan;
        let at = self.code.at;
        for (id, node) in plan.nodes.iter().filter(|(_, node)| !node.is_invariant) {
            self.code.at = node.at;
            let operands: SmallVec<[_; 4]> = node.operands.iter().map(|&it| self.vectors[it].unwrap()).collect();
            let vector = match node.kind {
                Kind::Lanewise(op) => self.operation(op, node.ty.with_lanes(self.lanes), node.flags, &operands),
                Kind::Previous(position) => {
                    let earlier = self.carried[position].as_ref().expect("it is a recurrence").param;
                    self.code.shuffle([earlier, operands[0]], self.lanes - 1..2 * self.lanes - 1)
                }
                Kind::Load(group) => self.load_group(&self.source.memory.groups[group], operands.first().copied()),
                Kind::Member(member) => {
                    let Kind::Load(group) = plan[node.operands[0]].kind else { unreachable!("it is a load's") };
                    let group = &self.source.memory.groups[group];
                    let lanes: Vec<_> = (0..self.lanes).map(|lane| self.index_in_memory(group, member, lane)).collect();
                    self.code.permute(operands[0], lanes)
                }
                Kind::Store(group) => {
                    self.store_group(&self.source.memory.groups[group], &operands);
                    continue;
                }
                Kind::Input(_) | Kind::Constant(_) | Kind::Induction(_) => continue,
            };
            self.vectors[id] = vector.into();
        }
        let nexts: Vec<_> = (0..plan.carried.len()).map(|position| self.next_value(position)).collect();

        self.code.at = at;
        let code = &mut self.code;
        let next_counter = code.with_constant(Binary::Add, self.counter, self.lanes.into());
        code.body[next_counter].flags = Flags::NUW;
        let mut args = vec![next_counter];
        for phi in &self.inductions {
            args.extend(phi.step.map(|step| code.binary(Binary::Add, phi.param, step)));
        }
        args.extend(nexts.iter().flatten());
        let goes_on = code.add(Op::ICmp(IntPredicate::Ne), Type::I1, &[next_counter, this.end]);
        code.flush(this.header);
        let edges = [code.body.new_edge(this.header, &args), code.body.new_edge(this.exit, &[])];
        code.body.set_terminator(this.header, Op::Branch, &[goes_on], &edges);
        nexts
    }

    fn next_value(&mut self, position: usize) -> Option<Value> {
        let plan = self.plan;
        let node = plan.carried[position].node()?;
        let vector = self.vectors[node].unwrap();
        let Carried::Reduction(reduction, _) = plan.carried[position] else { return Some(vector) };
        let accumulator = self.carried[position].as_ref()?.param;
        self.code.at = reduction.at;
        let ty = self.code.body[accumulator].ty;
        if ty.lanes() < self.lanes {
            return Some(self.intrinsic(Intrinsic::PartialAdd, ty, &[accumulator, vector]));
        }
        if reduction.is_fused && !plan[node].is_invariant {
            let factors = [0, 1].map(|index| self.vectors[plan[node].operands[index]].unwrap());
            let op = Op::Intrinsic(Intrinsic::FMulAdd);
            return Some(self.operation(op, ty, reduction.flags, &[factors[0], factors[1], accumulator]));
        }
        Some(self.combine(reduction, accumulator, vector))
    }

    /// Applies a reduction's operator to two scalars or two vectors.
    fn combine(&mut self, reduction: Reduction, left: Value, right: Value) -> Value {
        let ty = self.code.body[left].ty;
        let predicate = match reduction.operator {
            Operator::Extremum(Intrinsic::MinNum) => FloatPredicate::Olt,
            Operator::Extremum(Intrinsic::MaxNum) => FloatPredicate::Ogt,
            operator => return self.operation(operator.op(), ty, reduction.flags, &[left, right]),
        };
        // There are no NaNs, which the intrinsic would have to test for.
        let keeps_left = self.code.add(Op::FCmp(predicate), Type::I1.with_lanes(ty.lanes()), &[left, right]);
        self.code.add(Op::Select, ty, &[keeps_left, left, right])
    }

    /// Combines the value that a reduction had before the loop with the lanes of its accumulator.
    fn reduce(&mut self, reduction: Reduction, start: Value, accumulator: Value) -> Value {
        if let Some(op) = reduction.as_truth {
            let ty = self.code.body[start].ty;
            let operands = [start, self.code.int(ty, 0)];
            let start = self.code.add(op, Type::I1, if let Op::ICmp(_) = op { &operands } else { &operands[..1] });
            let truth = self.reduce(Reduction { as_truth: None, ..reduction }, start, accumulator);
            return self.code.add(Op::Cast(Cast::ZExt), ty, &[truth]);
        }
        let ty = self.code.body[accumulator].ty.scalar();
        let horizontal = Op::Intrinsic(reduction.operator.horizontal());
        if let Operator::Binary(Binary::FAdd | Binary::FMul) = reduction.operator {
            return self.operation(horizontal, ty, reduction.flags, &[start, accumulator]);
        }
        let total = self.operation(horizontal, ty, reduction.flags, &[accumulator]);
        let Operator::AnyOf(value) = reduction.operator else { return self.combine(reduction, start, total) };
        // A condition that was poison did no harm if a later one held.
        let has_held = self.code.add(Op::Freeze, ty, &[total]);
        self.code.add(Op::Select, self.code.body[start].ty, &[has_held, value, start])
    }

    fn operation(&mut self, op: Op, ty: Type, flags: Flags, operands: &[Value]) -> Value {
        let mut operands = SmallVec::<[Value; 4]>::from_slice(operands);
        if let Op::Intrinsic(Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz) = op {
            operands.push(self.code.int(Type::I1, 0));
        }
        let inst = match op {
            Op::Intrinsic(intrinsic) => self.intrinsic(intrinsic, ty, &operands),
            _ => self.code.add(op, ty, &operands),
        };
        self.code.body[inst].flags = flags;
        inst
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Value {
        let call = self.code.body.new_intrinsic(intrinsic, ty, args, self.code.at);
        self.code.push(call);
        call
    }

    /// Where a lane of a member is, among all the elements that a contiguous group accesses.
    fn index_in_memory(&self, group: &Group, member: u32, lane: u32) -> u32 {
        let is_reversed = matches!(group.shape, Shape::Contiguous { is_reversed: true, .. });
        group.factor() * if is_reversed { self.lanes - 1 - lane } else { lane } + member
    }

    /// Puts the lanes of a group of one member in the order of their addresses, or back.
    fn reverse_if_needed(&mut self, group: &Group, vector: Value) -> Value {
        let is_reversed = group.shape == Shape::Contiguous { factor: 1, is_reversed: true };
        if is_reversed { self.code.permute(vector, (0..self.lanes).rev()) } else { vector }
    }

    /// The address of a group's first member in one lane. `indices` are those of an indexed stream.
    fn lane_address(&mut self, group: &Group, lane: u32, indices: Option<Value>) -> Value {
        let code = &mut self.code;
        let (start, step) = self.streams[group.stream];
        let (element, offset) = match (&self.source.memory.streams[group.stream], step) {
            (&Stream::Indexed { extension, scale, .. }, _) => {
                let index = code.extract_lane(indices.expect("its node has the index"), lane);
                let index = code.resize(index, code.index_type, extension);
                (code.element_address(start, index, scale), 0)
            }
            (Stream::Affine(_), Some(step)) => {
                let iteration = code.with_constant(Binary::Add, self.counter, lane.into());
                let distance = code.binary(Binary::Mul, iteration, step);
                (code.element_address(start, distance, 1), 0)
            }
            (Stream::Affine(affine), None) => {
                let stride = affine.stride().expect("it has no variable step");
                (code.element_address(start, self.counter, stride), stride.wrapping_mul(lane.into()))
            }
        };
        code.offset_address(element, offset.wrapping_add(group.offset))
    }

    fn lowest_address(&mut self, group: &Group) -> Value {
        let is_reversed = matches!(group.shape, Shape::Contiguous { is_reversed: true, .. });
        self.lane_address(group, if is_reversed { self.lanes - 1 } else { 0 }, None)
    }

    fn load_group(&mut self, group: &Group, mask_or_indices: Option<Value>) -> Value {
        let ty = group.ty.with_lanes(self.lanes * group.factor());
        if group.shape == Shape::Scattered {
            let mut vector = self.code.body.undefined(ty);
            let addresses: Vec<_> =
                (0..self.lanes).map(|lane| self.lane_address(group, lane, mask_or_indices)).collect();
            let elements: Vec<_> = addresses.into_iter().map(|address| self.load(group, group.ty, address)).collect();
            for (lane, element) in (0..).zip(elements) {
                vector = self.code.insert_lane(vector, element, lane);
            }
            return vector;
        }
        let address = self.lowest_address(group);
        let loaded = match mask_or_indices {
            Some(mask) => {
                let args = [address, self.reverse_if_needed(group, mask), self.code.body.constant(Op::Zero, ty, 0)];
                self.intrinsic(Intrinsic::MaskedLoad, ty, &args)
            }
            None => self.load(group, ty, address),
        };
        self.reverse_if_needed(group, loaded)
    }

    fn store_group(&mut self, group: &Group, operands: &[Value]) {
        let (members, rest) = operands.split_at(group.factor() as usize);
        let mask_or_indices = rest.first().copied();
        if group.shape == Shape::Scattered {
            for lane in 0..self.lanes {
                let address = self.lane_address(group, lane, mask_or_indices);
                let element = self.code.extract_lane(members[0], lane);
                self.store(group, element, address);
            }
            return;
        }
        let stored = match members {
            &[only] => self.reverse_if_needed(group, only),
            _ => self.interleave(group, members),
        };
        let address = self.lowest_address(group);
        match mask_or_indices {
            Some(mask) => {
                let mask = self.reverse_if_needed(group, mask);
                self.intrinsic(Intrinsic::MaskedStore, Type::VOID, &[stored, address, mask]);
            }
            None => self.store(group, stored, address),
        }
    }

    /// The lanes of a group's members, in the order of their addresses.
    fn interleave(&mut self, group: &Group, members: &[Value]) -> Value {
        let mut pieces = members.to_vec();
        let unused = self.code.body.undefined(self.code.body[members[0]].ty);
        pieces.resize(members.len().next_power_of_two(), unused);
        while pieces.len() > 2 {
            let lanes = 2 * self.code.body[pieces[0]].ty.lanes();
            pieces = pieces.chunks(2).map(|pair| self.code.shuffle([pair[0], pair[1]], 0..lanes)).collect();
        }
        let mut sources = vec![0; members.len() * self.lanes as usize];
        for source in 0..sources.len() as u32 {
            sources[self.index_in_memory(group, source / self.lanes, source % self.lanes) as usize] = source;
        }
        self.code.shuffle([pieces[0], pieces[1]], sources)
    }

    fn load(&mut self, group: &Group, ty: Type, address: Value) -> Value {
        let load = self.code.add(Op::Load(Access::aligned(group.align)), ty, &[address]);
        self.code.body[load].hints = group.hints;
        load
    }

    fn store(&mut self, group: &Group, value: Value, address: Value) {
        let store = self.code.add(Op::Store(Access::aligned(group.align)), Type::VOID, &[value, address]);
        self.code.body[store].hints = group.hints;
    }
}

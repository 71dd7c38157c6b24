//! Element extraction and insertion, and `build_vector`, which makes a vector of scalars.

use dagr_ir::Access;

use super::RustCombine;
use crate::graph::{MAX_BYTES, lane_of};
use crate::matcher::Match;
use crate::shuffle::Pick;
use crate::{Combiner, Node, Op, Ty, Value};

/// How many shuffles and insertions a lane is followed through.
const MAX_TRACE: u32 = 34;

/// What a lane turns out to be.
enum Lane {
    Scalar(Value),
    /// The lane with this number of a register.
    In(Value, u32),
}

impl Combiner<'_> {
    fn trace(&mut self, ty: Ty, mut value: Value, mut lane: u32) -> Lane {
        let width = ty.bytes();
        for _ in 0..MAX_TRACE {
            let node = self[self.unviewed(value)];
            if let Some(bytes) = self.constant_bytes(value) {
                return Lane::Scalar(self.constant(ty, lane_of(&bytes, ty, lane)));
            }
            let is_alike = node.from.bytes() == width;
            match node.op {
                _ if self.resolved(Pick::Of(value, lane * width)) == Pick::Any => {
                    return Lane::Scalar(self.constant(ty, 0));
                }
                Op::SPLAT if is_alike => return Lane::Scalar(self.bitcast(node.args[0], ty)),
                Op::FROM_SCALAR if lane == 0 && width <= node.from.bytes() => {
                    return Lane::Scalar(self.reinterpret(node.args[0], ty));
                }
                Op::PAIR if width == 8 => return Lane::Scalar(self.bitcast(node.args[lane as usize], ty)),
                Op::INSERT if is_alike && self[node.args[2]].bits() == lane.into() => {
                    return Lane::Scalar(self.bitcast(node.args[0], ty));
                }
                Op::INSERT if is_alike => value = node.args[1],
                Op::SHUFFLE => {
                    let byte = |at| self.traced(Pick::Of(self.unviewed(value), lane * width + at));
                    match byte(0) {
                        Pick::Of(source, first)
                            if first % width == 0 && (1..width).all(|at| byte(at) == Pick::Of(source, first + at)) =>
                        {
                            (value, lane) = (source, first / width);
                        }
                        _ => break,
                    }
                }
                _ => break,
            }
        }
        Lane::In(value, lane)
    }

    /// The scalar that was put in a lane, if it is at hand.
    pub(crate) fn scalar_in(&mut self, value: Value, lane: u32) -> Option<Value> {
        if let Lane::Scalar(scalar) = self.trace(self.ty(value).lane(), value, lane) { Some(scalar) } else { None }
    }

    /// The load that a vector is, if it has no other user. The caller is then to load some of its first `bytes`
    /// instead.
    pub(crate) fn narrow_vector_load(&mut self, value: Value, bytes: u32) -> Option<Node> {
        let whole = self.unviewed(value);
        let load = if self[whole].op == Op::FROM_SCALAR { self[whole].args[0] } else { whole };
        let node = self[load];
        if !self.may_combine() || node.op != Op::LOAD || bytes > node.ty.bytes() {
            return None;
        }
        let has_one_user = [value, whole, load].iter().all(|&step| self.info(step).uses <= 1);
        if !has_one_user || !Match::rewriting(self, 0).can_fold(self, load) {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::NarrowVectorLoad);
        Some(node)
    }

    /// The lane with this number, if the vector's lanes had this type.
    pub fn extract(&mut self, ty: Ty, vector: Value, lane: u32) -> Value {
        if let Some(load) = self.narrow_vector_load(vector, (lane + 1) * ty.bytes()) {
            return self.load_at(ty, load.address(), (lane * ty.bytes()).into(), load.access);
        }
        let (value, lane) = match self.trace(ty, vector, lane) {
            Lane::Scalar(scalar) => return scalar,
            Lane::In(value, lane) => (value, lane),
        };
        let count = 16 / ty.bytes();
        let block =
            if lane < count { self.view(value, Ty::V128) } else { self.subvector(Ty::V128, value, lane / count, 1) };
        let number = self.constant(Ty::I8, (lane % count).into());
        self.make(Op::EXTRACT, ty, &[block, number])
    }

    /// One of the `reduce_` nodes on the first `count` lanes, if the target has an instruction for that.
    pub(crate) fn try_reduce_register(&mut self, op: Op, register: Value, count: u32) -> Option<Value> {
        let ty = self.ty(register);
        let result_type = if ty.lane().is_int() { Ty::V128 } else { ty };
        if self.form_number(op, result_type, ty) == 0 {
            return None;
        }
        let count = self.constant(Ty::I8, count.into());
        let node = self.with_operands(op, result_type, &[register, count]);
        if self.can_select(&node) { Some(self.add_node(node)) } else { None }
    }

    /// A register that has it in its lowest bits.
    pub(crate) fn scalar_to_vector(&mut self, scalar: Value) -> Value {
        if let Some(bits) = self.as_constant(scalar) {
            return self.constant(self.ty(scalar).filling(16), bits);
        }
        let word = if self.ty(scalar) < Ty::I32 { self.resize(Op::ANYEXT, scalar, Ty::I32) } else { scalar };
        self.make(Op::FROM_SCALAR, Ty::V128, &[word])
    }

    pub(crate) fn splat(&mut self, ty: Ty, scalar: Value) -> Value {
        self.make(Op::SPLAT, ty, &[scalar])
    }

    fn insert(&mut self, ty: Ty, base: Value, scalar: Value, lane: u32) -> Value {
        if self[base].op != Op::UNDEFINED || lane > 0 {
            let operands = [scalar, self.view(base, Ty::V128), self.constant(Ty::I8, lane.into())];
            let node = self.with_operands(Op::INSERT, Ty::V128, &operands);
            if self.can_select(&node) {
                return self.add_node(node);
            }
        }
        let single = self.scalar_to_vector(scalar);
        self.shuffle(ty, |at| if at == lane { Pick::Of(single, 0) } else { Pick::Of(base, at) })
    }

    /// A vector of these scalars. A lane that has none is that of `base`, or else arbitrary.
    pub(crate) fn build_vector(&mut self, ty: Ty, base: Option<Value>, lanes: &[Option<Value>]) -> Value {
        let sets_every_lane = lanes.len() >= ty.lanes() as usize && !lanes.contains(&None);
        let base = if sets_every_lane { None } else { base };
        let given = || (0..).zip(lanes).filter_map(|(lane, scalar)| Some((lane, (*scalar)?)));
        let Some((_, first)) = given().next() else { return base.unwrap_or_else(|| self.undefined(ty)) };
        if base.is_none() {
            let is_splat = given().all(|(_, scalar)| scalar == first);
            if is_splat && (given().count() > 1 || self.is_constant(first)) {
                return self.splat(ty, first);
            }
            if let Some(vector) = self.vectorized(ty, lanes) {
                return vector;
            }
        }

        // What is in a vector already is shuffled, and so are the constants. The rest is inserted.
        let constants = self.constant_lanes_of(ty, lanes);
        let from_base = |lane| base.map_or(Pick::Any, |base| Pick::Of(base, lane));
        let mut picks: Vec<_> = (0..ty.lanes()).map(from_base).collect();
        let mut inserted = Vec::new();
        for (lane, scalar) in given() {
            let node = &self[scalar];
            picks[lane as usize] = match node.op {
                Op::CONST => Pick::Of(constants, lane),
                Op::EXTRACT => Pick::Of(node.args[0], self[node.args[1]].bits() as u32),
                _ => {
                    inserted.push((lane, scalar));
                    Pick::Any
                }
            };
        }
        let shuffled = self.shuffle(ty, |lane| picks[lane as usize]);
        if inserted.is_empty() { shuffled } else { self.insert_by_blocks(ty, shuffled, &inserted) }
    }

    /// Inserts scalars into the lanes with these numbers, 128 bits at a time.
    fn insert_by_blocks(&mut self, ty: Ty, base: Value, scalars: &[(u32, Value)]) -> Value {
        let block_type = ty.filling(16);
        let count = block_type.lanes();
        let mut blocks = [Pick::Any; 4];
        for block in 0..ty.bytes() / 16 {
            let in_block = scalars.iter().filter(|(lane, _)| lane / count == block);
            let own: Vec<_> = in_block.map(|&(lane, scalar)| (lane % count, scalar)).collect();
            let old = self.subvector(block_type, base, block * count, count);
            blocks[block as usize] = if own.is_empty() {
                Pick::Of(base, block)
            } else {
                Pick::Of(self.insert_all(block_type, old, &own), 0)
            };
        }
        let whole = self.shuffle(ty.whole(), |block| blocks[block as usize]);
        self.view(whole, ty)
    }

    fn constant_lanes_of(&mut self, ty: Ty, lanes: &[Option<Value>]) -> Value {
        let bits: Vec<_> = lanes.iter().map(|lane| lane.and_then(|scalar| self.as_constant(scalar))).collect();
        let filler = bits.iter().flatten().next().copied().unwrap_or(0);
        self.constant_lanes(ty, |lane| bits.get(lane as usize).copied().flatten().unwrap_or(filler))
    }

    /// Where no instruction inserts, and the base has nothing to keep, the scalars are interleaved in pairs.
    fn insert_all(&mut self, ty: Ty, base: Value, scalars: &[(u32, Value)]) -> Value {
        // A scalar that is loaded may have an instruction that others lack, which matters if it is the only one.
        let probed = if ty.lanes() == 2 { scalars[scalars.len() - 1].1 } else { self.undefined(ty.lane()) };
        let probe = [probed, self.view(base, Ty::V128), self.constant(Ty::I8, 1)];
        let inserts = self.can_select(&self.with_operands(Op::INSERT, Ty::V128, &probe));
        if scalars.len() == 1 || inserts && (ty != Ty::F64X2 || self[probe[0]].op == Op::LOAD) {
            return scalars.iter().fold(base, |vector, &(lane, scalar)| self.insert(ty, vector, scalar, lane));
        }
        let joins_in_words = self.facts.vector_registers.is_some_and(|vectors| vectors.joins_lanes_in_words);
        if joins_in_words && ty.lane() <= Ty::I32 {
            let joined = self.join_in_words(ty, scalars);
            return self.blend_inserted(ty, base, joined, scalars);
        }
        if let ([(_, low), (_, high)], Ty::I64X2) = (scalars, ty) {
            return self.make(Op::PAIR, Ty::V128, &[*low, *high]);
        }
        let mut pieces = vec![self.undefined(Ty::V128); ty.lanes() as usize];
        for &(lane, scalar) in scalars {
            pieces[lane as usize] = self.scalar_to_vector(scalar);
        }
        for width in (ty.lane().bytes().ilog2()..4).map(|power| 1 << power) {
            let join = |pair: &[Value]| {
                self.shuffle(Ty::I8X16, |at| {
                    if at < 2 * width { Pick::Of(pair[(at / width) as usize], at % width) } else { Pick::Any }
                })
            };
            pieces = pieces.chunks(2).map(join).collect();
        }
        self.blend_inserted(ty, base, pieces[0], scalars)
    }

    /// The lanes of `inserted` that have scalars, and otherwise those of `base`.
    fn blend_inserted(&mut self, ty: Ty, base: Value, inserted: Value, scalars: &[(u32, Value)]) -> Value {
        self.shuffle(ty, |lane| {
            Pick::Of(if scalars.iter().any(|&(own, _)| own == lane) { inserted } else { base }, lane)
        })
    }

    /// A register with these integers in their lanes, which are put together in two words first.
    fn join_in_words(&mut self, ty: Ty, scalars: &[(u32, Value)]) -> Value {
        let mut words = [None; 2];
        for &(lane, scalar) in scalars {
            let offset = lane * ty.lane().bits();
            let extended = self.resize(Op::ZEXT, scalar, Ty::I64);
            let placed = self.binary_with(Op::SHL, extended, (offset % 64).into());
            let word = &mut words[offset as usize / 64];
            *word = Some(word.map_or(placed, |lower| self.binary(Op::OR, lower, placed)));
        }
        match words {
            [Some(low), None] => self.scalar_to_vector(low),
            [low, Some(high)] => self.make(Op::PAIR, Ty::V128, &[low.unwrap_or(high), high]),
            [None, None] => self.undefined(Ty::V128),
        }
    }

    /// One load for scalars that are loaded from neighbouring places, or one conversion for those that are converted
    /// alike.
    fn vectorized(&mut self, ty: Ty, lanes: &[Option<Value>]) -> Option<Value> {
        let scalars: Vec<_> = lanes.iter().map_while(|&lane| lane).collect();
        let is_prefix = scalars.len() > 1 && lanes[scalars.len()..].iter().all(Option::is_none);
        if !is_prefix || !self.may_combine() {
            return None;
        }
        let first = self[scalars[0]];
        if !scalars.iter().all(|&scalar| self[scalar].form == first.form && self.info(scalar).uses <= 1) {
            return None;
        }
        match first.op {
            Op::LOAD => self.vectorize_loads(ty, &scalars),
            Op::ZEXT | Op::SEXT | Op::SITOFP | Op::UITOFP | Op::FPTOSI | Op::FPTOUI if first.from != Ty::I1 => {
                self.vectorize_conversions(ty, &scalars)
            }
            _ => None,
        }
    }

    fn vectorize_loads(&mut self, ty: Ty, loads: &[Value]) -> Option<Value> {
        let first = self[loads[0]];
        let start = self.location(&first);
        let site = Match::rewriting(self, 0);
        for (index, &load) in (0..).zip(loads) {
            let is_next = self.location(&self[load]).distance_from(start) == Some(index * start.size);
            if !is_next || !site.can_fold(self, load) {
                return None;
            }
        }
        self.state.rewrites.note_combine(RustCombine::VectorizeLoads);
        let bytes = loads.len() as u32 * first.ty.bytes();
        Some(self.load_vector(ty, first.address(), bytes, first.access))
    }

    fn vectorize_conversions(&mut self, ty: Ty, conversions: &[Value]) -> Option<Value> {
        let first = self[conversions[0]];
        let from = first.from.filling(first.from.bytes() * ty.lanes());
        let sources: Vec<_> = conversions.iter().map(|&conversion| Some(self[conversion].args[0])).collect();
        let are_lanes = sources.iter().flatten().all(|&source| self[source].op == Op::EXTRACT);
        if !are_lanes || !self.has(first.op, ty, from) || sources.len() > from.lanes() as usize {
            return None;
        }
        self.state.rewrites.note_combine(RustCombine::VectorizeConversions);
        let source = self.build_vector(from, None, &sources);
        Some(self.make(first.op, ty, &[source]))
    }

    /// The offsets and the types of the accesses that cover some bytes, and no more.
    fn pieces(bytes: u32) -> impl Iterator<Item = (u32, Ty)> {
        (0..=MAX_BYTES.ilog2())
            .rev()
            .map(|power| 1 << power)
            .filter(move |size| bytes & size != 0)
            .map(move |size| (bytes & !(2 * size - 1), Ty::of_bytes(size)))
    }

    /// Fills only the first `bytes` bytes.
    pub(crate) fn load_vector(&mut self, ty: Ty, address: Value, bytes: u32, access: Access) -> Value {
        let mut picks = smallvec::smallvec![Pick::Any; ty.bytes() as usize];
        for (offset, piece) in Self::pieces(bytes) {
            let loaded = self.load_at(piece, address, offset.into(), access);
            let register = if piece.is_vector() { loaded } else { self.scalar_to_vector(loaded) };
            if piece.bytes() == bytes {
                return self.view(register, ty);
            }
            for at in 0..piece.bytes() {
                picks[(offset + at) as usize] = Pick::Of(register, at);
            }
        }
        self.permute(ty, picks)
    }

    pub(crate) fn store_vector(&mut self, vector: Value, address: Value, bytes: u32, access: Access) {
        for (offset, ty) in Self::pieces(bytes) {
            let piece = match offset {
                _ if !ty.is_vector() => self.extract(ty, vector, offset / ty.bytes()),
                0 => self.view(vector, ty),
                _ => self.subvector(ty, vector, offset / ty.lane().bytes(), ty.lanes()),
            };
            self.store_at(piece, address, offset.into(), access);
        }
    }
}

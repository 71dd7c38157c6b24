//! Takes lanes out of a register, and puts scalars into one.

use dagr_ir::Access;

use crate::graph::lane_of;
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

    /// The load that a vector is, if it has no other user and a part of it may be loaded here instead.
    pub(crate) fn sole_load(&self, value: Value, bytes: u32) -> Option<Node> {
        let whole = self.unviewed(value);
        let load = if self[whole].op == Op::FROM_SCALAR { self[whole].args[0] } else { whole };
        let node = self[load];
        let is_sole = self.options.optimize && [value, whole, load].iter().all(|&it| self.info(it).uses <= 1);
        (node.op == Op::LOAD
            && is_sole
            && bytes <= node.ty.bytes()
            && Match::rewriting(self, &node, 0).can_fold(self, load))
        .then_some(node)
    }

    /// The lane with this number, if the vector's lanes had this type.
    pub fn extract(&mut self, ty: Ty, vector: Value, lane: u32) -> Value {
        if let Some(load) = self.sole_load(vector, (lane + 1) * ty.bytes()) {
            return self.load_at(ty, load.address(), (lane * ty.bytes()).into(), load.access);
        }
        let (value, lane) = match self.trace(ty, vector, lane) {
            Lane::Scalar(scalar) => return scalar,
            Lane::In(value, lane) => (value, lane),
        };
        let count = 16 / ty.bytes();
        let half = if lane < count { self.view(value, Ty::V128) } else { self.subvector(Ty::V128, value, 1, 1) };
        let number = self.constant(Ty::I8, (lane % count).into());
        self.make(Op::EXTRACT, ty, &[half, number])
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
        let base = base.filter(|_| lanes.len() < ty.lanes() as usize || lanes.contains(&None));
        let given = || (0..).zip(lanes).filter_map(|(lane, scalar)| Some((lane, (*scalar)?)));
        let Some((_, first)) = given().next() else { return base.unwrap_or_else(|| self.undefined(ty)) };
        if base.is_none() && given().all(|it| it.1 == first) && (given().count() > 1 || self[first].op == Op::CONST) {
            return self.splat(ty, first);
        }
        if base.is_none()
            && let Some(vector) = self.vectorized(ty, lanes)
        {
            return vector;
        }
        // What is in a vector already is shuffled, and so are the constants. The rest is inserted.
        let constants = self.constant_lanes_of(ty, lanes);
        let from_base = |lane| base.map_or(Pick::Any, |base| Pick::Of(base, lane));
        let (mut picks, mut rest): (Vec<_>, Vec<_>) = ((0..ty.lanes()).map(from_base).collect(), Vec::new());
        for (lane, scalar) in given() {
            picks[lane as usize] = match self[scalar] {
                node if node.op == Op::CONST => Pick::Of(constants, lane),
                node if node.op == Op::EXTRACT => Pick::Of(node.args[0], self[node.args[1]].bits() as u32),
                _ => {
                    rest.push((lane, scalar));
                    Pick::Any
                }
            };
        }
        let known = self.shuffle(ty, |lane| picks[lane as usize]);
        if rest.is_empty() {
            return known;
        }
        let (half, count) = (ty.filling(16), 16 / ty.lane().bytes());
        let halves: smallvec::SmallVec<[_; 2]> = (0..ty.bytes() / 16)
            .map(|index| {
                let own: Vec<_> =
                    rest.iter().filter(|it| it.0 / count == index).map(|it| (it.0 % count, it.1)).collect();
                let base = self.subvector(half, known, index * count, count);
                if own.is_empty() { Pick::Of(known, index) } else { Pick::Of(self.insert_all(half, base, &own), 0) }
            })
            .collect();
        let whole = self.shuffle(ty.whole(), |index| halves[index as usize]);
        self.view(whole, ty)
    }

    fn constant_lanes_of(&mut self, ty: Ty, lanes: &[Option<Value>]) -> Value {
        let bits: Vec<_> = lanes.iter().map(|lane| lane.and_then(|it| self.as_constant(it))).collect();
        let filler = bits.iter().flatten().next().copied().unwrap_or(0);
        self.constant_lanes(ty, |lane| bits.get(lane as usize).copied().flatten().unwrap_or(filler))
    }

    /// Where no instruction inserts, and the base has nothing to keep, the scalars are interleaved in pairs.
    fn insert_all(&mut self, ty: Ty, base: Value, scalars: &[(u32, Value)]) -> Value {
        let probe = [scalars[0].1, self.view(base, Ty::V128), self.constant(Ty::I8, 1)];
        if scalars.len() == 1 || self.can_select(&self.with_operands(Op::INSERT, Ty::V128, &probe)) && ty != Ty::F64X2 {
            return scalars.iter().fold(base, |vector, &(lane, scalar)| self.insert(ty, vector, scalar, lane));
        }
        if let ([(_, low), (_, high)], Ty::I64X2) = (scalars, ty) {
            return self.make(Op::PAIR, Ty::V128, &[*low, *high]);
        }
        let mut pieces = vec![self.undefined(Ty::V128); ty.lanes() as usize];
        scalars.iter().for_each(|&(lane, scalar)| pieces[lane as usize] = self.scalar_to_vector(scalar));
        for width in (ty.lane().bytes().ilog2()..4).map(|power| 1 << power) {
            let join = |pair: &[Value]| {
                self.shuffle(Ty::I8X16, |at| {
                    if at < 2 * width { Pick::Of(pair[(at / width) as usize], at % width) } else { Pick::Any }
                })
            };
            pieces = pieces.chunks(2).map(join).collect();
        }
        self.shuffle(ty, |lane| Pick::Of(if scalars.iter().any(|it| it.0 == lane) { pieces[0] } else { base }, lane))
    }

    /// One load for scalars that are loaded from neighbouring places, or one conversion for those that are converted
    /// alike.
    fn vectorized(&mut self, ty: Ty, lanes: &[Option<Value>]) -> Option<Value> {
        let scalars: Vec<_> = lanes.iter().map_while(|&lane| lane).collect();
        let is_prefix =
            scalars.len() > 1 && lanes[scalars.len()..].iter().all(Option::is_none) && self.options.optimize;
        let first = self[*scalars.first().filter(|_| is_prefix)?];
        let is_like = |&it: &Value| self[it].form == first.form && self.info(it).uses <= 1;
        if !scalars.iter().all(is_like) {
            return None;
        }
        if first.op == Op::LOAD {
            let (start, site) = (self.location(&first), Match::rewriting(self, &first, 0));
            let is_next = |(index, &load): (i64, &Value)| {
                let location = self.location(&self[load]);
                (location.base, location.offset.wrapping_sub(start.offset)) == (start.base, index * start.size)
                    && site.can_fold(self, load)
            };
            let bytes = scalars.len() as u32 * first.ty.bytes();
            return (0..)
                .zip(&scalars)
                .all(is_next)
                .then(|| self.load_vector(ty, first.address(), bytes, first.access));
        }
        let converts = matches!(first.op, Op::ZEXT | Op::SEXT | Op::SITOFP | Op::UITOFP | Op::FPTOSI | Op::FPTOUI);
        let from =
            Some(first.from).filter(|&from| converts && from != Ty::I1)?.filling(first.from.bytes() * ty.lanes());
        let sources: Vec<_> = scalars.iter().map(|&it| Some(self[it].args[0])).collect();
        let applies = self.has(first.op, ty, from) && sources.iter().flatten().all(|&it| self[it].op == Op::EXTRACT);
        (applies && sources.len() <= from.lanes() as usize).then(|| {
            let source = self.build_vector(from, None, &sources);
            self.make(first.op, ty, &[source])
        })
    }

    /// The offsets and the types of the accesses that cover some bytes, and no more.
    fn pieces(bytes: u32) -> impl Iterator<Item = (u32, Ty)> {
        (0..6)
            .rev()
            .map(|power| 1 << power)
            .filter(move |size| bytes & size != 0)
            .map(move |size| (bytes & !(2 * size - 1), Ty::of_bytes(size)))
    }

    /// Fills only the first `bytes` bytes.
    pub(crate) fn load_vector(&mut self, ty: Ty, address: Value, bytes: u32, access: Access) -> Value {
        let mut picks = [Pick::Any; 32];
        for (offset, piece) in Self::pieces(bytes) {
            let loaded = self.load_at(piece, address, offset.into(), access);
            let register = if piece.is_vector() { loaded } else { self.scalar_to_vector(loaded) };
            if piece.bytes() == bytes {
                return self.view(register, ty);
            }
            (0..piece.bytes()).for_each(|at| picks[(offset + at) as usize] = Pick::Of(register, at));
        }
        self.permute(ty, picks)
    }

    pub(crate) fn store_vector(&mut self, vector: Value, address: Value, bytes: u32, access: Access) {
        for (offset, ty) in Self::pieces(bytes) {
            let piece =
                if ty.is_vector() { self.view(vector, ty) } else { self.extract(ty, vector, offset / ty.bytes()) };
            self.store_at(piece, address, offset.into(), access);
        }
    }
}

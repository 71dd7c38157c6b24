//! A hash-consed pool of bit-vector terms, with constant folding and algebraic simplification.
//!
//! Equal terms have equal ids. The model keeps every formula in one pool, and the prover builds its queries in another.

use dagr_formula::{Facet, Prim, Term, TermId, evaluate, mask};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::types::Ty;

/// The width of the term for a lane's number.
const LANE_NUMBER_BITS: u32 = 8;

#[derive(Clone, Default)]
pub struct TermPool {
    terms: Vec<Term>,
    ids: FxHashMap<Term, TermId>,
    arbitrary_count: u32,
}

impl TermPool {
    /// All terms, indexed by their ids, as [`evaluate`] takes them.
    pub fn table(&self) -> &[Term] {
        &self.terms
    }

    pub fn get(&self, id: TermId) -> Term {
        self.terms[id as usize]
    }

    pub fn bits(&self, id: TermId) -> u32 {
        self.get(id).bits.into()
    }

    fn intern(&mut self, prim: Prim, bits: u32, args: [u32; 3]) -> TermId {
        let term = Term { prim, bits: bits as u8, args };
        if let Some(&id) = self.ids.get(&term) {
            return id;
        }
        let id = self.terms.len() as TermId;
        self.terms.push(term);
        self.ids.insert(term, id);
        id
    }

    /// A `Const` holds 64 bits, so a larger value is the concatenation of two.
    pub fn constant(&mut self, value: u128, bits: u32) -> TermId {
        let value = value & mask(bits);
        if let Ok(value) = u64::try_from(value) {
            return self.intern(Prim::Const, bits, [value as u32, (value >> 32) as u32, 0]);
        }
        let high = self.constant(value >> 64, bits - 64);
        let low = self.constant(value, 64);
        self.intern(Prim::Concat, bits, [high, low, 0])
    }

    pub fn boolean(&mut self, value: bool) -> TermId {
        self.constant(value.into(), 1)
    }

    pub fn as_constant(&self, id: TermId) -> Option<u128> {
        let term = self.get(id);
        match term.prim {
            Prim::Const => Some(u128::from(term.args[0]) | u128::from(term.args[1]) << 32),
            Prim::Concat => {
                let [high, low, _] = term.args;
                Some(self.as_constant(high)? << self.bits(low) | self.as_constant(low)?)
            }
            _ => None,
        }
    }

    pub fn input(&mut self, variable: u32, facet: Facet, bits: u32) -> TermId {
        self.intern(Prim::Input(facet), bits, [variable, 0, 0])
    }

    /// An unconstrained value, which differs from that of every other call.
    pub fn arbitrary(&mut self, bits: u32) -> TermId {
        self.arbitrary_count += 1;
        self.input(self.arbitrary_count, Facet::Arbitrary, bits)
    }

    /// The number of the lane that a formula on vectors describes.
    pub fn lane_number(&mut self) -> TermId {
        self.input(0, Facet::Lane, LANE_NUMBER_BITS)
    }

    /// Reads a scalar at an address, or the current lane of a vector there.
    pub fn read_lane(&mut self, mut address: TermId, ty: Ty) -> TermId {
        if ty.count() > 1 {
            let address_bits = self.bits(address);
            let lane = self.lane_number();
            let lane = self.resize(Prim::ZExt, lane, address_bits);
            let lane_bytes = self.constant((ty.bits() / 8).into(), address_bits);
            let offset = self.apply(Prim::Mul, &[lane, lane_bytes]);
            address = self.apply(Prim::Add, &[address, offset]);
        }
        self.make(Prim::Read, ty.bits(), &[address])
    }

    /// Extracts `bits` bits, starting at bit `offset`.
    pub fn slice(&mut self, id: TermId, offset: u32, bits: u32) -> TermId {
        if let Term { prim: Prim::Concat, args: [high, low, _], .. } = self.get(id) {
            let low_bits = self.bits(low);
            if offset >= low_bits {
                return self.slice(high, offset - low_bits, bits);
            }
            if offset + bits <= low_bits {
                return self.slice(low, offset, bits);
            }
        }
        let amount = self.constant(offset.into(), self.bits(id));
        let shifted = self.apply(Prim::LShr, &[id, amount]);
        self.make(Prim::Trunc, bits, &[shifted])
    }

    /// Concatenates terms, with the first in the lowest bits.
    pub fn concat(&mut self, parts: &[TermId]) -> TermId {
        if let [only] = parts {
            return *only;
        }
        let (low_parts, high_parts) = parts.split_at(parts.len() / 2);
        let high = self.concat(high_parts);
        let low = self.concat(low_parts);
        self.apply(Prim::Concat, &[high, low])
    }

    /// Makes an operation whose result has `bits` bits, or a simpler term with the same value.
    pub fn make(&mut self, prim: Prim, bits: u32, operands: &[TermId]) -> TermId {
        let mut args = [0; 3];
        args[..operands.len()].copy_from_slice(operands);
        let first = self.get(args[0]);
        if prim == Prim::If {
            let [condition, then, otherwise] = args;
            match self.as_constant(condition) {
                Some(0) => return otherwise,
                Some(_) => return then,
                None if then == otherwise => return then,
                None => {}
            }
        }
        if matches!(prim, Prim::ZExt | Prim::SExt | Prim::Trunc) && bits == u32::from(first.bits) {
            return args[0];
        }
        if prim != Prim::Read && operands.iter().all(|&operand| self.as_constant(operand).is_some()) {
            return self.fold(Term { prim, bits: bits as u8, args });
        }
        match self.simplify(prim, bits, operands) {
            Some(simpler) => simpler,
            None => self.intern(prim, bits, args),
        }
    }

    /// Evaluates an operation on constants.
    fn fold(&mut self, term: Term) -> TermId {
        let id = self.terms.len() as TermId;
        self.terms.push(term);
        let value = evaluate(&self.terms, id, &mut |_, _| 0);
        self.terms.pop();
        self.constant(value, term.bits.into())
    }

    /// Applies an algebraic identity to an operation that has an operand which is not constant.
    fn simplify(&mut self, prim: Prim, bits: u32, operands: &[TermId]) -> Option<TermId> {
        match *operands {
            [operand] => self.simplify_unary(prim, bits, self.get(operand)),
            [left, right] => self.simplify_binary(prim, bits, left, right),
            _ => None,
        }
    }

    fn simplify_unary(&mut self, prim: Prim, bits: u32, inner: Term) -> Option<TermId> {
        match (prim, inner.prim) {
            (Prim::Not, Prim::Not) => Some(inner.args[0]),
            (Prim::ZExt, Prim::ZExt) | (Prim::SExt, Prim::SExt) | (Prim::Trunc, Prim::Trunc) => {
                Some(self.make(prim, bits, &[inner.args[0]]))
            }
            (Prim::Trunc, Prim::ZExt | Prim::SExt) => Some(self.resize(inner.prim, inner.args[0], bits)),
            (Prim::Trunc, Prim::Concat) if bits <= self.bits(inner.args[1]) => {
                Some(self.make(prim, bits, &[inner.args[1]]))
            }
            _ => None,
        }
    }

    fn simplify_binary(&mut self, prim: Prim, bits: u32, left: TermId, right: TermId) -> Option<TermId> {
        let is_zero = self.as_constant(right) == Some(0);
        let is_all_ones = self.as_constant(right) == Some(mask(bits));
        match prim {
            Prim::And | Prim::Or if self.as_constant(left).is_some() => Some(self.make(prim, bits, &[right, left])),
            Prim::And if is_zero => Some(right),
            Prim::And if is_all_ones => Some(left),
            Prim::Or if is_all_ones => Some(right),
            Prim::Or | Prim::Add | Prim::Xor | Prim::Shl | Prim::LShr if is_zero => Some(left),
            Prim::Eq if left == right => Some(self.boolean(true)),
            _ => None,
        }
    }

    /// Makes an operation whose width follows from its operands.
    pub fn apply(&mut self, prim: Prim, args: &[TermId]) -> TermId {
        let bits = match prim {
            Prim::Eq | Prim::Ult | Prim::Slt | Prim::FEq | Prim::FLt => 1,
            Prim::If => self.bits(args[1]),
            Prim::Concat => self.bits(args[0]) + self.bits(args[1]),
            _ => self.bits(args[0]),
        };
        self.make(prim, bits, args)
    }

    pub fn and(&mut self, a: TermId, b: TermId) -> TermId {
        self.apply(Prim::And, &[a, b])
    }

    pub fn or(&mut self, a: TermId, b: TermId) -> TermId {
        self.apply(Prim::Or, &[a, b])
    }

    pub fn not(&mut self, a: TermId) -> TermId {
        self.apply(Prim::Not, &[a])
    }

    pub fn equal(&mut self, a: TermId, b: TermId) -> TermId {
        self.apply(Prim::Eq, &[a, b])
    }

    /// Truncates a term, or extends it by `extension`, which is `ZExt` or `SExt`.
    pub fn resize(&mut self, extension: Prim, id: TermId, bits: u32) -> TermId {
        let prim = if bits < self.bits(id) { Prim::Trunc } else { extension };
        self.make(prim, bits, &[id])
    }

    /// Truncates a term, or extends it with arbitrary bits.
    pub fn any_extend_or_truncate(&mut self, id: TermId, bits: u32) -> TermId {
        if bits <= self.bits(id) {
            return self.make(Prim::Trunc, bits, &[id]);
        }
        let high = self.arbitrary(bits - self.bits(id));
        self.apply(Prim::Concat, &[high, id])
    }

    /// Lists each term that is reachable from `roots` once, after its arguments.
    pub fn postorder(&self, roots: &[TermId]) -> Vec<(TermId, Term)> {
        let mut order = Vec::new();
        let mut seen = FxHashSet::default();
        for &root in roots {
            self.visit(root, &mut seen, &mut order);
        }
        order
    }

    fn visit(&self, id: TermId, seen: &mut FxHashSet<TermId>, order: &mut Vec<(TermId, Term)>) {
        if !seen.insert(id) {
            return;
        }
        let term = self.get(id);
        for &arg in &term.args[..term.prim.arity()] {
            self.visit(arg, seen, order);
        }
        order.push((id, term));
    }

    /// Whether a term that is reachable from `roots` has an operation that `is_wanted` accepts.
    pub fn contains(&self, roots: &[TermId], is_wanted: impl Fn(Prim) -> bool) -> bool {
        self.postorder(roots).iter().any(|(_, term)| is_wanted(term.prim))
    }

    /// Copies a term from another pool. `replace` gives the term for each input, from its variable, facet and width.
    pub fn import(
        &mut self,
        from: &Self,
        root: TermId,
        replace: impl FnMut(&mut Self, u32, Facet, u32) -> TermId,
    ) -> TermId {
        self.rebuild(&from.postorder(&[root]), replace)
    }

    /// Replaces the inputs of a term. `replace` gives the term for each input, from its variable, facet and width.
    pub fn substitute(&mut self, root: TermId, replace: impl FnMut(&mut Self, u32, Facet, u32) -> TermId) -> TermId {
        self.rebuild(&self.postorder(&[root]), replace)
    }

    /// Makes each term again, and returns the copy of the last.
    fn rebuild(
        &mut self,
        postorder: &[(TermId, Term)],
        mut replace: impl FnMut(&mut Self, u32, Facet, u32) -> TermId,
    ) -> TermId {
        let mut copies = FxHashMap::default();
        let mut copy = 0;
        for &(id, Term { prim, bits, args }) in postorder {
            copy = match prim {
                Prim::Const => self.intern(prim, bits.into(), args),
                Prim::Input(facet) => replace(self, args[0], facet, bits.into()),
                _ => {
                    let operands: Vec<_> = args[..prim.arity()].iter().map(|arg| copies[arg]).collect();
                    self.make(prim, bits.into(), &operands)
                }
            };
            copies.insert(id, copy);
        }
        copy
    }
}

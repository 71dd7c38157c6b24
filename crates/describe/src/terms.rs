//! A pool of terms, which shares equal ones and folds what is constant.

use dagr_formula::{Facet, Prim, Term, TermId, evaluate, mask};
use rustc_hash::FxHashMap;

use crate::Ty;

#[derive(Clone, Default)]
pub struct Terms {
    terms: Vec<Term>,
    known: FxHashMap<Term, TermId>,
    arbitraries: u32,
}

impl Terms {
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
        *self.known.entry(term).or_insert_with(|| {
            self.terms.push(term);
            self.terms.len() as TermId - 1
        })
    }

    pub fn constant(&mut self, value: u128, bits: u32) -> TermId {
        let value = value & mask(bits);
        if value >> 64 == 0 {
            return self.intern(Prim::Const, bits, [value as u32, (value >> 32) as u32, 0]);
        }
        let parts = [self.constant(value >> 64, bits - 64), self.constant(value, 64), 0];
        self.intern(Prim::Concat, bits, parts)
    }

    pub fn truth(&mut self, value: bool) -> TermId {
        self.constant(value.into(), 1)
    }

    pub fn as_constant(&self, id: TermId) -> Option<u128> {
        match self.get(id) {
            Term { prim: Prim::Const, args, .. } => Some(u128::from(args[0]) | u128::from(args[1]) << 32),
            Term { prim: Prim::Concat, args, .. } => {
                Some(self.as_constant(args[0])? << self.bits(args[1]) | self.as_constant(args[1])?)
            }
            _ => None,
        }
    }

    pub fn input(&mut self, variable: u32, facet: Facet, bits: u32) -> TermId {
        self.intern(Prim::Input(facet), bits, [variable, 0, 0])
    }

    pub fn lane_number(&mut self) -> TermId {
        self.input(0, Facet::Lane, 8)
    }

    /// A scalar at an address, or the lane that is meant of a vector there.
    pub fn read_lane(&mut self, mut address: TermId, ty: Ty) -> TermId {
        if ty.count() > 1 {
            let (lane, bits) = (self.lane_number(), self.bits(address));
            let factors = [self.resize(Prim::ZExt, lane, bits), self.constant((ty.bits() / 8).into(), bits)];
            let offset = self.apply(Prim::Mul, &factors);
            address = self.apply(Prim::Add, &[address, offset]);
        }
        self.make(Prim::Read, ty.bits(), &[address])
    }

    /// The `bits` bits from `offset` up.
    pub fn slice(&mut self, id: TermId, offset: u32, bits: u32) -> TermId {
        if let Term { prim: Prim::Concat, args: [high, low, _], .. } = self.get(id) {
            match offset.checked_sub(self.bits(low)) {
                Some(rest) => return self.slice(high, rest, bits),
                None if offset + bits <= self.bits(low) => return self.slice(low, offset, bits),
                None => {}
            }
        }
        let amount = self.constant(offset.into(), self.bits(id));
        let lowered = self.apply(Prim::LShr, &[id, amount]);
        self.make(Prim::Trunc, bits, &[lowered])
    }

    /// Side by side, the first lowest.
    pub fn join(&mut self, parts: &[TermId]) -> TermId {
        if let [only] = parts {
            return *only;
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let halves = [self.join(high), self.join(low)];
        self.apply(Prim::Concat, &halves)
    }

    /// A new value each time.
    pub fn arbitrary(&mut self, bits: u32) -> TermId {
        self.arbitraries += 1;
        self.input(self.arbitraries, Facet::Arbitrary, bits)
    }

    pub fn make(&mut self, prim: Prim, bits: u32, given: &[TermId]) -> TermId {
        let mut args = [0; 3];
        args[..given.len()].copy_from_slice(given);
        let constant = |index: usize| given.get(index).and_then(|&arg| self.as_constant(arg));
        let (first, inner) = (constant(0), self.get(args[0]));
        match (prim, first, constant(1)) {
            (Prim::If, Some(condition), _) => args[if condition != 0 { 1 } else { 2 }],
            (Prim::If, ..) if args[1] == args[2] => args[1],
            (Prim::ZExt | Prim::SExt | Prim::Trunc, ..) if bits == inner.bits.into() => args[0],
            _ if prim != Prim::Read && (0..given.len()).all(|index| constant(index).is_some()) => {
                self.terms.push(Term { prim, bits: bits as u8, args });
                let value = evaluate(&self.terms, self.terms.len() as TermId - 1, &mut |_, _| 0);
                self.terms.pop();
                self.constant(value, bits)
            }
            (Prim::And | Prim::Or, Some(_), None) => self.make(prim, bits, &[args[1], args[0]]),
            (Prim::And | Prim::Or, _, Some(value)) if value == 0 || value == mask(bits) => {
                args[usize::from((value == 0) == (prim == Prim::And))]
            }
            (Prim::Add | Prim::Xor | Prim::Shl | Prim::LShr, _, Some(0)) => args[0],
            (Prim::Eq, ..) if args[0] == args[1] => self.truth(true),
            (Prim::Not, ..) if inner.prim == Prim::Not => inner.args[0],
            (Prim::ZExt | Prim::SExt | Prim::Trunc, ..) if inner.prim == prim => {
                self.make(prim, bits, &inner.args[..1])
            }
            (Prim::Trunc, ..) if matches!(inner.prim, Prim::ZExt | Prim::SExt) => {
                self.resize(inner.prim, inner.args[0], bits)
            }
            (Prim::Trunc, ..) if inner.prim == Prim::Concat && bits <= self.bits(inner.args[1]) => {
                self.make(prim, bits, &inner.args[1..2])
            }
            _ => self.intern(prim, bits, args),
        }
    }

    /// An operation whose result is as wide as its first argument, or is a truth value.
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

    /// Truncates, or extends by `extension`.
    pub fn resize(&mut self, extension: Prim, id: TermId, bits: u32) -> TermId {
        self.make(if bits < self.bits(id) { Prim::Trunc } else { extension }, bits, &[id])
    }

    /// Truncates, or extends with arbitrary bits.
    pub fn resize_arbitrarily(&mut self, id: TermId, bits: u32) -> TermId {
        match bits.saturating_sub(self.bits(id)) {
            0 => self.make(Prim::Trunc, bits, &[id]),
            more => {
                let high = self.arbitrary(more);
                self.apply(Prim::Concat, &[high, id])
            }
        }
    }

    /// Visits each term under `roots` once, arguments first.
    pub fn walk(&self, roots: &[TermId], mut visit: impl FnMut(TermId, Term)) {
        fn descend(
            terms: &Terms,
            id: TermId,
            seen: &mut rustc_hash::FxHashSet<TermId>,
            visit: &mut impl FnMut(TermId, Term),
        ) {
            if seen.insert(id) {
                let term = terms.get(id);
                term.args[..term.prim.arity()].iter().for_each(|&arg| descend(terms, arg, seen, visit));
                visit(id, term);
            }
        }
        let mut seen = Default::default();
        roots.iter().for_each(|&root| descend(self, root, &mut seen, &mut visit));
    }

    /// The terms under `root`, arguments first, for [`rebuild`](Self::rebuild) in this pool or another.
    pub fn extract(&self, root: TermId) -> Vec<(TermId, Term)> {
        let mut order = Vec::new();
        self.walk(&[root], |id, term| order.push((id, term)));
        order
    }

    /// Makes extracted terms anew, with what `replace` gives for each input's variable, facet and width.
    pub fn rebuild(
        &mut self,
        extracted: &[(TermId, Term)],
        mut replace: impl FnMut(&mut Self, u32, Facet, u32) -> TermId,
    ) -> TermId {
        let (mut made, mut last) = (FxHashMap::default(), 0);
        for &(id, Term { prim, bits, args }) in extracted {
            last = match prim {
                Prim::Const => self.intern(prim, bits.into(), args),
                Prim::Input(facet) => replace(self, args[0], facet, bits.into()),
                _ => {
                    self.make(prim, bits.into(), &args[..prim.arity()].iter().map(|arg| made[arg]).collect::<Vec<_>>())
                }
            };
            made.insert(id, last);
        }
        last
    }

    pub fn substitute(&mut self, root: TermId, replace: impl FnMut(&mut Self, u32, Facet, u32) -> TermId) -> TermId {
        self.rebuild(&self.extract(root), replace)
    }
}

//! Chains, which order a block's effects, and what is known of the addresses that those touch.
//!
//! Writes form one chain. A load hangs off the last write that may alias it, and stays *pending* until a write that
//! may alias it joins it, through a token if there are several.

use cranelift_entity::EntityRef;
use dagr_ir::{Access, Align, Flags};
use dagr_machine::{Span, Symbol};

use super::{Graph, Node, Op, Ty, Value};

/// How many writes a load looks past, and how many loads a write looks at.
const MAX_SEARCH: usize = 6;

#[derive(Default)]
pub(crate) struct Chain {
    /// Those of the block so far.
    pub writes: Vec<Value>,
    pub pending: Vec<Value>,
    /// What the next write follows.
    pub last: Option<Value>,
    pub last_load: Option<Value>,
    /// A constrained operation on floats is being built, whose exceptions are effects.
    pub is_strict: bool,
}

impl Chain {
    pub fn clear(&mut self) {
        self.writes.clear();
        self.pending.clear();
        (self.last, self.last_load) = (None, None);
        self.is_strict = false;
    }
}

/// The bytes that a load or a store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub base: Base,
    pub offset: i64,
    pub size: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Slot(Value),
    Symbol(Symbol),
    Other(Value),
}

impl Graph {
    #[inline]
    pub(crate) fn location(&self, node: &Node) -> Location {
        let (mut base, mut offset) = (node.address(), 0);
        if self[base].op == Op::ADD
            && let Some(bits) = self.as_constant(self[base].args[1])
        {
            (base, offset) = (self[base].args[0], bits as i64);
        }
        let base = match self[base].op {
            Op::SLOT => Base::Slot(base),
            Op::SYMBOL => {
                offset = offset.wrapping_add(self[base].reference().offset.into());
                Base::Symbol(self[base].reference().symbol)
            }
            _ => Base::Other(base),
        };
        Location { base, offset, size: node.memory_type().bytes().into() }
    }

    /// What the access says, or more if its address shows it.
    pub fn alignment(&self, node: &Node) -> Align {
        let inferred = match self.location(node) {
            Location { base: Base::Slot(slot), offset, .. } => {
                Align::of(self.function.frame.slots[self[slot].slot()].align.into()).at(offset as u64)
            }
            _ => Align(0),
        };
        inferred.max(node.access.align)
    }

    pub(crate) fn may_alias(&self, a: Location, b: Location) -> bool {
        match (a.base, b.base) {
            (first, second) if first == second => (1 - a.size..b.size).contains(&a.offset.wrapping_sub(b.offset)),
            (Base::Other(_), _) | (_, Base::Other(_)) => true,
            (Base::Symbol(_), Base::Symbol(_)) => self.options.has_aliases,
            _ => false,
        }
    }

    #[inline]
    fn op_for(&self, access: Access, [plain, kept, ordering]: [Op; 3]) -> Op {
        let orders = || {
            access.ordering >= Some(dagr_ir::Ordering::Acquire)
                && self.facts.memory_order == crate::MemoryOrder::InAccesses
        };
        match access.is_plain() {
            true => plain,
            false if orders() => ordering,
            false => kept,
        }
    }

    pub fn load(&mut self, ty: Ty, address: Value, access: Access) -> Value {
        let op = self.op_for(access, [Op::LOAD, Op::ORDERED_LOAD, Op::ACQUIRE_LOAD]);
        self.finish(Node { access, ..self.with_operands(op, ty, &[address]) }, u64::MAX)
    }

    /// A load of memory that nothing writes, which needs no place on the chain.
    pub fn load_constant(&mut self, ty: Ty, address: Value, access: Access) -> Value {
        self.finish(Node { access, flags: Flags::CONSTANT, ..self.with_operands(Op::LOAD, ty, &[address]) }, u64::MAX)
    }

    pub fn store(&mut self, value: Value, address: Value, access: Access) {
        let op = self.op_for(access, [Op::STORE, Op::ORDERED_STORE, Op::RELEASE_STORE]);
        self.effect(op, self.ty(value), &[value, address], access);
    }

    pub fn effect(&mut self, op: Op, ty: Ty, operands: &[Value], access: Access) -> Value {
        self.finish(Node { access, ..self.with_operands(op, ty, operands) }, u64::MAX)
    }

    pub(crate) fn is_plain_store(&self, value: Value) -> bool {
        matches!(self[value].op, Op::STORE | Op::TRUNCSTORE)
    }

    pub(crate) fn chain_load(&mut self, mut node: Node) -> Value {
        if node.flags.contains(Flags::CONSTANT) {
            return self.share(Node { chain: Value::ENTRY, ..node });
        }
        let mut count = self.chain.writes.len();
        if self.options.optimize && count > 0 {
            let (location, limit) = (self.location(&node), count.saturating_sub(MAX_SEARCH));
            while count > limit && self.is_plain_store(self.chain.writes[count - 1]) {
                let write = self.chain.writes[count - 1];
                let written = self.location(&self[write]);
                if self.may_alias(location, written) {
                    if let Some(value) = self.forward_store(&node, location, write, written) {
                        return value;
                    }
                    break;
                }
                count -= 1;
            }
        }
        node.chain = self.chain.writes[..count].last().copied().unwrap_or(Value::ENTRY);
        let (count, value) = (self.nodes.len(), self.share(node));
        if value.index() == count {
            self.chain.pending.push(value);
            self.chain.last_load = Some(value);
        }
        value
    }

    pub(crate) fn chain_write(&mut self, mut node: Node) -> Value {
        let (start, mut pending) = (self.lists.len(), std::mem::take(&mut self.chain.pending));
        let spares = self.options.optimize
            && matches!(node.op, Op::STORE | Op::TRUNCSTORE)
            && (1..=MAX_SEARCH).contains(&pending.len());
        let written = spares.then(|| self.location(&node));
        pending.retain(|&load| {
            let is_joined = written.is_none_or(|written| self.may_alias(written, self.location(&self[load])));
            self.lists.extend(is_joined.then_some(load));
            !is_joined
        });
        self.chain.pending = pending;
        let (joined, last) = (Span::new(start, self.lists.len()), self.chain.last.unwrap_or(Value::ENTRY));
        node.chain = match *self.list(joined) {
            [] => last,
            [load] if self[load].chain == last => load,
            _ => self.push(Node {
                args: [Value(joined.start), Value(joined.end), Value::ENTRY],
                chain: last,
                ..self[Value::ENTRY]
            }),
        };
        let write = self.push(node);
        self.lists[joined.range()].iter().for_each(|load| self.infos[load.index()].deadline = write);
        self.chain.writes.push(write);
        self.chain.last = Some(write);
        write
    }
}

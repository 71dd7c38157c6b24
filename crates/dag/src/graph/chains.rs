//! Chains, which order the effects of a block.
//!
//! Writes form one chain. A load hangs off the last write that may alias it, and stays *pending* until a write that
//! may alias it joins it. A write joins several loads through a token factor, which is a `token` node.

use cranelift_entity::EntityRef;
use dagr_machine::Span;

use super::{Graph, Node, Op, Value};

/// How many writes a load looks past, and how many loads a write looks at.
const MAX_SEARCH: usize = 6;

/// The state of the current block.
#[derive(Default)]
pub(crate) struct Chain {
    writes: Vec<Value>,
    pending_loads: Vec<Value>,
    /// What the next write follows. Unlike the last of `writes`, it may be a store that has been removed.
    root: Option<Value>,
    last_load: Option<Value>,
}

impl Chain {
    pub fn clear(&mut self) {
        self.writes.clear();
        self.pending_loads.clear();
        self.root = None;
        self.last_load = None;
    }

    pub fn last_write(&self) -> Option<Value> {
        self.writes.last().copied()
    }

    pub fn has_load_after(&self, write: Value) -> bool {
        self.last_load.is_some_and(|load| load > write)
    }
}

/// The write that a new load must follow.
#[derive(Clone, Copy)]
pub(crate) struct LoadDependency {
    pub write: Value,
    /// The write is a plain store that may alias the load. Otherwise the search just went no further.
    pub is_aliasing_store: bool,
}

impl Graph {
    /// Whether a node is a store that is neither volatile nor atomic.
    pub(crate) fn is_plain_store(&self, value: Value) -> bool {
        matches!(self[value].op, Op::STORE | Op::TRUNCSTORE)
    }

    /// Looks back past the stores that cannot alias a load.
    #[inline]
    pub(crate) fn load_dependency(&self, load: &Node) -> LoadDependency {
        let mut writes = &self.chain.writes[..];
        if self.options.optimize && !writes.is_empty() {
            let location = self.location(load);
            let limit = writes.len().saturating_sub(MAX_SEARCH);
            while let Some((&write, earlier)) = writes.split_last()
                && writes.len() > limit
                && self.is_plain_store(write)
            {
                if self.may_alias(location, self.location(&self[write])) {
                    return LoadDependency { write, is_aliasing_store: true };
                }
                writes = earlier;
            }
        }
        LoadDependency { write: writes.last().copied().unwrap_or(Value::ENTRY), is_aliasing_store: false }
    }

    /// Adds a load that follows `write`, unless there is an equal one.
    #[inline]
    pub(crate) fn chain_load(&mut self, load: Node, write: Value) -> Value {
        let next = self.next_value();
        let value = self.intern(Node { chain: write, ..load });
        if value == next {
            self.chain.pending_loads.push(value);
            self.chain.last_load = Some(value);
        }
        value
    }

    /// Adds a node that counts as a write, at the end of the chain.
    pub(crate) fn chain_write(&mut self, mut node: Node) -> Value {
        let joined = self.take_pending_loads(&node);
        let root = self.chain.root.unwrap_or(Value::ENTRY);
        node.chain = match *self.list(joined) {
            [] => root,
            [load] if self[load].chain == root => load,
            _ => self.token_factor(root, joined),
        };
        let write = self.push(node);
        for load in &self.lists[joined.range()] {
            self.infos[load.index()].deadline = write;
        }
        self.chain.writes.push(write);
        self.chain.root = Some(write);
        write
    }

    /// Moves the pending loads that must come before a write to a new list.
    #[inline]
    fn take_pending_loads(&mut self, write: &Node) -> Span {
        let start = self.lists.len();
        let mut pending = std::mem::take(&mut self.chain.pending_loads);
        let checks_aliasing = self.options.optimize
            && matches!(write.op, Op::STORE | Op::TRUNCSTORE)
            && (1..=MAX_SEARCH).contains(&pending.len());
        if checks_aliasing {
            let written = self.location(write);
            pending.retain(|&load| {
                let may_alias = self.may_alias(written, self.location(&self[load]));
                if may_alias {
                    self.lists.push(load);
                }
                !may_alias
            });
        } else {
            self.lists.append(&mut pending);
        }
        self.chain.pending_loads = pending;
        Span::new(start, self.lists.len())
    }

    /// A node that only comes after `chain` and all of `loads`.
    fn token_factor(&mut self, chain: Value, loads: Span) -> Value {
        self.push(Node { args: [Value(loads.start), Value(loads.end), Value::ENTRY], chain, ..self[Value::ENTRY] })
    }

    /// Turns the last store into a token, which stays on the chain for the sake of the loads that the store had joined.
    pub(crate) fn remove_last_store(&mut self) {
        let store = self.chain.writes.pop().expect("there is one");
        self.nodes[store.index()] = Node { chain: self[store].chain, ..self[Value::ENTRY] };
    }
}

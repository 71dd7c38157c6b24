//! Lexical scopes: the tree of a function's blocks, and of those of each function that has been inlined into it.

use dagr_ir::{Body, Cfg, Key, Module, Node, NodeId, NodeKind, Result, fail};
use rustc_hash::FxHashMap;

use crate::function_info::Line;
use crate::metadata::MAX_SCOPE_DEPTH;

/// A longer chain of scopes goes round in a circle.
const MAX_CHAIN: usize = 1 << 20;

/// What the metadata says of a scope.
#[derive(Clone, Copy)]
struct ScopeNode {
    kind: NodeKind,
    parent: Option<NodeId>,
    file: Option<NodeId>,
}

/// A scope of the source has an instance for each place where it has been inlined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct InstanceKey {
    node: NodeId,
    inlined_at: Option<NodeId>,
}

/// The instance that a key stands for, and the file that its lines are in.
#[derive(Clone, Copy)]
struct Resolved {
    scope: u32,
    file: Option<NodeId>,
}

#[derive(Clone, Copy)]
pub(crate) struct Instance {
    pub node: NodeId,
    pub inlined_at: Option<NodeId>,
    pub parent: u32,
    pub depth: u32,
    pub call: Option<Line>,
    /// The highest rank of a block that has some of it.
    pub last_block: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct ScopedLine {
    pub line: Line,
    pub scope: u32,
}

#[derive(Default)]
pub(crate) struct Scopes {
    /// The function is the first, and each comes after its parent.
    pub list: Vec<Instance>,
    /// One for each of the body's locations.
    pub lines: Vec<ScopedLine>,
    pub first_line: Option<Line>,
    resolved: FxHashMap<InstanceKey, Resolved>,
    nodes: FxHashMap<NodeId, ScopeNode>,
}

impl Scopes {
    pub fn build(&mut self, module: &Module, body: &Body, cfg: &Cfg, id: NodeId, subprogram: &Node) -> Result<()> {
        let file = subprogram.link(Key::File);
        let line = subprogram.number(Key::ScopeLine).max(subprogram.number(Key::Line));
        self.first_line = Some(Line { file, line: line as u32, column: 0 });
        self.list.clear();
        // The function's scope never ends. The highest number is reserved, and is no block's.
        let last_block = u32::MAX - 1;
        self.list.push(Instance { node: id, inlined_at: None, parent: 0, depth: 0, call: None, last_block });

        let mut last_key = InstanceKey { node: id, inlined_at: None };
        let mut resolved = Resolved { scope: 0, file };
        self.resolved = FxHashMap::from_iter([(last_key, resolved)]);
        self.lines.clear();
        for &(at, location) in &body.debug.locations {
            let key = InstanceKey { node: location.scope, inlined_at: location.inlined_at };
            if key != last_key {
                last_key = key;
                resolved = self.resolve(module, key, at)?;
            }
            let line = Line { file: resolved.file, line: location.line, column: location.column };
            self.lines.push(ScopedLine { line, scope: resolved.scope });
        }
        if !body.debug.records.is_empty() {
            self.find_last_blocks(body, cfg);
        }
        Ok(())
    }

    fn find_last_blocks(&mut self, body: &Body, cfg: &Cfg) {
        let locations = &body.debug.locations;
        for (rank, &block) in (0..).zip(&cfg.order) {
            let insts = body.insts_of(block);
            let first = body[insts[0]].at;
            let last = body[insts[insts.len() - 1]].at;
            let start = locations.partition_point(|&(at, _)| at < first);
            for (&(at, _), line) in locations[start..].iter().zip(&self.lines[start..]) {
                if at > last {
                    break;
                }
                let scope = &mut self.list[line.scope as usize];
                scope.last_block = scope.last_block.max(rank);
            }
        }
        for index in (1..self.list.len()).rev() {
            let Instance { parent, last_block, .. } = self.list[index];
            let parent = &mut self.list[parent as usize];
            parent.last_block = parent.last_block.max(last_block);
        }
    }

    fn node(&mut self, module: &Module, id: NodeId) -> Result<ScopeNode> {
        if let Some(&known) = self.nodes.get(&id) {
            return Ok(known);
        }
        let node = module.node(id)?;
        let scope = ScopeNode { kind: node.kind, parent: node.link(Key::Scope), file: node.link(Key::File) };
        self.nodes.insert(id, scope);
        Ok(scope)
    }

    /// The number of a scope, if it has instructions.
    pub fn find(&mut self, module: &Module, mut node: NodeId, inlined_at: Option<NodeId>) -> Result<Option<u32>> {
        for _ in 0..MAX_SCOPE_DEPTH {
            if let Some(resolved) = self.resolved.get(&InstanceKey { node, inlined_at }) {
                return Ok(Some(resolved.scope));
            }
            // A change of file is no scope of its own.
            match self.node(module, node)? {
                ScopeNode { kind: NodeKind::LexicalBlockFile, parent: Some(parent), .. } => node = parent,
                _ => break,
            }
        }
        Ok(None)
    }

    /// Finds an instance, or makes it with those of its ancestors that are missing.
    fn resolve(&mut self, module: &Module, mut key: InstanceKey, at: u32) -> Result<Resolved> {
        let mut missing = Vec::new();
        let mut resolved = loop {
            if let Some(&known) = self.resolved.get(&key) {
                break known;
            }
            let node = self.node(module, key.node)?;
            let call = match key.inlined_at {
                Some(location) if node.kind == NodeKind::Subprogram => module.location(location)?,
                _ => None,
            };
            missing.push((key, node, call));
            if missing.len() > MAX_CHAIN {
                fail!(at, "the scope of this instruction is inside itself");
            }
            let is_block = matches!(node.kind, NodeKind::LexicalBlock | NodeKind::LexicalBlockFile);
            key = match (node.parent, call) {
                (Some(parent), _) if is_block => InstanceKey { node: parent, ..key },
                (_, Some(call)) => InstanceKey { node: call.scope, inlined_at: call.inlined_at },
                _ => break Resolved { scope: 0, file: None },
            };
        };

        for (key, node, call) in missing.into_iter().rev() {
            let parent = resolved.scope;
            let depth = self.list[parent as usize].depth + 1;
            if depth < MAX_SCOPE_DEPTH && (node.kind == NodeKind::LexicalBlock || call.is_some()) {
                let call = call.map(|call| Line { file: resolved.file, line: call.line, column: call.column });
                resolved.scope = self.list.len() as u32;
                self.list.push(Instance {
                    node: key.node,
                    inlined_at: key.inlined_at,
                    parent,
                    depth,
                    call,
                    last_block: 0,
                });
            }
            resolved.file = node.file.or(resolved.file);
            self.resolved.insert(key, resolved);
        }
        Ok(resolved)
    }
}

//! The tree of a function's scopes: its blocks, and those of each function that has been inlined into it.

use dagr_ir::{Body, Cfg, Key, Module, Node, NodeId, NodeKind, Result, fail};
use rustc_hash::FxHashMap;

use crate::Line;

/// A deeper scope is taken to be its parent, since readers of DWARF recurse.
pub(crate) const MAX_DEPTH: u32 = 500;
/// A longer chain of scopes goes round in a circle.
pub(crate) const MAX_CHAIN: usize = 1 << 20;

/// What the metadata says of a scope.
#[derive(Clone, Copy)]
struct Lexical {
    kind: NodeKind,
    parent: Option<NodeId>,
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

#[derive(Default)]
pub(crate) struct Scopes {
    /// The function is the first, and each comes after its parent.
    pub list: Vec<Instance>,
    /// For each of the body's locations.
    pub lines: Vec<(Line, u32)>,
    pub first_line: Option<Line>,
    /// With the file that a line in it is in.
    numbers: FxHashMap<(NodeId, Option<NodeId>), (u32, Option<NodeId>)>,
    lexical: FxHashMap<NodeId, Lexical>,
}

impl Scopes {
    pub fn build(&mut self, module: &Module, body: &Body, cfg: &Cfg, id: NodeId, subprogram: &Node) -> Result<()> {
        let (file, line) =
            (subprogram.link(Key::File), subprogram.number(Key::ScopeLine).max(subprogram.number(Key::Line)));
        self.first_line = Some(Line { file, line: line as u32, column: 0 });
        self.list.clear();
        self.list.push(Instance {
            node: id,
            inlined_at: None,
            parent: 0,
            depth: 0,
            call: None,
            last_block: u32::MAX - 1,
        });
        self.numbers = FxHashMap::from_iter([((id, None), (0, file))]);
        self.lines.clear();
        let mut last = ((id, None), (0, file));
        for &(at, location) in &body.debug.locations {
            let key = (location.scope, location.inlined_at);
            if key != last.0 {
                last = (key, self.instance(module, key, at)?);
            }
            self.lines.push((Line { file: last.1.1, line: location.line, column: location.column }, last.1.0));
        }
        for (rank, &block) in (0..).zip(&cfg.order).filter(|_| !body.debug.records.is_empty()) {
            let (locations, insts) = (&body.debug.locations, body.insts_of(block));
            let [first, last] = [insts[0], insts[insts.len() - 1]].map(|value| body[value].at);
            let start = locations.partition_point(|it| it.0 < first);
            for (_, &(_, scope)) in locations[start..].iter().zip(&self.lines[start..]).take_while(|it| it.0.0 <= last)
            {
                self.list[scope as usize].last_block = self.list[scope as usize].last_block.max(rank);
            }
        }
        for index in (1..self.list.len()).rev() {
            let Instance { parent, last_block, .. } = self.list[index];
            self.list[parent as usize].last_block = self.list[parent as usize].last_block.max(last_block);
        }
        Ok(())
    }

    fn lexical(&mut self, module: &Module, id: NodeId) -> Result<Lexical> {
        if let Some(&known) = self.lexical.get(&id) {
            return Ok(known);
        }
        let node = module.node(id)?;
        let lexical = Lexical { kind: node.kind, parent: node.link(Key::Scope), file: node.link(Key::File) };
        Ok(*self.lexical.entry(id).or_insert(lexical))
    }

    /// The number of a scope that has instructions.
    pub fn find(&mut self, module: &Module, mut scope: NodeId, inlined_at: Option<NodeId>) -> Result<Option<u32>> {
        for _ in 0..MAX_DEPTH {
            if let Some(found) = self.numbers.get(&(scope, inlined_at)) {
                return Ok(Some(found.0));
            }
            let Lexical { kind: NodeKind::LexicalBlockFile, parent: Some(parent), .. } = self.lexical(module, scope)?
            else {
                break;
            };
            scope = parent;
        }
        Ok(None)
    }

    fn instance(
        &mut self,
        module: &Module,
        mut key: (NodeId, Option<NodeId>),
        at: u32,
    ) -> Result<(u32, Option<NodeId>)> {
        let mut missing = Vec::new();
        let mut found = loop {
            if let Some(&found) = self.numbers.get(&key) {
                break found;
            }
            let lexical = self.lexical(module, key.0)?;
            let is_block = matches!(lexical.kind, NodeKind::LexicalBlock | NodeKind::LexicalBlockFile);
            let call = key.1.filter(|_| lexical.kind == NodeKind::Subprogram).map(|it| module.location(it));
            let call = call.transpose()?.flatten();
            missing.push((key, lexical, call));
            if missing.len() > MAX_CHAIN {
                fail!(at, "the scope of this instruction is inside itself");
            }
            key = match (lexical.parent, call) {
                (Some(parent), _) if is_block => (parent, key.1),
                (_, Some(call)) => (call.scope, call.inlined_at),
                _ => break (0, None),
            };
        };
        for ((node, inlined_at), lexical, call) in missing.into_iter().rev() {
            let (mut number, depth) = (found.0, self.list[found.0 as usize].depth + 1);
            if depth < MAX_DEPTH && (lexical.kind == NodeKind::LexicalBlock || call.is_some()) {
                let call = call.map(|call| Line { file: found.1, line: call.line, column: call.column });
                self.list.push(Instance { node, inlined_at, parent: number, depth, call, last_block: 0 });
                number = self.list.len() as u32 - 1;
            }
            found = (number, lexical.file.or(found.1));
            self.numbers.insert((node, inlined_at), found);
        }
        Ok(found)
    }
}

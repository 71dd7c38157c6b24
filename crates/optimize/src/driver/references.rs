//! The edges of the reference graph: which globals a definition needs.

use cranelift_entity::EntityRef;
use dagr_ir::{Associated, Body, GlobalId, Groups, Module, Op, Reader, Result, Value};

use crate::function::Function;

#[derive(Clone, Copy)]
pub struct Reference {
    pub id: GlobalId,
    /// It is the callee of a call. Any other reference takes its address.
    pub is_call: bool,
}

/// What the declarations say of the graph.
pub struct Linkage {
    /// The definitions that must be emitted whether or not anything refers to them.
    pub roots: Vec<GlobalId>,
    comdat_members: Groups<GlobalId>,
    label_owners: Vec<GlobalId>,
}

impl Linkage {
    pub fn new(module: &Module) -> Self {
        let defined = || module.globals.iter().filter(|(_, global)| global.definition.is_some());
        // The linker decides whether a global that is associated with another stays.
        let roots = defined().filter(|(_, global)| !global.is_discardable() || global.associated.is_some());
        let members = module.globals.keys().filter_map(|id| Some((module.globals[id].comdat? as usize, id)));
        let members: Vec<_> = members.collect();
        let mut comdat_members = Groups::default();
        comdat_members.fill(module.comdats.len(), members.iter().copied());
        Self { roots: roots.map(|(id, _)| id).collect(), comdat_members, label_owners: module.label_owners().collect() }
    }

    /// What is kept along with a global, though its definition need not name it. The linker keeps or drops a comdat as
    /// a whole, so another object may rely on this one's having all the members.
    pub fn companions(&self, module: &Module, id: GlobalId) -> impl Iterator<Item = GlobalId> {
        let global = &module.globals[id];
        let members = global.comdat.map_or(&[][..], |comdat| self.comdat_members.of(comdat as usize));
        // Each member leads to the first, and that to all.
        let members = if members.first() == Some(&id) { members } else { &members[..members.len().min(1)] };
        let associated = match global.associated {
            Some(Associated::Global(other)) => Some(other),
            _ => None,
        };
        members.iter().copied().chain(associated)
    }

    /// One for each mention in the code that can be reached.
    pub fn references_of_function(&self, function: &Function) -> Vec<Reference> {
        let body = &function.body;
        let mut collector = Collector { linkage: self, body, references: Vec::new(), is_seen: Vec::new() };
        for &block in &function.cfg.order {
            for &inst in body.insts_of(block) {
                let is_call = matches!(body[inst].op, Op::Call(_) | Op::Invoke(_));
                let operands = body.operands_of(inst);
                for (index, &operand) in operands.iter().enumerate() {
                    collector.add(operand, is_call && index == operands.len() - 1);
                }
            }
            for &edge in body.edges_of(block) {
                for &arg in body.args_of(edge) {
                    collector.add(arg, false);
                }
            }
        }
        let mut references = collector.references;
        references.extend(function.personality.map(|id| Reference { id, is_call: false }));
        references
    }

    /// Those of a variable's initializer, or of the target of an alias.
    pub fn references_of_constant(&self, body: &Body) -> Vec<Reference> {
        body.values
            .values()
            .filter_map(|inst| self.global_of(inst.op))
            .map(|id| Reference { id, is_call: false })
            .collect()
    }

    /// Those of a function's prefix and prologue data.
    pub fn references_of_entry_data(&self, module: &Module, id: GlobalId) -> Result<Vec<Reference>> {
        let mut references = Vec::new();
        for source in module.globals[id].function().into_iter().flat_map(|function| function.entry_data()) {
            let mut body = Body::default();
            Reader::default().constant(module, id, source, &mut body)?;
            references.extend(self.references_of_constant(&body));
        }
        Ok(references)
    }

    fn global_of(&self, op: Op) -> Option<GlobalId> {
        match op {
            Op::Global(id) => Some(id),
            Op::BlockAddress(label) => Some(self.label_owners[label as usize]),
            _ => None,
        }
    }
}

struct Collector<'a> {
    linkage: &'a Linkage,
    body: &'a Body,
    references: Vec<Reference>,
    /// For each constant expression, whether its operands have been added. It is empty until there is one.
    is_seen: Vec<bool>,
}

impl Collector<'_> {
    #[inline]
    fn add(&mut self, value: Value, is_call: bool) {
        let body = self.body;
        if !body.is_constant(value) {
            return;
        }
        if let Some(id) = self.linkage.global_of(body[value].op) {
            self.references.push(Reference { id, is_call });
        } else if !body.operands_of(value).is_empty() {
            self.add_operands(value);
        }
    }

    fn add_operands(&mut self, expression: Value) {
        self.is_seen.resize(self.body.values.len(), false);
        if !std::mem::replace(&mut self.is_seen[expression.index()], true) {
            for &operand in self.body.operands_of(expression) {
                self.add(operand, false);
            }
        }
    }
}

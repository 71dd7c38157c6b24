//! Modules that a program builds in memory. They keep their bodies, since there is no input to read those from.

use std::borrow::Cow;
use std::num::NonZero;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{
    Block, Body, DataLayout, Field, Global, GlobalId, GlobalKind, Intrinsic, Key, Linkage, Module, Node, NodeFlags,
    NodeId, NodeKind, Result, Span, Type, Value,
};

#[derive(Clone, Default)]
pub(crate) struct Built {
    pub names: FxHashMap<Vec<u8>, GlobalId>,
    /// Debug information. An identifier is one more than an index.
    nodes: Vec<Node>,
    texts: Vec<Vec<u8>>,
    local_names: FxHashMap<GlobalId, LocalNames>,
}

/// The names that some of a function's values and blocks are printed with. No two are the same.
#[derive(Clone, Default)]
pub struct LocalNames {
    pub values: FxHashMap<Value, String>,
    pub blocks: FxHashMap<Block, String>,
}

fn last_id<T>(list: &[T]) -> NodeId {
    NodeId(NonZero::new(list.len() as u64).expect("one has just been added"))
}

impl Built {
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id.0.get() as usize - 1].clone()
    }

    pub fn text(&self, id: NodeId) -> Vec<u8> {
        self.texts[id.0.get() as usize - 1].clone()
    }
}

impl Module<'static> {
    /// An empty module, to which globals may be added.
    pub fn new_in_memory(data_layout: DataLayout) -> Self {
        Self { built: Some(Built::default()), ..Self::empty(data_layout) }
    }

    fn built(&mut self) -> &mut Built {
        self.built.as_mut().expect("a module that was read is not added to")
    }

    /// Adds a global. The caller has checked that no other has the name.
    pub fn declare(&mut self, name: &[u8], ty: Type, mut kind: GlobalKind) -> Result<GlobalId> {
        if let GlobalKind::Function(function) = &mut kind {
            function.intrinsic = Intrinsic::from_name(name);
        }
        let global = Global { kind, ty, size: self.types.size(ty), ..Global::new(Cow::Owned(name.into()), false, 0)? };
        let id = self.globals.push(global);
        self.built().names.insert(name.into(), id);
        Ok(id)
    }

    pub fn add_node(&mut self, kind: NodeKind, flags: NodeFlags, fields: &[(Key, Field)]) -> NodeId {
        let mut node = Node::empty(kind);
        node.flags = flags;
        fields.iter().for_each(|&(key, field)| node.set(key, field));
        self.built().nodes.push(node);
        last_id(&self.built().nodes)
    }

    /// A string for a node's field.
    pub fn add_text(&mut self, text: &[u8]) -> Field {
        self.built().texts.push(text.into());
        Field::Text(last_id(&self.built().texts))
    }

    pub fn local_names_mut(&mut self, function: GlobalId) -> &mut LocalNames {
        self.built().local_names.entry(function).or_default()
    }

    /// Allocates a label for a block of this function, whose address is to be taken.
    pub fn new_label(&mut self, function: GlobalId) -> u32 {
        self.label_owners.push(function);
        self.label_owners.len() as u32 - 1
    }
}

impl Module<'_> {
    pub fn is_built(&self) -> bool {
        self.built.is_some()
    }

    pub(crate) fn local_names(&self, function: GlobalId) -> Option<&LocalNames> {
        self.built.as_ref()?.local_names.get(&function)
    }

    /// For a copy whose values are to be numbered anew.
    pub fn forget_local_names(&mut self) {
        self.built.iter_mut().for_each(|built| built.local_names.clear());
    }

    pub fn built_body(&self, id: GlobalId) -> Option<&Body> {
        self.built_bodies[id].as_deref()
    }

    pub fn define(&mut self, id: GlobalId, body: Body) {
        self.globals[id].definition = Some(Span::new(0, body.values.len()));
        self.built_bodies[id] = Some(Arc::new(body));
    }

    /// Adds a private constant that one function uses, to any module. Its name is the stem and a number.
    pub fn add_constant(&mut self, stem: &str, user: GlobalId, initializer: Body) -> GlobalId {
        let mut name = format!("{stem}.{}", self.globals.len());
        while self.global_named(name.as_bytes()).is_some() {
            name.push('_');
        }
        let ty = initializer[initializer.last_value()].ty;
        let unplaced = Global::new(Cow::Owned(name.into()), false, self.globals[user].at).expect("the name is valid");
        let id = self.globals.push(Global {
            kind: GlobalKind::Variable { is_constant: true },
            ty,
            size: self.types.size(ty),
            align: Some(self.types.natural_align(ty)),
            linkage: Linkage::Private,
            is_unnamed_addr: true,
            is_address_significant: false,
            // It may name symbols that the linker drops along with the function.
            comdat: self.globals[user].comdat,
            ..unplaced
        });
        self.define(id, initializer);
        id
    }
}

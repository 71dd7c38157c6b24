//! Modules that a program builds in memory. They keep their bodies, since there is no input to read those from.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Body, DataLayout, Global, GlobalId, GlobalKind, Intrinsic, Linkage, Module, Result, Span, Type};

#[derive(Clone, Default)]
pub(crate) struct Built {
    pub names: FxHashMap<Vec<u8>, GlobalId>,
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

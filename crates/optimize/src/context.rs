//! What a pass knows beyond the function that it works on: the module, the settings, and the other functions.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use dagr_ir::{
    Block, Body, DataLayout, FunctionAttributes, FunctionFlags, GlobalId, GlobalKind, Module, Op, ParamAttributes,
    Types, Value,
};

use crate::host::Host;
use crate::initializers::Initializer;
use crate::summary::Summary;

/// A function goes through these in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It has just been read. Nothing is known of other functions.
    Early,
    /// Its callees have been optimized, and may be inlined.
    BottomUp,
    /// It is to be emitted. Nothing will be inlined into it, and it into nothing.
    Late,
}

/// What the threads share.
pub struct Program {
    globals: Vec<Knowledge>,
}

/// What is known of one global.
#[derive(Default)]
pub struct Knowledge {
    /// A function's place in the bottom-up order, if it is reached.
    pub rank: Option<u32>,
    /// The function with the only reference to it, if that is a call and nothing outside the module can call it.
    pub only_caller: Option<GlobalId>,
    /// A small function as it was before the bottom-up stage, for the callers in its cycle that come before it.
    pub early: Option<Box<Summary>>,
    /// Set at the end of a function's bottom-up stage, to `None` if that has failed.
    pub finished: OnceLock<Option<Box<Summary>>>,
    initializer: OnceLock<Option<Box<Initializer>>>,
}

impl Program {
    pub fn new(module: &Module) -> Self {
        Self { globals: module.globals.keys().map(|_| Knowledge::default()).collect() }
    }

    #[inline]
    pub fn of(&self, id: GlobalId) -> &Knowledge {
        &self.globals[id.index()]
    }

    pub fn of_mut(&mut self, id: GlobalId) -> &mut Knowledge {
        &mut self.globals[id.index()]
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module<'a>,
    pub program: &'a Program,
    pub host: &'a dyn Host,
    /// The function that is being optimized.
    pub id: GlobalId,
    pub stage: Stage,
}

impl<'a> Context<'a> {
    #[inline]
    pub fn types(self) -> &'a Types {
        &self.module.types
    }

    #[inline]
    pub fn layout(self) -> DataLayout {
        self.module.types.data_layout
    }

    pub fn declaration(self) -> &'a dagr_ir::Function {
        self.module.globals[self.id].function().expect("only functions have passes")
    }

    pub fn attributes(self) -> &'a FunctionAttributes {
        &self.declaration().attributes
    }

    pub fn prefers_size(self) -> bool {
        self.attributes().flags.contains(FunctionFlags::PREFERS_SIZE)
    }

    /// The attributes of the function's parameters.
    pub fn parameters(self) -> &'a [ParamAttributes] {
        &self.module.params[self.declaration().params.range()]
    }

    /// The attributes of a value that is one of the function's first parameters.
    pub fn parameter(self, body: &Body, value: Value) -> Option<&'a ParamAttributes> {
        const MAX_SEARCHED: usize = 32;
        let index = body.params_of(Block::ENTRY).iter().take(MAX_SEARCHED).position(|&param| param == value)?;
        self.parameters().get(index)
    }

    /// What this function may know of another.
    ///
    /// In the bottom-up stage it waits for a function of a lower rank, which some thread has begun, and never looks at
    /// the progress of any other. So no decision depends on how the threads are timed.
    pub fn summary(self, callee: GlobalId) -> Option<&'a Summary> {
        let known = self.program.of(callee);
        match self.stage {
            Stage::Early => None,
            Stage::BottomUp if known.rank? < self.program.of(self.id).rank? => known.finished.wait().as_deref(),
            Stage::BottomUp => known.early.as_deref(),
            Stage::Late => known.finished.get()?.as_deref(),
        }
    }

    /// The contents of a variable that holds them for as long as the program runs.
    pub fn constant_initializer(self, id: GlobalId) -> Option<&'a Initializer> {
        let global = &self.module.globals[id];
        let is_constant = matches!(global.kind, GlobalKind::Variable { is_constant: true });
        if !is_constant || global.is_externally_initialized || self.module.may_be_replaced(id) {
            return None;
        }
        self.initializer(id)
    }

    /// The function that an alias is sure to stand for. C++ gives a constructor or a destructor two names in this way.
    pub fn aliased_function(self, id: GlobalId) -> Option<&'a Initializer> {
        let alias = &self.module.globals[id];
        if !matches!(alias.kind, GlobalKind::Alias) || !alias.is_local() || self.module.may_be_replaced(id) {
            return None;
        }
        let initializer = self.initializer(id)?;
        let Op::Global(target) = initializer.body[initializer.root].op else { return None };
        let global = &self.module.globals[target];
        // The linker may discard a comdat that has a local symbol, which only the comdat's own code may then name.
        let can_be_named = global.is_local() && (global.comdat.is_none() || !global.is_private_to_object());
        let is_fixed = global.function().is_some() && !self.module.may_be_replaced(target);
        if can_be_named && is_fixed { Some(initializer) } else { None }
    }

    fn initializer(self, id: GlobalId) -> Option<&'a Initializer> {
        self.program.of(id).initializer.get_or_init(|| Initializer::read(self.module, id).map(Box::new)).as_deref()
    }
}

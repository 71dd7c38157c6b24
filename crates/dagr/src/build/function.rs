//! A function's blocks, constants and variables.

use std::cell::{RefCell, RefMut};

use cranelift_entity::EntityRef;
use dagr_ir::{self as ir, Cfg, Op, Span, Verifier, fail};

use super::draft::Draft;
use super::{Constant, Global, ModuleBuilder, Owner, Signature, Type, as_function};
use crate::Result;

/// A parameter, a constant, or the result of an instruction, in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub(super) ir: ir::Value,
    pub(super) owner: Owner,
}

/// A block of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub(super) ir: ir::Block,
    pub(super) owner: Owner,
}

/// A place that can be [set](FunctionBuilder::set) any number of times. It is kept in registers, and needs no phis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub(super) address: Value,
    pub(super) ty: Type,
}

/// A function that is being filled. Instructions go to the end of the current block, which at first is the entry.
///
/// Its methods share it, so an operand can be made inside the call that uses it: `f.binary(Add, x, f.int(ty, 1))`.
#[must_use = "a function must be finished"]
pub struct FunctionBuilder<'m> {
    draft: RefCell<Draft<'m>>,
    owner: Owner,
}

impl ModuleBuilder {
    /// Begins the body of a function.
    pub fn define(&mut self, function: Global) -> FunctionBuilder<'_> {
        let signature = self.attempt("define", |this| {
            let id = this.global(function)?;
            let global = &mut this.ir.globals[id];
            if as_function(global)?.intrinsic.is_some() || global.definition.is_some() || this.open.contains(&id) {
                fail!(0, "@{} is an intrinsic, or has a body already", global.display_name());
            }
            this.open.push(id);
            let (result, params, _) = this.ir.types.signature(global.ty).expect("it is a function");
            Ok((result, params.to_vec()))
        });
        let (result, params) = signature.unwrap_or_default();
        let mut draft = Draft::new(self, function.id, result, &params);
        if draft.module.c_signatures.contains_key(&function.id) {
            draft.attempt("define", Draft::receive_aggregates);
        }
        FunctionBuilder { owner: draft.owner, draft: RefCell::new(draft) }
    }
}

impl<'m> FunctionBuilder<'m> {
    /// For the types and globals that turn out to be needed.
    pub fn module(&mut self) -> &mut ModuleBuilder {
        self.draft.get_mut().module
    }

    /// As [`ModuleBuilder::function`], for use inside a call.
    pub fn function(&self, name: &str, signature: &Signature) -> Global {
        self.state().module.function(name, signature)
    }

    /// The address of a [string](ModuleBuilder::string).
    pub fn string(&self, text: impl AsRef<[u8]>) -> Value {
        let global = self.state().module.string(text);
        self.address_of(global)
    }

    /// A parameter of the function.
    pub fn param(&self, index: usize) -> Value {
        self.make("param", |this| nth_param(&this.params, index))
    }

    /// A new block. Its parameters are what IR calls phis: each [`Edge`](super::Edge) to it gives them values.
    pub fn block(&self, params: &[Type]) -> Block {
        let block = self.attempt("block", |this| this.module.all_sized(params).map(|params| this.add_block(&params)));
        Block { ir: block.unwrap_or(ir::Block::ENTRY), owner: self.owner }
    }

    /// A parameter of a block.
    pub fn block_param(&self, block: Block, index: usize) -> Value {
        self.make("param", |this| nth_param(this.body.params_of(this.own_block(block)?), index))
    }

    /// Makes a block the current one.
    pub fn switch_to(&self, block: Block) {
        self.attempt("switch_to", |this| {
            this.current = this.own_block(block)?;
            Ok(())
        });
    }

    /// Whether the current block has its terminator, so that nothing more can go there.
    pub fn is_terminated(&self) -> bool {
        self.state().is_terminated()
    }

    /// The type of a value. It is [`Type::VOID`] for what is no value of this function.
    pub fn type_of(&self, value: Value) -> Type {
        let this = self.state();
        this.own(value).map_or(Type::VOID, |value| this.module.public_type(this.body[value].ty))
    }

    /// A constant of any type.
    pub fn constant(&self, ty: Type, constant: &Constant) -> Value {
        self.make("constant", |this| {
            this.module.add_constant(&mut this.body, this.module.sized(ty)?, constant, this.at)
        })
    }

    /// An integer, which is cut to its type or extended with its sign.
    pub fn int(&self, ty: Type, number: i64) -> Value {
        self.constant(ty, &Constant::Int(number.into()))
    }

    /// A [`Type::F64`], or the nearest [`Type::F32`].
    pub fn float(&self, ty: Type, number: f64) -> Value {
        self.constant(ty, &Constant::Float(number))
    }

    /// The address of a function or a variable. That of a thread-local is the running thread's.
    pub fn address_of(&self, global: Global) -> Value {
        self.constant(Type::PTR, &Constant::Address(global, 0))
    }

    /// The address of a block, for an [indirect branch](Self::indirect_branch).
    pub fn block_address(&self, block: Block) -> Value {
        self.make("blockaddress", |this| {
            let block = this.own_block(block)?;
            let label = *this.body.blocks[block].label.get_or_insert_with(|| this.module.ir.new_label(this.id));
            Ok(this.body.constant(Op::BlockAddress(label), ir::Type::PTR, this.at))
        })
    }

    /// The address of memory for a value, which lasts until the function returns. In a loop it is the same each time.
    pub fn stack_slot(&self, ty: Type) -> Value {
        self.make("alloca", |this| {
            let element = this.module.sized(ty)?;
            Ok(this.add_slot(element, this.natural_align(element)))
        })
    }

    /// A variable, which is undefined until it is set.
    pub fn variable(&self, ty: Type) -> Variable {
        Variable { address: self.stack_slot(ty), ty }
    }

    /// Names the function that the unwinder asks about this one's landing pads, such as `__gxx_personality_v0`.
    pub fn set_personality(&self, routine: Global) {
        self.attempt("set_personality", |this| {
            let routine = this.module.global(routine)?;
            as_function(&mut this.module.ir.globals[routine])?;
            as_function(&mut this.module.ir.globals[this.id])?.personality = Some(routine);
            Ok(())
        });
    }

    /// Checks the function, and gives it to the module. An error is the module's first.
    pub fn finish(self) -> Result<()> {
        self.attempt("finish", |this| {
            for block in this.body.blocks.keys() {
                this.current = block;
                if !this.is_terminated() {
                    fail!(0, "block {} does not end in a terminator", block.index());
                }
                let insts = this.slots.drain(..).chain(this.insts[block].drain(..));
                this.body.blocks[block].insts = Span::append(&mut this.body.order, insts);
            }
            Ok(())
        });
        let Draft { module, id, body, .. } = self.draft.into_inner();
        if let Some(error) = &module.error {
            return Err(error.clone());
        }
        let verdict = Verifier::default().function(&module.ir, id, &body, &mut Cfg::default());
        module.open.retain(|&open| open != id);
        module.ir.define(id, body);
        if let Err(error) = verdict {
            let error = crate::locate::in_global(&module.ir, &[], id, &error);
            module.error = Some(error.clone());
            return Err(error);
        }
        Ok(())
    }

    pub(super) fn state(&self) -> RefMut<'_, Draft<'m>> {
        self.draft.borrow_mut()
    }

    pub(super) fn attempt<T>(&self, what: &str, work: impl FnOnce(&mut Draft<'m>) -> ir::Result<T>) -> Option<T> {
        self.state().attempt(what, work)
    }

    pub(super) fn make(&self, what: &str, work: impl FnOnce(&mut Draft<'m>) -> ir::Result<ir::Value>) -> Value {
        let nothing = Value { ir: ir::Value::new(0), owner: Owner::NOBODY };
        self.attempt(what, work).map_or(nothing, |ir| Value { ir, owner: self.owner })
    }
}

fn nth_param(params: &[ir::Value], index: usize) -> ir::Result<ir::Value> {
    let Some(&param) = params.get(index) else { fail!(0, "there is no parameter {index}, of {}", params.len()) };
    Ok(param)
}

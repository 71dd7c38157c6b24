//! A function's blocks, constants and variables.

use cranelift_entity::{EntityRef, SecondaryMap};
use dagr_ir::{self as ir, BlockData, Body, Cfg, GlobalId, Op, Span, Verifier, fail};

use super::{Constant, Global, ModuleBuilder, Owner, Type, as_function};
use crate::{Error, Result};

/// A parameter, a constant, or the result of an instruction, in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    ir: ir::Value,
    owner: Owner,
}

/// A block of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    ir: ir::Block,
    owner: Owner,
}

/// A place that can be [set](FunctionBuilder::set) any number of times. It is kept in registers, and needs no phis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub(super) address: Value,
    pub(super) ty: Type,
}

/// A function that is being filled. Instructions go to the end of the current block, which at first is the entry.
#[must_use = "a function must be finished"]
pub struct FunctionBuilder<'m> {
    pub(super) module: &'m mut ModuleBuilder,
    pub(super) id: GlobalId,
    pub(super) body: Body,
    pub(super) current: ir::Block,
    /// How many instructions have been asked for, which is the place that errors name.
    pub(super) at: u32,
    owner: Owner,
    result: ir::Type,
    pub(super) insts: SecondaryMap<ir::Block, Vec<ir::Value>>,
    /// The allocas of stack slots, which go before the entry block's instructions.
    slots: Vec<ir::Value>,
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
        let mut builder = FunctionBuilder {
            module: self,
            id: function.id,
            body: Body::default(),
            current: ir::Block::ENTRY,
            at: 0,
            owner: Owner::new(),
            result,
            insts: SecondaryMap::new(),
            slots: Vec::new(),
        };
        builder.add_block(&params);
        builder
    }
}

impl FunctionBuilder<'_> {
    /// For the types and globals that turn out to be needed.
    pub fn module(&mut self) -> &mut ModuleBuilder {
        self.module
    }

    /// A parameter of the function.
    pub fn param(&mut self, index: usize) -> Value {
        self.block_param(Block { ir: ir::Block::ENTRY, owner: self.owner }, index)
    }

    /// A new block. Its parameters are what IR calls phis: each [`Edge`](super::Edge) to it gives them values.
    pub fn block(&mut self, params: &[Type]) -> Block {
        let block = self.attempt("block", |this| this.module.all_sized(params).map(|params| this.add_block(&params)));
        Block { ir: block.unwrap_or(ir::Block::ENTRY), owner: self.owner }
    }

    /// A parameter of a block.
    pub fn block_param(&mut self, block: Block, index: usize) -> Value {
        self.make("param", |this| match this.body.params_of(this.own_block(block)?) {
            params if index < params.len() => Ok(params[index]),
            params => fail!(0, "there is no parameter {index}, of {}", params.len()),
        })
    }

    /// Makes a block the current one.
    pub fn switch_to(&mut self, block: Block) {
        self.attempt("switch_to", |this| {
            this.current = this.own_block(block)?;
            Ok(())
        });
    }

    /// Whether the current block has its terminator, so that nothing more can go there.
    pub fn is_terminated(&self) -> bool {
        self.insts[self.current].last().is_some_and(|&last| self.body[last].op.is_terminator())
    }

    /// The type of a value. It is [`Type::VOID`] for what is no value of this function.
    pub fn type_of(&self, value: Value) -> Type {
        self.own(value).map_or(Type::VOID, |value| self.module.public_type(self.body[value].ty))
    }

    /// A constant of any type.
    pub fn constant(&mut self, ty: Type, constant: &Constant) -> Value {
        self.make("constant", |this| {
            this.module.add_constant(&mut this.body, this.module.sized(ty)?, constant, this.at)
        })
    }

    /// An integer, which is cut to its type or extended with its sign.
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.constant(ty, &Constant::Int(number.into()))
    }

    /// A [`Type::F64`], or the nearest [`Type::F32`].
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, &Constant::Float(number))
    }

    /// The address of a function or a variable. That of a thread-local is the running thread's.
    pub fn address_of(&mut self, global: Global) -> Value {
        self.constant(Type::PTR, &Constant::Address(global, 0))
    }

    /// The address of a block, for an [indirect branch](Self::indirect_branch).
    pub fn block_address(&mut self, block: Block) -> Value {
        self.make("blockaddress", |this| {
            let block = this.own_block(block)?;
            let label = *this.body.blocks[block].label.get_or_insert_with(|| this.module.ir.new_label(this.id));
            Ok(this.body.constant(Op::BlockAddress(label), ir::Type::PTR, this.at))
        })
    }

    /// The address of memory for a value, which lasts until the function returns. In a loop it is the same each time.
    pub fn stack_slot(&mut self, ty: Type) -> Value {
        self.make("alloca", |this| {
            let element = this.module.sized(ty)?;
            let one = this.body.int(ir::Type::I32, 1, this.at);
            let op = Op::Alloca { element, align: this.natural_align(element) };
            let slot = this.body.add(op, ir::Type::PTR, &[one], this.at);
            this.slots.push(slot);
            Ok(slot)
        })
    }

    /// A variable, which is undefined until it is set.
    pub fn variable(&mut self, ty: Type) -> Variable {
        Variable { address: self.stack_slot(ty), ty }
    }

    /// Names the function that the unwinder asks about this one's landing pads, such as `__gxx_personality_v0`.
    pub fn set_personality(&mut self, routine: Global) {
        self.attempt("set_personality", |this| {
            let routine = this.module.global(routine)?;
            as_function(&mut this.module.ir.globals[routine])?;
            as_function(&mut this.module.ir.globals[this.id])?.personality = Some(routine);
            Ok(())
        });
    }

    /// Checks the function, and gives it to the module. An error is the module's first.
    pub fn finish(mut self) -> Result<()> {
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
        if let Some(error) = &self.module.error {
            return Err(error.clone());
        }
        let Self { module, id, body, .. } = self;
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

    pub(super) fn add_block(&mut self, params: &[ir::Type]) -> ir::Block {
        let params: Vec<_> = params.iter().map(|&ty| self.body.add(Op::Param, ty, &[], self.at)).collect();
        self.body.blocks.push(BlockData { params: Span::append(&mut self.body.order, params), ..BlockData::default() })
    }

    pub(super) fn natural_align(&self, ty: ir::Type) -> ir::Align {
        ir::Align::of(self.module.ir.types.layout(ty).map_or(1, |layout| layout.align.into()))
    }

    /// Does some work and keeps its error, unless there has been a misuse already.
    pub(super) fn attempt<T>(&mut self, what: &str, work: impl FnOnce(&mut Self) -> ir::Result<T>) -> Option<T> {
        self.at += 1;
        if self.module.error.is_some() {
            return None;
        }
        let error = match work(self) {
            Ok(made) => return Some(made),
            Err(error) => error,
        };
        let function = self.module.ir.globals[self.id].display_name();
        let block = self.current.index();
        let place = format!("in @{function}, after {} instructions of block {block}", self.insts[self.current].len());
        self.module.error = Some(Error::new(format_args!("{place}, `{what}`: {}", error.message())));
        None
    }

    pub(super) fn make(&mut self, what: &str, work: impl FnOnce(&mut Self) -> ir::Result<ir::Value>) -> Value {
        let nothing = Value { ir: ir::Value::new(0), owner: Owner::NOBODY };
        self.attempt(what, work).map_or(nothing, |ir| Value { ir, owner: self.owner })
    }

    /// Checks an instruction, and puts it in the current block.
    pub(super) fn append(&mut self, inst: ir::Inst) -> ir::Result<ir::Value> {
        if self.is_terminated() {
            fail!(0, "the block has its terminator already");
        }
        let value = self.body.values.push(inst);
        Verifier::value(&self.module.ir, &self.body, self.result, value)?;
        self.insts[self.current].push(value);
        Ok(value)
    }

    pub(super) fn inst(&mut self, op: Op, ty: ir::Type, operands: &[ir::Value]) -> ir::Inst {
        let operands = Span::append(&mut self.body.operands, operands.iter().copied());
        ir::Inst::new(op, ty, operands, self.at)
    }

    pub(super) fn add(&mut self, op: Op, ty: ir::Type, operands: &[ir::Value]) -> ir::Result<ir::Value> {
        let inst = self.inst(op, ty, operands);
        self.append(inst)
    }

    /// Checks that a handle is a value of this function, and unwraps it.
    pub(super) fn own(&self, value: Value) -> ir::Result<ir::Value> {
        if value.owner != self.owner {
            fail!(0, "an operand is another function's");
        }
        if self.body[value.ir].ty == ir::Type::VOID {
            fail!(0, "an operand is a call that has no result");
        }
        Ok(value.ir)
    }

    pub(super) fn own_all(&self, values: &[Value]) -> ir::Result<Vec<ir::Value>> {
        values.iter().map(|&value| self.own(value)).collect()
    }

    pub(super) fn own_block(&self, block: Block) -> ir::Result<ir::Block> {
        if block.owner != self.owner {
            fail!(0, "the block is another function's");
        }
        Ok(block.ir)
    }
}

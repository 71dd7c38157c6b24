//! The body of a function that is being built, and the steps that all of the builder's instructions go through.

use cranelift_entity::{EntityRef, SecondaryMap};
use dagr_ir::{self as ir, BlockData, Body, GlobalId, Location, Op, Span, Verifier, fail};

use super::annotations::Annotations;
use super::c_calls::Passed;
use super::{Block, ModuleBuilder, Owner, Value};
use crate::Error;

pub(super) struct Draft<'m> {
    pub module: &'m mut ModuleBuilder,
    pub id: GlobalId,
    pub body: Body,
    pub current: ir::Block,
    /// How many instructions have been asked for, which is the place that errors name.
    pub at: u32,
    pub owner: Owner,
    /// The type of the result in the IR.
    pub result: ir::Type,
    /// The parameters and the result as the user sees them. They differ from the IR's where C passes a struct.
    pub params: Vec<ir::Value>,
    pub passed_result: Option<Passed>,
    pub insts: SecondaryMap<ir::Block, Vec<ir::Value>>,
    /// The allocas of stack slots, which go before the entry block's instructions.
    pub slots: Vec<ir::Value>,
    pub location: Option<Location>,
    pub annotations: Annotations,
}

impl<'m> Draft<'m> {
    pub fn new(module: &'m mut ModuleBuilder, id: GlobalId, result: ir::Type, params: &[ir::Type]) -> Self {
        let mut draft = Self {
            module,
            id,
            body: Body::default(),
            current: ir::Block::ENTRY,
            at: 0,
            owner: Owner::new(),
            result,
            params: Vec::new(),
            passed_result: None,
            insts: SecondaryMap::new(),
            slots: Vec::new(),
            location: None,
            annotations: Annotations::default(),
        };
        let entry = draft.add_block(params);
        draft.params = draft.body.params_of(entry).to_vec();
        draft
    }

    pub fn is_terminated(&self) -> bool {
        self.insts[self.current].last().is_some_and(|&last| self.body[last].op.is_terminator())
    }

    pub fn add_slot(&mut self, element: ir::Type, align: ir::Align) -> ir::Value {
        let one = self.body.int(ir::Type::I32, 1, self.at);
        *self.slots.push_mut(self.body.add(Op::Alloca { element, align }, ir::Type::PTR, &[one], self.at))
    }

    pub fn add_block(&mut self, params: &[ir::Type]) -> ir::Block {
        let params: Vec<_> = params.iter().map(|&ty| self.body.add(Op::Param, ty, &[], self.at)).collect();
        self.body.blocks.push(BlockData { params: Span::append(&mut self.body.order, params), ..BlockData::default() })
    }

    pub fn natural_align(&self, ty: ir::Type) -> ir::Align {
        ir::Align::of(self.module.ir.types.layout(ty).map_or(1, |layout| layout.align.into()))
    }

    /// Does some work and keeps its error, unless there has been a misuse already.
    pub fn attempt<T>(&mut self, what: &str, work: impl FnOnce(&mut Self) -> ir::Result<T>) -> Option<T> {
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

    /// Checks an instruction, and puts it in the current block.
    pub fn append(&mut self, inst: ir::Inst) -> ir::Result<ir::Value> {
        if self.is_terminated() {
            fail!(0, "the block has its terminator already");
        }
        let value = self.body.values.push(inst);
        Verifier::value(&self.module.ir, &self.body, self.result, value)?;
        self.insts[self.current].push(value);
        if let Some(location) = self.location
            && self.body.debug.locations.last().is_none_or(|&(at, _)| at != self.at)
        {
            self.body.debug.locations.push((self.at, location));
        }
        Ok(value)
    }

    pub fn inst(&mut self, op: Op, ty: ir::Type, operands: &[ir::Value]) -> ir::Inst {
        let operands = Span::append(&mut self.body.operands, operands.iter().copied());
        ir::Inst::new(op, ty, operands, self.at)
    }

    pub fn add(&mut self, op: Op, ty: ir::Type, operands: &[ir::Value]) -> ir::Result<ir::Value> {
        let inst = self.inst(op, ty, operands);
        self.append(inst)
    }

    /// Checks that a handle is a value of this function, and unwraps it.
    pub fn own(&self, value: Value) -> ir::Result<ir::Value> {
        if value.owner != self.owner {
            fail!(0, "an operand is another function's");
        }
        if self.body[value.ir].ty == ir::Type::VOID {
            fail!(0, "an operand is a call that has no result");
        }
        Ok(value.ir)
    }

    pub fn own_all(&self, values: &[Value]) -> ir::Result<Vec<ir::Value>> {
        values.iter().map(|&value| self.own(value)).collect()
    }

    pub fn own_block(&self, block: Block) -> ir::Result<ir::Block> {
        if block.owner != self.owner {
            fail!(0, "the block is another function's");
        }
        Ok(block.ir)
    }
}

//! The state of the SelectionDAG builder.

use dagr_ir::{self as ir, Access, Body, Cfg, Global, Module, Result, refill};
use dagr_machine::Block;
use dagr_prepare::Preparer;
use rustc_hash::FxHashMap;

use super::calls::state::{CallResult, FunctionAbi};
use super::value_map::ValueMap;
use crate::{Combiner, Op, Ty, Value, Values};

/// Builds the graphs of functions, and keeps its buffers between them.
#[derive(Default)]
pub struct Builder {
    pub(super) values: ValueMap,
    /// For each struct of the module that has been taken apart, where each field ends among its parts.
    pub(super) field_ends: FxHashMap<ir::Type, Vec<usize>>,
    /// The registers of the vectors in the aggregates that vector code has made, by aggregate and index.
    pub(super) vector_members: FxHashMap<(ir::Value, i64), Values>,
    /// For each block that is still to be built and that an invoke returns to, the invoke and its result.
    pub(super) invoke_results: FxHashMap<Block, (ir::Value, CallResult)>,
    /// For each landing pad, its action in the exception table.
    pub(super) landing_pad_actions: FxHashMap<ir::Value, u32>,
    /// The address of each stack slot that allocas share, once it has been made.
    pub(super) shared_slots: Vec<Option<Value>>,
}

/// The builder at work on one function. The other files of this folder add its methods.
pub(super) struct FunctionBuilder<'a> {
    pub graph: Combiner<'a>,
    pub buffers: &'a mut Builder,
    pub module: &'a Module<'a>,
    pub function: &'a Global<'a>,
    pub body: &'a Body,
    pub cfg: &'a Cfg,
    pub prepared: &'a Preparer,
    /// The instructions of the block that come after the current one.
    pub remaining_insts: &'a [ir::Value],
    pub abi: FunctionAbi,
    /// The body has been searched for instructions that move the stack pointer.
    pub has_checked_for_dynamic_frame: bool,
}

impl Builder {
    /// `graph` must be empty.
    pub fn run(
        &mut self,
        mut graph: Combiner,
        module: &Module,
        function: &Global,
        body: &Body,
        cfg: &Cfg,
        prepared: &Preparer,
    ) -> Result<()> {
        self.values.reset(body.values.len());
        self.vector_members.clear();
        self.invoke_results.clear();
        self.landing_pad_actions.clear();
        refill(&mut self.shared_slots, prepared.stack_slots.slots.len(), None);
        let mut builder = FunctionBuilder {
            graph: graph.reborrow(),
            buffers: self,
            module,
            function,
            body,
            cfg,
            prepared,
            remaining_insts: &[],
            abi: FunctionAbi::default(),
            has_checked_for_dynamic_frame: false,
        };
        builder.visit_function()?;
        builder.graph.allows_tail_libcalls = builder.graph.state.has_libcall && builder.allows_tail_libcalls();
        match graph.state.missing_fp128_libcall {
            Some(origin) => Err(ir::Error::unsupported(origin, "on this target, computing with `fp128`")),
            None => Ok(()),
        }
    }

    /// The node that holds a part of a value, unless the value is a constant.
    pub(crate) fn part(&self, value: ir::Value, index: u32) -> Option<Value> {
        self.values.part(value, index as usize)
    }
}

impl<'a> FunctionBuilder<'a> {
    /// The function's calling convention and attributes.
    pub fn header(&self) -> &'a ir::Function {
        self.function.function().expect("it is a function")
    }

    #[inline]
    pub fn use_count(&self, value: ir::Value) -> u32 {
        self.prepared.use_count(value)
    }

    /// The callee and the arguments of a call or an intrinsic.
    #[inline]
    pub fn callee_and_args(&self, call: ir::Value) -> (ir::Value, &'a [ir::Value]) {
        let (&callee, args) = self.body.operands_of(call).split_last().expect("a call has a callee");
        (callee, args)
    }

    /// Makes a node that has a side effect and no result.
    #[inline]
    pub fn void_effect(&mut self, op: Op, operands: &[Value]) {
        self.graph.effect(op, Ty::VOID, operands, Access::default());
    }

    /// Refuses the current instruction.
    pub fn unsupported(&self, what: impl std::fmt::Display) -> ir::Error {
        ir::Error::unsupported(self.graph.origin, what)
    }

    pub fn unsupported_type(&self, ty: ir::Type) -> ir::Error {
        self.unsupported(format_args!("the type {}", self.module.types.display(ty)))
    }

    /// Refuses an instruction or a constant that the readers accept, but that cannot be compiled.
    pub fn unsupported_op(&self, op: ir::UnsupportedOp) -> ir::Error {
        match op {
            ir::UnsupportedOp::Scalable => self.unsupported("a scalable vector"),
            _ if op <= ir::UnsupportedOp::CleanupPad => {
                self.unsupported(format_args!("`{}`, which is for Windows' exceptions,", op.word()))
            }
            _ => self.unsupported(format_args!("`{}`", op.word())),
        }
    }
}

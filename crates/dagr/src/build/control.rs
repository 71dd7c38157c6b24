//! Calls, and the instructions that end blocks.

use std::collections::HashSet;

use dagr_ir::{self as ir, Compound, Op, Span, fail};

use super::types::Lowered;
use super::{Block, Constant, FunctionBuilder, Global, Signature, Tail, Type, Value, as_function};

/// A way to a block, with a value for each of its parameters. A [`Block`] that has none converts to one.
#[derive(Clone, Debug)]
pub struct Edge {
    target: Block,
    args: Vec<Value>,
}

impl Block {
    /// A way to it that gives these values to its parameters.
    pub fn with(self, args: &[Value]) -> Edge {
        Edge { target: self, args: args.into() }
    }
}

impl From<Block> for Edge {
    fn from(block: Block) -> Self {
        block.with(&[])
    }
}

/// What a call runs. A [`Global`] converts to one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Callee<'a> {
    /// A function or an intrinsic.
    Function(Global),
    /// The function at an address.
    Pointer(Value, &'a Signature),
    /// Inline assembly: its text and its constraints, as IR writes them. It is taken to have effects.
    Assembly(&'a str, &'a str, &'a Signature),
}

impl From<Global> for Callee<'_> {
    fn from(function: Global) -> Self {
        Self::Function(function)
    }
}

impl FunctionBuilder<'_> {
    /// Calls a function.
    pub fn call<'a>(&mut self, callee: impl Into<Callee<'a>>, args: &[Value]) -> Value {
        self.tail_call(Tail::No, callee, args)
    }

    /// Calls a function, which may take over this one's frame.
    pub fn tail_call<'a>(&mut self, tail: Tail, callee: impl Into<Callee<'a>>, args: &[Value]) -> Value {
        self.make("call", |this| this.call_like(Op::Call, tail, callee.into(), args).and_then(|inst| this.append(inst)))
    }

    /// Calls a function, and goes on at `next`, or at a [landing pad](Self::landing_pad) if an exception leaves it.
    pub fn invoke<'a>(
        &mut self,
        callee: impl Into<Callee<'a>>,
        args: &[Value],
        next: impl Into<Edge>,
        pad: impl Into<Edge>,
    ) -> Value {
        self.make("invoke", |this| {
            let inst = this.call_like(Op::Invoke, Tail::No, callee.into(), args)?;
            this.terminate(inst, &[next.into(), pad.into()])
        })
    }

    /// `callbr`: runs inline assembly, which goes on at `next` or jumps to one of `others`.
    pub fn assembly_branch(
        &mut self,
        assembly: Callee,
        args: &[Value],
        next: impl Into<Edge>,
        others: &[Edge],
    ) -> Value {
        self.make("callbr", |this| {
            let Callee::Assembly(..) = assembly else { fail!(0, "only inline assembly can branch") };
            let inst = this.call_like(Op::CallBranch, Tail::No, assembly, args)?;
            this.terminate(inst, &[&[next.into()], others].concat())
        })
    }

    /// Starts a block that [invokes](Self::invoke) unwind to. It catches the given types, where `None` is any, and with
    /// `is_cleanup` is entered for all others too. It gives a struct of the exception and a selector.
    pub fn landing_pad(&mut self, catches: &[Option<Global>], is_cleanup: bool) -> Value {
        let ty = self.module.struct_type(&[Type::PTR, Type::I32]);
        let clause = |ty: &Option<Global>| ty.map_or(Constant::Zero, |ty| Constant::Address(ty, 0));
        let clauses: Vec<_> = catches.iter().map(|ty| self.constant(Type::PTR, &clause(ty))).collect();
        self.make("landingpad", |this| {
            if clauses.is_empty() && !is_cleanup {
                fail!(0, "it must catch something, or clean up");
            }
            this.add(Op::LandingPad { is_cleanup }, ty.ir, &this.own_all(&clauses)?)
        })
    }

    /// Goes on unwinding, with what a landing pad gave.
    pub fn resume(&mut self, exception: Value) {
        let expected = self.module.struct_type(&[Type::PTR, Type::I32]);
        self.plain("resume", [exception], |_, [ty]| {
            if ty != expected.ir {
                fail!(0, "it takes what a landing pad gives");
            }
            Ok((Op::Resume, ir::Type::VOID))
        });
    }

    /// Returns a value.
    pub fn ret(&mut self, value: Value) {
        self.end("ret", Op::Return, &[value], &[]);
    }

    /// Returns from a function that has no result.
    pub fn ret_void(&mut self) {
        self.end("ret", Op::Return, &[], &[]);
    }

    /// Says that control never gets here.
    pub fn unreachable(&mut self) {
        self.end("unreachable", Op::Unreachable, &[], &[]);
    }

    /// Goes to a block.
    pub fn jump(&mut self, to: impl Into<Edge>) {
        self.end("br", Op::Jump, &[], &[to.into()]);
    }

    /// Goes to one of two blocks.
    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.end("br", Op::Branch, &[condition], &[if_true.into(), if_false.into()]);
    }

    /// Goes to the case that an integer equals, or else to the default.
    pub fn switch(&mut self, value: Value, cases: &[(i64, Edge)], default: impl Into<Edge>) {
        let given = self.type_of(value);
        // A value of another type is reported as a misuse of the switch, and not of a constant.
        let ty = if given.ir.is_int() && !given.ir.is_vector() { given } else { Type::I64 };
        let mut operands = vec![value];
        let mut edges = vec![default.into()];
        for (number, edge) in cases {
            operands.push(self.int(ty, *number));
            edges.push(edge.clone());
        }
        self.end("switch", Op::Switch, &operands, &edges);
    }

    /// Goes to the block at an [address](Self::block_address), which is one of `targets`.
    pub fn indirect_branch(&mut self, address: Value, targets: &[Block]) {
        let edges: Vec<_> = targets.iter().copied().map(Edge::from).collect();
        self.end("indirectbr", Op::IndirectBranch, &[address], &edges);
    }

    fn end(&mut self, what: &str, op: Op, operands: &[Value], edges: &[Edge]) {
        self.attempt(what, |this| {
            let inst = this.inst(op, ir::Type::VOID, &this.own_all(operands)?);
            this.terminate(inst, edges)
        });
    }

    fn terminate(&mut self, inst: ir::Inst, edges: &[Edge]) -> ir::Result<ir::Value> {
        let value = self.append(inst)?;
        let mut own = Vec::new();
        let mut targets_with_args = HashSet::new();
        for Edge { target, args } in edges {
            let target = self.own_block(*target)?;
            let args = self.own_all(args)?;
            let params: Vec<_> = self.body.params_of(target).iter().map(|&param| self.body[param].ty).collect();
            if !self.body.accepts(&params, false, &args) {
                fail!(0, "the values do not fit the parameters of block {}", target.as_u32());
            }
            let mut edge = ir::Edge { target, args: Span::append(&mut self.body.operands, args), weight: 0.0 };
            // A phi has one value for each predecessor, so a second edge to it is split.
            if !edge.args.is_empty() && !targets_with_args.insert(target) {
                edge = self.split_edge(edge);
            }
            own.push(edge);
        }
        self.body.blocks[self.current].edges = Span::append(&mut self.body.edges, own);
        Ok(value)
    }

    /// Returns an edge to a new block, which only takes the given edge.
    fn split_edge(&mut self, edge: ir::Edge) -> ir::Edge {
        let middle = self.add_block(&[]);
        let jump = self.body.add(Op::Jump, ir::Type::VOID, &[], self.at);
        self.insts[middle].push(jump);
        self.body.blocks[middle].edges = Span::append(&mut self.body.edges, [edge]);
        ir::Edge { target: middle, args: Span::default(), ..edge }
    }

    /// Returns the callee's signature, and the operand that stands for it.
    fn lower_callee(&mut self, callee: Callee) -> ir::Result<(Lowered, ir::Value)> {
        let module = &mut *self.module;
        match callee {
            Callee::Function(function) => {
                let id = module.global(function)?;
                let ir::Function { params, result, convention, .. } = *as_function(&mut module.ir.globals[id])?;
                let params = module.ir.params[params.range()].to_vec();
                let signature = Lowered { ty: module.ir.globals[id].ty, params, result, convention };
                Ok((signature, self.body.constant(Op::Global(id), ir::Type::PTR, self.at)))
            }
            Callee::Pointer(address, signature) => Ok((module.lower(signature)?, self.own(address)?)),
            Callee::Assembly(template, constraints, signature) => {
                let template = Span::append(&mut self.body.bytes, template.bytes());
                let constraints = Span::append(&mut self.body.bytes, constraints.bytes());
                let op = Op::Assembly(self.body.assembly.len() as u32);
                self.body.assembly.push(ir::Assembly {
                    template,
                    constraints,
                    is_intel: false,
                    uses_stack: false,
                    has_side_effects: true,
                    may_unwind: false,
                });
                Ok((module.lower(signature)?, self.body.constant(op, ir::Type::PTR, self.at)))
            }
        }
    }

    fn call_like(&mut self, op: fn(u32) -> Op, tail: Tail, callee: Callee, args: &[Value]) -> ir::Result<ir::Inst> {
        let mut operands = self.own_all(args)?;
        let (signature, callee) = self.lower_callee(callee)?;
        let types = &self.module.ir.types;
        let Some(&Compound::Function { result, ref params, variadic }) = types.compound(signature.ty) else {
            unreachable!("a signature has a function type")
        };
        if !self.body.accepts(params, variadic, &operands) {
            fail!(0, "the arguments do not fit the type {}", types.display(signature.ty));
        }
        let attributes = signature.params.into_iter().chain(std::iter::repeat(Default::default())).take(args.len());
        let call = ir::Call {
            convention: signature.convention,
            tail: tail.ir(),
            fixed: variadic.then_some(params.len() as u32),
            result: signature.result,
            args: Span::append(&mut self.body.attributes, attributes),
            ..ir::Call::default()
        };
        operands.push(callee);
        let inst = self.inst(op(self.body.calls.len() as u32), result, &operands);
        self.body.finish_call(&self.module.ir, inst, call)
    }
}

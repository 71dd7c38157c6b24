//! Calls, and the instructions that end blocks.

use std::collections::HashSet;

use dagr_ir::{self as ir, Op, Span, fail};

use super::draft::Draft;
use super::{Block, Constant, FunctionBuilder, Global, Signature, Tail, Type, Value};

/// A way to a block, with a value for each of its parameters. A [`Block`] that has none converts to one.
#[derive(Clone, Debug)]
pub struct Edge {
    target: Block,
    args: Vec<Value>,
    weight: Option<u32>,
}

impl Edge {
    /// How often it is taken, relative to the other edges of its branch or switch. One that does not say weighs 1.
    pub fn weighted(self, weight: u32) -> Self {
        Self { weight: Some(weight), ..self }
    }
}

impl Block {
    /// A way to it that gives these values to its parameters.
    pub fn with(self, args: &[Value]) -> Edge {
        Edge { target: self, args: args.into(), weight: None }
    }

    /// A way to it that has a [weight](Edge::weighted).
    pub fn weighted(self, weight: u32) -> Edge {
        Edge::from(self).weighted(weight)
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
    pub fn call<'a>(&self, callee: impl Into<Callee<'a>>, args: &[Value]) -> Value {
        self.tail_call(Tail::No, callee, args)
    }

    /// Calls a function, which may take over this one's frame.
    pub fn tail_call<'a>(&self, tail: Tail, callee: impl Into<Callee<'a>>, args: &[Value]) -> Value {
        self.make("call", |this| {
            let (inst, result) = this.call_like(Op::Call, tail, callee.into(), args)?;
            let value = this.append(inst)?;
            this.receive_result(value, result)
        })
    }

    /// Calls an intrinsic, which is named without `llvm.` and without its types, as in `sqrt` or `sadd.with.overflow`.
    pub fn intrinsic(&self, name: &str, args: &[Value]) -> Value {
        self.call_intrinsic(name, None, args)
    }

    /// The same, for one whose arguments do not tell the type of its result, such as `fptosi.sat` or a vendor's.
    pub fn intrinsic_giving(&self, result: Type, name: &str, args: &[Value]) -> Value {
        self.call_intrinsic(name, Some(result), args)
    }

    fn call_intrinsic(&self, name: &str, result: Option<Type>, args: &[Value]) -> Value {
        self.make(name, |this| {
            let callee = this.declare_intrinsic(name, result, args)?;
            let (inst, _) = this.call_like(Op::Call, Tail::No, callee.into(), args)?;
            this.append(inst)
        })
    }

    /// Calls a function, and goes on at `next`, or at a [landing pad](Self::landing_pad) if an exception leaves it.
    pub fn invoke<'a>(
        &self,
        callee: impl Into<Callee<'a>>,
        args: &[Value],
        next: impl Into<Edge>,
        pad: impl Into<Edge>,
    ) -> Value {
        self.make("invoke", |this| {
            let (inst, result) = this.call_like(Op::Invoke, Tail::No, callee.into(), args)?;
            if result.is_none() {
                return this.terminate(inst, &[next.into(), pad.into()]);
            }
            // The struct is put together on the way to `next`.
            let invoker = this.current;
            let middle = Block { ir: this.add_block(&[]), owner: this.owner };
            let value = this.terminate(inst, &[middle.into(), pad.into()])?;
            this.current = middle.ir;
            let value = this.receive_result(value, result)?;
            let jump = this.inst(Op::Jump, ir::Type::VOID, &[]);
            this.terminate(jump, &[next.into()])?;
            this.current = invoker;
            Ok(value)
        })
    }

    /// `callbr`: runs inline assembly, which goes on at `next` or jumps to one of `others`.
    pub fn assembly_branch(&self, assembly: Callee, args: &[Value], next: impl Into<Edge>, others: &[Edge]) -> Value {
        self.make("callbr", |this| {
            let Callee::Assembly(..) = assembly else { fail!(0, "only inline assembly can branch") };
            let (inst, _) = this.call_like(Op::CallBranch, Tail::No, assembly, args)?;
            this.terminate(inst, &[&[next.into()], others].concat())
        })
    }

    /// Starts a block that [invokes](Self::invoke) unwind to. It catches the given types, where `None` is any, and with
    /// `is_cleanup` is entered for all others too. It gives a struct of the exception and a selector.
    pub fn landing_pad(&self, catches: &[Option<Global>], is_cleanup: bool) -> Value {
        let ty = self.state().module.struct_type(&[Type::PTR, Type::I32]);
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
    pub fn resume(&self, exception: Value) {
        let expected = self.state().module.struct_type(&[Type::PTR, Type::I32]);
        self.plain("resume", [exception], |_, [ty]| {
            if ty != expected.ir {
                fail!(0, "it takes what a landing pad gives");
            }
            Ok((Op::Resume, ir::Type::VOID))
        });
    }

    /// Returns a value.
    pub fn ret(&self, value: Value) {
        self.attempt("ret", |this| {
            let value = this.send_result(this.own(value)?)?;
            this.add(Op::Return, ir::Type::VOID, value.as_slice())
        });
    }

    /// Returns from a function that has no result.
    pub fn ret_void(&self) {
        self.attempt("ret", |this| {
            if this.passed_result.is_some() {
                fail!(0, "the function has a result");
            }
            this.add(Op::Return, ir::Type::VOID, &[])
        });
    }

    /// Says that control never gets here.
    pub fn unreachable(&self) {
        self.end("unreachable", Op::Unreachable, &[], &[]);
    }

    /// Goes to a block.
    pub fn jump(&self, to: impl Into<Edge>) {
        self.end("br", Op::Jump, &[], &[to.into()]);
    }

    /// Goes to one of two blocks.
    pub fn branch(&self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.end("br", Op::Branch, &[condition], &[if_true.into(), if_false.into()]);
    }

    /// Goes to the case that an integer equals, or else to the default.
    pub fn switch(&self, value: Value, cases: &[(i64, Edge)], default: impl Into<Edge>) {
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
    pub fn indirect_branch(&self, address: Value, targets: &[Block]) {
        let edges: Vec<_> = targets.iter().copied().map(Edge::from).collect();
        self.end("indirectbr", Op::IndirectBranch, &[address], &edges);
    }

    fn end(&self, what: &str, op: Op, operands: &[Value], edges: &[Edge]) {
        self.attempt(what, |this| {
            let inst = this.inst(op, ir::Type::VOID, &this.own_all(operands)?);
            this.terminate(inst, edges)
        });
    }
}

impl Draft<'_> {
    fn terminate(&mut self, inst: ir::Inst, edges: &[Edge]) -> ir::Result<ir::Value> {
        let value = self.append(inst)?;
        let mut own = Vec::new();
        let mut targets_with_args = HashSet::new();
        let is_weighted = edges.iter().any(|edge| edge.weight.is_some());
        for Edge { target, args, weight } in edges {
            let target = self.own_block(*target)?;
            let args = self.own_all(args)?;
            let params: Vec<_> = self.body.params_of(target).iter().map(|&param| self.body[param].ty).collect();
            if !self.body.accepts(&params, false, &args) {
                fail!(0, "the values do not fit the parameters of block {}", target.as_u32());
            }
            let weight = if is_weighted { weight.unwrap_or(1).max(1) as f32 } else { 0.0 };
            let mut edge = ir::Edge { target, args: Span::append(&mut self.body.operands, args), weight };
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
}

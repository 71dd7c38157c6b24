//! Parses instructions, other than calls and those that access memory.

use super::Parser;
use crate::{
    Binary, Cast, Edge, Flags, FloatPredicate, Inst, IntPredicate, Op, Result, Span, Tail, Type, UnsupportedOp, Value,
    fail,
};

/// Reads an operand with its type: any value in an instruction, and only a constant in a constant expression.
type ReadValue<'r, 'a> = fn(&mut Parser<'r, 'a>) -> Result<Value>;

impl<'r, 'a> Parser<'r, 'a> {
    /// Reads from the opcode on. A terminator appends its edges to the body's.
    #[inline]
    pub(super) fn instruction(&mut self, at: u32) -> Result<Inst> {
        let start = self.cursor;
        match self.cursor.word() {
            b"load" => self.load(at),
            b"store" => self.store(at),
            b"getelementptr" => {
                let flags = self.getelementptr_flags()?;
                let mut inst = self.getelementptr(Self::typed_value, at)?;
                if self.keeps_hints {
                    inst.flags = flags;
                }
                Ok(inst)
            }
            b"br" => self.branch(at),
            b"phi" => self.phi(at),
            b"call" => self.call(Tail::No, at),
            b"tail" => self.marked_call(Tail::May, at),
            b"musttail" => self.marked_call(Tail::Must, at),
            b"notail" => self.notail_call(at),
            b"icmp" => {
                self.cursor.eat_word("samesign");
                let predicate = self.cursor.expect_keyword(IntPredicate::from_word, "a predicate")?;
                self.binary(Op::ICmp(predicate), Flags::empty(), at)
            }
            b"fcmp" => {
                let flags = self.flags();
                let predicate = self.cursor.expect_keyword(FloatPredicate::from_word, "a predicate")?;
                self.binary(Op::FCmp(predicate), flags, at)
            }
            b"select" => self.flagged_operation(Op::Select, 3, at),
            b"fneg" => self.flagged_operation(Op::FNeg, 1, at),
            b"freeze" => self.flagged_operation(Op::Freeze, 1, at),
            b"extractelement" => self.flagged_operation(Op::ExtractElement, 2, at),
            b"insertelement" => self.flagged_operation(Op::InsertElement, 3, at),
            b"shufflevector" => self.flagged_operation(Op::ShuffleVector, 3, at),
            b"extractvalue" => self.member_access(Op::ExtractValue, 1, at),
            b"insertvalue" => self.member_access(Op::InsertValue, 2, at),
            b"alloca" => self.alloca(at),
            b"ret" if self.eat_void() => Ok(self.inst(Op::Return, Type::VOID, &[], at)),
            b"ret" => self.operation(Op::Return, 1, Self::typed_value, at),
            b"resume" => self.operation(Op::Resume, 1, Self::typed_value, at),
            b"unreachable" => Ok(self.inst(Op::Unreachable, Type::VOID, &[], at)),
            b"switch" => self.switch(at),
            b"indirectbr" => self.indirect_branch(at),
            b"invoke" => self.invoke(at),
            b"callbr" => self.call_branch(at),
            b"landingpad" => self.landing_pad(at),
            b"atomicrmw" => self.atomic_rmw(at),
            b"cmpxchg" => self.compare_exchange(at),
            b"fence" => self.fence(at),
            b"va_arg" => self.va_arg(at),
            word if let Some(binary) = Binary::from_word(word) => {
                let flags = self.flags();
                self.binary(Op::Binary(binary), flags, at)
            }
            word if let Some(cast) = Cast::from_word(word) => self.flagged_operation(Op::Cast(cast), 1, at),
            word if let Some(kind) = UnsupportedOp::from_word(word)
                && kind <= UnsupportedOp::CleanupPad =>
            {
                self.funclet(kind, at)
            }
            word if start.peek() == b'}' || !word.is_empty() && self.cursor.peek() == b':' => {
                fail!(at, "the block before this does not end in a terminator")
            }
            _ => Err(start.expected("an instruction")),
        }
    }

    #[inline(always)]
    pub(super) fn inst(&mut self, op: Op, ty: Type, operands: &[Value], at: u32) -> Inst {
        let operands = Span::append(&mut self.body.operands, operands.iter().copied());
        Inst::new(op, ty, operands, at)
    }

    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        let decode = |word: &[u8]| {
            Some(match word {
                b"nuw" => Flags::NUW,
                b"nsw" => Flags::NSW,
                b"exact" => Flags::EXACT,
                b"disjoint" => Flags::DISJOINT,
                b"nneg" => Flags::NNEG,
                b"nnan" => Flags::NNAN,
                b"ninf" => Flags::NINF,
                b"nsz" => Flags::NSZ,
                b"arcp" => Flags::ARCP,
                b"contract" => Flags::CONTRACT,
                b"afn" => Flags::AFN,
                b"reassoc" => Flags::REASSOC,
                b"fast" => Flags::FAST,
                _ => return None,
            })
        };
        // No flag starts as `i32` and `ptr` do, and those usually come next.
        while !matches!(self.cursor.peek(), b'i' | b'p')
            && let Some(flag) = self.cursor.keyword(decode)
        {
            flags |= flag;
        }
        flags
    }

    /// An operation or a comparison, whose two operands share one written type.
    #[inline]
    fn binary(&mut self, op: Op, flags: Flags, at: u32) -> Result<Inst> {
        let ty = self.value_type()?;
        let left = self.value(ty)?;
        self.cursor.expect(b',')?;
        let right = self.value(ty)?;
        let result = if matches!(op, Op::Binary(_)) { ty } else { Type::I1.with_lanes(ty.lanes()) };
        Ok(Inst { flags, ..self.inst(op, result, &[left, right], at) })
    }

    fn flagged_operation(&mut self, op: Op, count: usize, at: u32) -> Result<Inst> {
        let flags = self.flags();
        Ok(Inst { flags, ..self.operation(op, count, Self::typed_value, at)? })
    }

    /// Reads `count` operands. The rest of the result repeats the first.
    pub(super) fn typed_operands(&mut self, count: usize, read: ReadValue<'r, 'a>) -> Result<[Value; 3]> {
        let mut operands = [read(self)?; 3];
        for operand in &mut operands[1..count] {
            self.cursor.expect(b',')?;
            *operand = read(self)?;
        }
        Ok(operands)
    }

    /// An instruction or a constant expression that has up to three operands, each with its type.
    pub(super) fn operation(&mut self, op: Op, count: usize, read: ReadValue<'r, 'a>, at: u32) -> Result<Inst> {
        let operands = self.typed_operands(count, read)?;
        let [first, second, third] = operands.map(|operand| self.body[operand].ty);
        let ty = match op {
            Op::Cast(_) => {
                self.cursor.expect_word("to")?;
                self.value_type()?
            }
            Op::Select => second,
            Op::ICmp(_) if first != second => fail!(at, "icmp takes two values of one type"),
            Op::FCmp(_) if first != second => fail!(at, "fcmp takes two values of one type"),
            Op::ICmp(_) | Op::FCmp(_) => Type::I1.with_lanes(first.lanes()),
            Op::ExtractElement => first.scalar(),
            Op::ShuffleVector if first.is_vector() => first.with_lanes(third.lanes()),
            Op::Return | Op::Resume => Type::VOID,
            _ => first,
        };
        Ok(self.inst(op, ty, &operands[..count], at))
    }

    /// Passes `void`, unless it starts the type of a pointer to a function.
    fn eat_void(&mut self) -> bool {
        let mut ahead = self.cursor;
        let found = ahead.eat_word("void") && ahead.peek() != b'(';
        if found {
            self.cursor = ahead;
        }
        found
    }

    /// Passes a comma, unless metadata follows it.
    #[inline]
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        if self.cursor.peek() != b',' {
            return false;
        }
        let mut ahead = self.cursor;
        ahead.advance(1);
        let found = ahead.peek() != b'!';
        if found {
            self.cursor = ahead;
        }
        found
    }

    /// `extractvalue` or `insertvalue`, with `count` operands before the indices.
    fn member_access(&mut self, op: Op, count: usize, at: u32) -> Result<Inst> {
        let given = self.typed_operands(count, Self::typed_value)?;
        let mark = self.stack.len();
        self.stack.extend(&given[..count]);
        while self.eat_operand_comma() {
            let index = self.body.int(Type::I64, self.cursor.number()? as i64, at);
            self.stack.push(index);
        }
        let aggregate = self.body[given[0]].ty;
        let indices = &self.stack[mark + count..];
        let member = match self.body.member_type(&self.module.types, aggregate, indices) {
            Some(member) if !indices.is_empty() => member,
            _ => fail!(at, "the indices do not lead to a member of {}", self.module.types.display(aggregate)),
        };
        let ty = if op == Op::ExtractValue { member } else { aggregate };
        Ok(Inst::new(op, ty, self.take_operands(mark), at))
    }

    #[inline]
    pub(super) fn getelementptr_flags(&mut self) -> Result<Flags> {
        let mut flags = Flags::empty();
        loop {
            if self.cursor.eat_word("inbounds") {
                flags |= Flags::INBOUNDS;
            } else if self.cursor.eat_word("nuw") {
                flags |= Flags::NUW;
            } else if !self.cursor.eat_word("nusw") {
                break;
            }
        }
        if self.cursor.eat_word("inrange") {
            self.cursor.skip_item()?;
        }
        Ok(flags)
    }

    #[inline]
    pub(super) fn getelementptr(&mut self, read: ReadValue<'r, 'a>, at: u32) -> Result<Inst> {
        let pointee = self.ty()?;
        let mark = self.stack.len();
        self.cursor.expect(b',')?;
        loop {
            self.cursor.eat_word("inrange");
            let operand = read(self)?;
            self.stack.push(operand);
            if !self.eat_operand_comma() {
                break;
            }
        }
        let inst = self.body.address(&self.module.types, pointee, &self.stack[mark..], at);
        self.stack.truncate(mark);
        inst
    }

    fn phi(&mut self, at: u32) -> Result<Inst> {
        self.flags();
        let ty = self.value_type()?;
        let start = self.locals.phis.incoming.len();
        while self.cursor.eat(b'[') {
            let value = self.value(ty)?;
            self.cursor.expect(b',')?;
            let block = self.block_name()?;
            self.cursor.expect(b']')?;
            self.locals.phis.incoming.push((value, block));
            if !self.eat_operand_comma() {
                break;
            }
        }
        Ok(Inst::new(Op::Param, ty, Span::new(start, self.locals.phis.incoming.len()), at))
    }

    #[inline]
    pub(super) fn edge(&mut self) -> Result<()> {
        self.cursor.expect_word("label")?;
        let target = self.block_name()?;
        self.body.edges.push(Edge::to(target));
        Ok(())
    }

    pub(super) fn edge_list(&mut self) -> Result<()> {
        self.cursor.expect(b'[')?;
        self.list(b']', Self::edge)
    }

    fn branch(&mut self, at: u32) -> Result<Inst> {
        if self.cursor.peek() == b'l' {
            self.edge()?;
            return Ok(self.inst(Op::Jump, Type::VOID, &[], at));
        }
        let condition = self.typed_value()?;
        for _ in 0..2 {
            self.cursor.expect(b',')?;
            self.edge()?;
        }
        Ok(self.inst(Op::Branch, Type::VOID, &[condition], at))
    }

    fn switch(&mut self, at: u32) -> Result<Inst> {
        let mark = self.stack.len();
        // The operand and the default are written like a case.
        self.switch_case()?;
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            self.switch_case()?;
        }
        Ok(Inst::new(Op::Switch, Type::VOID, self.take_operands(mark), at))
    }

    fn switch_case(&mut self) -> Result<()> {
        self.push_typed_value()?;
        self.cursor.expect(b',')?;
        self.edge()
    }

    fn indirect_branch(&mut self, at: u32) -> Result<Inst> {
        let address = self.typed_value()?;
        self.cursor.expect(b',')?;
        self.edge_list()?;
        Ok(self.inst(Op::IndirectBranch, Type::VOID, &[address], at))
    }

    fn va_arg(&mut self, at: u32) -> Result<Inst> {
        let list = self.typed_value()?;
        self.cursor.expect(b',')?;
        let ty = self.value_type()?;
        Ok(self.inst(Op::VaArg, ty, &[list], at))
    }

    fn landing_pad(&mut self, at: u32) -> Result<Inst> {
        let ty = self.value_type()?;
        let mark = self.stack.len();
        let op = Op::LandingPad { is_cleanup: self.cursor.eat_word("cleanup") };
        while self.cursor.eat_word("catch") || self.cursor.eat_word("filter") {
            self.push_typed_constant()?;
        }
        Ok(Inst::new(op, ty, self.take_operands(mark), at))
    }
}

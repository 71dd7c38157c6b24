//! Reads instructions other than calls.

use super::Parser;
use crate::*;

type ReadValue<'r, 'a> = fn(&mut Parser<'r, 'a>) -> Result<Value>;

impl<'r, 'a> Parser<'r, 'a> {
    /// Reads from the opcode on. A terminator appends its edges to the body's.
    #[inline]
    pub(super) fn instruction(&mut self, at: u32) -> Result<Inst> {
        let start = self.cursor;
        match self.cursor.word() {
            b"load" => self.load(at),
            b"store" => self.store(at),
            b"getelementptr" => self.address_flags().and_then(|()| self.address(Self::typed_value, at)),
            b"br" => self.branch(at),
            b"phi" => self.phi(at),
            b"call" => self.call(Tail::No, at),
            b"tail" => self.cursor.expect_word("call").and_then(|()| self.call(Tail::May, at)),
            b"musttail" => self.cursor.expect_word("call").and_then(|()| self.call(Tail::Must, at)),
            b"notail" => self.cursor.expect_word("call").and_then(|()| self.call(Tail::No, at)),
            b"icmp" => {
                self.cursor.eat_word("samesign");
                let predicate = self.cursor.keyword(IntPredicate::from_word);
                self.pair(Op::ICmp(predicate.ok_or_else(|| self.cursor.expected("a predicate"))?), Flags::empty(), at)
            }
            b"fcmp" => {
                let (flags, predicate) = (self.flags(), self.cursor.keyword(FloatPredicate::from_word));
                self.pair(Op::FCmp(predicate.ok_or_else(|| self.cursor.expected("a predicate"))?), flags, at)
            }
            b"select" => self.flagged(Op::Select, 3, at),
            b"fneg" => self.flagged(Op::FNeg, 1, at),
            b"freeze" => self.flagged(Op::Freeze, 1, at),
            b"extractelement" => self.flagged(Op::ExtractElement, 2, at),
            b"insertelement" => self.flagged(Op::InsertElement, 3, at),
            b"shufflevector" => self.flagged(Op::ShuffleVector, 3, at),
            b"extractvalue" => self.member(Op::ExtractValue, 1, at),
            b"insertvalue" => self.member(Op::InsertValue, 2, at),
            b"alloca" => self.alloca(at),
            b"ret" if self.eat_void() => Ok(self.inst(Op::Return, Type::VOID, &[], at)),
            b"ret" => self.operation(Op::Return, 1, Self::typed_value, at),
            b"resume" => self.operation(Op::Resume, 1, Self::typed_value, at),
            b"unreachable" => Ok(self.inst(Op::Unreachable, Type::VOID, &[], at)),
            b"switch" => self.switch(at),
            b"indirectbr" => {
                let address = self.typed_value()?;
                self.cursor.expect(b',')?;
                self.edge_list().map(|()| self.inst(Op::IndirectBranch, Type::VOID, &[address], at))
            }
            b"invoke" => self.invoke(at),
            b"callbr" => self.call_branch(at),
            b"landingpad" => self.landing_pad(at),
            b"atomicrmw" => self.atomic_rmw(at),
            b"cmpxchg" => self.compare_exchange(at),
            b"fence" => {
                let access = self.ordering(Access::default())?;
                Ok(self.inst(Op::Fence(access), Type::VOID, &[], at))
            }
            b"va_arg" => {
                let list = self.typed_value()?;
                self.cursor.expect(b',')?;
                self.value_type().map(|ty| self.inst(Op::VaArg, ty, &[list], at))
            }
            word if let Some(binary) = Binary::from_word(word) => {
                let flags = self.flags();
                self.pair(Op::Binary(binary), flags, at)
            }
            word if let Some(cast) = Cast::from_word(word) => self.flagged(Op::Cast(cast), 1, at),
            word if let Some(kind) = Exotic::from_word(word).filter(|&it| it <= Exotic::CleanupPad) => {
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
        Inst { op, flags: Flags::empty(), ty, operands, at }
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
        while !matches!(self.cursor.peek(), b'i' | b'p')
            && let Some(flag) = self.cursor.keyword(decode)
        {
            flags |= flag;
        }
        flags
    }

    /// Two operands that share one written type.
    #[inline]
    fn pair(&mut self, op: Op, flags: Flags, at: u32) -> Result<Inst> {
        let ty = self.value_type()?;
        let left = self.value(ty)?;
        self.cursor.expect(b',')?;
        let right = self.value(ty)?;
        let result = if matches!(op, Op::Binary(_)) { ty } else { Type::I1.with_lanes(ty.lanes()) };
        Ok(Inst { flags, ..self.inst(op, result, &[left, right], at) })
    }

    fn flagged(&mut self, op: Op, count: usize, at: u32) -> Result<Inst> {
        let flags = self.flags();
        Ok(Inst { flags, ..self.operation(op, count, Self::typed_value, at)? })
    }

    fn typed_operands(&mut self, count: usize, read: ReadValue<'r, 'a>) -> Result<[Value; 3]> {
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
            Op::Cast(_) => self.cursor.expect_word("to").and_then(|()| self.value_type())?,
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
    fn more(&mut self) -> bool {
        let mut ahead = self.cursor;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            self.cursor = ahead;
        }
        found
    }

    fn member(&mut self, op: Op, count: usize, at: u32) -> Result<Inst> {
        let (given, mark) = (self.typed_operands(count, Self::typed_value)?, self.stack.len());
        self.stack.extend(&given[..count]);
        while self.more() {
            let index = self.body.int(Type::I64, self.cursor.number()? as i64, at);
            self.stack.push(index);
        }
        let (aggregate, indices) = (self.body[given[0]].ty, &self.stack[mark + count..]);
        let Some(member) =
            self.body.member_type(&self.module.types, aggregate, indices).filter(|_| !indices.is_empty())
        else {
            fail!(at, "the indices do not lead to a member of {}", self.module.types.display(aggregate));
        };
        let ty = if op == Op::ExtractValue { member } else { aggregate };
        Ok(Inst { op, flags: Flags::empty(), ty, operands: self.take_operands(mark), at })
    }

    #[inline]
    pub(super) fn address_flags(&mut self) -> Result<()> {
        while self.cursor.eat_word("inbounds") || self.cursor.eat_word("nuw") || self.cursor.eat_word("nusw") {}
        if self.cursor.eat_word("inrange") { self.cursor.skip_item() } else { Ok(()) }
    }

    #[inline]
    pub(super) fn address(&mut self, read: ReadValue<'r, 'a>, at: u32) -> Result<Inst> {
        let (pointee, mark) = (self.ty()?, self.stack.len());
        self.cursor.expect(b',')?;
        loop {
            self.cursor.eat_word("inrange");
            let operand = read(self)?;
            self.stack.push(operand);
            if !self.more() {
                break;
            }
        }
        let inst = self.body.address(&self.module.types, pointee, &self.stack[mark..], at);
        self.stack.truncate(mark);
        inst
    }

    fn phi(&mut self, at: u32) -> Result<Inst> {
        self.flags();
        let (ty, start) = (self.value_type()?, self.locals.phis.incoming.len());
        while self.cursor.eat(b'[') {
            let value = self.value(ty)?;
            self.cursor.expect(b',')?;
            let block = self.block_name()?;
            self.cursor.expect(b']')?;
            self.locals.phis.incoming.push((value, block));
            if !self.more() {
                break;
            }
        }
        Ok(Inst {
            op: Op::Param,
            flags: Flags::empty(),
            ty,
            operands: Span::new(start, self.locals.phis.incoming.len()),
            at,
        })
    }

    #[inline]
    pub(super) fn edge(&mut self) -> Result<()> {
        self.cursor.expect_word("label")?;
        let target = self.block_name()?;
        self.body.edges.push(Edge { target, args: Span::default(), weight: 0.0 });
        Ok(())
    }

    pub(super) fn edge_list(&mut self) -> Result<()> {
        self.cursor.expect(b'[')?;
        self.list(b']', Self::edge)
    }

    fn branch(&mut self, at: u32) -> Result<Inst> {
        if self.cursor.peek() == b'l' {
            return self.edge().map(|()| self.inst(Op::Jump, Type::VOID, &[], at));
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
        let case = |this: &mut Self| {
            let value = this.typed_value()?;
            this.stack.push(value);
            this.cursor.expect(b',').and_then(|()| this.edge())
        };
        case(self)?;
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            case(self)?;
        }
        Ok(Inst { op: Op::Switch, flags: Flags::empty(), ty: Type::VOID, operands: self.take_operands(mark), at })
    }

    fn landing_pad(&mut self, at: u32) -> Result<Inst> {
        let (ty, mark) = (self.value_type()?, self.stack.len());
        let op = Op::LandingPad { is_cleanup: self.cursor.eat_word("cleanup") };
        while self.cursor.eat_word("catch") || self.cursor.eat_word("filter") {
            let clause = self.typed_constant()?;
            self.stack.push(clause);
        }
        Ok(Inst { op, flags: Flags::empty(), ty, operands: self.take_operands(mark), at })
    }

    fn alloca(&mut self, at: u32) -> Result<Inst> {
        let exotic = [Exotic::InAlloca, Exotic::SwiftError].into_iter().find(|it| self.cursor.eat_word(it.word()));
        let (element, mut count, mut space) = (self.value_type()?, None, 0);
        let mut align = self.natural_align(element);
        while self.more() {
            if self.cursor.eat_word("align") {
                align = self.alignment()?;
            } else if self.cursor.peek_word() == b"addrspace" {
                space = self.address_space()?;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        let count = count.unwrap_or_else(|| self.body.int(Type::I32, 1, at));
        Ok(self.inst(exotic.map_or(Op::Alloca { element, align }, Op::Exotic), Type::pointer(space), &[count], at))
    }

    fn natural_align(&self, ty: Type) -> Align {
        Align::of(self.module.types.layout(ty).map_or(1, |layout| layout.align.into()))
    }

    fn ordering(&mut self, mut access: Access) -> Result<Access> {
        if self.cursor.eat_word("syncscope") {
            access.is_single_thread = self.parenthesized(|this| this.cursor.raw_string())? == b"singlethread";
        }
        access.ordering =
            Some(self.cursor.keyword(Ordering::from_word).ok_or_else(|| self.cursor.expected("an ordering"))?);
        Ok(access)
    }

    /// What ends an access to a `ty`.
    #[inline]
    fn access(&mut self, is_atomic: bool, is_volatile: bool, ty: Type) -> Result<Access> {
        let mut access = Access { is_volatile, ..Access::default() };
        if is_atomic {
            access = self.ordering(access)?;
        }
        access.align = self.final_align(ty)?;
        Ok(access)
    }

    #[inline]
    fn final_align(&mut self, ty: Type) -> Result<Align> {
        if !self.more() {
            return Ok(self.natural_align(ty));
        }
        self.cursor.expect_word("align")?;
        self.alignment()
    }

    fn load(&mut self, at: u32) -> Result<Inst> {
        let (is_atomic, is_volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let ty = self.value_type()?;
        self.cursor.expect(b',')?;
        let address = self.typed_value()?;
        let access = self.access(is_atomic, is_volatile, ty)?;
        Ok(self.inst(Op::Load(access), ty, &[address], at))
    }

    fn store(&mut self, at: u32) -> Result<Inst> {
        let (is_atomic, is_volatile) = (self.cursor.eat_word("atomic"), self.cursor.eat_word("volatile"));
        let value = self.typed_value()?;
        self.cursor.expect(b',')?;
        let address = self.typed_value()?;
        let access = self.access(is_atomic, is_volatile, self.body[value].ty)?;
        Ok(self.inst(Op::Store(access), Type::VOID, &[value, address], at))
    }

    fn atomic_rmw(&mut self, at: u32) -> Result<Inst> {
        let is_volatile = self.cursor.eat_word("volatile");
        let op = self.cursor.keyword(Rmw::from_word).ok_or_else(|| self.cursor.expected("an atomic operation"))?;
        let operands = self.typed_operands(2, Self::typed_value)?;
        let ty = self.body[operands[1]].ty;
        let access = self.access(true, is_volatile, ty)?;
        Ok(self.inst(Op::AtomicRmw(op, access), ty, &operands[..2], at))
    }

    /// It is always compiled as strong, with one ordering that covers both success and failure.
    fn compare_exchange(&mut self, at: u32) -> Result<Inst> {
        self.cursor.eat_word("weak");
        let is_volatile = self.cursor.eat_word("volatile");
        let operands = self.typed_operands(3, Self::typed_value)?;
        let ty = self.body[operands[1]].ty;
        let mut access = self.ordering(Access { is_volatile, ..Access::default() })?;
        access.ordering = Ordering::covering(access.ordering, self.ordering(access)?.ordering);
        access.align = self.final_align(ty)?;
        let result = self.module.types.intern(Compound::Struct { fields: [ty, Type::I1].into(), packed: false });
        Ok(self.inst(Op::CmpXchg(access), result, &operands, at))
    }
}

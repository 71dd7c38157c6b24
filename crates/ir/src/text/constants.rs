//! Parses values: the names of locals, and constants of every kind.

use super::Parser;
use super::cursor::unescape;
use super::debug::node_at;
use crate::{
    Assembly, Binary, Cast, Compound, Error, Flags, FloatPredicate, Global, GlobalId, Inst, IntPredicate, Op, Result,
    Span, Type, UnsupportedOp, Value, fail,
};

impl Parser<'_, '_> {
    /// Most are numbered values that have been defined.
    #[inline(never)]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        if let Some((number, length)) = self.cursor.peek_short_number(b"%")
            && let Some(value) = self.locals.numbered_value(number)
            && self.body[value].ty == ty
        {
            self.cursor.advance(length);
            return Ok(value);
        }
        if self.cursor.peek() == b'%' { self.any_local(ty) } else { self.constant(ty) }
    }

    #[inline(never)]
    fn any_local(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        let name = self.cursor.name()?;
        self.local(name, ty, at)
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.value(ty)
    }

    pub(super) fn typed_constant(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    /// Reads a value onto the stack of operands.
    pub(super) fn push_typed_value(&mut self) -> Result<()> {
        let value = self.typed_value()?;
        self.stack.push(value);
        Ok(())
    }

    pub(super) fn push_typed_constant(&mut self) -> Result<()> {
        let constant = self.typed_constant()?;
        self.stack.push(constant);
        Ok(())
    }

    /// Most are small integers.
    #[inline(never)]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        if ty.is_scalar_int()
            && let Some(number) = self.cursor.short_number(b"")
        {
            return Ok(self.body.int(ty, number.into(), at));
        }
        self.any_constant(ty)
    }

    #[inline(never)]
    fn any_constant(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        match self.cursor.peek() {
            b'0'..=b'9' | b'-' if ty.is_scalar_int() => self.integer(ty),
            b'0'..=b'9' | b'-' | b'+' if ty.is_scalar_float() => self.float(ty),
            b'f' if ty.is_scalar_float() && self.cursor.ahead(1) == b'0' => self.float(ty),
            b'@' => {
                let global = self.global_name()?;
                Ok(self.body.address_of(self.module, global, ty, at))
            }
            _ if ty == Type::METADATA => self.metadata_argument(),
            b'[' | b'{' | b'<' => self.nested(|this| this.aggregate(ty)),
            _ => self.constant_word(ty),
        }
    }

    fn metadata_argument(&mut self) -> Result<Value> {
        let at = self.cursor.offset();
        let string = self.cursor.rest().strip_prefix(b"!\"").and_then(|rest| rest.split(|&byte| byte == b'"').next());
        let mut node = None;
        if self.cursor.peek() != b'!' {
            self.nested(Self::typed_value)?;
        } else if let contents = self.metadata()?
            && string.is_none()
        {
            node = Some(node_at(contents));
        }
        Ok(self.body.constant(Op::Metadata(string.and_then(FloatPredicate::from_word), node), Type::METADATA, at))
    }

    pub(super) fn global_name(&mut self) -> Result<GlobalId> {
        if self.cursor.peek() != b'@' {
            return Err(self.cursor.expected("the name of a global"));
        }
        let at = self.cursor.offset();
        let name = self.cursor.name()?;
        let Some(&global) = self.module.text.globals.get(&name) else { fail!(at, "@{name} is not declared") };
        Ok(global)
    }

    fn aggregate(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        let mark = self.stack.len();
        let (open, close): (&[u8], &[u8]) = match self.module.types.compound(ty) {
            Some(Compound::Array { .. }) => (b"[", b"]"),
            Some(Compound::Struct { packed: false, .. }) => (b"{", b"}"),
            Some(Compound::Struct { packed: true, .. }) => (b"<{", b"}>"),
            _ if ty.is_vector() => (b"<", b">"),
            _ => return Err(self.expected_value(ty)),
        };
        for &bracket in open {
            self.cursor.expect(bracket)?;
        }
        self.list(close[0], Self::push_typed_constant)?;
        for &bracket in &close[1..] {
            self.cursor.expect(bracket)?;
        }
        let operands = self.take_operands(mark);
        Ok(self.body.values.push(Inst { flags: Flags::CONSTANT, ..Inst::new(Op::Aggregate, ty, operands, at) }))
    }

    #[cold]
    fn expected_value(&self, ty: Type) -> Error {
        self.cursor.expected(format_args!("a value of type {}", self.module.types.display(ty)))
    }

    /// A constant that starts with a keyword.
    fn constant_word(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor;
        let at = start.offset();
        let is_pointer = ty.is_scalar_pointer();
        let op = match self.cursor.word() {
            b"null" if is_pointer => Op::Zero,
            b"true" if ty == Type::I1 => Op::Int(-1),
            b"false" if ty == Type::I1 => Op::Int(0),
            b"none" if ty == Type::TOKEN => Op::Zero,
            b"zeroinitializer" if ty != Type::LABEL => Op::Zero,
            b"undef" | b"poison" if ty != Type::LABEL => Op::Undefined,
            b"c" => self.string_constant(ty, at)?,
            b"blockaddress" if is_pointer => self.parenthesized(Self::block_address)?,
            b"no_cfi" => Op::Global(self.global_name()?),
            b"asm" if is_pointer => self.inline_assembly()?,
            b"dso_local_equivalent" => self.module.local_equivalent(self.global_name()?),
            b"ptrauth" if is_pointer => self.nested(Self::pointer_authentication)?,
            [b'u' | b's', b'0', b'x', ..] if ty.is_scalar_int() => {
                self.cursor = start;
                return self.integer(ty);
            }
            word => {
                let Some(inst) = self.nested(|this| this.expression(word, ty, at))? else {
                    self.cursor = start;
                    return Err(self.expected_value(ty));
                };
                if inst.ty != ty {
                    let types = &self.module.types;
                    fail!(at, "this constant has type {}, not {}", types.display(inst.ty), types.display(ty));
                }
                return Ok(self.body.values.push(Inst { flags: Flags::CONSTANT, ..inst }));
            }
        };
        Ok(self.body.constant(op, ty, at))
    }

    /// The text of `c"..."`, which is an array of `i8`.
    fn string_constant(&mut self, ty: Type, at: u32) -> Result<Op> {
        let bytes = self.string_bytes()?;
        let array = Compound::Array { element: Type::I8, length: bytes.len() as u64 };
        if self.module.types.compound(ty) != Some(&array) {
            fail!(at, "this string is a [{} x i8], not a {}", bytes.len(), self.module.types.display(ty));
        }
        Ok(Op::Bytes(bytes))
    }

    fn pointer_authentication(&mut self) -> Result<Op> {
        self.cursor.expect(b'(')?;
        self.list(b')', |this| {
            this.typed_constant()?;
            Ok(())
        })?;
        Ok(Op::Unsupported(UnsupportedOp::PtrAuth))
    }

    /// Reads a string into the body's bytes.
    pub(super) fn string_bytes(&mut self) -> Result<Span> {
        let start = self.body.bytes.len();
        unescape(self.cursor.raw_string()?, &mut self.body.bytes);
        Ok(Span::new(start, self.body.bytes.len()))
    }

    fn block_address(&mut self) -> Result<Op> {
        let at = self.cursor.offset();
        let function = self.global_name()?;
        self.cursor.expect(b',')?;
        let owner = self.module.globals.get(function);
        if let Some(owner) = owner {
            owner.check_block_address(at)?;
        }
        let key = (function, self.cursor.name()?);
        match self.module.text.labels.binary_search(&key) {
            Ok(label) if owner.is_some_and(Global::is_emitted_function) => Ok(Op::BlockAddress(label as u32)),
            _ => fail!(at, "blockaddress needs a function that this module defines"),
        }
    }

    fn inline_assembly(&mut self) -> Result<Op> {
        let mut is_intel = false;
        let mut uses_stack = false;
        let mut has_side_effects = false;
        let mut may_unwind = false;
        while self.cursor.peek() != b'"' {
            if self.cursor.eat_word("inteldialect") {
                is_intel = true;
            } else if self.cursor.eat_word("alignstack") {
                uses_stack = true;
            } else if self.cursor.eat_word("sideeffect") {
                has_side_effects = true;
            } else if self.cursor.eat_word("unwind") {
                may_unwind = true;
            } else {
                return Err(self.cursor.expected("the assembly in quotes"));
            }
        }
        let template = self.string_bytes()?;
        self.cursor.expect(b',')?;
        let constraints = self.string_bytes()?;
        self.body.assembly.push(Assembly { template, constraints, is_intel, uses_stack, has_side_effects, may_unwind });
        Ok(Op::Assembly(self.body.assembly.len() as u32 - 1))
    }

    /// `None` if `word` starts no constant expression.
    fn expression(&mut self, word: &[u8], ty: Type, at: u32) -> Result<Option<Inst>> {
        let (op, count) = match word {
            b"getelementptr" => {
                self.getelementptr_flags()?;
                return self.parenthesized(|this| this.getelementptr(Self::typed_constant, at)).map(Some);
            }
            b"splat" => (Op::Splat, 1),
            b"extractelement" => (Op::ExtractElement, 2),
            b"insertelement" => (Op::InsertElement, 3),
            b"shufflevector" => (Op::ShuffleVector, 3),
            b"select" => (Op::Select, 3),
            b"icmp" if let Some(predicate) = self.cursor.keyword(IntPredicate::from_word) => (Op::ICmp(predicate), 2),
            b"fcmp" if let Some(predicate) = self.cursor.keyword(FloatPredicate::from_word) => (Op::FCmp(predicate), 2),
            b"fneg" => (Op::FNeg, 1),
            _ if let Some(binary) = Binary::from_word(word) => (Op::Binary(binary), 2),
            _ if let Some(cast) = Cast::from_word(word) => (Op::Cast(cast), 1),
            _ => return Ok(None),
        };
        self.flags();
        self.parenthesized(|this| {
            let mut inst = this.operation(op, count, Self::typed_constant, at)?;
            if op == Op::Splat {
                inst.ty = ty;
            }
            Ok(Some(inst))
        })
    }
}

//! Reads values: the names of locals, and constants of every kind.

use super::Parser;
use super::cursor::unescape;
use crate::*;

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        if self.cursor.peek() != b'%' {
            return self.constant(ty);
        }
        let (at, name) = (self.cursor.offset(), self.cursor.name()?);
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

    pub(super) fn constant(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        match self.cursor.peek() {
            b'0'..=b'9' | b'-' if ty.is_int() && !ty.is_vector() => self.integer(ty),
            b'0'..=b'9' | b'-' | b'+' if ty.is_float() && !ty.is_vector() => self.float(ty),
            b'@' => {
                let global = self.global_name()?;
                Ok(self.body.constant(Op::Global(global), ty, at))
            }
            _ if ty == Type::METADATA => {
                let text =
                    self.cursor.rest().strip_prefix(b"!\"").and_then(|rest| rest.split(|&byte| byte == b'"').next());
                if self.cursor.peek() == b'!' {
                    self.metadata().map(drop)?
                } else {
                    self.nested(Self::typed_value).map(drop)?
                }
                Ok(self.body.constant(Op::Metadata(text.and_then(FloatPredicate::from_word)), ty, at))
            }
            b'[' | b'{' | b'<' => self.nested(|this| this.aggregate(ty)),
            _ => self.constant_word(ty),
        }
    }

    pub(super) fn global_name(&mut self) -> Result<GlobalId> {
        if self.cursor.peek() != b'@' {
            return Err(self.cursor.expected("the name of a global"));
        }
        let (at, name) = (self.cursor.offset(), self.cursor.name()?);
        let Some(&global) = self.module.text.globals.get(&name) else { fail!(at, "@{name} is not declared") };
        Ok(global)
    }

    fn aggregate(&mut self, ty: Type) -> Result<Value> {
        let (at, mark) = (self.cursor.offset(), self.stack.len());
        let (open, close): (&[u8], &[u8]) = match self.module.types.compound(ty) {
            Some(Compound::Array { .. }) => (b"[", b"]"),
            Some(Compound::Struct { packed: false, .. }) => (b"{", b"}"),
            Some(Compound::Struct { packed: true, .. }) => (b"<{", b"}>"),
            _ if ty.is_vector() => (b"<", b">"),
            _ => return Err(self.expected_value(ty)),
        };
        open.iter().try_for_each(|&bracket| self.cursor.expect(bracket))?;
        self.list(close[0], |this| this.typed_constant().map(|member| this.stack.push(member)))?;
        close[1..].iter().try_for_each(|&bracket| self.cursor.expect(bracket))?;
        let operands = self.take_operands(mark);
        Ok(self.body.values.push(Inst { op: Op::Aggregate, flags: Flags::CONSTANT, ty, operands, at }))
    }

    #[cold]
    fn expected_value(&self, ty: Type) -> crate::Error {
        self.cursor.expected(format_args!("a value of type {}", self.module.types.display(ty)))
    }

    fn constant_word(&mut self, ty: Type) -> Result<Value> {
        let (start, at) = (self.cursor, self.cursor.offset());
        let is_address = ty.is_pointer() && !ty.is_vector();
        let op = match self.cursor.word() {
            b"null" if is_address => Op::Zero,
            b"true" if ty == Type::I1 => Op::Int(-1),
            b"false" if ty == Type::I1 => Op::Int(0),
            b"none" if ty == Type::TOKEN => Op::Zero,
            b"zeroinitializer" if ty != Type::LABEL => Op::Zero,
            b"undef" | b"poison" if ty != Type::LABEL => Op::Undefined,
            b"c" => {
                let bytes = self.string_bytes()?;
                if self.module.types.compound(ty)
                    != Some(&Compound::Array { element: Type::I8, length: bytes.len() as u64 })
                {
                    fail!(at, "this string is a [{} x i8], not a {}", bytes.len(), self.module.types.display(ty));
                }
                Op::Bytes(bytes)
            }
            b"blockaddress" if is_address => self.parenthesized(Self::block_address)?,
            b"no_cfi" => Op::Global(self.global_name()?),
            b"asm" if is_address => self.assembly()?,
            b"dso_local_equivalent" => self.global_name().map(|id| self.module.local_equivalent(id))?,
            b"ptrauth" if is_address => self.nested(|this| {
                this.cursor.expect(b'(')?;
                this.list(b')', |this| this.typed_constant().map(drop)).map(|()| Op::Exotic(Exotic::PtrAuth))
            })?,
            [b'u' | b's', b'0', b'x', ..] if ty.is_int() && !ty.is_vector() => {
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

    pub(super) fn string_bytes(&mut self) -> Result<Span> {
        let start = self.body.bytes.len();
        unescape(self.cursor.raw_string()?, &mut self.body.bytes);
        Ok(Span::new(start, self.body.bytes.len()))
    }

    fn block_address(&mut self) -> Result<Op> {
        let (at, function) = (self.cursor.offset(), self.global_name()?);
        self.cursor.expect(b',')?;
        if let Some(owner) = self.module.globals.get(function) {
            owner.check_block_address(at)?;
        }
        let key = (function, self.cursor.name()?);
        match self.module.text.labels.binary_search(&key) {
            Ok(label)
                if self.module.globals.get(function).is_some_and(|it| it.function().is_some() && it.is_emitted()) =>
            {
                Ok(Op::BlockAddress(label as u32))
            }
            _ => fail!(at, "blockaddress needs a function that this module defines"),
        }
    }

    fn assembly(&mut self) -> Result<Op> {
        let (mut is_intel, mut uses_stack) = (false, false);
        while self.cursor.peek() != b'"' {
            if self.cursor.eat_word("inteldialect") {
                is_intel = true;
            } else if self.cursor.eat_word("alignstack") {
                uses_stack = true;
            } else if !["sideeffect", "unwind"].iter().any(|word| self.cursor.eat_word(word)) {
                return Err(self.cursor.expected("the assembly in quotes"));
            }
        }
        let template = self.string_bytes()?;
        self.cursor.expect(b',')?;
        let constraints = self.string_bytes()?;
        self.body.assembly.push(Assembly { template, constraints, is_intel, uses_stack });
        Ok(Op::Assembly(self.body.assembly.len() as u32 - 1))
    }

    /// `None` if `word` starts no constant expression.
    fn expression(&mut self, word: &[u8], ty: Type, at: u32) -> Result<Option<Inst>> {
        let (op, count) = match (word, Binary::from_word(word), Cast::from_word(word)) {
            (b"getelementptr", ..) => {
                self.address_flags()?;
                return self.parenthesized(|this| this.address(Self::typed_constant, at)).map(Some);
            }
            (b"splat", ..) => (Op::Splat, 1),
            (b"extractelement", ..) => (Op::ExtractElement, 2),
            (b"insertelement", ..) => (Op::InsertElement, 3),
            (b"shufflevector", ..) => (Op::ShuffleVector, 3),
            (b"select", ..) => (Op::Select, 3),
            (b"icmp", ..) if let Some(predicate) = self.cursor.keyword(IntPredicate::from_word) => {
                (Op::ICmp(predicate), 2)
            }
            (b"fcmp", ..) if let Some(predicate) = self.cursor.keyword(FloatPredicate::from_word) => {
                (Op::FCmp(predicate), 2)
            }
            (b"fneg", ..) => (Op::FNeg, 1),
            (_, Some(binary), _) => (Op::Binary(binary), 2),
            (_, _, Some(cast)) => (Op::Cast(cast), 1),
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

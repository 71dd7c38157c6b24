//! Parses types.

use super::Parser;
use super::cursor::{Cursor, Name, is_in_word};
use crate::{Compound, Result, Type, Types, fail, refuse};

impl<'a> Parser<'_, 'a> {
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<Type> {
        match self.common_type() {
            Some(ty) => Ok(ty),
            None => self.any_type(),
        }
    }

    /// Most types are one of a few, and are followed by a comma, or by a space and a token that is no suffix.
    #[inline(always)]
    fn common_type(&mut self) -> Option<Type> {
        let window = self.cursor.window::<5>()?;
        let (ty, length) = match window {
            [b'p', b't', b'r', ..] => (Type::PTR, 3),
            [b'i', b'6', b'4', ..] => (Type::I64, 3),
            [b'i', b'3', b'2', ..] => (Type::I32, 3),
            [b'i', b'8', ..] => (Type::I8, 2),
            [b'i', b'1', b'6', ..] => (Type::int(16), 3),
            [b'i', b'1', ..] => (Type::I1, 2),
            _ => return None,
        };
        match window[length..] {
            [b' ', b'%' | b'0'..=b'9' | b'@' | b'-' | b'[' | b'b'..=b'z', ..] => {
                self.cursor.advance_to_token(length + 1)
            }
            [b',', ..] => self.cursor.advance_to_token(length),
            _ => return None,
        }
        Some(ty)
    }

    fn any_type(&mut self) -> Result<Type> {
        let ty = self.bare_type()?;
        // The `a` may start `addrspace`.
        if matches!(self.cursor.peek(), b'(' | b'*' | b'a') { self.suffixes(ty) } else { Ok(ty) }
    }

    /// A cursor after the `addrspace(N)*` of a typed pointer, if that comes next.
    #[inline]
    fn after_typed_address_space(&self) -> Option<Cursor<'a>> {
        let mut ahead = self.cursor;
        let is_next =
            ahead.peek() == b'a' && ahead.eat_word("addrspace") && ahead.skip_item().is_ok() && ahead.eat(b'*');
        if is_next { Some(ahead) } else { None }
    }

    /// Parameter lists, and the stars of the typed pointers that older IR has.
    fn suffixes(&mut self, mut ty: Type) -> Result<Type> {
        loop {
            if self.cursor.eat(b'*') {
                ty = Type::PTR;
            } else if let Some(after) = self.after_typed_address_space() {
                ty = Type::pointer(self.address_space()?);
                self.cursor = after;
            } else if self.cursor.eat(b'(') {
                let mut params = Vec::new();
                let mut variadic = false;
                self.list(b')', |this| {
                    variadic = this.cursor.eat_word("...");
                    if !variadic {
                        params.push(this.nested(Self::value_type)?);
                    }
                    Ok(())
                })?;
                ty = self.module.types.intern(Compound::Function { result: ty, params: params.into(), variadic });
            } else {
                return Ok(ty);
            }
        }
    }

    /// A type that a value can have.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Result<Type> {
        match self.common_type() {
            Some(ty) => Ok(ty),
            None => self.any_value_type(),
        }
    }

    #[inline(never)]
    fn any_value_type(&mut self) -> Result<Type> {
        let at = self.cursor.offset();
        let ty = self.any_type()?;
        if !ty.is_numeric() && (ty == Type::VOID || self.module.types.signature(ty).is_some()) {
            fail!(at, "no value can have the type {}", self.module.types.display(ty));
        }
        Ok(ty)
    }

    /// A type without its suffixes.
    fn bare_type(&mut self) -> Result<Type> {
        let start = self.cursor;
        match start.peek() {
            b'%' => return self.named_type(),
            b'[' | b'{' | b'<' => return self.nested(Self::bracketed_type),
            b'i' if let Some((bits, length)) = start.peek_digits(1)
                && !is_in_word(start.ahead(length + 1)) =>
            {
                self.cursor.advance(length + 1);
                return match u32::try_from(bits) {
                    Ok(0) => fail!(start.offset(), "an integer needs at least one bit"),
                    Ok(bits @ ..=Type::MAX_BITS) => Ok(Type::int(bits)),
                    _ => refuse!(start.offset(), "an integer of more than {} bits", Type::MAX_BITS),
                };
            }
            _ => {}
        }
        Ok(match self.cursor.word() {
            b"ptr" => Type::pointer(self.address_space()?),
            b"void" => Type::VOID,
            b"double" => Type::DOUBLE,
            b"float" => Type::FLOAT,
            b"half" => Type::HALF,
            b"bfloat" => Type::BFLOAT,
            b"x86_fp80" => Type::X86_FP80,
            b"fp128" => Type::FP128,
            b"ppc_fp128" => Type::PPC_FP128,
            b"label" => Type::LABEL,
            b"metadata" => Type::METADATA,
            b"token" => Type::TOKEN,
            b"x86_amx" => self.opaque("x86_amx"),
            b"x86_mmx" => self.opaque("x86_mmx"),
            b"target" if self.cursor.peek() == b'(' => {
                let length = self.cursor.skip_group()? - start.offset();
                self.opaque(&String::from_utf8_lossy(&start.rest()[..length as usize]))
            }
            _ => return Err(start.expected("a type")),
        })
    }

    fn opaque(&self, name: &str) -> Type {
        self.module.types.intern(Compound::Opaque(name.into()))
    }

    /// Zero where none is written.
    pub(super) fn address_space(&mut self) -> Result<u32> {
        let at = self.cursor.offset();
        if !self.cursor.eat_word("addrspace") {
            return Ok(0);
        }
        // A string names one of the data layout's spaces, which are all zero.
        let read = |this: &mut Self| if this.cursor.raw_string().is_ok() { Ok(0) } else { this.cursor.number() };
        match u32::try_from(self.parenthesized(read)?) {
            Ok(space @ ..=Type::MAX_ADDRESS_SPACE) => Ok(space),
            _ => refuse!(at, "an address space above {}", Type::MAX_ADDRESS_SPACE),
        }
    }

    fn named_type(&mut self) -> Result<Type> {
        let at = self.cursor.offset();
        let name = self.cursor.name()?;
        // A typed pointer's pointee is dropped, and must not be resolved: a struct may point at itself.
        if self.cursor.peek() == b'*' || self.after_typed_address_space().is_some() {
            Ok(Type::I8)
        } else {
            self.resolve_type(&name, at)
        }
    }

    pub(super) fn resolve_type(&mut self, name: &Name<'a>, at: u32) -> Result<Type> {
        let Some((definition, resolved)) = self.module.text.types.get(name) else {
            fail!(at, "the type %{name} is not defined");
        };
        if let Some(&ty) = resolved.get() {
            return Ok(ty);
        }
        let ty = self.read_at(definition.start, |this| {
            this.cursor.expect_word("type")?;
            let ty =
                if this.cursor.eat_word("opaque") { this.opaque(&format!("%{name}")) } else { this.nested(Self::ty)? };
            this.expect_end(definition.end)?;
            Ok(ty)
        })?;
        Ok(*resolved.get_or_init(|| ty))
    }

    fn bracketed_type(&mut self) -> Result<Type> {
        let at = self.cursor.offset();
        if self.cursor.eat(b'[') {
            let (length, element) = self.count_and_element(b']')?;
            return Ok(self.module.types.intern(Compound::Array { element, length }));
        }
        let is_angled = self.cursor.eat(b'<');
        if self.cursor.eat(b'{') {
            let mut fields = Vec::new();
            self.list(b'}', |this| {
                fields.push(this.value_type()?);
                Ok(())
            })?;
            if is_angled {
                self.cursor.expect(b'>')?;
            }
            return Ok(self.module.types.intern(Compound::Struct { fields: fields.into(), packed: is_angled }));
        }
        let is_scalable = self.cursor.eat_word("vscale") && self.cursor.eat_word("x");
        let (count, lane) = self.count_and_element(b'>')?;
        Types::vector(lane, count.min(u32::MAX.into()), is_scalable, at)
    }

    fn count_and_element(&mut self, close: u8) -> Result<(u64, Type)> {
        let count = self.cursor.number()?;
        self.cursor.expect_word("x")?;
        let element = self.value_type()?;
        self.cursor.expect(close)?;
        Ok((count, element))
    }
}

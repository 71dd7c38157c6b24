//! Parses calling conventions, and the attributes of parameters and functions.

use super::Parser;
use super::cursor::Name;
use crate::attributes::decode::{Meaning, decode_string, decode_word};
use crate::{
    Align, Bytes, Convention, FactFlags, FunctionAttributes, FunctionHints, MemoryEffects, ModRef, ParamAttributes,
    ParamFlags, RangeId, Result, UnsupportedParam, fail,
};

impl<'a> Parser<'_, 'a> {
    pub(super) fn convention(&mut self) -> Result<Convention> {
        let at = self.cursor.offset();
        let word = self.cursor.peek_word();
        if word.strip_prefix(b"cc").is_some_and(|rest| rest.iter().all(u8::is_ascii_digit)) {
            self.cursor.advance("cc".len());
            let Ok(number @ ..1024) = u16::try_from(self.cursor.number()?) else {
                fail!(at, "a calling convention's number must be below 1024");
            };
            return Ok(Convention(number));
        }
        // Most calls name no convention, and this spares them the search.
        if !word.ends_with(b"cc") && !word.contains(&b'_') {
            return Ok(Convention::C);
        }
        Ok(self.cursor.keyword(Convention::named).unwrap_or(Convention::C))
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Result<Align> {
        let at = self.cursor.offset();
        self.cursor.eat(b'=');
        let bytes = if self.cursor.peek() == b'(' {
            self.parenthesized(|this| this.cursor.number())?
        } else {
            self.cursor.number()?
        };
        if !bytes.is_power_of_two() || bytes > Align::MAX.bytes() {
            fail!(at, "an alignment must be a power of two, up to 2^32");
        }
        Ok(Align::of(bytes))
    }

    fn skip_arguments(&mut self) -> Result<()> {
        if self.cursor.peek() == b'(' {
            self.cursor.skip_group()?;
        }
        Ok(())
    }

    /// `"key"` or `"key"="value"`.
    fn string_attribute(&mut self) -> Result<(Bytes<'a>, Bytes<'a>)> {
        let key = self.cursor.string()?;
        let value = if self.cursor.eat(b'=') { self.cursor.string()? } else { Bytes::default() };
        Ok((key, value))
    }

    pub(super) fn param_attributes(&mut self) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        loop {
            match self.cursor.peek() {
                // This is by far the most common one.
                b'n' if self.cursor.eat_word("noundef") => {
                    attributes.facts.flags |= FactFlags::NO_UNDEF;
                    continue;
                }
                b'a'..=b'z' => {}
                b'"' => {
                    self.string_attribute()?;
                    continue;
                }
                _ => return Ok(attributes),
            }
            let start = self.cursor;
            match self.cursor.word() {
                b"immarg" | b"allocalign" | b"noext" => {}
                b"dereferenceable" | b"captures" | b"range" | b"dead_on_return" if !self.keeps_hints => {
                    self.skip_arguments()?
                }
                b"dereferenceable" => {
                    attributes.facts.add_dereferenceable(self.parenthesized(|this| this.cursor.number())?);
                }
                b"captures" => attributes.facts.flags |= self.captures()?,
                b"range" => attributes.facts.range = self.parenthesized(Self::range)?,
                // With a size, it holds only for so many bytes.
                b"dead_on_return" if self.cursor.peek() == b'(' => self.skip_arguments()?,
                b"dereferenceable_or_null" | b"initializes" | b"nofpclass" | b"byref" => self.skip_arguments()?,
                b"inreg" => attributes.flags |= ParamFlags::IN_REGISTER,
                b"align" => attributes.align = Some(self.alignment()?),
                b"zeroext" => attributes.flags |= ParamFlags::ZERO_EXTEND,
                b"signext" => attributes.flags |= ParamFlags::SIGN_EXTEND,
                b"nest" => attributes.flags |= ParamFlags::NEST,
                b"swiftself" => attributes.flags |= ParamFlags::SWIFT_SELF,
                b"swifterror" => attributes.flags |= ParamFlags::SWIFT_ERROR,
                b"sret" => {
                    attributes.flags |= ParamFlags::STRUCT_RETURN;
                    if self.keeps_hints && self.cursor.peek() == b'(' {
                        let pointee = self.parenthesized(Self::ty)?;
                        attributes.facts.add_dereferenceable(self.module.types.size(pointee));
                    } else {
                        self.skip_arguments()?;
                    }
                }
                b"elementtype" => attributes.pointee = self.parenthesized(Self::ty)?,
                b"byval" => {
                    attributes.flags |= ParamFlags::BY_VALUE;
                    attributes.pointee = self.parenthesized(Self::ty)?;
                    if self.module.types.layout(attributes.pointee).is_none() {
                        fail!(start.offset(), "byval needs a type with a size");
                    }
                    attributes.facts.add_dereferenceable(self.module.types.size(attributes.pointee));
                }
                word if let Some(flags) = FactFlags::of_keyword(word) => attributes.facts.flags |= flags,
                word if let Some(unsupported) = UnsupportedParam::named(word) => {
                    attributes.unsupported = Some(unsupported);
                    attributes.stack_align = if word == b"alignstack" { Some(self.alignment()?) } else { None };
                    self.skip_arguments()?;
                }
                _ => {
                    self.cursor = start;
                    return Ok(attributes);
                }
            }
        }
    }

    /// The arguments of `captures`.
    fn captures(&mut self) -> Result<FactFlags> {
        let mut flags = FactFlags::NOTHING_CAPTURED;
        self.cursor.expect(b'(')?;
        self.list(b')', |this| {
            this.cursor.eat_prefix(b"ret:");
            match this.cursor.word() {
                b"none" => {}
                b"address" | b"address_is_null" => flags -= FactFlags::NO_CAPTURE,
                _ => flags = FactFlags::empty(),
            }
            Ok(())
        })?;
        Ok(flags)
    }

    /// The arguments of `range`.
    fn range(&mut self) -> Result<Option<RangeId>> {
        let ty = self.value_type()?;
        let start = self.constant(ty)?;
        self.cursor.expect(b',')?;
        let end = self.constant(ty)?;
        let (Some(start), Some(end)) = (self.body.as_int(start), self.body.as_int(end)) else { return Ok(None) };
        Ok(self.module.intern_range(ty.bits(), start, end))
    }

    /// The arguments of `memory`. The effect that names no kind of memory is for those that have none of their own.
    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        let mut default = ModRef::empty();
        let mut arguments = None;
        let mut inaccessible = None;
        let mut other = ModRef::empty();
        self.cursor.expect(b'(')?;
        self.list(b')', |this| {
            if let Some(access) = this.cursor.keyword(ModRef::from_word) {
                default = access;
                return Ok(());
            }
            let kind = this.cursor.word();
            this.cursor.expect(b':')?;
            let access = this.cursor.expect_keyword(ModRef::from_word, "`none`, `read`, `write` or `readwrite`")?;
            match kind {
                b"argmem" => arguments = Some(access),
                b"inaccessiblemem" => inaccessible = Some(access),
                _ => other |= access,
            }
            Ok(())
        })?;
        Ok(MemoryEffects::new(arguments.unwrap_or(default), inaccessible.unwrap_or(default), other | default))
    }

    /// Reads the arguments of the function attribute `word`, and adds what it tells an optimizer.
    fn function_hint(&mut self, word: &[u8], attributes: &mut FunctionAttributes) -> Result<()> {
        match word {
            b"memory" => attributes.memory = attributes.memory & self.memory_effects()?,
            b"allockind" => {
                let kinds = self.parenthesized(|this| this.cursor.raw_string())?;
                for (hint, name, _) in FunctionHints::ALLOCATION_KINDS {
                    if kinds.split(|&byte| byte == b',').any(|kind| kind == name.as_bytes()) {
                        attributes.hints |= hint;
                    }
                }
            }
            _ => {
                attributes.add_hints_of_keyword(word);
                self.skip_arguments()?;
            }
        }
        Ok(())
    }

    /// Adds the attributes that come next to `attributes`.
    pub(super) fn function_attributes(&mut self, attributes: &mut FunctionAttributes) -> Result<()> {
        loop {
            let start = self.cursor;
            let at = start.offset();
            match start.peek() {
                b'#' if start.ahead(1).is_ascii_digit() => {
                    // As in LLVM, a group that the file lacks is empty: functions are often pasted without theirs.
                    if let Name::Number(number) = self.cursor.name()?
                        && let Some(group) = self.module.text.attribute_groups.get(&number)
                    {
                        attributes.merge(group);
                    }
                }
                b'"' => {
                    let (key, value) = self.string_attribute()?;
                    // A colon makes it the label of the next block.
                    if self.cursor.peek() == b':' {
                        self.cursor = start;
                        return Ok(());
                    }
                    decode_string(self.module, attributes, &key, &value, at)?;
                }
                b'a'..=b'z' => {
                    let word = self.cursor.word();
                    let is_label = self.cursor.peek() == b':';
                    let meaning = if is_label { None } else { decode_word(word) };
                    match meaning {
                        Some(Meaning::Flags(flags)) => attributes.flags |= flags,
                        Some(Meaning::StackAlign) => attributes.stack_align = Some(self.alignment()?),
                        Some(Meaning::Unsupported) => {
                            attributes.unsupported = Some((self.module.keep_string(word), at))
                        }
                        None => {
                            self.cursor = start;
                            return Ok(());
                        }
                    }
                    self.function_hint(word, attributes)?;
                }
                _ => return Ok(()),
            }
        }
    }
}

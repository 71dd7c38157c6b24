//! Reads calling conventions, and the attributes of parameters and functions.

use super::Parser;
use super::cursor::Name;
use crate::attributes::decode::{Meaning, decode_string, decode_word};
use crate::{
    Align, Bytes, Convention, FunctionAttributes, ParamAttributes, ParamFlags, Result, UnsupportedParam, fail,
};

impl<'a> Parser<'_, 'a> {
    pub(super) fn convention(&mut self) -> Result<Convention> {
        let (at, word) = (self.cursor.offset(), self.cursor.peek_word());
        if word.strip_prefix(b"cc").is_some_and(|rest| rest.iter().all(u8::is_ascii_digit)) {
            self.cursor.advance(2);
            let Ok(number @ ..1024) = u16::try_from(self.cursor.number()?) else {
                fail!(at, "a calling convention's number must be below 1024");
            };
            return Ok(Convention(number));
        }
        let may_be_one = word.ends_with(b"cc") || word.contains(&b'_');
        Ok(may_be_one.then(|| self.cursor.keyword(Convention::named)).flatten().unwrap_or_default())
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
        if !bytes.is_power_of_two() || bytes > 1 << 32 {
            fail!(at, "an alignment must be a power of two, up to 2^32");
        }
        Ok(Align::of(bytes))
    }

    fn skip_arguments(&mut self) -> Result<()> {
        if self.cursor.peek() == b'(' { self.cursor.skip_group().map(drop) } else { Ok(()) }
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
                b'n' if self.cursor.eat_word("noundef") => continue,
                b'a'..=b'z' => {}
                b'"' => {
                    self.string_attribute()?;
                    continue;
                }
                _ => return Ok(attributes),
            }
            let start = self.cursor;
            match self.cursor.word() {
                b"nonnull" | b"noalias" | b"nocapture" | b"nofree" | b"readonly" | b"readnone" | b"writeonly"
                | b"writable" | b"returned" | b"immarg" | b"allocptr" | b"allocalign" | b"dead_on_unwind"
                | b"noext" => {}
                b"dereferenceable"
                | b"dereferenceable_or_null"
                | b"captures"
                | b"range"
                | b"initializes"
                | b"nofpclass"
                | b"byref"
                | b"dead_on_return" => self.skip_arguments()?,
                b"inreg" => attributes.flags |= ParamFlags::IN_REGISTER,
                b"align" => attributes.align = Some(self.alignment()?),
                b"zeroext" => attributes.flags |= ParamFlags::ZERO_EXTEND,
                b"signext" => attributes.flags |= ParamFlags::SIGN_EXTEND,
                b"nest" => attributes.flags |= ParamFlags::NEST,
                b"sret" => {
                    attributes.flags |= ParamFlags::STRUCT_RETURN;
                    self.skip_arguments()?;
                }
                b"elementtype" => attributes.pointee = self.parenthesized(Self::ty)?,
                b"byval" => {
                    attributes.flags |= ParamFlags::BY_VALUE;
                    attributes.pointee = self.parenthesized(Self::ty)?;
                    if self.module.types.layout(attributes.pointee).is_none() {
                        fail!(start.offset(), "byval needs a type with a size");
                    }
                }
                word if let Some(index) = UnsupportedParam::NAMES.iter().position(|name| name.as_bytes() == word) => {
                    attributes.unsupported = Some(UnsupportedParam(index as u8));
                    attributes.stack_align = (word == b"alignstack").then(|| self.alignment()).transpose()?;
                    self.skip_arguments()?;
                }
                _ => {
                    self.cursor = start;
                    return Ok(attributes);
                }
            }
        }
    }

    /// Adds the attributes that come next to `attributes`.
    pub(super) fn function_attributes(&mut self, attributes: &mut FunctionAttributes) -> Result<()> {
        loop {
            let (start, at) = (self.cursor, self.cursor.offset());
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
                    if self.cursor.peek() == b':' {
                        self.cursor = start;
                        return Ok(());
                    }
                    decode_string(self.module, attributes, &key, &value, at)?;
                }
                b'a'..=b'z' => {
                    let word = self.cursor.word();
                    match decode_word(word).filter(|_| self.cursor.peek() != b':') {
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
                    self.skip_arguments()?;
                }
                _ => return Ok(()),
            }
        }
    }
}

//! Reads metadata. A node's contents are read only when something needs them.

use super::debug::node_at;
use super::{Cursor, Parser, Tables};
use crate::{Associated, Attachment, Field, Global, ModuleFlag, Result, fail};

impl<'a> Tables<'a> {
    /// Passes a node or a reference to one, and gives the offset of its contents.
    #[inline]
    pub(super) fn reference(&self, cursor: &mut Cursor<'a>) -> Result<u32> {
        let at = cursor.offset();
        if let (b'!', Some((number, length))) = (cursor.peek(), cursor.peek_digits(1)) {
            cursor.advance(length + 1);
            // Nodes are nearly always numbered without gaps.
            return match self.metadata.get(number as usize) {
                Some(&(found, contents)) if u64::from(found) == number => Ok(contents),
                _ => match self.metadata.binary_search_by_key(&number, |node| node.0.into()) {
                    Ok(index) => Ok(self.metadata[index].1),
                    Err(_) => fail!(at, "!{number} is not defined"),
                },
            };
        }
        cursor.expect(b'!')?;
        cursor.word();
        if !matches!(cursor.peek(), b'"' | b'{' | b'(') {
            return Err(cursor.expected("metadata"));
        }
        cursor.skip_item().map(|()| at)
    }
}

impl<'a> Parser<'_, 'a> {
    #[inline]
    pub(super) fn metadata(&mut self) -> Result<u32> {
        self.module.text.reference(&mut self.cursor)
    }

    /// `!kind !node`: the kind, and the offset of the node's contents.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<(&'a [u8], u32)> {
        self.cursor.advance(1);
        Ok((self.cursor.word(), self.metadata()?))
    }

    /// Reads an attachment of a variable, or of a function's definition.
    pub(super) fn global_attachment(&mut self, global: &mut Global<'a>) -> Result<()> {
        let at = self.cursor.offset();
        let (name, node) = self.attachment()?;
        let kind = Attachment::named(name);
        if global.function().is_some()
            && let Some(what) = kind.unsupported_on_function()
        {
            global.unsupported = Some((what, at));
            return Ok(());
        }
        match kind {
            Attachment::Debug => self.attached.push(node_at(node)),
            Attachment::Associated => global.associated = Some(self.elsewhere(node, Self::associated)?),
            Attachment::Exclude => global.is_excluded = true,
            Attachment::AbsoluteSymbol => global.is_far = Some(true),
            Attachment::FunctionSignature => {
                let number = |field| if let Field::Number(number) = field { Some(number) } else { None };
                let operands = self.module.text.members(node_at(node))?;
                global.set_signature_prefix(&operands.into_iter().filter_map(number).collect::<Vec<_>>())?;
            }
            Attachment::Ignored | Attachment::Unsupported(_) => {}
        }
        Ok(())
    }

    fn associated(&mut self) -> Result<Associated> {
        self.open_tuple()?;
        if self.cursor.eat_word("null") {
            return Ok(Associated::Deleted);
        }
        let operand = self.typed_constant()?;
        Ok(self.body.as_global(operand).map_or(Associated::Deleted, Associated::Global))
    }

    fn open_tuple(&mut self) -> Result<()> {
        self.cursor.eat_word("distinct");
        self.cursor.expect(b'!')?;
        self.cursor.expect(b'{')
    }

    /// Gives the edges from `first` on the weights in a `!prof` node, if it has one for each.
    pub(super) fn branch_weights(&mut self, node: u32, first: usize) -> Result<()> {
        self.elsewhere(node, |this| {
            let mut weights = smallvec::SmallVec::<[i64; 4]>::new();
            this.open_tuple()?;
            this.list(b'}', |this| {
                if this.cursor.peek() == b'!' {
                    return this.metadata().map(drop);
                }
                let weight = this.typed_constant()?;
                weights.extend(this.body.as_int(weight));
                Ok(())
            })?;
            this.body.weigh(crate::Span::new(first, this.body.edges.len()), &weights);
            Ok(())
        })
    }

    pub(super) fn module_flags(&mut self) -> Result<Vec<ModuleFlag<'a>>> {
        let mut flags = Vec::new();
        self.open_tuple()?;
        self.list(b'}', |this| {
            let at = this.metadata()?;
            this.elsewhere(at, |this| {
                this.open_tuple()?;
                this.typed_constant()?;
                this.cursor.expect(b',')?;
                this.cursor.expect(b'!')?;
                let name = this.cursor.string()?;
                this.cursor.expect(b',')?;
                if this.cursor.peek() == b'i' {
                    let value = this.typed_constant()?;
                    flags.extend(this.body.as_int(value).map(|value| ModuleFlag { name, value, at }));
                } else if this.cursor.rest().starts_with(b"!\"") {
                    flags.push(ModuleFlag { name, value: 1, at });
                }
                Ok(())
            })
        })?;
        Ok(flags)
    }
}

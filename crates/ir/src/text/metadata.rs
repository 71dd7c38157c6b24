//! Parses metadata. A node's contents are read only when something needs them.

use smallvec::SmallVec;

use super::cursor::Cursor;
use super::debug::node_at;
use super::{Parser, Tables};
use crate::hints::{HintCache, Member, MetadataSource};
use crate::{Associated, Attachment, Field, Global, ModuleFlag, NodeId, Result, Span, fail};

impl<'a> Tables<'a> {
    /// Passes a node or a reference to one, and gives the offset of its contents.
    #[inline(always)]
    pub(super) fn reference(&self, cursor: &mut Cursor<'a>) -> Result<u32> {
        if let Some((number, length)) = cursor.peek_short_number(b"!")
            && let Some(contents) = self.densely_numbered(number)
        {
            cursor.advance(length);
            return Ok(contents);
        }
        self.any_reference(cursor)
    }

    /// The offset of a node's contents, if the nodes are numbered without gaps, as they nearly always are.
    #[inline(always)]
    pub(super) fn densely_numbered(&self, number: u32) -> Option<u32> {
        self.metadata.get(number as usize).filter(|node| node.number == number).map(|node| node.contents)
    }

    #[inline(never)]
    fn any_reference(&self, cursor: &mut Cursor<'a>) -> Result<u32> {
        let at = cursor.offset();
        if let (b'!', Some((number, length))) = (cursor.peek(), cursor.peek_digits(1)) {
            cursor.advance(length + 1);
            return match self.metadata.binary_search_by_key(&number, |node| node.number.into()) {
                Ok(index) => Ok(self.metadata[index].contents),
                Err(_) => fail!(at, "!{number} is not defined"),
            };
        }
        cursor.expect(b'!')?;
        cursor.word();
        if !matches!(cursor.peek(), b'"' | b'{' | b'(') {
            return Err(cursor.expected("metadata"));
        }
        cursor.skip_item()?;
        Ok(at)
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
        let integers = || -> Result<Vec<i64>> {
            Ok(self.module.text.members(node_at(node))?.into_iter().filter_map(Field::number).collect())
        };
        match kind {
            Attachment::Debug => self.debug_attachments.push(node_at(node)),
            Attachment::Associated => global.associated = Some(self.read_at(node, Self::associated)?),
            Attachment::Exclude => global.is_excluded = true,
            Attachment::AbsoluteSymbol => global.is_large = Some(true),
            Attachment::FunctionSignature => global.set_signature_prefix(&integers()?)?,
            Attachment::TypeHash => global.set_type_hash(&integers()?)?,
            Attachment::Ignored | Attachment::Hint(_) | Attachment::Unsupported(_) => {}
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
        self.read_at(node, |this| {
            let mut weights = SmallVec::<[i64; 4]>::new();
            this.open_tuple()?;
            this.list(b'}', |this| {
                if this.cursor.peek() == b'!' {
                    this.metadata()?;
                    return Ok(());
                }
                let weight = this.typed_constant()?;
                if let Some(weight) = this.body.as_int(weight) {
                    weights.push(weight);
                }
                Ok(())
            })?;
            this.body.set_branch_weights(Span::new(first, this.body.edges.len()), &weights);
            Ok(())
        })
    }

    pub(super) fn module_flags(&mut self) -> Result<Vec<ModuleFlag<'a>>> {
        let mut flags = Vec::new();
        self.open_tuple()?;
        self.list(b'}', |this| {
            let at = this.metadata()?;
            if let Some(flag) = this.read_at(at, |this| this.module_flag(at))? {
                flags.push(flag);
            }
            Ok(())
        })?;
        Ok(flags)
    }

    /// `!{behaviour, name, value}`. `None` if the value is neither an integer nor a string.
    fn module_flag(&mut self, at: u32) -> Result<Option<ModuleFlag<'a>>> {
        self.open_tuple()?;
        let behavior = self.typed_constant()?;
        let behavior = self.body.as_int(behavior).unwrap_or_default();
        self.cursor.expect(b',')?;
        self.cursor.expect(b'!')?;
        let name = self.cursor.string()?;
        self.cursor.expect(b',')?;
        let mut text = None;
        let value = if self.cursor.peek() == b'i' {
            let constant = self.typed_constant()?;
            self.body.as_int(constant)
        } else if self.cursor.rest().starts_with(b"!\"") {
            self.cursor.advance(1);
            text = Some(self.cursor.string()?);
            Some(1)
        } else {
            None
        };
        Ok(value.map(|value| ModuleFlag { name, value, text, behavior, at }))
    }
}

impl<'a> MetadataSource<'a> for Parser<'_, 'a> {
    fn members(&mut self, node: NodeId) -> Result<Vec<Member<'a>>> {
        let tables = &self.module.text;
        let to_member = |field| match field {
            Field::Node(id) => Member::Node(id),
            Field::Text(id) => Member::Text(tables.string(id)),
            Field::Number(number) => Member::Int(number),
            Field::Absent => Member::Other,
        };
        Ok(tables.members(node)?.into_iter().map(to_member).collect())
    }

    fn cache(&mut self) -> &mut HintCache {
        self.hint_cache
    }
}

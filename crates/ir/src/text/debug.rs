//! Parses debug information: the nodes of its metadata, and the records among instructions.

use std::num::NonZeroU64;

use super::cursor::Cursor;
use super::debug_names::number_named;
use super::{Parser, Tables};
use crate::debug::RawRecord;
use crate::{Block, Bytes, Field, Intrinsic, Key, Location, Node, NodeFlags, NodeId, NodeKind, Result, Span, Value};

pub(super) fn node_at(offset: u32) -> NodeId {
    NodeId(NonZeroU64::new(offset.into()).expect("no module starts with a node's contents"))
}

/// Reads items with commas between them, and then `close`.
#[inline]
fn list<'a>(cursor: &mut Cursor<'a>, close: u8, mut item: impl FnMut(&mut Cursor<'a>) -> Result<()>) -> Result<()> {
    while !cursor.eat(close) {
        item(cursor)?;
        if cursor.peek() != close {
            cursor.expect(b',')?;
        }
    }
    Ok(())
}

/// A number, a word, or several of them with bars between. `None` if it needs more than 64 bits.
#[inline]
fn number(cursor: &mut Cursor) -> Result<Option<i64>> {
    let mut union = Some(0);
    loop {
        let term = match cursor.peek() {
            b'0'..=b'9' if let Some((number, length)) = cursor.peek_digits(0) => {
                cursor.advance(length);
                Some(number as i64)
            }
            b'0'..=b'9' | b'-' => {
                let word = str::from_utf8(cursor.word()).unwrap_or_default();
                word.parse().ok().or_else(|| word.parse::<u64>().ok().map(|unsigned| unsigned as i64))
            }
            b'A'..=b'Z' | b'a'..=b'z' => Some(number_named(cursor.word()) as i64),
            _ => return Err(cursor.expected("a number")),
        };
        union = union.zip(term).map(|(union, term)| union | term);
        if !cursor.eat(b'|') {
            return Ok(union);
        }
    }
}

/// Passes a field that is `null` or a constant with its type, and returns its value if it is an integer.
fn integer_constant(cursor: &mut Cursor) -> Result<Option<i64>> {
    let is_integer_type = cursor.peek() == b'i' && cursor.peek_digits(1).is_some();
    let mut open_angles = if cursor.peek() == b'<' { 1 } else { 0 };
    cursor.skip_item()?;
    let is_literal = is_integer_type && matches!(cursor.peek(), b'0'..=b'9' | b'-' | b't' | b'f');
    let value = if is_literal { number(cursor)? } else { None };
    while open_angles > 0 || !matches!(cursor.peek(), b',' | b')' | b'}') {
        cursor.skip_item_counting_angles(&mut open_angles)?;
    }
    Ok(value)
}

/// Stores the field that the text calls `name`, if dagr has a use for it.
fn set_field(node: &mut Node, name: &[u8], field: Field) {
    let bits = field.number().unwrap_or(0) as u64;
    match name {
        b"flags" | b"virtuality" => node.flags |= NodeFlags::from_bits_truncate(bits),
        b"spFlags" => node.flags = (node.flags - NodeFlags::DEFINITION) | NodeFlags::from_bits_truncate(bits),
        b"isLocal" => node.flags.set(NodeFlags::LOCAL, bits != 0),
        b"isDefinition" => node.flags.set(NodeFlags::DEFINITION, bits != 0),
        b"isUnsigned" => node.flags.set(NodeFlags::UNSIGNED, bits != 0),
        b"exportSymbols" => node.flags.set(NodeFlags::EXPORTS_SYMBOLS, bits != 0),
        b"baseType" => node.set(Key::Type, field),
        b"filename" => node.set(Key::Name, field),
        b"types" => node.set(Key::Elements, field),
        b"vtableHolder" => node.set(Key::ContainingType, field),
        b"variables" => node.set(Key::RetainedNodes, field),
        _ if let Some(key) = Key::from_word(name) => node.set(key, field),
        _ => {}
    }
}

impl<'a> Tables<'a> {
    /// The word that a node starts with, and what follows it.
    #[inline]
    fn open(&self, id: NodeId) -> Result<(&'a [u8], Cursor<'a>)> {
        let mut cursor = Cursor::new(self.text, id.0.get() as u32);
        cursor.eat_word("distinct");
        cursor.expect(b'!')?;
        Ok((cursor.word(), cursor))
    }

    #[inline]
    fn field(&self, cursor: &mut Cursor<'a>) -> Result<Field> {
        let at = cursor.offset();
        Ok(match (cursor.peek(), cursor.ahead(1)) {
            (b'"', _) => {
                cursor.raw_string()?;
                Field::Text(node_at(at))
            }
            (b'!', b'"') => {
                self.reference(cursor)?;
                Field::Text(node_at(at + 1))
            }
            (b'!', _) => Field::Node(node_at(self.reference(cursor)?)),
            (b'0'..=b'9', _)
                if let Some((number, length)) = cursor.peek_short_number(b"")
                    && matches!(cursor.ahead(length), b',' | b')') =>
            {
                cursor.advance_to_token(length);
                Field::Number(number.into())
            }
            (b'0'..=b'9' | b'-' | b'A'..=b'Z', _) => number(cursor)?.map_or(Field::Absent, Field::Number),
            _ if cursor.eat_word("true") => Field::Number(1),
            _ if cursor.eat_word("false") => Field::Number(0),
            _ => integer_constant(cursor)?.map_or(Field::Absent, Field::Number),
        })
    }

    /// Gives `each` the name and the value of every field.
    #[inline]
    fn fields(&self, mut cursor: Cursor<'a>, mut each: impl FnMut(&[u8], Field)) -> Result<()> {
        cursor.expect(b'(')?;
        list(&mut cursor, b')', |cursor| {
            let name = cursor.peek_word();
            if cursor.ahead(name.len()) == b':' {
                cursor.advance(name.len() + 1);
            } else {
                cursor.advance(name.len());
                cursor.expect(b':')?;
            }
            each(name, self.field(cursor)?);
            Ok(())
        })
    }

    pub fn node(&self, id: NodeId) -> Result<Node> {
        let (word, cursor) = self.open(id)?;
        let mut node = Node::empty(NodeKind::from_word(word).unwrap_or(NodeKind::Other));
        if node.kind == NodeKind::Other {
            return Ok(node);
        }
        // These are definitions unless a field says otherwise.
        node.flags.set(NodeFlags::DEFINITION, matches!(node.kind, NodeKind::GlobalVariable | NodeKind::Subprogram));
        self.fields(cursor, |name, field| set_field(&mut node, name, field))?;
        Ok(node)
    }

    /// Most nodes are locations, so those are read without making a [`Node`].
    pub fn location(&self, id: NodeId) -> Result<Option<Location>> {
        if let Some(location) = self.usual_location(id) {
            return Ok(Some(location));
        }
        let (b"DILocation", cursor) = self.open(id)? else { return Ok(None) };
        let (mut line, mut column) = (0, 0);
        let mut scope = None;
        let mut inlined_at = None;
        self.fields(cursor, |name, field| match (name, field) {
            (b"line", Field::Number(number)) => line = number as u32,
            (b"column", Field::Number(number)) => column = number as u32,
            (b"scope", _) => scope = field.node(),
            (b"inlinedAt", _) => inlined_at = field.node(),
            _ => {}
        })?;
        Ok(scope.map(|scope| Location { line, column, scope, inlined_at }))
    }

    /// Reads a location that is written just as LLVM writes it, without looking up the names of its fields.
    #[inline]
    fn usual_location(&self, id: NodeId) -> Option<Location> {
        let mut cursor = Cursor::new(self.text, id.0.get() as u32);
        cursor.eat_prefix(b"distinct ");
        let line = cursor.short_number(b"!DILocation(line: ")?;
        let column = cursor.short_number(b", column: ").unwrap_or(0);
        let scope = node_at(self.densely_numbered(cursor.short_number(b", scope: !")?)?);
        let inlined_at = match cursor.short_number(b", inlinedAt: !") {
            Some(number) => Some(node_at(self.densely_numbered(number)?)),
            None => None,
        };
        cursor.short_number(b", atomGroup: ");
        cursor.short_number(b", atomRank: ");
        (cursor.peek() == b')').then_some(Location { line, column, scope, inlined_at })
    }

    pub fn members(&self, id: NodeId) -> Result<Vec<Field>> {
        let (_, mut cursor) = self.open(id)?;
        let mut members = Vec::new();
        if cursor.eat(b'{') {
            list(&mut cursor, b'}', |cursor| {
                members.push(self.field(cursor)?);
                Ok(())
            })?;
        }
        Ok(members)
    }

    pub fn expression(&self, id: NodeId, operations: &mut Vec<u64>) -> Result<()> {
        let (b"DIExpression", mut cursor) = self.open(id)? else { return Ok(()) };
        cursor.expect(b'(')?;
        list(&mut cursor, b')', |cursor| {
            operations.push(number(cursor)?.unwrap_or(0) as u64);
            Ok(())
        })
    }

    pub fn string(&self, id: NodeId) -> Bytes<'a> {
        Cursor::new(self.text, id.0.get() as u32).string().expect("it was read without error as a field")
    }
}

impl Parser<'_, '_> {
    /// `#dbg_value(...)` and its kin.
    pub(super) fn debug_record(&mut self, block: Block) -> Result<()> {
        let start = self.cursor;
        self.cursor.advance(1);
        let kind = match self.cursor.word() {
            b"dbg_value" | b"dbg_declare_value" => Intrinsic::DbgValue,
            b"dbg_declare" => Intrinsic::DbgDeclare,
            b"dbg_assign" => Intrinsic::DbgAssign,
            b"dbg_label" => Intrinsic::DbgLabel,
            _ => return Err(start.expected("an instruction")),
        };
        self.debug_arguments(kind, block, start.offset())
    }

    /// The arguments of a debug record, or of a call that stands for one.
    pub(super) fn debug_arguments(&mut self, kind: Intrinsic, block: Block, at: u32) -> Result<()> {
        if self.cursor.peek() != b'(' {
            return Err(self.cursor.expected("`(`"));
        }
        if !self.module.has_debug_info() {
            return self.cursor.skip_item();
        }
        self.cursor.advance(1);
        if kind == Intrinsic::DbgLabel {
            self.cursor.eat_word("metadata");
            let label = node_at(self.metadata()?);
            let inlined_at = self.record_inlined_at()?;
            self.body.add_debug_record(block, at, RawRecord::of_label(label, inlined_at));
            return self.cursor.expect(b')');
        }
        let values = self.debug_values()?;
        // Before LLVM 6 there was an offset, which was always zero.
        self.cursor.eat_prefix(b", i64 0");
        let variable = self.debug_node()?;
        let expression = self.debug_expression()?;
        let address = if kind == Intrinsic::DbgAssign { self.assigned_address()? } else { None };
        let inlined_at = self.record_inlined_at()?;
        let is_address = kind == Intrinsic::DbgDeclare;
        self.body.add_debug_record(
            block,
            at,
            RawRecord { variable, inlined_at, is_address, values, expression, address },
        );
        self.cursor.expect(b')')
    }

    /// A record ends with its location, which a call has attached instead.
    fn record_inlined_at(&mut self) -> Result<Option<NodeId>> {
        if self.cursor.peek() != b',' {
            return Ok(None);
        }
        let node = self.debug_node()?;
        Ok(self.module.location(node)?.and_then(|location| location.inlined_at))
    }

    /// The further arguments of `#dbg_assign`: an identifier, an address, and an expression of that.
    fn assigned_address(&mut self) -> Result<Option<Value>> {
        self.debug_node()?;
        self.cursor.expect(b',')?;
        let [address, _] = self.debug_values()?;
        let expression = self.debug_expression()?;
        Ok(if expression.is_empty() { address } else { None })
    }

    fn debug_node(&mut self) -> Result<NodeId> {
        self.cursor.expect(b',')?;
        self.cursor.eat_word("metadata");
        self.metadata().map(node_at)
    }

    fn debug_expression(&mut self) -> Result<Span> {
        if self.cursor.eat_prefix(b", !DIExpression()") {
            return Ok(Span::default());
        }
        let node = self.debug_node()?;
        let start = self.body.debug.operations.len();
        self.module.expression(node, &mut self.body.debug.operations)?;
        Ok(Span::new(start, self.body.debug.operations.len()))
    }

    fn debug_values(&mut self) -> Result<[Option<Value>; 2]> {
        self.cursor.eat_word("metadata");
        if self.cursor.peek() != b'!' {
            return Ok([Some(self.typed_value()?), None]);
        }
        let mut values = Vec::new();
        if self.cursor.eat_prefix(b"!DIArgList(") {
            self.list(b')', |this| {
                values.push(this.typed_value()?);
                Ok(())
            })?;
        } else {
            self.metadata()?;
        }
        Ok(match values[..] {
            [only] => [Some(only), None],
            [first, second] => [Some(first), Some(second)],
            _ => [None, None],
        })
    }
}

//! Reads debug information: the nodes of its metadata, and the records among instructions.

use std::num::NonZeroU64;
use std::sync::LazyLock;

use gimli::constants::{DwAte, DwLang, DwOp, DwTag};
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::{Parser, Tables};
use crate::debug::Written;
use crate::*;

/// The words that stand for numbers. Any other counts as zero.
static WORDS: LazyLock<FxHashMap<&[u8], u64>> = LazyLock::new(|| {
    use NodeFlags as F;
    let tags = (0..0x50).chain(0x4100..0x4110).map(|it| (DwTag(it).static_string(), it));
    let languages = (0..0x50).chain([0x8001]).map(|it| (DwLang(it).static_string(), it));
    let bytes =
        (0..=u8::MAX).flat_map(|it| [DwOp(it).static_string(), DwAte(it).static_string()].map(|name| (name, it)));
    let dwarf = tags.chain(languages).chain(bytes.map(|(name, it)| (name, it.into())));
    #[rustfmt::skip]
    let flags = [
        ("DIFlagPrivate", F::PRIVATE), ("DIFlagProtected", F::PROTECTED), ("DIFlagPublic", F::PUBLIC),
        ("DIFlagFwdDecl", F::FORWARD), ("DIFlagVirtual", F::VIRTUAL_BASE), ("DIFlagArtificial", F::ARTIFICIAL),
        ("DIFlagExplicit", F::EXPLICIT), ("DIFlagPrototyped", F::PROTOTYPED), ("DIFlagVector", F::VECTOR),
        ("DIFlagObjectPointer", F::OBJECT_POINTER), ("DIFlagStaticMember", F::STATIC_MEMBER),
        ("DIFlagExportSymbols", F::EXPORTS_SYMBOLS), ("DIFlagBitField", F::BIT_FIELD), ("DIFlagNoReturn", F::NO_RETURN),
        ("DIFlagTypePassByValue", F::BY_VALUE), ("DIFlagTypePassByReference", F::BY_REFERENCE),
        ("DIFlagEnumClass", F::ENUM_CLASS), ("DISPFlagVirtual", F::VIRTUAL), ("DISPFlagPureVirtual", F::PURE_VIRTUAL),
        ("DISPFlagLocalToUnit", F::LOCAL), ("DISPFlagDefinition", F::DEFINITION), ("DISPFlagMainSubprogram", F::MAIN),
        ("DISPFlagDeleted", F::DELETED), ("DW_VIRTUALITY_virtual", F::VIRTUAL),
        ("DW_VIRTUALITY_pure_virtual", F::PURE_VIRTUAL),
    ];
    #[rustfmt::skip]
    let others = [
        ("true", 1), ("FullDebug", 1), ("LineTablesOnly", 2), ("DebugDirectivesOnly", 3),
        ("DW_OP_LLVM_fragment", operation::FRAGMENT), ("DW_OP_LLVM_convert", operation::CONVERT),
        ("DW_OP_LLVM_tag_offset", 0x1002), ("DW_OP_LLVM_entry_value", 0x1003), ("DW_OP_LLVM_implicit_pointer", 0x1004),
        ("DW_OP_LLVM_arg", operation::ARGUMENT), ("DW_OP_LLVM_extract_bits_sext", operation::EXTRACT_SIGNED),
        ("DW_OP_LLVM_extract_bits_zext", operation::EXTRACT_UNSIGNED), ("DW_LANG_C_plus_plus_17", 0x2a),
        ("DW_LANG_C_plus_plus_20", 0x2b), ("DW_LANG_C17", 0x2c),
    ];
    let dwarf = dwarf.filter_map(|(name, number)| Some((name?, u64::from(number))));
    dwarf.chain(flags.map(|it| (it.0, it.1.bits()))).chain(others).map(|it| (it.0.as_bytes(), it.1)).collect()
});

pub(super) fn node_at(offset: u32) -> NodeId {
    NodeId(NonZeroU64::new(offset.into()).expect("no module starts with a node's contents"))
}

/// Reads what `item` does, with commas between, up to `close`.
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
    let mut sum = Some(0);
    loop {
        let term = match cursor.peek() {
            b'0'..=b'9' if let Some((number, length)) = cursor.peek_digits(0) => {
                cursor.advance(length);
                Some(number as i64)
            }
            b'0'..=b'9' | b'-' => {
                let word = str::from_utf8(cursor.word()).unwrap_or_default();
                word.parse().ok().or_else(|| word.parse::<u64>().ok().map(|it| it as i64))
            }
            b'A'..=b'Z' | b'a'..=b'z' => Some(WORDS.get(cursor.word()).map_or(0, |&it| it as i64)),
            _ => return Err(cursor.expected("a number")),
        };
        sum = sum.zip(term).map(|(sum, term)| sum | term);
        if !cursor.eat(b'|') {
            return Ok(sum);
        }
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
            (b'"', _) => cursor.raw_string().map(|_| Field::Text(node_at(at)))?,
            (b'!', b'"') => self.reference(cursor).map(|_| Field::Text(node_at(at + 1)))?,
            (b'!', _) => Field::Node(node_at(self.reference(cursor)?)),
            (b'0'..=b'9' | b'-' | b'A'..=b'Z', _) => number(cursor)?.map_or(Field::Absent, Field::Number),
            _ if cursor.eat_word("true") => Field::Number(1),
            _ if cursor.eat_word("false") => Field::Number(0),
            _ => {
                let bits = cursor.peek_digits(1).filter(|_| cursor.peek() == b'i').map(|it| it.0);
                cursor.skip_item()?;
                let is_number = bits.is_some() && matches!(cursor.peek(), b'0'..=b'9' | b'-' | b't' | b'f');
                let value = if is_number { number(cursor)? } else { None };
                let mut angles = i32::from(self.text[at as usize] == b'<');
                while angles > 0 || !matches!(cursor.peek(), b',' | b')' | b'}') {
                    angles += i32::from(cursor.peek() == b'<') - i32::from(cursor.peek() == b'>');
                    cursor.skip_item()?;
                }
                value.map_or(Field::Absent, Field::Number)
            }
        })
    }

    /// Gives `each` the name and the value of every field.
    #[inline]
    fn fields(&self, mut cursor: Cursor<'a>, mut each: impl FnMut(&[u8], Field)) -> Result<()> {
        cursor.expect(b'(')?;
        list(&mut cursor, b')', |cursor| {
            let name = cursor.word();
            cursor.expect(b':')?;
            self.field(cursor).map(|field| each(name, field))
        })
    }

    pub fn node(&self, id: NodeId) -> Result<Node> {
        let (word, cursor) = self.open(id)?;
        let mut node = Node::blank(NodeKind::from_word(word).unwrap_or(NodeKind::Other));
        if node.kind == NodeKind::Other {
            return Ok(node);
        }
        let is_variable = node.kind == NodeKind::GlobalVariable;
        node.flags.set(NodeFlags::DEFINITION, is_variable || node.kind == NodeKind::Subprogram);
        self.fields(cursor, |name, field| {
            let bits = if let Field::Number(number) = field { number as u64 } else { 0 };
            let key = match name {
                b"flags" | b"virtuality" => return node.flags |= NodeFlags::from_bits_truncate(bits),
                b"spFlags" => {
                    return node.flags = (node.flags - NodeFlags::DEFINITION) | NodeFlags::from_bits_truncate(bits);
                }
                b"isLocal" => return node.flags.set(NodeFlags::LOCAL, bits != 0),
                b"isDefinition" => return node.flags.set(NodeFlags::DEFINITION, bits != 0),
                b"isUnsigned" => return node.flags.set(NodeFlags::UNSIGNED, bits != 0),
                b"exportSymbols" => return node.flags.set(NodeFlags::EXPORTS_SYMBOLS, bits != 0),
                b"baseType" => Some(Key::Type),
                b"filename" => Some(Key::Name),
                b"types" => Some(Key::Elements),
                b"vtableHolder" => Some(Key::ContainingType),
                b"variables" => Some(Key::RetainedNodes),
                _ => Key::from_word(name),
            };
            key.into_iter().for_each(|key| node.fields[key as usize] = field);
        })?;
        Ok(node)
    }

    /// Most nodes are these, so they go past the general form.
    pub fn location(&self, id: NodeId) -> Result<Option<Location>> {
        let (b"DILocation", cursor) = self.open(id)? else { return Ok(None) };
        let (mut line, mut column, mut scope, mut inlined_at) = (0, 0, None, None);
        self.fields(cursor, |name, field| match (name, field) {
            (b"line", Field::Number(number)) => line = number as u32,
            (b"column", Field::Number(number)) => column = number as u32,
            (b"scope", _) => scope = field.node(),
            (b"inlinedAt", _) => inlined_at = field.node(),
            _ => {}
        })?;
        Ok(scope.map(|scope| Location { line, column, scope, inlined_at }))
    }

    pub fn members(&self, id: NodeId) -> Result<Vec<Field>> {
        let (mut cursor, mut members) = (self.open(id)?.1, Vec::new());
        if cursor.eat(b'{') {
            list(&mut cursor, b'}', |cursor| self.field(cursor).map(|member| members.push(member)))?;
        }
        Ok(members)
    }

    pub fn expression(&self, id: NodeId, operations: &mut Vec<u64>) -> Result<()> {
        let (b"DIExpression", mut cursor) = self.open(id)? else { return Ok(()) };
        cursor.expect(b'(')?;
        list(&mut cursor, b')', |cursor| number(cursor).map(|word| operations.push(word.unwrap_or(0) as u64)))
    }

    pub fn string(&self, id: NodeId) -> Bytes<'a> {
        Cursor::new(self.text, id.0.get() as u32).string().expect("it has been passed")
    }
}

impl Parser<'_, '_> {
    /// `#dbg_value(...)` and its kin.
    pub(super) fn debug_record(&mut self, block: Block) -> Result<()> {
        let (at, start) = (self.cursor.offset(), self.cursor);
        self.cursor.advance(1);
        let kind = match self.cursor.word() {
            b"dbg_value" | b"dbg_declare_value" => Intrinsic::DbgValue,
            b"dbg_declare" => Intrinsic::DbgDeclare,
            b"dbg_assign" => Intrinsic::DbgAssign,
            b"dbg_label" => Intrinsic::DbgLabel,
            _ => return Err(start.expected("an instruction")),
        };
        self.debug_arguments(kind, block, at)
    }

    /// Those of a record, or of a call that stands for one.
    pub(super) fn debug_arguments(&mut self, kind: Intrinsic, block: Block, at: u32) -> Result<()> {
        if self.cursor.peek() != b'(' {
            return Err(self.cursor.expected("`(`"));
        }
        if kind == Intrinsic::DbgLabel || !self.module.has_debug_info() {
            return self.cursor.skip_item();
        }
        self.cursor.advance(1);
        let values = self.debug_values()?;
        // Before LLVM 6 there was an offset, which was always zero.
        if self.cursor.rest().starts_with(b", i64 0") {
            self.cursor.advance(7);
        }
        let (variable, expression) = (self.debug_node()?, self.debug_expression()?);
        let mut home = None;
        if kind == Intrinsic::DbgAssign {
            self.debug_node()?;
            self.cursor.expect(b',')?;
            let address = self.debug_values()?[0];
            home = self.debug_expression().map(|it| address.filter(|_| it.is_empty()))?;
        }
        let location = if self.cursor.peek() == b',' { self.debug_node().map(Some)? } else { None };
        let inlined_at =
            location.map(|it| self.module.location(it)).transpose()?.flatten().and_then(|it| it.inlined_at);
        let is_address = kind == Intrinsic::DbgDeclare;
        self.body.add_record(block, at, Written { variable, inlined_at, is_address, values, expression, home });
        self.cursor.expect(b')')
    }

    fn debug_node(&mut self) -> Result<NodeId> {
        self.cursor.expect(b',')?;
        self.cursor.eat_word("metadata");
        self.metadata().map(node_at)
    }

    fn debug_expression(&mut self) -> Result<Span> {
        if self.cursor.rest().starts_with(b", !DIExpression()") {
            self.cursor.advance(17);
            return Ok(Span::default());
        }
        let (node, start) = (self.debug_node()?, self.body.debug.operations.len());
        self.module.expression(node, &mut self.body.debug.operations)?;
        Ok(Span::new(start, self.body.debug.operations.len()))
    }

    fn debug_values(&mut self) -> Result<[Option<Value>; 2]> {
        self.cursor.eat_word("metadata");
        if self.cursor.peek() != b'!' {
            return Ok([Some(self.typed_value()?), None]);
        }
        let mut values = Vec::new();
        if self.cursor.rest().starts_with(b"!DIArgList(") {
            self.cursor.advance(11);
            self.list(b')', |this| this.typed_value().map(|value| values.push(value)))?;
        } else {
            self.metadata()?;
        }
        Ok([0, 1].map(|index| values.get(index).copied().filter(|_| values.len() <= 2)))
    }
}

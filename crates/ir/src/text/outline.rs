//! The first pass over the text: finds where each top-level entity is, without reading it.
//!
//! Afterwards every name is known, so nothing else has to deal with forward references to types or globals.

use super::cursor::{Cursor, Name, is_in_word};
use crate::{Bytes, Result, Span, fail};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Where the parts of a module's text are.
#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub(super) text: &'a [u8],
    /// The module's target triple, and its offset.
    pub triple: Option<(Bytes<'a>, u32)>,
    pub data_layout: Option<(Bytes<'a>, u32)>,
    pub(super) source_filename: Option<Bytes<'a>>,
    pub(super) assembly: Vec<(Bytes<'a>, u32)>,
    pub(super) types: Vec<Entity<'a>>,
    pub(super) comdats: Vec<Entity<'a>>,
    pub(super) globals: Vec<Entity<'a>>,
    pub(super) attribute_groups: Vec<Entity<'a>>,
    pub(super) metadata: Vec<NumberedNode>,
    pub(super) named_metadata: Vec<Entity<'a>>,
}

/// A metadata node such as `!7 = !{}`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NumberedNode {
    pub number: u32,
    /// The offset of what follows the `=`.
    pub contents: u32,
}

/// A top-level definition or declaration.
pub(super) struct Entity<'a> {
    pub name: Name<'a>,
    pub at: u32,
    /// From after the `=`, or from `define` or `declare`, to the next entity.
    pub contents: Span,
    /// The last group in braces, which for a function is its body.
    pub braces: Option<Span>,
}

impl<'a> Outline<'a> {
    pub fn scan(text: &'a [u8]) -> Result<Self> {
        if matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            fail!(0, "the file is UTF-16: save it as UTF-8");
        }
        if let Some(kind) = other_file_kind(text, &[]) {
            fail!(0, "this is {kind}");
        }
        let mut outline = Self { text, ..Self::default() };
        let start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let mut cursor = Cursor::new(text, start as u32);
        while !cursor.is_at_end() {
            outline.entity(&mut cursor)?;
        }
        Ok(outline)
    }

    pub fn has_module_assembly(&self) -> bool {
        !self.assembly.is_empty()
    }

    fn entity(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        if let Some(node) = usual_node(cursor)? {
            self.metadata.push(node);
            return Ok(());
        }
        let at = cursor.offset();
        let sigil = cursor.peek();
        if matches!(sigil, b'%' | b'@' | b'$' | b'!' | b'^') {
            let entity = assignment(cursor)?;
            match (sigil, &entity.name) {
                (b'%', _) => self.types.push(entity),
                (b'@', _) => self.globals.push(entity),
                (b'$', _) => self.comdats.push(entity),
                (b'!', &Name::Number(number)) => {
                    self.metadata.push(NumberedNode { number, contents: entity.contents.start })
                }
                (b'!', _) => self.named_metadata.push(entity),
                _ => {}
            }
            return Ok(());
        }
        let start = *cursor;
        match cursor.word() {
            b"define" | b"declare" => {
                while cursor.peek() != b'@' {
                    if cursor.is_at_end() || starts_entity(*cursor) {
                        fail!(at, "this function has no name");
                    }
                    cursor.skip_item()?;
                }
                // Names are read until the end, and among the bodies they would keep all of a mapped file in memory.
                let name = cursor.name()?.into_owned();
                self.globals.push(rest_of_entity(cursor, name, at, at)?);
            }
            b"attributes" if cursor.peek() == b'#' => self.attribute_groups.push(assignment(cursor)?),
            b"source_filename" => self.source_filename = Some(assigned_string(cursor)?),
            b"target" if cursor.eat_word("triple") => self.triple = Some((assigned_string(cursor)?, at)),
            b"target" if cursor.eat_word("datalayout") => self.data_layout = Some((assigned_string(cursor)?, at)),
            b"module" if cursor.eat_word("asm") => self.assembly.push((cursor.string()?, at)),
            b"uselistorder" | b"uselistorder_bb" => {
                rest_of_entity(cursor, Name::Number(0), at, at)?;
            }
            _ if let Some(kind) = other_file_kind(self.text, start.rest()) => fail!(at, "this is {kind}"),
            _ => return Err(start.expected("a top-level entity")),
        }
        Ok(())
    }
}

/// What a file is that has been mistaken for IR, given all of it, and the rest from its first fault on.
fn other_file_kind(text: &[u8], rest: &[u8]) -> Option<&'static str> {
    const OBJECT_STARTS: &[&[u8]] = &[b"\x7fELF", b"\xcf\xfa\xed\xfe"];
    const ASSEMBLY_STARTS: &[&str] = &[".text", ".file", ".section", ".globl"];
    #[rustfmt::skip]
    const C_STARTS: &[&str] = &[
        "#include", "#define", "#if", "#pragma", "# ", "//", "int ", "void ", "char ", "long ", "float ", "double ",
        "unsigned ", "static ", "extern ", "const ", "typedef ", "struct ", "enum ", "union ", "class ", "template",
        "namespace ", "using ", "inline ", "int\r", "int\n", "void\r", "void\n", "main(",
    ];
    let rest_starts_with = |starts: &[&str]| starts.iter().any(|start| rest.starts_with(start.as_bytes()));
    if OBJECT_STARTS.iter().any(|magic| text.starts_with(magic)) {
        Some("an object file or a program, not LLVM IR")
    } else if text.starts_with(b"!<arch>") {
        Some("an archive of object files, not LLVM IR")
    } else if rest_starts_with(ASSEMBLY_STARTS) {
        Some("assembly, not LLVM IR")
    } else if rest_starts_with(C_STARTS) {
        Some("C or C++ source, not LLVM IR: compile it with `dagr cc`")
    } else {
        None
    }
}

/// With debug information, most entities are numbered nodes that are a word and its fields, and that another follows.
/// This passes such a one.
#[inline]
fn usual_node(cursor: &mut Cursor) -> Result<Option<NumberedNode>> {
    let mut ahead = *cursor;
    let Some(number) = ahead.short_number(b"!") else { return Ok(None) };
    if !ahead.eat(b'=') {
        return Ok(None);
    }
    let contents = ahead.offset();
    ahead.eat_prefix(b"distinct ");
    if !ahead.eat_prefix(b"!DI") || ahead.word().is_empty() || ahead.peek() != b'(' {
        return Ok(None);
    }
    ahead.skip_flat_parentheses()?;
    let mut next = ahead;
    if next.short_number(b"!").is_none() || next.peek() != b'=' {
        return Ok(None);
    }
    *cursor = ahead;
    Ok(Some(NumberedNode { number, contents }))
}

fn assigned_string<'a>(cursor: &mut Cursor<'a>) -> Result<Bytes<'a>> {
    cursor.expect(b'=')?;
    cursor.string()
}

fn assignment<'a>(cursor: &mut Cursor<'a>) -> Result<Entity<'a>> {
    let at = cursor.offset();
    let name = cursor.name()?;
    cursor.expect(b'=')?;
    rest_of_entity(cursor, name, at, cursor.offset())
}

fn rest_of_entity<'a>(cursor: &mut Cursor<'a>, name: Name<'a>, at: u32, start: u32) -> Result<Entity<'a>> {
    let mut braces = None;
    while !cursor.is_at_end() && !starts_entity(*cursor) {
        match cursor.peek() {
            b'{' => braces = Some(Span { start: cursor.offset(), end: cursor.skip_group()? }),
            b'%' | b'@' | b'!' if is_in_word(cursor.ahead(1)) => {
                cursor.name()?;
            }
            _ => cursor.skip_item()?,
        }
    }
    Ok(Entity { name, at, contents: Span { start, end: cursor.offset() }, braces })
}

fn starts_entity(mut cursor: Cursor) -> bool {
    match cursor.peek() {
        b'!' if matches!(cursor.ahead(1), b'{' | b'"') => false,
        b'%' | b'@' | b'$' | b'!' | b'^' => cursor.name().is_ok() && cursor.peek() == b'=',
        _ => match cursor.word() {
            b"define" | b"declare" | b"attributes" | b"source_filename" | b"uselistorder" | b"uselistorder_bb" => true,
            b"target" | b"module" => cursor.peek().is_ascii_lowercase(),
            _ => false,
        },
    }
}

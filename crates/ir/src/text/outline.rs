//! The first pass over the text: finds where each top-level entity is, without reading it.
//!
//! Afterwards every name is known, so nothing else has to deal with forward references to types or globals.

use super::cursor::{Cursor, Name};
use crate::{Bytes, Result, Span, fail};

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
    /// The number of each metadata node, and the offset of its contents.
    pub(super) metadata: Vec<(u32, u32)>,
    pub(super) named_metadata: Vec<Entity<'a>>,
}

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
        if let Some(kind) = other_kind(text, &[]) {
            fail!(0, "this is {kind}");
        }
        let mut outline = Self { text, ..Self::default() };
        let mut cursor = Cursor::new(text, if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        while !cursor.is_at_end() {
            outline.entity(&mut cursor)?;
        }
        Ok(outline)
    }

    pub fn has_module_assembly(&self) -> bool {
        !self.assembly.is_empty()
    }

    fn entity(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let (at, sigil) = (cursor.offset(), cursor.peek());
        if matches!(sigil, b'%' | b'@' | b'$' | b'!' | b'^') {
            let entity = assignment(cursor)?;
            match (sigil, &entity.name) {
                (b'%', _) => self.types.push(entity),
                (b'@', _) => self.globals.push(entity),
                (b'$', _) => self.comdats.push(entity),
                (b'!', &Name::Number(number)) => self.metadata.push((number, entity.contents.start)),
                (b'!', _) => self.named_metadata.push(entity),
                _ => {}
            }
            return Ok(());
        }
        let assigned_string = |cursor: &mut Cursor<'a>| cursor.expect(b'=').and_then(|()| cursor.string());
        let start = *cursor;
        match cursor.word() {
            b"define" | b"declare" => {
                while cursor.peek() != b'@' {
                    if cursor.is_at_end() || starts_entity(*cursor) {
                        fail!(at, "this function has no name");
                    }
                    cursor.skip_item()?;
                }
                let name = cursor.name()?;
                self.globals.push(rest_of_entity(cursor, name, at, at)?);
            }
            b"attributes" if cursor.peek() == b'#' => self.attribute_groups.push(assignment(cursor)?),
            b"source_filename" => self.source_filename = Some(assigned_string(cursor)?),
            b"target" if cursor.eat_word("triple") => self.triple = Some((assigned_string(cursor)?, at)),
            b"target" if cursor.eat_word("datalayout") => self.data_layout = Some((assigned_string(cursor)?, at)),
            b"module" if cursor.eat_word("asm") => self.assembly.push((cursor.string()?, at)),
            b"uselistorder" | b"uselistorder_bb" => drop(rest_of_entity(cursor, Name::Number(0), at, at)?),
            _ if let Some(kind) = other_kind(self.text, start.rest()) => fail!(at, "this is {kind}"),
            _ => return Err(start.expected("a top-level entity")),
        }
        Ok(())
    }
}

/// What a file is that has been mistaken for IR, given all of it, and the rest from its first fault on.
fn other_kind(text: &[u8], rest: &[u8]) -> Option<&'static str> {
    let starts = |words: &str| words.split(',').any(|word| rest.starts_with(word.as_bytes()));
    let is_c = || {
        starts("#include,#define,#if,#pragma,# ,//,int ,void ,char ,long ,float ,double ,unsigned ,static ,extern ")
            || starts("const ,typedef ,struct ,enum ,union ,class ,template,namespace ,using ,inline ")
            || starts("int\r,int\n,void\r,void\n,main(")
    };
    Some(match text {
        [0x7f, b'E', b'L', b'F', ..] | [0xcf, 0xfa, 0xed, 0xfe, ..] => "an object file or a program, not LLVM IR",
        _ if text.starts_with(b"!<arch>") => "an archive of object files, not LLVM IR",
        _ if starts(".text,.file,.section,.globl") => "assembly, not LLVM IR",
        _ if is_c() => "C or C++ source, not LLVM IR: compile it with `dagr cc`",
        _ => return None,
    })
}

fn assignment<'a>(cursor: &mut Cursor<'a>) -> Result<Entity<'a>> {
    let (at, name) = (cursor.offset(), cursor.name()?);
    cursor.expect(b'=')?;
    rest_of_entity(cursor, name, at, cursor.offset())
}

fn rest_of_entity<'a>(cursor: &mut Cursor<'a>, name: Name<'a>, at: u32, start: u32) -> Result<Entity<'a>> {
    let mut braces = None;
    while !cursor.is_at_end() && !starts_entity(*cursor) {
        match cursor.peek() {
            b'{' => braces = Some(Span { start: cursor.offset(), end: cursor.skip_group()? }),
            b'%' | b'@' | b'!' if super::cursor::is_in_word(cursor.ahead(1)) => drop(cursor.name()?),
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

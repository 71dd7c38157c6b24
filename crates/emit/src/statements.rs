//! Writes inline assembly, in two steps. Each function is printed by itself, with marks around the user's text. Then
//! one pass over the module, in which macros and numbering are known, turns that text into what GNU `as` takes.

use std::fmt::{self, Write};

use dagr_ir::Module;
use dagr_machine::{AsmOperand, AsmPiece, Block, Function, Inst, Opcode, Operand};
use object::Architecture;
use rustc_hash::FxHashSet;

use crate::dialect::{Respeller, with_own_relocation};
use crate::external::ORIGIN;
use crate::{Context, Names, ObjectFormat, Shown};

/// Each mark is a zero byte, which no template has, and one of these.
const MARK: char = '\0';
const BEGIN: &str = "(";
const BEGIN_INTEL: &str = "[";
const UNIQUE: &str = "=";
const END: &str = ")";

pub(crate) fn print(
    format: &ObjectFormat,
    names: &Names,
    function: &Function,
    (block, inst): (Block, Inst),
    out: &mut String,
) -> fmt::Result {
    let statement = function.inline_asm_of(inst).expect("it is one");
    let operands = function.operands_of(inst);
    let edges = function.edges_of(block);
    let label = |edge: usize| match statement.after.is_empty() {
        true => names.block(edges[edge].target).to_string(),
        false => format!("{}_{edge}", names.block(block)),
    };
    let print_pieces = |pieces: &[AsmPiece], is_intel: bool, out: &mut String| {
        pieces.iter().try_for_each(|piece| match *piece {
            AsmPiece::Text(ref text) => out.write_str(text),
            AsmPiece::Unique => write!(out, "{MARK}{UNIQUE}"),
            AsmPiece::Operand(AsmOperand::Edge(edge), _) => out.write_str(&label(edge as usize)),
            AsmPiece::Operand(argument, modifier) => {
                (format.print_argument)(Shown { argument, modifier, operands, is_intel }, names, out)
            }
        })
    };
    writeln!(out, "{ORIGIN}{}", function.debug_values.origin(inst.origin))?;
    print_pieces(&statement.before, false, out)?;
    write!(out, "\t{MARK}{}", if statement.is_intel { BEGIN_INTEL } else { BEGIN })?;
    print_pieces(&statement.pieces, statement.is_intel, out)?;
    writeln!(out, "{MARK}{END}")?;
    print_pieces(&statement.after, false, out)?;
    let jumps = statement.pieces.iter().any(|piece| matches!(piece, AsmPiece::Operand(AsmOperand::Edge(_), _)));
    if statement.after.is_empty() || !jumps {
        return Ok(());
    }
    // Each label has a copy of the last lines.
    for (index, edge) in edges.iter().enumerate() {
        if index > 0 {
            writeln!(out, "{}:", label(index))?;
            print_pieces(&statement.after, false, out)?;
        }
        (format.print)(Opcode::JUMP, &[Operand::Block(edge.target)], names, out)?;
    }
    Ok(())
}

/// A line of a printed function, for people to read.
pub fn without_marks(line: &str) -> String {
    let mut pieces = line.split(MARK);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |whole, piece| whole + if piece.starts_with(UNIQUE) { "%=" } else { "" } + &piece[1..])
}

/// The module's own assembly, and then the printed definitions.
pub(crate) fn finish(context: Context, definitions: &str, out: &mut Vec<u8>) {
    let mut respeller = Respeller::new(context.format.architecture, context.include_dirs);
    for (text, at) in &context.module.assembly {
        out.extend(format!("{ORIGIN}{at}\n").bytes());
        respeller.append(text, out);
        out.push(b'\n');
    }
    if !context.module.assembly.is_empty() {
        respeller.end(out);
    }
    let mut pieces = definitions.split(MARK);
    let mut named = FxHashSet::default();
    if context.format.architecture == Architecture::Aarch64 {
        let texts =
            context.module.assembly.iter().map(|it| &it.0[..]).chain(statements(definitions).map(str::as_bytes));
        named.extend(texts.flat_map(words));
    }
    append_own(pieces.next().unwrap_or_default(), &named, out);
    // The numbers are small, since they often go in numbered labels.
    let mut unique = 0;
    let mut has_unique = false;
    let mut statement = String::new();
    for piece in pieces {
        let (mark, text) = piece.split_at(1);
        match mark {
            END => {
                respeller.append(std::mem::take(&mut statement).as_bytes(), out);
                respeller.end(out);
                append_own(&text[1..], &named, out);
                unique += u32::from(std::mem::take(&mut has_unique));
                continue;
            }
            UNIQUE => {
                has_unique = true;
                statement += &unique.to_string();
            }
            BEGIN_INTEL => respeller.begin_intel(out),
            _ => {}
        }
        statement += text;
    }
}

/// Compiled code needs respelling only where it may refer to a local symbol that the user's text defines.
fn append_own(text: &str, named: &FxHashSet<&[u8]>, out: &mut Vec<u8>) {
    if named.is_empty() {
        return out.extend(text.bytes());
    }
    for line in text.split_inclusive('\n') {
        match with_own_relocation(line) {
            Some((symbol, instruction)) if named.contains(symbol.trim_matches('"').as_bytes()) => {
                out.extend(format!("\t{instruction}\n").bytes())
            }
            _ => out.extend(line.bytes()),
        }
    }
}

/// The user's text in printed functions.
fn statements(printed: &str) -> impl Iterator<Item = &str> {
    printed.split(MARK).skip(1).filter(|piece| !piece.starts_with(END)).map(|piece| &piece[1..])
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'.' | b'$'))
}

/// Whether assembly may give a symbol another value or binding.
fn binds_symbols(text: &[u8]) -> bool {
    const DIRECTIVES: &str =
        ".set .equ .equiv .eqv .symver .weak .weakref .hidden .protected .internal .local .comm .lcomm .include";
    text.contains(&b'=') || words(text).any(|word| DIRECTIVES.split(' ').any(|it| it.as_bytes() == word))
}

/// Whether the module's own assembly may change what its other code means, so that all must be assembled together.
pub fn needs_whole_assembly(module: &Module) -> bool {
    module.assembly.iter().any(|(text, _)| {
        words(text).any(|word| match module.global_named(word) {
            Some(id) => module.globals[id].is_emitted() || binds_symbols(text),
            None => matches!(word, b".symver" | b".weak" | b".weakref" | b".set" | b".equ" | b".include"),
        })
    })
}

/// The same, for the statements of a printed function.
pub fn changes_symbols(module: &Module, function: &str) -> bool {
    let text: Vec<u8> = statements(function).flat_map(|piece| piece.bytes().chain([b'\n'])).collect();
    let is_exported = |word: &[u8]| matches!(word, b".globl" | b".global");
    let globals = || words(&text).filter_map(|word| module.global_named(word));
    binds_symbols(&text) && globals().next().is_some()
        || words(&text).any(is_exported) && globals().any(|id| module.globals[id].is_emitted())
}

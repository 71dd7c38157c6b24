//! The IR printer: writes a module or a function as text. Values and blocks are named by their numbers, unless
//! the builder was given names for them.

mod attributes;
mod calls;
mod globals;
mod instructions;
mod module;
mod operands;

use std::cell::{OnceCell, RefCell};
use std::fmt::Display;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

pub use self::module::ModulePrinter;
use crate::{Block, Body, Convention, Edge, Error, Global, GlobalId, Groups, Module, Type, Value};

/// A line of a function, and the offset of the instruction that it is for.
pub struct Line {
    pub text: String,
    pub at: Option<u32>,
}

/// Prints one global.
struct Printer<'a> {
    module: &'a Module<'a>,
    id: GlobalId,
    body: &'a Body,
    findings: &'a Findings,
}

/// What printing has come across.
#[derive(Default)]
struct Findings {
    named: RefCell<FxHashSet<GlobalId>>,
    /// For the first thing that could not be printed.
    refusal: OnceCell<Error>,
}

fn quoted(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", String::from_iter(bytes.iter().map(escape)))
}

fn local_name(name: &str) -> String {
    let is_plain = name.starts_with(char::is_alphabetic)
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
    if is_plain { name.to_owned() } else { quoted(name.as_bytes()) }
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

fn word_if(holds: bool, word: &str) -> &str {
    if holds { word } else { "" }
}

fn convention(convention: Convention) -> String {
    if convention == Convention::C { String::new() } else { format!("{convention} ") }
}

impl Module<'_> {
    pub fn print_function(&self, id: GlobalId, body: &Body) -> Vec<Line> {
        Printer { module: self, id, body, findings: &Findings::default() }.function()
    }
}

impl Printer<'_> {
    fn ty(&self, ty: Type) -> String {
        self.module.types.display_whole(ty).to_string()
    }

    fn name(&self, id: GlobalId) -> String {
        self.findings.named.borrow_mut().insert(id);
        let Global { name, is_numbered, .. } = &self.module.globals[id];
        let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._$".contains(byte));
        // Without quotes, a name that starts with a digit would be read as a number.
        if is_plain && name[0].is_ascii_digit() == *is_numbered {
            format!("@{}", String::from_utf8_lossy(name))
        } else {
            format!("@{}", quoted(name))
        }
    }

    /// Notes something of which too little has been kept to print it.
    fn cannot_print(&self, what: impl Display) {
        let at = self.module.globals[self.id].at;
        self.findings.refusal.get_or_init(|| Error::unsupported(at, format_args!("printing {what}")));
    }

    /// A block whose address is taken is named after its label, since other definitions know it by that.
    fn block_name(&self, block: Block) -> String {
        match self.body.blocks[block].label {
            Some(label) => format!("label{label}"),
            None if let Some(name) = self.module.local_names(self.id).and_then(|names| names.blocks.get(&block)) => {
                local_name(name)
            }
            None => format!("b{}", block.index()),
        }
    }

    /// A pass may leave garbage in the blocks that it has cut off. A function that is being built has none, and may
    /// not have all its edges yet.
    fn live_blocks(&self) -> Vec<Block> {
        let body = self.body;
        let is_root = |block| block == Block::ENTRY || body.blocks[block].label.is_some() || self.module.is_built();
        let mut is_live: Vec<_> = body.blocks.keys().map(is_root).collect();
        let mut pending: Vec<_> = body.blocks.keys().filter(|&block| is_root(block)).collect();
        while let Some(block) = pending.pop() {
            for edge in body.edges_of(block) {
                if !std::mem::replace(&mut is_live[edge.target.index()], true) {
                    pending.push(edge.target);
                }
            }
        }
        body.blocks.keys().filter(|block| is_live[block.index()]).collect()
    }

    fn function(&self) -> Vec<Line> {
        let body = self.body;
        let blocks = self.live_blocks();
        let incoming = self.incoming_edges(&blocks);
        let mut lines = vec![Line { text: self.function_header(), at: None }];
        for block in blocks {
            lines.push(Line { text: format!("{}:", self.block_name(block)), at: None });
            if block != Block::ENTRY {
                for (index, &phi) in body.params_of(block).iter().enumerate() {
                    lines.push(self.phi(phi, index, incoming.of(block.index())));
                }
            }
            for &value in body.insts_of(block) {
                for text in self.instruction(block, value).lines() {
                    lines.push(Line { text: format!("  {text}"), at: Some(body[value].at) });
                }
            }
        }
        if body.block_count() > 0 {
            lines.push(Line { text: "}".into(), at: None });
        }
        lines
    }

    /// For each block, the edges into it, with their sources.
    fn incoming_edges(&self, blocks: &[Block]) -> Groups<(Block, Edge)> {
        let edges = blocks.iter().flat_map(|&from| self.body.edges_of(from).iter().map(move |&edge| (from, edge)));
        let mut incoming = Groups::default();
        incoming.fill(self.body.block_count(), edges.map(|(from, edge)| (edge.target.index(), (from, edge))));
        incoming
    }

    /// The parameter at `index` of a block with these incoming edges.
    fn phi(&self, phi: Value, index: usize, incoming: &[(Block, Edge)]) -> Line {
        let input = |&(from, edge): &(Block, Edge)| {
            let arg = self.body.args_of(edge).get(index).map_or("poison".into(), |&arg| self.operand(arg));
            format!("[ {arg}, %{} ]", self.block_name(from))
        };
        let inputs = joined(incoming.iter().map(input));
        let text = format!("  {} = phi {} {inputs}", self.operand(phi), self.ty(self.body[phi].ty));
        Line { text, at: Some(self.body[phi].at) }
    }
}

//! The IR printer: writes a module or a function as text. Values and blocks are named by their numbers.

mod instructions;
mod operands;

use cranelift_entity::EntityRef;

use crate::types::ellipsis;
use crate::{
    Block, Body, Convention, Edge, FunctionFlags, Global, GlobalId, GlobalKind, Groups, Linkage, Module,
    ParamAttributes, ParamFlags, Type, Value,
};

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
}

fn quoted(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", String::from_iter(bytes.iter().map(escape)))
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
    /// All of a module that was built. One that was read has lost what dagr has no use for.
    pub fn print(&self) -> String {
        let mut text = String::new();
        let empty = Body::default();
        for id in self.in_order() {
            let printer = Printer { module: self, id, body: self.built_body(id).unwrap_or(&empty) };
            if self.globals[id].function().is_some() {
                for line in printer.function() {
                    text += &line.text;
                    text += "\n";
                }
            } else {
                text += &printer.variable();
            }
            text += "\n";
        }
        text
    }

    pub fn print_function(&self, id: GlobalId, body: &Body) -> Vec<Line> {
        Printer { module: self, id, body }.function()
    }
}

impl Printer<'_> {
    fn ty(&self, ty: Type) -> String {
        self.module.types.display_whole(ty).to_string()
    }

    fn name(&self, id: GlobalId) -> String {
        let Global { name, is_numbered, .. } = &self.module.globals[id];
        let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._$".contains(byte));
        // Without quotes, a name that starts with a digit would be read as a number.
        if is_plain && name[0].is_ascii_digit() == *is_numbered {
            format!("@{}", String::from_utf8_lossy(name))
        } else {
            format!("@{}", quoted(name))
        }
    }

    fn linkage(&self) -> &'static str {
        let global = &self.module.globals[self.id];
        match global.linkage {
            Linkage::External => word_if(global.definition.is_none() && global.function().is_none(), "external "),
            Linkage::Private => "private ",
            Linkage::Internal => "internal ",
            Linkage::AvailableExternally => "available_externally ",
            Linkage::Weak => "weak ",
            Linkage::Common => "common ",
            Linkage::Appending => "appending ",
            Linkage::ExternWeak => "extern_weak ",
        }
    }

    /// Its section and its alignment, each after the separator.
    fn placement(&self, separator: &str) -> String {
        let global = &self.module.globals[self.id];
        let mut text = String::new();
        if let Some(name) = &global.section {
            text += &format!("{separator}section {}", quoted(name));
        }
        if let Some(align) = global.align {
            text += &format!("{separator}align {}", align.bytes());
        }
        text
    }

    fn variable(&self) -> String {
        let global = &self.module.globals[self.id];
        let kind =
            if matches!(global.kind, GlobalKind::Variable { is_constant: true }) { "constant" } else { "global" };
        let contents =
            if global.definition.is_some() { self.typed(self.body.last_value()) } else { self.ty(global.ty) };
        let linkage = self.linkage();
        let tls = word_if(global.tls.is_some(), "thread_local ");
        format!("{} = {linkage}{tls}{kind} {contents}{}\n", self.name(self.id), self.placement(", "))
    }

    /// Each is followed by a space.
    fn attributes(&self, attributes: &ParamAttributes) -> String {
        let has = |flag| attributes.flags.contains(flag);
        let pointee = self.ty(attributes.pointee);
        let mut text = String::from(word_if(has(ParamFlags::ZERO_EXTEND), "zeroext "));
        text += word_if(has(ParamFlags::SIGN_EXTEND), "signext ");
        text += word_if(has(ParamFlags::BY_VALUE), &format!("byval({pointee}) "));
        text + word_if(has(ParamFlags::STRUCT_RETURN), &format!("sret({pointee}) "))
    }

    fn function_header(&self) -> String {
        let global = &self.module.globals[self.id];
        let function = global.function().expect("it is a function");
        let is_defined = global.definition.is_some();
        let (result, params, is_variadic) = self.module.types.signature(global.ty).expect("it is a function");
        let param = |(index, (&ty, attributes))| {
            let name = if is_defined { self.operand(self.body.params_of(Block::ENTRY)[index]) } else { String::new() };
            format!("{} {}{name}", self.ty(ty), self.attributes(attributes)).trim_end().into()
        };
        let mut text = format!(
            "{} {}{}{}{} {}({}{})",
            if is_defined { "define" } else { "declare" },
            self.linkage(),
            convention(function.convention),
            self.attributes(&function.result),
            self.ty(result),
            self.name(self.id),
            joined(params.iter().zip(&self.module.params[function.params.range()]).enumerate().map(param)),
            ellipsis(is_variadic, params),
        );
        for (flag, word) in [
            (FunctionFlags::NO_RETURN, " noreturn"),
            (FunctionFlags::NO_UNWIND, " nounwind"),
            (FunctionFlags::RETURNS_TWICE, " returns_twice"),
            (FunctionFlags::COLD, " cold"),
        ] {
            text += word_if(function.attributes.flags.contains(flag), word);
        }
        text += &self.placement(" ");
        if let Some(routine) = function.personality {
            text += &format!(" personality ptr {}", self.name(routine));
        }
        text + word_if(is_defined, " {")
    }

    fn function(&self) -> Vec<Line> {
        let body = self.body;
        let incoming = self.incoming_edges();
        let mut lines = vec![Line { text: self.function_header(), at: None }];
        for block in body.blocks.keys() {
            lines.push(Line { text: format!("b{}:", block.index()), at: None });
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
    fn incoming_edges(&self) -> Groups<(Block, Edge)> {
        let blocks = (0..self.body.block_count()).map(Block::new);
        let edges = blocks.flat_map(|from| self.body.edges_of(from).iter().map(move |&edge| (from, edge)));
        let mut incoming = Groups::default();
        incoming.fill(self.body.block_count(), edges.map(|(from, edge)| (edge.target.index(), (from, edge))));
        incoming
    }

    /// The parameter at `index` of a block with these incoming edges.
    fn phi(&self, phi: Value, index: usize, incoming: &[(Block, Edge)]) -> Line {
        let input = |&(from, edge): &(Block, Edge)| {
            format!("[ {}, %b{} ]", self.operand(self.body.args_of(edge)[index]), from.index())
        };
        let inputs = joined(incoming.iter().map(input));
        let text = format!("  {} = phi {} {inputs}", self.operand(phi), self.ty(self.body[phi].ty));
        Line { text, at: Some(self.body[phi].at) }
    }
}

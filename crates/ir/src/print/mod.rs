//! Prints IR as text. Values and blocks are named by their numbers.

mod instructions;

use std::fmt::Write;

use cranelift_entity::EntityRef;

use crate::*;

/// A line of a function, and the offset of the instruction that it is for.
pub struct Line {
    pub text: String,
    pub at: Option<u32>,
}

struct Printer<'a> {
    module: &'a Module<'a>,
    id: GlobalId,
    body: &'a Body,
}

pub(crate) fn ellipsis(is_variadic: bool, params: &[Type]) -> &'static str {
    match (is_variadic, params) {
        (false, _) => "",
        (true, []) => "...",
        (true, _) => ", ...",
    }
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

/// A NaN keeps its payload, which a conversion by the processor would change.
fn widened(single: u32) -> u64 {
    match f32::from_bits(single) {
        number if number.is_nan() => u64::from(single >> 31) << 63 | 0x7ff << 52 | u64::from(single << 9) << 20,
        number => f64::from(number).to_bits(),
    }
}

impl Module<'_> {
    /// All of a module that was built. One that was read has lost what dagr has no use for.
    pub fn print(&self) -> String {
        let (mut text, empty) = (String::new(), Body::default());
        for id in self.in_order() {
            let printer = Printer { module: self, id, body: self.built_body(id).unwrap_or(&empty) };
            match self.globals[id].function() {
                Some(_) => printer.function().iter().for_each(|line| text += &format!("{}\n", line.text)),
                None => text += &printer.variable(),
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
        match is_plain && name[0].is_ascii_digit() == *is_numbered {
            true => format!("@{}", String::from_utf8_lossy(name)),
            false => format!("@{}", quoted(name)),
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
        let section = global.section.as_ref().map(|name| format!("{separator}section {}", quoted(name)));
        section.into_iter().chain(global.align.map(|align| format!("{separator}align {}", align.bytes()))).collect()
    }

    fn variable(&self) -> String {
        let global = &self.module.globals[self.id];
        let kind =
            if matches!(global.kind, GlobalKind::Variable { is_constant: true }) { "constant" } else { "global" };
        let contents = global.definition.map_or_else(|| self.ty(global.ty), |_| self.typed(self.body.last_value()));
        let (linkage, tls) = (self.linkage(), word_if(global.tls.is_some(), "thread_local "));
        format!("{} = {linkage}{tls}{kind} {contents}{}\n", self.name(self.id), self.placement(", "))
    }

    /// Each is followed by a space.
    fn attributes(&self, attributes: &ParamAttributes) -> String {
        let (has, pointee) = (|flag| attributes.flags.contains(flag), self.ty(attributes.pointee));
        let mut text = String::from(word_if(has(ParamFlags::ZERO_EXTEND), "zeroext "));
        text += word_if(has(ParamFlags::SIGN_EXTEND), "signext ");
        text += word_if(has(ParamFlags::BY_VALUE), &format!("byval({pointee}) "));
        text + word_if(has(ParamFlags::STRUCT_RETURN), &format!("sret({pointee}) "))
    }

    fn heading(&self) -> String {
        let global = &self.module.globals[self.id];
        let (function, is_defined) = (global.function().expect("it is one"), global.definition.is_some());
        let (result, params, is_variadic) = self.module.types.signature(global.ty).expect("it is a function");
        let param = |(index, (&ty, attributes))| {
            let name = is_defined.then(|| self.operand(self.body.params_of(Block::ENTRY)[index]));
            format!("{} {}{}", self.ty(ty), self.attributes(attributes), name.unwrap_or_default()).trim_end().into()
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
        text.extend(function.personality.map(|routine| format!(" personality ptr {}", self.name(routine))));
        text + word_if(is_defined, " {")
    }

    fn function(&self) -> Vec<Line> {
        let (body, plain) = (self.body, |text| Line { text, at: None });
        let (mut lines, mut incoming) = (vec![plain(self.heading())], Groups::default());
        let edges = (0..body.block_count()).map(Block::new);
        let edges = edges.flat_map(|from| body.edges_of(from).iter().map(move |&it| (it.target.index(), (from, it))));
        incoming.fill(body.block_count(), edges);
        for block in body.blocks.keys() {
            lines.push(plain(format!("b{}:", block.index())));
            for (index, &phi) in body.params_of(block).iter().enumerate().filter(|_| block != Block::ENTRY) {
                let input = |&(from, edge): &(Block, Edge)| {
                    format!("[ {}, %b{} ]", self.operand(body.args_of(edge)[index]), from.index())
                };
                let inputs = joined(incoming.of(block.index()).iter().map(input));
                let text = format!("  {} = phi {} {inputs}", self.operand(phi), self.ty(body[phi].ty));
                lines.push(Line { text, at: Some(body[phi].at) });
            }
            for &value in body.insts_of(block) {
                let text = self.instruction(block, value);
                lines.extend(text.lines().map(|text| Line { text: format!("  {text}"), at: Some(body[value].at) }));
            }
        }
        lines.extend((body.block_count() > 0).then(|| plain("}".into())));
        lines
    }

    fn typed(&self, value: Value) -> String {
        format!("{} {}", self.ty(self.body[value].ty), self.operand(value))
    }

    fn all_typed(&self, values: &[Value]) -> String {
        joined(values.iter().map(|&value| self.typed(value)))
    }

    fn operand(&self, value: Value) -> String {
        let (body, Inst { op, ty, .. }) = (self.body, self.body[value]);
        let (operands, word) = (body.operands_of(value), |index| body.word_of(value, index).unwrap_or(0));
        match (op, ty.kind()) {
            _ if !body.is_constant(value) => format!("%v{}", value.index()),
            (Op::Int(number), _) if ty == Type::I1 => (number != 0).to_string(),
            (Op::Int(number), _) => number.to_string(),
            (Op::Float(bits), Kind::Half) => format!("0xH{bits:04X}"),
            (Op::Float(bits), Kind::BFloat) => format!("0xR{bits:04X}"),
            (Op::Float(bits), Kind::Float) => format!("0x{:016X}", widened(bits as u32)),
            (Op::Float(bits), _) => format!("0x{bits:016X}"),
            (Op::Words(_), Kind::X86Fp80) => format!("0xK{:04X}{:016X}", word(1), word(0)),
            (Op::Words(_), Kind::Fp128) => format!("0xL{:016X}{:016X}", word(0), word(1)),
            (Op::Words(_), Kind::PpcFp128) => format!("0xM{:016X}{:016X}", word(0), word(1)),
            (Op::Words(words), _) => (0..words.len()).rev().fold("u0x".into(), |mut text, index| {
                let spare = (64 * (index as u32 + 1)).saturating_sub(ty.bits());
                write!(text, "{:016X}", word(index) << spare >> spare).expect("strings grow");
                text
            }),
            (Op::Bytes(bytes), _) => format!("c{}", quoted(&body.bytes[bytes.range()])),
            (Op::Zero, Kind::Pointer) if !ty.is_vector() => "null".into(),
            (Op::Zero, _) => "zeroinitializer".into(),
            (Op::Global(id), _) => self.name(id),
            (Op::BlockAddress(label), _) => {
                let block = body.blocks.values().position(|block| block.label == Some(label)).unwrap_or_default();
                format!("blockaddress({}, %b{block})", self.name(self.module.label_owners[label as usize]))
            }
            (Op::Aggregate, _) => match self.module.types.compound(ty) {
                Some(Compound::Struct { packed: false, .. }) => format!("{{ {} }}", self.all_typed(operands)),
                Some(Compound::Struct { .. }) => format!("<{{ {} }}>", self.all_typed(operands)),
                Some(_) => format!("[{}]", self.all_typed(operands)),
                None => format!("<{}>", self.all_typed(operands)),
            },
            (Op::Splat, _) => format!("splat ({})", self.all_typed(operands)),
            (Op::Assembly(index), _) => {
                let Assembly { template, constraints, .. } = body.assembly[index as usize];
                let [template, constraints] = [template, constraints].map(|text| quoted(&body.bytes[text.range()]));
                format!("asm sideeffect {template}, {constraints}")
            }
            (Op::Address(offset), _) => {
                let index_type = self.ty(self.module.types.data_layout.index_type());
                format!("getelementptr (i8, {}, {index_type} {offset})", self.typed(operands[0]))
            }
            (Op::Cast(cast), _) => format!("{} ({} to {})", cast.word(), self.typed(operands[0]), self.ty(ty)),
            (Op::Binary(binary), _) => format!("{} ({})", binary.word(), self.all_typed(operands)),
            _ => "undef".into(),
        }
    }
}

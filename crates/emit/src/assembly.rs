//! Writes assembly for GNU `as`.

use std::fmt::{self, Write};

use dagr_ir::{Global, GlobalId, GlobalKind, Linkage, Module, Result, Visibility, refuse};
use dagr_machine::{Function, Layout, Opcode, Operand, Symbol, Unwind};

use crate::names::{is_printable, quoted, symbol_name};
use crate::sections::{Kind, Section, function_align, needs_unwind_table, variable_align};
use crate::{Address, Data, Definition, Format, Names, Options};

struct Printer<'a> {
    names: Names<'a>,
    out: &'a mut String,
}

/// One finished function, with its directives.
pub fn print_function(format: &Format, module: &Module, id: GlobalId, function: &Function, layout: &Layout) -> String {
    let mut out = String::new();
    // No instruction is more than six words, with its share of jumps and padding.
    let has_long_branches =
        24 * layout.order.iter().map(|it| function.insts_of(it.0).len() + 1).sum::<usize>() > i16::MAX as usize;
    Printer { names: Names { module, function: id, has_long_branches }, out: &mut out }
        .function(format, function, layout)
        .expect("strings grow");
    out
}

/// `definitions` has an entry for each global.
pub fn write_assembly(
    format: &Format,
    module: &Module,
    definitions: &[Definition<String>],
    options: Options,
) -> Result<String> {
    let mut out = format.preamble.to_owned();
    if let Some(name) = module.source_filename.as_ref().filter(|name| !name.contains(&0)) {
        out += &format!("\t.file {}\n", string(name));
    }
    for ((id, global), definition) in module.globals.iter().zip(definitions) {
        let comdat = global.comdat.map(|comdat| &module.comdats[comdat as usize].name);
        if ![Some(&symbol_name(global)), global.section.as_ref(), comdat]
            .into_iter()
            .flatten()
            .all(|name| is_printable(name))
        {
            refuse!(
                global.at,
                "in assembly, a name that is not UTF-8, or that has a control character or one of `\"\\,;@`,"
            );
        }
        Printer { names: Names { module, function: id, has_long_branches: false }, out: &mut out }
            .definition(global, definition, options)
            .expect("strings grow");
    }
    Ok(out + "\t.section .note.GNU-stack,\"\",@progbits\n")
}

fn string(bytes: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        out.write_char('"')?;
        bytes.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => out.write_char(byte.into()),
            _ => write!(out, "\\{byte:03o}"),
        })?;
        out.write_char('"')
    })
}

impl Printer<'_> {
    fn own_name(&self) -> String {
        self.names.symbol(Symbol::Global(self.names.function.as_u32())).to_string()
    }

    fn section(&mut self, section: &Section, align: u64) -> fmt::Result {
        let (flags, kind) = match section.kind {
            Kind::Code => ("ax", "progbits"),
            Kind::ReadOnly => ("a", "progbits"),
            Kind::Strings => ("aMS", "progbits,1"),
            Kind::Data => ("aw", "progbits"),
            Kind::Zeros => ("aw", "nobits"),
            Kind::ThreadData => ("awT", "progbits"),
            Kind::ThreadZeros => ("awT", "nobits"),
            Kind::Constructors => ("aw", "init_array"),
            Kind::Destructors => ("aw", "fini_array"),
        };
        write!(self.out, "\t.section {},\"{flags}", quoted(&section.name))?;
        match section.group {
            Some(group) => {
                writeln!(self.out, "G\",@{kind},{},comdat", quoted(&self.names.module.comdats[group as usize].name))?
            }
            None => writeln!(self.out, "\",@{kind}")?,
        }
        if align > 1 { writeln!(self.out, "\t.balign {align}") } else { Ok(()) }
    }

    /// The directives for binding and visibility, and for the type if there is one.
    fn declare(&mut self, global: &Global, kind: Option<&str>) -> fmt::Result {
        let name = self.own_name();
        match global.linkage {
            Linkage::Weak | Linkage::ExternWeak => writeln!(self.out, "\t.weak {name}")?,
            Linkage::External if global.is_emitted() => writeln!(self.out, "\t.globl {name}")?,
            _ => {}
        }
        match global.visibility {
            Visibility::Hidden => writeln!(self.out, "\t.hidden {name}")?,
            Visibility::Protected => writeln!(self.out, "\t.protected {name}")?,
            Visibility::Default => {}
        }
        kind.map_or(Ok(()), |kind| writeln!(self.out, "\t.type {name},@{kind}"))
    }

    fn definition(&mut self, global: &Global, definition: &Definition<String>, options: Options) -> fmt::Result {
        let (module, name) = (self.names.module, self.own_name());
        match definition {
            Definition::None if global.definition.is_some() => Ok(()),
            Definition::None => self.declare(global, None),
            Definition::Function(text) => self.out.write_str(text),
            Definition::Variable(data) if global.linkage == Linkage::Common && global.tls.is_none() => {
                self.declare(global, Some("object"))?;
                writeln!(self.out, "\t.comm {name},{},{}", data.size.max(1), variable_align(module, global))
            }
            Definition::Variable(data) => {
                self.section(&Section::of_variable(module, global, data, options), variable_align(module, global))?;
                self.declare(global, Some("object"))?;
                writeln!(self.out, "\t.size {name},{}\n{name}:", data.size)?;
                self.data(data)
            }
            Definition::Alias(address) => {
                let is_function = module.types.signature(global.ty).is_some();
                let kind = if let GlobalKind::IFunc = global.kind {
                    "gnu_indirect_function"
                } else if is_function {
                    "function"
                } else {
                    "object"
                };
                self.declare(global, Some(kind))?;
                writeln!(self.out, "\t.set {name},{}", self.address(*address))
            }
            Definition::Initializers(entries) => entries.iter().try_for_each(|&(priority, address)| {
                self.section(&Section::of_initializer(global, priority), 8)?;
                writeln!(self.out, "\t.8byte {}", self.address(address))
            }),
        }
    }

    fn address(&self, address: Address) -> String {
        let [plus, minus] = [("", address.plus), ("-", address.minus)].map(|(sign, symbol)| {
            symbol.map(|symbol| format!("{sign}{}", self.names.symbol(symbol))).unwrap_or_default()
        });
        if address.offset == 0 { plus + &minus } else { format!("{plus}{minus}{:+}", address.offset) }
    }

    fn bytes(&mut self, bytes: &[u8]) -> fmt::Result {
        bytes.chunks(64).try_for_each(|line| writeln!(self.out, "\t.ascii {}", string(line)))
    }

    fn data(&mut self, data: &Data) -> fmt::Result {
        let mut done = 0;
        for relocation in &data.relocations {
            self.bytes(&data.bytes[done..relocation.offset as usize])?;
            let directive = ["byte", "2byte", "4byte", "8byte"][relocation.size.ilog2() as usize];
            writeln!(self.out, "\t.{directive} {}", self.address(relocation.address))?;
            done = relocation.offset as usize + usize::from(relocation.size);
        }
        self.bytes(&data.bytes[done..])?;
        match data.size.max(1) - data.bytes.len() as u64 {
            0 => Ok(()),
            zeros => writeln!(self.out, "\t.zero {zeros}"),
        }
    }

    fn function(&mut self, format: &Format, function: &Function, layout: &Layout) -> fmt::Result {
        let (module, id, name) = (self.names.module, self.names.function, self.own_name());
        let (global, has_table) = (&module.globals[id], needs_unwind_table(&module.globals[id]));
        self.section(&Section::of_function(module, global), function_align(format, global))?;
        self.declare(global, Some("function"))?;
        writeln!(self.out, "{name}:{}", if has_table { "\n\t.cfi_startproc" } else { "" })?;
        // A block that cannot be reached is gone, but its address may still be stored somewhere.
        for (label, _) in (0..).zip(module.label_owners()).filter(|owner| owner.1 == id) {
            if function.blocks.values().all(|block| block.place.label != Some(label)) {
                writeln!(self.out, "{}:", self.names.symbol(Symbol::Label(label)))?;
            }
        }
        for (position, &(block, is_aligned)) in layout.order.iter().enumerate() {
            if is_aligned {
                writeln!(self.out, "\t.balign {}", format.loop_align)?;
            }
            if let Some(label) = function.blocks[block].place.label {
                writeln!(self.out, "{}:", self.names.symbol(Symbol::Label(label)))?;
            }
            if position > 0 {
                writeln!(self.out, "{}:", self.names.block(block))?;
            }
            for &inst in function.insts_of(block) {
                match (inst.opcode, function.operands_of(inst)) {
                    (Opcode::UNWIND, &[Operand::Imm(index)]) if has_table => {
                        self.unwind(function.unwind[index as usize])?
                    }
                    (opcode, operands) => (format.print)(opcode, operands, &self.names, self.out)?,
                }
            }
            if let Some(target) = function.blocks[block].jump {
                (format.print)(Opcode::JUMP, &[Operand::Block(target)], &self.names, self.out)?;
            }
        }
        writeln!(self.out, "{}\t.size {name},.-{name}", if has_table { "\t.cfi_endproc\n" } else { "" })?;
        self.tables(global, function)
    }

    fn tables(&mut self, global: &Global, function: &Function) -> fmt::Result {
        for (index, table) in (0..).zip(&function.jump_tables) {
            self.section(&Section::of_tables(self.names.module, global), 4)?;
            let start = self.names.symbol(Symbol::JumpTable(index));
            writeln!(self.out, "{start}:")?;
            for &edge in &function.table_entries[table.entries.range()] {
                writeln!(
                    self.out,
                    "\t.4byte {}-{start}",
                    self.names.block(function.edges_of(table.block)[edge as usize].target)
                )?;
            }
        }
        for (index, bytes) in (0..).zip(function.constants.iter()) {
            self.section(&Section::of_constants(), bytes.len() as u64)?;
            writeln!(self.out, "{}:", self.names.symbol(Symbol::Constant(index)))?;
            self.bytes(bytes)?;
        }
        Ok(())
    }

    fn unwind(&mut self, change: Unwind) -> fmt::Result {
        match change {
            Unwind::Frame { register, offset } => writeln!(self.out, "\t.cfi_def_cfa {register}, {offset}"),
            Unwind::FrameOffset(offset) => writeln!(self.out, "\t.cfi_def_cfa_offset {offset}"),
            Unwind::Saved { register, offset } => writeln!(self.out, "\t.cfi_offset {register}, {offset}"),
            Unwind::Restored { register } => writeln!(self.out, "\t.cfi_restore {register}"),
            Unwind::Remember => writeln!(self.out, "\t.cfi_remember_state"),
            Unwind::Recall => writeln!(self.out, "\t.cfi_restore_state"),
        }
    }
}

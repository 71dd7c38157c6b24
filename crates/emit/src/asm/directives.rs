//! Writes the assembler's directives for sections, symbols and data.

use std::fmt::{self, Display, Write};

use dagr_ir::{Global, GlobalId, Linkage, Visibility};
use dagr_machine::{Address, Data, Reference, Symbol, Via};
use object::elf;
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::names::Names;
use crate::quoting::{escaped, is_unquotable, quoted};
use crate::sections::{LinkOrder, Section, SectionKind};
use crate::symbols::symbol_name;

const BYTES_PER_LINE: usize = 64;

/// What tells apart two sections of the same name: the kind, and whether there is a link order.
pub(super) type SectionVariant = (SectionKind, bool);

pub(super) struct Printer<'a> {
    pub context: Context<'a>,
    /// Its `function` is the global that is being defined.
    pub names: Names<'a>,
    pub out: &'a mut String,
    /// The variants that each section with a name of the user's has had so far.
    pub section_variants: FxHashMap<Vec<u8>, Vec<SectionVariant>>,
}

impl<'a> Printer<'a> {
    pub fn new(context: Context<'a>, global: GlobalId, out: &'a mut String) -> Self {
        let mut names = context.format.names(context.module, global);
        names.uses_local_aliases = context.options.may_be_shared;
        Self { context, names, out, section_variants: FxHashMap::default() }
    }

    pub fn switch_section(&mut self, section: &Section, align: u64) -> fmt::Result {
        let mut flags = self.flag_letters(section.kind.flags());
        let mut operands = type_name(section.kind.sh_type());
        if let Some(size) = section.kind.entry_size() {
            write!(operands, ",{size}")?;
        }
        if section.is_retained {
            flags.push('R');
        }
        if let Some(link_order) = section.link_order {
            flags.push('o');
            match link_order {
                LinkOrder::Global(id) => write!(operands, ",{}", self.names.label(id))?,
                LinkOrder::Section(_) | LinkOrder::Unlinked => operands.push_str(",0"),
            }
        }
        if let Some(group) = section.group {
            let comdat = &self.context.module.comdats[group as usize];
            flags.push('G');
            write!(operands, ",{}", escaped(&comdat.name))?;
            if comdat.deduplicates {
                operands.push_str(",comdat");
            }
        }
        // The assembler lets one name have two kinds only if they are numbered.
        if let Some(variants) = self.section_variants.get(&section.name[..])
            && let Some(number @ 1..) = variants.iter().position(|&known| known == variant_of(section))
        {
            write!(operands, ",unique,{number}")?;
        }
        writeln!(self.out, "\t.section {},\"{flags}\",@{operands}", escaped(&section.name))?;
        if align > 1 {
            writeln!(self.out, "\t.balign {align}")?;
        }
        Ok(())
    }

    fn flag_letters(&self, flags: u32) -> String {
        let letters = [
            (elf::SHF_ALLOC, 'a'),
            (elf::SHF_WRITE, 'w'),
            (elf::SHF_EXECINSTR, 'x'),
            (elf::SHF_TLS, 'T'),
            (elf::SHF_MERGE, 'M'),
            (elf::SHF_STRINGS, 'S'),
            (elf::SHF_EXCLUDE, 'e'),
            (self.context.format.large_section_flag, 'l'),
        ];
        letters.into_iter().filter(|(flag, _)| flags & flag != 0).map(|(_, letter)| letter).collect()
    }

    /// The directives for binding and visibility, and for a definition's type.
    pub fn declare(&mut self, global: &Global, symbol_type: Option<&str>) -> fmt::Result {
        let label = self.names.own();
        let name = symbol_name(global);
        if !is_unquotable(&name) {
            if global.linkage == Linkage::External && global.is_emitted() {
                writeln!(self.out, "\t.globl {label}")?;
            }
            for directive in weakness_and_visibility(global) {
                writeln!(self.out, "\t{directive} {label}")?;
            }
        } else if symbol_type.is_some() {
            writeln!(self.out, "\t.set {},{label}", escaped(&name))?;
        }
        if let Some(symbol_type) = symbol_type {
            writeln!(self.out, "\t.type {label},@{symbol_type}")?;
        }
        Ok(())
    }

    /// Comes after the definition, so that the alias takes on the flags of its symbol.
    pub fn define_local_alias(&mut self) -> fmt::Result {
        if let Some(alias) = self.names.local_alias(self.names.function) {
            writeln!(self.out, "\t.set {alias},{}", self.names.own())?;
        }
        Ok(())
    }

    /// Defines a word that holds a symbol's address.
    pub fn define_pointer(&mut self, label: &str, to: Symbol) -> fmt::Result {
        let size = self.context.pointer_bytes();
        self.switch_section(&Section::of_pointers(), size.into())?;
        writeln!(self.out, "{label}:")?;
        let target = self.names.symbol(to).to_string();
        self.value(size, target)
    }

    /// A field of 1, 2, 4 or 8 bytes, which need not be aligned.
    pub fn value(&mut self, size: u8, expression: impl Display) -> fmt::Result {
        match size {
            1 => writeln!(self.out, "\t.byte {expression}"),
            _ => writeln!(self.out, "\t.{size}byte {expression}"),
        }
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> fmt::Result {
        for line in bytes.chunks(BYTES_PER_LINE) {
            writeln!(self.out, "\t.ascii {}", quoted(line))?;
        }
        Ok(())
    }

    /// Its bytes and its relocations, without the zeros that follow.
    pub fn data(&mut self, data: &Data) -> fmt::Result {
        let mut done = 0;
        for relocation in &data.relocations {
            let offset = relocation.offset as usize;
            self.bytes(&data.bytes[done..offset])?;
            self.value(relocation.size, self.expression(relocation.address))?;
            done = offset + usize::from(relocation.size);
        }
        self.bytes(&data.bytes[done..])
    }

    pub fn expression(&self, address: Address) -> String {
        // The dynamic linker can fill in an address, but not a distance, which must therefore use a local alias.
        let via = if address.minus.is_some() { Via::Direct } else { Via::Got };
        let mut text = String::new();
        if let Some(symbol) = address.plus {
            text += &self.names.target(Reference::new(symbol, via)).to_string();
        }
        if let Some(symbol) = address.minus {
            text += &format!("-{}", self.names.target(Reference::new(symbol, via)));
        }
        if address.offset != 0 || address.is_number() {
            text += &format!("{:+}", address.offset);
        }
        text
    }
}

pub(super) fn variant_of(section: &Section) -> SectionVariant {
    (section.kind, section.link_order.is_some())
}

fn type_name(sh_type: u32) -> String {
    let name = match sh_type {
        elf::SHT_PROGBITS => "progbits",
        elf::SHT_NOBITS => "nobits",
        elf::SHT_NOTE => "note",
        elf::SHT_INIT_ARRAY => "init_array",
        elf::SHT_FINI_ARRAY => "fini_array",
        elf::SHT_PREINIT_ARRAY => "preinit_array",
        _ => return format!("{sh_type:#x}"),
    };
    name.to_owned()
}

/// The directives that a global's symbol needs, other than `.globl`.
pub(super) fn weakness_and_visibility(global: &Global) -> impl Iterator<Item = &'static str> {
    let weakness = match global.linkage {
        Linkage::Weak | Linkage::ExternWeak => Some(".weak"),
        _ => None,
    };
    let visibility = match global.visibility {
        Visibility::Hidden => Some(".hidden"),
        Visibility::Protected => Some(".protected"),
        Visibility::Default => None,
    };
    weakness.into_iter().chain(visibility)
}

/// The label of the word that holds the address of a personality routine.
pub(super) fn personality_label(routine: GlobalId) -> String {
    format!(".LP{}", routine.as_u32())
}

//! Writes assembly for GNU `as`.

use std::fmt::{self, Write};

use dagr_debug::{Fixup, FixupTarget};
use dagr_ir::{Global, GlobalId, Linkage, Result};
use dagr_machine::{AsmPiece, Block, Cfi, Function, Layout, Opcode, Operand, PlacedBlock, Reference, Symbol, Via};
use object::elf;
use rustc_hash::FxHashMap;

use crate::aliases::symbol_type;
use crate::exceptions::{DISTANCE, HEADER, SITE_ENCODING, THROUGH_POINTER};
use crate::external::ORIGIN;
use crate::names::{escaped, introduce_odd, is_odd, symbol_name, weakness_and_visibility};
use crate::sections::{
    Kind, LinkOrder, Section, function_align, needs_unwind_table, personality, stored_size, variable_align,
};
use crate::{Address, Context, Data, DebugFunctions, Definition, Names, ObjectFormat, debug_text, notes, statements};

struct Printer<'a> {
    context: Context<'a>,
    names: Names<'a>,
    out: &'a mut String,
    /// The landing pad and the action of each invoke so far.
    call_sites: Vec<(Block, u32)>,
    offsets: Vec<u32>,
    /// The kinds that each section with a name of the user's has had so far, each with whether it has a link order.
    kinds: FxHashMap<Vec<u8>, Vec<(Kind, bool)>>,
}

impl<'a> Printer<'a> {
    fn new(context: Context<'a>, function: GlobalId, out: &'a mut String) -> Self {
        let names =
            Names { module: context.module, function, max_bytes: 0, uses_local_aliases: context.options.may_be_shared };
        Self { context, names, out, call_sites: Vec::new(), offsets: Vec::new(), kinds: FxHashMap::default() }
    }
}

/// One finished function, with its directives, and where in that text each of its steps starts and the last one ends.
pub fn print_function(context: Context, id: GlobalId, function: &Function, layout: &Layout) -> (String, Vec<u32>) {
    let mut out = String::new();
    // No instruction is more than eight words, with its share of jumps and padding. Inline assembly may be any size.
    let mut printer = Printer::new(context, id, &mut out);
    let is_unbounded =
        |piece: &AsmPiece| matches!(piece, AsmPiece::Text(text) if text.len() > 200 || text.contains('.'));
    printer.names.max_bytes = match function.inline_asms.iter().flat_map(|it| &it.pieces).any(is_unbounded) {
        true => u32::MAX as usize,
        false => 32 * layout.blocks().map(|block| function.insts_of(block).len() + 1).sum::<usize>(),
    };
    printer.function(context.format, function, layout).expect("strings grow");
    let offsets = printer.offsets;
    (out, offsets)
}

/// `definitions` has an entry for each global.
pub fn write_assembly(
    context: Context,
    definitions: &[Definition<String>],
    routines: &mut DebugFunctions,
    is_for_user: bool,
) -> Result<Vec<u8>> {
    let (module, mut out) = (context.module, String::new());
    if let Some(name) = module.source_filename.as_ref().filter(|name| !name.contains(&0)) {
        out += &format!("\t.file {}\n", string(name));
    }
    let dwarf = context.dwarf(routines, true)?;
    out += &debug_text::declare_files(&dwarf.files);
    let mut routines = routines.iter_mut().peekable();
    let mut printer = Printer::new(context, GlobalId::from_u32(0), &mut out);
    let functions = module.globals.values().filter(|it| it.function().is_some() && it.is_emitted());
    printer.kinds.extend(functions.filter_map(|it| Some((it.section.as_deref()?.to_vec(), vec![(Kind::Code, false)]))));
    for id in module.in_order() {
        printer.names.function = id;
        match (&definitions[id.as_u32() as usize], routines.next_if(|it| it.0 == id)) {
            (Definition::Function(text), Some((_, routine))) => {
                debug_text::annotate(id, text, routine, Some(&dwarf.files), printer.out)
            }
            _ => printer.definition(id, definitions).expect("strings grow"),
        }
    }
    printer.notes(&dwarf.sections).expect("strings grow");
    complete(context, &out, is_for_user)
}

/// Adds what every file needs around the definitions. One that is for the user gets no flags for the assembler.
pub(crate) fn complete(context: Context, definitions: &str, is_for_user: bool) -> Result<Vec<u8>> {
    let Context { format, module, .. } = context;
    let mut end = String::new();
    let personalities: std::collections::BTreeSet<_> =
        module.globals.values().filter(|it| it.is_emitted()).filter_map(personality).collect();
    for id in personalities.into_iter().filter(|id| definitions.contains(&format!(", .LP{}\n", id.as_u32()))) {
        Printer::new(context, id, &mut end)
            .pointer(&format!(".LP{}", id.as_u32()), Symbol::Global(id.as_u32()))
            .expect("strings grow");
    }
    for (id, _) in module.globals.iter().filter(|(_, global)| matches!(global.kind, dagr_ir::GlobalKind::IFunc)) {
        let mut printer = Printer::new(context, id, &mut end);
        let label = printer.names.symbol(Symbol::Pointer(id.as_u32())).to_string();
        if definitions.contains(&label) {
            printer.pointer(&label, Symbol::Global(id.as_u32())).expect("strings grow");
        }
    }
    let text = [definitions, &end, "\t.section .note.GNU-stack,\"\",@progbits\n"].concat();
    let mut out = introduce_odd(module, &text)?;
    out.extend(format.preamble.bytes());
    if is_for_user {
        let has_assembly = !module.assembly.is_empty() || text.contains(ORIGIN);
        out.extend(format.instruction_sets[usize::from(has_assembly)].bytes());
    }
    statements::finish(context, &text, &mut out);
    Ok(out)
}

pub(crate) fn string(bytes: &[u8]) -> impl fmt::Display {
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
        self.names.own().to_string()
    }

    fn section(&mut self, section: &Section, align: u64) -> fmt::Result {
        use object::elf::*;
        let (kind, flags) = section.kind.type_and_flags();
        let far_flag = self.context.format.far_flag;
        let letters = [SHF_ALLOC, SHF_WRITE, SHF_EXECINSTR, SHF_TLS, SHF_MERGE, SHF_STRINGS, SHF_EXCLUDE, far_flag];
        let mut flags: String =
            letters.into_iter().zip("awxTMSel".chars()).filter(|it| flags & it.0 != 0).map(|it| it.1).collect();
        let mut operands = match kind {
            SHT_PROGBITS => "progbits".into(),
            SHT_NOBITS => "nobits".into(),
            SHT_NOTE => "note".into(),
            SHT_INIT_ARRAY => "init_array".into(),
            SHT_FINI_ARRAY => "fini_array".into(),
            SHT_PREINIT_ARRAY => "preinit_array".into(),
            _ => format!("{kind:#x}"),
        };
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
                _ => operands.push_str(",0"),
            }
        }
        if let Some(group) = section.group {
            let comdat = &self.names.module.comdats[group as usize];
            flags.push('G');
            write!(operands, ",{}{}", escaped(&comdat.name), if comdat.deduplicates { ",comdat" } else { "" })?;
        }
        write!(self.out, "\t.section {},\"{flags}\",@{operands}", escaped(&section.name))?;
        // The assembler lets one name have two kinds only if they are numbered.
        let own = (section.kind, section.link_order.is_some());
        match self.kinds.get(&section.name[..]).and_then(|kinds| kinds.iter().position(|&it| it == own)) {
            None | Some(0) => writeln!(self.out)?,
            Some(number) => writeln!(self.out, ",unique,{number}")?,
        }
        if align > 1 { writeln!(self.out, "\t.balign {align}") } else { Ok(()) }
    }

    /// The directives for binding and visibility, and for the type if there is one.
    fn declare(&mut self, global: &Global, kind: Option<&str>) -> fmt::Result {
        let (name, real) = (self.own_name(), symbol_name(global));
        if !is_odd(&real) {
            if global.linkage == Linkage::External && global.is_emitted() {
                writeln!(self.out, "\t.globl {name}")?;
            }
            weakness_and_visibility(global).try_for_each(|directive| writeln!(self.out, "\t{directive} {name}"))?;
        } else if kind.is_some() {
            writeln!(self.out, "\t.set {},{name}", escaped(&real))?;
        }
        kind.map_or(Ok(()), |kind| writeln!(self.out, "\t.type {name},@{kind}"))
    }

    /// Comes after the definition, so that the alias takes on the flags of its symbol.
    fn define_local_alias(&mut self) -> fmt::Result {
        match self.names.local_alias(self.names.function) {
            Some(alias) => writeln!(self.out, "\t.set {alias},{}", self.names.own()),
            None => Ok(()),
        }
    }

    fn definition(&mut self, id: GlobalId, definitions: &[Definition<String>]) -> fmt::Result {
        let (module, name) = (self.names.module, self.own_name());
        let global = &module.globals[id];
        match &definitions[id.as_u32() as usize] {
            Definition::None if global.definition.is_some() => Ok(()),
            Definition::None => self.declare(global, None),
            Definition::Function(text) | Definition::Assembly(text) => self.out.write_str(text),
            Definition::Variable(data) if global.linkage == Linkage::Common && global.tls.is_none() => {
                let (name, align) = (symbol_name(global), variable_align(module, global));
                self.declare(global, None)?;
                writeln!(self.out, "\t.comm {},{},{align}", escaped(&name), data.size.max(1))
            }
            Definition::Variable(data) => {
                let section = Section::of_variable(self.context, global, data);
                if let Some(name) = &global.section {
                    let kinds = self.kinds.entry(name.to_vec()).or_default();
                    let own = (section.kind, section.link_order.is_some());
                    if !kinds.contains(&own) {
                        kinds.push(own);
                    }
                }
                self.section(
                    &section,
                    variable_align(module, global).max(section.kind.entry_size().unwrap_or(1).into()),
                )?;
                self.declare(global, Some("object"))?;
                writeln!(self.out, "\t.size {name},{}\n{name}:", data.size)?;
                self.data(data, stored_size(global, data))?;
                self.define_local_alias()
            }
            Definition::Alias(address) => {
                let kind = match symbol_type(module, definitions, id) {
                    elf::STT_GNU_IFUNC => "gnu_indirect_function",
                    elf::STT_FUNC => "function",
                    _ => "object",
                };
                self.declare(global, Some(kind))?;
                writeln!(self.out, "\t.set {name},{}", self.address(*address))
            }
            Definition::Initializers(entries) => entries.iter().try_for_each(|&entry| {
                self.section(&Section::of_initializer(global, entry), 8)?;
                writeln!(self.out, "\t.8byte {}", self.address(entry.function))
            }),
        }
    }

    /// Those of the whole object, and its debug information.
    fn notes(&mut self, dwarf: &[dagr_debug::Section]) -> fmt::Result {
        for (section, align, bytes) in notes::all(self.context) {
            if *section.name == *b".comment" {
                let mut producers = bytes.split(|&byte| byte == 0).filter(|it| !it.is_empty());
                producers.try_for_each(|it| writeln!(self.out, "\t.ident {}", string(it)))?;
                continue;
            }
            self.section(&section, align)?;
            self.bytes(&bytes)?;
        }
        for name in dwarf.first().map(|_| ".debug_line").into_iter().chain(dwarf.iter().map(|it| it.name)) {
            self.section(&Section::of_debug_info(name), 1)?;
        }
        for dagr_debug::Section { name, bytes, fixups } in dwarf {
            self.section(&Section::of_debug_info(name), 1)?;
            let mut done = 0;
            for &Fixup { offset, size, target, addend } in fixups {
                self.bytes(&bytes[std::mem::replace(&mut done, offset + usize::from(size))..offset])?;
                let name = |id: GlobalId| self.names.symbol(Symbol::Global(id.as_u32()));
                let target = match (target, self.context.format.thread_offset) {
                    (FixupTarget::Section(name), _) => name.into(),
                    (FixupTarget::ThreadLocal(id), Some((_, suffix, bias))) => format!("{}{suffix}+{bias}", name(id)),
                    (FixupTarget::Global(id) | FixupTarget::ThreadLocal(id), _) => name(id).to_string(),
                    (FixupTarget::Label(id, offset), _) => debug_text::label(id, offset),
                };
                writeln!(self.out, "\t.{size}byte {target}+{addend}")?;
            }
            self.bytes(&bytes[done..])?;
        }
        Ok(())
    }

    fn address(&self, address: Address) -> String {
        // The dynamic linker can fill in an address, but not a distance.
        let via = if address.minus.is_some() { Via::Direct } else { Via::Got };
        let [plus, minus] = [("", address.plus), ("-", address.minus)].map(|(sign, symbol)| {
            symbol.map(|it| format!("{sign}{}", self.names.target(Reference::new(it, via)))).unwrap_or_default()
        });
        if address.offset == 0 { plus + &minus } else { format!("{plus}{minus}{:+}", address.offset) }
    }

    fn bytes(&mut self, bytes: &[u8]) -> fmt::Result {
        bytes.chunks(64).try_for_each(|line| writeln!(self.out, "\t.ascii {}", string(line)))
    }

    fn data(&mut self, data: &Data, size: u64) -> fmt::Result {
        let mut done = 0;
        for relocation in &data.relocations {
            self.bytes(&data.bytes[done..relocation.offset as usize])?;
            let directive = ["byte", "2byte", "4byte", "8byte"][relocation.size.ilog2() as usize];
            writeln!(self.out, "\t.{directive} {}", self.address(relocation.address))?;
            done = relocation.offset as usize + usize::from(relocation.size);
        }
        self.bytes(&data.bytes[done..])?;
        match size - data.bytes.len() as u64 {
            0 => Ok(()),
            zeros => writeln!(self.out, "\t.zero {zeros}"),
        }
    }

    fn function(&mut self, format: &ObjectFormat, function: &Function, layout: &Layout) -> fmt::Result {
        let (module, id, name) = (self.names.module, self.names.function, self.own_name());
        let (global, has_table) = (&module.globals[id], needs_unwind_table(module, &module.globals[id]));
        let align = function_align(format, global);
        self.section(&Section::of_function(self.context, global), align)?;
        if let prefix @ [_, ..] = global.prefix() {
            writeln!(self.out, "\t.fill {},1,{}", (prefix.len() as u64).wrapping_neg() % align, format.code_fill)?;
            self.bytes(prefix)?;
        }
        self.declare(global, Some("function"))?;
        writeln!(self.out, "{name}:{}", if has_table { "\n\t.cfi_startproc" } else { "" })?;
        let unwinds = layout.blocks().any(|block| function.blocks[block].action.is_some());
        if let Some(routine) = personality(global).filter(|_| unwinds) {
            writeln!(self.out, "\t.cfi_personality {}, .LP{}", THROUGH_POINTER.0, routine.as_u32())?;
            writeln!(self.out, "\t.cfi_lsda {}, .LE{}\n{}:", DISTANCE.0, id.as_u32(), self.mark(0))?;
        }
        // A block that cannot be reached is gone, but its address may still be stored somewhere.
        for (label, _) in (0..).zip(module.label_owners()).filter(|owner| owner.1 == id) {
            if function.blocks.values().all(|block| block.place.label != Some(label)) {
                writeln!(self.out, "{}:", self.names.symbol(Symbol::Label(label)))?;
            }
        }
        let mut has_instructions = false;
        for (position, &PlacedBlock { block, is_aligned }) in layout.order.iter().enumerate() {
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
                self.offsets.extend(inst.is_step().then_some(self.out.len() as u32));
                match (inst.opcode, function.operands_of(inst)) {
                    (Opcode::CFI, &[Operand::Imm(index)]) if has_table => self.cfi(function.cfi[index as usize])?,
                    (Opcode::CFI, _) => {}
                    (Opcode::ALIGN, &[Operand::Imm(exponent), Operand::Imm(limit)]) => {
                        writeln!(self.out, "\t.p2align {exponent},,{limit}")?
                    }
                    (Opcode::INLINE_ASM, _) => {
                        statements::print(format, &self.names, function, (block, inst), self.out)?
                    }
                    (opcode, operands) => {
                        let start = self.out.len();
                        (format.print)(opcode, operands, &self.names, self.out)?;
                        has_instructions |= self.out.len() > start;
                    }
                }
            }
            if let Some(target) = function.blocks[block].jump {
                self.offsets.push(self.out.len() as u32);
                (format.print)(Opcode::JUMP, &[Operand::Block(target)], &self.names, self.out)?;
            }
        }
        self.offsets.push(self.out.len() as u32);
        if unwinds {
            writeln!(self.out, "{}:", self.mark(2 * self.call_sites.len() + 1))?;
        }
        writeln!(self.out, "{}\t.size {name},.-{name}", if has_table { "\t.cfi_endproc\n" } else { "" })?;
        if !has_instructions {
            // An empty function is padded, as in an object. To the assembler, a true comparison is -1.
            writeln!(self.out, "\t.fill ((.-{name})==0)&{},1,{}", format.min_function_align, format.code_fill)?;
        }
        self.define_local_alias()?;
        if unwinds {
            self.handlers(global, function)?;
        }
        self.tables(global, function)
    }

    /// The function's start, then each invoke's start and end, and last the function's end.
    fn mark(&self, index: usize) -> String {
        format!(".LM{}_{index}", self.names.function.as_u32())
    }

    fn pointer(&mut self, label: &str, to: Symbol) -> fmt::Result {
        self.section(&Section::of_pointers(), 8)?;
        writeln!(self.out, "{label}:\n\t.8byte {}", self.names.symbol(to))
    }

    /// The same table as [`exceptions::table`](crate::exceptions::table) makes.
    fn handlers(&mut self, global: &Global, function: &Function) -> fmt::Result {
        let (handlers, table, start) =
            (&function.exception_table, format!(".LE{}", self.names.function.as_u32()), self.mark(0));
        for (index, ty) in handlers.types.iter().enumerate() {
            ty.map_or(Ok(()), |ty| self.pointer(&format!("{table}_{index}"), ty))?;
        }
        self.section(&Section::of_handlers(self.context, global), 1)?;
        writeln!(
            self.out,
            "{table}:\n\t.byte {}, {}\n\t.uleb128 {table}_types-{table}_body\n{table}_body:",
            HEADER[0], HEADER[1]
        )?;
        writeln!(self.out, "\t.byte {SITE_ENCODING}\n\t.uleb128 {table}_actions-{table}_sites\n{table}_sites:")?;
        for index in 0..=2 * self.call_sites.len() {
            let (from, to, site) =
                (self.mark(index), self.mark(index + 1), self.call_sites.get(index / 2).filter(|_| index % 2 == 1));
            let (pad, action) =
                site.map_or((start.clone(), 0), |&(pad, action)| (self.names.block(pad).to_string(), action));
            writeln!(self.out, "\t.uleb128 {from}-{start}, {to}-{from}, {pad}-{start}, {action}")?;
        }
        writeln!(self.out, "{table}_actions:")?;
        self.bytes(&handlers.actions)?;
        for (index, ty) in handlers.types.iter().enumerate().rev() {
            writeln!(self.out, "\t.4byte {}", ty.map_or("0".into(), |_| format!("{table}_{index}-.")))?;
        }
        writeln!(self.out, "{table}_types:")?;
        self.bytes(&handlers.filters)
    }

    fn tables(&mut self, global: &Global, function: &Function) -> fmt::Result {
        for (index, table) in (0..).zip(&function.jump_tables) {
            self.section(&Section::of_tables(self.context, global), 4)?;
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
            self.section(&Section::of_constants(bytes.len()), bytes.len() as u64)?;
            writeln!(self.out, "{}:", self.names.symbol(Symbol::Constant(index)))?;
            self.bytes(bytes)?;
        }
        Ok(())
    }

    fn cfi(&mut self, change: Cfi) -> fmt::Result {
        match change {
            Cfi::DefCfa { register, offset } => writeln!(self.out, "\t.cfi_def_cfa {register}, {offset}"),
            Cfi::DefCfaOffset(offset) => writeln!(self.out, "\t.cfi_def_cfa_offset {offset}"),
            Cfi::Offset { register, offset } => writeln!(self.out, "\t.cfi_offset {register}, {offset}"),
            Cfi::Restore { register } => writeln!(self.out, "\t.cfi_restore {register}"),
            Cfi::CallSiteStart => writeln!(self.out, "{}:", self.mark(2 * self.call_sites.len() + 1)),
            Cfi::CallSiteEnd { pad, action } => {
                self.call_sites.push((pad, action));
                writeln!(self.out, "{}:", self.mark(2 * self.call_sites.len()))
            }
            Cfi::Step => Ok(()),
            Cfi::NegateRaState => writeln!(self.out, "\t.cfi_negate_ra_state"),
            Cfi::RememberState => writeln!(self.out, "\t.cfi_remember_state"),
            Cfi::RestoreState => writeln!(self.out, "\t.cfi_restore_state"),
        }
    }
}

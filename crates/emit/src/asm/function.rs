//! Prints one function: its instructions and CFI, and then its LSDA, its jump tables and its constants.

use std::fmt::{self, Write};

use dagr_ir::{Global, GlobalId};
use dagr_machine::{AsmPiece, Block, Cfi, EntryData, Function, Inst, Layout, Opcode, Operand, PlacedBlock, Symbol};

use super::directives::{Printer, personality_label};
use super::stack_maps::record_label;
use crate::context::Context;
use crate::eh::encodings::{INDIRECT_PC_RELATIVE, PC_RELATIVE};
use crate::eh::{lsda, needs_unwind_table, personality};
use crate::entry_data::{padding_before_prefix, prefix_name};
use crate::inline_asm::print::InlineAsmPrinter;
use crate::notes::TRAMPOLINE_MARK;
use crate::quoting::quoted;
use crate::sections::{Section, function_align};

/// No instruction is longer, with its share of jumps and padding.
const MAX_INST_BYTES: usize = 32;

/// A longer piece of a template, or one with a directive, may make any amount of code.
const MAX_BOUNDED_TEMPLATE: usize = 200;

/// One finished function, with its directives, and where in that text each of its steps starts and the last one ends.
pub fn print_function(context: Context, id: GlobalId, function: &Function, layout: &Layout) -> (String, Vec<u32>) {
    let mut text = String::new();
    let mut printer = Printer::new(context, id, &mut text);
    printer.names.max_bytes = size_bound(function, layout);
    let global = &context.module.globals[id];
    let mut function_printer = FunctionPrinter {
        printer,
        global,
        function,
        layout,
        has_cfi: needs_unwind_table(context.module, global),
        has_instructions: false,
        type_traps: 0,
        call_sites: Vec::new(),
        step_offsets: Vec::new(),
    };
    function_printer.print().expect("strings grow");
    let step_offsets = function_printer.step_offsets;
    (text, step_offsets)
}

/// Unlike the function's own symbol, it means this definition whatever the linker chooses.
fn start_label(function: GlobalId) -> String {
    format!(".Lstart{}", function.as_u32())
}

fn type_trap_label(function: GlobalId, number: u32) -> String {
    format!(".Ltrap{}_{number}", function.as_u32())
}

fn size_bound(function: &Function, layout: &Layout) -> usize {
    let is_unbounded = |piece: &AsmPiece| match piece {
        AsmPiece::Text(text) => text.len() > MAX_BOUNDED_TEMPLATE || text.contains('.'),
        _ => false,
    };
    if function.inline_asms.iter().flat_map(|asm| &asm.pieces).any(is_unbounded) {
        return u32::MAX as usize;
    }
    let count: usize = layout.blocks().map(|block| function.insts_of(block).len() + 1).sum();
    MAX_INST_BYTES * count
}

struct FunctionPrinter<'a> {
    printer: Printer<'a>,
    global: &'a Global<'a>,
    function: &'a Function,
    layout: &'a Layout,
    has_cfi: bool,
    has_instructions: bool,
    /// How many have had their labels so far.
    type_traps: u32,
    /// The landing pad and the action of each invoke so far.
    call_sites: Vec<(Block, u32)>,
    step_offsets: Vec<u32>,
}

impl FunctionPrinter<'_> {
    fn print(&mut self) -> fmt::Result {
        let has_invokes = self.layout.blocks().any(|block| self.function.blocks[block].action.is_some());
        let handler = if has_invokes { personality(self.global) } else { None };
        self.header()?;
        if let Some(routine) = handler {
            self.declare_handler(routine)?;
        }
        self.labels_of_dead_blocks()?;
        for (position, &placed) in self.layout.order.iter().enumerate() {
            self.block(placed, position == 0)?;
        }
        self.mark_step();
        if handler.is_some() {
            self.end_region()?;
        }
        self.footer()?;
        if handler.is_some() {
            self.lsda()?;
        }
        if let Some(table) = &self.function.stack_map_table {
            self.printer.stack_maps(table)?;
        }
        if self.function.makes_trampolines {
            self.printer.out.push_str(TRAMPOLINE_MARK);
        }
        self.patch_site()?;
        self.type_traps()?;
        self.jump_tables()?;
        self.constant_pool()?;
        self.printer.address_table_entries()
    }

    fn header(&mut self) -> fmt::Result {
        let printer = &mut self.printer;
        let context = printer.context;
        let align = function_align(context, self.global);
        printer.switch_section(&Section::of_function(context, self.global), align)?;
        let entry_data = self.function.entry_data.as_deref();
        if let Some(EntryData { prefix, names_prefix, .. }) = entry_data {
            let padding = padding_before_prefix(self.global, prefix, align);
            writeln!(printer.out, "\t.fill {padding},1,{}", context.format.code_fill)?;
            if *names_prefix {
                let name = prefix_name(self.global);
                let name = quoted(&name);
                writeln!(printer.out, "\t.type {name},%function\n\t.size {name},{}\n{name}:", prefix.size)?;
            }
            printer.data(prefix)?;
        }
        printer.declare(self.global, Some("function"))?;
        writeln!(printer.out, "{}:", printer.names.own())?;
        if entry_data.is_some_and(|data| data.patch_offset.is_some()) {
            writeln!(printer.out, "{}:", start_label(printer.names.function))?;
        }
        if self.has_cfi {
            writeln!(printer.out, "\t.cfi_startproc")?;
            if self.function.branch_protection.uses_b_key {
                writeln!(printer.out, "\t.cfi_b_key_frame")?;
            }
        }
        if let Some(EntryData { prologue, .. }) = entry_data {
            printer.data(prologue)?;
        }
        Ok(())
    }

    fn footer(&mut self) -> fmt::Result {
        let printer = &mut self.printer;
        let format = printer.context.format;
        let name = printer.names.own().to_string();
        if self.has_cfi {
            writeln!(printer.out, "\t.cfi_endproc")?;
        }
        writeln!(printer.out, "\t.size {name},.-{name}")?;
        if !self.has_instructions {
            // An empty function is padded, as in an object. To the assembler, a true comparison is -1.
            writeln!(printer.out, "\t.fill ((.-{name})==0)&{},1,{}", format.min_function_align, format.code_fill)?;
        }
        printer.define_local_alias()
    }

    /// Lists the instructions that a tracer may patch, if there are any.
    fn patch_site(&mut self) -> fmt::Result {
        let Some(offset) = self.function.entry_data.as_ref().and_then(|data| data.patch_offset) else { return Ok(()) };
        let printer = &mut self.printer;
        let id = printer.names.function;
        let bytes = printer.context.pointer_bytes();
        printer.switch_section(&Section::of_patch_site(printer.context, id), bytes.into())?;
        writeln!(printer.out, "\t.{bytes}byte {}{offset:+}", start_label(id))
    }

    fn type_traps(&mut self) -> fmt::Result {
        let printer = &mut self.printer;
        let id = printer.names.function;
        for number in 1..=self.type_traps {
            printer.switch_section(&Section::of_type_traps(printer.context, id), 4)?;
            writeln!(printer.out, "\t.4byte {}-.", type_trap_label(id, number))?;
        }
        Ok(())
    }

    /// A block that cannot be reached is gone, but its address may still be stored somewhere.
    fn labels_of_dead_blocks(&mut self) -> fmt::Result {
        let Printer { names, out, .. } = &mut self.printer;
        for (label, owner) in (0..).zip(names.module.label_owners()) {
            if owner == names.function && self.function.blocks.values().all(|block| block.place.label != Some(label)) {
                writeln!(out, "{}:", names.symbol(Symbol::Label(label)))?;
            }
        }
        Ok(())
    }

    fn block(&mut self, placed: PlacedBlock, is_entry: bool) -> fmt::Result {
        let block = placed.block;
        let data = self.function.blocks[block];
        let Printer { context, names, out, .. } = &mut self.printer;
        if placed.is_aligned {
            writeln!(out, "\t.balign {}", context.format.loop_align)?;
        }
        if let Some(label) = data.place.label {
            writeln!(out, "{}:", names.symbol(Symbol::Label(label)))?;
        }
        if !is_entry {
            writeln!(out, "{}:", names.block(block))?;
        }
        for &inst in self.function.insts_of(block) {
            if inst.is_step() {
                self.mark_step();
            }
            self.inst(block, inst)?;
        }
        if let Some(target) = data.jump {
            self.mark_step();
            let Printer { context, names, out, .. } = &mut self.printer;
            (context.format.print)(Opcode::JUMP, &[Operand::Block(target)], names, out)?;
        }
        Ok(())
    }

    fn mark_step(&mut self) {
        self.step_offsets.push(self.printer.out.len() as u32);
    }

    fn inst(&mut self, block: Block, inst: Inst) -> fmt::Result {
        let function = self.function;
        let Printer { context, names, out, .. } = &mut self.printer;
        match (inst.opcode, function.operands_of(inst)) {
            (Opcode::CFI, &[Operand::Imm(index)]) => self.cfi(function.cfi[index as usize]),
            (Opcode::ALIGN, &[Operand::Imm(exponent), Operand::Imm(limit)]) => {
                writeln!(out, "\t.p2align {exponent},,{limit}")
            }
            (Opcode::INLINE_ASM, _) => {
                InlineAsmPrinter { format: context.format, names, function, block, inst }.print(out)
            }
            (opcode, operands) => {
                let start = out.len();
                (context.format.print)(opcode, operands, names, out)?;
                self.has_instructions |= out.len() > start;
                Ok(())
            }
        }
    }

    fn cfi(&mut self, directive: Cfi) -> fmt::Result {
        let out = &mut *self.printer.out;
        match directive {
            Cfi::StackMap(record) => writeln!(out, "{}:", record_label(self.printer.names.function, record)),
            Cfi::TypeTrap => {
                self.type_traps += 1;
                writeln!(out, "{}:", type_trap_label(self.printer.names.function, self.type_traps))
            }
            _ if !self.has_cfi => Ok(()),
            Cfi::DefCfa { register, offset } => writeln!(out, "\t.cfi_def_cfa {register}, {offset}"),
            Cfi::DefCfaOffset(offset) => writeln!(out, "\t.cfi_def_cfa_offset {offset}"),
            Cfi::Offset { register, offset } => writeln!(out, "\t.cfi_offset {register}, {offset}"),
            Cfi::Restore { register } => writeln!(out, "\t.cfi_restore {register}"),
            // The assembler has no directive for a rule that is an expression.
            Cfi::Advanced { register, bytes } => {
                let operation = u16::from(gimli::DW_OP_breg0.0) + register;
                let offset = bytes.wrapping_neg() & 0x7f;
                writeln!(out, "\t.cfi_escape {}, {register}, 2, {operation}, {offset}", gimli::DW_CFA_val_expression.0)
            }
            Cfi::NegateRaState => writeln!(out, "\t.cfi_negate_ra_state"),
            Cfi::RememberState => writeln!(out, "\t.cfi_remember_state"),
            Cfi::RestoreState => writeln!(out, "\t.cfi_restore_state"),
            Cfi::Step => Ok(()),
            Cfi::CallSiteStart => self.end_region(),
            Cfi::CallSiteEnd { pad, action } => {
                self.call_sites.push((pad, action));
                self.start_region()
            }
        }
    }

    /// Invokes cut the function into regions, which have even numbers, while the invokes have the odd ones between.
    /// This is the label at the start of either.
    fn region_label(&self, number: usize) -> String {
        format!(".LM{}_{number}", self.printer.names.function.as_u32())
    }

    fn start_region(&mut self) -> fmt::Result {
        let label = self.region_label(2 * self.call_sites.len());
        writeln!(self.printer.out, "{label}:")
    }

    fn end_region(&mut self) -> fmt::Result {
        let label = self.region_label(2 * self.call_sites.len() + 1);
        writeln!(self.printer.out, "{label}:")
    }

    fn lsda_label(&self) -> String {
        format!(".LE{}", self.printer.names.function.as_u32())
    }

    fn declare_handler(&mut self, routine: GlobalId) -> fmt::Result {
        let lsda = self.lsda_label();
        writeln!(self.printer.out, "\t.cfi_personality {}, {}", INDIRECT_PC_RELATIVE.0, personality_label(routine))?;
        writeln!(self.printer.out, "\t.cfi_lsda {}, {lsda}", PC_RELATIVE.0)?;
        self.start_region()
    }

    /// The same table as [`lsda::Lsda`], with its distances left to the assembler.
    fn lsda(&mut self) -> fmt::Result {
        let table = &self.function.exception_table;
        let name = self.lsda_label();
        for (index, &ty) in table.types.iter().enumerate() {
            if let Some(ty) = ty {
                self.printer.define_pointer(&format!("{name}_{index}"), ty)?;
            }
        }
        self.printer.switch_section(&Section::of_lsda(self.printer.context, self.global), 1)?;
        let out = &mut *self.printer.out;
        writeln!(out, "{name}:")?;
        writeln!(out, "\t.byte {}, {}", lsda::LANDING_PAD_BASE_ENCODING, lsda::TYPE_ENCODING)?;
        writeln!(out, "\t.uleb128 {name}_types-{name}_body")?;
        writeln!(out, "{name}_body:")?;
        writeln!(out, "\t.byte {}", lsda::CALL_SITE_ENCODING)?;
        writeln!(out, "\t.uleb128 {name}_actions-{name}_sites")?;
        writeln!(out, "{name}_sites:")?;
        self.call_site_table()?;
        writeln!(self.printer.out, "{name}_actions:")?;
        self.printer.bytes(&table.actions)?;
        for (index, ty) in table.types.iter().enumerate().rev() {
            match ty {
                Some(_) => self.printer.value(4, format_args!("{name}_{index}-."))?,
                None => self.printer.value(4, 0)?,
            }
        }
        writeln!(self.printer.out, "{name}_types:")?;
        self.printer.bytes(&table.filters)
    }

    fn call_site_table(&mut self) -> fmt::Result {
        let start = self.region_label(0);
        for number in 0..=2 * self.call_sites.len() {
            let from = self.region_label(number);
            let to = self.region_label(number + 1);
            let is_invoke = number % 2 == 1;
            let (pad, action) = if is_invoke {
                let (pad, action) = self.call_sites[number / 2];
                (self.printer.names.block(pad).to_string(), action)
            } else {
                (start.clone(), 0)
            };
            writeln!(self.printer.out, "\t.uleb128 {from}-{start}, {to}-{from}, {pad}-{start}, {action}")?;
        }
        Ok(())
    }

    fn jump_tables(&mut self) -> fmt::Result {
        let function = self.function;
        let printer = &mut self.printer;
        for (index, table) in (0..).zip(&function.jump_tables) {
            printer.switch_section(&Section::of_jump_tables(printer.context, self.global), 4)?;
            let start = printer.names.symbol(Symbol::JumpTable(index));
            writeln!(printer.out, "{start}:")?;
            let edges = function.edges_of(table.block);
            for &edge in &function.table_entries[table.entries.range()] {
                writeln!(printer.out, "\t.4byte {}-{start}", printer.names.block(edges[edge as usize].target))?;
            }
        }
        Ok(())
    }

    fn constant_pool(&mut self) -> fmt::Result {
        let printer = &mut self.printer;
        for (index, bytes) in (0..).zip(self.function.constants.iter()) {
            let section = if printer.context.options.has_far_data {
                Section::of_function(printer.context, self.global)
            } else {
                Section::of_constants(bytes.len())
            };
            printer.switch_section(&section, bytes.len() as u64)?;
            writeln!(printer.out, "{}:", printer.names.symbol(Symbol::Constant(index)))?;
            printer.bytes(bytes)?;
        }
        Ok(())
    }
}

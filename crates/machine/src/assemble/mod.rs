//! The assembler: turns a finished function into bytes.
//!
//! It encodes all that has a fixed size into a draft, relaxes the branches, and then copies the draft with the branches
//! and the padding put in.

mod branch_relaxation;
pub(crate) mod code;
pub(crate) mod encoder;

use cranelift_entity::EntityRef;
use dagr_containers::refill;

use self::branch_relaxation::{Fragment, FragmentKind, relax};
use self::code::{CallSite, Code};
use self::encoder::Encoder;
use crate::{Block, Cfi, Function, Inst, Isa, Layout, Opcode, Operand, PlacedBlock, Span, Traits};

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Assembler {
    /// The code without its fragments.
    draft: Code,
    fragments: Vec<Fragment>,
    block_offsets: Vec<u32>,
}

impl Assembler {
    pub fn run<E: Encoder>(&mut self, function: &Function, isa: &Isa, layout: &Layout) -> Code {
        self.write_draft::<E>(function, isa, layout);
        refill(&mut self.block_offsets, function.blocks.len(), 0);
        let size = self.draft.bytes.len() as u32 + relax::<E>(&mut self.fragments, &mut self.block_offsets);

        let loop_align = if layout.order.iter().any(|placed| placed.is_aligned) { E::LOOP_ALIGN } else { 1 };
        let mut code = Code {
            bytes: Vec::with_capacity(size as usize),
            align: self.draft.align.max(loop_align),
            symbol_flags: self.draft.symbol_flags,
            makes_trampolines: function.makes_trampolines,
            uses_b_key: function.branch_protection.uses_b_key,
            relocations: self.draft.relocations.clone(),
            cfi: self.draft.cfi.clone(),
            exception_table: function.exception_table.clone(),
            constants: function.constants.clone(),
            stack_map_table: function.stack_map_table.clone(),
            entry_data: function.entry_data.clone(),
            ..Code::default()
        };
        self.write_bytes::<E>(function, &mut code);
        self.extract_marks(&mut code);
        if function.debug_values.is_enabled {
            code.offsets.push(size);
        }
        self.resolve_block_addresses(function, layout, &mut code);
        code
    }

    fn write_draft<E: Encoder>(&mut self, function: &Function, isa: &Isa, layout: &Layout) {
        self.draft.bytes.clear();
        self.draft.relocations.clear();
        self.draft.cfi.clear();
        self.draft.symbol_flags = 0;
        self.draft.align = 1;
        self.fragments.clear();
        if let Some(data) = &function.entry_data {
            self.draft.bytes.extend_from_slice(&data.prologue.bytes);
        }
        let marks_steps = function.debug_values.is_enabled;
        for &PlacedBlock { block, is_aligned } in &layout.order {
            self.add_fragment(0, FragmentKind::BlockStart { block, is_aligned });
            for &inst in function.insts_of(block) {
                if marks_steps && inst.is_step() {
                    self.add_cfi(Cfi::Step);
                }
                self.draft_inst::<E>(function, isa, inst);
            }
            if let Some(target) = function.blocks[block].jump {
                if marks_steps {
                    self.add_cfi(Cfi::Step);
                }
                self.add_branch::<E>(Opcode::JUMP, Span::default(), target);
            }
        }
        self.add_fragment(0, FragmentKind::End);
    }

    #[inline]
    fn draft_inst<E: Encoder>(&mut self, function: &Function, isa: &Isa, inst: Inst) {
        match *function.operands_of(inst) {
            [Operand::Imm(index)] if inst.opcode == Opcode::CFI => self.add_cfi(function.cfi[index as usize]),
            [Operand::Imm(exponent), Operand::Imm(limit)] if inst.opcode == Opcode::ALIGN => {
                let bytes = 1 << exponent;
                self.draft.align = self.draft.align.max(bytes);
                self.add_fragment(0, FragmentKind::Align { bytes, limit: limit as u32 });
            }
            [Operand::Block(target), ..] if isa.inst(inst.opcode).traits.contains(Traits::BRANCH) => {
                self.add_branch::<E>(inst.opcode, inst.operands, target);
            }
            ref operands => E::encode(inst.opcode, operands, &mut self.draft),
        }
    }

    #[inline]
    fn add_cfi(&mut self, directive: Cfi) {
        self.draft.cfi.push((self.draft.bytes.len() as u32, directive));
    }

    #[inline]
    fn add_fragment(&mut self, size: u32, kind: FragmentKind) {
        let offset = self.draft.bytes.len() as u32;
        self.fragments.push(Fragment { offset, cfi_count: self.draft.cfi.len() as u32, size, kind });
    }

    /// In its shortest form.
    #[inline]
    fn add_branch<E: Encoder>(&mut self, opcode: Opcode, operands: Span, target: Block) {
        self.add_fragment(E::branch_size(opcode, 0), FragmentKind::Branch { opcode, operands, target });
    }

    /// Copies the draft with its fragments put in, and moves the relocations and the CFI along with their bytes.
    fn write_bytes<E: Encoder>(&self, function: &Function, code: &mut Code) {
        let mut relocations = code.relocations.iter_mut().peekable();
        let mut bytes_done = 0;
        let mut cfi_done = 0;
        for fragment in &self.fragments {
            let shift = code.bytes.len() as u32 - bytes_done;
            while let Some(relocation) = relocations.next_if(|relocation| relocation.offset < fragment.offset) {
                relocation.offset += shift;
            }
            for (offset, _) in &mut code.cfi[cfi_done..fragment.cfi_count as usize] {
                *offset += shift;
            }
            code.bytes.extend_from_slice(&self.draft.bytes[bytes_done as usize..fragment.offset as usize]);
            bytes_done = fragment.offset;
            cfi_done = fragment.cfi_count as usize;

            if let FragmentKind::Branch { opcode, operands, target } = fragment.kind {
                let distance = i64::from(self.block_offsets[target.index()]) - code.bytes.len() as i64;
                let operands = &function.operands[operands.range()];
                E::encode_branch(opcode, operands, fragment.size, distance, &mut code.bytes);
            } else {
                E::pad(fragment.size, &mut code.bytes);
            }
        }
    }

    /// Takes the marks of steps, stack maps, traps and call sites out of the CFI, now that they have their offsets.
    fn extract_marks(&self, code: &mut Code) {
        let mut call_start = 0;
        code.cfi.retain(|&(offset, directive)| {
            match directive {
                Cfi::Step => code.offsets.push(offset),
                Cfi::StackMap(index) => {
                    code.stack_map_table.as_mut().expect("it has the record").records[index as usize].offset = offset;
                }
                Cfi::TypeTrap => code.type_traps.push(offset),
                Cfi::CallSiteStart => call_start = offset,
                Cfi::CallSiteEnd { pad, action } => {
                    let pad = self.block_offsets[pad.index()];
                    code.call_sites.push(CallSite { start: call_start, end: offset, pad, action });
                }
                _ => return true,
            }
            false
        });
    }

    /// Fills in the labels and the jump tables.
    fn resolve_block_addresses(&self, function: &Function, layout: &Layout, code: &mut Code) {
        for block in layout.blocks() {
            if let Some(label) = function.blocks[block].place.label {
                code.labels.push((label, self.block_offsets[block.index()]));
            }
        }
        for table in &function.jump_tables {
            let edges = function.edges_of(table.block);
            let entries = function.table_entries[table.entries.range()].iter();
            let targets = entries.map(|&edge| self.block_offsets[edges[edge as usize].target.index()]);
            code.jump_tables.push(Span::append(&mut code.table_targets, targets));
        }
    }
}

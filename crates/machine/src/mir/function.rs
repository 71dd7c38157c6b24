//! The machine function: its instructions, blocks and virtual registers, in flat vectors.

use cranelift_entity::{EntityRef, PrimaryMap};
use dagr_containers::Span;

use super::block::{Block, BlockData, Edge, JumpTable};
use super::cfi::Cfi;
use super::constant_pool::ConstantPool;
use super::data::EntryData;
use super::debug_values::{DebugValues, ValueLocation};
use super::exception_table::ExceptionTable;
use super::frame::Frame;
use super::hardening::{BranchProtection, ClearedRegisters, Restrictions, Tracing};
use super::inline_asm::InlineAsm;
use super::operand::{CallInfo, Operand};
use super::register::{Class, RegSet, VReg};
use super::stack_map::{StackMap, StackMapTable};
use crate::isa::{Features, Isa, Opcode};

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub opcode: Opcode,
    /// In [`Function::operands`]. No two instructions share operands, but their spans are in no order.
    pub operands: Span,
    /// The offset of the IR instruction that this one came from, or a step of [`DebugValues`].
    pub origin: u32,
}

impl Inst {
    /// Once it is lowered: whether a debugger can stop at it.
    pub fn is_step(self) -> bool {
        !matches!(self.opcode, Opcode::CFI | Opcode::ALIGN)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct VRegData {
    pub class: Class,
    /// How many low bytes a copy or a spill must keep: 4 or more. What it does not keep, it leaves as zeros.
    pub bytes: u8,
}

/// Before allocation this is SSA with block parameters, and the blocks are in reverse postorder, entry first.
///
/// Flags never live past the end of a block, and nothing that the allocator inserts may change them.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Before allocation, in the order of the blocks and with no gaps.
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub edges: Vec<Edge>,
    /// The parameters of blocks, and the arguments of edges.
    pub edge_values: Vec<VReg>,
    /// Some may be neither defined nor used.
    pub vregs: PrimaryMap<VReg, VRegData>,
    /// The sets that [`Operand::Clobbers`] numbers.
    pub clobbers: Vec<RegSet>,
    pub cfi: Vec<Cfi>,
    /// In the order of their blocks.
    pub jump_tables: Vec<JumpTable>,
    pub table_entries: Vec<u32>,
    pub constants: ConstantPool,
    pub exception_table: ExceptionTable,
    pub inline_asms: Vec<InlineAsm>,
    /// What [`CallInfo::stack_map`] numbers.
    pub stack_maps: Vec<StackMap>,
    /// What has become of those, once the frame is laid out.
    pub stack_map_table: Option<Box<StackMapTable>>,
    pub entry_data: Option<Box<EntryData>>,
    /// Filled in by the allocator, if it is asked to.
    pub value_locations: Vec<ValueLocation>,
    pub debug_values: DebugValues,
    pub frame: Frame,
    pub features: Features,
    /// It makes a call that may return twice, after which no value's slot may have been used for another.
    pub calls_returns_twice: bool,
    /// It makes code at run time, which is usually on the stack.
    pub makes_trampolines: bool,
    /// An address that it takes is the one that the linker gave, wherever the code runs. A kernel that has not yet
    /// mapped itself counts on that.
    pub has_absolute_addresses: bool,
    /// Code size counts for more than speed.
    pub prefers_size: bool,
    /// It makes a call that must keep an address of its own, so tails are not merged.
    pub forbids_merging: bool,
    /// `__tls_get_addr` is called through the global offset table.
    pub libcalls_avoid_plt: bool,
    pub branch_protection: BranchProtection,
    pub cleared_registers: ClearedRegisters,
    pub tracing: Tracing,
    pub restrictions: Restrictions,
    /// The registers that the user has reserved. Only the program itself may name them.
    pub fixed_registers: RegSet,
}

impl Function {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.edges.clear();
        self.edge_values.clear();
        self.vregs.clear();
        self.clobbers.clear();
        self.jump_tables.clear();
        self.table_entries.clear();
        self.constants.clear();
        self.exception_table.clear();
        self.inline_asms.clear();
        self.stack_maps.clear();
        self.stack_map_table = None;
        self.entry_data = None;
        self.value_locations.clear();
        self.debug_values.clear();
        self.frame.clear();
        self.features = Features::default();
        self.cfi.clear();
        self.calls_returns_twice = false;
        self.makes_trampolines = false;
        self.forbids_merging = false;
        self.libcalls_avoid_plt = false;
        self.prefers_size = false;
        self.branch_protection = BranchProtection::default();
        self.cleared_registers = ClearedRegisters::default();
        self.tracing = Tracing::default();
        self.restrictions = Restrictions::empty();
        self.fixed_registers = RegSet::EMPTY;
    }

    /// The names that they give to unused arguments become values, so that no later value shares one.
    pub fn set_debug_values(&mut self, debug_values: DebugValues) {
        for _ in &debug_values.unused_arguments {
            self.vregs.push(VRegData { class: Class(0), bytes: 4 });
        }
        self.debug_values = debug_values;
    }

    pub fn has_jump_table(&self, block: Block) -> bool {
        self.jump_tables.binary_search_by_key(&block, |table| table.block).is_ok()
    }

    /// Makes an instruction, and leaves it to the caller to put it in a block.
    #[inline]
    pub fn make(&mut self, opcode: Opcode, operands: &[Operand], origin: u32) -> Inst {
        Inst { opcode, operands: Span::append(&mut self.operands, operands.iter().copied()), origin }
    }

    /// Replaces each instruction, given by its index, by those that `replace` appends.
    pub fn replace_insts(&mut self, mut replace: impl FnMut(&mut Self, usize, &mut Vec<Inst>)) {
        let mut insts = Vec::with_capacity(self.insts.len());
        for block in self.blocks.keys() {
            let start = insts.len();
            for index in self.blocks[block].insts.range() {
                replace(self, index, &mut insts);
            }
            self.blocks[block].insts = Span::new(start, insts.len());
        }
        self.insts = insts;
    }

    /// Appends copies of instructions, with operands of their own.
    pub fn copy_insts(&mut self, insts: Span) {
        for index in insts.range() {
            let inst = self.insts[index];
            let first = self.operands.len();
            self.operands.extend_from_within(inst.operands.range());
            self.insts.push(Inst { operands: Span::new(first, self.operands.len()), ..inst });
        }
    }

    /// Inline assembly may define a label or add to a table, so it is written only once.
    pub(crate) fn can_duplicate(&self, insts: &[Inst]) -> bool {
        insts.iter().all(|&inst| self.inline_asm_of(inst).is_none_or(|asm| asm.pieces.is_empty()))
    }

    /// How many operands and block arguments name each value.
    pub fn count_uses(&self) -> Vec<u32> {
        let mut counts = vec![0; self.vregs.len()];
        for &inst in &self.insts {
            for value in self.operands_of(inst).iter().filter_map(|operand| operand.used()) {
                counts[value.index()] += 1;
            }
        }
        for &edge in &self.edges {
            for arg in self.args_of(edge) {
                counts[arg.index()] += 1;
            }
        }
        counts
    }

    /// Fills in [`SlotData::uses`](crate::SlotData::uses).
    pub(crate) fn count_slot_uses(&mut self) {
        if self.frame.slots.is_empty() {
            return;
        }
        for operand in &self.operands {
            if let Operand::Slot(slot) | Operand::Spilled(slot) = *operand {
                self.frame.slots[slot].uses += 1;
            }
        }
    }

    /// The operand that says that an instruction clobbers these registers.
    pub fn clobbering(&mut self, registers: RegSet) -> Operand {
        if let Some(index) = self.clobbers.iter().rposition(|&known| known == registers) {
            return Operand::Clobbers(index as u32);
        }
        self.clobbers.push(registers);
        Operand::Clobbers(self.clobbers.len() as u32 - 1)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        self.insts[self.blocks[block].insts.end as usize - 1]
    }

    #[inline]
    pub fn insts_of(&self, block: Block) -> &[Inst] {
        &self.insts[self.blocks[block].insts.range()]
    }

    #[inline]
    pub fn operands_of(&self, inst: Inst) -> &[Operand] {
        &self.operands[inst.operands.range()]
    }

    /// The inline assembly that an instruction stands for, if it does.
    #[inline]
    pub fn inline_asm_of(&self, inst: Inst) -> Option<&InlineAsm> {
        if inst.opcode != Opcode::INLINE_ASM {
            return None;
        }
        let Some(&Operand::InlineAsm(index)) = self.operands_of(inst).last() else { unreachable!("it names its text") };
        Some(&self.inline_asms[index as usize])
    }

    /// Of a call, a tail call or a return.
    #[inline]
    pub fn call_info(&self, inst: Inst) -> CallInfo {
        if let Some(&Operand::CallInfo(info)) = self.operands_of(inst).last() { info } else { CallInfo::default() }
    }

    /// For a call with a `kcfi` check, the hash that must stand before its callee.
    #[inline]
    pub fn checked_type_hash(&self, inst: Inst) -> Option<u32> {
        match *self.operands_of(inst) {
            [.., Operand::Imm(hash), Operand::CallInfo(CallInfo { checks_type: true, .. })] => Some(hash as u32),
            _ => None,
        }
    }

    /// The registers that an allocated instruction defines or clobbers.
    #[inline]
    pub(crate) fn written_by(&self, inst: Inst, isa: &Isa) -> RegSet {
        let mut written = isa.inst(inst.opcode).clobbers;
        for &operand in self.operands_of(inst) {
            match operand {
                Operand::Reg(operand) if operand.role.is_def() => {
                    written |= operand.reg.as_physical().map_or(RegSet::EMPTY, RegSet::only);
                }
                Operand::Clobbers(set) => written |= self.clobbers[set as usize],
                _ => {}
            }
        }
        written
    }

    #[inline]
    pub fn params_of(&self, block: Block) -> &[VReg] {
        &self.edge_values[self.blocks[block].params.range()]
    }

    #[inline]
    pub fn edges_of(&self, block: Block) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline]
    pub fn args_of(&self, edge: Edge) -> &[VReg] {
        &self.edge_values[edge.args.range()]
    }
}

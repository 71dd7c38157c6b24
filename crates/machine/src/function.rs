//! A function of machine instructions, in flat vectors.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{
    Class, ConstantPool, Features, Frame, Handlers, Opcode, Operand, RegSet, Role, Span, Statement, Unwind, VReg,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub opcode: Opcode,
    /// In [`Function::operands`]. No two instructions share operands, but their spans are in no order.
    pub operands: Span,
    /// The IR instruction that this one came from.
    pub origin: u32,
}

impl Inst {
    /// Once it is lowered: whether a debugger can stop at it.
    pub fn is_step(self) -> bool {
        !matches!(self.opcode, Opcode::UNWIND | Opcode::ALIGN)
    }
}

/// Where a block stands in the function's control flow.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// How often the block runs for each run of the function. Never zero.
    pub frequency: f32,
    /// The header of the innermost loop around the block, which for a header is itself.
    pub loop_header: Option<Block>,
    pub loop_depth: u16,
    /// Set if the program takes the block's address. See [`Symbol::Label`](crate::Symbol::Label).
    pub label: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// In [`Function::insts`]. The last one is a terminator, or a call or a statement that goes on to the first edge.
    pub insts: Span,
    /// In [`Function::edge_values`].
    pub params: Span,
    /// In [`Function::edges`]. No two of them have one target.
    pub edges: Span,
    pub place: Place,
    /// Once the blocks are in order: where to jump after the instructions, unless that is the next block.
    pub jump: Option<Block>,
    /// The origin of that jump.
    pub origin: u32,
    /// For a block that ends in a call whose second edge is taken by unwinding: see [`CallSite`](crate::CallSite).
    pub action: Option<u32>,
    pub framing: Framing,
}

/// Whether the function's frame is set up while a block runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Framing {
    #[default]
    Inside,
    /// The prologue comes first in it.
    Enters,
    Outside,
}

/// Where a value is as each of some instructions starts.
#[derive(Clone, Copy, Debug)]
pub struct Whereabouts {
    pub value: VReg,
    pub insts: Span,
    /// A register or a slot. It is `None` where the value would be computed again.
    pub place: Operand,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: Block,
    /// In [`Function::edge_values`], one for each parameter of the target.
    pub args: Span,
    /// The share of the source's runs that take this edge.
    pub probability: f32,
}

/// The destinations of a multi-way jump.
#[derive(Clone, Copy, Debug)]
pub struct JumpTable {
    /// The block that ends in the jump.
    pub block: Block,
    /// In [`Function::table_entries`]. Each is an index among that block's edges, so it survives their splitting.
    pub entries: Span,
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
    pub edge_values: Vec<VReg>,
    /// Some may be neither defined nor used.
    pub vregs: PrimaryMap<VReg, VRegData>,
    pub clobbers: Vec<RegSet>,
    pub unwind: Vec<Unwind>,
    /// In the order of their blocks.
    pub jump_tables: Vec<JumpTable>,
    pub table_entries: Vec<u32>,
    pub constants: ConstantPool,
    pub handlers: Handlers,
    pub statements: Vec<Statement>,
    /// Filled in by the allocator, if it is asked to.
    pub whereabouts: Vec<Whereabouts>,
    pub watch: crate::Watch,
    pub frame: Frame,
    pub features: Features,
    /// It makes a call that may return twice, after which no value's slot may have been used for another.
    pub calls_returns_twice: bool,
    /// Code size counts for more than speed.
    pub prefers_size: bool,
    /// It makes a call that must keep an address of its own, so tails are not merged.
    pub forbids_merging: bool,
    /// `__tls_get_addr` is called through the global offset table.
    pub libcalls_avoid_plt: bool,
    pub marks: Marks,
}

/// What the processor is told of control flow, so that it can stop an attacker's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    /// Where computed jumps and calls may land.
    pub targets: bool,
    /// The function's own start is no such place.
    pub skips_entry: bool,
    /// The return address is signed while it is on the stack.
    pub signs_return: bool,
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
        self.handlers.clear();
        self.statements.clear();
        self.whereabouts.clear();
        self.watch.clear();
        self.frame.clear();
        self.features = Features::default();
        self.unwind.clear();
        self.calls_returns_twice = false;
        self.forbids_merging = false;
        self.libcalls_avoid_plt = false;
        (self.prefers_size, self.marks) = (false, Marks::default());
    }

    /// The names that it has given to arguments become values, so that no later value shares one.
    pub fn set_watch(&mut self, watch: crate::Watch) {
        watch.arrivals.iter().for_each(|_| _ = self.vregs.push(VRegData { class: Class(0), bytes: 4 }));
        self.watch = watch;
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
            self.blocks[block].insts.range().for_each(|index| replace(self, index, &mut insts));
            self.blocks[block].insts = Span::new(start, insts.len());
        }
        self.insts = insts;
    }

    /// Appends copies of instructions, with operands of their own.
    pub fn copy_insts(&mut self, insts: Span) {
        for index in insts.range() {
            let (mut inst, first) = (self.insts[index], self.operands.len());
            self.operands.extend_from_within(inst.operands.range());
            inst.operands = Span::new(first, self.operands.len());
            self.insts.push(inst);
        }
    }

    /// How many operands and arguments name each value.
    pub fn count_uses(&self) -> Vec<u32> {
        let mut counts = vec![0; self.vregs.len()];
        let operands = self.insts.iter().flat_map(|&inst| self.operands_of(inst)).filter_map(|it| it.used());
        let args = self.edges.iter().flat_map(|&edge| self.args_of(edge)).copied();
        operands.chain(args).for_each(|value| counts[value.as_u32() as usize] += 1);
        counts
    }

    /// The number of a set for [`Operand::Clobbers`].
    pub fn clobbering(&mut self, registers: RegSet) -> Operand {
        let index = self.clobbers.iter().rposition(|&known| known == registers).unwrap_or_else(|| {
            self.clobbers.push(registers);
            self.clobbers.len() - 1
        });
        Operand::Clobbers(index as u32)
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

    /// After allocation: an instruction's operands, without the constraints that led to their registers.
    pub(crate) fn essence(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.operands_of(inst)
            .iter()
            .map(|&it| it.as_physical().map_or(it, |register| Operand::physical(register, Role::Use)))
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

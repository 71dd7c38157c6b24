//! Turns a finished function into bytes, with each branch as short as its distance allows.

use cranelift_entity::EntityRef;
use dagr_ir::refill;

use crate::{Block, CallSite, Code, Function, Isa, Layout, Opcode, Operand, Span, Traits, Unwind};

/// What the assembler needs of a target.
pub trait Encoder {
    /// What the start of a hot loop is aligned to.
    const LOOP_ALIGN: u32;

    /// Appends the bytes and the relocations of an instruction that names no block.
    fn encode(opcode: Opcode, operands: &[Operand], code: &mut Code);

    /// The size of the shortest jump or conditional branch that reaches `distance` bytes from its own start.
    fn branch_size(opcode: Opcode, distance: i64) -> u32;

    /// Appends a branch in its form of this size. A jump has no operands.
    fn encode_branch(opcode: Opcode, operands: &[Operand], size: u32, distance: i64, bytes: &mut Vec<u8>);

    fn pad(length: u32, bytes: &mut Vec<u8>);
}

/// A place where the size of what comes next depends on where things end up.
#[derive(Clone, Copy)]
struct Gap {
    /// Among the bytes that have a known size.
    offset: u32,
    /// How many changes to the unwinding come before it.
    unwinds: u32,
    size: u32,
    kind: GapKind,
}

#[derive(Clone, Copy)]
enum GapKind {
    Start { block: Block, is_aligned: bool },
    Align { bytes: u32, limit: u32 },
    Branch { opcode: Opcode, operands: Span, target: Block },
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Assembler {
    /// The code without its gaps.
    draft: Code,
    gaps: Vec<Gap>,
    starts: Vec<u32>,
}

impl Assembler {
    pub fn run<E: Encoder>(&mut self, function: &Function, isa: &Isa, layout: &Layout) -> Code {
        self.draft::<E>(function, isa, layout);
        refill(&mut self.starts, function.blocks.len(), 0);
        let size = self.relax::<E>();
        let draft = &self.draft;
        let mut code = Code {
            bytes: Vec::with_capacity(size as usize),
            align: draft.align.max(if layout.order.iter().any(|block| block.1) { E::LOOP_ALIGN } else { 1 }),
            handlers: function.handlers.clone(),
            symbol_flags: draft.symbol_flags,
            relocations: draft.relocations.clone(),
            unwind: draft.unwind.clone(),
            constants: function.constants.clone(),
            ..Code::default()
        };
        let (mut copied, mut relocations, mut unwinds) = (0, code.relocations.iter_mut().peekable(), 0);
        for gap in &self.gaps {
            let shift = code.bytes.len() as u32 - copied;
            while let Some(relocation) = relocations.next_if(|relocation| relocation.offset < gap.offset) {
                relocation.offset += shift;
            }
            code.unwind[unwinds..gap.unwinds as usize].iter_mut().for_each(|change| change.0 += shift);
            code.bytes.extend_from_slice(&draft.bytes[copied as usize..gap.offset as usize]);
            (copied, unwinds) = (gap.offset, gap.unwinds as usize);
            match gap.kind {
                GapKind::Start { .. } | GapKind::Align { .. } => E::pad(gap.size, &mut code.bytes),
                GapKind::Branch { opcode, operands, target } => {
                    let distance = i64::from(self.starts[target.index()]) - code.bytes.len() as i64;
                    E::encode_branch(opcode, &function.operands[operands.range()], gap.size, distance, &mut code.bytes);
                }
            }
        }
        let mut start = 0;
        code.unwind.retain(|&(offset, change)| {
            match change {
                Unwind::Step => code.offsets.push(offset),
                Unwind::Try => start = offset,
                Unwind::Catch { pad, action } => {
                    code.call_sites.push(CallSite { start, end: offset, pad: self.starts[pad.index()], action })
                }
                _ => return true,
            }
            false
        });
        code.offsets.extend(function.watch.is_on.then_some(size));
        let labels = layout
            .order
            .iter()
            .filter_map(|&(block, _)| Some((function.blocks[block].place.label?, self.starts[block.index()])));
        code.labels.extend(labels);
        for table in &function.jump_tables {
            let edges = function.table_entries[table.entries.range()]
                .iter()
                .map(|&edge| function.edges_of(table.block)[edge as usize]);
            code.jump_tables
                .push(Span::append(&mut code.table_targets, edges.map(|edge| self.starts[edge.target.index()])));
        }
        code
    }

    fn draft<E: Encoder>(&mut self, function: &Function, isa: &Isa, layout: &Layout) {
        let (draft, gaps) = (&mut self.draft, &mut self.gaps);
        draft.bytes.clear();
        draft.relocations.clear();
        draft.unwind.clear();
        (draft.symbol_flags, draft.align) = (0, 1);
        gaps.clear();
        let mut gap = |draft: &Code, size, kind| {
            gaps.push(Gap { offset: draft.bytes.len() as u32, unwinds: draft.unwind.len() as u32, size, kind });
        };
        let branch =
            |opcode, operands, target| (E::branch_size(opcode, 0), GapKind::Branch { opcode, operands, target });
        for &(block, is_aligned) in &layout.order {
            gap(draft, 0, GapKind::Start { block, is_aligned });
            for &inst in function.insts_of(block) {
                if function.watch.is_on && inst.is_step() {
                    draft.unwind.push((draft.bytes.len() as u32, Unwind::Step));
                }
                match *function.operands_of(inst) {
                    [Operand::Imm(index)] if inst.opcode == Opcode::UNWIND => {
                        draft.unwind.push((draft.bytes.len() as u32, function.unwind[index as usize]));
                    }
                    [Operand::Imm(exponent), Operand::Imm(limit)] if inst.opcode == Opcode::ALIGN => {
                        draft.align = draft.align.max(1 << exponent);
                        gap(draft, 0, GapKind::Align { bytes: 1 << exponent, limit: limit as u32 });
                    }
                    [Operand::Block(target), ..] if isa.inst(inst.opcode).traits.contains(Traits::BRANCH) => {
                        let (size, kind) = branch(inst.opcode, inst.operands, target);
                        gap(draft, size, kind);
                    }
                    ref operands => E::encode(inst.opcode, operands, draft),
                }
            }
            if let Some(target) = function.blocks[block].jump {
                draft.unwind.extend(function.watch.is_on.then_some((draft.bytes.len() as u32, Unwind::Step)));
                let (size, kind) = branch(Opcode::JUMP, Span::default(), target);
                gap(draft, size, kind);
            }
        }
        // One last gap, of nothing, so that everything comes before some gap.
        gap(draft, 0, GapKind::Start { block: Block::new(function.blocks.len()), is_aligned: false });
    }

    /// Branches start short and only grow, so this ends. Gives the size of the whole.
    fn relax<E: Encoder>(&mut self) -> u32 {
        loop {
            let mut shift = 0;
            for gap in &mut self.gaps {
                if let GapKind::Start { block, is_aligned } = gap.kind {
                    gap.size = if is_aligned { (gap.offset + shift).wrapping_neg() % E::LOOP_ALIGN } else { 0 };
                    if let Some(start) = self.starts.get_mut(block.index()) {
                        *start = gap.offset + shift + gap.size;
                    }
                } else if let GapKind::Align { bytes, limit } = gap.kind {
                    gap.size =
                        Some((gap.offset + shift).wrapping_neg() % bytes).filter(|&size| size <= limit).unwrap_or(0);
                }
                shift += gap.size;
            }
            let (size, mut grew) = (self.draft.bytes.len() as u32 + std::mem::take(&mut shift), false);
            for gap in &mut self.gaps {
                let here = gap.offset + shift;
                shift += gap.size;
                if let GapKind::Branch { opcode, target, .. } = gap.kind {
                    let needed = E::branch_size(opcode, i64::from(self.starts[target.index()]) - i64::from(here));
                    grew |= needed > gap.size;
                    gap.size = gap.size.max(needed);
                }
            }
            if !grew {
                return size;
            }
        }
    }
}

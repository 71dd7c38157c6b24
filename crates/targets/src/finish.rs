//! What all targets do alike as they finish a function: prologues and epilogues in their places, what the unwinder is
//! told between them, and the inline assembly that needs no assembler.

use dagr_machine::*;

use crate::writer::Writer;

/// A target's part, for one function.
pub(crate) trait Lowering {
    /// The assembly of each instruction.
    const TEXTS: &[&str];
    /// How to find the caller where there is no frame.
    const FRAMELESS: Cfi;

    /// The jump of a switch, too, must land on a mark.
    const MARKS_CASES: bool = false;

    /// Before anything else in the function.
    fn enter(&mut self, _: &mut Writer) {}

    fn begin_block(&mut self, _: &Function, _: Block) {}

    /// Where a computed jump may land, if the function marks such places.
    fn mark_target(&self, _: &mut Writer) {}

    /// A register, and the distance from it.
    fn address(&self, frame: &Frame, slot: Slot) -> (PReg, i64);

    fn prologue(&self, out: &mut Writer);

    fn epilogue(&self, out: &mut Writer, exit: Inst);

    /// It sees every instruction of each block, in order.
    fn inst(&mut self, out: &mut Writer, inst: Inst);
}

pub(crate) fn lower<L: Lowering>(function: &mut Function, isa: &Isa, layout: &Layout, lowering: &mut L) {
    let (out, mut is_inside) = (&mut Writer { function, origin: 0, start: 0 }, false);
    if out.function.debug_values.is_enabled {
        let frame = &out.function.frame;
        out.function.debug_values.slot_addresses.extend(frame.slots.keys().map(|slot| lowering.address(frame, slot)));
    }
    let targets = if out.function.branch_protection.marks_targets {
        computed_targets::<L>(out.function, isa, layout)
    } else {
        Vec::new()
    };
    for (position, block) in layout.blocks().enumerate() {
        let data = out.function.blocks[block];
        out.origin = out.function.insts_of(block).first().map_or(data.origin, |inst| inst.origin);
        lowering.begin_block(out.function, block);
        out.start = out.function.insts.len();
        if position == 0 {
            lowering.enter(out);
        }
        if is_inside != (data.framing == Framing::Inside) {
            describe_frame(out, lowering, !is_inside);
        }
        if targets.binary_search(&block).is_ok() {
            lowering.mark_target(out);
        }
        if data.framing == Framing::Enters {
            lowering.prologue(out);
        }
        is_inside = data.framing != Framing::Outside;
        for index in data.insts.range() {
            let inst = out.function.insts[index];
            out.origin = inst.origin;
            match data.action.filter(|_| index + 1 == data.insts.end as usize) {
                Some(action) => {
                    out.cfi(Cfi::CallSiteStart);
                    plain(out, isa, lowering, inst);
                    out.cfi(Cfi::CallSiteEnd { pad: out.function.edges_of(block)[1].target, action });
                }
                None if is_inside && isa.inst(inst.opcode).traits.contains(Traits::EXIT) => {
                    exit(out, lowering, inst, position + 1 == layout.order.len())
                }
                None => plain(out, isa, lowering, inst),
            }
        }
        out.function.blocks[block].insts = Span::new(out.start, out.function.insts.len());
    }
}

/// Sorted: the blocks whose addresses are taken, and landing pads.
fn computed_targets<L: Lowering>(function: &Function, isa: &Isa, layout: &Layout) -> Vec<Block> {
    let jumps = |block: &Block| {
        function.insts_of(*block).last().is_some_and(|it| isa.inst(it.opcode).traits.contains(Traits::INDIRECT))
    };
    let cases = layout.blocks().filter(|it| L::MARKS_CASES && jumps(it)).flat_map(|it| function.edges_of(it));
    let labelled = layout.blocks().filter(|&it| function.blocks[it].place.label.is_some());
    let invokes = layout.blocks().filter(|&block| function.blocks[block].action.is_some());
    let mut targets: Vec<_> = labelled.chain(invokes.map(|block| function.edges_of(block)[1].target)).collect();
    targets.extend(cases.map(|edge| edge.target));
    targets.sort_unstable();
    targets
}

/// Tells the unwinder of a frame that some other block's prologue made, or that there is none.
fn describe_frame<L: Lowering>(out: &mut Writer, lowering: &L, is_inside: bool) {
    let (start, first) = (out.function.insts.len(), out.function.cfi.len());
    lowering.prologue(out);
    out.function.insts.truncate(start);
    for change in out.function.cfi.split_off(first) {
        match change {
            _ if is_inside => out.cfi(change),
            Cfi::Offset { register, .. } => out.cfi(Cfi::Restore { register }),
            Cfi::NegateRaState => out.cfi(change),
            _ => {}
        }
    }
    if !is_inside {
        out.cfi(L::FRAMELESS);
    }
}

fn exit(out: &mut Writer, lowering: &mut impl Lowering, inst: Inst, is_last: bool) {
    let (start, changes) = (out.function.insts.len(), out.function.cfi.len());
    out.cfi(Cfi::RememberState);
    lowering.epilogue(out, inst);
    let is_undone = !is_last && out.function.cfi.len() > changes + 1;
    if !is_undone {
        out.function.insts.remove(start);
    }
    lowering.inst(out, inst);
    if is_undone {
        out.cfi(Cfi::RestoreState);
    }
}

#[inline]
fn plain<L: Lowering>(out: &mut Writer, isa: &Isa, lowering: &mut L, inst: Inst) {
    lowering.inst(out, inst);
    if let Some(statement) = out.function.inline_asm_of(inst)
        && let Some(simple) = simple_statement(statement, isa, L::TEXTS)
    {
        out.function.insts.pop();
        simple.iter().for_each(|(opcode, operands)| out.emit(*opcode, operands));
    }
}

/// The instructions of one that has only padding, and described instructions that name no operands.
fn simple_statement(statement: &InlineAsm, isa: &Isa, texts: &[&str]) -> Option<Vec<(Opcode, Vec<Operand>)>> {
    if !statement.before.is_empty() || !statement.after.is_empty() {
        return None;
    }
    let text = statement
        .pieces
        .iter()
        .map(|piece| if let AsmPiece::Text(text) = piece { Some(&text[..]) } else { None })
        .collect::<Option<String>>()?;
    let letters = |line: &str| {
        line.split([' ', '\t', ',']).filter(|word| !word.is_empty()).map(str::to_owned).collect::<Vec<_>>()
    };
    let inst = |line: &str| match line.strip_prefix(".p2align ").map(|exponent| exponent.trim().parse()) {
        Some(Ok(exponent @ 1..=12)) => Some((Opcode::ALIGN, vec![Operand::Imm(exponent), Operand::Imm(1 << exponent)])),
        // In Intel's syntax, some instructions of the x87 have each other's names.
        _ if statement.is_intel && line.starts_with('f') => None,
        _ => {
            let is_it = |(text, info): (&&str, &InstInfo)| {
                !text.contains('{') && !info.traits.contains(Traits::EXIT) && letters(text) == letters(line)
            };
            texts.iter().zip(isa.insts).position(is_it).map(|index| (Opcode(index as u16), Vec::new()))
        }
    };
    text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty()).map(inst).collect()
}

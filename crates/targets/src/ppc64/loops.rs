//! Counts the turns of innermost loops in the count register, where that is known as they are entered.

use dagr_machine::*;

use super::encode::COUNTING;
use super::isa::*;

/// The conditions of the descriptions.
const EQUAL: i64 = 4;

/// A loop whose last block steps a counter by one, and goes round again unless it has reached a limit.
struct Counted {
    entry: Block,
    latch: Block,
    start: VReg,
    limit: Operand,
    counts_up: bool,
    is_word: bool,
    /// If nothing else needs the counter: the index of its step, and where the back edge has it, with what to pass
    /// instead.
    unused: Option<(usize, usize, VReg)>,
}

struct Survey {
    /// For each value, the block that defines it, and the instruction unless it is a parameter.
    definitions: Vec<(Block, Option<usize>)>,
    /// For each block, the edges that lead to it.
    entries: Vec<Vec<(Block, Edge)>>,
    /// For each header: its loop has another inside, or uses the count register.
    is_barred: Vec<bool>,
    uses: Vec<u32>,
}

fn number(value: impl cranelift_entity::EntityRef) -> usize {
    value.index()
}

pub(super) fn count(function: &mut Function) {
    let is_latch = |&block: &Block| {
        function.terminator(block).opcode == BRANCH && function.edges_of(block).iter().any(|edge| edge.target <= block)
    };
    let latches: Vec<_> = function.blocks.keys().filter(is_latch).collect();
    if latches.is_empty() {
        return;
    }
    let survey = Survey::of(function);
    let mut loops: Vec<_> = latches.into_iter().filter_map(|latch| survey.counted(function, latch)).collect();
    // The register is set before the branch that leads in, so of two loops behind one branch only the hotter has it.
    loops.sort_by_key(|it| (it.entry, !function.blocks[it.latch].place.frequency.to_bits()));
    loops.dedup_by_key(|it| it.entry);
    let mut changes = std::collections::BTreeMap::<usize, Vec<Inst>>::new();
    for counted in &loops {
        let (last, branch) = (
            function.blocks[counted.entry].insts.end as usize - 1,
            function.blocks[counted.latch].insts.end as usize - 1,
        );
        let mut setup = counted.setup(function);
        setup.push(function.insts[last]);
        changes.insert(last, setup);
        let Operand::Imm(code) = function.operands_of(function.insts[branch])[1] else {
            unreachable!("it is a condition")
        };
        let operands = [Operand::None, Operand::Imm(i64::from(COUNTING) + 1 - code % 2)];
        changes.insert(branch, vec![function.make(BRANCH_COUNTED, &operands, function.insts[branch].origin)]);
        changes.insert(branch - 1, Vec::new());
        if let Some((step, argument, counter)) = counted.unused {
            changes.insert(step, Vec::new());
            function.edge_values[argument] = counter;
        }
    }
    if !changes.is_empty() {
        function.replace_insts(|function, index, out| {
            out.extend(changes.get(&index).map_or(&function.insts[index..=index], Vec::as_slice))
        });
    }
}

impl Survey {
    fn of(function: &Function) -> Self {
        let (blocks, entry) = (function.blocks.len(), Block::from_u32(0));
        let mut this = Self {
            definitions: vec![(entry, None); function.vregs.len()],
            entries: vec![Vec::new(); blocks],
            is_barred: vec![false; blocks],
            uses: function.count_uses(),
        };
        for (block, data) in &function.blocks {
            function.params_of(block).iter().for_each(|&param| this.definitions[number(param)] = (block, None));
            let mut is_barred = false;
            for index in data.insts.range() {
                let inst = function.insts[index];
                function
                    .operands_of(inst)
                    .iter()
                    .filter_map(|it| it.defined())
                    .for_each(|it| this.definitions[number(it)] = (block, Some(index)));
                is_barred |= ISA.inst(inst.opcode).traits.intersects(Traits::CALL | Traits::INDIRECT)
                    || matches!(inst.opcode, COPY_BYTES | Opcode::INLINE_ASM);
            }
            for &edge in function.edges_of(block) {
                this.entries[number(edge.target)].push((block, edge));
                is_barred |= function.blocks[edge.target].place.loop_depth > data.place.loop_depth;
            }
            data.place.loop_header.into_iter().for_each(|header| this.is_barred[number(header)] |= is_barred);
        }
        this
    }

    fn counted(&self, function: &Function, latch: Block) -> Option<Counted> {
        let (place, &[.., compare, branch]) = (function.blocks[latch].place, function.insts_of(latch)) else {
            return None;
        };
        let header = place.loop_header.filter(|&header| !self.is_barred[number(header)])?;
        let (&[(entry, enter), (from, back)], &[_, Operand::Imm(code)]) =
            (&self.entries[number(header)][..], function.operands_of(branch))
        else {
            return None;
        };
        let (again, out) = (usize::from(code == EQUAL), function.edges_of(latch)[usize::from(code != EQUAL)]);
        let is_entered_plainly = function.blocks[entry].place.loop_depth < place.loop_depth
            && matches!(function.terminator(entry).opcode, Opcode::JUMP | BRANCH);
        if from != latch
            || code & !1 != EQUAL
            || function.edges_of(latch)[again].target != header
            || function.blocks[out.target].place.loop_header == Some(header)
            || !is_entered_plainly
        {
            return None;
        }
        let is_word = match compare.opcode {
            CMP_I32 | CMPI_I32 => true,
            CMP_I64 | CMPI_I64 => false,
            _ => return None,
        };
        let &[a, b] = function.operands_of(compare) else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(next, limit)| {
            let step = self.definitions[number(next.used()?)]
                .1
                .filter(|&it| matches!((function.insts[it].opcode, is_word), (ADDI_I64, _) | (ADDI_I32, true)))?;
            let &[_, counter, Operand::Imm(distance @ (1 | -1))] = function.operands_of(function.insts[step]) else {
                return None;
            };
            let (next, counter) = (next.used()?, counter.used()?);
            let position = function.params_of(header).iter().position(|&param| param == counter)?;
            let is_invariant = limit.used().is_none_or(|limit| self.definitions[number(limit)].0 < header);
            let is_unused = self.uses[number(counter)] == 1 && self.uses[number(next)] == 2;
            let unused = is_unused.then_some((step, back.args.start as usize + position, counter));
            (is_invariant && function.args_of(back)[position] == next).then(|| Counted {
                entry,
                latch,
                start: function.args_of(enter)[position],
                limit,
                counts_up: distance == 1,
                is_word,
                unused,
            })
        })
    }
}

impl Counted {
    /// None of these touches the flags, so they can come just before a branch.
    fn setup(&self, function: &mut Function) -> Vec<Inst> {
        let (origin, mut insts) = (function.terminator(self.latch).origin, Vec::new());
        let used = |value| Operand::register(value, Role::Use, Constraint::Class(GPR));
        let mut make = |opcode, operands: &[Operand]| {
            let result = function.vregs.push(VRegData { class: GPR, bytes: 8 });
            let defined = (opcode != MTCTR).then_some(Operand::register(result, Role::Def, Constraint::Class(GPR)));
            insts.push(function.make(opcode, &[defined.as_slice(), operands].concat(), origin));
            used(result)
        };
        let (start, limit) = (
            used(self.start),
            if let Operand::Imm(_) = self.limit { make(CONSTANT, &[self.limit]) } else { self.limit },
        );
        let mut turns = make(SUB_I64, &if self.counts_up { [limit, start] } else { [start, limit] });
        // A word that starts at its limit goes all the way round.
        if self.is_word {
            let fewer = make(ADDI_I64, &[turns, Operand::Imm(-1)]);
            let extended = make(ZERO_EXTEND_I32, &[fewer]);
            turns = make(ADDI_I64, &[extended, Operand::Imm(1)]);
        }
        make(MTCTR, &[turns]);
        insts
    }
}

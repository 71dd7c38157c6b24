//! Comparison elimination: an addition, a subtraction or an `and` sets the flags itself, in the place of a comparison
//! of its operands, or of its result with zero. It runs before allocation, on values that have one definition each.

use std::ops::Range;

use dagr_machine::{Function, Inst, Opcode, Operand, Traits};

use super::encode::Encoding;
use super::isa::*;

/// How many instructions apart the two may be.
const WINDOW: usize = 8;

/// The condition codes. Flipping the lowest bit of one gives its opposite.
const EQ: i64 = 0;
const HS: i64 = 2;
const MI: i64 = 4;
const HI: i64 = 8;
const GE: i64 = 10;
const GT: i64 = 12;

/// The bit in which `adds` and `subs` differ from `add` and `sub`, and the bits in which `ands` differs from `and`.
const SETS_FLAGS_IN_SUM: u32 = 1 << 29;
const SETS_FLAGS_IN_AND: u32 = 3 << 29;

/// How the flags of the arithmetic stand to those of the comparison.
#[derive(Clone, Copy)]
enum Relation {
    Same,
    /// It subtracts the other way round.
    Swapped,
    /// It subtracts a constant that is greater by one.
    OneMore,
    /// It subtracts a constant that is less by one.
    OneLess,
    /// Its result is what is compared with zero.
    Result,
}

impl Relation {
    /// The code that asks of the arithmetic what `code` asks of the comparison.
    fn translate(self, code: i64) -> Option<i64> {
        let translated = match (self, code & !1) {
            (Self::Same, even) | (Self::Swapped, even @ EQ) | (Self::Result, even @ (EQ | MI)) => even,
            (Self::Swapped, HS) => HI ^ 1,
            (Self::Swapped, HI) => HS ^ 1,
            (Self::Swapped, GE) => GT ^ 1,
            (Self::Swapped, GT) => GE ^ 1,
            (Self::OneMore, HI) => HS,
            (Self::OneMore, GT) => GE,
            (Self::OneLess, HS) => HI,
            (Self::OneLess, GE) => GT,
            _ => return None,
        };
        Some(translated ^ (code & 1))
    }
}

pub(super) fn eliminate_comparisons(function: &mut Function) {
    let mut dropped = Vec::new();
    for block in function.blocks.keys() {
        let insts = function.blocks[block].insts.range();
        for index in insts.clone() {
            if matches!(function.insts[index].opcode, COMPARE_I32 | COMPARE_I64 | COMPARE_IMM_I32 | COMPARE_IMM_I64) {
                dropped.extend(merge(function, index, insts.clone()));
            }
        }
    }
    if !dropped.is_empty() {
        dropped.sort_unstable();
        function.replace_insts(|function, index, out| {
            if dropped.binary_search(&index).is_err() {
                out.push(function.insts[index]);
            }
        });
    }
}

/// Merges a comparison with a neighbour, in the place of the earlier one. Gives the place of the later one.
fn merge(function: &mut Function, comparison: usize, block: Range<usize>) -> Option<usize> {
    let earlier = (block.start.max(comparison.saturating_sub(WINDOW))..comparison).rev();
    let later = comparison + 1..block.end.min(comparison + WINDOW);
    let uses_flags = Traits::READS_FLAGS | Traits::WRITES_FLAGS | Traits::CALL;
    let (partner, relation) = earlier
        .take_while(|&index| !traits(function.insts[index]).intersects(uses_flags))
        .chain(later)
        .find_map(|index| Some((index, relation(function, function.insts[comparison], function.insts[index])?)))?;
    let opcode = setting_form(function.insts[partner].opcode)?;

    let readers = comparison + 1..end_of_flags(function, comparison + 1..block.end);
    for index in readers.clone() {
        if let Some(code) = condition_operand(function, index) {
            let Operand::Imm(code) = function.operands[code] else { return None };
            relation.translate(code)?;
        }
    }
    for index in readers {
        if let Some(code) = condition_operand(function, index)
            && let Operand::Imm(code) = &mut function.operands[code]
        {
            *code = relation.translate(*code).expect("it has been tried");
        }
    }
    function.insts[partner.min(comparison)] = Inst { opcode, ..function.insts[partner] };
    let dropped = partner.max(comparison);
    // It is no partner for a later comparison, and does not stand in the way of one.
    function.insts[dropped].opcode = NOP;
    Some(dropped)
}

fn traits(inst: Inst) -> Traits {
    ISA.inst(inst.opcode).traits
}

/// The index after the last instruction that can read the flags which `insts` start with.
fn end_of_flags(function: &Function, insts: Range<usize>) -> usize {
    let next_writer = insts.clone().find(|&index| traits(function.insts[index]).contains(Traits::WRITES_FLAGS));
    next_writer.map_or(insts.end, |index| index + 1)
}

/// Where an instruction that reads the flags has its condition, unless it reads only the carry: in its last operand.
fn condition_operand(function: &Function, index: usize) -> Option<usize> {
    let inst = function.insts[index];
    if traits(inst).contains(Traits::READS_FLAGS) { inst.operands.range().next_back() } else { None }
}

fn relation(function: &Function, comparison: Inst, arithmetic: Inst) -> Option<Relation> {
    let is_wide = matches!(comparison.opcode, COMPARE_I64 | COMPARE_IMM_I64);
    let (subtract, add_immediate) = if is_wide { (ALU_SUB_I64, ADD_IMM_I64) } else { (ALU_SUB_I32, ADD_IMM_I32) };
    match (function.operands_of(comparison), function.operands_of(arithmetic)) {
        (&[a, Operand::Imm(0)], &[result, ..]) if result.defined().is_some() && result.defined() == a.used() => {
            let has_same_width = Encoding::of(arithmetic.opcode).bits() >> 31 == u32::from(is_wide);
            if has_same_width { Some(Relation::Result) } else { None }
        }
        (&[a, Operand::Imm(bound)], &[_, x, Operand::Imm(addend)]) if arithmetic.opcode == add_immediate && a == x => {
            // Adding zero leaves another carry than subtracting it, and between zero and minus one the order wraps.
            match -addend - bound {
                _ if addend == 0 => None,
                0 => Some(Relation::Same),
                1 => Some(Relation::OneMore),
                -1 if bound != 0 => Some(Relation::OneLess),
                _ => None,
            }
        }
        (&[a, b], &[_, x, y]) if arithmetic.opcode == subtract && (a, b) == (x, y) => Some(Relation::Same),
        (&[a, b], &[_, x, y]) if arithmetic.opcode == subtract && (a, b) == (y, x) => Some(Relation::Swapped),
        _ => None,
    }
}

/// The instruction that does the same and also sets the flags.
fn setting_form(opcode: Opcode) -> Option<Opcode> {
    let flag_bits = match opcode {
        ALU_AND_I32 | ALU_AND_I64 | LOGIC_IMM_AND_I32 | LOGIC_IMM_AND_I64 => SETS_FLAGS_IN_AND,
        _ if (ALU_ADD_I32.0..=ADD_IMM_I64.0).contains(&opcode.0) && is_sum(opcode) => SETS_FLAGS_IN_SUM,
        _ => return None,
    };
    let bits = Encoding::of(opcode).bits() | flag_bits;
    let operand_count = ISA.inst(opcode).operands.len();
    let mut forms = (ALU_SETTING_ADD_I32.0..=AND_IMM_SETTING_I64.0).map(Opcode);
    forms.find(|&form| Encoding::of(form).bits() == bits && ISA.inst(form).operands.len() == operand_count)
}

/// Among the formats of sums and of logic, those of sums have this bit set.
fn is_sum(opcode: Opcode) -> bool {
    Encoding::of(opcode).bits() & 1 << 24 != 0
}

//! Counters in memory, such as reference counts. A load, an addition, a store and a comparison before a branch become
//! one instruction that updates memory and sets the flags. No selection rule can do this, since the store and the
//! branch are two effects.

use dagr_machine::{Block, Function, Inst, Opcode, Operand, Traits, VReg};

use super::conditions::*;
use super::isa::*;

/// How many instructions before the addition its load may be.
const MAX_DISTANCE: usize = 4;
/// Up to this, neither a step nor its neighbours overflow.
const MAX_STEP: i64 = 1 << 16;

/// The instructions for one width.
struct Opcodes {
    load: Opcode,
    add: Opcode,
    store: Opcode,
    compare: Opcode,
    subtract_in_memory: Opcode,
}

const WIDTHS: [Opcodes; 2] = [
    Opcodes {
        load: LOAD_UNSIGNED_I32,
        add: ALU_IMM_ADD_I32,
        store: STORE_I32,
        compare: CMP_IMM_I32,
        subtract_in_memory: UPDATE_IMM_SUB_I32,
    },
    Opcodes {
        load: LOAD,
        add: ALU_IMM_ADD_I64,
        store: STORE_I64,
        compare: CMP_IMM_I64,
        subtract_in_memory: UPDATE_IMM_SUB_I64,
    },
];

/// The instructions that end a block. The addition, the store, the comparison and the branch follow one another.
struct Counter {
    opcodes: &'static Opcodes,
    load: usize,
    add: usize,
    /// The value before the addition and the one after it, each with its uses among these instructions.
    values: [(VReg, u32); 2],
    decrement: i64,
    /// What the branch tests once the subtraction sets the flags.
    condition: i64,
}

/// Runs before allocation.
pub(super) fn fuse(function: &mut Function) {
    let counters: Vec<_> = function.blocks.keys().filter_map(|block| find_counter(function, block)).collect();
    if counters.is_empty() {
        return;
    }
    let uses = function.count_uses();
    let mut is_dropped = vec![false; function.insts.len()];
    for counter in counters {
        if counter.values.iter().any(|&(value, count)| uses[value.as_u32() as usize] != count) {
            continue;
        }
        let [store, compare, branch] = [1, 2, 3].map(|distance| counter.add + distance);
        function.insts[store].opcode = counter.opcodes.subtract_in_memory;
        function.operands[function.insts[store].operands.start as usize] = Operand::Imm(counter.decrement);
        function.operands[function.insts[branch].operands.end as usize - 1] = Operand::Imm(counter.condition);
        for index in [counter.load, counter.add, compare] {
            is_dropped[index] = true;
        }
    }
    function.replace_insts(|function, index, out| {
        if !is_dropped[index] {
            out.push(function.insts[index]);
        }
    });
}

fn find_counter(function: &Function, block: Block) -> Option<Counter> {
    let &[ref earlier @ .., add, store, compare, branch] = function.insts_of(block) else { return None };
    let opcodes = WIDTHS.iter().find(|opcodes| opcodes.store == store.opcode)?;
    if [add.opcode, compare.opcode, branch.opcode] != [opcodes.add, opcodes.compare, BRANCH] {
        return None;
    }
    let &[new, old, Operand::Imm(step)] = function.operands_of(add) else { return None };
    let &[stored, ref address @ ..] = function.operands_of(store) else { return None };
    let &[compared, Operand::Imm(bound)] = function.operands_of(compare) else { return None };
    let &[.., Operand::Imm(condition)] = function.operands_of(branch) else { return None };
    let new = new.defined()?;
    let old = old.used()?;
    if stored.used() != Some(new) || step.abs() > MAX_STEP {
        return None;
    }

    let is_barrier = |inst: &&Inst| ISA.inst(inst.opcode).traits.intersects(Traits::STORES | Traits::EFFECT);
    let distance = earlier.iter().rev().take(MAX_DISTANCE).take_while(|inst| !is_barrier(inst)).position(|&inst| {
        let operands = function.operands_of(inst);
        inst.opcode == opcodes.load && operands[0].defined() == Some(old) && operands[1..] == *address
    })?;

    let decrement = -step;
    let (condition, values) = if compared.used() == Some(old) {
        (with_bound(condition, bound, decrement)?, [(old, 2), (new, 1)])
    } else if compared.used() == Some(new) && bound == 0 && matches!(condition, EQUAL | NOT_EQUAL | SIGN | NOT_SIGN) {
        (condition, [(old, 1), (new, 2)])
    } else {
        return None;
    };
    let add = function.blocks[block].insts.start as usize + earlier.len();
    Some(Counter { opcodes, load: add - 1 - distance, add, values, decrement, condition })
}

/// The condition that says of a comparison with `wanted` what `condition` says of one with `bound`.
fn with_bound(condition: i64, bound: i64, wanted: i64) -> Option<i64> {
    match (bound - wanted, condition) {
        (0, _) => Some(condition),
        (1, LESS) => Some(LESS_OR_EQUAL),
        (1, GREATER_OR_EQUAL) => Some(GREATER),
        (-1, LESS_OR_EQUAL) => Some(LESS),
        (-1, GREATER) => Some(GREATER_OR_EQUAL),
        (1, BELOW) if wanted >= 0 => Some(BELOW_OR_EQUAL),
        (-1, ABOVE) if bound >= 0 => Some(ABOVE_OR_EQUAL),
        _ => None,
    }
}

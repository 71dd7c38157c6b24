//! Compares the side effects of a rule's result with those of its pattern: traps, stores and other effects, and reads.

use dagr_describe::{Effect, TermPool};
use dagr_formula::{Prim, TermId, mask};

use super::translator::SideEffects;
use crate::memory::MemoryModel;
use crate::obligation::Fault;

/// The result may read what the pattern does, and `pool_reads`.
pub(super) fn faults(
    terms: &mut TermPool,
    memory: MemoryModel,
    pattern: &SideEffects,
    result: &SideEffects,
    pool_reads: &[TermId],
) -> Vec<Fault> {
    let mut traps = terms.boolean(false);
    for &condition in &result.traps {
        traps = terms.or(traps, condition);
    }
    let has_same_effects = are_equivalent(terms, memory, &pattern.effects, &result.effects);
    let allowed_reads = [&pattern.reads, pool_reads].concat();
    let mut reads_more = terms.boolean(false);
    for &read in &result.reads {
        let is_outside = is_outside_all(terms, memory, read, &allowed_reads);
        reads_more = terms.or(reads_more, is_outside);
    }
    vec![
        Fault { description: "its result traps where its pattern does not", condition: traps },
        Fault { description: "its effect differs from its pattern's", condition: terms.not(has_same_effects) },
        Fault { description: "its result reads memory that its pattern does not", condition: reads_more },
    ]
}

fn are_equivalent(terms: &mut TermPool, memory: MemoryModel, old: &[Effect], new: &[Effect]) -> TermId {
    let correspond =
        old.len() == new.len() && old.iter().zip(new).all(|(old, new)| have_same_signature(terms, old, new));
    if correspond {
        let mut are_equal = terms.boolean(true);
        for (old, new) in old.iter().zip(new) {
            for (&old_arg, &new_arg) in old.args.iter().zip(&new.args) {
                let is_equal = terms.equal(old_arg, new_arg);
                are_equal = terms.and(are_equal, is_equal);
            }
        }
        return are_equal;
    }
    match (old, new) {
        ([old], [new]) if old.name == "store" && new.name == "store" => is_narrowed_store(terms, memory, old, new),
        _ => terms.boolean(false),
    }
}

fn have_same_signature(terms: &TermPool, a: &Effect, b: &Effect) -> bool {
    let width = |&arg: &TermId| terms.bits(arg);
    a.name == b.name && a.args.iter().map(width).eq(b.args.iter().map(width))
}

/// The condition that the new store lies within the old, and that the rest of the old writes what is there already.
fn is_narrowed_store(terms: &mut TermPool, memory: MemoryModel, old: &Effect, new: &Effect) -> TermId {
    let (old_address, old_value) = (old.args[0], old.args[1]);
    let (new_address, new_value) = (new.args[0], new.args[1]);
    let old_bits = terms.bits(old_value);
    let new_bits = terms.bits(new_value);
    let distance = terms.apply(Prim::Sub, &[new_address, old_address]);
    let contents_before = terms.make(Prim::Read, old_bits, &[old_address]);
    let mut holds = terms.boolean(false);
    for shift in (0..old_bits).step_by(8).filter(|shift| shift + new_bits <= old_bits) {
        let offset = memory.offset_of_part(old_bits / 8, shift / 8, new_bits / 8);
        let offset = terms.constant(offset.into(), memory.pointer_bits);
        let is_at_offset = terms.equal(distance, offset);

        let extended = terms.resize(Prim::ZExt, new_value, old_bits);
        let amount = terms.constant(shift.into(), old_bits);
        let written = terms.apply(Prim::Shl, &[extended, amount]);
        let untouched_mask = terms.constant(!(mask(new_bits) << shift), old_bits);
        let untouched = terms.and(contents_before, untouched_mask);
        let contents_after = terms.or(written, untouched);
        let leaves_old_value = terms.equal(contents_after, old_value);

        let holds_here = terms.and(is_at_offset, leaves_old_value);
        holds = terms.or(holds, holds_here);
    }
    holds
}

/// The condition that a read is not contained in any of the allowed ones.
fn is_outside_all(terms: &mut TermPool, memory: MemoryModel, read: TermId, allowed: &[TermId]) -> TermId {
    let read = terms.get(read);
    let mut is_outside = terms.boolean(true);
    for &container in allowed {
        let container = terms.get(container);
        let Some(spare_bits) = container.bits.checked_sub(read.bits) else { continue };
        // A read that starts before the container has a distance that wraps, and so is large too.
        let distance = terms.apply(Prim::Sub, &[read.args[0], container.args[0]]);
        let max_distance = terms.constant((spare_bits / 8).into(), memory.pointer_bits);
        let is_too_far = terms.apply(Prim::Ult, &[max_distance, distance]);
        is_outside = terms.and(is_outside, is_too_far);
    }
    is_outside
}

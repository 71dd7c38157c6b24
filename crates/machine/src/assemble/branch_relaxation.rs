//! Branch relaxation: gives each branch the shortest form that reaches its target.
//!
//! Branches start short and only grow, so the iteration ends.

use cranelift_entity::EntityRef;

use super::encoder::Encoder;
use crate::{Block, Opcode, Span};

/// A piece of code whose size depends on where things end up.
#[derive(Clone, Copy)]
pub(super) struct Fragment {
    /// Among the bytes that have a fixed size.
    pub offset: u32,
    /// How many CFI directives come before it.
    pub cfi_count: u32,
    pub size: u32,
    pub kind: FragmentKind,
}

#[derive(Clone, Copy)]
pub(super) enum FragmentKind {
    /// The padding before a block, which is mostly none.
    BlockStart {
        block: Block,
        is_aligned: bool,
    },
    /// Padding to a multiple of `bytes`, if that takes no more than the limit.
    Align {
        bytes: u32,
        limit: u32,
    },
    Branch {
        opcode: Opcode,
        operands: Span,
        target: Block,
    },
    /// The last fragment, so that every byte comes before one.
    End,
}

/// Settles the size of each fragment and the offset of each block. Gives the size of all the fragments.
pub(super) fn relax<E: Encoder>(fragments: &mut [Fragment], block_offsets: &mut [u32]) -> u32 {
    loop {
        let size = place_blocks::<E>(fragments, block_offsets);
        if !grow_branches::<E>(fragments, block_offsets) {
            return size;
        }
    }
}

/// Works out the padding and the offsets, for the sizes that branches have now.
fn place_blocks<E: Encoder>(fragments: &mut [Fragment], block_offsets: &mut [u32]) -> u32 {
    let mut shift = 0;
    for fragment in fragments {
        let here = fragment.offset + shift;
        match fragment.kind {
            FragmentKind::BlockStart { block, is_aligned } => {
                fragment.size = if is_aligned { padding(here, E::LOOP_ALIGN) } else { 0 };
                block_offsets[block.index()] = here + fragment.size;
            }
            FragmentKind::Align { bytes, limit } => {
                let size = padding(here, bytes);
                fragment.size = if size <= limit { size } else { 0 };
            }
            FragmentKind::Branch { .. } | FragmentKind::End => {}
        }
        shift += fragment.size;
    }
    shift
}

fn padding(offset: u32, align: u32) -> u32 {
    offset.next_multiple_of(align) - offset
}

/// Tells whether any branch was too short.
fn grow_branches<E: Encoder>(fragments: &mut [Fragment], block_offsets: &[u32]) -> bool {
    let mut shift = 0;
    let mut has_grown = false;
    for fragment in fragments {
        let here = fragment.offset + shift;
        shift += fragment.size;
        if let FragmentKind::Branch { opcode, target, .. } = fragment.kind {
            let needed = E::branch_size(opcode, i64::from(block_offsets[target.index()]) - i64::from(here));
            if needed > fragment.size {
                fragment.size = needed;
                has_grown = true;
            }
        }
    }
    has_grown
}

//! The passes over machine functions, other than register allocation.
//!
//! Indexed addressing runs before allocation. The rest run after it, in this order: shrink-wrapping, conditional exits,
//! redundant move elimination, live debug values, empty block removal, tail merging, tail duplication and block
//! placement. Each pass knows which functions it must leave alone, and the pipeline knows which run without
//! optimization.

pub(crate) mod block_placement;
pub(crate) mod conditional_exits;
pub(crate) mod empty_blocks;
pub(crate) mod indexed_addressing;
pub(crate) mod live_debug_values;
pub(crate) mod redundant_moves;
pub(crate) mod shrink_wrap;
pub(crate) mod tail_duplication;
pub(crate) mod tail_merging;

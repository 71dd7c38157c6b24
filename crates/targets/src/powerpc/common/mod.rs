//! The Rust that both sizes share.
//!
//! Like the shared descriptions, it is compiled once for each size. It finds that size's generated tables in `isa`, and
//! what else differs in `size`.

pub(super) mod constraints;
pub(super) mod double_double;
pub(super) mod encode;
pub(super) mod expand;
pub(super) mod fenv;
pub(super) mod frame;
pub(super) mod hardware_loops;
pub(super) mod indexed;
pub(super) mod materialize;
pub(super) mod print;

use super::{isa, size};

//! PowerPC.
//!
//! `descriptions` and `common` have the instructions, the rules and the Rust on which all processors agree. Each size
//! has a folder with the rest, and with its ABIs.

pub mod ppc32;
pub mod ppc64;

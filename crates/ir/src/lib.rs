//! LLVM IR as dagr holds it, with its readers, its verifier and its printer.
//!
//! A [`Module`] holds declarations only. Whoever compiles a function, or lays out a variable, reads it into a
//! [`Body`] of their own, so that bodies are read in parallel and never all in memory at once.

#![forbid(unsafe_code)]

mod attributes;
mod bitcode;
mod body;
mod built;
mod calls;
mod cfg;
mod data_layout;
mod debug;
mod error;
mod input;
mod inst;
mod intrinsic;
mod metadata;
mod module;
mod phis;
mod print;
mod text;
mod types;
mod upgrade;
mod verify;

pub use attributes::*;
pub use body::*;
pub use cfg::*;
pub use dagr_containers::{Groups, Span, refill};
pub use data_layout::{ByteOrder, DataLayout};
pub use debug::*;
pub use error::*;
pub use input::*;
pub use inst::*;
pub use intrinsic::*;
pub use metadata::*;
pub use module::*;
pub use print::*;
pub use text::MAX_NESTING;
pub use types::*;
pub use verify::*;

//! The IR's side of call lowering: calls, tail calls, returns, formal arguments and varargs.
//!
//! The files here split IR values into argument parts and have the target's calling convention assign their places.
//! [`crate::calls`] then makes the nodes, and also serves the legalizers' libcalls.

mod argument_parts;
mod formal_arguments;
mod hooks;
mod lower_call;
mod memcmp;
mod stack_maps;
pub(super) mod state;
mod swift_error;
mod tail_calls;
mod varargs;

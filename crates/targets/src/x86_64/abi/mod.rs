//! The ABIs of x86-64, and the calling conventions that they share.

mod interrupt;
pub(super) mod system_v;
mod win64;

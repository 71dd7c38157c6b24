//! The ABIs of x86-64, and the calling conventions that they share.

pub(super) mod system_v;
mod win64;

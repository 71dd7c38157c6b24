//! The ABIs of 32-bit PowerPC.

pub(super) mod system_v;

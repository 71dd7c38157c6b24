//! The ABIs of AArch64.

pub(super) mod aapcs;

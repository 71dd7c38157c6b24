//! All that the linker knows of the processor that it runs on: its relocations, the code of stubs, and the frames that
//! are written in assembly. Another host needs one more file here.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg_attr(not(target_arch = "aarch64"), expect(dead_code, reason = "only AArch64 has a use for all of it"))]
mod interface;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod personality;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod unsupported;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use self::aarch64::*;
pub use self::interface::{HandleWrapper, Reference, Strings};
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use self::unsupported::*;
#[cfg(target_arch = "x86_64")]
pub use self::x86_64::*;

//! All that the linker knows of the processor that it runs on: its relocations, the code of stubs, and the frame that
//! stops unwinding. Another host needs one more file here.

#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "nothing is linked on such a host"))]
mod interface;
#[cfg(not(target_arch = "x86_64"))]
mod unsupported;
#[cfg(target_arch = "x86_64")]
mod x86_64;

pub use self::interface::{HandleWrapper, RelocationKind, Strings};
#[cfg(not(target_arch = "x86_64"))]
pub use self::unsupported::*;
#[cfg(target_arch = "x86_64")]
pub use self::x86_64::*;

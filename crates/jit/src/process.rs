//! The shared libraries of the process, by `dlopen` and `dlsym`. One that has been opened is never closed.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use crate::error::{Error, Result};

const RUNTIME_LIBRARIES: [&str; 4] = ["libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libatomic.so.1"];

/// Whether compiled code may name it although the IR does not.
pub fn is_run_time_support(name: &[u8]) -> bool {
    name.starts_with(b"__")
        || name.starts_with(b"_Unwind_")
        || matches!(name, b"memcpy" | b"memmove" | b"memset" | b"memcmp")
}

/// A handle from `dlopen`.
#[derive(Clone, Copy)]
pub struct Library(usize);

impl Library {
    /// `RTLD_DEFAULT`, which stands for all that the process has.
    const PROCESS: Self = Self(0);

    /// # Safety
    /// The library's constructors run.
    pub unsafe fn open(path: &OsStr) -> Result<Self> {
        let path = CString::new(path.as_bytes())
            .map_err(|_| Error::Failed("the name of a library cannot hold a zero byte".into()))?;
        // SAFETY: the path ends in a zero, and the caller vouches for the library.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        if handle.is_null() {
            // SAFETY: after a failure it gives a string, which lasts until this thread's next call.
            return Err(Error::Failed(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into()));
        }
        Ok(Self(handle.expose_provenance()))
    }

    /// The process, and then the run-time libraries, each of which is opened only if those before it do not serve.
    pub fn defaults() -> impl Iterator<Item = Self> {
        // SAFETY: the system's run-time libraries may be loaded into any process.
        let libraries = RUNTIME_LIBRARIES.into_iter().filter_map(|name| unsafe { Self::open(name.as_ref()) }.ok());
        [Self::PROCESS].into_iter().chain(libraries)
    }

    /// Of a thread-local, this gives the running thread's.
    pub fn find(self, name: &CStr) -> Option<usize> {
        let handle = ptr::with_exposed_provenance_mut(self.0);
        // SAFETY: the handle is open or is `RTLD_DEFAULT`, and the strings end in zeros.
        let address = unsafe {
            // The resolvers of ifuncs ask these for the processor's features. libgcc_s has them only in an old version.
            if matches!(name.to_bytes(), b"__cpu_model" | b"__cpu_indicator_init") {
                libc::dlvsym(handle, name.as_ptr(), c"GCC_4.8.0".as_ptr())
            } else {
                libc::dlsym(handle, name.as_ptr())
            }
        };
        if address.is_null() { None } else { Some(address.expose_provenance()) }
    }
}

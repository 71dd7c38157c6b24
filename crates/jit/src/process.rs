//! The libraries of the process. One that has been opened is never closed.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use crate::Error;

/// A handle from `dlopen`, or zero for all that the process has.
#[derive(Clone, Copy)]
pub struct Library(usize);

impl Library {
    /// # Safety
    /// The library's constructors run.
    pub unsafe fn open(path: &OsStr) -> crate::Result<Self> {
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
    pub fn usual() -> impl Iterator<Item = Self> {
        let names = ["libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libatomic.so.1"].into_iter();
        // SAFETY: the system's run-time libraries may be loaded into any process.
        [Self(0)].into_iter().chain(names.filter_map(|name| unsafe { Self::open(name.as_ref()) }.ok()))
    }

    /// Of a thread-local, this gives the running thread's.
    pub fn find(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is open or is `RTLD_DEFAULT`, and the name ends in a zero.
        let address = unsafe { libc::dlsym(ptr::with_exposed_provenance_mut(self.0), name.as_ptr()) };
        (!address.is_null()).then(|| address.expose_provenance())
    }
}

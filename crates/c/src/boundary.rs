//! What every function does at the boundary: it checks its pointers, and turns errors and panics into values.

use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use crate::error::{dagr_error, dagr_error_kind};

pub type Result<T> = std::result::Result<T, dagr_error>;

pub fn guarded(work: impl FnOnce() -> Result<()>) -> *mut dagr_error {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    match outcome.unwrap_or_else(|_| Err(dagr_error::new(dagr_error_kind::DAGR_INTERNAL, "internal error"))) {
        Ok(()) => ptr::null_mut(),
        Err(error) => boxed(error),
    }
}

/// Does the work only if there is a place for its result.
///
/// # Safety
/// The place is null, or may be written.
pub unsafe fn giving<T>(place: *mut T, work: impl FnOnce() -> Result<T>) -> *mut dagr_error {
    guarded(|| {
        let place = required(ptr::NonNull::new(place))?;
        // SAFETY: as the caller says.
        unsafe { place.write(work()?) };
        Ok(())
    })
}

pub fn boxed<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// # Safety
/// The pointer is null, or is from [`boxed`].
pub unsafe fn free<T>(pointer: *mut T) {
    if !pointer.is_null() {
        // SAFETY: as the caller says.
        drop(unsafe { Box::from_raw(pointer) });
    }
}

pub fn mistake(message: &str) -> dagr_error {
    dagr_error::new(dagr_error_kind::DAGR_MISTAKE, message)
}

pub fn required<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| mistake("an argument is null"))
}

/// # Safety
/// The pointer is null, or points to a string that outlives the result.
pub unsafe fn c_string<'a>(pointer: *const c_char) -> Result<&'a CStr> {
    // SAFETY: as the caller says.
    required((!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }))
}

/// # Safety
/// As for [`c_string`].
pub unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: as the caller says.
    unsafe { c_string(pointer) }?.to_str().map_err(|_| mistake("a string is not UTF-8"))
}

/// # Safety
/// The pointer is null, or points to so many items that outlive the result.
pub unsafe fn items<'a, T>(pointer: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: as the caller says.
    required((!pointer.is_null()).then(|| unsafe { slice::from_raw_parts(pointer, count) }))
}

/// What C wants its callback to be given. C vouches that any thread may use it.
#[derive(Clone, Copy)]
pub struct Context(usize);

impl Context {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn pointer(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0)
    }
}

//! Errors and warnings.

use std::ffi::{CString, c_char, c_void};
use std::sync::RwLock;

use crate::boundary::{self, Context, boxed};

/// Why a function has failed.
pub struct dagr_error {
    kind: dagr_error_kind,
    pub(crate) message: CString,
}

/// Whose fault an error is.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum dagr_error_kind {
    /// The input or the call is wrong.
    DAGR_MISTAKE,
    /// It asks for something that dagr lacks.
    DAGR_UNSUPPORTED,
    /// It is a fault in dagr.
    DAGR_INTERNAL,
}

pub(crate) fn without_zeros(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).expect("it has none")
}

impl dagr_error {
    pub(crate) fn new(kind: dagr_error_kind, message: &str) -> Self {
        Self { kind, message: without_zeros(message) }
    }
}

impl From<dagr::Error> for dagr_error {
    fn from(error: dagr::Error) -> Self {
        let kind = if error.is_internal() {
            dagr_error_kind::DAGR_INTERNAL
        } else if error.is_unsupported() {
            dagr_error_kind::DAGR_UNSUPPORTED
        } else {
            dagr_error_kind::DAGR_MISTAKE
        };
        Self::new(kind, &error.to_string())
    }
}

/// An error for a callback to return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_error_new(message: *const c_char) -> *mut dagr_error {
    // SAFETY: C passes a string.
    boxed(unsafe { boundary::text(message) }.map_or_else(|error| error, boundary::mistake))
}

/// `LINE:COLUMN: cause`, or just the cause where there is no text to point at. It lasts as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn dagr_error_message(error: Option<&dagr_error>) -> *const c_char {
    error.map_or(c"no error", |error| &error.message).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn dagr_error_get_kind(error: Option<&dagr_error>) -> dagr_error_kind {
    error.map_or(dagr_error_kind::DAGR_MISTAKE, |error| error.kind)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_error_free(error: *mut dagr_error) {
    // SAFETY: C owns it.
    unsafe { boundary::free(error) }
}

pub type dagr_warning_handler = Option<extern "C" fn(context: *mut c_void, message: *const c_char)>;

static WARNING_HANDLER: RwLock<Option<(dagr_warning_handler, Context)>> = RwLock::new(None);

/// Has every warning in the process passed to a handler, such as that a feature is unknown. By default there is none.
#[unsafe(no_mangle)]
pub extern "C" fn dagr_on_warning(handler: dagr_warning_handler, context: *mut c_void) {
    *WARNING_HANDLER.write().expect("nothing panics with the lock") = Some((handler, Context::new(context)));
}

pub(crate) fn warn(message: &str) {
    let handler = *WARNING_HANDLER.read().expect("nothing panics with the lock");
    if let Some((Some(handler), context)) = handler {
        handler(context.pointer(), without_zeros(message).as_ptr());
    }
}

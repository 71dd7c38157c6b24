//! Functions that are called before they are defined, are compiled at their first call, or are replaced.

use std::ffi::{c_char, c_void};

use dagr::Jit;

use crate::boundary::{self, Context, giving, guarded, required};
use crate::error::dagr_error;
use crate::jit::dagr_jit;

fn abort(error: &dagr::Error) -> ! {
    eprintln!("dagr: {error}");
    std::process::abort()
}

/// There is no one to return an error to, and a panic must not reach C.
pub(crate) fn abort_on_unbound_call(jit: &Jit) {
    jit.on_unbound_call(|error| abort(&error));
}

/// Has a function bound late. The modules that are added afterwards may call it before it is defined, and each call
/// goes to its newest definition, even while other threads run. It gets an address that stays the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_declare(
    jit: Option<&dagr_jit>,
    name: *const c_char,
    address: *mut *const c_void,
) -> *mut dagr_error {
    // SAFETY: C passes a string and a place.
    unsafe { giving(address, || Ok(required(jit)?.0.declare(boundary::text(name)?)?)) }
}

/// It is to add a module that defines the function, or to return an error. Its JIT is only lent.
pub type dagr_definer =
    Option<extern "C" fn(context: *mut c_void, jit: *const dagr_jit, name: *const c_char) -> *mut dagr_error>;

/// Declares a function, and leaves it to be defined at its next call. Other threads that call it meanwhile wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_define_lazily(
    jit: Option<&dagr_jit>,
    name: *const c_char,
    definer: dagr_definer,
    context: *mut c_void,
    address: *mut *const c_void,
) -> *mut dagr_error {
    let context = Context::new(context);
    // SAFETY: C passes a string and a place, and the definer gives up its error.
    unsafe {
        giving(address, || {
            let (definer, own_name) = (required(definer)?, boundary::c_string(name)?.to_owned());
            let define = move |jit: &Jit| match definer(context.pointer(), &dagr_jit(jit.clone()), own_name.as_ptr()) {
                error if error.is_null() => Ok(()),
                error => Err(Box::from_raw(error).message.to_string_lossy().into()),
            };
            Ok(required(jit)?.0.define_lazily(boundary::text(name)?, define)?)
        })
    }
}

/// Ends the late binding of a name. Its definition counts as replaced, and its callers' calls are unbound.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_undeclare(jit: Option<&dagr_jit>, name: *const c_char) -> *mut dagr_error {
    guarded(|| {
        // SAFETY: C passes a string.
        required(jit)?.0.undeclare(unsafe { boundary::text(name) }?);
        Ok(())
    })
}

/// It gives a function to call this once in place of one that has no definition. Its error is only lent.
pub type dagr_unbound_call_handler =
    Option<extern "C" fn(context: *mut c_void, error: *const dagr_error) -> *const c_void>;

/// Without a handler, or if that gives null, a call of a declared function that has no definition prints the error and
/// aborts.
#[unsafe(no_mangle)]
pub extern "C" fn dagr_jit_on_unbound_call(
    jit: Option<&dagr_jit>,
    handler: dagr_unbound_call_handler,
    context: *mut c_void,
) -> *mut dagr_error {
    let context = Context::new(context);
    let handle = move |error: dagr::Error| {
        let substitute = handler.map(|handler| handler(context.pointer(), &error.clone().into()));
        substitute.filter(|function| !function.is_null()).unwrap_or_else(|| abort(&error))
    };
    guarded(|| required(jit).map(|jit| jit.0.on_unbound_call(handle)))
}

/// Lets go of the modules whose declared functions have been replaced. No thread may be running in those, or return
/// there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_free_replaced(jit: Option<&dagr_jit>) -> *mut dagr_error {
    // SAFETY: C vouches for its threads.
    guarded(|| required(jit).map(|jit| unsafe { jit.0.free_replaced() }))
}

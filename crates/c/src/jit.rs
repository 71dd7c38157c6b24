//! The JIT, and the modules that it has loaded.

use std::ffi::{OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;

use dagr::{Jit, Loaded};

use crate::boundary::{self, Context, boxed, giving, guarded, required};
use crate::compile::{dagr_buffer, dagr_module, dagr_options, options_or_default};
use crate::error::{dagr_error, without_zeros};

/// A set of modules that run in this process.
///
/// A symbol that a module lacks is looked for when it is added: among the functions that are declared; in the other
/// modules, newest first; among those that were defined; in the libraries; and then in the process.
pub struct dagr_jit(pub(crate) Jit);

/// A module in memory. It may outlive its JIT.
pub struct dagr_loaded(Loaded);

/// Unless the options name a processor, the code uses all that the host's has.
#[unsafe(no_mangle)]
pub extern "C" fn dagr_jit_new(options: Option<&dagr_options>) -> *mut dagr_jit {
    let jit = Jit::new(&options_or_default(options));
    crate::late_binding::abort_on_unbound_call(&jit);
    boxed(dagr_jit(jit))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_free(jit: *mut dagr_jit) {
    // SAFETY: C owns it.
    unsafe { boundary::free(jit) }
}

/// Gives a name to a function or a variable of the host, for the modules that are added afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_define(
    jit: Option<&dagr_jit>,
    name: *const c_char,
    address: *const c_void,
) -> *mut dagr_error {
    guarded(|| {
        // SAFETY: C passes a string.
        required(jit)?.0.define(unsafe { boundary::text(name) }?, address);
        Ok(())
    })
}

/// Opens a shared library for the modules that are added afterwards. It is never closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_load_library(jit: Option<&dagr_jit>, path: *const c_char) -> *mut dagr_error {
    // SAFETY: C passes a string, and vouches for the library.
    guarded(|| unsafe { Ok(required(jit)?.0.load_library(OsStr::from_bytes(boundary::c_string(path)?.to_bytes()))?) })
}

pub type dagr_symbol_filter = Option<extern "C" fn(context: *mut c_void, name: *const c_char) -> bool>;

/// From now on, a name is looked up in the process only if the filter allows that. A null filter allows none. What
/// compiled code may need by itself, such as `memcpy`, is always looked up.
#[unsafe(no_mangle)]
pub extern "C" fn dagr_jit_filter_process_symbols(
    jit: Option<&dagr_jit>,
    filter: dagr_symbol_filter,
    context: *mut c_void,
) -> *mut dagr_error {
    let context = Context::new(context);
    let allows = move |name: &str| filter.is_some_and(|allows| allows(context.pointer(), without_zeros(name).as_ptr()));
    guarded(|| required(jit).map(|jit| jit.0.filter_process_symbols(allows)))
}

/// From now on, lists functions in `/tmp/perf-PID.map`, where perf looks for their names.
#[unsafe(no_mangle)]
pub extern "C" fn dagr_jit_write_perf_map(jit: Option<&dagr_jit>) -> *mut dagr_error {
    guarded(|| required(jit).map(|jit| jit.0.write_perf_map()))
}

/// Compiles and links a module, and runs its constructors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_add(
    jit: Option<&dagr_jit>,
    module: Option<&dagr_module>,
    loaded: *mut *mut dagr_loaded,
) -> *mut dagr_error {
    // SAFETY: C passes a place, and vouches for the module.
    unsafe { giving(loaded, || Ok(boxed(dagr_loaded(required(jit)?.0.add(&required(module)?.module)?)))) }
}

/// Compiles a module for `dagr_jit_add_object`, which another process may call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_compile(
    jit: Option<&dagr_jit>,
    module: Option<&dagr_module>,
    object: *mut dagr_buffer,
) -> *mut dagr_error {
    // SAFETY: C passes a place.
    unsafe { giving(object, || Ok(dagr_buffer::new(required(jit)?.0.compile(&required(module)?.module)?))) }
}

/// It is an error if the object is damaged, is from another version of dagr, or needs a feature that the processor
/// lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_add_object(
    jit: Option<&dagr_jit>,
    object: *const c_void,
    size: usize,
    loaded: *mut *mut dagr_loaded,
) -> *mut dagr_error {
    // SAFETY: C passes so many bytes and a place, and vouches for the object.
    unsafe {
        giving(loaded, || Ok(boxed(dagr_loaded(required(jit)?.0.add_object(boundary::items(object.cast(), size)?)?))))
    }
}

/// Adds a module for good, and calls its `main`. The first argument is the program's name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_run_main(
    jit: Option<&dagr_jit>,
    module: Option<&dagr_module>,
    argument_count: usize,
    arguments: *const *const c_char,
    status: *mut c_int,
) -> *mut dagr_error {
    // SAFETY: C passes so many strings and a place, and vouches for the program.
    unsafe {
        giving(status, || {
            let mut words = Vec::new();
            for &argument in boundary::items(arguments, argument_count)? {
                words.push(OsStr::from_bytes(boundary::c_string(argument)?.to_bytes()));
            }
            Ok(required(jit)?.0.run_main(&required(module)?.module, &words)?)
        })
    }
}

/// The address of a function or a variable that the module defines, and that is not internal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_loaded_address(
    loaded: Option<&dagr_loaded>,
    name: *const c_char,
    address: *mut *mut c_void,
) -> *mut dagr_error {
    // SAFETY: C passes a string and a place.
    unsafe { giving(address, || Ok(required(loaded)?.0.address(boundary::text(name)?)?)) }
}

/// The module's destructors run and its memory is freed, once no other module refers to it and it defines no declared
/// function. Its code must not be running then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_loaded_free(loaded: *mut dagr_loaded) {
    // SAFETY: C owns it.
    unsafe { boundary::free(loaded) }
}

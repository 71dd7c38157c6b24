//! Options, modules, and compiling to a file's bytes.

use std::ffi::{c_char, c_void};
use std::ptr;

use dagr::{Module, Options};

use crate::boundary::{self, boxed, giving, guarded, required};
use crate::error::{self, dagr_error};

/// How modules are compiled.
pub struct dagr_options(Options);

/// Functions and variables, ready to be compiled any number of times.
pub struct dagr_module {
    /// It borrows the input, and is dropped first.
    pub(crate) module: Module<'static>,
    _input: Vec<u8>,
}

/// Bytes that the library has made. A zero follows them.
#[repr(C)]
pub struct dagr_buffer {
    pub bytes: *mut c_char,
    pub size: usize,
}

impl dagr_buffer {
    pub(crate) fn new(mut bytes: Vec<u8>) -> Self {
        let size = bytes.len();
        bytes.push(0);
        Self { bytes: Box::into_raw(bytes.into_boxed_slice()).cast(), size }
    }
}

pub(crate) fn options_or_default(options: Option<&dagr_options>) -> Options {
    let mut options = options.map_or_else(Options::default, |options| options.0.clone());
    options.on_warning = error::warn;
    options
}

/// The defaults.
#[unsafe(no_mangle)]
pub extern "C" fn dagr_options_new() -> *mut dagr_options {
    boxed(dagr_options(Options::default()))
}

/// Sets an option by the name that it has in the Rust crate's `Options`, such as `triple`, `cpu`, `features`,
/// `optimize` or `optimize_ir`. A truth value is `true` or `false`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_options_set(
    options: Option<&mut dagr_options>,
    name: *const c_char,
    value: *const c_char,
) -> *mut dagr_error {
    // SAFETY: C passes strings.
    guarded(|| Ok(required(options)?.0.set(unsafe { boundary::text(name) }?, unsafe { boundary::text(value) }?)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_options_free(options: *mut dagr_options) {
    // SAFETY: C owns it.
    unsafe { boundary::free(options) }
}

/// Reads LLVM IR, as text or as bitcode, from a copy of the input. A function's body is checked only as it is compiled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_module_read(
    input: *const c_void,
    size: usize,
    options: Option<&dagr_options>,
    module: *mut *mut dagr_module,
) -> *mut dagr_error {
    // SAFETY: C passes so many bytes and a place. The copy does not move or change while the module has it.
    unsafe {
        giving(module, || {
            let input = boundary::items(input.cast::<u8>(), size)?.to_vec();
            let module = Module::read_for(&*ptr::from_ref(&input[..]), &options_or_default(options))?;
            Ok(boxed(dagr_module { module, _input: input }))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_module_free(module: *mut dagr_module) {
    // SAFETY: C owns it.
    unsafe { boundary::free(module) }
}

/// Compiles a module to a relocatable ELF object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_module_object(
    module: Option<&dagr_module>,
    options: Option<&dagr_options>,
    object: *mut dagr_buffer,
) -> *mut dagr_error {
    // SAFETY: C passes a place.
    unsafe { giving(object, || Ok(dagr_buffer::new(required(module)?.module.object(&options_or_default(options))?))) }
}

/// Compiles a module to assembly for GNU `as`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_module_assembly(
    module: Option<&dagr_module>,
    options: Option<&dagr_options>,
    assembly: *mut dagr_buffer,
) -> *mut dagr_error {
    // SAFETY: C passes a place.
    unsafe {
        giving(assembly, || Ok(dagr_buffer::new(required(module)?.module.assembly(&options_or_default(options))?)))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_buffer_free(buffer: dagr_buffer) {
    if !buffer.bytes.is_null() {
        // SAFETY: it is the box that `dagr_buffer::new` made.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(buffer.bytes, buffer.size + 1)) });
    }
}

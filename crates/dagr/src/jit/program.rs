//! Runs a module as a program.

use std::ffi::{CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use dagr_jit::{Placement, call_as_main, keep_until_exit};

use super::Jit;
use crate::{Error, Module, Result};

impl Jit {
    /// Adds a module for good, and calls its `main`. The first argument is the program's name. It gives the status.
    ///
    /// What the program has left to `atexit`, and its buffered output, wait for the process to exit. As in a
    /// native program, an exception that `main` does not catch ends the process, and `pthread_exit` ends the thread.
    ///
    /// # Safety
    /// The program must be sound, and may do all that this process can. If it ends the calling thread, that thread's
    /// frames are abandoned, and no destructor of theirs runs.
    pub unsafe fn run_main(&self, module: &Module, arguments: &[impl AsRef<OsStr>]) -> Result<i32> {
        let Some(result) = result_type_of_main(&module.ir) else {
            return Err(Error::new("the module defines no function `main`"));
        };
        let arguments = leak_argv(arguments)?;
        // A program expects to have the process's files to itself, and a pool would take one.
        // SAFETY: the caller vouches for the program.
        let image = unsafe { self.load(self.compile_for_memory(module)?, Placement::Apart) }?;
        keep_until_exit((image.clone(), self.linker.clone()));
        // SAFETY: the caller vouches for the program, and the arguments have been leaked.
        let status = unsafe {
            // C promises a program that it starts with no error.
            *libc::__errno_location() = 0;
            self.linker.start(&image, arguments);
            call_as_main(image.address(b"main").expect("it is exported"), arguments)
        };
        if !result.is_int() {
            return Ok(0);
        }
        // The bits of the register beyond a narrow result are undefined.
        let result_mask = u64::MAX >> u64::BITS.saturating_sub(result.bits());
        Ok(status & result_mask as i32)
    }
}

/// `None` unless the module exports a function of that name.
fn result_type_of_main(module: &dagr_ir::Module) -> Option<dagr_ir::Type> {
    let main = &module.globals[module.global_named(b"main")?];
    if !main.is_emitted() || main.is_private_to_object() {
        return None;
    }
    let (result, ..) = module.types.signature(main.ty)?;
    Some(result)
}

/// Makes C's `argv`, which lives as long as the process.
fn leak_argv(arguments: &[impl AsRef<OsStr>]) -> Result<&'static [*const c_char]> {
    let mut argv = Vec::new();
    for argument in arguments {
        let Ok(string) = CString::new(argument.as_ref().as_bytes()) else {
            return Err(Error::new("an argument cannot hold a zero byte"));
        };
        argv.push(string.into_raw().cast_const());
    }
    argv.push(ptr::null());
    let argv = argv.leak();
    keep_until_exit(argv.as_ptr().addr());
    Ok(argv)
}

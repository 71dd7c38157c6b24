//! The JIT: compiles modules and links them into the running process.

#![expect(unsafe_code, reason = "it runs the code that it is given")]

use std::ffi::{CString, OsStr, c_char, c_void};
use std::marker::PhantomData;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, OnceLock};
use std::{mem, ptr};

use dagr_jit::{Image, Linker, call_as_main};
use dagr_machine::Features;

use crate::job::{self, FileType};
use crate::{CodeModel, Error, Module, Options, Result, compile};

/// A set of modules that run in this process, which must be on x86-64.
///
/// A symbol that a module lacks is looked for when it is added: in the other modules, newest first; among those that
/// were [defined](Self::define); in the [libraries](Self::load_library); and then in the process, libm, libgcc_s,
/// libstdc++ and libatomic. Exceptions and panics unwind through the code, and gdb knows its functions.
///
/// Each module is linked as a shared library is: `__start_NAME` and `__stop_NAME` bound its own sections, and its
/// constructors are ordered among themselves.
pub struct Jit {
    linker: Linker,
    options: Options,
    /// Worked out for the first module, and kept.
    features: OnceLock<Features>,
}

/// A module in memory. It is freed once this, and every module that refers to it, has been dropped.
///
/// Its destructors run then. One that has C++ thread-locals with destructors stays until the process ends.
#[derive(Clone)]
pub struct Loaded(Arc<Image>);

/// A function of a [`Loaded`] module, which it borrows. It is called as an `F` is.
#[derive(Clone, Copy)]
pub struct Function<'a, F>(F, PhantomData<&'a Loaded>);

impl<F> Deref for Function<'_, F> {
    type Target = F;
    fn deref(&self) -> &F {
        &self.0
    }
}

impl Default for Jit {
    fn default() -> Self {
        Self::new(&Options::default())
    }
}

impl Jit {
    /// Unless the options name a processor, the code uses all that the host's has. They have no say in where it goes.
    pub fn new(options: &Options) -> Self {
        let options = Options {
            triple: None,
            cpu: Some(options.cpu.as_deref().unwrap_or("native").into()),
            code_model: Some(CodeModel::Small),
            is_static: false,
            uses_tls_descriptors: false,
            ..options.clone()
        };
        Self { linker: Linker::default(), options, features: OnceLock::new() }
    }

    /// Gives a name to a function or a variable of the host, for the modules that are added afterwards.
    pub fn define(&self, name: &str, address: *const c_void) {
        self.linker.define(name.as_bytes(), address.expose_provenance());
    }

    /// Opens a shared library for the modules that are added afterwards. It is never closed.
    ///
    /// # Safety
    /// Its constructors run, and must be sound.
    pub unsafe fn load_library(&self, path: impl AsRef<OsStr>) -> Result<()> {
        // SAFETY: the caller vouches for it.
        unsafe { self.linker.load_library(path.as_ref()) }.map_err(loader_error)
    }

    /// From now on, lists functions in `/tmp/perf-PID.map`, where perf looks for their names.
    pub fn write_perf_map(&self) {
        self.linker.write_perf_map();
    }

    /// Compiles and links a module, and runs its constructors.
    ///
    /// # Safety
    /// Its constructors and destructors must be sound. Its code must not be running when it is freed.
    pub unsafe fn add(&self, module: &Module) -> Result<Loaded> {
        let image = self.load(module)?;
        // SAFETY: the caller vouches for the module, and the empty list is a constant.
        unsafe { image.start(const { &[ptr::null()] }) };
        Ok(Loaded(image))
    }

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
        let image = mem::ManuallyDrop::new(self.load(module)?);
        // SAFETY: the caller vouches for the program, and the arguments have been leaked.
        let status = unsafe {
            // C promises a program that it starts with no error.
            *libc::__errno_location() = 0;
            image.start(arguments);
            call_as_main(image.address(b"main").expect("it is exported"), arguments)
        };
        if !result.is_int() {
            return Ok(0);
        }
        // The bits of the register beyond a narrow result are undefined.
        let result_mask = u64::MAX >> u64::BITS.saturating_sub(result.bits());
        Ok(status & result_mask as i32)
    }

    fn load(&self, module: &Module) -> Result<Arc<Image>> {
        dagr_jit::check_host().map_err(loader_error)?;
        let object = compile::run(module, &self.options, FileType::Memory(self.features()?))?;
        self.linker.load(object).map_err(loader_error)
    }

    fn features(&self) -> Result<Features> {
        if let Some(&features) = self.features.get() {
            return Ok(features);
        }
        let host = dagr_targets::find(dagr_targets::HOST).expect("the default triple is a target's");
        let features = job::base_features(host, &self.options)?;
        Ok(*self.features.get_or_init(|| features))
    }
}

impl Loaded {
    /// The address of a function or a variable that it defines, and that is not internal.
    pub fn address(&self, name: &str) -> Result<*mut c_void> {
        self.0.address(name.as_bytes()).ok_or_else(|| Error::new(format_args!("the module does not export `{name}`")))
    }

    /// One of its functions.
    ///
    /// # Safety
    /// `F` must be a pointer to a function, such as `extern "C" fn(i64) -> i64`, with the signature that it has in the
    /// module, and `"C-unwind"` if it may unwind. No copy of the pointer may be called once the module is freed.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<Function<'_, F>> {
        const { assert!(size_of::<F>() == size_of::<usize>(), "the type must be a pointer to a function") };
        let address = self.address(name)?;
        // SAFETY: the caller vouches for the type.
        Ok(Function(unsafe { mem::transmute_copy(&address) }, PhantomData))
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
    Ok(argv.leak())
}

fn loader_error(error: dagr_jit::Error) -> Error {
    match error {
        dagr_jit::Error::Failed(message) => Error::new(message),
        dagr_jit::Error::Unsupported(what) => Error::unsupported(what),
    }
}

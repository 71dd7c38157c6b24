//! The JIT: compiles modules and links them into the running process.

#![expect(unsafe_code, reason = "it runs the code that it is given")]

mod late_binding;
mod program;
mod stored;

use std::ffi::{OsStr, c_void};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::{mem, ptr};

use dagr_jit::{Image, Linker, Placement, StackMap};
use dagr_machine::Features;

use crate::job::{self, FileType};
use crate::{CodeModel, Error, Module, Options, Result, compile};

/// A set of modules that run in this process, which must be on x86-64 or AArch64.
///
/// A symbol that a module lacks is looked for when it is added: among the functions that are
/// [bound late](Self::declare); in the other modules, newest first; among those that were [defined](Self::define); in
/// the [libraries](Self::load_library); and then in the process, libm, libgcc_s, libstdc++ and libatomic. Exceptions
/// and panics unwind through the code, and gdb knows its functions.
///
/// Each module is linked as a shared library is: `__start_NAME` and `__stop_NAME` bound its own sections, and its
/// constructors are ordered among themselves.
///
/// Its clones are the same JIT.
#[derive(Clone)]
pub struct Jit {
    linker: Linker,
    compiler: Arc<Compiler>,
}

struct Compiler {
    options: Options,
    /// Worked out for the first module, and kept.
    features: OnceLock<Features>,
}

/// A module in memory. It is freed once this, and every module that refers to it, has been dropped, unless it
/// defines a function that is [bound late](Jit::declare).
///
/// Its destructors run then. One that has C++ thread-locals with destructors stays until the process ends.
#[derive(Clone)]
pub struct Loaded {
    image: Arc<Image>,
    /// It keeps the functions that are bound late, which the image may call.
    _linker: Linker,
}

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
        let jit =
            Self { linker: Linker::default(), compiler: Arc::new(Compiler { options, features: OnceLock::new() }) };
        jit.on_unbound_call(|error| panic!("{error}"));
        jit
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

    /// From now on, a name is looked up in the process and its run-time libraries only if `allows` says so. Thus a
    /// language's own `clock` is never taken for the C library's.
    ///
    /// What compiled code may need by itself is always looked up: `memcpy`, `memmove`, `memset`, `memcmp`, and the
    /// names that start with `__` or `_Unwind_`. The functions of libm that some instructions become are not among
    /// those.
    pub fn filter_process_symbols(&self, allows: impl Fn(&str) -> bool + Send + Sync + 'static) {
        self.linker.filter_process(Arc::new(move |name| allows(&String::from_utf8_lossy(name))));
    }

    /// The stack map at an address in the code of any module. That of a statepoint is at its return address.
    pub fn stack_map(&self, address: *const c_void) -> Option<Arc<StackMap>> {
        self.linker.stack_map(address.addr())
    }

    /// From now on, lists functions in `/tmp/perf-PID.map`, where perf looks for their names. Each module then needs
    /// pages of its own, and so at most some 30,000 can be live.
    pub fn write_perf_map(&self) {
        self.linker.write_perf_map();
    }

    /// Compiles and links a module, and runs its constructors.
    ///
    /// # Safety
    /// Its constructors, its destructors and the resolvers of its ifuncs must be sound. Its code must not be running
    /// when it is freed.
    pub unsafe fn add(&self, module: &Module) -> Result<Loaded> {
        let object = self.compile_for_memory(module)?;
        // SAFETY: the caller vouches for the module.
        Ok(unsafe { self.start(self.load(object, Placement::Shared)?) })
    }

    fn compile_for_memory(&self, module: &Module) -> Result<Vec<u8>> {
        dagr_jit::check_host().map_err(loader_error)?;
        let changed = self.with_late_bindings(module)?;
        compile::run(
            changed.as_ref().unwrap_or(module),
            &self.compiler.options,
            FileType::Memory(self.compiler.features()?),
        )
    }

    /// # Safety
    /// The object is from [`Self::compile_for_memory`], and its code is sound.
    unsafe fn load(&self, object: Vec<u8>, placement: Placement) -> Result<Arc<Image>> {
        // SAFETY: as the caller says.
        unsafe { self.linker.load(object, placement) }.map_err(loader_error)
    }

    /// # Safety
    /// The image's code is sound.
    unsafe fn start(&self, image: Arc<Image>) -> Loaded {
        // SAFETY: as the caller says, and the empty list is a constant.
        unsafe { self.linker.start(&image, const { &[ptr::null()] }) };
        Loaded { image, _linker: self.linker.clone() }
    }
}

impl Compiler {
    fn features(&self) -> Result<Features> {
        if let Some(&features) = self.features.get() {
            return Ok(features);
        }
        let features = job::base_features(dagr_targets::host(), &self.options)?;
        Ok(*self.features.get_or_init(|| features))
    }
}

impl Loaded {
    /// The address of a function or a variable that it defines, and that is not internal.
    pub fn address(&self, name: &str) -> Result<*mut c_void> {
        self.image
            .address(name.as_bytes())
            .ok_or_else(|| Error::new(format_args!("the module does not export `{name}`")))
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

fn loader_error(error: dagr_jit::Error) -> Error {
    match error {
        dagr_jit::Error::Failed(message) => Error::new(message),
        dagr_jit::Error::Unsupported(what) => Error::unsupported(what),
    }
}

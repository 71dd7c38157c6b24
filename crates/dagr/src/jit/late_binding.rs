//! Functions that are called before they are defined, are compiled at their first call, or are replaced.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use dagr_ir::{GlobalId, Linkage};

use super::{Jit, loader_error};
use crate::{Error, Module, Result};

impl Jit {
    /// Has a function bound late. The modules that are added afterwards may call it before it is defined, and each call
    /// goes to its newest definition, whether that is a module's or [the host's](Self::define). The name is never
    /// looked up in a library. This gives an address for the function, which stays the same.
    ///
    /// The JIT keeps the defining module, so its [`Loaded`](super::Loaded) may be dropped. Other threads may call the
    /// function while it is replaced: a call that has begun ends in the old definition, which is kept until
    /// [`free_replaced`](Self::free_replaced). Its calls of itself may stay there too.
    ///
    /// ```
    /// use dagr::{Jit, Module};
    ///
    /// let jit = Jit::default();
    /// jit.declare("answer")?;
    /// let asker = "declare i32 @answer()  define i32 @ask() { %a = call i32 @answer()  ret i32 %a }";
    /// // SAFETY: the modules have no constructors, and the function has this type.
    /// unsafe {
    ///     let asker = jit.add(&Module::read(asker)?)?;
    ///     let ask = asker.function::<extern "C" fn() -> i32>("ask")?;
    ///     jit.add(&Module::read("define i32 @answer() { ret i32 41 }")?)?;
    ///     assert_eq!(ask(), 41);
    ///     jit.add(&Module::read("define i32 @answer() { ret i32 42 }")?)?;
    ///     assert_eq!(ask(), 42);
    /// }
    /// # Ok::<(), dagr::Error>(())
    /// ```
    pub fn declare(&self, name: &str) -> Result<*const c_void> {
        dagr_jit::check_host().map_err(loader_error)?;
        self.linker.declare(name.as_bytes()).map(ptr::with_exposed_provenance).map_err(loader_error)
    }

    /// [Declares](Self::declare) a function, and leaves it to be defined at its next call, in place of any definition
    /// that it has. `define` is to add a module that has it. Other threads that call it meanwhile wait.
    ///
    /// If `define` fails, the call [is unbound](Self::on_unbound_call), and the next one tries again.
    pub fn define_lazily(
        &self,
        name: &str,
        define: impl Fn(&Jit) -> std::result::Result<(), Box<dyn std::error::Error>> + Send + Sync + 'static,
    ) -> Result<*const c_void> {
        dagr_jit::check_host().map_err(loader_error)?;
        let compiler = self.compiler.clone();
        let supplier = Arc::new(move |linker: &dagr_jit::Linker| {
            let jit = Jit { linker: linker.clone(), compiler: compiler.clone() };
            define(&jit).map_err(|error| dagr_jit::Error::Failed(error.to_string()))
        });
        self.linker.define_lazily(name.as_bytes(), supplier).map(ptr::with_exposed_provenance).map_err(loader_error)
    }

    /// Ends the late binding of a name. Its definition counts as replaced, and its callers' calls are unbound.
    pub fn undeclare(&self, name: &str) {
        self.linker.undeclare(name.as_bytes());
    }

    /// Says what becomes of a call of a declared function that has no definition. The handler is told why. It may
    /// unwind, or give a function to call in its place this once. By default the call panics.
    pub fn on_unbound_call(&self, handler: impl Fn(Error) -> *const c_void + Send + Sync + 'static) {
        self.linker.set_fallback(Arc::new(move |error| handler(loader_error(error)).expose_provenance()));
    }

    /// Lets go of the modules whose declared functions have been replaced.
    ///
    /// # Safety
    /// No thread is running in a definition that has been replaced, or will return to one.
    pub unsafe fn free_replaced(&self) {
        // SAFETY: as the caller says.
        unsafe { self.linker.free_replaced() }
    }

    /// A copy of the module in which its own calls of declared functions are neither bound nor inlined, if it needs
    /// one.
    pub(super) fn with_late_bindings<'a>(&self, module: &Module<'a>) -> Result<Option<Module<'a>>> {
        let globals = &module.ir.globals;
        let mut replaceable = Vec::<GlobalId>::new();
        for (id, global) in globals {
            if global.is_private_to_object() || !self.linker.is_declared(&global.name) {
                continue;
            }
            if matches!(global.kind, dagr_ir::GlobalKind::Variable { .. }) {
                let name = global.display_name();
                return Err(Error::new(format_args!("`{name}` is declared as a function, and used as a variable")));
            }
            replaceable.extend(global.definition.map(|_| id));
        }
        let is_alone = globals.values().filter(|global| global.definition.is_some()).count() == 1;
        if replaceable.is_empty() || is_alone && globals[replaceable[0]].is_emitted() {
            return Ok(None);
        }
        let mut copy = module.clone_ir();
        for id in replaceable {
            let global = &mut copy.ir.globals[id];
            if global.is_emitted() {
                global.linkage = Linkage::Weak;
                global.is_odr = false;
            } else {
                // The body that is `available_externally` may be that of an old definition.
                global.linkage = Linkage::External;
                global.definition = None;
            }
        }
        Ok(Some(copy))
    }
}

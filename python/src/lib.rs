//! The module `dagr._native`. The package around it has the conveniences and the documentation.

#![expect(unsafe_code, reason = "it runs the code that it is given")]

use std::cell::RefCell;
use std::ffi::{CString, OsString};
use std::ptr;

use dagr::{Module, Options};
use pyo3::create_exception;
use pyo3::exceptions::{PyException, PyRuntimeWarning};
use pyo3::prelude::*;

create_exception!(dagr, Error, PyException, "The input is wrong, or dagr cannot compile it.");
create_exception!(dagr, UnsupportedError, Error, "The input is valid, and asks for something that dagr lacks.");
create_exception!(dagr, InternalError, Error, "A fault in dagr.");

thread_local! {
    /// dagr gives its warnings on the thread that has called it.
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Each is a name and a value.
type Settings = Vec<(String, String)>;

fn options_of(settings: &Settings) -> dagr::Result<Options> {
    let mut options = Options::default();
    options.on_warning = |message| WARNINGS.with_borrow_mut(|warnings| warnings.push(message.into()));
    settings.iter().try_for_each(|(name, value)| options.set(name, value))?;
    Ok(options)
}

/// Lets other Python threads run during the work, and raises its warnings and its error afterwards.
fn detached<T: Send>(python: Python, work: impl FnOnce() -> dagr::Result<T> + Send) -> PyResult<T> {
    let outcome = python.detach(work);
    for warning in WARNINGS.take() {
        PyErr::warn(python, &python.get_type::<PyRuntimeWarning>(), &CString::new(warning)?, 2)?;
    }
    outcome.map_err(|error| match error.to_string() {
        message if error.is_internal() => InternalError::new_err(message),
        message if error.is_unsupported() => UnsupportedError::new_err(message),
        message => Error::new_err(message),
    })
}

#[pyfunction]
fn compile(python: Python, input: &[u8], settings: Settings, is_assembly: bool) -> PyResult<Vec<u8>> {
    detached(python, || {
        let options = options_of(&settings)?;
        let module = Module::read_for(input, &options)?;
        if is_assembly { module.assembly(&options) } else { module.object(&options) }
    })
}

#[pyclass(frozen)]
struct Jit(dagr::Jit);

#[pyclass(frozen)]
struct Loaded(dagr::Loaded);

#[pymethods]
impl Jit {
    #[new]
    fn new(python: Python, settings: Settings) -> PyResult<Self> {
        let jit = dagr::Jit::new(&detached(python, || options_of(&settings))?);
        // No exception can pass through the frames of ctypes.
        jit.on_unbound_call(|error| {
            eprintln!("dagr: {error}");
            std::process::abort()
        });
        Ok(Self(jit))
    }

    fn define(&self, name: &str, address: usize) {
        self.0.define(name, ptr::with_exposed_provenance(address));
    }

    fn declare(&self, python: Python, name: &str) -> PyResult<usize> {
        detached(python, || Ok(self.0.declare(name)?.expose_provenance()))
    }

    fn define_lazily(&self, python: Python, name: &str, make_ir: Py<PyAny>) -> PyResult<usize> {
        let define = move |jit: &dagr::Jit| {
            let input: Vec<u8> = Python::attach(|python| make_ir.call0(python)?.extract(python))?;
            // SAFETY: as with ctypes, the Python program vouches for its native code.
            unsafe { jit.add(&Module::read(&input)?) }?;
            Ok(())
        };
        detached(python, || Ok(self.0.define_lazily(name, define)?.expose_provenance()))
    }

    fn load_library(&self, python: Python, path: OsString) -> PyResult<()> {
        // SAFETY: likewise.
        detached(python, || unsafe { self.0.load_library(path) })
    }

    fn add(&self, python: Python, input: &[u8]) -> PyResult<Loaded> {
        // SAFETY: likewise.
        detached(python, || unsafe { self.0.add(&Module::read(input)?) }.map(Loaded))
    }

    fn run_main(&self, python: Python, input: &[u8], arguments: Vec<OsString>) -> PyResult<i32> {
        // SAFETY: likewise.
        detached(python, || unsafe { self.0.run_main(&Module::read(input)?, &arguments) })
    }
}

#[pymethods]
impl Loaded {
    fn address(&self, python: Python, name: &str) -> PyResult<usize> {
        detached(python, || Ok(self.0.address(name)?.expose_provenance()))
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Error, InternalError, Jit, Loaded, UnsupportedError, compile};
}

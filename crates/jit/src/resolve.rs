//! Symbol resolution: finds what each symbol of an object stands for, and fills in its PLT stub and its GOT entry.

use std::ptr;
use std::sync::Arc;

use object::elf;
use object::read::elf::Sym;

use crate::error::{Error, Result};
use crate::host::{self, HandleWrapper, STUB_SIZE};
use crate::layout::Layout;
use crate::namespace::{Definition, Exporter, Exports, Namespace};
use crate::object_file::{ENDIAN, ObjectFile, is_preemptible};
use crate::thread_locals::{self, ThreadLocal, TlsTemplate};

/// What the linked code relies on. `I` is an image.
pub struct Dependencies<I> {
    pub images: Vec<Arc<I>>,
    /// GOT entries point to these.
    #[expect(clippy::vec_box, reason = "they must not move")]
    pub thread_locals: Vec<Box<ThreadLocal>>,
    /// It may ask the C library to call it back at exit, or as a thread ends.
    pub has_exit_handlers: bool,
    pub has_thread_exit_handlers: bool,
}

pub struct Resolver<'a, I> {
    namespace: &'a Namespace<I>,
    pub object: &'a ObjectFile<'a>,
    pub layout: &'a Layout,
    tls_template: Option<&'a Arc<TlsTemplate>>,
    pub memory: &'a mut [u8],
    /// The address of that memory, which is also the image's `__dso_handle`.
    pub base: usize,
    /// By symbol, once it has been resolved.
    addresses: Vec<Option<usize>>,
    pub dependencies: Dependencies<I>,
}

impl<'a, I: Exporter> Resolver<'a, I> {
    pub fn new(
        namespace: &'a Namespace<I>,
        object: &'a ObjectFile<'a>,
        layout: &'a Layout,
        tls_template: Option<&'a Arc<TlsTemplate>>,
        memory: &'a mut [u8],
    ) -> Self {
        let dependencies = Dependencies {
            images: Vec::new(),
            thread_locals: Vec::new(),
            has_exit_handlers: false,
            has_thread_exit_handlers: false,
        };
        let base = memory.as_ptr().addr();
        let addresses = vec![None; object.symbols().len()];
        Self { namespace, object, layout, tls_template, memory, base, addresses, dependencies }
    }

    /// Resolves the symbols that other images may use.
    pub fn exports(&mut self) -> Result<Exports> {
        let mut exports = Exports::default();
        for (index, symbol) in self.object.symbols().iter().enumerate() {
            // A symbol in a section that is not loaded has no address.
            let has_address = self.layout.definitions[index].is_some() || symbol.is_absolute(ENDIAN);
            if symbol.is_local() || symbol.is_undefined(ENDIAN) || !has_address {
                continue;
            }
            let definition = self.find_definition(index)?;
            self.bind(index, definition.clone());
            exports.insert(self.object.symbol_name(index).into(), definition);
        }
        Ok(exports)
    }

    /// For a thread-local, this is the address of its description.
    pub fn address(&mut self, index: usize) -> Result<usize> {
        if let Some(address) = self.addresses[index] {
            return Ok(address);
        }
        let definition = self.find_definition(index)?;
        Ok(self.bind(index, definition))
    }

    /// Of weak definitions, the first that is still loaded serves all.
    fn find_definition(&mut self, index: usize) -> Result<Definition> {
        let object = self.object;
        let symbol = &object.symbols()[index];
        let is_thread_local = symbol.st_type() == elf::STT_TLS;
        if symbol.st_type() == elf::STT_GNU_IFUNC {
            return Err(Error::Unsupported(format!("in the JIT, the ifunc `{}`", object.display_name(index))));
        }
        if is_preemptible(symbol)
            && let Some(image) = self.namespace.exporter(object.symbol_name(index))
        {
            let definition = image.exports()[object.symbol_name(index)].clone();
            if matches!(definition, Definition::ThreadLocal(_)) != is_thread_local {
                let name = object.display_name(index);
                return Err(Error::Failed(format!("`{name}` is thread-local in one module, and not in another")));
            }
            self.dependencies.images.push(image);
            return Ok(definition);
        }
        if let Some(offset) = self.layout.definitions[index] {
            if is_thread_local && let Some(template) = self.tls_template {
                let offset = offset - self.layout.thread_locals.start;
                return Ok(Definition::ThreadLocal(ThreadLocal::InImage(template.clone(), offset)));
            }
            return Ok(Definition::Address(self.base + offset));
        }
        if symbol.is_absolute(ENDIAN) {
            return Ok(Definition::Address(symbol.st_value(ENDIAN) as usize));
        }
        match self.find_external(index, is_thread_local) {
            Some(definition) => Ok(definition),
            None if symbol.is_weak() && !is_thread_local => Ok(Definition::Address(0)),
            None => Err(Error::Failed(format!("the symbol `{}` is not defined", object.display_name(index)))),
        }
    }

    /// The dynamic linker knows nothing of images, so a few of its symbols, and of the C library's, are replaced.
    fn find_external(&mut self, index: usize, is_thread_local: bool) -> Option<Definition> {
        let name = self.object.symbol_name(index);
        if name.starts_with(b"__cxa_thread_atexit") {
            self.dependencies.has_thread_exit_handlers = true;
        }
        if name == b"__tls_get_addr" {
            return Some(Definition::Address(thread_locals::tls_get_addr as *const () as usize));
        }
        if name == b"__dso_handle" {
            self.dependencies.has_exit_handlers = true;
            return Some(Definition::Address(self.base));
        }
        if let Some(wrapper) = HandleWrapper::named(name)
            && let Some(stub) = self.layout.stubs[index]
        {
            let Definition::Address(callee) = self.namespace.find_external(wrapper.callee, false)? else { return None };
            self.write_stub(stub, &host::pass_handle(wrapper, stub), callee);
            self.dependencies.has_exit_handlers = true;
            return Some(Definition::Address(self.base + stub));
        }
        self.namespace.find_external(name, is_thread_local)
    }

    /// Gives the symbol its address, which this returns.
    fn bind(&mut self, index: usize, definition: Definition) -> usize {
        let address = match definition {
            Definition::Address(address) => address,
            Definition::ThreadLocal(variable) => {
                let kept: &ThreadLocal = self.dependencies.thread_locals.push_mut(Box::new(variable));
                ptr::from_ref(kept).expose_provenance()
            }
        };
        // A wrapper is its own stub, which has been written already.
        if let Some(stub) = self.layout.stubs[index]
            && self.base + stub != address
        {
            self.write_stub(stub, &[], address);
        }
        self.addresses[index] = Some(address);
        address
    }

    /// The stub runs `prelude`, and then jumps to the address in its GOT entry.
    fn write_stub(&mut self, stub: usize, prelude: &[u8], address: usize) {
        let (code, got_entry) = self.memory[stub..].split_at_mut(STUB_SIZE);
        code[..prelude.len()].copy_from_slice(prelude);
        host::write_jump_to_next_word(&mut code[prelude.len()..]);
        got_entry[..size_of::<usize>()].copy_from_slice(&address.to_ne_bytes());
    }
}

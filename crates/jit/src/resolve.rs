//! Symbol resolution: finds what each symbol of an object stands for, and fills in its PLT stub and its GOT entry.

use std::ptr;
use std::sync::Arc;

use object::elf;
use object::read::elf::Sym;

use crate::error::{Error, Result};
use crate::host::{self, HandleWrapper, STUB_SIZE};
use crate::layout::Layout;
use crate::memory::Addresses;
use crate::namespace::{Definition, Export, Exporter, Exports, Namespace};
use crate::object_file::{ENDIAN, ObjectFile, is_preemptible};
use crate::slot::Slot;
use crate::thread_locals::{self, ThreadLocal, TlsTemplate};

/// What the linked code relies on. `I` is an image.
pub struct Dependencies<I> {
    pub images: Vec<Arc<I>>,
    pub slots: Vec<Arc<Slot>>,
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
    pub addresses: Addresses,
    /// By symbol, once it has been resolved.
    resolved: Vec<Option<usize>>,
    pub dependencies: Dependencies<I>,
}

impl<'a, I: Exporter> Resolver<'a, I> {
    pub fn new(
        namespace: &'a Namespace<I>,
        object: &'a ObjectFile<'a>,
        layout: &'a Layout,
        tls_template: Option<&'a Arc<TlsTemplate>>,
        memory: &'a mut [u8],
        addresses: Addresses,
    ) -> Self {
        let dependencies = Dependencies {
            images: Vec::new(),
            slots: Vec::new(),
            thread_locals: Vec::new(),
            has_exit_handlers: false,
            has_thread_exit_handlers: false,
        };
        for ifunc in &layout.ifuncs {
            host::write_jump(&mut memory[ifunc.stub..], addresses.of(ifunc.stub), addresses.of(ifunc.word));
        }
        let resolved = vec![None; object.symbols().len()];
        Self { namespace, object, layout, tls_template, memory, addresses, resolved, dependencies }
    }

    /// Resolves the symbols that other images may use.
    pub fn exports(&mut self) -> Result<Exports> {
        let mut exports = Vec::new();
        for (index, symbol) in self.object.symbols().iter().enumerate() {
            // A symbol in a section that is not loaded has no address.
            let has_address = self.layout.definitions[index].is_some() || symbol.is_absolute(ENDIAN);
            if symbol.is_local() || symbol.is_undefined(ENDIAN) || !has_address {
                continue;
            }
            let name = self.object.symbol_name(index);
            let is_function = matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC);
            let mut definition = self.find_definition(index)?;
            self.bind(index, definition.clone());
            // The slot is to lead here, whether the image's own references go through it or not.
            if self.namespace.slot(name).is_some() {
                let (Some(offset), true) = (self.layout.definitions[index], is_function) else {
                    let name = self.object.display_name(index);
                    return Err(Error::Failed(format!(
                        "`{name}` is declared as a function, and defined as a variable"
                    )));
                };
                definition = Definition::Address(self.addresses.of(offset));
            }
            exports.push(Export { name: name.into(), definition, is_function });
        }
        Ok(Exports::new(exports))
    }

    /// For a thread-local, this is the address of its description.
    pub fn address(&mut self, index: usize) -> Result<usize> {
        if let Some(address) = self.resolved[index] {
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
        if is_preemptible(symbol)
            && !is_thread_local
            && let Some(slot) = self.namespace.slot(object.symbol_name(index))
        {
            return Ok(Definition::Address(self.dependencies.slots.push_mut(slot).entry));
        }
        if is_preemptible(symbol)
            && let Some(image) = self.namespace.exporter(object.symbol_name(index))
        {
            let definition =
                image.exports().get(object.symbol_name(index)).expect("it exports that").definition.clone();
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
            return Ok(Definition::Address(self.addresses.of(offset)));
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
            return Some(Definition::Address(self.addresses.code));
        }
        if let Some(wrapper) = HandleWrapper::named(name)
            && let Some(stub) = self.layout.stubs[index]
        {
            let Definition::Address(callee) = self.namespace.find_external(wrapper.callee, false)? else { return None };
            self.write_stub(stub, &host::pass_handle(wrapper, self.addresses.of(stub), self.addresses.code), callee);
            self.dependencies.has_exit_handlers = true;
            return Some(Definition::Address(self.addresses.of(stub)));
        }
        self.namespace.find_external(name, is_thread_local)
    }

    /// Gives the symbol its address, which this returns.
    fn bind(&mut self, index: usize, definition: Definition) -> usize {
        let address = match definition {
            Definition::Address(address) => address,
            Definition::ThreadLocal(variable) => {
                if let Some(stub) = self.layout.stubs[index] {
                    self.write_word(stub + STUB_SIZE - size_of::<usize>(), host::tls_descriptor_function());
                }
                let kept: &ThreadLocal = self.dependencies.thread_locals.push_mut(Box::new(variable));
                ptr::from_ref(kept).expose_provenance()
            }
        };
        // A wrapper is its own stub, which has been written already.
        if let Some(stub) = self.layout.stubs[index]
            && self.addresses.of(stub) != address
        {
            self.write_stub(stub, &[], address);
        }
        self.resolved[index] = Some(address);
        address
    }

    /// The stub runs `prelude`, and then jumps to the address in its GOT entry.
    fn write_stub(&mut self, stub: usize, prelude: &[u8], address: usize) {
        let (jump, got_entry) = (stub + prelude.len(), stub + STUB_SIZE);
        self.memory[stub..jump].copy_from_slice(prelude);
        host::write_jump(&mut self.memory[jump..], self.addresses.of(jump), self.addresses.of(got_entry));
        self.write_word(got_entry, address);
    }

    fn write_word(&mut self, offset: usize, word: usize) {
        self.memory[offset..][..size_of::<usize>()].copy_from_slice(&word.to_ne_bytes());
    }
}

//! Finds what each symbol of an object stands for, and writes that into its code and data.

use std::sync::Arc;

use object::elf;
use object::read::elf::Sym;

use crate::layout::{GATE_SIZE, LE, Layout, Object, STUB_SIZE, Symbol, is_replaceable};
use crate::thread_locals::{self, Template, ThreadLocal};
use crate::{Error, Image, Linker, Result, Target};

/// The C library leaves these to each program's own copy, which calls the second with the program's handle. The bytes
/// pass it: `xor %esi, %esi` where that is needed, and `lea` of a distance into the last argument's register.
const WRAPPERS: [(&[u8], &[u8], &[u8]); 3] = [
    (b"atexit", b"__cxa_atexit", &[0x31, 0xf6, 0x48, 0x8d, 0x15]),
    (b"at_quick_exit", b"__cxa_at_quick_exit", &[0x48, 0x8d, 0x35]),
    (b"pthread_atfork", b"__register_atfork", &[0x48, 0x8d, 0x0d]),
];
const JUMP_THROUGH_MEMORY: [u8; 2] = [0xff, 0x25];

/// What the linked code relies on.
#[derive(Default)]
pub struct Needs {
    pub images: Vec<Arc<Image>>,
    /// Table entries point to these.
    #[expect(clippy::vec_box, reason = "they must not move")]
    pub thread_locals: Vec<Box<ThreadLocal>>,
    /// It may ask the C library to call it back at exit, or as a thread ends.
    pub has_exit_handlers: bool,
    pub has_thread_handlers: bool,
}

pub struct Relocator<'a> {
    pub linker: &'a Linker,
    pub object: &'a Object<'a>,
    pub layout: &'a Layout,
    pub template: Option<&'a Arc<Template>>,
    pub memory: &'a mut [u8],
    /// The address of that, which is also the image's handle.
    pub start: usize,
    pub needs: Needs,
}

impl Relocator<'_> {
    /// Gives the symbols that others may use, by their indices.
    pub fn run(&mut self) -> Result<Vec<(usize, Target)>> {
        let (symbols, mut exports) = (self.object.symbols.symbols(), Vec::new());
        let mut addresses = vec![None; symbols.len()];
        for (index, symbol) in symbols.iter().enumerate().filter(|it| !it.1.is_local() && !it.1.is_undefined(LE)) {
            // A symbol in a section that is not loaded has no address.
            if self.layout.definitions[index].is_none() && !symbol.is_absolute(LE) {
                continue;
            }
            let target = self.target(index, symbol)?;
            addresses[index] = Some(self.open_gate(index, target.clone()));
            exports.push((index, target));
        }
        for (section, relocation) in self.object.relocations() {
            let (index, kind) = (relocation.r_sym(LE, false) as usize, relocation.r_type(LE, false));
            let address = match addresses[index] {
                Some(address) => address,
                None => self.target(index, &symbols[index]).map(|target| self.open_gate(index, target))?,
            };
            addresses[index] = Some(address);
            let offset = self.layout.sections[section].expect("it is loaded") + relocation.r_offset.get(LE) as usize;
            let (gate, own) = (self.layout.gates[index].map(|it| self.start + it), self.layout.definitions[index]);
            let (to, is_relative, size) = match (kind, gate) {
                (elf::R_X86_64_64, _) => (address, false, 8),
                (elf::R_X86_64_PC64, _) => (address, true, 8),
                (elf::R_X86_64_PLT32, Some(gate)) if is_replaceable(&symbols[index]) => (gate, true, 4),
                (elf::R_X86_64_PC32 | elf::R_X86_64_PLT32, _) => (own.map_or(address, |it| self.start + it), true, 4),
                (
                    elf::R_X86_64_GOTPCREL
                    | elf::R_X86_64_GOTPCRELX
                    | elf::R_X86_64_REX_GOTPCRELX
                    | elf::R_X86_64_TLSGD,
                    Some(gate),
                ) => (gate + STUB_SIZE, true, 4),
                _ => {
                    return Err(Error::Unsupported(format!(
                        "in the JIT, relocation {kind} for `{}`",
                        self.name(index)
                    )));
                }
            };
            let value = to.wrapping_add_signed(relocation.r_addend.get(LE) as isize);
            let value = value.wrapping_sub(if is_relative { self.start + offset } else { 0 }) as i64;
            if size == 4 && i32::try_from(value).is_err() {
                return Err(Error::Unsupported(format!(
                    "in the JIT, a 32-bit distance to the far symbol `{}`",
                    self.name(index)
                )));
            }
            self.memory[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        Ok(exports)
    }

    fn name(&self, index: usize) -> String {
        String::from_utf8_lossy(self.object.symbol_name(&self.object.symbols.symbols()[index])).into()
    }

    /// Of weak definitions, the first that is still loaded serves all.
    fn target(&mut self, index: usize, symbol: &Symbol) -> Result<Target> {
        let (name, is_thread_local) = (self.object.symbol_name(symbol), symbol.st_type() == elf::STT_TLS);
        if symbol.st_type() == elf::STT_GNU_IFUNC {
            return Err(Error::Unsupported(format!("in the JIT, the ifunc `{}`", self.name(index))));
        }
        if let Some(image) = is_replaceable(symbol).then(|| self.linker.exporter(name)).flatten() {
            let target = image.target(name).expect("it exports the name").clone();
            if matches!(target, Target::ThreadLocal(_)) != is_thread_local {
                return Err(Error::Failed(format!(
                    "`{}` is thread-local in one module, and not in another",
                    self.name(index)
                )));
            }
            self.needs.images.push(image);
            return Ok(target);
        }
        let found = match (self.layout.definitions[index], self.template) {
            (Some(offset), Some(template)) if is_thread_local => {
                Some(Target::ThreadLocal(ThreadLocal::Own(template.clone(), offset - self.layout.thread_locals.start)))
            }
            (Some(offset), _) => Some(Target::Address(self.start + offset)),
            _ if symbol.is_absolute(LE) => Some(Target::Address(symbol.st_value(LE) as usize)),
            _ => self.find_outside(index, name, is_thread_local),
        };
        let null = (symbol.is_weak() && !is_thread_local).then_some(Target::Address(0));
        found.or(null).ok_or_else(|| Error::Failed(format!("the symbol `{}` is not defined", self.name(index))))
    }

    fn find_outside(&mut self, index: usize, name: &[u8], is_thread_local: bool) -> Option<Target> {
        self.needs.has_thread_handlers |= name.starts_with(b"__cxa_thread_atexit");
        match (name, WRAPPERS.iter().find(|it| it.0 == name), self.layout.gates[index]) {
            (b"__tls_get_addr", ..) => Some(Target::Address(thread_locals::address as *const () as usize)),
            (b"__dso_handle", ..) => {
                self.needs.has_exit_handlers = true;
                Some(Target::Address(self.start))
            }
            (_, Some(&(_, inner, bytes)), Some(gate)) => {
                let Target::Address(inner) = self.linker.find_outside(inner, false)? else { return None };
                let distance = -((gate + bytes.len() + 4) as i32);
                self.write_gate(gate, &[bytes, &distance.to_le_bytes()].concat(), inner);
                self.needs.has_exit_handlers = true;
                Some(Target::Address(self.start + gate))
            }
            _ => self.linker.find_outside(name, is_thread_local),
        }
    }

    /// Gives the address, which for a thread-local is that of its description.
    fn open_gate(&mut self, index: usize, target: Target) -> usize {
        let address = match target {
            Target::Address(address) => address,
            Target::ThreadLocal(variable) => {
                std::ptr::from_ref(&**self.needs.thread_locals.push_mut(Box::new(variable))).expose_provenance()
            }
        };
        if let Some(gate) = self.layout.gates[index].filter(|gate| self.start + gate != address) {
            self.write_gate(gate, &[], address);
        }
        address
    }

    fn write_gate(&mut self, gate: usize, prelude: &[u8], address: usize) {
        let distance = (STUB_SIZE - prelude.len() - JUMP_THROUGH_MEMORY.len() - 4) as u32;
        let stub = [prelude, &JUMP_THROUGH_MEMORY, &distance.to_le_bytes()].concat();
        self.memory[gate..][..stub.len()].copy_from_slice(&stub);
        self.memory[gate + STUB_SIZE..gate + GATE_SIZE].copy_from_slice(&address.to_le_bytes());
    }
}

//! A module, and what can be made of it.

use std::borrow::Cow;

use dagr_ir::{Input, Span};

use crate::compile::{self, FileType};
use crate::{Error, Options, Result};

/// Functions and variables, ready to be compiled any number of times.
///
/// One that is read borrows its input: a function's body is read, and checked, only as it is compiled.
pub struct Module<'a> {
    pub(crate) ir: dagr_ir::Module<'a>,
    pub(crate) input: &'a [u8],
}

impl<'a> Module<'a> {
    /// Reads LLVM IR, as text or as bitcode.
    pub fn read(input: &'a (impl AsRef<[u8]> + ?Sized)) -> Result<Self> {
        let input = input.as_ref();
        let ir = read_declarations(input).map_err(|error| Error::of_input(input, &error))?;
        Ok(Self { ir, input })
    }

    /// Compiles it to a relocatable ELF object.
    pub fn object(&self, options: &Options) -> Result<Vec<u8>> {
        compile::run(self, options, FileType::Object)
    }

    /// Compiles it to assembly for GNU `as`.
    pub fn assembly(&self, options: &Options) -> Result<Vec<u8>> {
        compile::run(self, options, FileType::Assembly)
    }

    /// Its IR, as text that LLVM accepts. That of a module read from bitcode is refused: dagr keeps only a part of it.
    pub fn text(&self) -> Result<Cow<'a, [u8]>> {
        match &self.ir {
            module if module.is_built() => Ok(module.print().into_bytes().into()),
            module if module.is_bitcode() => Err(Error::unsupported("printing a module that was bitcode")),
            _ => Ok(self.input.into()),
        }
    }

    /// How many threads it has work for.
    pub fn useful_threads(&self) -> usize {
        /// A thread costs more to start than this much text does to compile.
        const BYTES_PER_THREAD: usize = 64 << 10;
        let bytes = match &self.ir {
            module if module.is_built() => {
                24 * module.globals.values().flat_map(|it| it.definition).map(Span::len).sum::<usize>()
            }
            module if module.is_bitcode() => 4 * self.input.len(),
            _ => self.input.len(),
        };
        match bytes / BYTES_PER_THREAD {
            0 | 1 => 1,
            worthwhile => std::thread::available_parallelism().map_or(1, |cores| cores.get().min(worthwhile)),
        }
    }
}

/// Lays the module's types out for the target that its triple names, or else for the host.
fn read_declarations(bytes: &[u8]) -> dagr_ir::Result<dagr_ir::Module<'_>> {
    let input = Input::scan(bytes)?;
    let layout = match input.triple() {
        None | Some([]) => dagr_targets::data_layout(dagr_targets::HOST),
        Some(triple) => dagr_targets::data_layout(&String::from_utf8_lossy(triple)),
    };
    input.read_declarations(layout)
}

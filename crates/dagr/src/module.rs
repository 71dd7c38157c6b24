//! A module, and what can be made of it.

use dagr_ir::Input;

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
        let ir = Input::scan(input).and_then(Input::read).map_err(|error| Error::of_input(input, &error))?;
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

    /// How many threads it has work for.
    pub fn useful_threads(&self) -> usize {
        /// A thread costs more to start than this much text does to compile.
        const BYTES_PER_THREAD: usize = 64 << 10;
        match self.input.len() * if self.ir.is_bitcode() { 4 } else { 1 } / BYTES_PER_THREAD {
            0 | 1 => 1,
            worthwhile => std::thread::available_parallelism().map_or(1, |cores| cores.get().min(worthwhile)),
        }
    }

    pub(crate) fn blame(&self, error: dagr_ir::Error) -> Error {
        Error::of_input(self.input, &error)
    }
}

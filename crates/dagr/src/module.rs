//! A module of IR, as the users of the library see it. `compile.rs` has the methods that compile it.

use std::borrow::Cow;
use std::ops::Range;
use std::panic::RefUnwindSafe;

use dagr_ir::{Input, Span};
use dagr_targets::Target;

use crate::{Error, Options, Result};

/// A thread costs more to start than this much text does to compile.
const BYTES_PER_THREAD: usize = 64 << 10;

/// Input that has been passed is reported in units of this size.
const PASSED_BYTES: usize = 1 << 20;
/// Each report reaches back this far, to take in the units that ended between two definitions.
const OVERLAPPING_UNITS: usize = 4;

const MAX_THREADS: usize = 1024;

/// About how many bytes of text say as much as one byte of bitcode, and as one instruction that was built.
const TEXT_PER_BITCODE_BYTE: usize = 4;
const TEXT_PER_BUILT_INSTRUCTION: usize = 24;

/// Functions and variables, ready to be compiled any number of times.
///
/// One that is read borrows its input: a function's body is read, and checked, only as it is compiled.
pub struct Module<'a> {
    pub(crate) ir: dagr_ir::Module<'a>,
    pub(crate) input: &'a [u8],
    /// It was built to pass structs as this target does.
    pub(crate) only_target: Option<&'static Target>,
    /// It is told of each part of the input that compiling has passed.
    pub(crate) on_passed: Option<&'a OnPassed<'a>>,
}

type OnPassed<'a> = dyn Fn(Range<usize>) + Sync + RefUnwindSafe + 'a;

impl<'a> Module<'a> {
    /// Reads LLVM IR, as text or as bitcode. Its types are laid out for the target that it names, or else for the host.
    pub fn read(input: &'a (impl AsRef<[u8]> + ?Sized)) -> Result<Self> {
        Self::read_for(input, &Options::default())
    }

    /// As [`Self::read`], but a [triple](Options::triple) in the options takes the place of the module's. This is
    /// needed where the two differ in the size of a pointer or in byte order.
    pub fn read_for(input: &'a (impl AsRef<[u8]> + ?Sized), options: &Options) -> Result<Self> {
        let input = input.as_ref();
        let ir = read_declarations(input, options.triple.as_deref()).map_err(|error| Error::of_input(input, &error))?;
        Ok(Self { ir, input, only_target: None, on_passed: None })
    }

    /// Has compiling report each part of the input that it has passed. It may still read such a part, but seldom does, so
    /// the pages of a mapped file can be given back.
    #[doc(hidden)]
    pub fn report_passed_input(&mut self, on_passed: &'a OnPassed<'a>) {
        self.on_passed = Some(on_passed);
    }

    /// Reports the units of the input that end within a definition.
    pub(crate) fn pass_input(&self, definition: Span) {
        let Some(on_passed) = self.on_passed else { return };
        let [first, last] = [definition.start, definition.end].map(|offset| offset as usize / PASSED_BYTES);
        if first < last {
            on_passed(first.saturating_sub(OVERLAPPING_UNITS) * PASSED_BYTES..last * PASSED_BYTES);
        }
    }

    /// Its IR, as text that LLVM accepts. That of a module read from bitcode is refused: dagr keeps only a part of it.
    pub fn text(&self) -> Result<Cow<'a, [u8]>> {
        if self.ir.is_built() {
            Ok(self.ir.print().map_err(|error| self.locate(error))?.into_bytes().into())
        } else if self.ir.is_bitcode() {
            Err(Error::unsupported("printing a module that was bitcode"))
        } else {
            Ok(self.input.into())
        }
    }

    /// A copy whose declarations can be changed.
    pub(crate) fn clone_ir(&self) -> Self {
        Self { ir: self.ir.clone(), ..*self }
    }

    /// How many threads are to compile it.
    pub(crate) fn thread_count(&self, options: &Options) -> usize {
        // These two follow the functions in order.
        if options.inspection.rewrite_limit.is_some() || !options.inspection.print_after.is_empty() {
            return 1;
        }
        match options.threads {
            Some(threads) => threads.get().min(self.ir.globals.len()).min(MAX_THREADS),
            None => self.useful_threads(),
        }
    }

    /// About how many bytes of text say as much as a part of the module of this length.
    pub(crate) fn as_text_bytes(&self, length: usize) -> usize {
        if self.ir.is_built() {
            TEXT_PER_BUILT_INSTRUCTION * length
        } else if self.ir.is_bitcode() {
            TEXT_PER_BITCODE_BYTE * length
        } else {
            length
        }
    }

    /// About how many bytes of text say as much as it does.
    pub(crate) fn text_size(&self) -> usize {
        self.as_text_bytes(if self.ir.is_built() {
            self.ir.globals.values().filter_map(|global| global.definition).map(Span::len).sum()
        } else {
            self.input.len()
        })
    }

    /// How many threads it has work for.
    pub fn useful_threads(&self) -> usize {
        match self.text_size() / BYTES_PER_THREAD {
            0 | 1 => 1,
            worthwhile => std::thread::available_parallelism().map_or(1, |cores| cores.get().min(worthwhile)),
        }
    }
}

fn read_declarations<'a>(bytes: &'a [u8], triple: Option<&str>) -> dagr_ir::Result<dagr_ir::Module<'a>> {
    let input = Input::scan(bytes)?;
    let layout = match (triple, input.triple()) {
        (Some(triple), _) => dagr_targets::data_layout(triple),
        (None, None | Some([])) => dagr_targets::data_layout(dagr_targets::HOST),
        (None, Some(triple)) => dagr_targets::data_layout(&String::from_utf8_lossy(triple)),
    };
    input.read_declarations(layout)
}

//! The metadata that changes an object, other than debug information and module flags. Both readers use it.
//!
//! Every other kind only informs an optimizer, or is a hint about speed or layout. `hints` has those that dagr uses.

use crate::hints::HintKind;
use crate::{Field, Global, LinkerNotes, Module, Result, fail, refuse};

/// What a kind of metadata asks for, when it is attached to a global or to an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Attachment {
    #[default]
    Ignored,
    Debug,
    Hint(HintKind),
    /// The linker keeps the variable for as long as it keeps another global.
    Associated,
    /// The variable's section stays out of the linked program.
    Exclude,
    /// The symbol is a number, which is at no fixed distance from the code.
    AbsoluteSymbol,
    /// Two words before a function, which UBSan checks in an indirect call.
    FunctionSignature,
    /// The hash of a function's type, which `kcfi` checks in an indirect call.
    TypeHash,
    Unsupported(&'static str),
}

impl Attachment {
    pub(crate) const PC_SECTIONS: &'static str = "`!pcsections` metadata";

    pub(crate) fn named(kind: &[u8]) -> Self {
        match kind {
            b"dbg" => Self::Debug,
            b"associated" => Self::Associated,
            b"exclude" => Self::Exclude,
            b"absolute_symbol" => Self::AbsoluteSymbol,
            b"func_sanitize" => Self::FunctionSignature,
            b"kcfi_type" => Self::TypeHash,
            b"pcsections" => Self::Unsupported(Self::PC_SECTIONS),
            _ => HintKind::named(kind).map_or(Self::Ignored, Self::Hint),
        }
    }

    /// What is refused, if this is attached to a function's definition.
    pub(crate) fn unsupported_on_function(self) -> Option<&'static str> {
        match self {
            Self::Associated => Some("`!associated` metadata on a function"),
            Self::Unsupported(what) => Some(what),
            _ => None,
        }
    }
}

impl Global<'_> {
    /// Records the operands of `!func_sanitize`.
    pub(crate) fn set_signature_prefix(&self, operands: &[i64]) -> Result<()> {
        let &[marker, type_hash] = operands else { fail!(self.at, "`!func_sanitize` needs two integers") };
        self.signature_words.get_or_init(|| vec![marker as u32, type_hash as u32]);
        Ok(())
    }

    /// Records the operand of `!kcfi_type`.
    pub(crate) fn set_type_hash(&self, operands: &[i64]) -> Result<()> {
        let &[hash] = operands else { fail!(self.at, "`!kcfi_type` needs one integer") };
        self.type_hash.get_or_init(|| hash as u32);
        Ok(())
    }
}

impl<'a> Module<'a> {
    /// Reads the named metadata, whose operands `operands` looks up by name. The module flags have been read already.
    pub(crate) fn read_named_metadata(&mut self, operands: impl Fn(&Self, &str) -> Result<Vec<Field>>) -> Result<()> {
        for name in ["llvm.pseudo_probe_desc", "llvm.stats"] {
            if !operands(self, name)?.is_empty() {
                refuse!(0, "the named metadata `!{name}`");
            }
        }
        let members = |name| -> Result<Vec<Field>> {
            let mut members = Vec::new();
            for tuple in operands(self, name)? {
                members.extend(self.members(tuple)?);
            }
            Ok(members)
        };
        let strings =
            |name| -> Result<Vec<_>> { Ok(members(name)?.into_iter().map(|member| self.text(member)).collect()) };
        let notes = LinkerNotes {
            dependent_libraries: strings("llvm.dependent-libraries")?,
            options: strings("llvm.linker.options")?,
            command_lines: strings("llvm.commandline")?,
        };
        if !notes.options.len().is_multiple_of(2) {
            fail!(0, "each entry of `!llvm.linker.options` needs a key and a value");
        }
        self.debug.producers = members("llvm.ident")?;
        self.debug.asks_for_gcov = !operands(self, "llvm.gcov")?.is_empty();
        self.linker_notes = notes;
        self.set_compile_units(&operands(self, "llvm.dbg.cu")?);
        Ok(())
    }
}

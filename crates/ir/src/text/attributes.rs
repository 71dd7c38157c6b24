//! Reads calling conventions, and the attributes of parameters and functions.

use super::Parser;
use super::cursor::Name;
use crate::{
    Align, Convention, FunctionAttributes, FunctionFlags, ParamAttributes, ParamFlags, Result, UnsupportedParam, fail,
};

impl<'a> Parser<'_, 'a> {
    pub(super) fn convention(&mut self) -> Result<Convention> {
        let (at, word) = (self.cursor.offset(), self.cursor.peek_word());
        if word.strip_prefix(b"cc").is_some_and(|rest| rest.iter().all(u8::is_ascii_digit)) {
            self.cursor.advance(2);
            let Ok(number @ ..1024) = u16::try_from(self.cursor.number()?) else {
                fail!(at, "a calling convention's number must be below 1024");
            };
            return Ok(Convention(number));
        }
        let may_be_one = word.ends_with(b"cc") || word.contains(&b'_');
        Ok(may_be_one.then(|| self.cursor.keyword(Convention::named)).flatten().unwrap_or_default())
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Result<Align> {
        let at = self.cursor.offset();
        self.cursor.eat(b'=');
        let bytes = if self.cursor.peek() == b'(' {
            self.parenthesized(|this| this.cursor.number())?
        } else {
            self.cursor.number()?
        };
        if !bytes.is_power_of_two() || bytes > 1 << 32 {
            fail!(at, "an alignment must be a power of two, up to 2^32");
        }
        Ok(Align::of(bytes))
    }

    fn skip_arguments(&mut self) -> Result<()> {
        if self.cursor.peek() == b'(' { self.cursor.skip_group().map(drop) } else { Ok(()) }
    }

    /// `"key"` or `"key"="value"`.
    fn string_attribute(&mut self) -> Result<(&'a [u8], &'a [u8])> {
        let key = self.cursor.raw_string()?;
        Ok((key, if self.cursor.eat(b'=') { self.cursor.raw_string()? } else { &[] }))
    }

    pub(super) fn param_attributes(&mut self) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        loop {
            match self.cursor.peek() {
                b'n' if self.cursor.eat_word("noundef") => continue,
                b'a'..=b'z' => {}
                b'"' => {
                    self.string_attribute()?;
                    continue;
                }
                _ => return Ok(attributes),
            }
            let start = self.cursor;
            match self.cursor.word() {
                b"nonnull" | b"noalias" | b"nocapture" | b"nofree" | b"readonly" | b"readnone" | b"writeonly"
                | b"writable" | b"returned" | b"immarg" | b"allocptr" | b"allocalign" | b"dead_on_unwind"
                | b"noext" => {}
                b"dereferenceable"
                | b"dereferenceable_or_null"
                | b"captures"
                | b"range"
                | b"initializes"
                | b"nofpclass"
                | b"byref"
                | b"dead_on_return" => self.skip_arguments()?,
                // No convention that dagr has gives this a meaning.
                b"inreg" => {}
                b"align" => attributes.align = Some(self.alignment()?),
                b"zeroext" => attributes.flags |= ParamFlags::ZERO_EXTEND,
                b"signext" => attributes.flags |= ParamFlags::SIGN_EXTEND,
                b"nest" => attributes.flags |= ParamFlags::NEST,
                b"sret" => {
                    attributes.flags |= ParamFlags::STRUCT_RETURN;
                    self.skip_arguments()?;
                }
                b"elementtype" => attributes.pointee = self.parenthesized(Self::ty)?,
                b"byval" => {
                    attributes.flags |= ParamFlags::BY_VALUE;
                    attributes.pointee = self.parenthesized(Self::ty)?;
                    if self.module.types.layout(attributes.pointee).is_none() {
                        fail!(start.offset(), "byval needs a type with a size");
                    }
                }
                word if let Some(index) = UnsupportedParam::NAMES.iter().position(|name| name.as_bytes() == word) => {
                    attributes.unsupported = Some(UnsupportedParam(index as u8));
                    attributes.stack_align = (word == b"alignstack").then(|| self.alignment()).transpose()?;
                    self.skip_arguments()?;
                }
                _ => {
                    self.cursor = start;
                    return Ok(attributes);
                }
            }
        }
    }

    /// Adds the attributes that come next to `attributes`.
    pub(super) fn function_attributes(&mut self, attributes: &mut FunctionAttributes) -> Result<()> {
        loop {
            let (start, at) = (self.cursor, self.cursor.offset());
            match start.peek() {
                b'#' if start.ahead(1).is_ascii_digit() => {
                    // As in LLVM, a group that the file lacks is empty: functions are often pasted without theirs.
                    if let Name::Number(number) = self.cursor.name()?
                        && let Some(group) = self.module.text.attribute_groups.get(&number)
                    {
                        attributes.merge(group);
                    }
                }
                b'"' => {
                    let (key, value) = self.string_attribute()?;
                    if self.cursor.peek() == b':' {
                        self.cursor = start;
                        return Ok(());
                    }
                    decode_string(self.module, attributes, key, value, at);
                }
                b'a'..=b'z' => {
                    let word = self.cursor.word();
                    match decode_word(word).filter(|_| self.cursor.peek() != b':') {
                        Some(Meaning::Flags(flags)) => attributes.flags |= flags,
                        Some(Meaning::StackAlign) => attributes.stack_align = Some(self.alignment()?),
                        Some(Meaning::Unsupported) => {
                            attributes.unsupported = Some((self.module.keep_string(word), at))
                        }
                        None => {
                            self.cursor = start;
                            return Ok(());
                        }
                    }
                    self.skip_arguments()?;
                }
                _ => return Ok(()),
            }
        }
    }
}

pub(crate) enum Meaning {
    Flags(FunctionFlags),
    StackAlign,
    Unsupported,
}

pub(crate) fn decode_word(word: &[u8]) -> Option<Meaning> {
    Some(Meaning::Flags(match word {
        b"noreturn" => FunctionFlags::NO_RETURN,
        b"nounwind" => FunctionFlags::NO_UNWIND,
        b"uwtable" => FunctionFlags::UNWIND_TABLE,
        b"returns_twice" => FunctionFlags::RETURNS_TWICE,
        b"cold" => FunctionFlags::COLD,
        b"optsize" | b"minsize" => FunctionFlags::PREFERS_SIZE,
        b"noredzone" => FunctionFlags::NO_RED_ZONE,
        b"strictfp" => FunctionFlags::STRICT_FLOATS,
        b"nobuiltin" => FunctionFlags::NO_BUILTIN,
        b"naked" => FunctionFlags::NAKED,
        b"alignstack" => return Some(Meaning::StackAlign),
        b"ssp" => FunctionFlags::GUARDS_STRINGS,
        b"sspstrong" => FunctionFlags::GUARDS_MEMORY,
        b"sspreq" => FunctionFlags::GUARDS_ALWAYS,
        b"nocf_check" => FunctionFlags::NO_BRANCH_TRACKING,
        b"safestack"
        | b"shadowcallstack"
        | b"jumptable"
        | b"noimplicitfloat"
        | b"speculative_load_hardening"
        | b"fn_ret_thunk_extern"
        | b"hybrid_patchable"
        | b"presplitcoroutine"
        | b"sanitize_memtag" => return Some(Meaning::Unsupported),
        b"allockind"
        | b"allocsize"
        | b"alwaysinline"
        | b"argmemonly"
        | b"builtin"
        | b"convergent"
        | b"coro_elide_safe"
        | b"coro_only_destroy_when_complete"
        | b"disable_sanitizer_instrumentation"
        | b"hot"
        | b"inaccessiblememonly"
        | b"inaccessiblemem_or_argmemonly"
        | b"inlinehint"
        | b"memory"
        | b"mustprogress"
        | b"nocallback"
        | b"nocreateundeforpoison"
        | b"nodivergencesource"
        | b"noduplicate"
        | b"nofree"
        | b"noinline"
        | b"nomerge"
        | b"nonlazybind"
        | b"nooutline"
        | b"noprofile"
        | b"norecurse"
        | b"nosanitize_bounds"
        | b"nosanitize_coverage"
        | b"nosync"
        | b"null_pointer_is_valid"
        | b"optdebug"
        | b"optforfuzzing"
        | b"optnone"
        | b"readnone"
        | b"readonly"
        | b"skipprofile"
        | b"speculatable"
        | b"vscale_range"
        | b"willreturn"
        | b"writeonly" => FunctionFlags::empty(),
        // The instrumentation that these ask for is already in the IR.
        _ if word.starts_with(b"sanitize_") => FunctionFlags::empty(),
        _ => return None,
    }))
}

/// Anyone may invent a string attribute, so one that LLVM gives no meaning has none here.
pub(crate) fn decode_string(
    module: &crate::Module,
    attributes: &mut FunctionAttributes,
    key: &[u8],
    value: &[u8],
    at: u32,
) {
    match (key, value) {
        (b"target-cpu", _) => attributes.cpu = Some(module.keep_string(value)),
        (b"target-features", _) => attributes.features = Some(module.keep_string(value)),
        (b"frame-pointer", _) => {
            attributes.flags |= FunctionFlags::CHOOSES_FRAME_POINTER
                | match value {
                    b"all" | b"reserved" => FunctionFlags::FRAME_POINTER,
                    b"non-leaf" | b"non-leaf-no-reserve" => FunctionFlags::FRAME_POINTER_FOR_CALLS,
                    _ => FunctionFlags::empty(),
                }
        }
        (b"stack-protector-buffer-size", _) => attributes.guarded_bytes = String::from_utf8_lossy(value).parse().ok(),
        (b"no-jump-tables", b"true") => attributes.flags |= FunctionFlags::NO_JUMP_TABLES,
        (b"disable-tail-calls", b"true") => attributes.flags |= FunctionFlags::NO_TAIL_CALLS,
        (b"no-builtins" | b"no-builtin-memcmp" | b"no-builtin-bcmp", _) => {
            attributes.flags |= FunctionFlags::NO_BUILTIN
        }
        (b"branch-target-enforcement", b"false") | (b"sign-return-address", b"none") => {
            attributes.flags |= FunctionFlags::CHOOSES_PROTECTION
        }
        (b"branch-target-enforcement", _) => {
            attributes.flags |= FunctionFlags::MARKS_TARGETS | FunctionFlags::CHOOSES_PROTECTION
        }
        (b"sign-return-address", _) => {
            attributes.flags |= FunctionFlags::SIGNS_RETURN | FunctionFlags::CHOOSES_PROTECTION
        }
        (b"sign-return-address-key", b"b_key") => attributes.unsupported = Some((module.keep_string(key), at)),
        (b"bss-section" | b"data-section" | b"rodata-section" | b"relro-section", _) => {
            attributes.unsupported = Some((module.keep_string(key), at))
        }
        (b"stackrealign", _) => attributes.flags |= FunctionFlags::REALIGNS_STACK,
        // Whatever function is named to do it, the probes are in line.
        (b"probe-stack", _) => attributes.flags |= FunctionFlags::PROBES_STACK,
        (b"stack-probe-size", size) if size.len() > 4 || size.len() == 4 && size >= b"4096" => {}
        (_, b"false" | b"0" | b"skip" | b"xray-never") => {}
        (
            b"use-soft-float"
            | b"split-stack"
            | b"stack-probe-size"
            | b"fentry-call"
            | b"zero-call-used-regs"
            | b"instrument-function-entry"
            | b"instrument-function-exit"
            | b"instrument-function-entry-inlined"
            | b"instrument-function-exit-inlined"
            | b"patchable-function"
            | b"patchable-function-entry"
            | b"patchable-function-prefix"
            | b"function-instrument"
            | b"xray-instruction-threshold"
            | b"no_caller_saved_registers"
            | b"no_callee_saved_registers"
            | b"interrupt"
            | b"branch-protection-pauth-lr"
            | b"ptrauth-calls"
            | b"ptrauth-returns"
            | b"aarch64_pstate_sm_enabled"
            | b"aarch64_pstate_sm_body"
            | b"aarch64_new_za"
            | b"implicit-section-name",
            _,
        ) => attributes.unsupported = Some((module.keep_string(key), at)),
        _ => {}
    }
}

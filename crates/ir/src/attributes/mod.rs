//! The attributes of functions, calls and parameters. Those that only inform an optimizer have their types in `hints`.

pub(crate) mod decode;
mod systems;

use bitflags::bitflags;

pub use self::systems::{Instrumentation, SectionNames, ZeroedRegisters};
use crate::{Align, Facts, FunctionHints, MemoryEffects, Result, Type, Types, fail};

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParamFlags: u8 {
        const ZERO_EXTEND = 1;
        const SIGN_EXTEND = 1 << 1;
        const BY_VALUE = 1 << 2;
        const STRUCT_RETURN = 1 << 3;
        const NEST = 1 << 4;
        const IN_REGISTER = 1 << 5;
        /// `swiftself`: it has a callee-saved register to itself.
        const SWIFT_SELF = 1 << 6;
        /// `swifterror`: what it points at is passed, and returned, in a register of its own.
        const SWIFT_ERROR = 1 << 7;
    }
}

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    pub align: Option<Align>,
    /// What `alignstack` asks for.
    pub stack_align: Option<Align>,
    /// What a `byval` pointer, or an indirect operand of inline assembly, points at.
    pub pointee: Type,
    /// An attribute that changes the convention in a way that dagr does not implement.
    pub unsupported: Option<UnsupportedParam>,
    pub facts: Facts,
}

impl ParamAttributes {
    #[inline]
    pub(crate) fn check(&self, types: &Types, ty: Type, at: u32) -> Result<()> {
        if self.flags.intersects(ParamFlags::BY_VALUE | ParamFlags::STRUCT_RETURN) && !ty.is_scalar_pointer() {
            fail!(at, "byval and sret apply to pointers, not to {}", types.display(ty));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnsupportedParam(u8);

impl UnsupportedParam {
    const NAMES: [&str; 4] = ["inalloca", "preallocated", "swiftasync", "alignstack"];

    pub(crate) fn named(word: &[u8]) -> Option<Self> {
        let index = Self::NAMES.iter().position(|name| name.as_bytes() == word)?;
        Some(Self(index as u8))
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[usize::from(self.0)]
    }
}

bitflags! {
    /// The attributes of a function or a call that are either present or not.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u32 {
        const NO_RETURN = 1;
        const NO_UNWIND = 1 << 1;
        const UNWIND_TABLE = 1 << 2;
        const RETURNS_TWICE = 1 << 3;
        const COLD = 1 << 4;
        const PREFERS_SIZE = 1 << 5;
        const NO_RED_ZONE = 1 << 6;
        const NO_BUILTIN = 1 << 7;
        const NO_JUMP_TABLES = 1 << 8;
        const NO_TAIL_CALLS = 1 << 9;
        const FRAME_POINTER = 1 << 10;
        const FRAME_POINTER_FOR_CALLS = 1 << 11;
        const REALIGNS_STACK = 1 << 12;
        const PROBES_STACK = 1 << 13;
        const NAKED = 1 << 14;
        const STRICT_FLOATS = 1 << 15;
        /// `ssp`: a stack protector if it has large arrays of characters.
        const STACK_PROTECT = 1 << 16;
        /// `sspstrong`: a stack protector if it has any memory that could be overrun.
        const STACK_PROTECT_STRONG = 1 << 17;
        /// `sspreq`: a stack protector in any case.
        const STACK_PROTECT_REQUIRED = 1 << 18;
        /// `nocf_check`.
        const NO_BRANCH_TRACKING = 1 << 19;
        /// It has a `frame-pointer` attribute, which overrides the options.
        const CHOOSES_FRAME_POINTER = 1 << 20;
        /// `branch-target-enforcement`.
        const BRANCH_TARGET_ENFORCEMENT = 1 << 21;
        /// `sign-return-address`.
        const SIGN_RETURN_ADDRESS = 1 << 22;
        /// It has one of those two attributes, on or off, which overrides the module's flags.
        const CHOOSES_PROTECTION = 1 << 23;
        /// Each such call must keep an address of its own.
        const NO_MERGE = 1 << 24;
        /// It is called through the global offset table, and not through the procedure linkage table.
        const NON_LAZY_BIND = 1 << 25;
        const NO_CALLEE_SAVED_REGISTERS = 1 << 26;
        /// A caller must enter SME's streaming mode, or share its matrix state.
        const SME_INTERFACE = 1 << 27;
        /// `fentry-call`: it calls `__fentry__` before its prologue.
        const CALLS_FENTRY = 1 << 28;
        /// `fn_ret_thunk_extern`: it jumps to a thunk in place of returning.
        const RETURN_THUNK = 1 << 29;
        const SHADOW_CALL_STACK = 1 << 30;
        const NO_IMPLICIT_FLOAT = 1 << 31;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionAttributes {
    pub flags: FunctionFlags,
    pub hints: FunctionHints,
    pub memory: MemoryEffects,
    /// Strings are numbers for [`Module::string`](crate::Module::string).
    pub cpu: Option<u32>,
    pub features: Option<u32>,
    /// The processor to tune for, if that is another.
    pub tuned_cpu: Option<u32>,
    /// In bits: the widest vectors that an optimizer should make, and the widest that must fit in one register.
    pub preferred_vector_width: Option<u32>,
    pub required_vector_width: Option<u32>,
    pub stack_align: Option<Align>,
    /// From what size an array of characters counts as large, for the stack protector.
    pub protector_buffer_size: Option<u32>,
    /// The size of frame beyond which the user wants a warning.
    pub frame_limit: Option<u32>,
    /// What to tell the user if a call of the function is still there in the end.
    pub error_if_called: Option<u32>,
    pub warning_if_called: Option<u32>,
    /// Of a call of `llvm.trap` or its like: the function to call instead.
    pub trap_function: Option<u32>,
    pub instrumentation: Instrumentation,
    /// Of a variable.
    pub sections: SectionNames,
    /// An attribute that changes a definition's code in a way that dagr does not implement, and its offset.
    pub unsupported: Option<(u32, u32)>,
}

impl FunctionAttributes {
    /// Adds what a keyword without arguments tells an optimizer.
    pub(crate) fn add_hints_of_keyword(&mut self, word: &[u8]) {
        self.hints |= FunctionHints::of_keyword(word);
        self.memory = self.memory & MemoryEffects::of_keyword(word);
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.hints |= other.hints;
        self.memory = self.memory & other.memory;
        self.cpu = other.cpu.or(self.cpu);
        self.features = other.features.or(self.features);
        self.tuned_cpu = other.tuned_cpu.or(self.tuned_cpu);
        self.preferred_vector_width = other.preferred_vector_width.or(self.preferred_vector_width);
        self.required_vector_width = other.required_vector_width.or(self.required_vector_width);
        self.stack_align = other.stack_align.or(self.stack_align);
        self.protector_buffer_size = other.protector_buffer_size.or(self.protector_buffer_size);
        self.frame_limit = other.frame_limit.or(self.frame_limit);
        self.error_if_called = other.error_if_called.or(self.error_if_called);
        self.warning_if_called = other.warning_if_called.or(self.warning_if_called);
        self.trap_function = other.trap_function.or(self.trap_function);
        self.instrumentation.merge(&other.instrumentation);
        self.sections.merge(&other.sections);
        self.unsupported = self.unsupported.or(other.unsupported);
    }
}

/// A calling convention, by the number that LLVM gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Convention(pub u16);

impl Convention {
    pub const C: Self = Self(0);
    pub const FAST: Self = Self(8);
    pub const COLD: Self = Self(9);
    pub const GHC: Self = Self(10);
    pub const PRESERVE_MOST: Self = Self(14);
    pub const PRESERVE_ALL: Self = Self(15);
    pub const SWIFT: Self = Self(16);
    pub const TAIL: Self = Self(18);
    pub const SWIFT_TAIL: Self = Self(20);
    pub const PRESERVE_NONE: Self = Self(21);
    pub const SYSTEM_V: Self = Self(78);
    pub const WINDOWS: Self = Self(79);
    pub const X86_INTERRUPT: Self = Self(83);

    #[rustfmt::skip]
    const NAMES: &[(u16, &str)] = &[
        (0, "ccc"), (8, "fastcc"), (9, "coldcc"), (10, "ghccc"), (13, "anyregcc"), (14, "preserve_mostcc"),
        (15, "preserve_allcc"), (16, "swiftcc"), (17, "cxx_fast_tlscc"), (18, "tailcc"), (19, "cfguard_checkcc"),
        (20, "swifttailcc"), (21, "preserve_nonecc"), (64, "x86_stdcallcc"), (65, "x86_fastcallcc"), (66, "arm_apcscc"),
        (67, "arm_aapcscc"), (68, "arm_aapcs_vfpcc"), (69, "msp430_intrcc"), (70, "x86_thiscallcc"), (71, "ptx_kernel"),
        (72, "ptx_device"), (75, "spir_func"), (76, "spir_kernel"), (77, "intel_ocl_bicc"), (78, "x86_64_sysvcc"),
        (79, "win64cc"), (80, "x86_vectorcallcc"), (81, "hhvmcc"), (82, "hhvm_ccc"), (83, "x86_intrcc"),
        (84, "avr_intrcc"), (85, "avr_signalcc"), (91, "amdgpu_kernel"), (92, "x86_regcallcc"),
        (97, "aarch64_vector_pcs"), (98, "aarch64_sve_vector_pcs"), (102, "aarch64_sme_preservemost_from_x0"),
        (103, "aarch64_sme_preservemost_from_x2"), (106, "m68k_rtdcc"), (107, "graalcc"), (110, "riscv_vector_cc"),
        (111, "aarch64_sme_preservemost_from_x1"),
    ];

    pub(crate) fn named(word: &[u8]) -> Option<Self> {
        let &(number, _) = Self::NAMES.iter().find(|(_, name)| name.as_bytes() == word)?;
        Some(Self(number))
    }
}

impl std::fmt::Display for Convention {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match Self::NAMES.iter().find(|&&(number, _)| number == self.0) {
            Some((_, name)) => out.write_str(name),
            None => write!(out, "cc {}", self.0),
        }
    }
}

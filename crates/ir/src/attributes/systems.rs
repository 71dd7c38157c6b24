//! The attributes that kernels, firmware and profilers ask for, which few functions or variables have.

/// Strings are numbers for [`Module::string`](crate::Module::string).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Instrumentation {
    /// The functions to call on entry, and before leaving.
    pub entry_hook: Option<u32>,
    pub exit_hook: Option<u32>,
    /// How many instructions that do nothing go before the entry and after it, for a tracer to patch.
    pub nops_before: u16,
    pub nops_after: u16,
    /// The section that lists those places, if it is not the usual one.
    pub patch_section: Option<u32>,
    pub zeroed_registers: Option<ZeroedRegisters>,
    /// `no_caller_saved_registers`
    pub saves_all_registers: bool,
    /// If it signs its return address, it does so with AArch64's second key.
    pub uses_b_key: bool,
}

impl Instrumentation {
    pub(super) fn merge(&mut self, other: &Self) {
        self.entry_hook = other.entry_hook.or(self.entry_hook);
        self.exit_hook = other.exit_hook.or(self.exit_hook);
        self.nops_before = other.nops_before.max(self.nops_before);
        self.nops_after = other.nops_after.max(self.nops_after);
        self.patch_section = other.patch_section.or(self.patch_section);
        self.zeroed_registers = other.zeroed_registers.or(self.zeroed_registers);
        self.saves_all_registers |= other.saves_all_registers;
        self.uses_b_key |= other.uses_b_key;
    }
}

/// `zero-call-used-regs`: which of the registers that a function need not preserve it clears as it leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ZeroedRegisters {
    pub only_used: bool,
    pub only_general: bool,
    /// Only those that can carry arguments.
    pub only_arguments: bool,
}

impl ZeroedRegisters {
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        let (only_used, rest) = match name.strip_prefix(b"used") {
            Some(rest) => (true, rest),
            None => (false, name.strip_prefix(b"all")?),
        };
        let (only_general, only_arguments) = match rest {
            b"" => (false, false),
            b"-gpr" => (true, false),
            b"-arg" => (false, true),
            b"-gpr-arg" => (true, true),
            _ => return None,
        };
        Some(Self { only_used, only_general, only_arguments })
    }
}

impl std::fmt::Display for ZeroedRegisters {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if self.only_used { "used" } else { "all" })?;
        out.write_str(if self.only_general { "-gpr" } else { "" })?;
        out.write_str(if self.only_arguments { "-arg" } else { "" })
    }
}

/// `#pragma clang section`: the sections that take the places of the standard ones, for a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SectionNames {
    pub bss: Option<u32>,
    pub data: Option<u32>,
    pub rodata: Option<u32>,
    /// For a constant that the dynamic linker relocates.
    pub relro: Option<u32>,
}

impl SectionNames {
    pub(super) fn merge(&mut self, other: &Self) {
        self.bss = other.bss.or(self.bss);
        self.data = other.data.or(self.data);
        self.rodata = other.rodata.or(self.rodata);
        self.relro = other.relro.or(self.relro);
    }
}

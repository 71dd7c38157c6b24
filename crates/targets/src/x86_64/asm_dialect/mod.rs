//! Respells the x86-64 assembly that GNU `as` would read otherwise than LLVM does. Most of that is in Intel's syntax.

mod intel;
mod precedence;
mod tokens;

use dagr_emit::AsmDialect;
use dagr_emit::inline_asm::lexer::{name_length, split_mnemonic};

use self::intel::{IntelSyntax, TO_ATT, TO_INTEL};

/// GNU `as` takes no size suffix after these, which get their size from their registers.
const WITHOUT_SUFFIX: &str = "rdrand rdseed rdfsbase rdgsbase wrfsbase wrgsbase aadd aand aor axor";

pub(super) fn new() -> Box<dyn AsmDialect> {
    Box::<Dialect>::default()
}

#[derive(Default)]
struct Dialect {
    is_intel: bool,
    /// Conditional assembly may have left Intel's syntax in force, whatever the last directive said.
    has_been_intel: bool,
    intel: IntelSyntax,
}

impl Dialect {
    /// Intel's syntax never has a `%` before a register, whatever the directive says.
    fn switch_to_intel(&mut self, out: &mut Vec<u8>) {
        self.is_intel = true;
        self.has_been_intel = true;
        out.extend(TO_INTEL.bytes());
    }
}

impl AsmDialect for Dialect {
    fn begin_intel(&mut self, out: &mut Vec<u8>) {
        self.intel.has_radix_suffixes = true;
        self.switch_to_intel(out);
        out.extend(b"\n\t");
    }

    fn statement(&mut self, text: &[u8], out: &mut Vec<u8>) {
        let (mnemonic, operands) = split_mnemonic(text);
        match &mnemonic[..] {
            b".intel_syntax" => return self.switch_to_intel(out),
            b".att_syntax" => self.is_intel = false,
            b".macro" => {
                let operands = operands.trim_ascii_start();
                self.intel.macros.insert(String::from_utf8_lossy(&operands[..name_length(operands)]).into());
            }
            [name @ .., b'w' | b'l' | b'q'] if WITHOUT_SUFFIX.split(' ').any(|known| known.as_bytes() == name) => {
                return out.extend([name, operands].concat());
            }
            _ => {}
        }
        match str::from_utf8(text) {
            Ok(text) if self.is_intel => out.extend(self.intel.respell(text).bytes()),
            _ => out.extend_from_slice(text),
        }
    }

    fn end(&mut self, out: &mut Vec<u8>) {
        if self.has_been_intel {
            out.extend(format!("\n\t{TO_ATT}").bytes());
        }
        self.is_intel = false;
        self.has_been_intel = false;
        self.intel.has_radix_suffixes = false;
    }
}

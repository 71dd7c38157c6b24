//! Respells the AArch64 assembly that GNU `as` would read otherwise than LLVM does.

use dagr_emit::AsmDialect;
use dagr_emit::inline_asm::lexer::split_mnemonic;

/// `adrp x0, .`, which takes the number of its register in its lowest bits.
const ADRP: &str = "0x90000000";

pub(super) fn new() -> Box<dyn AsmDialect> {
    Box::new(Dialect)
}

struct Dialect;

impl AsmDialect for Dialect {
    /// `#` starts an immediate.
    fn has_trailing_hash_comments(&self) -> bool {
        false
    }

    fn statement(&mut self, text: &[u8], out: &mut Vec<u8>) {
        let (mnemonic, operands) = split_mnemonic(text);
        if mnemonic == b"fmov"
            && let Some(register) = cleared_float(operands)
        {
            // No immediate is zero, but LLVM lets one stand for the register that is.
            let zero = if register.starts_with(['d', 'D']) { "xzr" } else { "wzr" };
            out.extend(format!("fmov {register}, {zero}").bytes());
        } else if let Some((_, instruction)) = str::from_utf8(text).ok().and_then(with_explicit_got_relocation) {
            out.extend(instruction.bytes());
        } else {
            out.extend_from_slice(text);
        }
    }

    fn respells_compiled_code(&self) -> bool {
        true
    }

    fn for_local_symbol<'t>(&self, line: &'t str) -> Option<(&'t str, String)> {
        with_explicit_got_relocation(line)
    }
}

/// The register, in operands like `d0, #0.0`.
fn cleared_float(operands: &[u8]) -> Option<&str> {
    let (register, number) = str::from_utf8(operands).ok()?.split_once(',')?;
    let number: f64 = number.trim().trim_start_matches('#').parse().ok()?;
    let register = register.trim();
    let is_float_register = register.starts_with(['d', 's', 'h', 'D', 'S', 'H']);
    if number.to_bits() == 0 && is_float_register { Some(register) } else { None }
}

/// The symbol of an instruction that names its entry in the GOT, and the same instruction with a `.reloc`.
///
/// GNU `as` turns a reference to a local symbol's entry into one to its section with an addend, which GNU `ld` then
/// ignores. The directive keeps the symbol.
fn with_explicit_got_relocation(instruction: &str) -> Option<(&str, String)> {
    const BEFORE_SYMBOL: [char; 4] = [',', ' ', '\t', '#'];
    let (mnemonic, operands) = instruction.trim().split_once([' ', '\t'])?;
    match mnemonic {
        "adrp" => {
            let (register, symbol) = operands.split_once(":got:")?;
            let register = register.trim_end_matches(BEFORE_SYMBOL).trim_start();
            let number: u8 = register.strip_prefix('x')?.parse().ok().filter(|&number| number < 31)?;
            Some((symbol, format!(".reloc ., R_AARCH64_ADR_GOT_PAGE, {symbol}; .inst {ADRP} + {number}")))
        }
        "ldr" => {
            let (registers, symbol) = operands.strip_suffix(']')?.split_once(":got_lo12:")?;
            let registers = registers.trim_end_matches(BEFORE_SYMBOL);
            // The two instructions must agree, and the first cannot be written with a macro's parameter.
            if registers.contains('\\') {
                return None;
            }
            Some((symbol, format!(".reloc ., R_AARCH64_LD64_GOT_LO12_NC, {symbol}; ldr {registers}]")))
        }
        _ => None,
    }
}

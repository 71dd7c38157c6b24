//! On AArch64, GNU `as` turns a reference to a local symbol's entry in the GOT into one to its section with an addend,
//! which GNU `ld` then ignores. A `.reloc` directive keeps the symbol.

/// The symbol of an instruction that names its entry in the GOT, and the same instruction with a `.reloc`.
pub(crate) fn with_own_relocation(instruction: &str) -> Option<(&str, String)> {
    let (mnemonic, operands) = instruction.trim().split_once([' ', '\t'])?;
    match mnemonic {
        "adrp" => {
            let (register, symbol) = operands.split_once(":got:")?;
            let register = register.trim_end_matches([',', ' ', '\t', '#']).trim_start();
            let number: u8 = register.strip_prefix('x')?.parse().ok().filter(|&number| number < 31)?;
            Some((symbol, format!(".reloc ., R_AARCH64_ADR_GOT_PAGE, {symbol}; .inst 0x90000000 + {number}")))
        }
        "ldr" => {
            let (registers, symbol) = operands.strip_suffix(']')?.split_once(":got_lo12:")?;
            let registers = registers.trim_end_matches([',', ' ', '\t', '#']);
            // The two instructions must agree, and the first cannot be written with a macro's parameter.
            if registers.contains('\\') {
                return None;
            }
            Some((symbol, format!(".reloc ., R_AARCH64_LD64_GOT_LO12_NC, {symbol}; ldr {registers}]")))
        }
        _ => None,
    }
}

//! Intel's syntax, as LLVM reads it: its numbers and sizes, and the names that only GNU `as` reserves.

use dagr_emit::inline_asm::lexer::name_length;
use rustc_hash::FxHashSet;

use super::precedence;
use super::tokens::{Token, is_blank, is_in, is_register, starts_with_digit, tokenize};

pub(super) const TO_INTEL: &str = ".intel_syntax noprefix";
pub(super) const TO_ATT: &str = ".att_syntax";

/// Both assemblers have these operators, but LLVM only in all lower or all upper case.
const OPERATORS: &str = "and or xor not shl shr mod offset";
const SIZES: &str = "byte word dword fword qword mmword tbyte oword xmmword ymmword zmmword";
const COMPARISONS: &str = "eq ne lt le gt ge";
/// The other names that mean something to GNU `as`. It takes most of them for numbers, without a word of warning.
const KEYWORDS: &str = "near far short flat axl cxl dxl bxl bnd0 bnd1 bnd2 bnd3";
const PREFIXES: &str = "lock rep repe repz repne repnz notrack xacquire xrelease data16 addr32 rex64 cs ds es fs gs ss";
/// LLVM's spelling of a size or of an instruction, and that of GNU `as`.
const LLVM_SIZES: [(&str, &str); 4] = [("xword", "tbyte"), ("float", "dword"), ("long", "dword"), ("double", "qword")];
const LLVM_MNEMONICS: [(&str, &str); 3] = [("iret", "iretw"), ("sysret", "sysretd"), ("sysexit", "sysexitd")];

#[derive(Default)]
pub(super) struct IntelSyntax {
    /// A number may end in a letter for its radix, as in `0ffh`.
    pub has_radix_suffixes: bool,
    pub macros: FxHashSet<String>,
}

fn has_one_case(word: &str) -> bool {
    word == word.to_ascii_lowercase() || word == word.to_ascii_uppercase()
}

fn is_reserved(word: &str) -> bool {
    [OPERATORS, SIZES, COMPARISONS, KEYWORDS].iter().any(|list| is_in(list, word))
}

/// The first token that is not blank, from a position on.
fn next_token(tokens: &[Token], from: usize) -> Option<usize> {
    (from..tokens.len()).find(|&index| !is_blank(&tokens[index]))
}

fn word_after(tokens: &[Token], index: usize) -> String {
    next_token(tokens, index + 1).map(|next| tokens[next].to_ascii_lowercase()).unwrap_or_default()
}

/// The value of a number that ends in a letter for its radix.
fn suffixed_number(word: &str) -> Option<u64> {
    let (digits, suffix) = word.split_at_checked(word.len() - 1)?;
    let radix = match &*suffix.to_ascii_lowercase() {
        "h" => 16,
        "t" | "d" => 10,
        "o" | "q" => 8,
        "b" | "y" => 2,
        _ => return None,
    };
    if !starts_with_digit(digits) {
        return None;
    }
    u64::from_str_radix(digits, radix).ok()
}

impl IntelSyntax {
    /// One statement, without its labels.
    pub fn respell(&self, text: &str) -> String {
        let mut tokens = tokenize(text);
        let Some(mnemonic) = find_mnemonic(&tokens) else { return text.into() };
        let name = tokens[mnemonic].to_ascii_lowercase();
        // To LLVM `1b` is a binary number, but it takes no jump to a number, so there it can stay a label.
        if self.has_radix_suffixes && !name.starts_with('j') && !is_in("call loop loope loopne loopz loopnz", &name) {
            for token in &mut tokens[mnemonic + 1..] {
                if let Some(number) = suffixed_number(token) {
                    *token = number.to_string().into();
                }
            }
        }
        if name.starts_with('.') || word_after(&tokens, mnemonic) == "=" {
            return directive(&name, &tokens);
        }
        if let Some((_, other)) = LLVM_MNEMONICS.iter().find(|(spelling, _)| *spelling == name) {
            tokens[mnemonic] = (*other).into();
        }
        let is_macro = self.macros.contains(&*tokens[mnemonic]);
        let (start, operands) = tokens.split_at_mut(mnemonic + 1);
        let mut out = alias_reserved_names(operands, is_macro) + &start.concat();
        for (index, operand) in operands.split(|token| token == ",").enumerate() {
            if index > 0 {
                out.push(',');
            }
            out += &precedence::parenthesize(operand).unwrap_or_else(|| operand.concat());
        }
        out
    }
}

/// Skips prefixes, and those in braces that choose an encoding.
fn find_mnemonic(tokens: &[Token]) -> Option<usize> {
    let mut index = next_token(tokens, 0)?;
    loop {
        let end = match &*tokens[index] {
            "{" => index + tokens[index..].iter().position(|token| token == "}")?,
            word if is_in(PREFIXES, word) && word_after(tokens, index) != "=" => index,
            _ => return Some(index),
        };
        index = next_token(tokens, end + 1)?;
    }
}

/// LLVM reads the operands of a directive in the same way in either syntax.
fn directive(name: &str, tokens: &[Token]) -> String {
    // After these the rest of the line may be skipped or kept for later, so the syntax could not be changed back.
    let starts_block = name.starts_with(".if") || name.starts_with(".else") || is_in(".macro .irp .irpc .rept", name);
    if !starts_block && tokens.iter().any(|token| is_reserved(token.trim_matches('"'))) {
        return format!("{TO_ATT}; {}; {TO_INTEL}", tokens.concat());
    }
    tokens.concat()
}

/// Replaces each symbol that GNU `as` would take for a keyword by an alias. Gives the statements that define those.
fn alias_reserved_names(operands: &mut [Token], is_macro: bool) -> String {
    let mut definitions = String::new();
    for index in 0..operands.len() {
        let next = word_after(operands, index);
        let token = &*operands[index];
        let name = token.trim_matches('"');
        if next == "ptr" {
            if let Some((_, size)) = LLVM_SIZES.iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(token)) {
                operands[index] = (*size).into();
            }
            continue;
        }
        let is_symbol = match name {
            _ if name.len() < token.len() => !is_macro && is_register(name) || is_reserved(name),
            _ if is_in(OPERATORS, name) => !has_one_case(name),
            // A macro may make a size or the end of a mnemonic of these.
            _ if is_in(SIZES, name) || is_in(COMPARISONS, name) => !is_macro && next != "bcst",
            // `jmp short label` and `offset flat:label`.
            _ => is_in(KEYWORDS, name) && next != ":" && name_length(next.as_bytes()) == 0,
        };
        if is_symbol {
            let alias = format!(".Lintel.{name}");
            definitions += &format!("{TO_ATT}; .set {alias}, {name}; {TO_INTEL}; ");
            operands[index] = alias.into();
        }
    }
    definitions
}

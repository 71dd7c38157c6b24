//! Users write assembly for LLVM's assembler. This respells what GNU `as` would read differently.

mod got;
mod intel;
mod precedence;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Architecture;

pub(crate) use self::got::with_own_relocation;
use self::intel::Intel;

/// Deeper `.include`s are left to the assembler, which knows whether a condition ends them.
const MAX_INCLUDE_DEPTH: u32 = 16;
const MAX_INCLUDES: u32 = 10_000;

const WITHOUT_SUFFIX: &str = "rdrand rdseed rdfsbase rdgsbase wrfsbase wrgsbase aadd aand aor axor";

const TO_INTEL: &str = ".intel_syntax noprefix";
const TO_ATT: &str = ".att_syntax";

/// It sees all the user's text of a module, in order.
pub(crate) struct Respeller<'a> {
    architecture: Architecture,
    include_dirs: &'a [PathBuf],
    /// What has been read of a statement. One that is cut by a comment goes on in the next text.
    unfinished: Vec<u8>,
    is_in_comment: bool,
    is_intel: bool,
    /// Conditional assembly may have left Intel's syntax in force, whatever the last directive said.
    has_been_intel: bool,
    intel: Intel,
    include_depth: u32,
    includes: u32,
}

impl<'a> Respeller<'a> {
    pub fn new(architecture: Architecture, include_dirs: &'a [PathBuf]) -> Self {
        Self {
            architecture,
            include_dirs,
            unfinished: Vec::new(),
            is_in_comment: false,
            is_intel: false,
            has_been_intel: false,
            intel: Intel::default(),
            include_depth: 0,
            includes: 0,
        }
    }

    /// Starts a statement that the IR marks as Intel's.
    pub fn begin_intel(&mut self, out: &mut Vec<u8>) {
        self.intel.has_radix_suffixes = true;
        self.statement(TO_INTEL.as_bytes(), out);
        out.extend(b"\n\t");
    }

    /// Goes back to the syntax of dagr's own code, and ends the line.
    pub fn end(&mut self, out: &mut Vec<u8>) {
        let unfinished = std::mem::take(&mut self.unfinished);
        self.statement(&unfinished, out);
        if self.has_been_intel {
            out.extend(format!("\n\t{TO_ATT}").bytes());
        }
        out.push(b'\n');
        self.is_in_comment = false;
        self.is_intel = false;
        self.has_been_intel = false;
        self.intel.has_radix_suffixes = false;
    }

    /// Splits text into statements and comments. For LLVM, `//` starts a comment on every target.
    pub fn append(&mut self, mut text: &[u8], out: &mut Vec<u8>) {
        let mut statement = std::mem::take(&mut self.unfinished);
        while !text.is_empty() {
            let line = || text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len());
            let length = match text {
                [b'*', b'/', ..] if self.is_in_comment => {
                    self.is_in_comment = false;
                    statement.push(b' ');
                    2
                }
                _ if self.is_in_comment => 1,
                [b'/', b'*', ..] => {
                    self.is_in_comment = true;
                    2
                }
                [b'/', b'/', ..] => line(),
                [b'#', rest @ ..]
                    if self.architecture != Architecture::Aarch64 || statement.trim_ascii().is_empty() =>
                {
                    self.statement(&std::mem::take(&mut statement), out);
                    // A preprocessor's line marker would change the line numbers in the assembler's messages.
                    if !rest.trim_ascii_start().first().is_some_and(u8::is_ascii_digit) {
                        out.extend(&text[..line()]);
                    }
                    line()
                }
                [separator @ (b'\n' | b';'), ..] => {
                    self.statement(&std::mem::take(&mut statement), out);
                    out.push(*separator);
                    1
                }
                _ => {
                    let length = quoted_length(text).unwrap_or(1);
                    statement.extend(&text[..length]);
                    length
                }
            };
            text = &text[length..];
        }
        if self.is_in_comment { self.unfinished = statement } else { self.statement(&statement, out) }
    }

    fn statement(&mut self, text: &[u8], out: &mut Vec<u8>) {
        let (labels, rest) = text.split_at(labels_length(text));
        out.extend(labels);
        let (word, operands) = rest.split_at(name_length(rest));
        match &word.to_ascii_lowercase()[..] {
            // Intel's syntax never has a `%` before a register.
            b".intel_syntax" => {
                self.is_intel = true;
                self.has_been_intel = true;
                out.extend(TO_INTEL.bytes());
            }
            b".att_syntax" => {
                self.is_intel = false;
                out.extend(rest);
            }
            // The assembler is told to take every instruction. These would take some away, from later functions too.
            b".arch" | b".arch_extension" | b".cpu" | b".machine" => {}
            // LLVM's notes to linkers, without which they only optimize less.
            b".addrsig" | b".addrsig_sym" | b".cg_profile" | b".lto_discard" => {}
            // GNU `as` takes no size after these, which get it from their registers.
            [name @ .., b'w' | b'l' | b'q'] if WITHOUT_SUFFIX.split(' ').any(|it| it.as_bytes() == name) => {
                out.extend([name, operands].concat());
            }
            // No immediate is zero, but LLVM lets one stand for the register that is.
            b"fmov" if let Some(register) = cleared_float(operands) => {
                out.extend([b"fmov ", register, if register[0] | 0x20 == b'd' { b", xzr" } else { b", wzr" }].concat());
            }
            b".include" if let Some(contents) = self.included(operands) => {
                self.include_depth += 1;
                out.push(b'\n');
                self.append(&contents, out);
                out.push(b'\n');
                self.include_depth -= 1;
            }
            directive => {
                if directive == b".macro" {
                    let operands = operands.trim_ascii_start();
                    self.intel.macros.insert(String::from_utf8_lossy(&operands[..name_length(operands)]).into());
                }
                match str::from_utf8(rest) {
                    Ok(rest) if self.is_intel => out.extend(self.intel.respell(rest).bytes()),
                    Ok(rest) if let Some((_, instruction)) = with_own_relocation(rest) => {
                        out.extend(instruction.bytes())
                    }
                    _ => out.extend(rest),
                }
            }
        }
    }

    /// An included file needs respelling too. What cannot be read is left for the assembler to complain of.
    fn included(&mut self, operand: &[u8]) -> Option<Vec<u8>> {
        let name = operand.trim_ascii().strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        self.includes += 1;
        if self.include_depth == MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES || name.contains(&b'\\') {
            return None;
        }
        let folders = [Path::new("")].into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path));
        let path = folders.map(|folder| folder.join(OsStr::from_bytes(name))).find(|path| path.is_file())?;
        fs::read(path).ok()
    }
}

/// The register, in operands like `d0, #0.0`.
fn cleared_float(operands: &[u8]) -> Option<&[u8]> {
    let (register, number) = str::from_utf8(operands).ok()?.split_once(',')?;
    let number = number.trim().trim_start_matches('#');
    let is_zero = number.parse::<f64>().is_ok_and(|number| number.to_bits() == 0);
    let register = register.trim();
    (is_zero && register.starts_with(['d', 's', 'h', 'D', 'S', 'H'])).then_some(register.as_bytes())
}

/// That of the string or the character constant at the start, with its quotes.
fn quoted_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'\'', b'\\', _, b'\'', ..] => Some(4),
        [b'\'', _, b'\'', ..] => Some(3),
        [b'"', ..] => {
            let mut at = 1;
            while at < text.len() && text[at] != b'"' {
                at += 1 + usize::from(text[at] == b'\\');
            }
            Some(text.len().min(at + 1))
        }
        _ => None,
    }
}

/// That of the name or the number at the start. In a macro, it may hold `\parameter`, `\@` and `\()`.
fn name_length(text: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at += match text[at..] {
            [b'\\', b'(', b')', ..] => 3,
            [b'\\', b'@' | b'+', ..] => 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_.$\\".contains(&byte) => 1,
            _ => return at,
        };
    }
}

/// That of the labels and the blanks at the start of a statement.
fn labels_length(text: &[u8]) -> usize {
    let mut rest = text.trim_ascii_start();
    loop {
        let length = quoted_length(rest).unwrap_or_else(|| name_length(rest));
        match rest[length..].trim_ascii_start().strip_prefix(b":") {
            Some(after) if length > 0 => rest = after.trim_ascii_start(),
            _ => return text.len() - rest.len(),
        }
    }
}

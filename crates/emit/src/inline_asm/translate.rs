//! Translates a module's inline assembly for GNU `as`: splits it into statements, removes comments, expands `.include`,
//! and drops the directives that only LLVM needs. The target's dialect respells the statements that remain.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, mem};

use rustc_hash::FxHashSet;

use super::dialect::AsmDialect;
use super::lexer::{labels_length, quoted_length, split_mnemonic, words};
use super::markers::{self, Marker, ORIGIN_COMMENT};
use crate::context::Context;

/// Deeper `.include`s are left to the assembler, which knows whether a condition ends them.
const MAX_INCLUDE_DEPTH: u32 = 16;
const MAX_INCLUDES: u32 = 10_000;

/// Appends the module-level assembly, and then the printed definitions without their markers.
pub(crate) fn translate(context: Context, printed: &str, out: &mut Vec<u8>) {
    let module_asm = &context.module.assembly;
    let mut translator = Translator {
        dialect: (context.format.new_asm_dialect)(),
        include_dirs: context.include_dirs,
        out,
        user_words: FxHashSet::default(),
        statement: Vec::new(),
        is_in_comment: false,
        include_depth: 0,
        include_count: 0,
    };
    if translator.dialect.respells_compiled_code() {
        let texts = module_asm.iter().map(|(text, _)| &text[..]).chain(markers::user_text(printed).map(str::as_bytes));
        translator.user_words.extend(texts.flat_map(words));
    }
    for (text, at) in module_asm {
        translator.out.extend(format!("{ORIGIN_COMMENT}{at}\n").bytes());
        translator.user_text(text);
        translator.out.push(b'\n');
    }
    if !module_asm.is_empty() {
        translator.end_template();
    }
    translator.definitions(printed);
}

struct Translator<'a> {
    dialect: Box<dyn AsmDialect>,
    include_dirs: &'a [PathBuf],
    out: &'a mut Vec<u8>,
    /// The names that the user's text may define, if the dialect cares.
    user_words: FxHashSet<&'a [u8]>,
    /// What has been read of a statement. One that is cut by a comment goes on in the next text.
    statement: Vec<u8>,
    is_in_comment: bool,
    include_depth: u32,
    include_count: u32,
}

impl Translator<'_> {
    fn definitions(&mut self, printed: &str) {
        let (first, marked) = markers::split(printed);
        self.compiled_code(first);
        // The numbers are kept small, since they often go in numbered labels.
        let mut unique_id = 0;
        let mut uses_unique_id = false;
        let mut template = String::new();
        for (marker, text) in marked {
            match marker {
                Marker::Begin => template.push_str(text),
                Marker::BeginIntel => {
                    self.dialect.begin_intel(self.out);
                    template.push_str(text);
                }
                Marker::UniqueId => {
                    uses_unique_id = true;
                    template.push_str(&unique_id.to_string());
                    template.push_str(text);
                }
                Marker::End => {
                    self.user_text(template.as_bytes());
                    self.end_template();
                    template.clear();
                    // That has ended the marker's line.
                    self.compiled_code(&text[1..]);
                    if uses_unique_id {
                        unique_id += 1;
                        uses_unique_id = false;
                    }
                }
            }
        }
    }

    /// Compiled code needs respelling only where it may refer to a local symbol that the user's text defines.
    fn compiled_code(&mut self, text: &str) {
        if self.user_words.is_empty() {
            self.out.extend_from_slice(text.as_bytes());
            return;
        }
        for line in text.split_inclusive('\n') {
            match self.dialect.for_local_symbol(line) {
                Some((symbol, instruction)) if self.user_words.contains(symbol.trim_matches('"').as_bytes()) => {
                    self.out.extend(format!("\t{instruction}\n").bytes());
                }
                _ => self.out.extend_from_slice(line.as_bytes()),
            }
        }
    }

    fn user_text(&mut self, mut text: &[u8]) {
        while !text.is_empty() {
            let length = if self.is_in_comment { self.skip_comment(text) } else { self.token(text) };
            text = &text[length..];
        }
        if !self.is_in_comment {
            self.end_statement();
        }
    }

    /// Returns how much of the text belongs to the block comment.
    fn skip_comment(&mut self, text: &[u8]) -> usize {
        let Some(position) = text.windows(2).position(|pair| pair == b"*/") else { return text.len() };
        self.is_in_comment = false;
        self.statement.push(b' ');
        position + 2
    }

    /// Takes what the text starts with, and returns its length. For LLVM, `//` starts a comment on every target.
    fn token(&mut self, text: &[u8]) -> usize {
        match text {
            [b'/', b'*', ..] => {
                self.is_in_comment = true;
                2
            }
            [b'/', b'/', ..] => first_line(text).len(),
            [b'#', rest @ ..]
                if self.dialect.has_trailing_hash_comments() || self.statement.trim_ascii().is_empty() =>
            {
                self.end_statement();
                let comment = first_line(text);
                // A preprocessor's line marker would change the line numbers in the assembler's messages.
                let is_line_marker = rest.trim_ascii_start().first().is_some_and(u8::is_ascii_digit);
                if !is_line_marker {
                    self.out.extend_from_slice(comment);
                }
                comment.len()
            }
            [separator @ (b'\n' | b';'), ..] => {
                self.end_statement();
                self.out.push(*separator);
                1
            }
            _ => {
                let length = quoted_length(text).unwrap_or(1);
                self.statement.extend_from_slice(&text[..length]);
                length
            }
        }
    }

    fn end_statement(&mut self) {
        let text = mem::take(&mut self.statement);
        let (labels, statement) = text.split_at(labels_length(&text));
        self.out.extend_from_slice(labels);
        let (mnemonic, operands) = split_mnemonic(statement);
        match &mnemonic[..] {
            // The assembler is told to take every instruction. These would take some away, from later functions too.
            b".arch" | b".arch_extension" | b".cpu" | b".machine" => {}
            // LLVM's notes to linkers, without which they only optimize less.
            b".addrsig" | b".addrsig_sym" | b".cg_profile" | b".lto_discard" => {}
            b".include" if let Some(contents) = self.read_include(operands) => {
                self.include_depth += 1;
                self.out.push(b'\n');
                self.user_text(&contents);
                self.out.push(b'\n');
                self.include_depth -= 1;
            }
            _ => self.dialect.statement(statement, self.out),
        }
    }

    /// Goes back to the syntax of compiled code, and ends the line.
    fn end_template(&mut self) {
        self.end_statement();
        self.dialect.end(self.out);
        self.out.push(b'\n');
        self.is_in_comment = false;
    }

    /// An included file needs respelling too. What cannot be read is left for the assembler to complain of.
    fn read_include(&mut self, operand: &[u8]) -> Option<Vec<u8>> {
        let name = operand.trim_ascii().strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        self.include_count += 1;
        if self.include_depth == MAX_INCLUDE_DEPTH || self.include_count > MAX_INCLUDES || name.contains(&b'\\') {
            return None;
        }
        let folders = [Path::new("")].into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path));
        let path = folders.map(|folder| folder.join(OsStr::from_bytes(name))).find(|path| path.is_file())?;
        fs::read(path).ok()
    }
}

/// Without its line end.
fn first_line(text: &[u8]) -> &[u8] {
    let length = text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len());
    &text[..length]
}

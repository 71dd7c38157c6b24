//! `dagr cc` and `dagr c++`: clang, with dagr as its code generator.
//!
//! Starting clang costs as much as compiling a small file does, so a command takes the cheapest of three routes:
//!
//! | Command | Route |
//! |---|---|
//! | Generates no code | This process becomes clang |
//! | Compiles one source, and no more | `single`: one run of clang gives both its job and the bitcode |
//! | Any other | `plan`: clang lists its jobs, and dagr runs them. clang would start a process for each too |

mod command_line;
mod database;
mod diagnostics;
mod driver;
mod generate;
mod job;
mod optimizer;
mod options;
mod plan;
mod pragmas;
mod single;
mod user_flags;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use self::command_line::CommandLine;
use self::driver::Driver;
use crate::fallback::{Fallback, Refusal};
use crate::optimizer::Optimizer;
use crate::{Outcome, matches_any};

/// These need the linker to see all the IR, and clang rejects them without `-flto`.
const NEEDS_LTO: &str = "-fwhole-program-vtables -fvirtual-function-elimination";

pub fn run(args: &[OsString], is_cxx: bool) -> Outcome {
    let fallback = Fallback::from_environment()?;
    let mut driver = Driver::new(CommandLine::parse(args), is_cxx, fallback, Optimizer::from_environment()?);
    if !driver.line.may_generate_code() {
        return driver.become_clang();
    }
    if driver.line.last("-flto -flto=* -fno-lto").is_some_and(|flag| flag.name != "-fno-lto") {
        if let Some(flag) = flag_that_needs_lto(&driver.line) {
            fallback.permit("this command's files", &Refusal::of_flag(&flag))?;
            return driver.become_clang();
        }
        crate::warn("-flto is ignored, since it would have the linker generate the code with LLVM");
        driver.overrides = &["-fno-lto", "-Qunused-arguments"];
    }
    driver.keep_standard_input()?;
    if single::run(&driver)? {
        return Ok(());
    }
    plan::run(&driver)
}

fn flag_that_needs_lto(line: &CommandLine) -> Option<String> {
    let is_cfi =
        |name: &str| name.starts_with("-fsanitize=") && name.split(['=', ',']).any(|part| part.starts_with("cfi"));
    let flag = line.flags.iter().find(|flag| matches_any(NEEDS_LTO, &flag.name) || is_cfi(&flag.name))?;
    Some(flag.name.clone())
}

/// Splits text as clang does a response file. Unlike a shell, it has no comments, and `\` escapes inside any quotes.
///
/// Gives the words of the first line that has any, and the text after that line.
fn split_line(text: &[u8]) -> (Vec<OsString>, &[u8]) {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter();
    while let Some(&byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().push(*bytes.next().unwrap_or(&byte)),
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => word.get_or_insert_default().push(byte),
            b'"' | b'\'' => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            b' ' | b'\t' | b'\r' | b'\n' => {
                words.extend(word.take().map(OsString::from_vec));
                if byte == b'\n' && !words.is_empty() {
                    break;
                }
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    (words, bytes.as_slice())
}

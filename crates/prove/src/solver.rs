//! Runs z3, and remembers what it has confirmed.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use dagr_describe::Terms;
use dagr_formula::TermId;
use sha2::{Digest, Sha256};

use crate::smt;

/// z3 takes its quick way with floats only once the reads of memory have been turned into variables.
const CHECK_FLOATS: &str = "(check-sat-using (then simplify ackermannize_bv default))";

pub(crate) enum Answer {
    /// With the values that were asked for.
    Sat(Vec<u128>),
    Unsat,
    Unknown(String),
}

#[derive(Default)]
pub struct Solver {
    /// A folder with an empty file for each claim that has been confirmed, named by the hash of its query.
    pub cache: Option<PathBuf>,
}

impl Solver {
    /// Whether `confirm` holds, or has held before, for this claim about a term.
    pub(crate) fn remembering(&self, terms: &Terms, root: TermId, claim: &str, confirm: impl FnOnce() -> bool) -> bool {
        let entry = self
            .cache
            .as_ref()
            .map(|folder| folder.join(format!("{:x}", Sha256::digest(smt::script(terms, &[root]) + claim))));
        // A cache that cannot be written only costs time.
        entry.as_ref().is_some_and(|entry| entry.exists())
            || confirm().then(|| entry.map(|entry| std::fs::write(entry, ""))).is_some()
    }

    /// Whether `root` can be true.
    pub(crate) fn solve(&self, terms: &Terms, root: TermId, wanted: &[TermId], seconds: u32) -> Answer {
        match terms.as_constant(root) {
            Some(0) => return Answer::Unsat,
            Some(_) if wanted.is_empty() => return Answer::Sat(Vec::new()),
            _ => {}
        }
        let queries: String = wanted.iter().map(|term| format!("(eval t{term} :completion true)\n")).collect();
        let script = smt::script(terms, &[&[root], wanted].concat());
        let check = if script.contains("to_fp") && script.contains("(memory ") { CHECK_FLOATS } else { "(check-sat)" };
        let script = format!("{script}{check}\n{queries}");
        let output = run(&script, seconds).unwrap_or_else(|error| format!("cannot run z3: {error}"));
        let mut lines = output.lines();
        match lines.next() {
            Some("unsat") => Answer::Unsat,
            Some("sat") => lines
                .map(bit_vector)
                .collect::<Option<_>>()
                .map_or_else(|| Answer::Unknown(output.clone()), Answer::Sat),
            Some("unknown") => Answer::Unknown(format!("z3 gave no answer in {seconds} s")),
            other => Answer::Unknown(other.unwrap_or("z3 said nothing").to_owned()),
        }
    }
}

/// Starting z3 costs ten times what most queries do, so each thread keeps one. It is dropped when it fails.
fn run(script: &str, seconds: u32) -> io::Result<String> {
    thread_local!(static IDLE: RefCell<Option<Z3>> = const { RefCell::new(None) });
    let mut z3 = IDLE.take().map_or_else(Z3::start, Ok)?;
    let output = z3.ask(script, seconds)?;
    IDLE.set(Some(z3));
    Ok(output)
}

struct Z3 {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Z3 {
    fn start() -> io::Result<Self> {
        let mut process = Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self { output: BufReader::new(process.stdout.take().expect("it is piped")), process })
    }

    fn ask(&mut self, script: &str, seconds: u32) -> io::Result<String> {
        let query = format!("(reset)\n(set-option :timeout {seconds}000)\n{script}(echo \"end\")\n");
        self.process.stdin.as_mut().expect("it is piped").write_all(query.as_bytes())?;
        let mut output = String::new();
        while self.output.read_line(&mut output)? != 0 {
            if let Some(answer) = output.strip_suffix("end\n") {
                return Ok(answer.to_owned());
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Drop for Z3 {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}

fn bit_vector(text: &str) -> Option<u128> {
    let (base, digits) = text.split_at_checked(2)?;
    u128::from_str_radix(digits, if base == "#x" { 16 } else { 2 }).ok()
}

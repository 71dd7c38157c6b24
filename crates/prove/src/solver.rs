//! The interface to the SMT solver, z3, and the cache of what it has confirmed.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard};

use dagr_formula::TermId;
use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};

use crate::smt::Query;

const CHECK: &str = "(check-sat)";
/// z3 uses its fast tactic for floats only once the reads of memory have been turned into variables.
const CHECK_FLOATS_IN_MEMORY: &str = "(check-sat-using (then simplify ackermannize_bv default))";
/// The default tactic for linear arithmetic would try to turn bounded integers back into bits.
const CHECK_LINEAR: &str = "(check-sat-using (then simplify smt))";

pub(crate) enum Answer {
    /// The values that were asked for, in a model.
    Sat(Vec<u128>),
    Unsat,
    Unknown(String),
}

#[derive(Default)]
pub struct Solver {
    /// A folder with an empty file for each claim that has been confirmed, named by the hash of its query.
    cache: Option<PathBuf>,
    /// The hashes of what this run has confirmed. Most generic rules give the same claims for every target.
    confirmed: Mutex<FxHashSet<String>>,
}

/// The record of one claim.
pub(crate) struct CacheEntry<'a> {
    solver: &'a Solver,
    hash: String,
    /// The file that stands for it, if it is kept between runs.
    path: Option<PathBuf>,
}

impl CacheEntry<'_> {
    pub fn is_confirmed(&self) -> bool {
        self.solver.confirmed().contains(&self.hash) || self.path.as_ref().is_some_and(|path| path.exists())
    }

    pub fn confirm(self) {
        if let Some(path) = &self.path {
            // A cache that cannot be written only costs time.
            let _ = std::fs::write(path, "");
        }
        self.solver.confirmed().insert(self.hash);
    }
}

impl Solver {
    /// A solver that keeps what it confirms in a folder, for later runs.
    pub fn with_cache(folder: PathBuf) -> Self {
        Self { cache: Some(folder), ..Self::default() }
    }

    fn confirmed(&self) -> MutexGuard<'_, FxHashSet<String>> {
        self.confirmed.lock().expect("no thread panics while it holds the set")
    }

    /// `claim` tells apart the things that can be confirmed about one query.
    pub(crate) fn cache_entry(&self, query: Query, claim: &str) -> CacheEntry<'_> {
        let entry = self.entry_for_this_run(query, &[], claim);
        CacheEntry { path: self.cache.as_ref().map(|folder| folder.join(&entry.hash)), ..entry }
    }

    /// For a claim that rests on this crate's code as well as on the query and the terms `observed`.
    pub(crate) fn entry_for_this_run(&self, query: Query, observed: &[TermId], claim: &str) -> CacheEntry<'_> {
        let hash = Sha256::digest(query.script(observed) + claim);
        CacheEntry { solver: self, hash: format!("{hash:x}"), path: None }
    }

    /// Whether the assertion is false whatever a guard finds by counting zeros. A guard mostly does that to see if an
    /// immediate can be encoded, which is hard for the solver and has no bearing on the rule's result.
    pub(crate) fn refutes_without_counts(&self, query: Query, constants: &[TermId], seconds: u32) -> bool {
        let Some(script) = query.script_without_counts(constants) else { return false };
        run(&format!("{script}{CHECK}\n"), seconds).is_ok_and(|output| output == "unsat\n")
    }

    /// Finds whether the query's assertion can be true, and if so, the values of `wanted` where it is.
    pub(crate) fn solve(&self, query: Query, wanted: &[TermId], seconds: u32) -> Answer {
        match query.terms.as_constant(query.assertion) {
            Some(0) => return Answer::Unsat,
            Some(_) if wanted.is_empty() => return Answer::Sat(Vec::new()),
            _ => {}
        }
        let mut script = query.script(wanted);
        let has_floats_and_memory = script.contains("to_fp") && script.contains("(memory ");
        script += if has_floats_and_memory { CHECK_FLOATS_IN_MEMORY } else { CHECK };
        script += "\n";
        for term in wanted {
            script += &format!("(eval t{term} :completion true)\n");
        }
        match run(&script, seconds) {
            Ok(output) => parse_answer(&output, seconds),
            Err(error) => Answer::Unknown(format!("cannot run z3: {error}")),
        }
    }

    /// For a script of declarations and assertions, in any logic.
    pub(crate) fn is_unsatisfiable(&self, script: &str, seconds: u32) -> bool {
        run(&format!("{script}{CHECK_LINEAR}\n"), seconds).is_ok_and(|output| output == "unsat\n")
    }
}

fn parse_answer(output: &str, seconds: u32) -> Answer {
    let mut lines = output.lines();
    match lines.next() {
        Some("unsat") => Answer::Unsat,
        Some("sat") => match lines.map(parse_bit_vector).collect() {
            Some(values) => Answer::Sat(values),
            None => Answer::Unknown(output.to_owned()),
        },
        Some("unknown") => Answer::Unknown(format!("z3 gave no answer in {seconds} s")),
        Some(message) => Answer::Unknown(message.to_owned()),
        None => Answer::Unknown("z3 said nothing".to_owned()),
    }
}

/// Parses a literal such as `#xff` or `#b101`.
fn parse_bit_vector(text: &str) -> Option<u128> {
    let (prefix, digits) = text.split_at_checked(2)?;
    let radix = if prefix == "#x" { 16 } else { 2 };
    u128::from_str_radix(digits, radix).ok()
}

/// Starting z3 costs ten times what most queries do, so each thread keeps one running, until it fails.
fn run(script: &str, seconds: u32) -> io::Result<String> {
    thread_local!(static IDLE: RefCell<Option<Z3>> = const { RefCell::new(None) });
    let mut z3 = match IDLE.take() {
        Some(z3) => z3,
        None => Z3::start()?,
    };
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
        let output = BufReader::new(process.stdout.take().expect("its output is piped"));
        Ok(Self { process, output })
    }

    fn ask(&mut self, script: &str, seconds: u32) -> io::Result<String> {
        let milliseconds = seconds * 1000;
        let commands = format!("(reset)\n(set-option :timeout {milliseconds})\n{script}(echo \"end\")\n");
        self.process.stdin.as_mut().expect("its input is piped").write_all(commands.as_bytes())?;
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

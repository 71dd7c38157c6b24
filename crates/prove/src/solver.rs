//! Runs z3, and remembers what it has confirmed.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use dagr_describe::Terms;
use dagr_formula::TermId;
use sha2::{Digest, Sha256};

use crate::smt;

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
        let script = format!("{}(check-sat)\n{queries}", smt::script(terms, &[&[root], wanted].concat()));
        let output = run(&script, seconds).unwrap_or_else(|error| format!("cannot run z3: {error}"));
        let mut lines = output.lines();
        match lines.next() {
            Some("unsat") => Answer::Unsat,
            Some("sat") => lines
                .map(bit_vector)
                .collect::<Option<_>>()
                .map_or_else(|| Answer::Unknown(output.clone()), Answer::Sat),
            Some("timeout") => Answer::Unknown(format!("z3 gave no answer in {seconds} s")),
            other => Answer::Unknown(other.unwrap_or("z3 said nothing").to_owned()),
        }
    }
}

fn run(script: &str, seconds: u32) -> io::Result<String> {
    let mut z3 = Command::new("z3")
        .args(["-in", &format!("-T:{seconds}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    z3.stdin.take().expect("it is piped").write_all(script.as_bytes())?;
    Ok(String::from_utf8_lossy(&z3.wait_with_output()?.stdout).into_owned())
}

fn bit_vector(text: &str) -> Option<u128> {
    let (base, digits) = text.split_at_checked(2)?;
    u128::from_str_radix(digits, if base == "#x" { 16 } else { 2 }).ok()
}

//! Shows dagr's warnings and errors as clang shows its own, under the user's `-W` options.

use dagr::{SourceLine, Warning};

use super::job::Job;
use super::pragmas;

/// The groups of dagr's warnings that clang has too. The others are about dagr, and `-Werror` does not apply to them.
const CLANGS_GROUPS: [&str; 2] = ["attribute-warning", "frame-larger-than"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Ignored,
    Warning,
    Error,
}

/// As the command line has it.
pub fn level(job: &Job, group: &str) -> Level {
    let mut is_enabled = true;
    let mut all_are_errors = false;
    let mut is_error = None;
    for arg in job.args.iter().filter_map(|arg| arg.to_str()) {
        if arg == "-w" {
            return Level::Ignored;
        }
        // `-Wframe-larger-than=` is another name of its group.
        let Some(option) = arg.strip_prefix("-W").map(|option| option.trim_end_matches('=')) else { continue };
        match option.strip_suffix(group).unwrap_or(option) {
            "error" => all_are_errors = true,
            "no-error" => all_are_errors = false,
            "no-everything" => is_enabled = false,
            _ if !option.ends_with(group) => {}
            "" => is_enabled = true,
            "no-" => {
                is_enabled = false;
                if is_error == Some(true) {
                    is_error = None;
                }
            }
            "error=" => {
                is_enabled = true;
                is_error = Some(true);
            }
            "no-error=" => is_error = Some(false),
            _ => {}
        }
    }
    if !is_enabled {
        Level::Ignored
    } else if is_error.unwrap_or(all_are_errors) {
        Level::Error
    } else {
        Level::Warning
    }
}

/// Tells whether any of them is an error.
pub fn report_warnings(job: &Job, warnings: &[Warning], preprocessed: &str) -> bool {
    let mut has_error = false;
    for warning in warnings {
        let group = warning.group();
        let place = place(job, warning.source_line());
        let cause = warning.cause();
        if !CLANGS_GROUPS.contains(&group) {
            eprintln!("{place}: warning: {cause}");
            continue;
        }
        let by_pragma = warning.source_line().and_then(|line| pragmas::level_at(preprocessed, group, line));
        let function = match warning.function() {
            Some(function) if group == "frame-larger-than" => format!(" in '{function}'"),
            _ => String::new(),
        };
        match by_pragma.unwrap_or_else(|| level(job, group)) {
            Level::Ignored => {}
            Level::Warning => eprintln!("{place}: warning: {cause}{function} [-W{group}]"),
            Level::Error => {
                eprintln!("{place}: error: {cause}{function} [-Werror,-W{group}]");
                has_error = true;
            }
        }
    }
    has_error
}

/// A place in the IR would mean nothing to the user.
pub fn render_error(job: &Job, error: &dagr::Error) -> String {
    let place = place(job, error.source_line());
    match (error.source_line(), error.function()) {
        (None, Some(function)) => format!("{place}: error: in `{function}`: {}", error.cause()),
        (None, None) => format!("{place}: error: {}", error.message()),
        (Some(_), _) => format!("{place}: error: {}", error.cause()),
    }
}

fn place(job: &Job, line: Option<&SourceLine>) -> String {
    line.map_or_else(|| source_name(job), SourceLine::to_string)
}

pub fn source_name(job: &Job) -> String {
    match job.input().to_string_lossy() {
        name if name == "-" => "<stdin>".into(),
        name => name.into(),
    }
}

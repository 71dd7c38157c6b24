//! Finds the `#pragma clang diagnostic` lines that are in force at a place, which the IR does not record.

use dagr::SourceLine;

use super::diagnostics::Level;

/// What the pragmas in preprocessed source make of a group of warnings at a line. `None` if they say nothing.
pub fn level_at(preprocessed: &str, group: &str, place: &SourceLine) -> Option<Level> {
    let mut level = None;
    let mut pushed = Vec::new();
    let mut is_in_file = false;
    let mut number = 0;
    for line in preprocessed.lines() {
        if let Some((next_number, file)) = line_marker(line) {
            number = next_number;
            is_in_file = file == place.file;
            continue;
        }
        match line.split_ascii_whitespace().take(5).collect::<Vec<_>>()[..] {
            ["#pragma", "clang" | "GCC", "diagnostic", "push"] => pushed.push(level),
            ["#pragma", "clang" | "GCC", "diagnostic", "pop"] => level = pushed.pop().unwrap_or(level),
            ["#pragma", "clang" | "GCC", "diagnostic", action, option] if names_group(option, group) => {
                level = Some(match action {
                    "ignored" => Level::Ignored,
                    "warning" => Level::Warning,
                    _ => Level::Error,
                });
            }
            [_, ..] if is_in_file && number == place.line => return level,
            _ => {}
        }
        number += 1;
    }
    None
}

/// Reads `# 12 "file.c" 2`.
fn line_marker(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0))
}

fn names_group(quoted: &str, group: &str) -> bool {
    let name = quoted.trim_matches('"').trim_end_matches('=').strip_prefix("-W");
    name == Some(group) || name == Some("everything")
}

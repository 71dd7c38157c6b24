//! Test-case reduction by delta debugging: makes a program smaller for as long as it shows its fault.

use anyhow::Result;

/// Takes out runs of statements, from long runs to single ones. The generators put a statement on one line, and
/// indent it by four spaces or more.
pub fn lines(source: &str, mut has_fault: impl FnMut(&str) -> Result<bool>) -> Result<String> {
    let is_statement = |line: &str| line.starts_with("    ") && !line.trim_start().starts_with(['{', '}']);
    let mut lines: Vec<&str> = source.lines().collect();
    let mut statements: Vec<usize> = (0..lines.len()).filter(|&line| is_statement(lines[line])).collect();
    let mut length = statements.len();
    while length > 1 {
        length = length.min(statements.len()).div_ceil(2).max(1);
        // The last first, since a statement needs only those before it.
        let mut end = statements.len();
        while end > 0 {
            let run = end.saturating_sub(length)..end;
            let mut fewer = lines.clone();
            for &line in &statements[run.clone()] {
                fewer[line] = "";
            }
            end = run.start;
            if has_fault(&fewer.join("\n"))? {
                lines = fewer;
                statements.drain(run);
            }
        }
    }
    Ok(lines.join("\n"))
}

#[test]
fn only_what_the_fault_needs_is_left() {
    let source = String::from_iter((0..100).map(|number| format!("    s{number};\n"))) + "end";
    let small = lines(&source, |source| Ok(source.contains(" s17;") && source.contains(" s80;"))).unwrap();
    assert_eq!(Vec::from_iter(small.split_whitespace()), ["s17;", "s80;", "end"]);
}

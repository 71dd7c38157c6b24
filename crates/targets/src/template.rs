//! Fills in the assembly templates that are generated from the descriptions.

use std::fmt::{Result, Write};

/// `operand` prints the operand at an index, and is told the initial of its compound if it starts one.
pub(crate) fn fill(
    template: &str,
    out: &mut String,
    mut operand: impl FnMut(Option<char>, usize, &mut String) -> Result,
) -> Result {
    for mut line in template.lines() {
        out.push('\t');
        while let Some((before, (inside, after))) =
            line.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            out.push_str(before);
            let index = inside.trim_start_matches(char::is_alphabetic).parse().expect("the generator numbers operands");
            operand(inside.chars().next().filter(|initial| initial.is_alphabetic()), index, out)?;
            line = after;
        }
        writeln!(out, "{line}")?;
    }
    Ok(())
}

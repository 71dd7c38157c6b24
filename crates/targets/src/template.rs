//! Expands the assembly templates that are generated from the descriptions.

use std::fmt::Result;

/// What stands between braces in a template: `{2}`, or `{m2}` for a compound operand.
#[derive(Clone, Copy)]
pub(crate) struct Placeholder {
    /// The initial of the compound operand's name, if it is one.
    pub compound: Option<char>,
    /// Where the operand starts among the instruction's.
    pub index: usize,
}

/// The initial of `mem`, which is every target's compound for an address.
pub(crate) const ADDRESS: char = 'm';

impl Placeholder {
    fn parse(text: &str) -> Self {
        let compound = text.chars().next().filter(|initial| initial.is_alphabetic());
        let index = text.trim_start_matches(char::is_alphabetic).parse().expect("the generator numbers operands");
        Self { compound, index }
    }
}

/// Appends the lines of `template`, each indented, and calls `print_operand` for each placeholder. Braces that belong
/// to the assembly are written `(|` and `|)`.
pub(crate) fn fill(
    template: &str,
    out: &mut String,
    mut print_operand: impl FnMut(Placeholder, &mut String) -> Result,
) -> Result {
    for line in template.lines() {
        out.push('\t');
        let mut rest = line;
        while let Some((before, opened)) = rest.split_once('{')
            && let Some((inside, after)) = opened.split_once('}')
        {
            push_literal(before, out);
            print_operand(Placeholder::parse(inside), out)?;
            rest = after;
        }
        push_literal(rest, out);
        out.push('\n');
    }
    Ok(())
}

fn push_literal(text: &str, out: &mut String) {
    if text.contains('|') {
        out.push_str(&text.replace("(|", "{").replace("|)", "}"));
    } else {
        out.push_str(text);
    }
}

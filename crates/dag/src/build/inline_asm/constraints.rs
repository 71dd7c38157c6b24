//! Parses the constraint string of inline assembly, such as `=&r,0,*m,~{memory}`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ConstraintKind {
    Output,
    Input,
    Clobber,
    Label,
}

/// The constraint of one operand, or one clobber.
#[derive(Clone, Debug)]
pub(super) struct OperandConstraint<'a> {
    pub kind: ConstraintKind,
    /// The operand is a pointer to the value.
    pub is_indirect: bool,
    pub is_early_clobber: bool,
    /// All the operands take the same alternative, and any one code of it will do. A code is a few letters, a register
    /// in braces, or the number of the output that an input is tied to.
    pub alternatives: Vec<Vec<&'a str>>,
}

impl<'a> OperandConstraint<'a> {
    /// A constraint that has fewer alternatives than the others repeats its last.
    pub fn codes(&self, alternative: usize) -> &[&'a str] {
        &self.alternatives[alternative.min(self.alternatives.len() - 1)]
    }

    pub fn tied_to(&self, alternative: usize) -> Option<usize> {
        self.codes(alternative).iter().find_map(|code| code.parse().ok())
    }

    /// Whether any alternative ties it to this output.
    pub fn may_be_tied_to(&self, output: usize) -> bool {
        (0..self.alternatives.len()).any(|alternative| self.tied_to(alternative) == Some(output))
    }
}

/// Returns `None` if the string is malformed.
pub(super) fn parse(list: &str) -> Option<Vec<OperandConstraint<'_>>> {
    if list.is_empty() {
        return Some(Vec::new());
    }
    list.split(',').map(parse_constraint).collect()
}

fn parse_constraint(text: &str) -> Option<OperandConstraint<'_>> {
    let (kind, text) = match text.chars().next() {
        Some('=') => (ConstraintKind::Output, &text[1..]),
        Some('~') => (ConstraintKind::Clobber, &text[1..]),
        Some('!') => (ConstraintKind::Label, &text[1..]),
        _ => (ConstraintKind::Input, text),
    };
    let codes = text.trim_start_matches(['*', '&', '%']);
    let modifiers = &text[..text.len() - codes.len()];
    let alternatives: Vec<_> = codes.split('|').map(parse_codes).collect::<Option<_>>()?;
    if alternatives.iter().all(Vec::is_empty) {
        return None;
    }
    Some(OperandConstraint {
        kind,
        is_indirect: modifiers.contains('*'),
        is_early_clobber: modifiers.contains('&'),
        alternatives,
    })
}

fn parse_codes(mut rest: &str) -> Option<Vec<&str>> {
    let mut codes = Vec::new();
    while let Some(first) = rest.chars().next() {
        let code = match first {
            '{' => 0..rest.find('}')? + 1,
            // Two letters follow.
            '^' => 1..3,
            // A digit says how many letters follow.
            '@' => 2..2 + rest.get(1..2)?.parse::<usize>().ok()?,
            '0'..='9' => 0..leading_digits(rest),
            _ => 0..1,
        };
        codes.push(rest.get(code.clone())?);
        rest = &rest[code.end..];
    }
    Some(codes)
}

/// How many digits a text starts with.
pub(super) fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

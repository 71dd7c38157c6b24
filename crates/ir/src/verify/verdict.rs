//! The outcome of a type check.

/// The error is the rule that was broken.
pub(super) type Verdict = Result<(), &'static str>;

#[inline]
pub(super) fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

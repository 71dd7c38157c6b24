//! Keeps what the optimizer did to one function: its IR after each pass, and why each call was or was not inlined.

use dagr_ir::{Body, GlobalId, Module};
use dagr_optimize::InliningDecision;

use crate::error::printable;

/// The function after a pass.
pub struct Step {
    pub pass: &'static str,
    /// `None` if the pass has changed nothing.
    pub lines: Option<Vec<String>>,
}

/// What became of one call.
pub struct Inlining {
    pub decision: InliningDecision,
    pub callee: String,
    /// The line of the input that has the call, if the input is text.
    pub line: Option<usize>,
}

#[derive(Default)]
pub struct History {
    pub steps: Vec<Step>,
    pub calls: Vec<Inlining>,
}

impl History {
    pub fn add_step(&mut self, module: &Module, function: GlobalId, pass: &'static str, body: &Body) {
        let lines: Vec<_> = module.print_function(function, body).into_iter().map(|line| line.text).collect();
        let before = self.steps.iter().rev().find_map(|step| step.lines.as_ref());
        let lines = if before == Some(&lines) { None } else { Some(lines) };
        self.steps.push(Step { pass, lines });
    }

    /// A call that is not inlined is considered again by each round, and only the last answer counts.
    pub fn add_decision(&mut self, module: &Module, decision: InliningDecision) {
        let is_same_call = |earlier: &InliningDecision| (earlier.at, earlier.callee) == (decision.at, decision.callee);
        match self.calls.iter_mut().find(|call| !call.decision.is_inlined && is_same_call(&call.decision)) {
            Some(call) => call.decision = decision,
            None => {
                let callee = printable(&module.globals[decision.callee].name);
                self.calls.push(Inlining { decision, callee, line: None });
            }
        }
    }

    pub fn find_lines(&mut self, text: &[u8]) {
        let line_ends: Vec<_> = (0..text.len()).filter(|&offset| text[offset] == b'\n').collect();
        for call in &mut self.calls {
            call.line = Some(1 + line_ends.partition_point(|&end| end < call.decision.at as usize));
        }
    }
}

impl Inlining {
    pub fn describe(&self) -> String {
        let InliningDecision { is_inlined, reason, cost, .. } = self.decision;
        let place = self.line.map(|line| format!(" on line {line}")).unwrap_or_default();
        let verb = if is_inlined { "was inlined" } else { "was not inlined" };
        let figures =
            cost.map(|(cost, threshold)| format!(" (cost {cost}, threshold {threshold})")).unwrap_or_default();
        format!("@{}{place} {verb} because {reason}{figures}", self.callee)
    }
}

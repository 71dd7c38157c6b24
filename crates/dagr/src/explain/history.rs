//! Keeps what the optimizer did to one function: its IR after each pass, why each call was or was not inlined, and why
//! each loop was or was not vectorized.

use dagr_ir::{Body, GlobalId, Module};
use dagr_optimize::{InliningDecision, Vectorization, VectorizationDecision};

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

/// What became of one loop.
pub struct Loop {
    pub decision: VectorizationDecision,
    /// The line of the input that has the branch which repeats it, if the input is text.
    pub line: Option<usize>,
}

#[derive(Default)]
pub struct History {
    pub steps: Vec<Step>,
    pub calls: Vec<Inlining>,
    pub loops: Vec<Loop>,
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

    /// The loops are kept in the order of the input.
    pub fn add_loop(&mut self, decision: VectorizationDecision) {
        let position = self.loops.partition_point(|earlier| earlier.decision.at <= decision.at);
        self.loops.insert(position, Loop { decision, line: None });
    }

    pub fn find_lines(&mut self, text: &[u8]) {
        let line_ends: Vec<_> = (0..text.len()).filter(|&offset| text[offset] == b'\n').collect();
        let line_of = |at: u32| Some(1 + line_ends.partition_point(|&end| end < at as usize));
        for call in &mut self.calls {
            call.line = line_of(call.decision.at);
        }
        for this in &mut self.loops {
            this.line = line_of(this.decision.at);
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

impl Loop {
    pub fn describe(&self) -> String {
        let subject = self.line.map_or("A loop".into(), |line| format!("The loop on line {line}"));
        match self.decision.outcome {
            Err(reason) => format!("{subject} was not vectorized because {reason}"),
            Ok(Vectorization { lanes, checks, scalar_cost, vector_cost }) => {
                let checks = match checks {
                    0 => String::new(),
                    1 => ", after a check at run time".into(),
                    _ => format!(", after {checks} checks at run time"),
                };
                let figures = format!("cost {vector_cost}, in place of {}", scalar_cost * lanes);
                format!("{subject} was vectorized to do {lanes} iterations at once{checks} ({figures})")
            }
        }
    }
}

//! What the optimizer asks of the compiler that runs it, and tells it.

use dagr_dag::VectorCosts;
use dagr_ir::{Body, GlobalId, Module};

/// The compiler around the optimizer. Several threads call it at once.
pub trait Host: Sync {
    /// Whether the caller may use every feature of the processor that the callee may. It is asked only if their
    /// attributes name different ones.
    fn has_features_of(&self, caller: GlobalId, callee: GlobalId) -> bool;

    /// The widths and costs of vectors with a function's features, or `None` if the target has no vector registers.
    fn vector_target(&self, function: GlobalId) -> Option<VectorCosts>;

    /// If not, only the loops whose hints ask for it are vectorized.
    fn vectorizes_loops(&self) -> bool {
        true
    }

    /// Is told of each pass after it has had its turn on a function, even if it had no cause to run. The module is the
    /// one that is being optimized, which alone has the types and the hints that the body refers to.
    fn after_pass(&self, _module: &Module, _function: GlobalId, _pass: &'static str, _body: &Body) {}

    /// Is told of each direct call of a function that has a body, each time that the inliner considers it.
    fn on_inlining(&self, _decision: InliningDecision) {}

    /// Is told of each loop that the vectorizer considers.
    fn on_vectorization(&self, _decision: VectorizationDecision) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InliningDecision {
    pub caller: GlobalId,
    pub callee: GlobalId,
    /// The offset of the call in the input.
    pub at: u32,
    pub is_inlined: bool,
    /// It completes the sentence "It was inlined because" or "It was not inlined because".
    pub reason: &'static str,
    /// The cost and the threshold, if the cost model was asked.
    pub cost: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorizationDecision {
    pub function: GlobalId,
    /// The offset in the input of the branch that repeats the loop.
    pub at: u32,
    /// The error completes the sentence "It was not vectorized because".
    pub outcome: Result<Vectorization, &'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vectorization {
    /// How many iterations the vector loop does at once.
    pub lanes: u32,
    /// How many checks are made before it.
    pub checks: u32,
    /// Of one iteration of each loop.
    pub scalar_cost: u32,
    pub vector_cost: u32,
}

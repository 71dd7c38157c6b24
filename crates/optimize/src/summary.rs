//! What a function's callers may know of it: its body, for inlining, and the attributes that were inferred from that.

use dagr_ir::{Body, FactFlags, FunctionFlags, FunctionHints, GlobalId, MemoryEffects, Type};

use crate::analysis::survey::Survey;

pub struct Summary {
    pub body: Body,
    pub personality: Option<GlobalId>,
    /// If it can be inlined at all, what that needs. Otherwise, why not.
    pub inlining: Result<Inlinable, &'static str>,
    /// Only the very definition that will run has any.
    pub inferred: Option<Inferred>,
}

pub struct Inlinable {
    pub survey: Survey,
    pub inst_count: u32,
    /// How many instructions were copied to make it, as [`Function::inlined`](crate::function::Function::inlined)
    /// counts.
    pub inlined: u32,
    /// What the cost model makes of it when nothing is known of the arguments.
    pub cost: u32,
    /// The size of its static allocas, in bytes.
    pub stack_size: u64,
    pub has_dynamic_alloca: bool,
    /// It passes or returns a vector, which may go in other registers under other target features.
    pub passes_vectors: bool,
    /// The type of its landing pads and of what it resumes.
    pub exception_type: Option<Type>,
}

pub struct Inferred {
    pub flags: FunctionFlags,
    pub hints: FunctionHints,
    pub memory: MemoryEffects,
    pub params: Box<[FactFlags]>,
    pub result: FactFlags,
}

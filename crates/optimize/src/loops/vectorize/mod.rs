//! The loop vectorizer: puts a loop that does several iterations at once in front of an innermost loop, which stays to
//! do the rest.
//!
//! | File | Job |
//! |---|---|
//! | `legality` | Rejects most loops at a glance, and reads what their hints ask for |
//! | `accesses` | Finds how each address moves, and which accesses become one |
//! | `assumptions` | What the addresses are taken to do, if that must be checked at run time |
//! | `dependences` | Which accesses may be reordered, by how far, and after which checks |
//! | `plan` | The body of the vector loop as straight-line code, for any number of lanes |
//! | `planner`, `masks`, `reductions` | Make the plan of its instructions, its branches and its reductions |
//! | `narrowing` | Gives the plan's integers the narrowest lanes that will do |
//! | `costs` | Chooses the number of lanes |
//! | `widening` | Makes a vector loop of the plan |
//! | `skeleton` | Makes the blocks around that loop, and repairs SSA form |
//!
//! Interleaving is only a matter of more lanes than a register has, since the code generator splits a long vector.

mod accesses;
mod assumptions;
mod costs;
mod dependences;
mod legality;
mod masks;
mod narrowing;
mod plan;
mod planner;
mod reductions;
mod skeleton;
mod widening;

use std::cell::OnceCell;

use dagr_dag::VectorCosts;
use dagr_prepare::{Definitions, ScalarEvolution};

use self::accesses::Memory;
use self::costs::{Choice, CostModel};
use self::dependences::Dependences;
use self::legality::Request;
use self::plan::Plan;
use self::skeleton::Skeleton;
use super::forest::{Loop, Loops};
use super::preheaders;
use super::temperature::Temperatures;
use crate::analysis::alias::AliasAnalysis;
use crate::analysis::objects::Objects;
use crate::context::Context;
use crate::function::Function;
use crate::host::{Vectorization, VectorizationDecision};

/// The error completes the sentence "It was not vectorized because".
type Verdict<T> = Result<T, &'static str>;

/// No vector loop does more iterations at once.
const MAX_LANES: u32 = 64;

/// All that is needed to vectorize one loop.
struct Vectorizable {
    skeleton: Skeleton,
    memory: Memory,
    dependences: Dependences,
    plan: Plan,
    choice: Choice,
}

/// Looks at the loops of one function. What that takes is found out when the first loop gets far enough to need it.
struct Analyzer<'a> {
    cx: Context<'a>,
    function: &'a Function,
    loops: &'a Loops,
    target: OnceCell<Option<VectorCosts>>,
    definitions: OnceCell<Definitions>,
    objects: OnceCell<Objects>,
    use_counts: OnceCell<Vec<u32>>,
    temperatures: OnceCell<Temperatures>,
}

pub fn run(cx: Context, function: &mut Function) -> bool {
    let Some(loops) = preheaders::insert(function) else { return false };
    let analyzer = Analyzer {
        cx,
        function,
        loops: &loops,
        target: OnceCell::new(),
        definitions: OnceCell::new(),
        objects: OnceCell::new(),
        use_counts: OnceCell::new(),
        temperatures: OnceCell::new(),
    };
    let mut accepted = Vec::new();
    for this in loops.inner_first(&function.cfg) {
        let verdict = analyzer.analyze(this);
        report(cx, function, this, &verdict);
        accepted.extend(verdict);
    }
    if accepted.is_empty() {
        return false;
    }
    skeleton::build_all(cx, function, &accepted);
    true
}

impl Analyzer<'_> {
    fn analyze(&self, this: Loop) -> Verdict<Vectorizable> {
        let Self { cx, function, loops, .. } = *self;
        let body = &function.body;
        let request = legality::screen(cx, body, this)?;
        let target = self.target.get_or_init(|| cx.host.vector_target(cx.id));
        let target = target.ok_or("the target has no vector registers")?;

        let definitions = self.definitions.get_or_init(|| loops.definitions(function));
        let scev = &ScalarEvolution::new(body, definitions, this, cx.layout()).ok_or(legality::IRREGULAR)?;
        let count = scev.backedge_count().ok_or("the number of its iterations is not known when it starts")?;
        let memory = Memory::of(cx, scev)?;
        let scalar_plan = planner::plan(scev, &memory)?;
        let objects = self.objects.get_or_init(|| Objects::of(cx.parameters(), function));
        let dependences = Dependences::of(&memory, AliasAnalysis { cx, body, objects })?;

        let plan = narrowing::narrow(scev, &scalar_plan);
        let use_counts = self.use_counts.get_or_init(|| {
            let mut counts = Vec::new();
            function.count_uses(&mut counts);
            counts
        });
        let skeleton = Skeleton::of(scev, count, use_counts)?;
        let model = CostModel { target, scev, memory: &memory, dependences: &dependences, skeleton: &skeleton };
        let choice = model.choose(&scalar_plan, &plan, request, self.reason_not_to_grow(this, request))?;
        Ok(Vectorizable { skeleton, memory, dependences, plan, choice })
    }

    /// Why a loop may only be replaced by a vector loop, and not be given one beside it.
    fn reason_not_to_grow(&self, this: Loop, request: Request) -> Option<&'static str> {
        let temperatures = || self.temperatures.get_or_init(|| Temperatures::of(self.cx, self.function, self.loops));
        if request.is_forced || temperatures().may_grow(this) {
            None
        } else if self.cx.prefers_size() {
            Some("it would grow, and the function is optimized for size")
        } else {
            Some("it would grow, and is rarely run")
        }
    }
}

fn report(cx: Context, function: &Function, this: Loop, verdict: &Verdict<Vectorizable>) {
    let body = &function.body;
    let branch = body.terminator(this.block(this.latches()[0]));
    let at = body.debug.input_offset(body[branch].at).unwrap_or(0);
    let outcome = match verdict {
        Ok(Vectorizable { memory, dependences, choice, .. }) => Ok(Vectorization {
            lanes: choice.lanes,
            checks: (memory.assumptions.len() + dependences.checks.len()) as u32,
            scalar_cost: choice.scalar_cost,
            vector_cost: choice.vector_cost,
        }),
        Err(reason) => Err(*reason),
    };
    cx.host.on_vectorization(VectorizationDecision { function: cx.id, at, outcome });
}

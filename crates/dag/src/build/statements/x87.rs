//! Operands on the x87's stack, which is empty between operations: inputs are pushed just before the statement, and
//! all that it leaves is popped just after.

use dagr_ir::{Result, Type, fail};

use crate::build::Pass;
use crate::legalize::types::{Values, simple};
use crate::{Part, PartPlace, Parts, Ty, Value};

const DEPTH: usize = 8;

/// The stack around one statement. Operands are given by their numbers, from the top down.
#[derive(Default)]
pub(super) struct Stack {
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    /// How many inputs are still there afterwards, below the outputs.
    left: usize,
}

/// Each operand that is on the stack, with its depth if its constraint gives one.
pub(super) type Depths = Vec<(Option<u8>, usize)>;

impl Stack {
    /// `clobbered` has a bit for each depth. `at` is for errors.
    pub fn new(mut inputs: Depths, mut outputs: Depths, clobbered: u8, at: u32) -> Result<Self> {
        for list in [&mut inputs, &mut outputs] {
            list.sort_by_key(|it| it.0.unwrap_or(u8::MAX));
            if list.len() > DEPTH || (0..).zip(&*list).any(|(depth, it)| it.0.is_some_and(|own| own != depth)) {
                fail!(at, "in this assembly, the operands are not at the top of the x87's stack");
            }
        }
        // The statement pops the inputs whose places it overwrites.
        let is_popped = |input: &&(Option<u8>, usize)| {
            input.0.is_some_and(|depth| usize::from(depth) < outputs.len() || clobbered >> depth & 1 != 0)
        };
        let popped = inputs.iter().take_while(is_popped).count();
        if inputs.iter().filter(is_popped).count() != popped {
            fail!(at, "in this assembly, an input on the x87's stack is popped, but one above it is not");
        }
        let numbers = |list: &Depths| list.iter().map(|it| it.1).collect();
        Ok(Self { inputs: numbers(&inputs), outputs: numbers(&outputs), left: inputs.len() - popped })
    }
}

/// A float as it would be returned on the stack. A `long double` is two words. They have no values yet.
fn as_parts(ty: Type) -> impl Iterator<Item = Part> {
    let (part, count) = simple(ty).map_or((Ty::I64, 2), |part| (part, 1));
    (0..count).map(move |index| Part { source: ty, index, place: PartPlace::Aside(0), ..Part::new(Value::ENTRY, part) })
}

impl Pass<'_> {
    /// The first ends up at the top.
    pub(super) fn push_floats(&mut self, floats: &[(Type, Values)]) {
        let mut parts = Parts::new();
        for (ty, values) in floats {
            parts.extend(as_parts(*ty).zip(values).map(|(part, &value)| Part { value, ..part }));
        }
        self.graph.target.put_aside(&mut self.graph, &parts);
    }

    /// Empties the stack, and gives the outputs, which have these types.
    pub(super) fn pop_floats(&mut self, stack: &Stack, types: &[Type]) -> Vec<Values> {
        // Popping what is left as a `long double` raises no exception.
        let all = types.iter().copied().chain(std::iter::repeat_n(Type::X86_FP80, stack.left));
        let mut parts: Parts = all.flat_map(as_parts).collect();
        self.graph.target.take_aside(&mut self.graph, &mut parts);
        let mut values = parts.iter().map(|part| part.value);
        types.iter().map(|&ty| values.by_ref().take(as_parts(ty).count()).collect()).collect()
    }
}

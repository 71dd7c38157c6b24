//! Operands of inline assembly on a stack of float registers, which is what the x87 has. That stack is empty between
//! operations: inputs are pushed just before the assembly, and all that it leaves is popped just after.

use dagr_ir::{Result, Type, fail};

use crate::build::builder::FunctionBuilder;
use crate::legalize::types::float_type;
use crate::{Part, PartPlace, Parts, Ty, Value, Values};

const STACK_DEPTH: usize = 8;

/// An operand on the stack, by its index, with its depth if its constraint gives one.
#[derive(Clone, Copy)]
pub(super) struct StackOperand {
    pub index: usize,
    pub depth: Option<u8>,
}

/// The stack around one piece of assembly. Operands are given by their indices, from the top down.
#[derive(Default)]
pub(super) struct FloatStack {
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    /// How many inputs are still there afterwards, below the outputs.
    unpopped_inputs: usize,
}

impl FloatStack {
    /// `clobbered` has a bit for each depth. `at` is for errors.
    pub fn new(mut inputs: Vec<StackOperand>, mut outputs: Vec<StackOperand>, clobbered: u8, at: u32) -> Result<Self> {
        for operands in [&mut inputs, &mut outputs] {
            operands.sort_by_key(|operand| operand.depth.unwrap_or(u8::MAX));
            let has_gap =
                || (0..).zip(&*operands).any(|(depth, operand)| operand.depth.is_some_and(|own| own != depth));
            if operands.len() > STACK_DEPTH || has_gap() {
                fail!(at, "in this assembly, the operands are not at the top of the x87's stack");
            }
        }
        // The assembly pops the inputs whose places it overwrites.
        let is_overwritten = |depth: u8| usize::from(depth) < outputs.len() || clobbered & (1 << depth) != 0;
        let is_popped = |input: &StackOperand| input.depth.is_some_and(is_overwritten);
        let popped = inputs.iter().take_while(|input| is_popped(input)).count();
        if inputs[popped..].iter().any(is_popped) {
            fail!(at, "in this assembly, an input on the x87's stack is popped, but one above it is not");
        }
        let indices = |operands: &[StackOperand]| operands.iter().map(|operand| operand.index).collect();
        Ok(Self { inputs: indices(&inputs), outputs: indices(&outputs), unpopped_inputs: inputs.len() - popped })
    }

    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty() && self.outputs.is_empty()
    }
}

/// The parts in which a float would be returned on the stack, without their values. A `long double` is two words.
fn empty_parts(ty: Type) -> impl Iterator<Item = Part> {
    let (part, count) = float_type(ty).map_or((Ty::I64, 2), |part| (part, 1));
    (0..count).map(move |index| Part {
        source: ty,
        lane_bits: ty.bits(),
        index,
        place: PartPlace::Custom(0),
        ..Part::new(Value::ENTRY, part)
    })
}

impl FunctionBuilder<'_> {
    /// The first ends up at the top.
    pub(super) fn push_floats(&mut self, floats: &[(Type, Values)]) {
        let mut parts = Parts::new();
        for (ty, values) in floats {
            parts.extend(empty_parts(*ty).zip(values).map(|(part, &value)| Part { value, ..part }));
        }
        self.graph.target.isa.copy_to_custom_places(&mut self.graph, &parts);
    }

    /// Empties the stack, and returns the outputs, which have these types.
    pub(super) fn pop_floats(&mut self, stack: &FloatStack, types: &[Type]) -> Vec<Values> {
        // Popping what is left as a `long double` raises no exception.
        let all_types = types.iter().copied().chain(std::iter::repeat_n(Type::X86_FP80, stack.unpopped_inputs));
        let mut parts: Parts = all_types.flat_map(empty_parts).collect();
        self.graph.target.isa.copy_from_custom_places(&mut self.graph, &mut parts);
        let mut values = parts.iter().map(|part| part.value);
        types.iter().map(|&ty| values.by_ref().take(empty_parts(ty).count()).collect()).collect()
    }
}

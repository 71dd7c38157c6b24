//! Carries out the plan for inline assembly: moves the inputs to their places, makes the node, and reads the outputs.

use dagr_ir::{self as ir, Access, Align, Result};
use dagr_machine::{Constraint, SlotKind};

use super::constraints::ConstraintKind;
use super::float_stack::{FloatStack, StackOperand};
use super::operands::{Operand, Source};
use super::plan::{Place, Plan};
use super::registers::Assignment;
use super::text::OperandLayout;
use crate::build::builder::FunctionBuilder;
use crate::{Op, Value, Values};

pub(super) struct Lowering<'a> {
    pub operands: &'a [Operand<'a>],
    pub plan: Plan,
    pub assignment: Assignment,
    pub template: &'a str,
    pub is_intel: bool,
}

impl Lowering<'_> {
    pub fn run(mut self, builder: &mut FunctionBuilder, inst: ir::Value, is_terminator: bool) -> Result<()> {
        let stack = FloatStack::new(
            self.stack_operands(ConstraintKind::Input),
            self.stack_operands(ConstraintKind::Output),
            self.plan.clobbers.float_stack,
            builder.graph.origin,
        )?;
        let temporaries = self.make_temporaries(builder);
        let inputs = self.lower_inputs(builder, &temporaries)?;
        let layout = OperandLayout::new(builder, self.operands, &self.plan, &self.assignment, &stack);
        if layout.machine_operands.len() > u8::MAX.into() {
            return Err(builder.unsupported("inline assembly with this many operands"));
        }
        let text = layout.make_text(builder, self.template, self.is_intel)?;
        self.claim_registers(builder);
        self.push_stack_inputs(builder, &stack)?;
        let glue = builder.graph.inline_asm(text, layout.machine_operands, self.plan.clobbers.registers, &inputs);
        let results = self.result_registers(builder, glue);

        let node_count = builder.graph.nodes.len();
        let parts = self.lower_outputs(builder, &results, &stack, &temporaries)?;
        if is_terminator {
            let has_nodes_after = builder.graph.nodes[node_count..].iter().any(|node| node.op != Op::UNDEFINED);
            // Only the jumps to labels can be led through the last lines of the assembly. Unwinding cannot.
            let is_invoke = matches!(builder.body[inst].op, ir::Op::Invoke(_));
            let needs_last_lines =
                !self.plan.saved_registers.is_empty() || self.operands.iter().any(Operand::is_used_result);
            if has_nodes_after || self.has_result_in_fixed_register() || (is_invoke && needs_last_lines) {
                return Err(builder.unsupported("an output of this kind from assembly that may jump"));
            }
        }
        builder.define(inst, &parts);
        Ok(())
    }

    /// Each operand, with its index and its place.
    fn placed_operands(&self) -> impl Iterator<Item = (usize, &Operand<'_>, Place)> {
        self.operands.iter().enumerate().map(|(index, operand)| (index, operand, self.plan.places[index]))
    }

    fn stack_operands(&self, kind: ConstraintKind) -> Vec<StackOperand> {
        let mut found = Vec::new();
        for (index, operand, place) in self.placed_operands() {
            if let Place::FloatStack(depth) = place
                && operand.constraint.kind == kind
            {
                found.push(StackOperand { index, depth });
            }
        }
        found
    }

    /// Gives a stack slot to each value that is to be in memory, and returns each operand's slot if it has one.
    fn make_temporaries(&mut self, builder: &mut FunctionBuilder) -> Vec<Option<Value>> {
        let mut temporaries = vec![None; self.operands.len()];
        for (index, place) in self.plan.places.iter_mut().enumerate() {
            if let Place::Memory { base: address @ None, .. } | Place::InFrame { slot: address @ None, .. } = place {
                let layout = builder.module.types.layout(self.operands[index].ty);
                let (size, align) = layout.map_or((0, 1), |layout| (layout.size, layout.align));
                *address = Some(builder.graph.new_slot(SlotKind::Local, size, Align::of(align.into())));
                temporaries[index] = *address;
            }
        }
        temporaries
    }

    /// Stores the inputs that go to memory, and returns the contents of the input registers.
    fn lower_inputs(&self, builder: &mut FunctionBuilder, temporaries: &[Option<Value>]) -> Result<Values> {
        let mut by_request = vec![Values::new(); self.plan.requests.len()];
        for (index, operand, place) in self.placed_operands() {
            if let Place::Memory { request, base: Some(base), .. } = place {
                by_request[request] = smallvec::smallvec![base];
            }
            if !operand.is_input() {
                continue;
            }
            if let Place::Registers(request) | Place::Special { request: Some(request), .. } = place {
                let parts = input_parts(builder, operand)?;
                let ty = self.plan.requests[request].input.expect("it is an input's");
                by_request[request] =
                    builder.copy_to_registers(operand.ty, &parts, ty, self.plan.requests[request].count)?;
                continue;
            }
            let destination = match place {
                Place::TiedMemory(output) => match self.operands[output].source {
                    Source::Pointer(address) => Some(address),
                    _ => temporaries[output],
                },
                _ => temporaries[index],
            };
            let Some(destination) = destination else { continue };
            let is_there_already = matches!(operand.source, Source::Pointer(address) if address == destination);
            if !is_there_already {
                let parts = input_parts(builder, operand)?;
                builder.store_parts(operand.ty, &parts, destination, Access::default())?;
            }
        }
        Ok(by_request.into_iter().flatten().collect())
    }

    fn push_stack_inputs(&self, builder: &mut FunctionBuilder, stack: &FloatStack) -> Result<()> {
        if stack.inputs.is_empty() {
            return Ok(());
        }
        let mut floats = Vec::new();
        for &index in &stack.inputs {
            let operand = &self.operands[index];
            floats.push((operand.ty, input_parts(builder, operand)?));
        }
        builder.push_floats(&floats);
        Ok(())
    }

    /// Tells the frame what it cannot use, and what it must save.
    fn claim_registers(&self, builder: &mut FunctionBuilder) {
        let frame = &mut builder.graph.function.frame;
        frame.claimed |= self.plan.clobbers.registers;
        for constraint in self.assignment.iter().flatten() {
            if let Constraint::Fixed(register) = *constraint {
                frame.claimed.insert(register);
            }
        }
        let clobbers_link_register = self.plan.clobbers.specials.iter().any(|(bank, numbers)| bank.link & numbers != 0);
        frame.makes_calls |= clobbers_link_register;
    }

    /// For each request, the nodes of the registers that it defines.
    fn result_registers(&self, builder: &mut FunctionBuilder, glue: Value) -> Vec<Values> {
        let mut results = Vec::new();
        for request in &self.plan.requests {
            results.push(match request.output {
                Some(ty) => (0..request.count).map(|_| builder.graph.result(glue, ty, Default::default())).collect(),
                None => Values::new(),
            });
        }
        results
    }

    /// Stores the indirect outputs, and returns the scalar parts of the others.
    fn lower_outputs(
        &self,
        builder: &mut FunctionBuilder,
        results: &[Values],
        stack: &FloatStack,
        temporaries: &[Option<Value>],
    ) -> Result<Values> {
        let stack_types: Vec<_> = stack.outputs.iter().map(|&index| self.operands[index].ty).collect();
        let popped = if stack.is_empty() { Vec::new() } else { builder.pop_floats(stack, &stack_types) };
        let mut result_parts = Values::new();
        for (index, operand, place) in self.placed_operands() {
            if !operand.is_output() {
                continue;
            }
            let parts = match place {
                _ if !operand.is_used => {
                    builder.scalar_part_types(operand.ty)?.into_iter().map(|ty| builder.graph.undefined(ty)).collect()
                }
                Place::Registers(request)
                | Place::Special { request: Some(request), .. }
                | Place::Condition { request, .. } => {
                    builder.copy_from_registers(operand.ty, &results[self.plan.final_request(request)])?
                }
                Place::FloatStack(Some(depth)) => popped[usize::from(depth)].clone(),
                _ => match temporaries[index] {
                    Some(address) => builder.load_parts(operand.ty, address, Access::default())?,
                    // The assembly has written the output's own memory.
                    None => continue,
                },
            };
            if operand.is_used && operand.is_in_stack_pointer() {
                builder.abi.seen_stack_pointer = parts.first().copied();
            }
            match operand.source {
                Source::Pointer(address) => builder.store_parts(operand.ty, &parts, address, Access::default())?,
                _ => result_parts.extend(parts),
            }
        }
        Ok(result_parts)
    }

    /// Whether an output has to be moved once the assembly is over.
    fn has_result_in_fixed_register(&self) -> bool {
        self.placed_operands().any(|(_, operand, place)| match place {
            Place::Registers(request) if operand.is_used_result() => {
                matches!(self.assignment[self.plan.final_request(request)][0], Constraint::Fixed(_))
            }
            _ => false,
        })
    }
}

fn input_parts(builder: &mut FunctionBuilder, operand: &Operand) -> Result<Values> {
    match operand.source {
        Source::Value(value) => builder.scalar_parts(value),
        Source::Pointer(address) => builder.load_parts(operand.ty, address, Access::default()),
        Source::Result | Source::Label(_) => unreachable!("it is no input"),
    }
}

//! Inline assembly. It is built in four steps:
//!
//! 1. [`constraints`] parses the list of constraints, and [`operands`] pairs each with its operand.
//! 2. [`planner`] chooses a register, memory or an immediate for each operand, and [`registers`] checks that they fit.
//!    Both are repeated for each alternative of the constraints until one succeeds.
//! 3. [`template`] and [`text`] put the operands into the assembly's text.
//! 4. [`lower`] moves the inputs to their places, makes the node, and reads the outputs.

mod constraints;
mod float_stack;
mod lower;
mod operands;
mod plan;
mod planner;
mod register_values;
mod registers;
mod template;
mod text;

use dagr_ir::{self as ir, Call, Result, fail};
use dagr_machine::{Constraint, Frame};

use self::constraints::{ConstraintKind, OperandConstraint};
use self::lower::Lowering;
use self::operands::Operand;
use self::plan::{Clobbers, OutputCopy, Place, Plan};
use self::planner::Planner;
use self::registers::{Allowed, Assignment, Conflict, RegisterPool, Request};
use super::builder::FunctionBuilder;
use crate::{Constrained, Ty};

/// More than the stack's own alignment on any target.
const OVERALIGNED: u32 = 1 << 10;

/// For the name of a register variable, or a constraint.
pub(super) fn names_stack_pointer(name: &str) -> bool {
    matches!(name.trim_matches(['{', '}']), "rsp" | "sp")
}

impl FunctionBuilder<'_> {
    /// No instruction can be put after assembly that `is_terminator`.
    pub(super) fn visit_inline_asm(
        &mut self,
        inst: ir::Value,
        assembly: ir::Assembly,
        call: Call,
        is_terminator: bool,
    ) -> Result<()> {
        let body = self.body;
        let as_text = |span: ir::Span| str::from_utf8(&body.bytes[span.range()]);
        let (Ok(list), Ok(template)) = (as_text(assembly.constraints), as_text(assembly.template)) else {
            return Err(self.unsupported("inline assembly that is not UTF-8"));
        };
        let Some(constraints) = constraints::parse(list) else {
            fail!(self.graph.origin, "the constraints `{list}` are malformed")
        };
        self.graph.function.frame.makes_calls |= assembly.uses_stack;
        let operands = self.asm_operands(inst, call, &constraints)?;
        let clobbers = self.asm_clobbers(&constraints)?;
        let (plan, assignment) = self.find_plan(&operands, &clobbers, is_terminator)?;
        Lowering { operands: &operands, plan, assignment, template, is_intel: assembly.is_intel }.run(
            self,
            inst,
            is_terminator,
        )
    }

    fn asm_clobbers(&mut self, constraints: &[OperandConstraint]) -> Result<Clobbers> {
        let mut clobbers = Clobbers::default();
        let listed = constraints.iter().filter(|constraint| constraint.kind == ConstraintKind::Clobber);
        for code in listed.flat_map(|constraint| constraint.codes(0)) {
            match self.graph.target.isa.constraint(code, Ty::VOID) {
                Some(Constrained::Register(register)) => clobbers.registers.insert(register),
                Some(Constrained::Special(bank, numbers)) => clobbers.specials.push((bank, numbers)),
                Some(Constrained::Stack(Some(depth))) => clobbers.float_stack |= 1 << depth,
                Some(Constrained::SavedFlags) => self.graph.function.frame.saves_flags = true,
                Some(Constrained::Unused) => {}
                // Some front ends give every target the clobbers that x86 always has.
                _ if matches!(*code, "{dirflag}" | "{fpsr}" | "{flags}") => {}
                _ => return Err(self.unsupported(format_args!("the clobber `{code}`"))),
            }
        }
        Ok(clobbers)
    }

    /// Takes the first alternative that can be satisfied, and tries them all again with memory if none can. The error
    /// is that of the first attempt.
    fn find_plan(
        &mut self,
        operands: &[Operand],
        clobbers: &Clobbers,
        is_terminator: bool,
    ) -> Result<(Plan, Assignment)> {
        let alternatives = operands.iter().map(|operand| operand.constraint.alternatives.len()).max().unwrap_or(1);
        let mut first_error = None;
        for prefers_memory in [false, true] {
            for alternative in 0..alternatives {
                let plan = Plan { clobbers: clobbers.clone(), ..Plan::default() };
                let plan = Planner { builder: self, operands, alternative, prefers_memory, is_terminator, plan }.run();
                match plan.and_then(|plan| self.assign_registers(plan, operands, is_terminator)) {
                    Ok(found) => return Ok(found),
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
        }
        Err(first_error.expect("there is at least one alternative"))
    }

    fn assign_registers(
        &self,
        mut plan: Plan,
        operands: &[Operand],
        is_terminator: bool,
    ) -> Result<(Plan, Assignment)> {
        let isa = self.graph.facts.isa;
        let worst_frame = Frame { is_dynamic: true, forced_align: Some(OVERALIGNED), ..Frame::default() };
        let pool = RegisterPool {
            isa,
            unavailable: plan.clobbers.registers | self.graph.target.abi.reserved_registers(&self.graph.function.frame),
            maybe_reserved: self.graph.target.abi.reserved_registers(&worst_frame),
        };
        let mut assigned = pool.assign(&mut plan.requests);
        if is_terminator && let Ok(assignment) = &assigned {
            self.copy_fixed_outputs(&mut plan, operands, assignment);
            assigned = pool.assign(&mut plan.requests);
        }
        // Conflicts are refusals and not errors, since LLVM lets the last of two operands have the register, and keeps
        // fewer registers for itself.
        match assigned {
            Ok(assignment) => Ok((plan, assignment)),
            Err(Conflict::SameRegister(register)) => {
                let name = isa.register_names[usize::from(register.0)];
                Err(self.unsupported(format_args!("assembly with two operands in {name}")))
            }
            Err(Conflict::OutOfRegisters) => Err(self.unsupported("assembly that needs more registers than are free")),
        }
    }

    /// The allocator cannot move a terminator's result out of a fixed register, so the assembly does that itself.
    fn copy_fixed_outputs(&self, plan: &mut Plan, operands: &[Operand], assignment: &Assignment) {
        let any_register = Allowed::Class(self.graph.facts.general_bank.class);
        for (operand, &place) in operands.iter().zip(&plan.places) {
            if let Place::Registers(request) = place
                && operand.is_used_result()
                && let [Constraint::Fixed(_)] = assignment[request][..]
                && let Some(ty) = plan.requests[request].output
                && ty.is_int()
            {
                plan.output_copies.push(OutputCopy { from: request, to: plan.requests.len() });
                plan.requests.push(Request::output(any_register, ty, false));
            }
        }
    }
}

//! Inline assembly: matches the constraints with the operands, and finds a plan that satisfies them all.

mod lower;
mod places;
mod registers;
mod x87;

use dagr_ir::{self as ir, Call, Result, Type, fail};
use dagr_machine::{Constraint, Frame, RegSet};

use self::places::{Place, Plan, Planner};
use self::registers::{Allowed, Assignment, Conflict, Request, Supply};
use super::Pass;
use super::constraints::{self, Entry, Kind};
use crate::{Constrained, SpecialBank, Ty, Value};

#[derive(Clone, Copy)]
enum Source {
    /// An output that is a member of the call's result.
    Result,
    Value(ir::Value),
    /// The address of an indirect input or output.
    Pointer(Value),
    /// An edge of the block.
    Label(u32),
}

/// What a template refers to by a number.
#[derive(Clone, Copy)]
struct Operand<'a> {
    entry: &'a Entry<'a>,
    source: Source,
    /// For an indirect one, that of the memory.
    ty: Type,
    /// False for an output that is known to have no uses.
    is_used: bool,
}

impl Operand<'_> {
    fn is_result(&self) -> bool {
        matches!(self.source, Source::Result)
    }
}

#[derive(Clone, Default)]
struct Clobbers {
    registers: RegSet,
    /// Each with a mask of numbers. A plan adds those that its operands take.
    specials: Vec<(&'static SpecialBank, u32)>,
    /// A bit for each depth of the x87's stack.
    stack: u8,
}

impl Pass<'_> {
    /// One that ends its block can have nothing done after it.
    pub(super) fn statement(
        &mut self,
        value: ir::Value,
        assembly: ir::Assembly,
        call: Call,
        is_last: bool,
    ) -> Result<()> {
        let body = self.body;
        let [Ok(list), Ok(text)] =
            [assembly.constraints, assembly.template].map(|span| str::from_utf8(&body.bytes[span.range()]))
        else {
            return Err(self.unsupported("inline assembly that is not UTF-8"));
        };
        let Some(entries) = constraints::parse(list) else {
            fail!(self.graph.origin, "the constraints `{list}` are malformed")
        };
        self.graph.function.frame.makes_calls |= assembly.uses_stack;
        let operands = self.assembly_operands(value, call, &entries)?;
        let clobbers = self.clobbers(&entries)?;
        let (plan, assignment) = self.find_plan(&operands, &clobbers, is_last)?;
        let lowering = lower::Lowering { operands: &operands, plan, assignment, text, is_intel: assembly.is_intel };
        lowering.run(self, value, is_last)
    }

    fn assembly_operands<'e>(
        &mut self,
        value: ir::Value,
        call: Call,
        entries: &'e [Entry<'e>],
    ) -> Result<Vec<Operand<'e>>> {
        let body = self.body;
        let at = self.graph.origin;
        let mismatch = || ir::Error::new(at, "the constraints of this assembly do not match its operands");
        let is_result = |entry: &&Entry| entry.kind == Kind::Output && !entry.is_indirect;
        let result_count = entries.iter().filter(is_result).count();
        let mut results = self.result_types(body[value].ty, result_count).ok_or_else(mismatch)?.into_iter().enumerate();
        let used = self.used_results(value, result_count);
        let mut args = body.operands_of(value).iter().copied().zip(&body.attributes[call.args.range()]).peekable();
        let mut labels = 0..0;
        if let ir::Op::CallBranch(_) = body[value].op {
            labels = 1..body.edges_of(self.cfg.order[self.graph.block.as_u32() as usize]).len() as u32;
        }
        let mut operands = Vec::new();
        for entry in entries.iter().filter(|entry| entry.kind != Kind::Clobber) {
            // LLVM 14 passes each label as an operand.
            let is_old_label = !labels.is_empty()
                && entry.kind == Kind::Input
                && args.len() == labels.len()
                && args.next_if(|arg| matches!(body[arg.0].op, ir::Op::BlockAddress(_))).is_some();
            let mut is_used = true;
            let (source, ty) = if is_old_label || entry.kind == Kind::Label {
                (Source::Label(labels.next().ok_or_else(mismatch)?), Type::VOID)
            } else if entry.is_indirect {
                let (pointer, attributes) = args.next().ok_or_else(mismatch)?;
                if !body[pointer].ty.is_pointer() || body[pointer].ty.is_vector() {
                    return Err(mismatch());
                }
                (Source::Pointer(self.single(pointer)?), self.as_register_type(attributes.pointee))
            } else if entry.kind == Kind::Output {
                let (index, ty) = results.next().expect("they have been counted");
                is_used = used[index] || operands_tied_to(entries, operands.len());
                (Source::Result, ty)
            } else {
                let arg = args.next().ok_or_else(mismatch)?.0;
                (Source::Value(arg), body[arg].ty)
            };
            operands.push(Operand { entry, source, ty, is_used });
        }
        if args.next().is_some() { Err(mismatch()) } else { Ok(operands) }
    }

    /// Several outputs are the fields of a struct.
    fn result_types(&self, ty: Type, count: usize) -> Option<Vec<Type>> {
        let types = &self.module.types;
        match count {
            0 | 1 if (ty == Type::VOID) == (count == 0) => Some(vec![ty; count]),
            2.. if types.member_count(ty)? == count as u64 => {
                (0..count as u64).map(|index| Some(types.member(ty, index)?.0)).collect()
            }
            _ => None,
        }
    }

    /// Which outputs may have uses. Front ends extract those that they want straight after the call.
    fn used_results(&self, value: ir::Value, count: usize) -> Vec<bool> {
        let body = self.body;
        let mut used = vec![false; count];
        let mut unseen = self.uses(value);
        for &later in self.rest.iter().take(4 * count) {
            if let (ir::Op::ExtractValue, &[whole, index, ..]) = (body[later].op, body.operands_of(later))
                && whole == value
                && count > 1
                && let Some(flag) = body.as_int(index).and_then(|index| used.get_mut(index as usize))
                && self.uses(later) > 0
            {
                *flag = true;
                unseen = unseen.saturating_sub(1);
            }
        }
        if unseen > 0 { vec![true; count] } else { used }
    }

    /// An aggregate in memory that has the size of an integer goes to registers as that.
    fn as_register_type(&self, ty: Type) -> Type {
        match self.module.types.layout(ty) {
            Some(layout) if ty.is_compound() && layout.size <= 16 && layout.size.is_power_of_two() => {
                Type::int(8 * layout.size as u32)
            }
            _ => ty,
        }
    }

    fn clobbers(&mut self, entries: &[Entry]) -> Result<Clobbers> {
        let mut clobbers = Clobbers::default();
        for code in entries.iter().filter(|entry| entry.kind == Kind::Clobber).flat_map(|entry| entry.codes(0)) {
            match self.graph.target.constraint(code, Ty::VOID) {
                Some(Constrained::Register(register)) => clobbers.registers.insert(register),
                Some(Constrained::Special(bank, numbers)) => clobbers.specials.push((bank, numbers)),
                Some(Constrained::Stack(Some(depth))) => clobbers.stack |= 1 << depth,
                Some(Constrained::SavedFlags) => self.graph.function.frame.saves_flags = true,
                Some(Constrained::Unused) => {}
                _ => return Err(self.unsupported(format_args!("the clobber `{code}`"))),
            }
        }
        Ok(clobbers)
    }

    /// Takes the first alternative that can be satisfied. The error is that of the first.
    fn find_plan(&mut self, operands: &[Operand], clobbers: &Clobbers, is_last: bool) -> Result<(Plan, Assignment)> {
        let alternatives = operands.iter().map(|it| it.entry.alternatives.len()).max().unwrap_or(1);
        let mut first_error = None;
        for prefers_memory in [false, true] {
            for alternative in 0..alternatives {
                let plan = Plan { clobbers: clobbers.clone(), ..Plan::default() };
                let planned = Planner { pass: self, operands, alternative, prefers_memory, is_last, plan }.run();
                match planned.and_then(|plan| self.assign_registers(plan, operands, is_last)) {
                    Ok(found) => return Ok(found),
                    Err(error) => _ = first_error.get_or_insert(error),
                }
            }
        }
        Err(first_error.expect("there is at least one alternative"))
    }

    fn assign_registers(&self, mut plan: Plan, operands: &[Operand], is_last: bool) -> Result<(Plan, Assignment)> {
        let (target, isa) = (self.graph.target, self.graph.facts.isa);
        let awkward_frame = Frame { is_dynamic: true, forced_align: Some(1 << 10), ..Frame::default() };
        let supply = Supply {
            isa,
            barred: plan.clobbers.registers | target.reserved(&self.graph.function.frame),
            doubtful: target.reserved(&awkward_frame),
        };
        let mut assigned = supply.assign(&mut plan.requests);
        if is_last && let Ok(assignment) = &assigned {
            self.copy_fixed_outputs(&mut plan, operands, assignment);
            assigned = supply.assign(&mut plan.requests);
        }
        // LLVM lets the last of two operands have the register, and keeps fewer registers for itself.
        match assigned {
            Ok(assignment) => Ok((plan, assignment)),
            Err(Conflict::Named(register)) => {
                let name = isa.register_names[usize::from(register.0)];
                Err(self.unsupported(format_args!("assembly with two operands in {name}")))
            }
            Err(Conflict::TooFew) => Err(self.unsupported("assembly that needs more registers than are free")),
        }
    }

    /// The allocator cannot move a result of a terminator out of a fixed register, so the statement does that itself.
    fn copy_fixed_outputs(&self, plan: &mut Plan, operands: &[Operand], assignment: &Assignment) {
        for (operand, &place) in operands.iter().zip(&plan.places) {
            if let Place::Registers(request) = place
                && operand.is_result()
                && operand.is_used
                && let [Constraint::Fixed(_)] = assignment[request][..]
                && let Some(carrier) = plan.requests[request].output
                && carrier.is_int()
            {
                plan.copies.push((request, plan.requests.len()));
                plan.requests.push(Request::output(
                    Allowed::Class(self.graph.facts.general_bank.class),
                    carrier,
                    false,
                ));
            }
        }
    }
}

fn operands_tied_to(entries: &[Entry], output: usize) -> bool {
    entries.iter().any(|entry| (0..entry.alternatives.len()).any(|it| entry.tied_to(it) == Some(output)))
}

//! Pairs each constraint of inline assembly with its operand: an argument of the call, a member of its result, or a
//! label.

use cranelift_entity::EntityRef;
use dagr_ir::{self as ir, Call, Result, Type};

use super::constraints::{ConstraintKind, OperandConstraint};
use crate::Value;
use crate::build::builder::FunctionBuilder;

/// How many instructions are searched, for each output, for those that extract the outputs.
const LOOKAHEAD_PER_OUTPUT: usize = 4;
/// The largest aggregate that goes to registers as an integer.
const MAX_REGISTER_AGGREGATE_BYTES: u64 = 16;

#[derive(Clone, Copy)]
pub(super) enum Source {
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
pub(super) struct Operand<'a> {
    pub constraint: &'a OperandConstraint<'a>,
    pub source: Source,
    /// For an indirect operand, the type of the memory.
    pub ty: Type,
    /// False for an output that is known to have no uses.
    pub is_used: bool,
}

impl Operand<'_> {
    pub fn is_input(&self) -> bool {
        self.constraint.kind == ConstraintKind::Input
    }

    pub fn is_output(&self) -> bool {
        self.constraint.kind == ConstraintKind::Output
    }

    pub fn is_in_stack_pointer(&self) -> bool {
        self.constraint.alternatives.iter().flatten().all(|code| super::names_stack_pointer(code))
    }

    pub fn is_used_result(&self) -> bool {
        self.is_used && matches!(self.source, Source::Result)
    }
}

impl FunctionBuilder<'_> {
    pub(super) fn asm_operands<'c>(
        &mut self,
        inst: ir::Value,
        call: Call,
        constraints: &'c [OperandConstraint<'c>],
    ) -> Result<Vec<Operand<'c>>> {
        let body = self.body;
        let at = self.graph.origin;
        let mismatch = || ir::Error::new(at, "the constraints of this assembly do not match its operands");
        let is_result =
            |constraint: &&OperandConstraint| constraint.kind == ConstraintKind::Output && !constraint.is_indirect;
        let result_count = constraints.iter().filter(is_result).count();
        let result_types = self.asm_result_types(body[inst].ty, result_count).ok_or_else(mismatch)?;
        let mut results = result_types.into_iter().zip(self.used_results(inst, result_count));
        let mut args = body.operands_of(inst).iter().copied().zip(&body.attributes[call.args.range()]).peekable();
        let mut labels = 0..0;
        if let ir::Op::CallBranch(_) = body[inst].op {
            // The first edge is the fallthrough.
            labels = 1..body.edges_of(self.cfg.order[self.graph.block.index()]).len() as u32;
        }

        let mut operands = Vec::new();
        for constraint in constraints.iter().filter(|constraint| constraint.kind != ConstraintKind::Clobber) {
            // LLVM 14 passes each label as an argument.
            let is_label_argument = !labels.is_empty()
                && constraint.kind == ConstraintKind::Input
                && args.len() == labels.len()
                && args.next_if(|&(arg, _)| matches!(body[arg].op, ir::Op::BlockAddress(_))).is_some();
            let mut is_used = true;
            let (source, ty) = if is_label_argument || constraint.kind == ConstraintKind::Label {
                (Source::Label(labels.next().ok_or_else(mismatch)?), Type::VOID)
            } else if constraint.is_indirect {
                let (pointer, attributes) = args.next().ok_or_else(mismatch)?;
                if !body[pointer].ty.is_pointer() || body[pointer].ty.is_vector() {
                    return Err(mismatch());
                }
                (Source::Pointer(self.node(pointer)?), self.as_register_type(attributes.pointee))
            } else if constraint.kind == ConstraintKind::Output {
                let (ty, has_uses) = results.next().expect("they have been counted");
                is_used = has_uses || constraints.iter().any(|other| other.may_be_tied_to(operands.len()));
                (Source::Result, ty)
            } else {
                let (arg, _) = args.next().ok_or_else(mismatch)?;
                (Source::Value(arg), body[arg].ty)
            };
            operands.push(Operand { constraint, source, ty, is_used });
        }
        if args.next().is_some() { Err(mismatch()) } else { Ok(operands) }
    }

    /// Several outputs are the fields of a struct.
    fn asm_result_types(&self, ty: Type, count: usize) -> Option<Vec<Type>> {
        let types = &self.module.types;
        match count {
            0 if ty == Type::VOID => Some(Vec::new()),
            1 if ty != Type::VOID => Some(vec![ty]),
            2.. if types.member_count(ty)? == count as u64 => {
                (0..count as u64).map(|index| types.member(ty, index).map(|(field, _)| field)).collect()
            }
            _ => None,
        }
    }

    /// Which outputs may have uses. Front ends extract those that they want straight after the call.
    fn used_results(&self, inst: ir::Value, count: usize) -> Vec<bool> {
        let body = self.body;
        let mut used = vec![false; count];
        let mut unexplained_uses = self.use_count(inst);
        for &later in self.remaining_insts.iter().take(LOOKAHEAD_PER_OUTPUT * count) {
            if let (ir::Op::ExtractValue, &[aggregate, index, ..]) = (body[later].op, body.operands_of(later))
                && aggregate == inst
                && count > 1
                && let Some(is_used) = body.as_int(index).and_then(|index| used.get_mut(index as usize))
                && self.use_count(later) > 0
            {
                *is_used = true;
                unexplained_uses = unexplained_uses.saturating_sub(1);
            }
        }
        if unexplained_uses > 0 { vec![true; count] } else { used }
    }

    /// An aggregate in memory that has the size of an integer goes to registers as that integer.
    fn as_register_type(&self, ty: Type) -> Type {
        match self.module.types.layout(ty) {
            Some(layout)
                if ty.is_compound() && layout.size <= MAX_REGISTER_AGGREGATE_BYTES && layout.size.is_power_of_two() =>
            {
                Type::int(8 * layout.size as u32)
            }
            _ => ty,
        }
    }
}

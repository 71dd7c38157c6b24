//! The semantics of machine instructions: what the clauses `does` and `traps` say, and the traits that follow from
//! them.

use dagr_formula::{Prim, TermId};

use super::Model;
use super::insts::{Inst, Output};
use super::operands::{Field, FieldKind};
use crate::error::{Result, fail};
use crate::evaluate::Scope;
use crate::syntax::ast::{Declaration, Expr, ExprKind};

/// The width of the widest term.
const MAX_TERM_BITS: u32 = 128;

/// The assignments of a `does` clause that have not been used yet.
struct Assignments<'a>(Vec<(&'a str, &'a Expr)>);

impl<'a> Assignments<'a> {
    /// Removes the assignments to a name, and returns the value of the last.
    fn take(&mut self, name: &str) -> Option<&'a Expr> {
        let (_, value) = self.0.extract_if(.., |(assigned, _)| *assigned == name).last()?;
        Some(value)
    }
}

impl Model {
    pub(super) fn add_semantics(&mut self, inst: &mut Inst, declaration: &Declaration, scope: &Scope) -> Result<()> {
        let mut assignments = Assignments(Vec::new());
        for statement in declaration.clause("does") {
            match &statement.kind {
                ExprKind::Binary("=", target, value) => assignments.0.push((target.head_name()?, value)),
                _ => inst.effect = Some(self.effect(statement, scope)?),
            }
        }
        for (index, field) in inst.fields.iter().enumerate() {
            if !field.is_def() {
                continue;
            }
            let bits = self.field_bits(field);
            let written = match assignments.take(&field.name) {
                Some(expr) => self.evaluator.term(expr, scope, bits)?,
                None => self.evaluator.terms.arbitrary(bits),
            };
            let value = self.register_after_write(field, written, declaration.properties.has("may_keep"));
            inst.outputs.push(Output { field: index, value });
        }
        inst.flags = self.evaluator.optional_term(assignments.take("flags"), scope, self.flag_bits)?;
        if let Some((name, expr)) = assignments.0.first() {
            fail!(expr.location, "`{name}` is not defined by this instruction");
        }
        inst.traps = self.evaluator.condition_or(declaration.clause("traps").first(), scope, false)?;
        self.add_implied_traits(inst);
        Ok(())
    }

    /// Extends what is written to a scalar register to the whole of it. The upper bits are zero or arbitrary.
    fn register_after_write(&mut self, field: &Field, written: TermId, may_keep_upper_bits: bool) -> TermId {
        let (FieldKind::Register { class, .. }, None) = (field.kind, field.vector) else { return written };
        let class = &self.classes[class];
        let terms = &mut self.evaluator.terms;
        if class.clears == Some(terms.bits(written)) && !may_keep_upper_bits {
            terms.resize(Prim::ZExt, written, class.bits)
        } else {
            terms.any_extend_or_truncate(written, class.bits.min(MAX_TERM_BITS))
        }
    }

    fn add_implied_traits(&self, inst: &mut Inst) {
        let mut roots: Vec<_> = inst.outputs.iter().map(|output| output.value).chain(inst.flags).collect();
        if let Some(effect) = &inst.effect {
            roots.extend(&effect.args);
        }
        let implied = [
            ("loads", self.terms().contains(&roots, |prim| prim == Prim::Read)),
            ("effect", inst.effect.is_some()),
            ("writes_flags", inst.flags.is_some()),
            ("reads_flags", inst.fields.iter().any(Field::is_flags)),
        ];
        for (name, holds) in implied {
            if holds {
                inst.traits.push(name.to_owned());
            }
        }
    }
}

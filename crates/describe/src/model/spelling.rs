//! An instruction's assembly, and the calls that encode it.

use super::insts::name_of;
use super::{FieldKind, Inst, Model};
use crate::evaluate::{Scope, Val};
use crate::syntax::{Declaration, Expr, ExprKind};
use crate::{Result, fail};

/// Where the operand that an expression names starts, its compound, and its first field's kind.
fn operand(inst: &Inst, expr: &Expr) -> Option<(usize, Option<usize>, FieldKind)> {
    let operand = inst.operands.iter().find(|it| matches!(&expr.kind, ExprKind::Name(name) if **name == *it.name))?;
    Some((inst.position(operand.field), operand.compound, inst.fields[operand.field].kind))
}

impl Model {
    /// Fills in what stands between braces in a text. What stands in angle brackets is only for an upgraded form.
    pub(super) fn spell(
        &mut self,
        template: &Expr,
        scope: &Scope,
        is_upgraded: bool,
        placeholder: impl Fn(&Expr) -> Option<String>,
    ) -> Result<String> {
        let written = self.evaluator.value(template, scope, None)?.to_string();
        let chosen: String = written.split(['<', '>']).step_by(if is_upgraded { 1 } else { 2 }).collect();
        let (mut rest, mut text) = (&chosen[..], String::new());
        while let Some((before, (inside, after))) =
            rest.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
        {
            let expr = Expr::parse(inside, &template.place)?;
            text += before;
            text += &match placeholder(&expr) {
                Some(placeholder) => placeholder,
                None => self.evaluator.value(&expr, scope, None)?.to_string(),
            };
            rest = after;
        }
        Ok(text + rest)
    }

    pub(super) fn add_spelling(
        &mut self,
        inst: &mut Inst,
        declaration: &Declaration,
        scope: &Scope,
        is_upgraded: bool,
    ) -> Result<()> {
        let initials: Vec<_> = self.compounds.iter().map(|compound| compound.name[..1].to_owned()).collect();
        let placeholder = |expr: &Expr| {
            operand(inst, expr)
                .map(|(index, compound, _)| format!("{{{}{index}}}", compound.map_or("", |it| &initials[it])))
        };
        let lines = declaration.clause("asm").iter().map(|line| self.spell(line, scope, is_upgraded, placeholder));
        inst.assembly = lines.collect::<Result<Vec<_>>>()?.join("\n");

        for step in declaration.clause("encode") {
            let ExprKind::Call(name, args) = &step.kind else { fail!(step.place, "an encoding is a list of calls") };
            let mut spelled = Vec::new();
            for arg in args {
                spelled.push(match operand(inst, arg) {
                    Some((index, Some(_), _)) => format!("At::Compound({index})"),
                    Some((index, _, FieldKind::Register { .. })) => format!("At::Register({index})"),
                    Some((index, ..)) => format!("At::Immediate({index})"),
                    None if let ExprKind::Unary("#", value) = &arg.kind => {
                        format!("At::Fixed({})", self.evaluator.number(value, scope)?)
                    }
                    None if let Ok(Val::Text(bytes)) = self.evaluator.value(arg, scope, None) => {
                        format!("&[0x{}]", bytes.replace(' ', ", 0x"))
                    }
                    None => self.evaluator.number(arg, scope)?.to_string(),
                });
            }
            inst.encoding += &format!(".{}({})", name_of(name)?, spelled.join(", "));
        }
        inst.encoding += if is_upgraded { ".upgraded()" } else { "" };
        Ok(())
    }
}

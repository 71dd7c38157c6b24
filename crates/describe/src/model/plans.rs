//! The right side of a selection rule: instructions to emit.

use dagr_formula::{Prim, TermId};

use super::{Field, FieldKind, Model, Ty, Variable, with_generics};
use crate::evaluate::{Scope, Val, look_up};
use crate::syntax::{Expr, ExprKind, Word};
use crate::{Place, Result, fail};

#[derive(Clone, Debug)]
pub struct Plan {
    pub emits: Vec<Emit>,
    /// The register that holds the value, or the fields of a compound. A rule for an effect has neither.
    pub results: Vec<Arg>,
}

#[derive(Clone, Debug)]
pub struct Emit {
    pub inst: usize,
    /// One for each field, except that a conversion covers all those of its compound.
    pub args: Vec<Arg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// An absent register, or a block.
    None,
    Def,
    /// The register that holds a variable.
    Value(u32),
    /// What an earlier instruction defined: its index in the plan, and the field.
    Output(usize, usize),
    Flags(usize),
    /// Extended to 64 bits.
    Immediate(TermId),
    Symbol(u32),
    /// The address of a constant's copy in memory, which is padded and aligned to this many bytes.
    Pooled(u32, u32),
    /// A compound, which that compound's rules make from a variable.
    Convert(usize, u32),
}

impl Plan {
    pub fn args(&self) -> impl Iterator<Item = Arg> {
        self.emits.iter().flat_map(|emit| &emit.args).chain(&self.results).copied()
    }

    pub(super) fn constants(&self) -> Vec<TermId> {
        self.args().filter_map(|arg| if let Arg::Immediate(term) = arg { Some(term) } else { None }).collect()
    }
}

struct Planner<'a> {
    model: &'a mut Model,
    scope: &'a Scope,
    variables: &'a [Variable],
    /// Each immediate adds that it fits.
    guard: &'a mut TermId,
    emits: Vec<Emit>,
    lets: Vec<(Word, usize)>,
}

impl Model {
    pub(super) fn plan(
        &mut self,
        expr: &Expr,
        compound: Option<usize>,
        ty: Ty,
        scope: &Scope,
        variables: &[Variable],
        guard: &mut TermId,
    ) -> Result<Plan> {
        let mut planner = Planner { model: self, scope, variables, guard, emits: Vec::new(), lets: Vec::new() };
        let (expr, mut results) = (planner.enter(expr)?, Vec::new());
        match (compound, planner.model.classes.iter().position(|class| class.holds.contains(&ty))) {
            (Some(compound), _) => planner.compound(expr, compound, &mut results)?,
            (None, Some(class)) => results.push(planner.register(expr, class)?),
            (None, None) if ty != Ty::Void => fail!(expr.place, "no class holds {ty}"),
            (None, None) if matches!(&expr.kind, ExprKind::Name(name) if **name == *"nothing") => {}
            (None, None) => drop(planner.emit(expr)?),
        }
        planner.check_flags(planner.emits.len(), &results, &expr.place)?;
        Ok(Plan { emits: planner.emits, results })
    }
}

impl Planner<'_> {
    /// Emits what `let` binds, decides `if`, and gives what remains.
    fn enter<'e>(&mut self, expr: &'e Expr) -> Result<&'e Expr> {
        let expr = self.model.decided(expr, self.scope)?;
        let ExprKind::Let(name, parts) = &expr.kind else { return Ok(expr) };
        let emit = self.emit(&parts[0])?;
        self.lets.push((name.clone(), emit));
        self.enter(&parts[1])
    }

    fn variable(&self, expr: &Expr) -> Option<(u32, Ty)> {
        let ExprKind::Name(name) = &expr.kind else { return None };
        if let Some(&Val::Variable(variable, ty)) = look_up(self.scope, name) { Some((variable, ty)) } else { None }
    }

    /// The index of the instruction that `expr` is, or names.
    fn emit(&mut self, expr: &Expr) -> Result<usize> {
        let expr = self.enter(expr)?;
        let (head, given) = match &expr.kind {
            ExprKind::Name(name) if let Some(entry) = self.lets.iter().rev().find(|it| it.0 == *name) => {
                return Ok(entry.1);
            }
            ExprKind::Call(head, given) => (head, given),
            _ => fail!(expr.place, "expected an instruction"),
        };
        let inst = self.inst_named(head)?;
        let declared = self.model.insts[inst].clone();
        let (mut given, mut args) = (given.iter(), Vec::new());
        for operand in &declared.operands {
            let field = &declared.fields[operand.field];
            if field.is_def() || field.kind == FieldKind::Block {
                args.push(if field.is_def() { Arg::Def } else { Arg::None });
                continue;
            }
            let Some(arg) = given.next() else { fail!(expr.place, "`{}` lacks its `{}`", declared.name, operand.name) };
            match operand.compound {
                Some(compound) => self.compound(arg, compound, &mut args)?,
                None => args.push(self.field(arg, field)?),
            }
        }
        if given.next().is_some() {
            fail!(expr.place, "`{}` has too many operands", declared.name);
        }
        self.check_flags(self.emits.len(), &args, &expr.place)?;
        self.emits.push(Emit { inst, args });
        Ok(self.emits.len() - 1)
    }

    /// A generic that is not written is the rule's of the same name.
    fn inst_named(&mut self, head: &Expr) -> Result<usize> {
        let (name, written) = match &head.kind {
            ExprKind::Generic(name, generics) => (&**name, &generics[..]),
            _ => (head, &[][..]),
        };
        let name = self.model.evaluator.value(name, self.scope, None)?.to_string();
        let mut generics = Vec::new();
        for (index, generic) in self.model.inst_generics.get(&name).into_iter().flatten().enumerate() {
            let written =
                written.get(index).map(|expr| self.model.evaluator.value(expr, self.scope, None)).transpose()?;
            generics.extend(written.or_else(|| look_up(self.scope, generic).cloned()));
        }
        let name = with_generics(&name, generics.iter());
        self.model
            .inst_index
            .get(&name)
            .map_or_else(|| fail!(head.place, "there is no instruction `{name}`"), |&inst| Ok(inst))
    }

    /// Flags live only until the next instruction that writes them, and converting a condition emits one.
    fn check_flags(&self, reader: usize, args: &[Arg], place: &Place) -> Result<()> {
        let has_flags =
            |compound: usize| self.model.compounds[compound].fields.iter().any(|it| it.kind == FieldKind::Flags);
        let clobbers = |emit: &Emit| {
            self.model.insts[emit.inst].has("writes_flags")
                || emit.args.iter().any(|&arg| matches!(arg, Arg::Convert(compound, _) if has_flags(compound)))
        };
        match args
            .iter()
            .any(|&arg| matches!(arg, Arg::Flags(writer) if self.emits[writer + 1..reader].iter().any(clobbers)))
        {
            true => fail!(place, "another instruction overwrites these flags before they are read"),
            false => Ok(()),
        }
    }

    fn compound(&mut self, expr: &Expr, compound: usize, args: &mut Vec<Arg>) -> Result<()> {
        let (expr, declared) = (self.enter(expr)?, self.model.compounds[compound].clone());
        match (&expr.kind, self.variable(expr)) {
            (_, Some((variable, ty))) if ty == declared.ty => args.push(Arg::Convert(compound, variable)),
            (ExprKind::Call(head, given), _)
                if matches!(&head.kind, ExprKind::Name(name) if **name == *declared.name)
                    && given.len() == declared.fields.len() =>
            {
                for (arg, field) in given.iter().zip(&declared.fields) {
                    args.push(self.field(arg, field)?);
                }
            }
            _ => {
                fail!(expr.place, "expected a variable of type {}, or `{}` with its fields", declared.ty, declared.name)
            }
        }
        Ok(())
    }

    fn field(&mut self, expr: &Expr, field: &Field) -> Result<Arg> {
        let expr = self.enter(expr)?;
        match (field.kind, &expr.kind) {
            (_, ExprKind::Name(name)) if **name == *"none" && field.allows("none") => Ok(Arg::None),
            (FieldKind::Register { class, .. }, _) => self.register(expr, class),
            (FieldKind::Immediate { is_signed, bits }, _) => self.immediate(expr, field, is_signed, bits),
            _ => match self.emit(expr)? {
                writer if self.model.insts[self.emits[writer].inst].flags.is_some() => Ok(Arg::Flags(writer)),
                _ => fail!(expr.place, "this instruction does not say what it leaves in the flags"),
            },
        }
    }

    fn register(&mut self, expr: &Expr, class: usize) -> Result<Arg> {
        let shares_registers =
            |model: &Model, other: &super::Class| other.registers.contains(&model.classes[class].registers[0]);
        if let Some((variable, ty)) = self.variable(expr) {
            let fits =
                self.model.classes.iter().any(|other| other.holds.contains(&ty) && shares_registers(self.model, other));
            return if fits { Ok(Arg::Value(variable)) } else { fail!(expr.place, "this register cannot hold {ty}") };
        }
        let (emit, wanted) = match &expr.kind {
            ExprKind::Attribute(inst, name) => (self.emit(inst)?, Some(name)),
            _ => (self.emit(expr)?, None),
        };
        let fields = &self.model.insts[self.emits[emit].inst].fields;
        let is_wanted = |field: &Field| field.is_def() && wanted.is_none_or(|name| **name == *field.name);
        match fields.iter().position(is_wanted).map(|index| (index, fields[index].kind)) {
            Some((index, FieldKind::Register { class, .. }))
                if shares_registers(self.model, &self.model.classes[class]) =>
            {
                Ok(Arg::Output(emit, index))
            }
            _ => fail!(expr.place, "this instruction defines no such register"),
        }
    }

    fn immediate(&mut self, expr: &Expr, field: &Field, is_signed: bool, bits: u32) -> Result<Arg> {
        match (&expr.kind, self.variable(expr)) {
            (_, Some((variable, _))) if field.allows("symbol") && !self.variables[variable as usize].is_constant => {
                return Ok(Arg::Symbol(variable));
            }
            (ExprKind::Call(head, given), _) if matches!(&head.kind, ExprKind::Name(name) if **name == *"pooled") => {
                return match given.first().and_then(|constant| self.variable(constant)) {
                    Some((variable, ty))
                        if field.allows("symbol")
                            && (self.variables[variable as usize].is_constant || ty.is_vector()) =>
                    {
                        let size = given.get(1).ok_or_else(|| crate::Error {
                            place: expr.place.clone(),
                            message: "`pooled` takes a size".into(),
                        })?;
                        Ok(Arg::Pooled(variable, self.model.evaluator.number(size, self.scope)? as u32))
                    }
                    _ => fail!(expr.place, "`pooled` takes a constant, and stands where a symbol may"),
                };
            }
            _ => {}
        }
        let (term, extension) =
            (self.model.evaluator.term_or(expr, self.scope, 64)?, if is_signed { Prim::SExt } else { Prim::ZExt });
        let terms = self.model.terms_mut();
        let wide = terms.resize(extension, term, 64);
        let cut = terms.resize(extension, wide, bits);
        let restored = terms.resize(extension, cut, 64);
        let fits = terms.apply(Prim::Eq, &[restored, wide]);
        if terms.as_constant(fits) == Some(0) {
            fail!(expr.place, "this does not fit in `{}`", field.name);
        }
        *self.guard = terms.and(*self.guard, fits);
        Ok(Arg::Immediate(wide))
    }
}

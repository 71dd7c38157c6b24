//! The right side of a selection rule: the machine instructions that cover the matched nodes.

use dagr_formula::{Prim, TermId};

use super::operands::{Field, FieldKind, IMMEDIATE_BITS};
use super::patterns::Variable;
use super::{Model, with_generics};
use crate::error::{Location, Result, fail};
use crate::evaluate::Scope;
use crate::syntax::ast::{Expr, ExprKind, Ident};
use crate::types::Ty;

#[derive(Clone, Debug)]
pub struct Selection {
    pub insts: Vec<SelectedInst>,
    /// The register that holds the value, or the fields of a compound operand. A rule for an effect has neither.
    pub results: Vec<Arg>,
}

#[derive(Clone, Debug)]
pub struct SelectedInst {
    pub inst: usize,
    /// There is one for each field, except that [`Arg::Compound`] covers all the fields of its operand.
    pub args: Vec<Arg>,
}

/// What a rule puts in a field. Instructions are given by their indices in [`Selection::insts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// An absent register, or a block.
    None,
    /// A register that the instruction defines.
    Def,
    /// The register that holds a variable.
    Value(u32),
    /// The register that an earlier instruction defined in one of its fields.
    Output { inst: usize, field: usize },
    /// The flags that an earlier instruction wrote.
    Flags { inst: usize },
    /// An immediate, extended to [`IMMEDIATE_BITS`].
    Immediate(TermId),
    /// Whether the atomic at the root of the pattern acquires.
    Acquires,
    /// Whether it releases.
    Releases,
    /// The symbol that a variable is.
    Symbol(u32),
    /// The address of a variable's entry in the constant pool, which is padded and aligned to `bytes`.
    ConstantPool { variable: u32, bytes: u32 },
    /// A compound operand, which the rules for that operand select from a variable.
    Compound { compound: usize, variable: u32 },
}

impl Selection {
    /// The arguments of all the instructions, and the results.
    pub fn args(&self) -> impl Iterator<Item = Arg> {
        self.insts.iter().flat_map(|selected| &selected.args).chain(&self.results).copied()
    }

    pub(super) fn immediates(&self) -> Vec<TermId> {
        let mut immediates = Vec::new();
        for arg in self.args() {
            if let Arg::Immediate(term) = arg {
                immediates.push(term);
            }
        }
        immediates
    }
}

impl Model {
    /// Builds the right side of a rule for a value of type `ty`. Each immediate adds to `guard` that it fits its field.
    pub(super) fn selection(
        &mut self,
        expr: &Expr,
        compound: Option<usize>,
        ty: Ty,
        scope: &Scope,
        variables: &[Variable],
        guard: &mut TermId,
    ) -> Result<Selection> {
        let class = self.class_of(ty);
        let mut builder =
            SelectionBuilder { model: self, scope, variables, guard, insts: Vec::new(), bindings: Vec::new() };
        let expr = builder.enter(expr)?;
        let mut results = Vec::new();
        if let Some(compound) = compound {
            results = builder.compound(expr, compound)?;
        } else if let Some(class) = class {
            results.push(builder.register(expr, class)?);
        } else if ty != Ty::Void {
            fail!(expr.location, "no class holds {ty}");
        } else if !expr.is_name("nothing") {
            builder.inst(expr)?;
        }
        builder.check_flags_are_live(&results, &expr.location)?;
        Ok(Selection { insts: builder.insts, results })
    }
}

struct SelectionBuilder<'a> {
    model: &'a mut Model,
    scope: &'a Scope,
    variables: &'a [Variable],
    guard: &'a mut TermId,
    insts: Vec<SelectedInst>,
    /// The index of the instruction that each `let` so far has bound.
    bindings: Vec<(Ident, usize)>,
}

impl SelectionBuilder<'_> {
    /// Decides each `if` and adds the instruction of each `let` at the top of an expression, and returns what remains.
    fn enter<'e>(&mut self, expr: &'e Expr) -> Result<&'e Expr> {
        let expr = self.model.evaluator.resolve_ifs(expr, self.scope)?;
        let ExprKind::Let { name, value, body } = &expr.kind else { return Ok(expr) };
        let index = self.inst(value)?;
        self.bindings.push((name.clone(), index));
        self.enter(body)
    }

    fn variable(&self, expr: &Expr) -> Option<(u32, Ty)> {
        self.scope.get_variable(expr.as_name()?)
    }

    /// Adds the instruction that `expr` is, or finds the one that it names, and returns its index.
    fn inst(&mut self, expr: &Expr) -> Result<usize> {
        let expr = self.enter(expr)?;
        if let Some((_, index)) = self.bindings.iter().rev().find(|(name, _)| expr.is_name(name)) {
            return Ok(*index);
        }
        let ExprKind::Call(head, written) = &expr.kind else { fail!(expr.location, "expected an instruction") };
        let inst = self.resolve_inst(head)?;
        let declared = self.model.insts[inst].clone();
        let mut written = written.iter();
        let mut args = Vec::new();
        for operand in &declared.operands {
            let field = &declared.fields[operand.field];
            if field.is_def() {
                args.push(Arg::Def);
            } else if field.kind == FieldKind::Block {
                args.push(Arg::None);
            } else {
                let Some(arg) = written.next() else {
                    fail!(expr.location, "`{}` lacks its `{}`", declared.name, operand.name);
                };
                match operand.compound {
                    Some(compound) => args.extend(self.compound(arg, compound)?),
                    None => args.push(self.field(arg, field)?),
                }
            }
        }
        if written.next().is_some() {
            fail!(expr.location, "`{}` has too many operands", declared.name);
        }
        self.check_flags_are_live(&args, &expr.location)?;
        self.insts.push(SelectedInst { inst, args });
        Ok(self.insts.len() - 1)
    }

    /// Finds the instruction that `Name<generics>` means. A generic that is not written is the rule's of the same name.
    fn resolve_inst(&mut self, head: &Expr) -> Result<usize> {
        let (name, written) = match &head.kind {
            ExprKind::Generic(name, generics) => (&**name, &generics[..]),
            _ => (head, &[][..]),
        };
        let name = self.model.evaluator.string(name, self.scope)?;
        let params = self.model.inst_generics.get(&name).cloned().unwrap_or_default();
        let mut generics = Vec::new();
        for (index, param) in params.iter().enumerate() {
            if let Some(expr) = written.get(index) {
                generics.push(self.model.evaluator.value(expr, self.scope)?);
            } else if let Some(value) = self.scope.get(param) {
                generics.push(value.clone());
            }
        }
        let name = with_generics(&name, generics);
        match self.model.inst_index.get(&name) {
            Some(&inst) => Ok(inst),
            None => fail!(head.location, "there is no instruction `{name}`"),
        }
    }

    /// Checks that no instruction so far has clobbered the flags that `args` read.
    fn check_flags_are_live(&self, args: &[Arg], location: &Location) -> Result<()> {
        for &arg in args {
            if let Arg::Flags { inst: writer } = arg
                && self.insts[writer + 1..].iter().any(|later| self.clobbers_flags(later))
            {
                fail!(location, "another instruction overwrites these flags before they are read");
            }
        }
        Ok(())
    }

    /// Selecting a compound operand that has flags, such as a condition, emits an instruction that writes them.
    fn clobbers_flags(&self, selected: &SelectedInst) -> bool {
        let selects_flags = |arg: &Arg| match *arg {
            Arg::Compound { compound, .. } => self.model.compounds[compound].fields.iter().any(Field::is_flags),
            _ => false,
        };
        self.model.insts[selected.inst].has("writes_flags") || selected.args.iter().any(selects_flags)
    }

    /// A compound operand is given as a variable, or field by field.
    fn compound(&mut self, expr: &Expr, compound: usize) -> Result<Vec<Arg>> {
        let expr = self.enter(expr)?;
        let declared = self.model.compounds[compound].clone();
        if let Some((variable, ty)) = self.variable(expr)
            && ty == declared.ty
        {
            return Ok(vec![Arg::Compound { compound, variable }]);
        }
        if let ExprKind::Call(head, written) = &expr.kind
            && head.is_name(&declared.name)
            && written.len() == declared.fields.len()
        {
            return written.iter().zip(&declared.fields).map(|(arg, field)| self.field(arg, field)).collect();
        }
        fail!(expr.location, "expected a variable of type {}, or `{}` with its fields", declared.ty, declared.name)
    }

    fn field(&mut self, expr: &Expr, field: &Field) -> Result<Arg> {
        let expr = self.enter(expr)?;
        if expr.is_name("none") && (field.allows("none") || field.allows("zero")) {
            return Ok(Arg::None);
        }
        match field.kind {
            FieldKind::Register { class, .. } => self.register(expr, class),
            FieldKind::Immediate { .. } if expr.is_name("acquires") => Ok(Arg::Acquires),
            FieldKind::Immediate { .. } if expr.is_name("releases") => Ok(Arg::Releases),
            FieldKind::Immediate { is_signed, bits } => match self.symbol(expr, field)? {
                Some(symbol) => Ok(symbol),
                None => self.immediate(expr, field, is_signed, bits),
            },
            FieldKind::Flags | FieldKind::Block => self.flags(expr),
        }
    }

    fn flags(&mut self, expr: &Expr) -> Result<Arg> {
        let writer = self.inst(expr)?;
        if self.model.insts[self.insts[writer].inst].flags.is_none() {
            fail!(expr.location, "this instruction does not say what it leaves in the flags");
        }
        Ok(Arg::Flags { inst: writer })
    }

    /// A register operand is a variable, or a result of an instruction.
    fn register(&mut self, expr: &Expr, class: usize) -> Result<Arg> {
        let first_register = self.model.classes[class].registers[0];
        if let Some((variable, ty)) = self.variable(expr) {
            let mut classes = self.model.classes.iter();
            if !classes.any(|other| other.holds.contains(&ty) && other.registers.contains(&first_register)) {
                fail!(expr.location, "this register cannot hold {ty}");
            }
            return Ok(Arg::Value(variable));
        }
        let (inst, result_name) = match &expr.kind {
            ExprKind::Attribute(inst, name) => (self.inst(inst)?, Some(name)),
            _ => (self.inst(expr)?, None),
        };
        let fields = &self.model.insts[self.insts[inst].inst].fields;
        let is_result = |field: &Field| field.is_def() && result_name.is_none_or(|name| **name == *field.name);
        if let Some(field) = fields.iter().position(is_result)
            && let FieldKind::Register { class: defined, .. } = fields[field].kind
            && self.model.classes[defined].registers.contains(&first_register)
        {
            return Ok(Arg::Output { inst, field });
        }
        fail!(expr.location, "this instruction defines no such register")
    }

    /// Recognizes the symbols that may stand for an immediate: a variable that is not a constant, and `pooled(..)`.
    fn symbol(&mut self, expr: &Expr, field: &Field) -> Result<Option<Arg>> {
        if let Some((variable, _)) = self.variable(expr)
            && field.allows("symbol")
            && !self.variables[variable as usize].is_constant
        {
            return Ok(Some(Arg::Symbol(variable)));
        }
        match &expr.kind {
            ExprKind::Call(head, args) if head.is_name("pooled") => {
                self.constant_pool_entry(args, field, &expr.location).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn constant_pool_entry(&mut self, args: &[Expr], field: &Field, location: &Location) -> Result<Arg> {
        if let Some((variable, ty)) = args.first().and_then(|constant| self.variable(constant))
            && field.allows("symbol")
            && (self.variables[variable as usize].is_constant || ty.is_vector())
        {
            let Some(size) = args.get(1) else { fail!(location, "`pooled` takes a size") };
            let bytes = self.model.evaluator.number(size, self.scope)? as u32;
            return Ok(Arg::ConstantPool { variable, bytes });
        }
        fail!(location, "`pooled` takes a constant, and stands where a symbol may")
    }

    fn immediate(&mut self, expr: &Expr, field: &Field, is_signed: bool, bits: u32) -> Result<Arg> {
        let term = self.model.evaluator.term_of_any_width(expr, self.scope, IMMEDIATE_BITS)?;
        let extension = if is_signed { Prim::SExt } else { Prim::ZExt };
        let terms = &mut self.model.evaluator.terms;
        let value = terms.resize(extension, term, IMMEDIATE_BITS);
        let truncated = terms.resize(extension, value, bits);
        let restored = terms.resize(extension, truncated, IMMEDIATE_BITS);
        let fits = terms.equal(restored, value);
        if terms.as_constant(fits) == Some(0) {
            fail!(expr.location, "this does not fit in `{}`", field.name);
        }
        *self.guard = terms.and(*self.guard, fits);
        Ok(Arg::Immediate(value))
    }
}

//! Register classes, and the operands of machine instructions.
//!
//! An operand is one field, or a compound of several, such as an addressing mode. A compound is what LLVM calls a
//! complex pattern, but rules select it.

use dagr_formula::{Facet, TermId};

use super::Model;
use crate::error::{Location, Result, fail};
use crate::evaluate::{Scope, Value};
use crate::syntax::ast::{Declaration, Expr, ExprKind, Param};
use crate::types::Ty;

/// The width to which formulas see an immediate extended.
pub const IMMEDIATE_BITS: u32 = 64;

/// A register class.
#[derive(Clone, Debug)]
pub struct Class {
    pub name: String,
    pub bits: u32,
    /// A write of this many bits zeroes the rest of the register.
    pub clears: Option<u32>,
    /// The registers, in the order of allocation.
    pub registers: Vec<usize>,
    /// The types whose values live in this class.
    pub holds: Vec<Ty>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    /// A use that stays live while the results are written.
    LateUse,
    Def,
    /// An early clobber: it is written before the operands have been read.
    EarlyDef,
}

/// One operand of a machine instruction.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub kind: FieldKind,
    /// The type of a register that formulas see as a vector.
    pub vector: Option<Ty>,
    /// What else may stand there: `none`, `zero`, `slot`, `symbol`, or the compound for a memory operand.
    pub alternatives: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    Register {
        class: usize,
        bits: u32,
        role: Role,
        /// The register that it must be.
        fixed: Option<usize>,
        /// The field whose register it shares.
        tied: Option<usize>,
    },
    Immediate {
        is_signed: bool,
        bits: u32,
    },
    Block,
    /// The flags that an earlier instruction of the same rule wrote. The machine instruction has no operand for them.
    Flags,
}

impl Field {
    pub fn is_def(&self) -> bool {
        matches!(self.kind, FieldKind::Register { role: Role::Def | Role::EarlyDef, .. })
    }

    pub fn is_flags(&self) -> bool {
        self.kind == FieldKind::Flags
    }

    pub fn allows(&self, alternative: &str) -> bool {
        self.alternatives.iter().any(|allowed| allowed == alternative)
    }
}

/// Several fields that have one value between them, such as an address.
#[derive(Clone, Debug)]
pub struct Compound {
    pub name: String,
    pub location: Location,
    pub ty: Ty,
    pub fields: Vec<Field>,
    /// In this term, a variable is the index of a field.
    pub value: TermId,
}

impl Model {
    /// The register class that holds a type.
    pub fn class_of(&self, ty: Ty) -> Option<usize> {
        self.classes.iter().position(|class| class.holds.contains(&ty))
    }

    /// The width at which formulas see a field.
    pub fn field_bits(&self, field: &Field) -> u32 {
        match field.kind {
            FieldKind::Register { bits, .. } => field.vector.map_or(bits, Ty::bits),
            FieldKind::Flags => self.flag_bits,
            FieldKind::Immediate { .. } | FieldKind::Block => IMMEDIATE_BITS,
        }
    }

    pub(super) fn compound_named(&self, name: &str) -> Option<usize> {
        self.compounds.iter().position(|compound| compound.name == name)
    }

    fn register_named(&self, name: &str, location: &Location) -> Result<usize> {
        match self.registers.iter().position(|register| register == name) {
            Some(register) => Ok(register),
            None => fail!(location, "there is no register `{name}`"),
        }
    }

    pub(super) fn register_list(&self, names: &[Expr]) -> Result<Vec<usize>> {
        names.iter().map(|name| self.register_named(name.head_name()?, &name.location)).collect()
    }

    pub(super) fn add_class(&mut self, declaration: &Declaration) -> Result<()> {
        let Some(bits) = self.numeric_property(declaration, "bits")? else {
            fail!(declaration.location, "a class needs `bits`");
        };
        let clears = self.numeric_property(declaration, "clears")?;
        let members = self.evaluator.members(declaration.clause("holds"), &[], &Scope::default())?;
        let holds = members.iter().filter_map(Value::as_type).collect();
        let registers = self.register_list(declaration.clause("="))?;
        self.classes.push(Class { name: declaration.name.to_string(), bits, clears, registers, holds });
        Ok(())
    }

    fn numeric_property(&mut self, declaration: &Declaration, name: &str) -> Result<Option<u32>> {
        let Some(argument) = declaration.properties.argument(name) else { return Ok(None) };
        Ok(Some(self.evaluator.number(argument, &Scope::default())? as u32))
    }

    pub(super) fn add_compound(&mut self, declaration: &Declaration) -> Result<()> {
        let location = declaration.location.clone();
        let mut scope = Scope::default();
        let mut fields = Vec::new();
        for param in &declaration.params {
            let field = self.field(param, &scope, &location)?;
            scope.bind(param.name.clone(), Value::Term(self.field_input(fields.len(), &field)));
            fields.push(field);
        }
        let (Some(result), [value]) = (&declaration.result, declaration.clause("=")) else {
            fail!(location, "a compound operand needs a type and a value");
        };
        let ty = self.evaluator.ty(result, &scope)?;
        let value = self.evaluator.term(value, &scope, ty.bits())?;
        self.compounds.push(Compound { name: declaration.name.to_string(), location, ty, fields, value });
        Ok(())
    }

    /// The term for the value of the field that has this index.
    pub(super) fn field_input(&mut self, index: usize, field: &Field) -> TermId {
        let bits = self.field_bits(field);
        self.evaluator.terms.input(index as u32, Facet::Value, bits)
    }

    /// Resolves the declaration of a field. Its tie, which refers to another field, is left open.
    pub(super) fn field(&mut self, param: &Param, scope: &Scope, location: &Location) -> Result<Field> {
        let kind_name = param.kind.head_name()?;
        let mut vector = None;
        let kind = if kind_name == "block" {
            FieldKind::Block
        } else if kind_name == "flags" {
            FieldKind::Flags
        } else if let Some(immediate) = param.kind.as_name().and_then(immediate_kind) {
            immediate
        } else if let ExprKind::Generic(_, generics) = &param.kind.kind
            && let [width] = &generics[..]
        {
            vector = self.evaluator.value(width, scope)?.as_type().filter(|ty| ty.is_vector());
            let bits = match vector {
                Some(ty) => ty.size(),
                None => self.evaluator.number(width, scope)? as u32,
            };
            self.register_kind(param, kind_name, bits, location)?
        } else {
            fail!(location, "`{kind_name}` is no kind of operand");
        };
        let alternatives = param.options("or").map(|name| name.to_string()).collect();
        Ok(Field { name: param.name.to_string(), kind, vector, alternatives })
    }

    fn register_kind(&self, param: &Param, class_name: &str, bits: u32, location: &Location) -> Result<FieldKind> {
        let Some(class) = self.classes.iter().position(|class| class.name == class_name) else {
            fail!(location, "there is no class `{class_name}`");
        };
        let role = match param.role {
            None => Role::Use,
            Some("late") => Role::LateUse,
            Some("def") => Role::Def,
            Some(_) => Role::EarlyDef,
        };
        let fixed = param.options("in").next().map(|name| self.register_named(name, location)).transpose()?;
        Ok(FieldKind::Register { class, bits, role, fixed, tied: None })
    }
}

/// Parses a kind such as `s32` or `u6`.
fn immediate_kind(name: &str) -> Option<FieldKind> {
    let bits = name.strip_prefix(['s', 'u'])?.parse().ok()?;
    Some(FieldKind::Immediate { is_signed: name.starts_with('s'), bits })
}

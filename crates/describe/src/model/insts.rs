//! Register classes, compound operands and instructions.

use dagr_formula::{Facet, Prim, TermId};

use super::{Effect, Model, Ty, with_generics};
use crate::evaluate::{Scope, Val};
use crate::syntax::{Declaration, Expr, ExprKind, Param};
use crate::{Place, Result, fail};

#[derive(Clone, Debug)]
pub struct Class {
    pub name: String,
    pub bits: u32,
    /// A write of this many bits zeroes the rest of the register.
    pub clears: Option<u32>,
    pub registers: Vec<usize>,
    pub holds: Vec<Ty>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    LateUse,
    Def,
    EarlyDef,
}

/// One operand of a machine instruction.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub kind: FieldKind,
    /// The type as which meanings see a register, if they see it lane by lane.
    pub vector: Option<Ty>,
    /// What else may stand there: `none`, `slot` or `symbol`.
    pub alternatives: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    /// `tied` is the index of a field.
    Register {
        class: usize,
        bits: u32,
        role: Role,
        fixed: Option<usize>,
        tied: Option<usize>,
    },
    /// Meanings see it extended to 64 bits.
    Immediate {
        is_signed: bool,
        bits: u32,
    },
    Block,
    /// The flags that an earlier instruction of the same rule wrote. It takes no place in the instruction.
    Flags,
}

impl Field {
    pub fn is_def(&self) -> bool {
        matches!(self.kind, FieldKind::Register { role: Role::Def | Role::EarlyDef, .. })
    }

    pub fn allows(&self, alternative: &str) -> bool {
        self.alternatives.iter().any(|allowed| allowed == alternative)
    }
}

/// Several fields with one value between them, such as an address. In `value`, a variable is a field.
#[derive(Clone, Debug)]
pub struct Compound {
    pub name: String,
    pub place: Place,
    pub ty: Ty,
    pub fields: Vec<Field>,
    pub value: TermId,
}

/// An operand as a rule passes it.
#[derive(Clone, Debug)]
pub struct Operand {
    pub name: String,
    /// Its first field.
    pub field: usize,
    pub compound: Option<usize>,
    /// The instruction that reads memory here instead of a register, and the compound for the address.
    pub memory_form: Option<(usize, usize)>,
}

/// In its terms, a variable is a field.
#[derive(Clone, Debug)]
pub struct Inst {
    pub name: String,
    pub place: Place,
    pub operands: Vec<Operand>,
    pub fields: Vec<Field>,
    pub traits: Vec<String>,
    pub clobbers: Vec<usize>,
    pub features: u64,
    /// For each field that it defines, one lane of a vector, or else the register up to 128 bits.
    pub outputs: Vec<(usize, TermId)>,
    pub flags: Option<TermId>,
    pub effect: Option<Effect>,
    pub traps: TermId,
    /// Lines of assembly, in which `{2}` is the operand that starts at index 2. A compound has its initial first.
    pub assembly: String,
    /// Calls of the target's encoder, as Rust.
    pub encoding: String,
    /// The vendor's intrinsics that it is, without `llvm.`.
    pub intrinsics: Vec<String>,
    /// For each value of its immediate or its `control`, it only moves bytes.
    pub permutes: bool,
    /// The form that takes its place where that one's features are there.
    pub upgrade: Option<usize>,
}

impl Inst {
    pub fn has(&self, name: &str) -> bool {
        self.traits.iter().any(|found| found == name)
    }

    /// Where a field is among the machine instruction's operands.
    pub fn position(&self, field: usize) -> usize {
        self.fields[..field].iter().filter(|field| field.kind != FieldKind::Flags).count()
    }
}

/// One of the instructions that a declaration stands for, given its generics.
#[derive(Clone, Copy)]
struct Variant {
    features: u64,
    is_upgraded: bool,
    /// An operand to read from memory, and the compound for its address.
    in_memory: Option<(usize, usize)>,
}

pub(super) fn name_of(expr: &Expr) -> Result<&str> {
    match &expr.kind {
        ExprKind::Name(name) => Ok(name),
        ExprKind::Generic(head, _) => name_of(head),
        _ => fail!(expr.place, "expected a name"),
    }
}

fn find(names: impl IntoIterator<Item = impl AsRef<str>>, name: &str, what: &str, place: &Place) -> Result<usize> {
    let Some(index) = names.into_iter().position(|found| found.as_ref() == name) else {
        fail!(place, "there is no {what} `{name}`");
    };
    Ok(index)
}

impl Model {
    fn register(&self, name: &str, place: &Place) -> Result<usize> {
        find(&self.registers, name, "register", place)
    }

    fn register_list(&self, names: &[Expr]) -> Result<Vec<usize>> {
        names.iter().map(|name| self.register(name_of(name)?, &name.place)).collect()
    }

    pub(super) fn compound_named(&self, name: &str) -> Option<usize> {
        self.compounds.iter().position(|compound| compound.name == name)
    }

    pub(super) fn add_class(&mut self, declaration: &Declaration) -> Result<()> {
        let scope = &Scope::new();
        let mut number =
            |name| declaration.properties.get(name).map(|expr| self.evaluator.number(expr, scope)).transpose();
        let (Some(bits), clears) = (number("bits")?, number("clears")?) else {
            fail!(declaration.place, "a class needs `bits`")
        };
        let holds = self.evaluator.members(declaration.clause("holds"), &[], scope)?;
        let holds = holds.iter().filter_map(|it| if let Val::Type(ty) = it { Some(*ty) } else { None }).collect();
        let (name, registers) = (declaration.name.to_string(), self.register_list(declaration.clause("="))?);
        self.classes.push(Class { name, bits: bits as u32, clears: clears.map(|bits| bits as u32), registers, holds });
        Ok(())
    }

    fn field(&mut self, param: &Param, scope: &Scope, place: &Place) -> Result<Field> {
        let options =
            |word: &'static str| param.options.iter().filter(move |option| *option.0 == *word).map(|it| &it.1);
        let (name, mut vector) = (name_of(&param.kind)?, None);
        if let ExprKind::Generic(_, width) = &param.kind.kind {
            vector = width.first().and_then(|it| self.evaluator.ty(it, scope).ok()).filter(|ty| ty.is_vector());
        }
        let kind = match (&param.kind.kind, name.split_at(1)) {
            _ if name == "block" => FieldKind::Block,
            _ if name == "flags" => FieldKind::Flags,
            (ExprKind::Name(_), (sign @ ("s" | "u"), digits)) if let Ok(bits) = digits.parse() => {
                FieldKind::Immediate { is_signed: sign == "s", bits }
            }
            (ExprKind::Generic(_, width), _) if width.len() == 1 => FieldKind::Register {
                class: find(self.classes.iter().map(|class| &class.name), name, "class", place)?,
                bits: self.evaluator.number(&width[0], scope)? as u32 * vector.map_or(1, Ty::count),
                role: match param.role.as_deref() {
                    None => Role::Use,
                    Some("late") => Role::LateUse,
                    Some("def") => Role::Def,
                    Some(_) => Role::EarlyDef,
                },
                fixed: options("in").next().map(|name| self.register(name, place)).transpose()?,
                tied: None,
            },
            _ => fail!(place, "`{name}` is no kind of operand"),
        };
        Ok(Field {
            name: param.name.to_string(),
            kind,
            vector,
            alternatives: options("or").map(|it| it.to_string()).collect(),
        })
    }

    /// The width at which meanings see a field.
    pub fn field_bits(&self, field: &Field) -> u32 {
        match field.kind {
            FieldKind::Register { bits, .. } => field.vector.map_or(bits, Ty::bits),
            FieldKind::Flags => self.flag_bits,
            FieldKind::Immediate { .. } | FieldKind::Block => 64,
        }
    }

    fn field_input(&mut self, index: usize, field: &Field) -> TermId {
        let bits = self.field_bits(field);
        self.evaluator.terms.input(index as u32, Facet::Value, bits)
    }

    pub(super) fn add_compound(&mut self, declaration: &Declaration) -> Result<()> {
        let (mut scope, mut fields, place) = (Scope::new(), Vec::new(), declaration.place.clone());
        for param in &declaration.params {
            let field = self.field(param, &scope, &place)?;
            scope.push((param.name.clone(), Val::Term(self.field_input(fields.len(), &field))));
            fields.push(field);
        }
        let (Some(result), [value]) = (&declaration.result, declaration.clause("=")) else {
            fail!(place, "a compound operand needs a type and a value");
        };
        let ty = self.evaluator.ty(result, &scope)?;
        let value = self.evaluator.term(value, &scope, ty.bits())?;
        self.compounds.push(Compound { name: declaration.name.to_string(), place, ty, fields, value });
        Ok(())
    }

    pub(super) fn add_insts(&mut self, declaration: &Declaration) -> Result<()> {
        let generics = declaration.family.generics.iter().map(|(name, _)| name.to_string());
        self.inst_generics.insert(declaration.name.to_string(), generics.collect());
        for scope in self.evaluator.instances(&declaration.family)? {
            let (needs, also) = (
                self.feature_set(declaration.clause("needs"), &scope)?,
                self.feature_set(declaration.clause("also"), &scope)?,
            );
            let is_upgraded = also != 0 && also & !needs == 0;
            let index = self.add_with_memory_forms(declaration, &scope, needs, is_upgraded)?;
            self.inst_index.insert(self.insts[index].name.clone(), index);
            if also != 0 && !is_upgraded {
                let upgrade = self.add_with_memory_forms(declaration, &scope, needs | also, true)?;
                self.insts[index].upgrade = Some(upgrade);
                for inst in &mut self.insts[upgrade..] {
                    (inst.name, inst.intrinsics, inst.permutes) =
                        (format!("{} upgraded", inst.name), Vec::new(), false);
                }
            }
        }
        Ok(())
    }

    /// Gives the index of the form that takes registers.
    fn add_with_memory_forms(
        &mut self,
        declaration: &Declaration,
        scope: &Scope,
        features: u64,
        is_upgraded: bool,
    ) -> Result<usize> {
        let variant = Variant { features, is_upgraded, in_memory: None };
        let (mut inst, index) = (self.inst(declaration, scope.clone(), variant)?, self.insts.len());
        let mut memory_forms = Vec::new();
        for (position, operand) in inst.operands.iter_mut().enumerate() {
            let alternatives = &inst.fields[operand.field].alternatives;
            if let Some(address) = alternatives.iter().find_map(|name| self.compound_named(name)) {
                memory_forms.push(self.inst(
                    declaration,
                    scope.clone(),
                    Variant { in_memory: Some((position, address)), ..variant },
                )?);
                operand.memory_form = Some((index + memory_forms.len(), address));
            }
        }
        self.insts.push(inst);
        self.insts.extend(memory_forms);
        Ok(index)
    }

    fn inst(&mut self, declaration: &Declaration, mut scope: Scope, variant: Variant) -> Result<Inst> {
        let (place, Variant { features, is_upgraded, in_memory }) = (&declaration.place, variant);
        let mut inst = Inst {
            name: with_generics(&declaration.name, scope.iter().map(|entry| &entry.1)),
            place: place.clone(),
            operands: Vec::new(),
            fields: Vec::new(),
            traits: Vec::new(),
            clobbers: self.register_list(declaration.clause("clobbers"))?,
            features,
            outputs: Vec::new(),
            flags: None,
            effect: None,
            traps: 0,
            assembly: String::new(),
            encoding: String::new(),
            intrinsics: Vec::new(),
            permutes: declaration.properties.has("permutes") && in_memory.is_none(),
            upgrade: None,
        };
        for (name, condition) in declaration.properties.0.iter().filter(|it| !matches!(&*it.0, "may_keep" | "permutes"))
        {
            if condition.as_ref().map_or(Ok(1), |condition| self.evaluator.number(condition, &scope))? != 0 {
                inst.traits.push(name.to_string());
            }
        }
        for name in declaration.clause("intrinsic").iter().filter(|_| in_memory.is_none()) {
            let name = self.spell(name, &scope, false, |_| None)?;
            inst.intrinsics.extend(Some(name).filter(|name| !name.is_empty()));
        }
        for (position, param) in declaration.params.iter().enumerate() {
            let address = in_memory.filter(|memory| memory.0 == position).map(|memory| memory.1);
            let value = self.add_operand(&mut inst, param, address, &scope)?;
            scope.push((param.name.clone(), value));
        }
        for (param, operand) in declaration.params.iter().zip(&inst.operands).filter(|_| !is_upgraded) {
            if let Some((_, other)) = param.options.iter().find(|option| *option.0 == *"tied")
                && let FieldKind::Register { tied, .. } = &mut inst.fields[operand.field].kind
            {
                *tied =
                    Some(inst.operands[find(inst.operands.iter().map(|it| &it.name), other, "operand", place)?].field);
            }
        }
        self.add_meaning(&mut inst, declaration, &scope)?;
        self.add_spelling(&mut inst, declaration, &scope, is_upgraded)?;
        Ok(inst)
    }

    /// Gives the operand's value.
    fn add_operand(&mut self, inst: &mut Inst, param: &Param, address: Option<usize>, scope: &Scope) -> Result<Val> {
        let (first, compound) = (inst.fields.len(), address.or(self.compound_named(name_of(&param.kind)?)));
        inst.operands.push(Operand { name: param.name.to_string(), field: first, compound, memory_form: None });
        let Some(compound) = compound else {
            let field = self.field(param, scope, &inst.place)?;
            let value =
                field.vector.map_or(Val::Term(self.field_input(first, &field)), |ty| Val::Variable(first as u32, ty));
            inst.fields.push(field);
            return Ok(value);
        };
        let Compound { fields, value, .. } = &self.compounds[compound];
        inst.fields.extend(fields.iter().cloned());
        let value = self
            .evaluator
            .terms
            .substitute(*value, |terms, field, facet, bits| terms.input(field + first as u32, facet, bits));
        if address.is_none() {
            return Ok(Val::Term(value));
        }
        inst.name += &format!(".{}", param.name);
        inst.traits.retain(|name| name != "commutative");
        let register = self.field(param, scope, &inst.place)?;
        let (ty, terms) = (register.vector.unwrap_or(Ty::Int(self.field_bits(&register))), &mut self.evaluator.terms);
        let step = terms.constant(16, terms.bits(value));
        let above = terms.apply(Prim::Add, &[value, step]);
        let reads = [("", value, ty), ("low", value, Ty::V128), ("high", above, Ty::V128)];
        Ok(Val::Row(reads.map(|(name, address, ty)| (name.into(), Val::Term(terms.read_lane(address, ty)))).into()))
    }

    fn add_meaning(&mut self, inst: &mut Inst, declaration: &Declaration, scope: &Scope) -> Result<()> {
        let mut assigned = Vec::new();
        for statement in declaration.clause("does") {
            match &statement.kind {
                ExprKind::Binary("=", sides) => assigned.push((name_of(&sides[0])?, &sides[1])),
                _ => inst.effect = Some(self.effect(statement, scope)?),
            }
        }
        let mut take = |name: &str| assigned.extract_if(.., |entry| entry.0 == name).last().map(|entry| entry.1);
        for (index, field) in inst.fields.iter().enumerate().filter(|(_, field)| field.is_def()) {
            let (FieldKind::Register { class, .. }, bits) = (field.kind, self.field_bits(field)) else { continue };
            let value = match take(&field.name) {
                Some(expr) => self.evaluator.term(expr, scope, bits)?,
                None => self.evaluator.terms.arbitrary(bits),
            };
            let (class, terms) = (&self.classes[class], &mut self.evaluator.terms);
            let whole = match class.clears {
                _ if field.vector.is_some() => value,
                Some(clears) if clears == bits && !declaration.properties.has("may_keep") => {
                    terms.resize(Prim::ZExt, value, class.bits)
                }
                _ => terms.resize_arbitrarily(value, class.bits.min(128)),
            };
            inst.outputs.push((index, whole));
        }
        let flag_bits = self.flag_bits;
        inst.flags = take("flags").map(|expr| self.evaluator.term(expr, scope, flag_bits)).transpose()?;
        if let Some((name, expr)) = assigned.first() {
            fail!(expr.place, "`{name}` is not defined by this instruction");
        }
        let never = self.evaluator.terms.truth(false);
        inst.traps = self.clause_term(declaration.clause("traps"), scope, 1)?.unwrap_or(never);

        let mut roots: Vec<_> = inst.outputs.iter().map(|output| output.1).chain(inst.flags).collect();
        roots.extend(inst.effect.iter().flat_map(|effect| &effect.args));
        let mut loads = false;
        self.terms().walk(&roots, |_, term| loads |= term.prim == Prim::Read);
        let implied = [
            ("loads", loads),
            ("effect", inst.effect.is_some()),
            ("writes_flags", inst.flags.is_some()),
            ("reads_flags", inst.fields.iter().any(|field| field.kind == FieldKind::Flags)),
        ];
        inst.traits.extend(implied.into_iter().filter(|it| it.1).map(|it| it.0.to_owned()));
        Ok(())
    }
}

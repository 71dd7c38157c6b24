//! The definitions of machine instructions.
//!
//! One declaration stands for several instructions: one for each combination of its generics, each with a memory form
//! for every operand that can fold a load, and each again as an upgraded form if the declaration has `also`.

use dagr_formula::{Facet, Prim, TermId};

use super::intrinsics::Intrinsic;
use super::operands::{Field, FieldKind};
use super::{Effect, Model, with_generics};
use crate::error::{Location, Result, fail};
use crate::evaluate::{Scope, Value};
use crate::syntax::ast::{Declaration, Ident, Param};
use crate::types::Ty;

/// An operand as a rule passes it: one field, or all the fields of a compound.
#[derive(Clone, Debug)]
pub struct Operand {
    pub name: String,
    /// The index of its first field.
    pub field: usize,
    pub compound: Option<usize>,
    pub memory_form: Option<MemoryForm>,
}

/// The instruction that reads an operand from memory instead of from a register.
#[derive(Clone, Copy, Debug)]
pub struct MemoryForm {
    pub inst: usize,
    /// The compound for the address.
    pub address: usize,
}

/// What an instruction leaves in a register that it defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    pub field: usize,
    /// One lane of a vector, or else the whole register up to 128 bits.
    pub value: TermId,
}

/// A machine instruction. In its terms, a variable is the index of a field.
#[derive(Clone, Debug)]
pub struct Inst {
    pub name: String,
    pub location: Location,
    pub operands: Vec<Operand>,
    pub fields: Vec<Field>,
    /// The names of its `dagr_machine::Traits`, in lower case.
    pub traits: Vec<String>,
    pub clobbers: Vec<usize>,
    pub features: u64,
    pub outputs: Vec<Output>,
    /// What it leaves in the condition flags.
    pub flags: Option<TermId>,
    pub effect: Option<Effect>,
    pub traps: TermId,
    /// Its lines of assembly. `{2}` is the operand at index 2, and `{m2}` the compound with the initial `m` there.
    pub assembly: String,
    /// The calls of the target's encoder, as Rust.
    pub encoding: String,
    /// The vendor's intrinsics that are just this instruction.
    pub intrinsics: Vec<Intrinsic>,
    /// It is a shuffle: for each value of its immediate or of its operand `control`, it only moves bytes.
    pub permutes: bool,
    /// The form that takes its place where the features of that form are present.
    pub upgrade: Option<usize>,
    /// The names of the operands that only other members of its family have.
    pub(super) absent_operands: Vec<String>,
}

impl Inst {
    pub fn has(&self, name: &str) -> bool {
        self.traits.iter().any(|found| found == name)
    }

    /// The index of a field among the operands of the machine instruction, which do not include flags.
    pub fn position(&self, field: usize) -> usize {
        self.fields[..field].iter().filter(|field| !field.is_flags()).count()
    }

    pub fn field_named(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    /// Whether only other members of its family have this operand.
    pub(super) fn lacks(&self, name: &str) -> bool {
        self.absent_operands.iter().any(|absent| absent == name)
    }

    pub(super) fn operand_named(&self, name: &str) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.name == name)
    }
}

/// Picks one of the instructions that a declaration stands for, given its generics.
#[derive(Clone, Copy)]
struct Variant {
    features: u64,
    /// It is the form that `also` adds, which has no tied operands.
    is_upgraded: bool,
    folded_load: Option<FoldedLoad>,
}

#[derive(Clone, Copy)]
struct FoldedLoad {
    /// The index of the operand that is read from memory.
    operand: usize,
    /// The compound for its address.
    address: usize,
}

impl Model {
    pub(super) fn add_insts(&mut self, declaration: &Declaration) -> Result<()> {
        let generics = declaration.family.generics.iter().map(|generic| generic.name.clone()).collect();
        self.inst_generics.insert(declaration.name.to_string(), generics);
        for scope in self.evaluator.instances(&declaration.family)? {
            let needs = self.feature_set(declaration.clause("needs"), &scope)?;
            let also = self.feature_set(declaration.clause("also"), &scope)?;
            // An instruction that needs the features of its upgraded form anyway exists only in that form.
            let is_only_upgraded = also != 0 && also & !needs == 0;
            let variant = Variant { features: needs, is_upgraded: is_only_upgraded, folded_load: None };
            let index = self.add_with_memory_forms(declaration, &scope, variant)?;
            self.inst_index.insert(self.insts[index].name.clone(), index);
            if also != 0 && !is_only_upgraded {
                self.insts[index].upgrade = Some(self.add_upgraded_form(declaration, &scope, needs | also)?);
            }
        }
        Ok(())
    }

    /// Rules, intrinsics and shuffles all name the plain form, which is upgraded once it has been selected.
    fn add_upgraded_form(&mut self, declaration: &Declaration, scope: &Scope, features: u64) -> Result<usize> {
        let variant = Variant { features, is_upgraded: true, folded_load: None };
        let index = self.add_with_memory_forms(declaration, scope, variant)?;
        for inst in &mut self.insts[index..] {
            inst.name += " upgraded";
            inst.intrinsics.clear();
            inst.permutes = false;
        }
        Ok(index)
    }

    /// Adds the form that takes registers and then its memory forms, and returns the index of the first.
    fn add_with_memory_forms(&mut self, declaration: &Declaration, scope: &Scope, variant: Variant) -> Result<usize> {
        let index = self.add_inst(declaration, scope, variant)?;
        for operand in 0..self.insts[index].operands.len() {
            let inst = &self.insts[index];
            let alternatives = &inst.fields[inst.operands[operand].field].alternatives;
            if let Some(address) = alternatives.iter().find_map(|name| self.compound_named(name)) {
                let folded_load = Some(FoldedLoad { operand, address });
                let inst = self.add_inst(declaration, scope, Variant { folded_load, ..variant })?;
                self.insts[index].operands[operand].memory_form = Some(MemoryForm { inst, address });
            }
        }
        Ok(index)
    }

    fn add_inst(&mut self, declaration: &Declaration, generics: &Scope, variant: Variant) -> Result<usize> {
        let mut inst = Inst {
            name: with_generics(&declaration.name, generics.values()),
            location: declaration.location.clone(),
            operands: Vec::new(),
            fields: Vec::new(),
            clobbers: self.register_list(declaration.clause("clobbers"))?,
            traits: self.declared_traits(declaration, generics)?,
            features: variant.features,
            outputs: Vec::new(),
            flags: None,
            effect: None,
            traps: self.evaluator.terms.boolean(false),
            assembly: String::new(),
            encoding: String::new(),
            intrinsics: Vec::new(),
            permutes: false,
            upgrade: None,
            absent_operands: Vec::new(),
        };
        let mut scope = generics.clone();
        let mut folded_bytes = None;
        for param in &declaration.params {
            let value = match variant.folded_load {
                _ if !self.evaluator.holds(param.condition.as_ref(), generics)? => {
                    inst.absent_operands.push(param.name.to_string());
                    Value::Text("".into())
                }
                Some(FoldedLoad { operand, address }) if operand == inst.operands.len() => {
                    let register = self.field(param, &scope, &inst.location)?;
                    let ty = register.vector.unwrap_or(Ty::Int(self.field_bits(&register)));
                    folded_bytes = Some(ty.size() / 8);
                    self.add_memory_operand(&mut inst, param, address, ty)
                }
                _ => self.add_operand(&mut inst, param, &scope)?,
            };
            scope.bind(param.name.clone(), value);
        }
        if variant.folded_load.is_none() {
            inst.permutes = declaration.properties.has("permutes")
                && self.evaluator.holds(declaration.properties.argument("permutes"), generics)?;
            inst.intrinsics = self.intrinsics(&inst, declaration, generics)?;
        }
        if !variant.is_upgraded {
            tie_operands(&mut inst, declaration)?;
        }
        self.add_semantics(&mut inst, declaration, &scope)?;
        inst.assembly = self.assembly(&inst, declaration, &scope, variant.is_upgraded)?;
        inst.encoding = self.encoding(&inst, declaration, &scope, variant.is_upgraded)?;
        if let Some(bytes) = folded_bytes {
            inst.encoding += &format!(".accesses({bytes})");
        }
        self.insts.push(inst);
        Ok(self.insts.len() - 1)
    }

    /// The properties whose conditions hold, apart from those that matter only while the tables are built.
    fn declared_traits(&mut self, declaration: &Declaration, scope: &Scope) -> Result<Vec<String>> {
        let mut traits = Vec::new();
        for property in declaration.properties.iter() {
            let is_trait = !matches!(&*property.name, "may_keep" | "permutes");
            if is_trait && self.evaluator.holds(property.argument.as_ref(), scope)? {
                traits.push(property.name.to_string());
            }
        }
        Ok(traits)
    }

    /// Adds an operand's fields, and returns the value that the instruction's formulas see for it.
    fn add_operand(&mut self, inst: &mut Inst, param: &Param, scope: &Scope) -> Result<Value> {
        if let Some(compound) = self.compound_named(param.kind.head_name()?) {
            return Ok(Value::Term(self.add_compound_operand(inst, param, compound)));
        }
        let index = inst.fields.len();
        let field = self.field(param, scope, &inst.location)?;
        let value = match field.vector {
            Some(ty) => Value::Variable(index as u32, ty),
            None => Value::Term(self.field_input(index, &field)),
        };
        inst.operands.push(Operand { name: param.name.to_string(), field: index, compound: None, memory_form: None });
        inst.fields.push(field);
        Ok(value)
    }

    /// Returns the compound's value, with its variables renumbered to be the instruction's fields.
    fn add_compound_operand(&mut self, inst: &mut Inst, param: &Param, compound: usize) -> TermId {
        let first = inst.fields.len();
        let name = param.name.to_string();
        inst.operands.push(Operand { name, field: first, compound: Some(compound), memory_form: None });
        let compound = &self.compounds[compound];
        inst.fields.extend(compound.fields.iter().cloned());
        let terms = &mut self.evaluator.terms;
        terms.substitute(compound.value, |terms, field, facet, bits| terms.input(first as u32 + field, facet, bits))
    }

    /// Adds an address in place of a register operand. The formulas see the memory there as they would the register.
    fn add_memory_operand(&mut self, inst: &mut Inst, param: &Param, compound: usize, ty: Ty) -> Value {
        let address = self.add_compound_operand(inst, param, compound);
        inst.name += &format!(".{}", param.name);
        inst.traits.retain(|name| name != "commutative" && name != "absorbs_copy");

        let terms = &mut self.evaluator.terms;
        let mut columns = vec![(Ident::from(""), Value::Term(terms.read_lane(address, ty)))];
        for (index, (name, _)) in (0..).zip(Facet::QUARTERS) {
            let offset = terms.constant(index * u128::from(Ty::V128.size() / 8), terms.bits(address));
            let start = if index == 0 { address } else { terms.apply(Prim::Add, &[address, offset]) };
            columns.push((Ident::from(name), Value::Term(terms.read_lane(start, Ty::V128))));
        }
        Value::Row(columns.into())
    }
}

/// Resolves each `tied` to the field that it names.
fn tie_operands(inst: &mut Inst, declaration: &Declaration) -> Result<()> {
    for param in &declaration.params {
        let Some(name) = param.options("tied").next() else { continue };
        let field_of = |name: &str| inst.operand_named(name).map(|operand| operand.field);
        let (Some(own), Some(other)) = (field_of(&param.name), field_of(name)) else {
            if inst.lacks(&param.name) || inst.lacks(name) {
                continue;
            }
            fail!(declaration.location, "there is no operand `{name}`");
        };
        if let FieldKind::Register { tied, .. } = &mut inst.fields[own].kind {
            *tied = Some(other);
        }
    }
    Ok(())
}

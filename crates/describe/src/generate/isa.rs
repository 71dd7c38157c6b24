//! Writes the tables of a target's registers, instructions and features, for `dagr-machine` and the target's encoder.

use dagr_formula::{Facet, Prim, TermId};

use super::rust::{array, constant, constant_name, flag_set, list, opcode, option};
use crate::model::encoding::variant_name;
use crate::{Class, Field, FieldKind, Inst, Intrinsic, Model, Ty};

/// The source needs `dagr_machine::*` in scope, and the target's `Encoding`, whose methods the descriptions call.
pub fn isa(model: &Model) -> String {
    let mut out = String::new();
    for (index, name) in model.registers.iter().enumerate() {
        out += &constant(name, "PReg", format!("PReg({index})"));
    }
    for (index, class) in model.classes.iter().enumerate() {
        out += &constant(&class.name, "Class", format!("Class({index})"));
    }
    for (index, inst) in model.insts.iter().enumerate() {
        out += &constant(&inst.name, "Opcode", opcode(index));
    }
    out += &relocation_kinds(model);
    out += &array("CLASSES", "ClassInfo", model.classes.iter().map(|class| class_info(model, class)));
    out += &array("INSTS", "InstInfo", model.insts.iter().map(|inst| inst_info(model, inst)));
    out += &array("ASSEMBLY", "&str", model.insts.iter().map(|inst| format!("{:?}", inst.assembly)));
    out += &array("ENCODINGS", "Encoding", model.insts.iter().map(|inst| format!("Encoding::NONE{}", inst.encoding)));
    out += &array("INTRINSICS", "Intrinsic", intrinsics(model));

    let mut features = Vec::new();
    for (index, feature) in model.features.iter().enumerate() {
        out += &format!("pub const HAS_{}: Features = Features(1 << {index});\n", constant_name(&feature.name));
        // LLVM's names have dots, which a description writes as underscores.
        features.push(format!("({:?}, Features({}))", feature.name.replace('_', "."), feature.closure));
    }
    let features = list(features);
    let registers = list(model.registers.iter().map(|name| format!("{name:?}")));
    out + &format!(
        "pub static ISA: Isa = Isa {{ insts: &INSTS, classes: &CLASSES, register_names: &[{registers}], features: &[{features}] }};\n"
    )
}

/// The enum of the target's relocations, and the list that finds one by its number.
fn relocation_kinds(model: &Model) -> String {
    let variants = list(model.relocations.iter().map(|name| variant_name(name)));
    let kinds = model.relocations.iter().map(|name| format!("RelocationKind::{}", variant_name(name)));
    format!("#[derive(Clone, Copy, Debug, PartialEq, Eq)]\npub enum RelocationKind {{ {variants} }}\n")
        + &array("RELOCATION_KINDS", "RelocationKind", kinds)
}

/// They are sorted by name, and those of one name stay in the order of their instructions.
fn intrinsics(model: &Model) -> Vec<String> {
    let mut all = Vec::new();
    for (index, inst) in model.insts.iter().enumerate() {
        all.extend(inst.intrinsics.iter().map(|intrinsic| (intrinsic, index)));
    }
    all.sort_by_key(|(intrinsic, _)| &intrinsic.name);
    let row = |(intrinsic, index): (&Intrinsic, usize)| {
        let arguments = list(intrinsic.arguments.iter().map(|argument| format!("Argument::{argument:?}")));
        format!("Intrinsic {{ name: {:?}, opcode: {}, arguments: &[{arguments}] }}", intrinsic.name, opcode(index))
    };
    all.into_iter().map(row).collect()
}

fn register_set(registers: &[usize]) -> String {
    let mut set = 0u128;
    for register in registers {
        set |= 1 << register;
    }
    format!("RegSet({set:#x})")
}

fn class_info(model: &Model, class: &Class) -> String {
    // A register bank is a class that holds types. Every other class is a subset of one.
    let is_its_bank = |bank: &Class| {
        !bank.holds.is_empty() && class.registers.iter().all(|register| bank.registers.contains(register))
    };
    let bank = model.classes.iter().position(is_its_bank).unwrap_or(0);
    format!(
        "ClassInfo {{ name: {:?}, order: &[{}], members: {}, bank: Class({bank}), bytes: {} }}",
        class.name,
        list(class.registers.iter().map(|register| format!("PReg({register})"))),
        register_set(&class.registers),
        class.bits / 8,
    )
}

fn inst_info(model: &Model, inst: &Inst) -> String {
    let traits = inst.traits.iter().map(String::as_str).chain(extension_trait(model, inst));
    let operands = (0..inst.fields.len()).filter_map(|field| operand_info(model, inst, field));
    let mut memory_forms = Vec::new();
    for operand in &inst.operands {
        if let Some(memory_form) = operand.memory_form {
            memory_forms.push(format!("({}, {})", inst.position(operand.field), opcode(memory_form.inst)));
        }
    }
    format!(
        "InstInfo {{ name: {:?}, traits: {}, operands: &[{}], clobbers: {}, memory_forms: &[{}], plain: {}, \
         length_bounds: {:?}, needs: Features({}), upgrade: {} }}",
        inst.name,
        flag_set("Traits", traits),
        list(operands),
        register_set(&inst.clobbers),
        list(memory_forms),
        option(form_without_flags(model, inst).map(opcode)),
        length_bounds(model, inst),
        inst.features,
        option(inst.upgrade.map(opcode)),
    )
}

fn is_general(model: &Model, field: &Field) -> bool {
    match field.kind {
        FieldKind::Register { class, .. } => model.classes[class].holds.contains(&Ty::Int(8)),
        _ => false,
    }
}

/// The result of an `and` is as short as either operand, so it has two bounds.
fn length_bounds(model: &Model, inst: &Inst) -> [u8; 2] {
    let Some(output) = inst.outputs.first() else { return [0; 2] };
    if output.field != 0 || !is_general(model, &inst.fields[0]) {
        return [0; 2];
    }
    let mut result = model.terms().get(output.value);
    if result.prim == Prim::ZExt {
        result = model.terms().get(result.args[0]);
    }
    let bound = |term| bounding_operands(model, inst, term).unwrap_or(0);
    if result.prim == Prim::And { [bound(result.args[0]), bound(result.args[1])] } else { [bound(output.value), 0] }
}

/// Some operands, the longest of which has at least as many significant bits as a term.
fn bounding_operands(model: &Model, inst: &Inst, term: TermId) -> Option<u8> {
    let term = model.terms().get(term);
    let of_argument = |index: usize| bounding_operands(model, inst, term.args[index]);
    match term.prim {
        Prim::Input(Facet::Value) => {
            let index = term.args[0] as usize;
            let field = &inst.fields[index];
            let is_number = is_general(model, field) || matches!(field.kind, FieldKind::Immediate { .. });
            if is_number { 1u8.checked_shl(inst.position(index) as u32) } else { None }
        }
        Prim::ZExt | Prim::Trunc | Prim::LShr | Prim::UDiv => of_argument(0),
        Prim::Or | Prim::Xor => Some(of_argument(0)? | of_argument(1)?),
        Prim::If => Some(of_argument(1)? | of_argument(2)?),
        _ => None,
    }
}

/// The trait of an instruction that only extends a general register. It is redundant where that is known to be done.
fn extension_trait(model: &Model, inst: &Inst) -> Option<&'static str> {
    let [output] = inst.outputs[..] else { return None };
    if inst.flags.is_some() || inst.effect.is_some() || !inst.fields.iter().all(|field| is_general(model, field)) {
        return None;
    }
    let result = model.terms().get(output.value);
    let name = match result.prim {
        Prim::ZExt => "zero_extends",
        Prim::SExt => "sign_extends",
        _ => return None,
    };
    let extends_operand = model.terms().get(result.args[0]).prim == Prim::Input(Facet::Value);
    if extends_operand { Some(name) } else { None }
}

/// For an instruction that writes the flags, finds one that gives the same results and leaves the flags alone.
fn form_without_flags(model: &Model, inst: &Inst) -> Option<usize> {
    if inst.flags.is_none() || inst.outputs.is_empty() {
        return None;
    }
    model.insts.iter().position(|other| {
        let has_same_fields =
            other.fields.iter().map(|field| field.kind).eq(inst.fields.iter().map(|field| field.kind));
        other.outputs == inst.outputs && has_same_fields && !other.has("writes_flags")
    })
}

/// Returns `None` for the flags, which are not an operand of the machine instruction.
fn operand_info(model: &Model, inst: &Inst, index: usize) -> Option<String> {
    let field = &inst.fields[index];
    match field.kind {
        FieldKind::Flags => None,
        FieldKind::Block => Some("OperandInfo::Block".to_owned()),
        FieldKind::Immediate { .. } => Some("OperandInfo::Imm".to_owned()),
        FieldKind::Register { class, bits, role, fixed, tied } => {
            let constraint = match (fixed, tied) {
                (Some(register), _) => format!("Fixed(PReg({register}))"),
                (None, Some(other)) => format!("Tied({})", inst.position(other)),
                (None, None) => format!("Class(Class({class}))"),
            };
            let zero_from = extended_from(model, inst, index, Prim::ZExt);
            let sign_from = extended_from(model, inst, index, Prim::SExt);
            Some(format!(
                "OperandInfo::Reg(RegInfo {{ role: Role::{role:?}, constraint: Constraint::{constraint}, class: \
                 Class({class}), bits: {bits}, upper: Upper {{ zero_from: {zero_from}, sign_from: {sign_from} }}, \
                 is_base: {}, takes_zero: {} }})",
                field.allows("slot"),
                field.allows("zero"),
            ))
        }
    }
}

/// The width from which the scalar that an instruction defines in a field is extended, or `u8::MAX` if it is not.
fn extended_from(model: &Model, inst: &Inst, field: usize, extension: Prim) -> u8 {
    let terms = model.terms();
    if let Some(output) = inst.outputs.iter().find(|output| output.field == field)
        && inst.fields[field].vector.is_none()
        && terms.get(output.value).prim == extension
    {
        return terms.get(terms.get(output.value).args[0]).bits;
    }
    u8::MAX
}

//! The tables of a target's registers and instructions, for `dagr-machine` and the target's encoder.

use dagr_formula::{Facet, Prim};

use super::{array, constant_name, flag_set, list};
use crate::{Field, FieldKind, Inst, Model, Ty};

/// Needs `dagr_machine::*` in scope, and the target's `Encoding`, whose methods the descriptions call.
pub fn isa(model: &Model) -> String {
    let mut out = String::new();
    for (index, name) in model.registers.iter().enumerate() {
        out += &format!("pub const {}: PReg = PReg({index});\n", constant_name(name));
    }
    for (index, class) in model.classes.iter().enumerate() {
        out += &format!("pub const {}: Class = Class({index});\n", constant_name(&class.name));
    }
    for (index, inst) in model.insts.iter().enumerate() {
        out += &format!("pub const {}: Opcode = {};\n", constant_name(&inst.name), opcode(index));
    }
    let classes = model.classes.iter().map(|class| {
        let includes =
            |other: &&crate::Class| class.registers.iter().all(|register| other.registers.contains(register));
        let bank = model.classes.iter().position(|other| includes(&other) && !other.holds.is_empty()).unwrap_or(0);
        format!(
            "ClassInfo {{ name: {:?}, order: &[{}], members: {}, bank: Class({bank}), bytes: {} }}",
            class.name,
            list(class.registers.iter().map(|register| format!("PReg({register})"))),
            register_set(&class.registers),
            class.bits / 8,
        )
    });
    out += &array("CLASSES", "ClassInfo", classes);
    out += &array("INSTS", "InstInfo", model.insts.iter().map(|inst| inst_info(model, inst)));
    out += &array("ASSEMBLY", "&str", model.insts.iter().map(|inst| format!("{:?}", inst.assembly)));
    out += &array("ENCODINGS", "Encoding", model.insts.iter().map(|inst| format!("Encoding::NONE{}", inst.encoding)));
    let intrinsics = model
        .insts
        .iter()
        .enumerate()
        .flat_map(|(index, inst)| inst.intrinsics.iter().map(move |name| format!("({name:?}, {})", opcode(index))));
    out += &array("INTRINSICS", "(&str, Opcode)", intrinsics);
    for (index, (name, _)) in model.features.iter().enumerate() {
        out += &format!("pub const HAS_{}: Features = Features(1 << {index});\n", constant_name(name));
    }
    let features =
        list(model.features.iter().map(|(name, set)| format!("({:?}, Features({set}))", name.replace('_', "."))));
    let registers = list(model.registers.iter().map(|name| format!("{name:?}")));
    out + &format!(
        "pub static ISA: Isa = Isa {{ insts: &INSTS, classes: &CLASSES, register_names: &[{registers}], features: &[{features}] }};\n"
    )
}

pub(super) fn opcode(inst: usize) -> String {
    format!("Opcode({inst})")
}

fn optional(inst: Option<usize>) -> String {
    inst.map_or("None".into(), |inst| format!("Some({})", opcode(inst)))
}

fn register_set(registers: &[usize]) -> String {
    format!("RegSet({:#x})", registers.iter().fold(0u128, |set, register| set | 1 << register))
}

fn inst_info(model: &Model, inst: &Inst) -> String {
    let operands = inst.fields.iter().enumerate().filter_map(|(index, field)| operand_info(model, inst, index, field));
    let memory_forms = inst
        .operands
        .iter()
        .filter_map(|operand| Some(format!("({}, {})", inst.position(operand.field), opcode(operand.memory_form?.0))));
    // An instruction that only extends a register may be dropped where that is known to be done.
    let terms = model.terms();
    let is_general = |field: &Field| matches!(field.kind, FieldKind::Register { class, .. } if model.classes[class].holds.contains(&Ty::Int(8)));
    let extension = match inst.outputs[..] {
        [(_, value)] if inst.flags.is_none() && inst.effect.is_none() && inst.fields.iter().all(is_general) => {
            Some(terms.get(value))
        }
        _ => None,
    };
    let extension = extension.and_then(|term| match term.prim {
        Prim::ZExt | Prim::SExt if terms.get(term.args[0]).prim != Prim::Input(Facet::Value) => None,
        Prim::ZExt => Some("zero_extends"),
        Prim::SExt => Some("sign_extends"),
        _ => None,
    });
    format!(
        "InstInfo {{ name: {:?}, traits: {}, operands: &[{}], clobbers: {}, memory_forms: &[{}], plain: {}, \
         needs: Features({}), upgrade: {} }}",
        inst.name,
        flag_set("Traits", inst.traits.iter().map(String::as_str).chain(extension)),
        list(operands),
        register_set(&inst.clobbers),
        list(memory_forms),
        optional(plain(model, inst)),
        inst.features,
        optional(inst.upgrade),
    )
}

/// An instruction that gives the same results as this one, and leaves the flags alone.
fn plain(model: &Model, inst: &Inst) -> Option<usize> {
    let kinds = |inst: &Inst| inst.fields.iter().map(|field| field.kind).collect::<Vec<_>>();
    let is_plain =
        |other: &Inst| other.outputs == inst.outputs && !other.has("writes_flags") && kinds(other) == kinds(inst);
    model.insts.iter().position(|other| inst.flags.is_some() && !inst.outputs.is_empty() && is_plain(other))
}

fn operand_info(model: &Model, inst: &Inst, index: usize, field: &Field) -> Option<String> {
    let (class, bits, role, fixed, tied) = match field.kind {
        FieldKind::Flags => return None,
        FieldKind::Block => return Some("OperandInfo::Block".into()),
        FieldKind::Immediate { .. } => return Some("OperandInfo::Imm".into()),
        FieldKind::Register { class, bits, role, fixed, tied } => (class, bits, role, fixed, tied),
    };
    let constraint = match (fixed, tied) {
        (Some(register), _) => format!("Fixed(PReg({register}))"),
        (_, Some(field)) => format!("Tied({})", inst.position(field)),
        _ => format!("Class(Class({class}))"),
    };
    let value = inst.outputs.iter().find(|output| output.0 == index).map(|output| model.terms().get(output.1));
    let [zero_from, sign_from] = [Prim::ZExt, Prim::SExt].map(|prim| {
        value
            .filter(|term| term.prim == prim && field.vector.is_none())
            .map_or(u8::MAX.into(), |term| model.terms().bits(term.args[0]))
    });
    Some(format!(
        "OperandInfo::Reg(RegInfo {{ role: Role::{role:?}, constraint: Constraint::{constraint}, class: \
         Class({class}), bits: {bits}, upper: Upper {{ zero_from: {zero_from}, sign_from: {sign_from} }}, is_base: {} }})",
        field.allows("slot"),
    ))
}

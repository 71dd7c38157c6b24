//! The table of what each instruction permutes, which is found by running its meaning on numbered bytes.

use dagr_formula::{Facet, evaluate};

use super::isa::opcode;
use super::{array, list};
use crate::{Field, FieldKind, Inst, Model, Result, Ty, fail};

/// As in the compiler: a byte comes from the first operand, from 32 up from the second, or is one of these.
const ZERO: u8 = 64;
const UNKNOWN: u8 = 65;

fn is_data(field: &Field) -> bool {
    matches!(field.kind, FieldKind::Register { .. }) && !field.is_def() && field.name != "control"
}

/// The bytes of the result, if those of the operands are numbered from one and then passed through `code`.
fn probe(model: &Model, inst: &Inst, selector: u8, code: impl Fn(u8) -> u8) -> Vec<u8> {
    let (result, term) = (inst.fields[0].vector.unwrap_or(Ty::Void), inst.outputs[0].1);
    let lane = |lane: u32| {
        let mut inputs = |field: u32, facet| {
            let start = match facet {
                Facet::Lane => return lane.into(),
                Facet::Arbitrary => return u128::MAX,
                _ if !is_data(&inst.fields[field as usize]) => return selector.into(),
                Facet::Low => 0,
                Facet::High => 16,
                _ => inst.fields[field as usize].vector.map_or(0, |ty| lane * ty.bits() / 8),
            };
            u128::from_le_bytes(std::array::from_fn(|index| code((32 * field - 31 + start) as u8 + index as u8)))
        };
        evaluate(model.terms().table(), term, &mut inputs).to_le_bytes().into_iter().take(result.bits() as usize / 8)
    };
    (0..result.count()).flat_map(lane).collect()
}

/// `None` if it does more than to move bytes.
fn sources(model: &Model, inst: &Inst, selector: u8) -> Option<Vec<u8>> {
    let source = |(plain, inverted): (u8, u8)| match plain {
        0 if inverted == 0 => Some(ZERO),
        1..=64 if inverted == !plain => Some(plain - 1),
        _ => (plain & inverted == 0xff).then_some(UNKNOWN),
    };
    let bytes = probe(model, inst, selector, |it| it).into_iter().zip(probe(model, inst, selector, |it| !it));
    bytes.map(source).chain(std::iter::repeat(Some(UNKNOWN))).take(32).collect()
}

pub(super) fn permuters(model: &Model) -> Result<String> {
    let mut rows = Vec::new();
    for (index, inst) in model.insts.iter().enumerate().filter(|(_, inst)| inst.permutes) {
        let last = &inst.fields[inst.fields.len() - 1];
        let (selectors, selection) = match (last.kind, last.vector) {
            (FieldKind::Immediate { bits, .. }, _) => (1 << bits, "Immediate".into()),
            (_, Some(ty)) if last.name == "control" => (256, format!("Control({})", ty.bits() / 8)),
            _ => (1, "Fixed".into()),
        };
        let mut choices: Vec<(u8, Vec<u8>)> = Vec::new();
        for selector in (0..selectors).map(|it: u32| it as u8) {
            let new = sources(model, inst, selector).filter(|new| choices.iter().all(|old| old.1 != *new));
            choices.extend(new.map(|sources| (selector, sources)));
        }
        if choices.is_empty() {
            fail!(inst.place, "`{}` does not permute bytes", inst.name);
        }
        let reach = (0..32).map(|at| choices.iter().fold(0u128, |reach, choice| reach | 1 << choice.1[at]));
        let spell = |(selector, bytes): &(u8, Vec<u8>)| format!("({selector}, *b\"{}\")", bytes.escape_ascii());
        rows.push(format!(
            "Permuter {{ opcode: {}, needs: {}, bytes: {}, inputs: {}, selection: Selection::{selection}, reach: [{}], \
             choices: &[{}] }}",
            opcode(index),
            inst.features,
            inst.fields.iter().filter_map(|field| field.vector).map(Ty::size).max().unwrap_or(0) / 8,
            inst.fields.iter().filter(|field| is_data(field)).count(),
            list(reach),
            list(choices.iter().map(spell)),
        ));
    }
    Ok(array("PERMUTERS", "Permuter", rows))
}

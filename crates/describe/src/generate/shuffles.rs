//! Writes the table of shuffle instructions, with the shuffle masks that each can do.
//!
//! The masks are not declared. They are found by running the semantics of the instruction on numbered bytes.

use dagr_formula::{Facet, evaluate};

use super::rust::{array, list, opcode};
use crate::error::{Result, fail};
use crate::{Field, FieldKind, Inst, Model, Ty};

/// The size of the widest vector.
const MASK_BYTES: usize = 32;

/// The entries of a mask are as in the code generator: an index into the first operand, or [`MASK_BYTES`] plus an index
/// into the second, or one of these two.
const ZERO: u8 = 2 * MASK_BYTES as u8;
const UNKNOWN: u8 = ZERO + 1;

/// For each byte of the result, where it comes from.
type Mask = [u8; MASK_BYTES];

/// What an instruction does for one value of its immediate, or of the lanes of its operand `control`.
struct Choice {
    selector: u8,
    mask: Mask,
}

/// For each byte of a result and each source, the set of the rows of the table that can take it from there.
type Providers = [[u128; UNKNOWN as usize + 1]; MASK_BYTES];

pub fn shuffle_table(model: &Model) -> Result<String> {
    let mut rows = Vec::new();
    let mut providers: Providers = [[0; _]; _];
    for (index, inst) in model.insts.iter().enumerate().filter(|(_, inst)| inst.permutes) {
        let Some(bit) = 1u128.checked_shl(rows.len() as u32) else {
            fail!(inst.location, "a target may have at most {} instructions that permute", u128::BITS);
        };
        let (row, choices) = shuffle_row(model, index, inst)?;
        rows.push(row);
        for choice in choices {
            for (by_source, source) in providers.iter_mut().zip(choice.mask) {
                by_source[usize::from(source)] |= bit;
            }
        }
    }
    let providers = providers.map(|by_source| format!("[{}]", list(by_source)));
    Ok(array("PERMUTERS", "Permuter", rows) + &array("PROVIDERS", "Providers", providers))
}

fn shuffle_row(model: &Model, index: usize, inst: &Inst) -> Result<(String, Vec<Choice>)> {
    let last = &inst.fields[inst.fields.len() - 1];
    let (selector_bits, selection) = match (last.kind, last.vector) {
        (FieldKind::Immediate { bits, .. }, _) => (bits, "Immediate".to_owned()),
        (_, Some(ty)) if last.name == "control" => (u8::BITS, format!("Control({})", ty.bits() / 8)),
        _ => (0, "Fixed".to_owned()),
    };
    let choices = distinct_choices(model, inst, selector_bits);
    if choices.is_empty() {
        fail!(inst.location, "`{}` does not permute bytes", inst.name);
    }
    let row = format!(
        "Permuter {{ opcode: {}, needs: {}, bytes: {}, inputs: {}, selection: Selection::{selection}, is_wide: {}, \
         strides: [{}], choices: &[{}] }}",
        opcode(index),
        inst.features,
        inst.fields.iter().filter_map(|field| field.vector).map(Ty::size).max().unwrap_or(0) / 8,
        inst.fields.iter().filter(|field| is_data_input(field)).count(),
        choices.iter().any(|choice| choice.mask[MASK_BYTES / 2] != UNKNOWN),
        list((0..MASK_BYTES).map(|at| stride(&choices, at))),
        list(choices.iter().map(|choice| format!("({}, *b\"{}\")", choice.selector, choice.mask.escape_ascii()))),
    );
    Ok((row, choices))
}

/// The size of the largest aligned runs of choices in which one byte always has one source.
fn stride(choices: &[Choice], at: usize) -> usize {
    let is_constant = |run: &[Choice]| run.iter().all(|choice| choice.mask[at] == run[0].mask[at]);
    (1..=choices.len()).rfind(|&size| choices.chunks(size).all(is_constant)).unwrap_or(1)
}

/// Of several selectors that give one mask, the smallest is kept.
fn distinct_choices(model: &Model, inst: &Inst, selector_bits: u32) -> Vec<Choice> {
    let mut choices: Vec<Choice> = Vec::new();
    for selector in 0..1u32 << selector_bits {
        let selector = selector as u8;
        if let Some(mask) = infer_mask(model, inst, selector)
            && choices.iter().all(|choice| choice.mask != mask)
        {
            choices.push(Choice { selector, mask });
        }
    }
    choices
}

/// Returns `None` if the instruction does more than move bytes.
///
/// It runs twice, the second time on inverted inputs. A byte that is moved comes out inverted, a byte that is cleared
/// stays zero, and an arbitrary byte stays all ones.
fn infer_mask(model: &Model, inst: &Inst, selector: u8) -> Option<Mask> {
    let plain = run(model, inst, selector, |label| label);
    let inverted = run(model, inst, selector, |label| !label);
    let mut mask = [UNKNOWN; MASK_BYTES];
    for (source, bytes) in mask.iter_mut().zip(plain.into_iter().zip(inverted)) {
        *source = match bytes {
            (0, 0) => ZERO,
            (u8::MAX, u8::MAX) => UNKNOWN,
            (label @ 1..=ZERO, inverted) if inverted == !label => label - 1,
            _ => return None,
        };
    }
    Some(mask)
}

/// Computes the bytes of the result. Each input byte is `encode` of its label, which is its entry in a mask plus one.
fn run(model: &Model, inst: &Inst, selector: u8, encode: impl Fn(u8) -> u8) -> Vec<u8> {
    let result_type = inst.fields[0].vector.unwrap_or(Ty::Void);
    let mut result = Vec::new();
    for lane in 0..result_type.count() {
        let mut inputs = |index: u32, facet| {
            match facet {
                Facet::Lane => return lane.into(),
                Facet::Arbitrary => return u128::MAX,
                _ => {}
            }
            let field = &inst.fields[index as usize];
            if !is_data_input(field) {
                return selector.into();
            }
            let offset = match facet {
                Facet::Low => 0,
                Facet::High => Ty::V128.size() / 8,
                _ => field.vector.map_or(0, |ty| lane * ty.bits() / 8),
            };
            // The result is the first field, and the inputs follow it.
            let first_label = (MASK_BYTES as u32 * (index - 1) + offset + 1) as u8;
            u128::from_le_bytes(std::array::from_fn(|byte| encode(first_label + byte as u8)))
        };
        let value = evaluate(model.terms().table(), inst.outputs[0].value, &mut inputs);
        result.extend_from_slice(&value.to_le_bytes()[..result_type.bits() as usize / 8]);
    }
    result
}

fn is_data_input(field: &Field) -> bool {
    matches!(field.kind, FieldKind::Register { .. }) && !field.is_def() && field.name != "control"
}

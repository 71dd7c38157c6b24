//! Writes the table of shuffle instructions, with the shuffle masks that each can do.
//!
//! The masks are not declared. They are found by running the semantics of the instruction on numbered bytes.

use dagr_formula::{Facet, evaluate};

use super::rust::{array, list, opcode};
use crate::error::{Result, fail};
use crate::{Field, FieldKind, Inst, Model, Ty};

/// The size of the widest vector.
const MASK_BYTES: usize = 64;

/// The sizes of vector registers, each of which has a table.
const REGISTER_BYTES: [usize; 3] = [16, 32, MASK_BYTES];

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

/// For each source, the set of the rows of a table that can take one byte of a result from there.
type Providers = [u128; UNKNOWN as usize + 1];

pub fn shuffle_table(model: &Model) -> Result<String> {
    let tables: Result<Vec<_>> = REGISTER_BYTES.into_iter().map(|bytes| table_of_size(model, bytes)).collect();
    Ok(array("PERMUTERS", "PermuterTable", tables?))
}

fn table_of_size(model: &Model, bytes: usize) -> Result<String> {
    let has_size = |inst: &Inst| {
        inst.fields.iter().filter_map(|field| field.vector).map(|ty| ty.size() as usize / 8).max() == Some(bytes)
    };
    let mut insts: Vec<_> =
        model.insts.iter().enumerate().filter(|(_, inst)| inst.permutes && has_size(inst)).collect();
    // The earliest is preferred, and one that needs no vector to control it is cheaper.
    insts.sort_by_key(|(_, inst)| inst.field_named("control").is_some());
    let mut rows = Vec::new();
    let mut providers: Vec<Providers> = vec![[0; _]; if insts.is_empty() { 0 } else { bytes }];
    for (index, inst) in insts {
        let Some(bit) = 1u128.checked_shl(rows.len() as u32) else {
            fail!(inst.location, "a target may have at most {} instructions of one size that permute", u128::BITS);
        };
        let (row, choices) = shuffle_row(model, index, inst, bytes)?;
        rows.push(row);
        for choice in choices {
            for (by_source, source) in providers.iter_mut().zip(choice.mask) {
                by_source[usize::from(source)] |= bit;
            }
        }
    }
    let providers = list(providers.iter().map(|by_source| format!("{by_source:?}")));
    Ok(format!("PermuterTable {{ permuters: &[{}], providers: &[{providers}] }}", rows.join(",\n")))
}

fn shuffle_row(model: &Model, index: usize, inst: &Inst, bytes: usize) -> Result<(String, Vec<Choice>)> {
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
    let selectors: Vec<_> = choices.iter().map(|choice| choice.selector).collect();
    let masks: Vec<_> = choices.iter().flat_map(|choice| &choice.mask[..bytes]).copied().collect();
    let row = format!(
        "Permuter {{ opcode: {}, needs: {}, bytes: {bytes}, result_bytes: {}, inputs: {}, \
         selection: Selection::{selection}, strides: &[{}], selectors: b\"{}\", masks: b\"{}\" }}",
        opcode(index),
        inst.features,
        inst.fields[0].vector.map_or(0, Ty::size) / 8,
        inst.fields.iter().filter(|field| is_data_input(field)).count(),
        list((0..bytes).map(|at| stride(&choices, at))),
        selectors.escape_ascii(),
        masks.escape_ascii(),
    );
    Ok((row, choices))
}

/// The size of the largest aligned runs of choices in which one byte always has one source. It is a power of two.
fn stride(choices: &[Choice], at: usize) -> usize {
    let is_constant = |run: &[Choice]| run.iter().all(|choice| choice.mask[at] == run[0].mask[at]);
    let sizes = (0..=u8::BITS).map(|exponent| 1 << exponent);
    sizes.take_while(|&size| choices.chunks(size).all(is_constant)).last().unwrap_or(1)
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
            let offset = match facet.quarter() {
                Some(quarter) => quarter * Ty::V128.size() / 8,
                None => field.vector.map_or(0, |ty| lane * ty.bits() / 8),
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

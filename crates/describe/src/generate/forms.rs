//! Writes the tables of nodes and of their forms: opcodes, legality, and the formulas for constant folding, known bits
//! and demanded bits.

use dagr_formula::{Facet, Prim, TermId, mask};
use rustc_hash::FxHashSet;

use super::formulas::{Formulas, NO_FORMULA};
use super::linearize::MAX_OPERANDS;
use super::matcher::{Entries, MatcherTable};
use super::rust::{array, constant, flag_set, option, type_name};
use crate::error::Result;
use crate::syntax::ast::Item;
use crate::syntax::parser::parse;
use crate::{Case, Form, Model, Node, PROPERTIES, Source, TermPool, Ty};

/// The features of a form that is never legal. No processor has them all.
const NEVER_LEGAL: u64 = u64::MAX;

/// Writes the constants of `Op` for the generic nodes. A target's descriptions must come after these sources.
pub fn ops(sources: &[Source]) -> Result<String> {
    let mut constants = Vec::new();
    for source in sources {
        for (item, _) in parse(source)? {
            if let Item::Node(node) = item {
                constants.push(constant(&node.name, "Self", format!("Self({})", constants.len())));
            }
        }
    }
    Ok(format!("impl Op {{\n{}}}\n", constants.concat()))
}

/// Writes a constant for each node, `OPS`, and `FORM_INDEX`.
pub fn node_tables(model: &Model) -> String {
    let mut out = String::new();
    for (index, node) in model.nodes.iter().enumerate() {
        out += &constant(&node.name, "Op", format!("Op({index})"));
    }
    out += &array("OPS", "OpInfo", model.nodes.iter().map(op_info));
    out + &format!("pub static FORM_INDEX: [FormIndex; {}] = index_forms(&FORMS);\n", model.nodes.len())
}

fn op_info(node: &Node) -> String {
    let properties = flag_set("Properties", PROPERTIES.into_iter().filter(|property| node.has(property)));
    let libcall = option(node.libcall.as_ref().map(|name| format!("Libcall::named({name:?})")));
    format!("OpInfo {{ name: {:?}, arity: {}, properties: {properties}, library: {libcall} }}", node.name, node.arity())
}

/// Writes `FORMS`, and adds the formulas of the forms to `formulas`.
pub fn form_table(model: &Model, legality: &[Option<u64>], matcher: &MatcherTable, formulas: &mut Formulas) -> String {
    let mut rows = vec![format!("Form {{ entries: {:?}, ..Form::UNKNOWN }}", matcher.default_entries)];
    let combined_by_demand = forms_combined_by_demand(model);
    for (index, form) in model.forms.iter().enumerate() {
        let fields = form_fields(model, form, legality[index], matcher.entries[index], formulas);
        let narrows = narrows_demand(model, form);
        let combines = combined_by_demand.contains(&index);
        rows.push(format!("Form {{ {fields}, narrows_demand: {narrows}, combines_by_demand: {combines} }}"));
    }
    array("FORMS", "Form", rows)
}

/// The roots of the rules whose guards ask for the demanded bits.
fn forms_combined_by_demand(model: &Model) -> FxHashSet<usize> {
    let asks = |case: &&Case| model.terms().contains(&[case.guard], |prim| prim == Prim::Input(Facet::Demanded));
    model.rules.iter().flat_map(|rule| &rule.cases).filter(asks).filter_map(|case| case.pattern.root_form()).collect()
}

/// Whether a form may demand less than all of some operand when all of its result is demanded.
fn narrows_demand(model: &Model, form: &Form) -> bool {
    let mut terms = TermPool::default();
    form.demands.iter().zip(&form.params).any(|(&formula, operand)| {
        let demanded = terms.import(model.terms(), formula, |terms, variable, facet, bits| match facet {
            Facet::Demanded => terms.constant(mask(bits), bits),
            _ => terms.input(variable, facet, bits),
        });
        terms.as_constant(demanded) != Some(mask(operand.bits()))
    })
}

fn form_fields(model: &Model, form: &Form, legality: Option<u64>, entries: Entries, formulas: &mut Formulas) -> String {
    let mut import = |term: Option<TermId>| term.map_or(NO_FORMULA, |term| import_formula(model, term, formulas));
    let mut value = NO_FORMULA;
    let mut traps = NO_FORMULA;
    if can_constant_fold(model, form) {
        value = import(form.value);
        if model.terms().as_constant(form.traps).is_none() {
            traps = import(Some(form.traps));
        }
    }
    let zeros = import(form.known.map(|known| known.zeros));
    let ones = import(form.known.map(|known| known.ones));
    let signs = import(form.signs);
    let demands: [usize; MAX_OPERANDS] = std::array::from_fn(|operand| import(form.demands.get(operand).copied()));
    let needs = if model.nodes[form.node].has("lowered") { 0 } else { legality.unwrap_or(NEVER_LEGAL) };
    format!(
        "op: Op({}), ty: {}, from: {}, needs: {needs}, entries: {entries:?}, value: {value}, traps: \
         {traps}, zeros: {zeros}, ones: {ones}, signs: {signs}, demands: {demands:?}",
        form.node,
        type_name(form.key.ty),
        type_name(form.key.from),
    )
}

/// Where a result is partly arbitrary, constant folding may choose, and it chooses zeros.
fn import_formula(model: &Model, term: TermId, formulas: &mut Formulas) -> usize {
    formulas.add(model.terms(), term, |terms, variable, facet, bits| match facet {
        Facet::Arbitrary => terms.constant(0, bits),
        _ => terms.input(variable, facet, bits),
    })
}

/// A form can be folded if it is pure, its lanes fit a constant node, and each depends on that lane of its operands
/// only.
fn can_constant_fold(model: &Model, form: &Form) -> bool {
    let Some(value) = form.value else { return false };
    let node = &model.nodes[form.node];
    let is_pure = !["leaf", "loads", "ordered", "lowered"].iter().any(|property| node.has(property));
    let is_outside_lane = |prim| match prim {
        Prim::Input(facet) => facet == Facet::Lane || facet.quarter().is_some(),
        _ => prim == Prim::Read,
    };
    is_pure
        && !form.types().any(Ty::is_mask)
        && form.result.bits() <= u64::BITS
        && !model.terms().contains(&[value], is_outside_lane)
}

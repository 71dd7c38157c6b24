//! The tables of nodes, forms and rules, for `dagr-dag`.

use std::cmp::Reverse;

use dagr_formula::{Facet, Prim, TermId};
use rustc_hash::FxHashMap;

use super::actions::Speller;
use super::matcher::{Sequence, Test, Tree, orders};
use super::{array, constant_name, flag_set, list};
use crate::{Case, Form, Model, Outcome, PROPERTIES, Result, Rule, RuleKind, Source, Terms, Ty, fail};

/// The compiler's limits: its slots, and its tables of rules, which are for combining, expanding, selecting, and then
/// for each compound operand.
const MAX_SLOTS: usize = 64;
const TABLE_COUNT: usize = 6;

/// Needs `dagr_dag::tables::*` in scope.
pub fn tables(model: &Model, sources: &[Source]) -> Result<String> {
    model.check_coverage()?;
    let mut generator = Generator {
        model,
        legality: model.legality(),
        terms: Terms::default(),
        trees: FxHashMap::default(),
        actions: Vec::new(),
        action_index: FxHashMap::default(),
    };
    // Term zero and step zero stand for none, and form zero for a node that no rule knows.
    generator.terms.arbitrary(1);
    generator.add_rules()?;
    let mut steps = vec![(Test::Once { slot: 0 }, 0)];
    let mut flatten = |tree: &Tree| {
        let start = steps.len();
        tree.flatten(&mut steps, 0);
        start
    };
    let trees = std::mem::take(&mut generator.trees);
    let defaults: [usize; TABLE_COUNT] = std::array::from_fn(|table| trees.get(&(table, None)).map_or(0, &mut flatten));
    let mut forms = vec![format!("Form {{ entries: {defaults:?}, ..Form::UNKNOWN }}")];
    for (index, form) in model.forms.iter().enumerate() {
        let entries =
            std::array::from_fn(|table| trees.get(&(table, Some(index))).map_or(defaults[table], &mut flatten));
        forms.push(generator.form(index, form, entries));
    }

    let mut out = array("FORMS", "Form", forms);
    let steps =
        steps.iter().map(|(test, otherwise)| format!("Step {{ test: Test::{test:?}, otherwise: {otherwise} }}"));
    out += &array("STEPS", "Step", steps);
    out += &array("ACTIONS", "Action", generator.actions.iter().map(|action| format!("Action::{action}")));
    let terms = generator.terms.table().iter().map(|term| {
        let prim = format!("{:?}", term.prim).replace('(', "(Facet::");
        format!("Term {{ prim: Prim::{prim}, bits: {}, args: {:?} }}", term.bits, term.args)
    });
    out += &array("TERMS", "Term", terms);
    out += &node_tables(model);
    out += &super::permuters::permuters(model)?;
    let rules = list(model.rules.iter().map(|rule| format!("{:?}", rule.name)));
    let notes = String::from_iter(model.rules.iter().map(|rule| note(rule, sources)));
    let class_of = |ty| model.classes.iter().position(|class| class.holds.contains(&ty)).unwrap_or(0);
    let classes = list(Ty::simple().map(|ty| format!("Class({})", class_of(ty))));
    Ok(out
        + &format!(
            "pub static TABLES: Tables = Tables {{ ops: &OPS, form_index: &FORM_INDEX, forms: &FORMS, steps: &STEPS, \
             actions: &ACTIONS, terms: &TERMS, permuters: &PERMUTERS, rule_names: &[{rules}], \
             rule_notes: {notes:?}, classes: [{classes}] }};\n"
        ))
}

/// A rule goes on for as long as its lines are indented.
fn note(rule: &Rule, sources: &[Source]) -> String {
    let source = sources.iter().find(|source| *source.name == *rule.place.file).expect("it was loaded from them");
    let mut lines = source.text.lines().skip(rule.place.line as usize - 1);
    let text: Vec<_> = lines.next().into_iter().chain(lines.take_while(|line| line.starts_with(' '))).collect();
    format!("{}\n{}\n{}\0", rule.place, rule.tested.as_deref().unwrap_or_default(), text.join("\n"))
}

pub(super) fn type_name(ty: Ty) -> String {
    format!("Ty::{}", constant_name(&ty.to_string()))
}

fn node_tables(model: &Model) -> String {
    let ops = model.nodes.iter().map(|node| {
        let properties = flag_set("Properties", PROPERTIES.into_iter().filter(|property| node.has(property)));
        let library = node.library.as_ref().map_or("None".into(), |name| format!("Some(Library::named({name:?}))"));
        format!(
            "OpInfo {{ name: {:?}, arity: {}, properties: {properties}, library: {library} }}",
            node.name,
            node.arity()
        )
    });
    let mut index = vec![vec![vec![0; Ty::simple().count()]; Ty::simple().count()]; model.nodes.len()];
    let class = |ty| Ty::simple().position(|simple| simple == ty).expect("descriptions name only simple types");
    for (number, form) in model.forms.iter().enumerate() {
        index[form.node][class(form.key.0)][class(form.key.1)] = number + 1;
    }
    let constants = model
        .nodes
        .iter()
        .enumerate()
        .map(|(index, node)| format!("pub const {}: Op = Op({index});\n", constant_name(&node.name)));
    constants.collect::<String>()
        + &array("OPS", "OpInfo", ops)
        + &array("FORM_INDEX", "FormIndex", index.iter().map(|row| format!("{row:?}")))
}

struct Generator<'a> {
    model: &'a Model,
    legality: Vec<Option<u64>>,
    /// Only those that the compiler evaluates.
    terms: Terms,
    /// By table and by the root's form. With no form, the rules that take any value.
    trees: FxHashMap<(usize, Option<usize>), Tree>,
    actions: Vec<String>,
    action_index: FxHashMap<Vec<String>, usize>,
}

impl Generator<'_> {
    /// The larger pattern wins; then the one with more conditions; then one that is written for its type; then a
    /// target's expansion; then the earlier.
    fn add_rules(&mut self) -> Result<()> {
        let model = self.model;
        let rules = model.rules.iter().enumerate();
        let mut cases: Vec<_> =
            rules.flat_map(|(index, rule)| rule.cases.iter().map(move |case| (index, rule, case))).collect();
        cases.sort_by_key(|&(index, rule, case)| {
            let mut size = 0;
            case.pattern.walk(&mut |pattern| {
                if let crate::Pattern::Node(node) = pattern {
                    size += 2 + usize::from(node.literal.is_some() || node.flags != 0);
                }
            });
            let is_conditional = !case.is_total(model) || case.features(model) != 0;
            let lateness = if rule.kind == RuleKind::Expand && !is_conditional { index } else { 0 };
            Reverse((size, is_conditional, !case.is_lifted, lateness))
        });
        for (index, rule, case) in cases {
            let table = rule.kind as usize + rule.compound.map_or(0, |compound| compound + 1);
            let root = case.pattern.root_form();
            for pattern in orders(model, &case.pattern, &case.pattern) {
                let sequence =
                    Sequence::new(model, &pattern, case.variables.len(), &mut |it| self.terms.constant(it.into(), 64));
                let made = if let Outcome::Rewrite(rewrite) = &case.outcome { rewrite.makes.len() } else { 0 };
                if table >= TABLE_COUNT || sequence.slot_count + made + 3 > MAX_SLOTS {
                    fail!(rule.place, "this rule is beyond the limits of the matcher");
                }
                let tests = self.tests(index, rule, case, &sequence);
                self.trees.entry((table, root)).or_default();
                let applies = |key: &(usize, Option<usize>)| key.0 == table && (root.is_none() || key.1 == root);
                self.trees.iter_mut().filter(|(key, _)| applies(key)).for_each(|(_, tree)| tree.insert(&tests));
            }
        }
        Ok(())
    }

    fn tests(&mut self, index: usize, rule: &Rule, case: &Case, sequence: &Sequence) -> Vec<Test> {
        let (model, mut tests) = (self.model, sequence.tests.clone());
        let mut term = |term| {
            self.terms.rebuild(&model.terms().extract(term), |terms, variable, facet, bits| {
                let slot = if facet == Facet::Demanded { None } else { sequence.slots[variable as usize] };
                terms.input(slot.unwrap_or(0) as u32, facet, bits)
            })
        };
        let wanted = case.features(model) as u32;
        tests.extend(
            Some(wanted | case.unless as u32).filter(|&mask| mask != 0).map(|mask| Test::Features { mask, wanted }),
        );
        tests.extend(case.is_guarded(model).then(|| Test::Guard { term: term(case.guard) }));
        let mut speller = Speller { model, sequence, term };
        let actions = match &case.outcome {
            Outcome::Plan(plan) => speller.plan(plan),
            Outcome::Rewrite(rewrite) => {
                let is_careful = rule.kind == RuleKind::Combine || case.is_direct;
                let doubtful = rewrite.forms().filter(|&form| is_careful && self.legality[form] != Some(0));
                tests.extend(doubtful.map(|form| Test::Legal { form: form + 1, is_strict: case.is_direct }));
                let is_last_resort = rule.kind == RuleKind::Expand && case.is_general(model);
                tests.extend(
                    case.pattern.root_form().filter(|_| is_last_resort).map(|form| Test::Illegal { form: form + 1 }),
                );
                speller.rewrite(rewrite)
            }
        };
        let actions = *self.action_index.entry(actions).or_insert_with_key(|actions| {
            self.actions.extend(actions.iter().cloned());
            self.actions.len() - actions.len()
        });
        tests.push(Test::Accept { actions, rule: index });
        tests
    }

    fn form(&mut self, index: usize, form: &Form, entries: [usize; TABLE_COUNT]) -> String {
        let (model, node) = (self.model, &self.model.nodes[form.node]);
        // Where a result is partly arbitrary, folding may choose.
        let mut copy = |term: Option<TermId>| {
            term.map_or(0, |term| {
                self.terms.rebuild(&model.terms().extract(term), |terms, variable, facet, bits| match facet {
                    Facet::Arbitrary => terms.constant(0, bits),
                    _ => terms.input(variable, facet, bits),
                })
            })
        };
        let folds = !["leaf", "loads", "ordered", "lowered"].iter().any(|property| node.has(property))
            && form.result.bits() <= 64
            && form.value.is_some_and(|value| {
                let is_outside =
                    |prim| matches!(prim, Prim::Read | Prim::Input(Facet::Lane | Facet::Low | Facet::High));
                !model.terms().extract(value).iter().any(|it| is_outside(it.1.prim))
            });
        let value = copy(form.value.filter(|_| folds));
        let traps = copy(Some(form.traps).filter(|&traps| folds && model.terms().as_constant(traps).is_none()));
        let (zeros, ones, signs) =
            (copy(form.known.map(|it| it[0])), copy(form.known.map(|it| it[1])), copy(form.signs));
        let demands: [TermId; 3] = std::array::from_fn(|index| copy(form.demands.get(index).copied()));
        let needs = if node.has("lowered") { 0 } else { self.legality[index].map_or(u32::MAX, |needs| needs as u32) };
        format!(
            "Form {{ op: Op({}), ty: {}, from: {}, needs: {needs}, entries: {entries:?}, value: {value}, traps: \
             {traps}, zeros: {zeros}, ones: {ones}, signs: {signs}, demands: {demands:?} }}",
            form.node,
            type_name(form.key.0),
            type_name(form.key.1),
        )
    }
}

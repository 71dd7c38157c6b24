//! Generates the optimizer's matcher tables, from the DAG's generic `combine` rules and the canonicalizations in
//! `rules`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use dagr_describe::{Case, Model, Replacement, Source, generate};

/// The nodes that are instructions of the IR, which a rule may match and make.
const INSTRUCTIONS: &str = "const add sub mul udiv sdiv urem srem shl lshr ashr and or xor eq ne ult ule ugt uge slt sle \
    sgt sge select freeze zext sext trunc bitcast fptosi fptoui sitofp uitofp fpext fptrunc fadd fsub fmul fdiv fneg feq \
    fne fone fueq ford funo flt fle fult fule";

/// The nodes that are intrinsics, which a rule may only match.
const INTRINSICS: &str = "smin smax umin umax abs ctlz cttz ctpop bswap bitreverse fshl fshr fabs copysign";

/// The combines of division that are left to the DAG, as those in `combine/machine` are.
const MACHINE_RULES: &str = "narrow_division divide_exactly";

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

fn applies_to_ir(model: &Model, case: &Case) -> bool {
    let Replacement::Rewrite(rewrite) = &case.replacement else { return false };
    let is_instruction = |form: usize| lists(INSTRUCTIONS, &model.node_of(form).name);
    let can_match = |form: usize| is_instruction(form) || lists(INTRINSICS, &model.node_of(form).name);
    let mut matched = case.pattern.subpatterns().into_iter().filter_map(|pattern| pattern.root_form());
    matched.all(can_match) && rewrite.forms().all(is_instruction)
}

fn main() -> Result<(), Box<dyn Error>> {
    let generic = PathBuf::from(env::var("DEP_DAGR_DAG_RULES")?);
    println!("cargo::rerun-if-changed={}", generic.display());
    println!("cargo::rerun-if-changed=rules");
    let mut sources = [Source::read_folder(&generic)?, Source::read_folder(Path::new("rules"))?].concat();
    let machine_rules = generic.join("combine").join("machine");
    sources.retain(|source| !Path::new(&source.name).starts_with(&machine_rules));
    let mut model = Model::load_combines(&sources).map_err(|error| error.to_string())?;

    for name in MACHINE_RULES.split_whitespace() {
        let index = model.rules.iter().position(|rule| rule.name == name);
        model.rules.remove(index.ok_or_else(|| format!("there is no combine `{name}`"))?);
    }
    let mut rules = std::mem::take(&mut model.rules);
    for rule in &mut rules {
        rule.cases.retain(|case| applies_to_ir(&model, case));
    }
    model.rules = rules;

    let mut formulas = generate::Formulas::default();
    let tables = generate::combine_tables(&model, &mut formulas).map_err(|error| error.to_string())?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("formulas.rs"), formulas.source())?;
    Ok(fs::write(out.join("tables.rs"), tables)?)
}

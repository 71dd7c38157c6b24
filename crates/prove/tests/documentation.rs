//! The page on proofs lists the rules that have none.

#[test]
fn every_rule_that_is_only_tested_is_listed() {
    let page = include_str!("../../../docs/proofs.md").to_lowercase();
    for target in &dagr_prove::targets() {
        for rule in dagr_prove::load(target).expect("it builds").rules {
            let Some(reason) = &rule.tested else { continue };
            let is_its_row = |row: &str| row.contains(reason) && row.contains(&format!("`{}`", rule.name));
            assert!(page.lines().any(is_its_row), "{} is missing", rule.name);
        }
    }
}

//! Writes Rust source, which is all static tables, for build scripts.

mod actions;
mod isa;
mod matcher;
mod permuters;
mod tables;

pub use self::isa::isa;
pub use self::tables::tables;
use crate::syntax::{Item, parse};
use crate::{Result, Source};

/// The constants of `Op`, for the generic nodes. A target's descriptions must come after these sources.
pub fn ops(sources: &[Source]) -> Result<String> {
    let mut names = Vec::new();
    for source in sources {
        let nodes = parse(source)?
            .into_iter()
            .filter_map(|(item, _)| if let Item::Node(node) = item { Some(node) } else { None });
        names.extend(nodes.map(|node| constant_name(&node.name)));
    }
    let constants = names.iter().enumerate().map(|(index, name)| format!("pub const {name}: Self = Self({index});\n"));
    Ok(format!("impl Op {{\n{}}}\n", constants.collect::<String>()))
}

/// `AluImm<add, i32>` becomes `ALU_IMM_ADD_I32`.
fn constant_name(name: &str) -> String {
    let mut constant = String::new();
    for word in name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        for (index, letter) in word.chars().enumerate() {
            if (index == 0 || letter.is_ascii_uppercase()) && !constant.is_empty() {
                constant.push('_');
            }
            constant.push(letter.to_ascii_uppercase());
        }
    }
    constant
}

/// `static NAME: [TYPE; n] = [..];`
fn array(name: &str, ty: &str, items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    format!("pub static {name}: [{ty}; {}] = [\n{}\n];\n", items.len(), items.join(",\n"))
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A constant of a `bitflags` type, from names in lower case.
fn flag_set<'a>(ty: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().fold(format!("{ty}::empty()"), |set, name| format!("{set}.union({ty}::{})", name.to_uppercase()))
}

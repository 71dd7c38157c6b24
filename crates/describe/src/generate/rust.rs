//! Helpers that write pieces of Rust source.

use std::fmt::Display;

use crate::types::Ty;

/// Turns a name such as `AluImm<add, i32>` into one such as `ALU_IMM_ADD_I32`.
pub fn constant_name(name: &str) -> String {
    let mut constant = String::new();
    for word in name.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        for (index, letter) in word.chars().enumerate() {
            let starts_word = index == 0 || letter.is_ascii_uppercase();
            if starts_word && !constant.is_empty() {
                constant.push('_');
            }
            constant.push(letter.to_ascii_uppercase());
        }
    }
    constant
}

/// Writes `pub const NAME: TYPE = VALUE;`.
pub fn constant(name: &str, ty: &str, value: impl Display) -> String {
    format!("pub const {}: {ty} = {value};\n", constant_name(name))
}

/// Writes `pub static NAME: [TYPE; n] = [..];`.
pub fn array(name: &str, ty: &str, items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    format!("pub static {name}: [{ty}; {}] = [\n{}\n];\n", items.len(), items.join(",\n"))
}

/// Joins items with commas.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

pub fn option(value: Option<String>) -> String {
    match value {
        Some(value) => format!("Some({value})"),
        None => "None".to_owned(),
    }
}

/// Writes a constant of a `bitflags` type, from the names of its flags in lower case.
pub fn flag_set<'a>(ty: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let mut set = format!("{ty}::empty()");
    for name in names {
        set += &format!(".union({ty}::{})", name.to_uppercase());
    }
    set
}

pub fn opcode(inst: usize) -> String {
    format!("Opcode({inst})")
}

pub fn type_name(ty: Ty) -> String {
    format!("Ty::{}", constant_name(&ty.to_string()))
}

/// The code generator's number for a form of the model. It keeps zero for a node that no rule knows.
pub fn form_number(form: usize) -> usize {
    form + 1
}

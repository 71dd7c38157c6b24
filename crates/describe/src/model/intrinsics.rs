//! The clause `intrinsic`: which intrinsics an instruction stands for, and what it does with their arguments.

use super::Model;
use super::insts::Inst;
use crate::error::{Location, Result, fail};
use crate::evaluate::Scope;
use crate::syntax::ast::Declaration;

#[derive(Clone, Debug)]
pub struct Intrinsic {
    /// Without `llvm.`.
    pub name: String,
    /// One for each of the intrinsic's. The list is empty if they are the instruction's operands, in order.
    pub arguments: Vec<Argument>,
}

/// It is written to the tables as `dagr_machine::Argument`, which describes the variants.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Operand(usize),
    Constant(u8),
    Mask,
    ZeroingMask,
    Inactive,
}

impl Model {
    /// Each template is a name, or `name(arguments)`. An empty name means that this instance is no intrinsic.
    pub(super) fn intrinsics(
        &mut self,
        inst: &Inst,
        declaration: &Declaration,
        scope: &Scope,
    ) -> Result<Vec<Intrinsic>> {
        let mut intrinsics = Vec::new();
        for template in declaration.clause("intrinsic") {
            let text = self.expand_template(template, None, scope, false)?;
            let (name, list) = text.trim_end_matches(')').split_once('(').unwrap_or((&text, ""));
            let words = list.split_terminator(", ").filter(|word| !inst.lacks(word));
            let arguments = words.map(|word| argument(inst, word, &template.location)).collect::<Result<_>>()?;
            if !name.is_empty() {
                intrinsics.push(Intrinsic { name: name.to_owned(), arguments });
            }
        }
        Ok(intrinsics)
    }
}

fn argument(inst: &Inst, word: &str, location: &Location) -> Result<Argument> {
    let mut uses = inst.operands.iter().filter(|operand| !inst.fields[operand.field].is_def());
    if let Some(index) = uses.position(|operand| operand.name == word) {
        return Ok(Argument::Operand(index));
    }
    Ok(match word {
        "mask" => Argument::Mask,
        "zeroing_mask" => Argument::ZeroingMask,
        "inactive" => Argument::Inactive,
        _ if let Ok(number) = word.parse() => Argument::Constant(number),
        _ => fail!(location, "there is no operand `{word}`"),
    })
}

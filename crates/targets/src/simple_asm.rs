//! Recognises inline assembly that is simple enough to need no assembler: it has only `.p2align`, and instructions that
//! the target describes with no variable operands, such as `pause`.

use dagr_machine::{AsmPiece, InlineAsm, Isa, Opcode, Operand, Traits};

type SimpleInst = (Opcode, Vec<Operand>);

/// The instructions of the assembly, or `None` if it is not simple. `templates` has the assembly of each opcode.
pub(crate) fn parse(asm: &InlineAsm, isa: &Isa, templates: &[&str]) -> Option<Vec<SimpleInst>> {
    if !asm.before.is_empty() || !asm.after.is_empty() {
        return None;
    }
    let mut text = String::new();
    for piece in &asm.pieces {
        let AsmPiece::Text(piece) = piece else { return None };
        text.push_str(piece);
    }
    let lines = text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| parse_line(line, asm.is_intel, isa, templates)).collect()
}

fn parse_line(line: &str, is_intel: bool, isa: &Isa, templates: &[&str]) -> Option<SimpleInst> {
    if let Some(exponent) = line.strip_prefix(".p2align ")
        && let Ok(exponent @ 1..=12) = exponent.trim().parse()
    {
        return Some((Opcode::ALIGN, vec![Operand::Imm(exponent), Operand::Imm(1 << exponent)]));
    }
    // In Intel's syntax, some floating-point instructions have each other's names.
    if is_intel && line.starts_with('f') {
        return None;
    }
    let index = templates.iter().zip(isa.insts).position(|(template, info)| {
        // There are thousands of templates, and the first byte rules out nearly all.
        template.bytes().next() == line.bytes().next()
            && !template.contains('{')
            && !info.traits.contains(Traits::EXIT)
            && words(template).eq(words(line))
    })?;
    Some((Opcode(index as u16), Vec::new()))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', ',']).filter(|word| !word.is_empty())
}

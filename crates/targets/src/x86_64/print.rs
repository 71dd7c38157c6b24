//! The assembly printer, which writes AT&T syntax.
//!
//! In a template, `[a/b]` is `b` where the instruction has an EVEX prefix, and otherwise `a`.

use std::borrow::Cow;
use std::fmt::{Result, Write};

use dagr_emit::Names;
use dagr_machine::{Opcode, Operand, OperandInfo, PReg, Reference, Via};

use super::encode::{BROADCAST, Encoding, branches_if_equal};
use super::isa::{ASSEMBLY, BRANCH_ON_EQUAL, FAR_ABSOLUTE, ISA, R8, XMM0};
use crate::template::{self, ADDRESS, Placeholder};

const CONDITIONS: [&str; 16] = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

pub(super) fn inst(opcode: Opcode, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    let text = match (opcode, operands) {
        (Opcode::JUMP, _) => "jmp {0}",
        (BRANCH_ON_EQUAL, &[_, Operand::Imm(code)]) if branches_if_equal(code) => "jne 1f\njnp {0}\n1:",
        (BRANCH_ON_EQUAL, _) => "jne {0}\njp {0}",
        _ => ASSEMBLY[usize::from(opcode.0)],
    };
    let encoding = Encoding::of(opcode);
    let decorations = encoding.decorations(ISA.inst(opcode), operands);
    let text = for_prefix(text, decorations.is_some());
    template::fill(&text, out, |Placeholder { compound, index }, out| match (compound, operands[index]) {
        (Some(ADDRESS), _) => {
            address(&operands[index..], names, out)?;
            let broadcasts = decorations.is_some_and(|decorations| decorations.broadcasts);
            if broadcasts { write!(out, "{{1to{}}}", encoding.broadcast_count()) } else { Ok(()) }
        }
        _ if let Some(control) = encoding.control_text(index, decorations) => out.write_str(control),
        (Some(_), Operand::Imm(code)) => out.write_str(CONDITIONS[code as usize]),
        (_, Operand::Symbol(entry)) if opcode == FAR_ABSOLUTE && entry.via == Via::Got => {
            write!(out, "{}@GOT", names.target(entry))
        }
        (_, plain) => {
            let bits = match ISA.inst(opcode).operands.get(index) {
                Some(OperandInfo::Reg(info)) => info.bits,
                _ => 64,
            };
            operand(plain, bits, names, out)
        }
    })?;
    if let Some(predicate) = decorations.and_then(|decorations| decorations.predicate) {
        // The result comes last in its line.
        out.pop();
        writeln!(out, "{{%{}}}{}", register_name(predicate.mask, 0), if predicate.is_zeroing { "{z}" } else { "" })?;
    }
    Ok(())
}

fn for_prefix(template: &str, is_evex: bool) -> Cow<'_, str> {
    let Some((before, rest)) = template.split_once('[') else { return template.into() };
    let (choices, after) = rest.split_once(']').expect("a description closes its bracket");
    let (for_vex, for_evex) = choices.split_once('/').expect("it has two choices");
    [before, if is_evex { for_evex } else { for_vex }, after].concat().into()
}

fn operand(operand: Operand, bits: u16, names: &Names, out: &mut String) -> Result {
    match (operand, operand.as_physical()) {
        (_, Some(physical)) => write!(out, "%{}", register_name(physical, bits)),
        (Operand::Imm(value), _) => write!(out, "{value}"),
        (Operand::Symbol(reference), _) => symbol(reference, names, out),
        (Operand::Block(block), _) => write!(out, "{}", names.block(block)),
        (Operand::None, _) => Ok(()),
        _ => unreachable!("{operand:?} has been lowered"),
    }
}

/// The name of the low `bits` of a register.
pub(super) fn register_name(register: PReg, bits: u16) -> String {
    let name = ISA.register_names[usize::from(register.0)];
    if register.0 >= XMM0.0 {
        return match bits {
            256 => name.replace('x', "y"),
            512 => name.replace('x', "z"),
            _ => name.into(),
        };
    }
    let is_numbered = register.0 >= R8.0;
    let stem = &name[1..];
    match bits {
        64 => name.into(),
        32 if is_numbered => format!("{name}d"),
        16 if is_numbered => format!("{name}w"),
        _ if is_numbered => format!("{name}b"),
        32 => format!("e{stem}"),
        16 => stem.into(),
        _ => format!("{}l", stem.trim_end_matches('x')),
    }
}

fn symbol(reference: Reference, names: &Names, out: &mut String) -> Result {
    let modifier = match reference.via {
        // The template gives the modifiers of a descriptor, which it names twice.
        Via::Direct | Via::GotThreadDescriptor => "",
        Via::Got => "@GOTPCREL",
        Via::Plt => "@PLT",
        Via::AddressTable => unreachable!("the ABI has none"),
        Via::ThreadOffset => "@TPOFF",
        Via::GotThreadOffset => "@GOTTPOFF",
        Via::GotThreadIndex => "@TLSGD",
        Via::GotThreadBlock => "@TLSLD",
        Via::BlockOffset => "@DTPOFF",
    };
    write!(out, "{}{modifier}", names.target(reference))?;
    if reference.offset == 0 { Ok(()) } else { write!(out, "{:+}", reference.offset) }
}

fn address(fields: &[Operand], names: &Names, out: &mut String) -> Result {
    let &[base, index, Operand::Imm(scale), offset, ..] = fields else { unreachable!("an address has four fields") };
    if offset != Operand::Imm(0) || base == Operand::None {
        operand(offset, 64, names, out)?;
    }
    if base == Operand::None && index == Operand::None {
        return out.write_str(if matches!(offset, Operand::Symbol(_)) { "(%rip)" } else { "" });
    }
    out.push('(');
    operand(base, 64, names, out)?;
    if index != Operand::None {
        out.push(',');
        operand(index, 64, names, out)?;
        write!(out, ",{}", 1 << (scale & !BROADCAST))?;
    }
    out.write_char(')')
}

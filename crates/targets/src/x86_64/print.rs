//! Prints instructions in AT&T syntax.

use std::fmt::{Result, Write};

use dagr_emit::Names;
use dagr_machine::{Opcode, Operand, OperandInfo, PReg, Reference, Via};

use super::isa::{ASSEMBLY, BRANCH_ON_EQUAL, ISA};

const CONDITIONS: [&str; 16] = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

pub(super) fn inst(opcode: Opcode, operands: &[Operand], names: &Names, out: &mut String) -> Result {
    let template = match (opcode, operands) {
        (Opcode::JUMP, _) => "jmp {0}",
        (BRANCH_ON_EQUAL, [_, Operand::Imm(code)]) if code & 1 == 0 => "jne 1f\njnp {0}\n1:",
        (BRANCH_ON_EQUAL, _) => "jne {0}\njp {0}",
        _ => ASSEMBLY[usize::from(opcode.0)],
    };
    crate::template::fill(template, out, |compound, index, out| {
        match (compound, operands[index], ISA.inst(opcode).operands.get(index)) {
            (Some('m'), ..) => address(&operands[index..], names, out),
            (Some(_), Operand::Imm(code), _) => out.write_str(CONDITIONS[code as usize]),
            (_, it, Some(OperandInfo::Reg(info))) => operand(it, info.bits, names, out),
            (_, it, _) => operand(it, 64, names, out),
        }
    })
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

pub(super) fn register_name(register: PReg, bits: u16) -> String {
    let name = ISA.register_names[usize::from(register.0)];
    match (register.0, bits) {
        (16.., 256) => name.replace('x', "y"),
        (16.., _) | (_, 64) => name.into(),
        (8.., 32) => format!("{name}d"),
        (8.., 16) => format!("{name}w"),
        (8.., _) => format!("{name}b"),
        (_, 32) => format!("e{}", &name[1..]),
        (_, 16) => name[1..].into(),
        _ => format!("{}l", name[1..].trim_end_matches('x')),
    }
}

fn symbol(reference: Reference, names: &Names, out: &mut String) -> Result {
    let modifier = match reference.via {
        // A descriptor is named twice, in two ways.
        Via::Direct | Via::GotThreadDescriptor => "",
        Via::Got => "@GOTPCREL",
        Via::Plt => "@PLT",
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
    if (base, index) == (Operand::None, Operand::None) {
        return out.write_str(if matches!(offset, Operand::Symbol(_)) { "(%rip)" } else { "" });
    }
    out.push('(');
    operand(base, 64, names, out)?;
    if index != Operand::None {
        out.push(',');
        operand(index, 64, names, out)?;
        write!(out, ",{}", 1 << scale)?;
    }
    out.write_char(')')
}

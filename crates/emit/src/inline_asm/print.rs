//! Prints one inline assembly instruction: its template with the operands filled in, between markers.

use std::fmt::{self, Write};

use dagr_machine::{AsmOperand, AsmPiece, Block, Function, InlineAsm, Inst, Opcode, Operand};

use super::markers::{Marker, ORIGIN_COMMENT};
use crate::names::Names;
use crate::object_format::{AsmOperandUse, ObjectFormat};

pub(crate) struct InlineAsmPrinter<'a> {
    pub format: &'a ObjectFormat,
    pub names: &'a Names<'a>,
    pub function: &'a Function,
    pub block: Block,
    pub inst: Inst,
}

impl InlineAsmPrinter<'_> {
    pub fn print(&self, out: &mut String) -> fmt::Result {
        let asm = self.asm();
        writeln!(out, "{ORIGIN_COMMENT}{}", asm.at)?;
        self.print_pieces(&asm.before, false, out)?;
        write!(out, "\t{}", if asm.is_intel { Marker::BeginIntel } else { Marker::Begin })?;
        self.print_pieces(&asm.pieces, asm.is_intel, out)?;
        writeln!(out, "{}", Marker::End)?;
        self.print_pieces(&asm.after, false, out)?;

        let is_asm_goto = asm.pieces.iter().any(|piece| matches!(piece, AsmPiece::Operand(AsmOperand::Edge(_), _)));
        if is_asm_goto && !asm.after.is_empty() {
            self.print_edges(out)?;
        }
        Ok(())
    }

    fn asm(&self) -> &InlineAsm {
        self.function.inline_asm_of(self.inst).expect("the instruction is inline assembly")
    }

    /// Each label of an `asm goto` gets a copy of the lines that fetch the outputs. The first edge falls through.
    fn print_edges(&self, out: &mut String) -> fmt::Result {
        for (index, edge) in self.function.edges_of(self.block).iter().enumerate() {
            if index > 0 {
                writeln!(out, "{}:", self.edge_label(index))?;
                self.print_pieces(&self.asm().after, false, out)?;
            }
            (self.format.print)(Opcode::JUMP, &[Operand::Block(edge.target)], self.names, out)?;
        }
        Ok(())
    }

    fn edge_label(&self, index: usize) -> String {
        if self.asm().after.is_empty() {
            self.names.block(self.function.edges_of(self.block)[index].target).to_string()
        } else {
            format!("{}_{index}", self.names.block(self.block))
        }
    }

    fn print_pieces(&self, pieces: &[AsmPiece], is_intel: bool, out: &mut String) -> fmt::Result {
        let operands = self.function.operands_of(self.inst);
        for piece in pieces {
            match *piece {
                AsmPiece::Text(ref text) => out.push_str(text),
                AsmPiece::Unique => write!(out, "{}", Marker::UniqueId)?,
                AsmPiece::Operand(AsmOperand::Edge(index), _) => out.push_str(&self.edge_label(index as usize)),
                AsmPiece::Operand(operand, modifier) => {
                    let operand_use = AsmOperandUse { operand, modifier, operands, is_intel };
                    (self.format.print_asm_operand)(operand_use, self.names, out)?;
                }
            }
        }
        Ok(())
    }
}

//! Prints a graph for people to read.

use std::fmt::{self, Display, Formatter};

use super::{Graph, Op, Ty, Value};
use crate::tables::Properties;

impl Graph {
    /// A leaf is spelled out where it is used, and any other node is named.
    fn operand(&self, value: Value) -> impl Display {
        let node = self[value];
        fmt::from_fn(move |out| match node.op {
            Op::CONST if node.ty.is_int() => write!(out, "#{}", node.signed()),
            Op::CONST => write!(out, "#{:#x}", node.bits()),
            Op::CONSTANTS => write!(out, "#{:02x?}", &self.patterns[node.index()][..node.ty.bytes() as usize]),
            Op::UNDEFINED => out.write_str("undefined"),
            Op::SLOT => write!(out, "&{}", node.slot()),
            Op::SYMBOL | Op::GOT => {
                let reference = node.reference();
                write!(out, "{:?}{:+}@{:?}", reference.symbol, reference.offset, reference.via)
            }
            _ => write!(out, "{value}"),
        })
    }

    fn operands(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.operand(value).to_string()).collect::<Vec<_>>().join(", ")
    }

    fn print_node(&self, out: &mut Formatter, value: Value) -> fmt::Result {
        let node = &self[value];
        write!(out, "    {value} = {}", self.tables.ops[usize::from(node.op.0)].name)?;
        node.flags.iter_names().try_for_each(|(flag, _)| write!(out, ".{}", flag.to_lowercase()))?;
        let types = [node.ty, node.from].map(|ty| format!("{ty:?}").to_lowercase());
        match (node.ty, node.from) {
            (Ty::VOID, _) => {}
            (ty, from) if from == ty || from == Ty::VOID => write!(out, "<{}>", types[0])?,
            _ => write!(out, "<{}>", types.join(", "))?,
        }
        write!(
            out,
            "({})",
            self.operands(if node.op == Op::TOKEN { self.list(node.list()) } else { self.inputs(node) })
        )?;
        match node.op {
            Op::SHUFFLE => write!(out, " {:?}", &self.patterns[node.index()][..node.ty.bytes() as usize])?,
            Op::INSTRUCTION => write!(out, " {}", self.facts.isa.insts[node.index()].name)?,
            _ => {}
        }
        if node.is(Properties::LOADS) || self.is_plain_store(value) {
            write!(out, " align {}", self.alignment(node).bytes())?;
        }
        if node.chain != Value::ENTRY {
            write!(out, " {} {}", if node.op == Op::RESULT { "glued to" } else { "after" }, node.chain)?;
        }
        writeln!(out)
    }
}

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for block in self.blocks.keys() {
            writeln!(out, "{block}:  ; frequency {:.3}", self.blocks[block].place.frequency)?;
            let mut placed = self.values_of(block).filter(|&value| !self[value].is(Properties::LEAF));
            placed.try_for_each(|value| self.print_node(out, value))?;
            for edge in self.edges_of(block) {
                writeln!(out, "    -> {}({})", edge.target, self.operands(self.list(edge.args)))?;
            }
        }
        Ok(())
    }
}

//! Shows a graph to people: as text, or as a sketch that can be drawn.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::EntityRef;
use dagr_machine::{Block, NameOf};

use super::{Graph, Op, Ty, Value};
use crate::tables::Properties;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Data,
    /// It only has to come after.
    Chain,
    /// Nothing may come between them.
    Glue,
}

/// A node, and those that it depends on.
pub struct Sketch {
    pub name: String,
    pub label: String,
    /// The offset of the IR instruction that it comes from.
    pub origin: u32,
    pub inputs: Vec<(String, Link)>,
}

impl Graph {
    /// A leaf is spelled out where it is used, and any other node is named.
    fn operand(&self, value: Value, name_of: NameOf) -> String {
        let node = self[value];
        match node.op {
            Op::CONST if node.ty.is_int() => format!("#{}", node.signed()),
            Op::CONST => format!("#{:#x}", node.bits()),
            Op::CONSTANTS => format!("#{:02x?}", &self.patterns[node.index()][..node.ty.bytes() as usize]),
            Op::UNDEFINED => "undefined".into(),
            Op::SLOT => format!("&{}", node.slot()),
            Op::SYMBOL | Op::GOT => node.reference().describe(name_of),
            _ => value.to_string(),
        }
    }

    fn operands(&self, values: &[Value], name_of: NameOf) -> String {
        values.iter().map(|&value| self.operand(value, name_of)).collect::<Vec<_>>().join(", ")
    }

    fn listed(&self, value: Value) -> &[Value] {
        if self[value].op == Op::TOKEN { self.list(self[value].list()) } else { self.inputs(&self[value]) }
    }

    fn label(&self, value: Value, name_of: NameOf) -> String {
        let node = &self[value];
        let mut text = self.tables.ops[usize::from(node.op.0)].name.to_owned();
        text.extend(node.flags.iter_names().map(|(flag, _)| format!(".{}", flag.to_lowercase())));
        let types = [node.ty, node.from].map(|ty| format!("{ty:?}").to_lowercase());
        match (node.ty, node.from) {
            (Ty::VOID, _) => {}
            (ty, from) if from == ty || from == Ty::VOID => text += &format!("<{}>", types[0]),
            _ => text += &format!("<{}>", types.join(", ")),
        }
        text += &format!("({})", self.operands(self.listed(value), name_of));
        match node.op {
            Op::SHUFFLE => text + &format!(" {:?}", &self.patterns[node.index()][..node.ty.bytes() as usize]),
            Op::INSTRUCTION => text + " " + self.facts.isa.insts[node.index()].name,
            _ if node.is(Properties::LOADS) || self.is_plain_store(value) => {
                text + &format!(" align {}", self.alignment(node).bytes())
            }
            _ => text,
        }
    }

    /// For each block, the nodes that have an effect or lead to one. A terminator takes what its edges pass.
    pub fn sketch(&self, name_of: NameOf) -> Vec<Vec<Sketch>> {
        let (mut is_live, mut blocks) = (vec![false; self.nodes.len()], Vec::new());
        let passed = |block: Block| self.edges_of(block).iter().flat_map(|edge| self.list(edge.args));
        for value in (1..self.nodes.len()).rev().map(Value::new) {
            let (node, block) = (&self[value], self.info(value).block);
            if self.values_of(block).next_back() == Some(value) {
                passed(block).for_each(|arg| is_live[arg.index()] = true);
            }
            is_live[value.index()] |= node.is(Properties::ORDERED);
            if is_live[value.index()] {
                let is_kept = |it: &&Value| node.op != Op::TOKEN || !self[**it].is(Properties::LOADS);
                self.listed(value).iter().filter(is_kept).for_each(|input| is_live[input.index()] = true);
                is_live[node.chain.index()] |= !self[node.chain].is(Properties::LOADS);
            }
        }
        let is_drawn = |it: &Value| is_live[it.index()] && *it != Value::ENTRY && !self[*it].is(Properties::LEAF);
        for block in self.blocks.keys() {
            let sketch = |value: Value| {
                let (node, is_last) = (&self[value], self.values_of(block).next_back() == Some(value));
                let (mut label, kind) =
                    (self.label(value, name_of), if node.op == Op::TOKEN { Link::Chain } else { Link::Data });
                let mut inputs: Vec<_> = self.listed(value).iter().map(|&input| (input, kind)).collect();
                inputs.push((node.chain, if node.op == Op::RESULT { Link::Glue } else { Link::Chain }));
                for edge in self.edges_of(block).iter().filter(|_| is_last) {
                    label += &format!(" → {}({})", edge.target, self.operands(self.list(edge.args), name_of));
                    inputs.extend(self.list(edge.args).iter().map(|&arg| (arg, Link::Data)));
                }
                let inputs = inputs.into_iter().filter(|it| is_drawn(&it.0)).map(|it| (it.0.to_string(), it.1));
                Sketch { name: value.to_string(), label, origin: self.info(value).origin, inputs: inputs.collect() }
            };
            blocks.push(self.values_of(block).filter(is_drawn).map(sketch).collect());
        }
        blocks
    }
}

/// The text of each block's nodes.
pub fn print_sketch(blocks: &[Vec<Sketch>]) -> String {
    let mut text = String::new();
    for (number, nodes) in blocks.iter().enumerate() {
        text += &format!("block{number}:\n");
        for Sketch { name, label, inputs, .. } in nodes {
            text += &format!("    {name} = {label}");
            for (input, link) in inputs.iter().filter(|it| it.1 != Link::Data && !label.starts_with("token")) {
                text += &format!(" {} {input}", if *link == Link::Glue { "glued to" } else { "after" });
            }
            text += "\n";
        }
    }
    text
}

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(&print_sketch(&self.sketch(&|number| number.to_string())))
    }
}

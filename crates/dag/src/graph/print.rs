//! Shows a graph to people: as text, or as a sketch that can be drawn.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::EntityRef;
use dagr_machine::NameOf;

use super::{Edge, Graph, Op, Ty, Value};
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
        let mut text = self.op_info(node.op).name.to_owned();
        for (flag, _) in node.flags.iter_names() {
            text += &format!(".{}", flag.to_lowercase());
        }
        if node.ty != Ty::VOID {
            let has_one_type = node.from == node.ty || node.from == Ty::VOID;
            let types =
                if has_one_type { format!("<{:?}>", node.ty) } else { format!("<{:?}, {:?}>", node.ty, node.from) };
            text += &types.to_lowercase();
        }
        text += &format!("({})", self.operands(self.listed(value), name_of));
        if node.op == Op::SHUFFLE {
            text += &format!(" {:?}", &self.patterns[node.index()][..node.ty.bytes() as usize]);
        } else if node.op == Op::INSTRUCTION {
            text += &format!(" {}", self.facts.isa.insts[node.index()].name);
        } else if node.is(Properties::LOADS) || self.is_plain_store(value) {
            text += &format!(" align {}", self.alignment(node).bytes());
        }
        text
    }

    /// For each block, the nodes that have an effect or lead to one. A terminator takes what its edges pass.
    pub fn sketch(&self, name_of: NameOf) -> Vec<Vec<Sketch>> {
        let is_live = self.find_live_nodes();
        let is_drawn =
            |value: Value| is_live[value.index()] && value != Value::ENTRY && !self[value].is(Properties::LEAF);
        let sketch_block = |block| {
            let drawn = self.values_of(block).filter(|&value| is_drawn(value));
            drawn.map(|value| self.sketch_node(value, is_drawn, name_of)).collect()
        };
        self.blocks.keys().map(sketch_block).collect()
    }

    /// The edges that leave from a node, which only the last of a block has.
    fn edges_from(&self, value: Value) -> &[Edge] {
        let block = self.info(value).block;
        if self.values_of(block).next_back() == Some(value) { self.edges_of(block) } else { &[] }
    }

    /// A chain does not keep a load alive.
    fn find_live_nodes(&self) -> Vec<bool> {
        let mut is_live = vec![false; self.nodes.len()];
        for value in (1..self.nodes.len()).rev().map(Value::new) {
            let node = &self[value];
            for arg in self.edges_from(value).iter().flat_map(|edge| self.list(edge.args)) {
                is_live[arg.index()] = true;
            }
            if !is_live[value.index()] && !node.is(Properties::ORDERED) {
                continue;
            }
            is_live[value.index()] = true;
            for &input in self.listed(value) {
                if node.op != Op::TOKEN || !self[input].is(Properties::LOADS) {
                    is_live[input.index()] = true;
                }
            }
            if !self[node.chain].is(Properties::LOADS) {
                is_live[node.chain.index()] = true;
            }
        }
        is_live
    }

    fn sketch_node(&self, value: Value, is_drawn: impl Fn(Value) -> bool, name_of: NameOf) -> Sketch {
        let node = &self[value];
        let mut label = self.label(value, name_of);
        let mut inputs = Vec::new();
        let mut link = |input: Value, kind: Link| {
            if is_drawn(input) {
                inputs.push((input.to_string(), kind));
            }
        };
        for &input in self.listed(value) {
            link(input, if node.op == Op::TOKEN { Link::Chain } else { Link::Data });
        }
        link(node.chain, if node.op == Op::RESULT { Link::Glue } else { Link::Chain });
        for edge in self.edges_from(value) {
            label += &format!(" → {}({})", edge.target, self.operands(self.list(edge.args), name_of));
            for &arg in self.list(edge.args) {
                link(arg, Link::Data);
            }
        }
        Sketch { name: value.to_string(), label, origin: self.info(value).origin, inputs }
    }
}

/// The text of each block's nodes.
pub fn print_sketch(blocks: &[Vec<Sketch>]) -> String {
    let mut text = String::new();
    for (number, nodes) in blocks.iter().enumerate() {
        text += &format!("block{number}:\n");
        for Sketch { name, label, inputs, .. } in nodes {
            text += &format!("    {name} = {label}");
            for (input, link) in inputs.iter().filter(|(_, link)| *link != Link::Data && !label.starts_with("token")) {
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

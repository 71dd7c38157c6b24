//! A function as it is between two phases.

use dagr_dag::{Graph, Link, Selector, Sketch};
use dagr_ir::{GlobalId, Module};
use dagr_machine::Traits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Build,
    Combine,
    Legalize,
    Select,
    Schedule,
    Allocate,
}

impl Stage {
    pub fn name(self) -> &'static str {
        ["build", "combine", "legalize", "select", "schedule", "allocate"][self as usize]
    }
}

pub struct View<'a> {
    pub module: &'a Module<'a>,
    pub graph: &'a Graph,
    pub selector: &'a Selector,
}

impl View<'_> {
    pub fn name_of(&self) -> impl Fn(u32) -> String {
        |number| crate::error::printable(&self.module.globals[GlobalId::from_u32(number)].name)
    }

    pub fn text(&self, stage: Stage) -> String {
        match stage {
            _ if stage <= Stage::Select => dagr_dag::print_sketch(&self.sketch(stage)),
            _ => self.graph.function.dump(self.graph.facts.isa).named(&self.name_of()).to_string(),
        }
    }

    pub fn sketch(&self, stage: Stage) -> Vec<Vec<Sketch>> {
        if stage < Stage::Select { self.graph.sketch(&self.name_of()) } else { self.instructions() }
    }

    /// The selected instructions as a graph: memory and effects chain them, and flags glue them.
    fn instructions(&self) -> Vec<Vec<Sketch>> {
        let (function, isa, name_of) = (&self.graph.function, self.graph.facts.isa, self.name_of());
        let (mut definers, mut blocks) = (vec![None; function.vregs.len()], Vec::new());
        for (block, data) in &function.blocks {
            let (mut nodes, mut last_write, mut reads, mut flags) = (Vec::new(), None, Vec::new(), None);
            for (number, &inst) in data.insts.range().zip(function.insts_of(block)) {
                let (name, traits, operands) =
                    (format!("i{number}"), isa.inst(inst.opcode).traits, function.operands_of(inst));
                let edges = function.edges_of(block).iter().filter(|_| number + 1 == data.insts.end as usize);
                let passed = edges.flat_map(|&edge| function.args_of(edge)).copied();
                let used = operands.iter().filter_map(|operand| operand.used()).chain(passed);
                let definer =
                    |value: dagr_machine::VReg| definers[value.as_u32() as usize].clone().unwrap_or(value.to_string());
                let mut inputs: Vec<_> = used.map(|value| (definer(value), Link::Data)).collect();
                inputs
                    .extend(flags.clone().filter(|_| traits.contains(Traits::READS_FLAGS)).map(|it| (it, Link::Glue)));
                if traits.intersects(Traits::STORES | Traits::EFFECT | Traits::CALL | Traits::TERMINATOR) {
                    let earlier = last_write.replace(name.clone()).filter(|_| reads.is_empty());
                    inputs.extend(reads.drain(..).chain(earlier).map(|it| (it, Link::Chain)));
                } else if traits.contains(Traits::LOADS) {
                    inputs.extend(last_write.clone().map(|it| (it, Link::Chain)));
                    reads.push(name.clone());
                }
                flags = if traits.contains(Traits::WRITES_FLAGS) { Some(name.clone()) } else { flags };
                for value in operands.iter().filter_map(|operand| operand.defined()) {
                    definers[value.as_u32() as usize] = Some(name.clone());
                }
                let label = function.dump(isa).named(&name_of).inst(inst).to_string();
                nodes.push(Sketch { name, label, origin: inst.origin, inputs });
            }
            blocks.push(nodes);
        }
        blocks
    }
}

//! Shows a function as it is between two passes, as text or as a graph.

use dagr_dag::{Graph, Link, Rewrites, Selector, Sketch};
use dagr_ir::{Body, GlobalId, Module};
use dagr_machine::{Function, Traits, VReg};

use crate::error::printable;

/// The points of the pipeline that have a documented name. `explain` keeps the function at each of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Read,
    Prepare,
    Build,
    Combine,
    Legalize,
    Select,
    Schedule,
    Allocate,
    Emit,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Prepare => "prepare",
            Self::Build => "build",
            Self::Combine => "combine",
            Self::Legalize => "legalize",
            Self::Select => "select",
            Self::Schedule => "schedule",
            Self::Allocate => "allocate",
            Self::Emit => "emit",
        }
    }
}

/// The representation that a function is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Ir,
    Dag,
    /// Machine instructions, shown as a graph of their dependences.
    SelectedDag,
    Machine,
}

pub struct View<'a> {
    pub module: &'a Module<'a>,
    pub id: GlobalId,
    pub body: &'a Body,
    pub graph: &'a Graph,
    pub function: &'a Function,
    pub rewrites: &'a Rewrites,
    pub selector: &'a Selector,
}

impl View<'_> {
    /// Returns a function that gives the name of a global by its number.
    pub fn global_names(&self) -> impl Fn(u32) -> String {
        |number| printable(&self.module.globals[GlobalId::from_u32(number)].name)
    }

    pub fn text(&self, form: Form) -> String {
        match form {
            Form::Ir => {
                self.module.print_function(self.id, self.body).into_iter().map(|line| line.text + "\n").collect()
            }
            Form::Dag | Form::SelectedDag => dagr_dag::print_sketch(&self.sketch(form)),
            Form::Machine => self.function.dump(self.graph.facts.isa).named(&self.global_names()).to_string(),
        }
    }

    /// The nodes of each block.
    pub fn sketch(&self, form: Form) -> Vec<Vec<Sketch>> {
        if form == Form::Dag { self.graph.sketch(&self.global_names()) } else { self.dependence_graph() }
    }

    /// The selected instructions as a graph: memory and side effects chain them, and the flags glue them.
    fn dependence_graph(&self) -> Vec<Vec<Sketch>> {
        let function = self.function;
        let isa = self.graph.facts.isa;
        let global_names = self.global_names();
        // The name of the node that defines each virtual register.
        let mut definers: Vec<Option<String>> = vec![None; function.vregs.len()];
        let mut blocks = Vec::new();
        for (block, data) in &function.blocks {
            let mut nodes = Vec::new();
            let mut ordering = OrderingEdges::default();
            for (number, &inst) in data.insts.range().zip(function.insts_of(block)) {
                let name = format!("i{number}");
                let operands = function.operands_of(inst);
                let mut uses: Vec<VReg> = operands.iter().filter_map(|operand| operand.used()).collect();
                let is_terminator = number + 1 == data.insts.end as usize;
                if is_terminator {
                    uses.extend(function.edges_of(block).iter().flat_map(|&edge| function.args_of(edge)));
                }
                let definer = |value: VReg| definers[value.as_u32() as usize].clone().unwrap_or(value.to_string());
                let mut inputs: Vec<_> = uses.into_iter().map(|value| (definer(value), Link::Data)).collect();
                ordering.add(&name, isa.inst(inst.opcode).traits, &mut inputs);
                for value in operands.iter().filter_map(|operand| operand.defined()) {
                    definers[value.as_u32() as usize] = Some(name.clone());
                }
                let label = function.dump(isa).named(&global_names).inst(inst).to_string();
                nodes.push(Sketch { name, label, origin: inst.origin, inputs });
            }
            blocks.push(nodes);
        }
        blocks
    }
}

/// Finds the chain and glue edges of a block's instructions, which are given to it in order.
#[derive(Default)]
struct OrderingEdges {
    last_write: Option<String>,
    reads_since_write: Vec<String>,
    last_flags_write: Option<String>,
}

impl OrderingEdges {
    fn add(&mut self, name: &str, traits: Traits, inputs: &mut Vec<(String, Link)>) {
        if traits.contains(Traits::READS_FLAGS)
            && let Some(writer) = &self.last_flags_write
        {
            inputs.push((writer.clone(), Link::Glue));
        }
        if traits.intersects(Traits::STORES | Traits::EFFECT | Traits::CALL | Traits::TERMINATOR) {
            let last_write = self.last_write.replace(name.into());
            // The reads are themselves chained to the last write.
            if !self.reads_since_write.is_empty() {
                inputs.extend(self.reads_since_write.drain(..).map(|read| (read, Link::Chain)));
            } else if let Some(write) = last_write {
                inputs.push((write, Link::Chain));
            }
        } else if traits.contains(Traits::LOADS) {
            if let Some(write) = &self.last_write {
                inputs.push((write.clone(), Link::Chain));
            }
            self.reads_since_write.push(name.into());
        }
        if traits.contains(Traits::WRITES_FLAGS) {
            self.last_flags_write = Some(name.into());
        }
    }
}

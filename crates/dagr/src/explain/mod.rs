//! Shows why a function's code came out as it did.

mod record;
mod view;

use std::collections::BTreeMap;

use dagr_dag::tables::Tables;
use dagr_dag::{Link, Sketch};
use serde_json::{Value, json};

pub(crate) use self::record::Record;
use self::record::{Range, Row};
pub(crate) use self::view::{Stage, View};
use crate::pipeline::Worker;
use crate::{Error, Module, Options, Result, compile};

const GRAPH_TITLES: [&str; 4] = ["Built", "Combined", "Legalized", "Selected"];

/// Each step on the way from a function's IR to its assembly.
pub struct Explanation {
    name: String,
    record: Record,
    tables: &'static Tables,
}

impl Module<'_> {
    /// Compiles one function, and keeps what each phase made of it.
    pub fn explain(&self, function: &str, options: &Options) -> Result<Explanation> {
        let find = |name: &str| self.ir.globals.iter().find(|it| *it.1.name == *name.as_bytes());
        let found = find(function).or_else(|| find(function.strip_prefix('@')?));
        let Some((id, global)) = found.filter(|it| it.1.is_emitted() && it.1.function().is_some()) else {
            return Err(Error::new(format_args!("the module defines no function `{function}`")));
        };
        let (job, mut record) = (compile::job(self, options, compile::FileType::Assembly)?, Record::default());
        if let Some(body) = global.definition.filter(|_| !self.ir.is_bitcode() && !self.ir.is_built()) {
            record.source = (self.input[global.at as usize..body.end as usize].into(), global.at);
        }
        let mut worker = Worker::new(&job);
        (worker.record, worker.graph.rewrites.log) = (Some(record), Some(Vec::new()));
        compile::define::<String>(self, &mut worker, id)?;
        let (name, tables) = (crate::error::printable(&global.name), job.target.facts().tables);
        Ok(Explanation { name, record: worker.record.expect("it was given one"), tables })
    }
}

impl Explanation {
    /// A page that needs nothing else: the IR, the graphs, the rules that fired, the live ranges and the assembly.
    pub fn html(&self) -> String {
        // With no `<` in it, nothing from the input can end the element that holds it.
        let data = self.data().to_string().replace('<', "\\u003c");
        let (style, layout, script) = (include_str!("page.css"), include_str!("layout.js"), include_str!("page.js"));
        format!(
            "{}<style>\n{style}</style>\n<script id=\"data\" type=\"application/json\">{data}</script>\n\
             <script>\n{layout}\n{script}</script>\n",
            include_str!("page.html")
        )
    }

    /// The graphs, for Graphviz: one for each phase, with a cluster for each block.
    pub fn dot(&self) -> String {
        let quoted =
            |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"));
        let mut text = String::new();
        for (title, blocks) in GRAPH_TITLES.iter().zip(&self.record.graphs) {
            let title = quoted(&format!("@{}: {title}", self.name));
            text += &format!("digraph {{\n  label={title}; labelloc=t\n  node [shape=box, fontname=monospace]\n");
            for (number, nodes) in blocks.iter().enumerate() {
                text += &format!("  subgraph cluster{number} {{\n    label=block{number}\n");
                text.extend(
                    nodes.iter().map(|it| {
                        format!("    {} [label={}]\n", it.name, quoted(&format!("{}: {}", it.name, it.label)))
                    }),
                );
                text += "  }\n";
            }
            for node in blocks.iter().flatten() {
                for (input, link) in &node.inputs {
                    let style = ["", " [style=dashed, color=blue]", " [style=bold, color=red]"][*link as usize];
                    text += &format!("  {input} -> {}{style}\n", node.name);
                }
            }
            text += "}\n";
        }
        text
    }

    fn data(&self) -> Value {
        let record = &self.record;
        let line = |origin: u32| record.line_of(origin);
        let rows =
            |rows: &Vec<Row>| Value::from_iter(rows.iter().map(|(text, origin)| json!([text, origin.map(line)])));
        let link = |(from, link): &(String, Link)| json!([from, format!("{link:?}").to_lowercase()]);
        let node = |it: &Sketch| {
            let inputs = Value::from_iter(it.inputs.iter().map(link));
            json!({ "name": it.name, "label": it.label, "line": line(it.origin), "inputs": inputs })
        };
        let graph = |(title, blocks): (&&str, &Vec<Vec<Sketch>>)| {
            let blocks = Value::from_iter(blocks.iter().map(|it| Value::from_iter(it.iter().map(node))));
            json!({ "title": title, "blocks": blocks })
        };
        let range = |it: &Range| json!([it.value, it.place, it.is_spilled, it.rows.start, it.rows.end]);
        let notes: Vec<_> = self.tables.rule_notes.split('\0').collect();
        let rule = |rule: usize| {
            let parts: Vec<_> = notes[rule].splitn(3, '\n').collect();
            let name = self.tables.rule_names[rule];
            (rule.to_string(), json!({ "name": name, "place": parts[0], "tested": parts[1], "text": parts[2] }))
        };
        json!({
            "name": self.name,
            "ir": record.lines,
            "graphs": Value::from_iter(GRAPH_TITLES.iter().zip(&record.graphs).map(graph)),
            "rules": BTreeMap::from_iter(record.rewrites.iter().map(|it| rule(it.1))),
            "rewrites": Value::from_iter(record.rewrites.iter().map(|it| json!([it.0.name(), it.1, line(it.2)]))),
            "folds": Value::from_iter(record.folds.iter().map(|it| json!([line(it.0), line(it.1)]))),
            "schedule": Value::from_iter(record.schedule.iter().map(rows)),
            "allocated": Value::from_iter(record.allocated.iter().map(rows)),
            "ranges": Value::from_iter(record.ranges.iter().map(|it| Value::from_iter(it.iter().map(range)))),
            "assembly": rows(&record.assembly),
        })
    }
}

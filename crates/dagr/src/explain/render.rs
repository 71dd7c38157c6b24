//! Renders the record of one function as a web page, or as graphs for Graphviz.

use std::collections::BTreeMap;

use dagr_dag::tables::Tables;
use dagr_dag::{Link, Sketch};
use serde_json::{Value, json};

use super::record::{LiveRange, Record, Rewrite, Row};

const GRAPH_TITLES: [&str; 4] = ["Built", "Combined", "Legalized", "Selected"];

/// Each step on the way from a function's IR to its assembly.
pub struct Explanation {
    pub(crate) name: String,
    pub(crate) record: Record,
    pub(crate) tables: &'static Tables,
}

impl Explanation {
    /// A page that needs nothing else: the IR, the graphs, the rules that fired, the live ranges and the assembly.
    pub fn html(&self) -> String {
        // With no `<` in it, nothing from the input can end the element that holds it.
        let data = self.data().to_string().replace('<', "\\u003c");
        let page = include_str!("page.html");
        let style = include_str!("page.css");
        let script =
            [include_str!("lookup.js"), include_str!("layout.js"), include_str!("draw.js"), include_str!("page.js")]
                .join("\n");
        format!(
            "{page}<style>\n{style}</style>\n<script id=\"data\" type=\"application/json\">{data}</script>\n\
             <script>\n{script}</script>\n"
        )
    }

    /// The graphs, for Graphviz: one for each phase, with a cluster for each block.
    pub fn dot(&self) -> String {
        let mut text = String::new();
        for (title, blocks) in GRAPH_TITLES.iter().zip(&self.record.graphs) {
            let title = dot_string(&format!("@{}: {title}", self.name));
            text += &format!("digraph {{\n  label={title}; labelloc=t\n  node [shape=box, fontname=monospace]\n");
            for (number, nodes) in blocks.iter().enumerate() {
                text += &format!("  subgraph cluster{number} {{\n    label=block{number}\n");
                for Sketch { name, label, .. } in nodes {
                    text += &format!("    {name} [label={}]\n", dot_string(&format!("{name}: {label}")));
                }
                text += "  }\n";
            }
            for node in blocks.iter().flatten() {
                for (input, link) in &node.inputs {
                    let style = match link {
                        Link::Data => "",
                        Link::Chain => " [style=dashed, color=blue]",
                        Link::Glue => " [style=bold, color=red]",
                    };
                    text += &format!("  {input} -> {}{style}\n", node.name);
                }
            }
            text += "}\n";
        }
        text
    }

    /// What the page shows.
    fn data(&self) -> Value {
        let record = &self.record;
        let line = |origin: u32| record.line_of(origin);
        let rows = |rows: &Vec<Row>| {
            array(rows, |row| json!([row.text, row.origin.map(line), row.block.map(|block| block.as_u32())]))
        };
        let rewrite = |rewrite: &Rewrite| json!([rewrite.stage.name(), rewrite.rule, line(rewrite.origin)]);
        let range = |range: &LiveRange| {
            json!([
                range.value,
                range.place,
                range.is_spilled,
                range.rows.start,
                range.rows.end,
                range.origin.map(line)
            ])
        };
        json!({
            "name": self.name,
            "passes": array(&record.history.steps, |step| json!([step.pass, step.lines])),
            "calls": array(&record.history.calls, |call| json!([call.describe(), call.decision.is_inlined])),
            "loops": array(&record.history.loops, |this| json!([this.describe(), this.decision.outcome.is_ok()])),
            "ir": record.lines,
            "graphs": array(GRAPH_TITLES.iter().zip(&record.graphs), |(title, blocks)| self.graph(title, blocks)),
            "rules": self.fired_rules(),
            "rewrites": array(&record.rewrites, rewrite),
            "folds": array(&record.folds, |&(first, second)| json!([line(first), line(second)])),
            "merges": array(&record.merges, |&(merged, kept)| json!([line(merged), kept.map(line)])),
            "schedule": array(&record.schedule, rows),
            "allocated": array(&record.allocated, rows),
            "ranges": array(&record.ranges, |block| array(block, range)),
            "assembly": rows(&record.assembly),
        })
    }

    fn graph(&self, title: &str, blocks: &[Vec<Sketch>]) -> Value {
        let node = |node: &Sketch| {
            let inputs = array(&node.inputs, |(from, link)| json!([from, format!("{link:?}").to_lowercase()]));
            let line = self.record.line_of(node.origin);
            json!({ "name": node.name, "label": node.label, "line": line, "inputs": inputs })
        };
        json!({ "title": title, "blocks": array(blocks, |nodes| array(nodes, node)) })
    }

    /// Describes each rule that has fired, under its number.
    fn fired_rules(&self) -> BTreeMap<String, Value> {
        let notes: Vec<_> = self.tables.rule_notes.split('\0').collect();
        let mut rules = BTreeMap::new();
        for &Rewrite { rule, .. } in &self.record.rewrites {
            let name = self.tables.rule_names[rule];
            let parts: Vec<_> = notes[rule].splitn(3, '\n').collect();
            let description = json!({ "name": name, "place": parts[0], "tested": parts[1], "text": parts[2] });
            rules.insert(rule.to_string(), description);
        }
        rules
    }
}

fn array<T>(items: impl IntoIterator<Item = T>, convert: impl FnMut(T) -> Value) -> Value {
    items.into_iter().map(convert).collect()
}

fn dot_string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

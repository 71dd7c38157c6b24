//! Prints a whole module. It does what the one that was read does, and lacks its debug information and some hints.

use cranelift_entity::SecondaryMap;

use super::{Findings, Printer, joined, quoted};
use crate::{Body, Bytes, GlobalId, Module, Result, Value};

/// Is given each definition, in any order.
pub struct ModulePrinter<'a> {
    module: &'a Module<'a>,
    definitions: SecondaryMap<GlobalId, Option<String>>,
    findings: Findings,
}

impl<'a> ModulePrinter<'a> {
    pub fn new(module: &'a Module<'a>) -> Self {
        Self { module, definitions: SecondaryMap::new(), findings: Findings::default() }
    }

    fn printer<'p>(&'p self, id: GlobalId, body: &'p Body) -> Printer<'p> {
        Printer { module: self.module, id, body, findings: &self.findings }
    }

    pub fn add_function(&mut self, id: GlobalId, body: &Body) {
        let lines: Vec<_> = self.printer(id, body).function().into_iter().map(|line| line.text).collect();
        self.definitions[id] = Some(lines.join("\n"));
    }

    /// Adds a variable, an alias or an ifunc.
    pub fn add_variable(&mut self, id: GlobalId, body: &Body, initializer: Value) {
        self.definitions[id] = Some(self.printer(id, body).variable(Some(initializer)));
    }

    /// The other globals are declared. It refuses a module of which something that matters has not been kept.
    pub fn finish(self) -> Result<String> {
        let mut text = self.preamble();
        let empty = Body::default();
        for id in self.module.in_order() {
            match &self.definitions[id] {
                Some(definition) => text += definition,
                None if !self.needs_declaration(id) => continue,
                None if self.module.globals[id].function().is_some() => {
                    text += &self.printer(id, &empty).function_header();
                }
                None => text += &self.printer(id, &empty).variable(None),
            }
            text += "\n\n";
        }
        text += &self.named_metadata();
        self.findings.refusal.into_inner().map_or(Ok(text), Err)
    }

    /// LLVM declares an intrinsic from its calls, as the text that was read may have left it to do.
    fn needs_declaration(&self, id: GlobalId) -> bool {
        let global = &self.module.globals[id];
        if self.module.is_built() && global.definition.is_none() {
            return true;
        }
        let is_intrinsic = global.function().is_some_and(|function| function.intrinsic.is_some());
        !is_intrinsic && self.findings.named.borrow().contains(&id)
    }

    fn preamble(&self) -> String {
        let module = self.module;
        let mut text = String::new();
        if let Some(name) = &module.source_filename {
            text += &format!("source_filename = {}\n", quoted(name));
        }
        if let Some((triple, _)) = &module.triple {
            text += &format!("target triple = {}\n", quoted(triple));
        }
        for (line, _) in &module.assembly {
            text += &format!("module asm {}\n", quoted(line));
        }
        let mut is_used = vec![false; module.comdats.len()];
        for (id, global) in &module.globals {
            if let (Some(comdat), Some(_)) = (global.comdat, &self.definitions[id]) {
                is_used[comdat as usize] = true;
            }
        }
        for (comdat, _) in module.comdats.iter().zip(is_used).filter(|&(_, is_used)| is_used) {
            let kind = if comdat.deduplicates { "any" } else { "nodeduplicate" };
            text += &format!("${} = comdat {kind}\n", quoted(&comdat.name));
        }
        if !text.is_empty() {
            text += "\n";
        }
        text
    }

    fn named_metadata(&self) -> String {
        let string = |text: &Bytes| format!("!{}", quoted(text));
        let mut flags = Vec::new();
        for flag in &self.module.flags {
            let value = flag.text.as_ref().map_or_else(|| format!("i32 {}", flag.value), string);
            flags.push(format!("i32 {}, {}, {value}", flag.behavior, string(&flag.name)));
        }
        let notes = &self.module.linker_notes;
        let lists = [
            ("llvm.module.flags", flags),
            ("llvm.dependent-libraries", notes.dependent_libraries.iter().map(string).collect()),
            ("llvm.linker.options", notes.options.chunks(2).map(|pair| joined(pair.iter().map(string))).collect()),
            ("llvm.commandline", notes.command_lines.iter().map(string).collect()),
        ];
        let mut text = String::new();
        let mut first = 0;
        for (name, tuples) in lists.iter().filter(|(_, tuples)| !tuples.is_empty()) {
            let numbers = first..first + tuples.len();
            text += &format!("!{name} = !{{{}}}\n", joined(numbers.clone().map(|number| format!("!{number}"))));
            for (number, members) in numbers.zip(tuples) {
                text += &format!("!{number} = !{{{members}}}\n");
            }
            first += tuples.len();
        }
        text
    }
}

impl Module<'_> {
    /// All of a module that was built.
    pub fn print(&self) -> Result<String> {
        let mut printer = ModulePrinter::new(self);
        for (id, global) in &self.globals {
            match self.built_body(id) {
                Some(body) if global.function().is_some() => printer.add_function(id, body),
                Some(body) => printer.add_variable(id, body, body.last_value()),
                None => {}
            }
        }
        printer.finish()
    }
}

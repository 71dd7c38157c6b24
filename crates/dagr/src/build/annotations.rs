//! What is said of a function only for people: the lines of its source, and names for its values and blocks.

use std::collections::{HashMap, HashSet};

use dagr_ir::{self as ir, Field, Key, Location, NodeFlags, NodeId, NodeKind, fail};

use super::draft::Draft;
use super::{Block, FunctionBuilder, ModuleBuilder, Value};

/// Debuggers know no language of the user's, and C is the nearest.
const LANGUAGE_C: i64 = 2;
const FULL_DEBUG_INFO: i64 = 1;

#[derive(Default)]
pub(super) struct Annotations {
    /// The function's scope in each file.
    scopes: HashMap<NodeId, NodeId>,
    names: HashSet<String>,
}

impl FunctionBuilder<'_> {
    /// Says where in the source the instructions that follow come from. Lines and columns count from one, and zero is
    /// a column that is not known. The first line that is given is the function's own.
    ///
    /// Debuggers, backtraces and [errors](crate::Error::source_line) show it. [The text](crate::Module::text) does not.
    pub fn set_source_line(&self, file: &str, line: u32, column: u32) {
        self.attempt("set_source_line", |this| {
            let scope = this.scope_in(file, line);
            this.location = Some(Location { line, column, scope, inlined_at: None });
            Ok(())
        });
    }

    /// Gives a value a name in the text and on the page that explains the function, and gives that value. A name that
    /// is taken gets a number.
    pub fn name(&self, name: &str, value: Value) -> Value {
        self.make("name", |this| {
            let (value, name) = (this.own(value)?, this.unique_name(name)?);
            this.module.ir.local_names_mut(this.id).values.insert(value, name);
            Ok(value)
        })
    }

    /// The same for a block.
    pub fn name_block(&self, name: &str, block: Block) -> Block {
        self.attempt("name_block", |this| {
            let (block, name) = (this.own_block(block)?, this.unique_name(name)?);
            this.module.ir.local_names_mut(this.id).blocks.insert(block, name);
            Ok(())
        });
        block
    }
}

impl ModuleBuilder {
    /// The first file is that of the compile unit.
    fn source_file(&mut self, name: &str) -> NodeId {
        if let Some(&file) = self.source_files.get(name) {
            return file;
        }
        let text = self.ir.add_text(name.as_bytes());
        let file = self.ir.add_node(NodeKind::File, NodeFlags::empty(), &[(Key::Name, text)]);
        self.source_files.insert(name.into(), file);
        if !self.ir.has_debug_info() {
            let fields = [
                (Key::File, Field::Node(file)),
                (Key::Language, Field::Number(LANGUAGE_C)),
                (Key::EmissionKind, Field::Number(FULL_DEBUG_INFO)),
            ];
            let unit = self.ir.add_node(NodeKind::CompileUnit, NodeFlags::empty(), &fields);
            self.ir.debug.units.push(unit);
        }
        file
    }
}

impl Draft<'_> {
    fn scope_in(&mut self, file: &str, line: u32) -> NodeId {
        let file = self.module.source_file(file);
        let ir = &mut self.module.ir;
        *self.annotations.scopes.entry(file).or_insert_with(|| {
            let file = (Key::File, Field::Node(file));
            if let Some(function) = self.body.debug.subprogram {
                return ir.add_node(
                    NodeKind::LexicalBlockFile,
                    NodeFlags::empty(),
                    &[file, (Key::Scope, Field::Node(function))],
                );
            }
            let name = ir.globals[self.id].name.clone();
            let line = Field::Number(line.into());
            let unit = Field::Node(ir.debug.units[0]);
            let fields =
                [file, (Key::Name, ir.add_text(&name)), (Key::Line, line), (Key::ScopeLine, line), (Key::Unit, unit)];
            *self.body.debug.subprogram.insert(ir.add_node(NodeKind::Subprogram, NodeFlags::DEFINITION, &fields))
        })
    }

    fn unique_name(&mut self, name: &str) -> ir::Result<String> {
        if name.is_empty() || name.contains('\0') {
            fail!(0, "a name cannot be empty, or hold a zero byte");
        }
        let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let is_like_printers = stem != name && matches!(stem, "v" | "b" | "label");
        let names = &mut self.annotations.names;
        let mut unique = name.to_owned();
        while is_like_printers && unique == name || names.contains(&unique) {
            unique = format!("{unique}.{}", names.len());
        }
        names.insert(unique.clone());
        Ok(unique)
    }
}

//! The numbers of source files, as the line table has them.

use dagr_ir::{Key, Module, NodeId, Result};
use gimli::write::{Dwarf, FileId, LineProgram, LineString};
use gimli::{Encoding, LineEncoding};
use rustc_hash::FxHashMap;

/// A directory, which may be empty, and a name.
type Path = (Vec<u8>, Vec<u8>);

/// Each unit has its own, but in assembly all have the same.
pub struct Files {
    /// The first is the unit's own. Before DWARF 5 they count from one.
    pub paths: Vec<Path>,
    pub first_number: u32,
    by_node: FxHashMap<Option<NodeId>, u32>,
    by_path: FxHashMap<Vec<u8>, u32>,
    ids: Vec<FileId>,
}

impl Files {
    pub(super) fn new(version: u16) -> Self {
        let (by_node, by_path) = Default::default();
        Self { paths: Vec::new(), first_number: (version < 5).into(), by_node, by_path, ids: Vec::new() }
    }

    pub(super) fn start(
        &mut self,
        module: &Module,
        file: Option<NodeId>,
        encoding: Encoding,
        is_shared: bool,
        dwarf: &mut Dwarf,
    ) -> Result<LineProgram> {
        if !is_shared {
            *self = Self::new(encoding.version);
        }
        self.ids.clear();
        self.number(module, file)?;
        let (directory, name) = self.paths[0].clone();
        let [directory, name] = [if directory.is_empty() { b".".to_vec() } else { directory }, name]
            .map(|text| LineString::new(text, encoding, &mut dwarf.line_strings));
        Ok(LineProgram::new(encoding, LineEncoding::default(), directory, None, name, None))
    }

    pub(super) fn number(&mut self, module: &Module, file: Option<NodeId>) -> Result<u32> {
        if let Some(&known) = self.by_node.get(&file) {
            return Ok(known);
        }
        let node = file.map(|id| module.node(id)).transpose()?;
        let [directory, name] = [Key::Directory, Key::Name]
            .map(|key| node.as_ref().map_or(Vec::new(), |it| module.text(it.field(key)).into()));
        let name = if name.is_empty() { b"<unknown>".to_vec() } else { name };
        let is_at_home =
            self.paths.first().is_some_and(|own| directory.is_empty() || own.0.is_empty() && directory == b".");
        let path = (if is_at_home { self.paths[0].0.clone() } else { directory }, name);
        let whole = if path.1[0] == b'/' { path.1.clone() } else { [&path.0, &b"/"[..], &path.1].concat() };
        let number = *self.by_path.entry(whole).or_insert_with(|| {
            self.paths.push(path);
            self.first_number + self.paths.len() as u32 - 1
        });
        Ok(*self.by_node.entry(file).or_insert(number))
    }

    /// For a file of a row.
    pub fn known_number(&self, file: Option<NodeId>) -> u32 {
        self.by_node[&file]
    }

    pub(super) fn id(&mut self, number: u32, program: &mut LineProgram, dwarf: &mut Dwarf) -> FileId {
        self.finish(program, dwarf);
        self.ids[(number - self.first_number) as usize]
    }

    /// Adds to a table the files that it lacks. They are all different, so it numbers them in the same way.
    pub(super) fn finish(&mut self, program: &mut LineProgram, dwarf: &mut Dwarf) {
        for (directory, name) in &self.paths[self.ids.len()..] {
            let mut string = |text: &[u8]| LineString::new(text, program.encoding(), &mut dwarf.line_strings);
            let (name, own) = (string(name), (*directory != self.paths[0].0).then(|| string(directory)));
            let directory = own.map_or(program.default_directory(), |own| program.add_directory(own));
            self.ids.push(program.add_file(name, directory, None));
        }
    }
}

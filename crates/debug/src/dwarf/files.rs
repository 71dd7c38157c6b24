//! The file table of the line program, which numbers source files.

use dagr_ir::{Key, Module, NodeId, Result};
use gimli::write::{FileId, LineProgram, LineString, LineStringTable};
use gimli::{Encoding, LineEncoding};
use rustc_hash::FxHashMap;

/// A directory, which may be empty, and a name.
type Path = (Vec<u8>, Vec<u8>);

/// Each unit has its own table, but in assembly all share one.
pub struct Files {
    /// The first is the unit's own.
    pub paths: Vec<Path>,
    /// Files count from zero in DWARF 5, and from one before.
    pub first_number: u32,
    by_node: FxHashMap<Option<NodeId>, u32>,
    by_path: FxHashMap<Vec<u8>, u32>,
    /// For those of the paths that the current line program has been given.
    ids: Vec<FileId>,
}

impl Files {
    pub(super) fn new(version: u16) -> Self {
        Self {
            paths: Vec::new(),
            first_number: if version < 5 { 1 } else { 0 },
            by_node: FxHashMap::default(),
            by_path: FxHashMap::default(),
            ids: Vec::new(),
        }
    }

    /// Starts the line program of a unit, which has this file.
    pub(super) fn start_program(
        &mut self,
        module: &Module,
        file: Option<NodeId>,
        encoding: Encoding,
        is_shared: bool,
        strings: &mut LineStringTable,
    ) -> Result<LineProgram> {
        if !is_shared {
            *self = Self::new(encoding.version);
        }
        self.ids.clear();
        self.number(module, file)?;
        let (directory, name) = self.paths[0].clone();
        let directory = if directory.is_empty() { b".".to_vec() } else { directory };
        let directory = LineString::new(directory, encoding, strings);
        let name = LineString::new(name, encoding, strings);
        Ok(LineProgram::new(encoding, LineEncoding::default(), directory, None, name, None))
    }

    pub(super) fn number(&mut self, module: &Module, file: Option<NodeId>) -> Result<u32> {
        if let Some(&known) = self.by_node.get(&file) {
            return Ok(known);
        }
        let (directory, name) = self.path_of(module, file)?;
        let whole = if name[0] == b'/' { name.clone() } else { [&directory, &b"/"[..], &name].concat() };
        let number = *self.by_path.entry(whole).or_insert_with(|| {
            self.paths.push((directory, name));
            self.first_number + self.paths.len() as u32 - 1
        });
        self.by_node.insert(file, number);
        Ok(number)
    }

    /// The name is never empty, and a file with no directory of its own is in the unit's.
    fn path_of(&self, module: &Module, file: Option<NodeId>) -> Result<Path> {
        let mut directory = Vec::new();
        let mut name = Vec::new();
        if let Some(id) = file {
            let node = module.node(id)?;
            directory = module.text(node.field(Key::Directory)).into();
            name = module.text(node.field(Key::Name)).into();
        }
        if name.is_empty() {
            name = b"<unknown>".to_vec();
        }
        if let Some((unit_directory, _)) = self.paths.first()
            && (directory.is_empty() || unit_directory.is_empty() && directory == b".")
        {
            directory.clone_from(unit_directory);
        }
        Ok((directory, name))
    }

    /// For the file of a row.
    pub fn known_number(&self, file: Option<NodeId>) -> u32 {
        self.by_node[&file]
    }

    pub(super) fn id(&mut self, number: u32, program: &mut LineProgram, strings: &mut LineStringTable) -> FileId {
        self.add_missing(program, strings);
        self.ids[(number - self.first_number) as usize]
    }

    /// Gives a line program the files that it lacks. They are all different, so it numbers them in the same way.
    pub(super) fn add_missing(&mut self, program: &mut LineProgram, strings: &mut LineStringTable) {
        let encoding = program.encoding();
        let (unit_directory, _) = &self.paths[0];
        for (directory, name) in &self.paths[self.ids.len()..] {
            let name = LineString::new(&name[..], encoding, strings);
            let directory = if directory == unit_directory {
                program.default_directory()
            } else {
                program.add_directory(LineString::new(&directory[..], encoding, strings))
            };
            self.ids.push(program.add_file(name, directory, None));
        }
    }
}

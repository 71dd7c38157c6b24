//! The second pass over the text: builds a module from the entities that the outline found.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Name};
use super::debug::node_at;
use super::outline::Entity;
use super::{Outline, Reader, Tables};
use crate::{
    Body, Compound, DataLayout, Function, Global, GlobalId, GlobalKind, Intrinsic, Module, Result, Type, fail,
};

impl<'a> Module<'a> {
    pub(crate) fn from_text(mut outline: Outline<'a>, data_layout: DataLayout) -> Result<Self> {
        let tables = Tables::new(&mut outline)?;
        let mut module = Module {
            source_filename: outline.source_filename,
            assembly: outline.assembly,
            label_owners: tables.labels.iter().map(|&(function, _)| function).collect(),
            text: tables,
            ..Module::empty(data_layout)
        };
        // Whether the module will be optimized is not known yet.
        let mut reader = Reader::with_hints();
        // It takes the constants that declarations hold.
        let scratch = &mut Body::default();
        for entity in &outline.types {
            reader.parser(&module, entity.at, scratch).resolve_type(&entity.name, entity.at)?;
        }
        for entity in &outline.comdats {
            module.comdats.push(reader.parser(&module, entity.contents.start, scratch).comdat(entity)?);
        }
        for entity in &outline.attribute_groups {
            let Name::Number(number) = entity.name else { fail!(entity.at, "an attribute group needs a number") };
            let group = reader.parser(&module, entity.contents.start, scratch).attribute_group(entity)?;
            module.text.attribute_groups.entry(number).or_default().merge(&group);
        }
        module.declare_globals(&outline.globals, &mut reader, scratch)?;
        module.declare_implicit_intrinsics()?;
        for at in offsets_of(&outline.named_metadata, "llvm.module.flags") {
            let flags = reader.parser(&module, at, scratch).module_flags()?;
            module.flags.extend(flags);
        }
        module.read_named_metadata(|module, name| {
            let mut operands = Vec::new();
            for at in offsets_of(&outline.named_metadata, name) {
                operands.extend(module.text.members(node_at(at))?);
            }
            Ok(operands)
        })?;
        Ok(module)
    }

    fn declare_globals(&mut self, entities: &[Entity<'a>], reader: &mut Reader<'a>, scratch: &mut Body) -> Result<()> {
        self.globals.reserve(entities.len());
        let mut params = Vec::new();
        for entity in entities {
            let mut parser = reader.parser(self, entity.contents.start, scratch);
            let (global, param_list) = parser.global(entity, &mut params)?;
            let nodes = parser.debug_attachments;
            let id = self.globals.next_key();
            if global.function().is_none() {
                self.debug.attachments.extend(nodes.iter().map(|&node| (node, id)));
            } else if let Some(&subprogram) = nodes.first() {
                self.text.subprograms.insert(id, subprogram);
            }
            self.globals.push(global);
            self.text.param_lists.push(param_list);
        }
        self.params = params;
        Ok(())
    }

    /// An intrinsic needs no declaration: its calls say its type.
    fn declare_implicit_intrinsics(&mut self) -> Result<()> {
        let text = self.text.text;
        for prefix in memchr::memmem::find_iter(text, b"llvm.") {
            let at = match text[..prefix] {
                [.., b'@'] => prefix as u32 - 1,
                [.., b'@', b'"'] => prefix as u32 - 2,
                _ => continue,
            };
            let mut cursor = Cursor::new(text, at);
            let Ok(name) = cursor.name() else { continue };
            if cursor.peek() != b'(' || self.text.globals.contains_key(&name) {
                continue;
            }
            let mut global = Global::new(name.to_bytes(), false, at)?;
            let intrinsic = Intrinsic::from_name(&global.name);
            global.kind = GlobalKind::Function(Function { intrinsic, ..Function::default() });
            global.ty =
                self.types.intern(Compound::Function { result: Type::VOID, params: [].into(), variadic: false });
            self.text.globals.insert(name, self.globals.push(global));
        }
        Ok(())
    }
}

impl<'a> Tables<'a> {
    fn new(outline: &mut Outline<'a>) -> Result<Self> {
        let mut metadata = std::mem::take(&mut outline.metadata);
        metadata.sort_unstable();
        if let Some([_, second]) = metadata.windows(2).find(|pair| pair[0].number == pair[1].number) {
            fail!(second.contents, "!{} is defined twice", second.number);
        }
        let globals = index_by_name(&outline.globals, '@', |index, _| GlobalId::from_u32(index))?;
        Ok(Self {
            text: outline.text,
            types: index_by_name(&outline.types, '%', |_, entity| (entity.contents, OnceLock::new()))?,
            comdats: index_by_name(&outline.comdats, '$', |index, _| index)?,
            labels: find_labels(outline.text, &globals),
            globals,
            metadata,
            ..Self::default()
        })
    }
}

/// The offsets of the contents of the entities that have this name.
fn offsets_of(entities: &[Entity], name: &str) -> Vec<u32> {
    let name = Name::Text(Cow::Borrowed(name.as_bytes()));
    entities.iter().filter(|entity| entity.name == name).map(|entity| entity.contents.start).collect()
}

fn index_by_name<'a, T>(
    entities: &[Entity<'a>],
    sigil: char,
    entry: impl Fn(u32, &Entity) -> T,
) -> Result<FxHashMap<Name<'a>, T>> {
    let mut map = FxHashMap::with_capacity_and_hasher(entities.len(), Default::default());
    for (index, entity) in (0..).zip(entities) {
        if map.insert(entity.name.clone(), entry(index, entity)).is_some() {
            fail!(entity.at, "{sigil}{} is defined twice", entity.name);
        }
    }
    Ok(map)
}

/// The blocks whose addresses are taken, which a function must know of before the bodies that take them are read. A
/// match in a comment or a string only adds a label.
fn find_labels<'a>(text: &'a [u8], globals: &FxHashMap<Name<'a>, GlobalId>) -> Vec<(GlobalId, Name<'a>)> {
    let label_at = |at: usize| {
        let mut cursor = Cursor::new(text, at as u32);
        cursor.word();
        if !cursor.eat(b'(') {
            return None;
        }
        let function = *globals.get(&cursor.name().ok()?)?;
        if !cursor.eat(b',') {
            return None;
        }
        Some((function, cursor.name().ok()?))
    };
    let mut labels: Vec<_> = memchr::memmem::find_iter(text, b"blockaddress").filter_map(label_at).collect();
    labels.sort_unstable();
    labels.dedup();
    labels
}

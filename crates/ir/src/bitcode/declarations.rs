//! The second pass over bitcode: builds a module from the blocks and the records that the outline found.

use std::sync::Arc;

use super::codes::block;
use super::constants::Constants;
use super::globals::declare_globals;
use super::metadata::{GlobalAttachment, Metadata, read_kinds};
use super::stream::{Entry, text};
use super::{Outline, Reader, Source, Tables, attributes, types};
use crate::{Attachment, Body, DataLayout, Field, Global, GlobalId, GlobalKind, Module, Op, Result};

impl<'a> Module<'a> {
    pub(crate) fn from_bitcode(mut outline: Outline<'a>, data_layout: DataLayout) -> Result<Self> {
        let mut module = Module::empty(data_layout);
        let mut tables = read_tables(&mut outline, &module)?;
        let personalities = declare_globals(&outline, &mut module, &mut tables)?;
        tables.labels = find_labels(&module, &tables)?;
        module.label_owners = tables.labels.iter().map(|&(function, _)| function).collect();

        // What follows refers to values, which can be decoded only now that all globals are declared.
        let mut reader = Reader::default();
        let mut scratch = Body::default();
        module.flags = reader.start(&module, &tables, &mut scratch, 0).module_flags();
        for (id, number) in personalities {
            let routine =
                reader.start(&module, &tables, &mut scratch, module.globals[id].at).value_by_number(number)?;
            if let GlobalKind::Function(function) = &mut module.globals[id].kind {
                function.personality = scratch.as_global(routine);
                function.has_null_personality = scratch[routine].op == Op::Zero;
            }
        }
        module.apply_global_attachments(&tables, &mut reader, &mut scratch)?;

        module.bitcode = Some(Arc::new(tables));
        module.read_named_metadata(|module, name| {
            let tables = module.bitcode.as_ref().expect("they have just been set");
            Ok(tables.metadata.named(name).iter().map(|&number| Field::Node(tables.node_id(0, number))).collect())
        })?;
        if module.has_debug_info()
            && let Some(tables) = module.bitcode.as_mut().and_then(Arc::get_mut)
        {
            tables.function_metadata.resize_with(module.globals.len(), Default::default);
        }
        Ok(module)
    }

    fn apply_global_attachments(&mut self, tables: &Tables<'a>, reader: &mut Reader, scratch: &mut Body) -> Result<()> {
        for &GlobalAttachment { global, kind, node } in &tables.metadata.global_attachments {
            if global >= self.globals.len() as u64 {
                continue;
            }
            let id = GlobalId::from_u32(global as u32);
            match tables.attachment_kind(kind) {
                Attachment::Debug => self.debug.attachments.push((tables.node_id(0, node), id)),
                Attachment::Associated => {
                    let associated = reader.start(self, tables, scratch, self.globals[id].at).associated(node)?;
                    self.globals[id].associated = Some(associated);
                }
                Attachment::Exclude => self.globals[id].is_excluded = true,
                Attachment::AbsoluteSymbol => self.globals[id].is_large = Some(true),
                // The others matter only on a function's definition, whose attachments are in its body.
                _ => {}
            }
        }
        Ok(())
    }
}

/// Reads the blocks that globals and bodies refer to by number.
fn read_tables<'a>(outline: &mut Outline<'a>, module: &Module) -> Result<Tables<'a>> {
    let mut tables =
        Tables { bytes: outline.bytes, block_info: std::mem::take(&mut outline.block_info), ..Tables::default() };
    for header in outline.blocks_of(block::TYPES) {
        tables.types = types::read(tables.open(header), &module.types)?;
    }
    tables.attributes = attributes::read(outline, module, &tables)?;
    let mut constants = Constants::default();
    let mut metadata = Metadata::default();
    let mut bundle_tags = Vec::new();
    for &header in &outline.blocks {
        match header.id {
            block::CONSTANTS => constants.read(tables.open(header), &tables.types)?,
            block::METADATA => metadata.read(tables.open(header))?,
            block::METADATA_KINDS => tables.attachment_kinds = read_kinds(tables.open(header))?,
            block::BUNDLE_TAGS => {
                let mut stream = tables.open(header);
                while stream.next_record()?.is_some() {
                    bundle_tags.push(text(&stream.fields));
                }
            }
            _ => {}
        }
    }
    Ok(Tables { constants, metadata, bundle_tags, ..tables })
}

/// The blocks whose addresses are taken, which a function must know of before the bodies that take them are read. A
/// body's constants come right after its first record, so little of it is read here.
fn find_labels(module: &Module, tables: &Tables) -> Result<Vec<(GlobalId, u32)>> {
    let mut labels: Vec<_> = tables.constants.labels().collect();
    let mut constants = Constants::default();
    for &source in &tables.sources {
        let Source::Body(body) = source else { continue };
        let mut stream = tables.open(body);
        if let (Entry::Record(_), Entry::Block(header)) = (stream.next()?, stream.next()?)
            && header.id == block::CONSTANTS
        {
            constants.clear();
            constants.read(tables.open(header), &tables.types)?;
            labels.extend(constants.labels());
        }
    }
    labels.retain(|&(function, _)| module.globals.get(function).is_some_and(Global::is_emitted_function));
    labels.sort_unstable();
    labels.dedup();
    Ok(labels)
}

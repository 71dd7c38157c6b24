//! Reads a module's declarations.

use super::constants::Constants;
use super::metadata::read_kinds;
use super::stream::{Entry, Fields, damaged, text};
use super::{Outline, Reader, Source, Tables, attributes, block, types};
use crate::*;

pub(super) const ASSEMBLY: u32 = 4;
const SECTION: u32 = 5;
const VARIABLE: u32 = 7;
const FUNCTION: u32 = 8;
const COMDAT: u32 = 12;
const ALIAS: u32 = 14;
const IFUNC: u32 = 18;
const SOURCE_FILENAME: u32 = 16;

struct Declarer<'r, 'a> {
    module: &'r mut Module<'a>,
    tables: &'r mut Tables<'a>,
    strings: &'a [u8],
    sections: Vec<Vec<u8>>,
    /// In the order of the functions that have one.
    bodies: std::vec::IntoIter<super::stream::Place>,
    personalities: Vec<(GlobalId, u64)>,
    unnamed: u32,
}

impl<'a> Module<'a> {
    pub(crate) fn from_bitcode(mut outline: Outline<'a>, data_layout: DataLayout) -> Result<Self> {
        let mut module = Module::empty(data_layout);
        let mut tables =
            Tables { bytes: outline.bytes, defaults: std::mem::take(&mut outline.defaults), ..Tables::default() };
        for place in outline.blocks_of(block::TYPES) {
            tables.types = types::read(tables.open(place), &module.types)?;
        }
        tables.attributes = attributes::read(&outline, &module, &tables)?;
        let (mut constants, mut metadata, mut tags) = (Constants::default(), super::Metadata::default(), Vec::new());
        for &place in &outline.blocks {
            match place.kind {
                block::CONSTANTS => constants.read(tables.open(place), &tables.types)?,
                block::METADATA => metadata.read(tables.open(place))?,
                block::METADATA_KINDS => tables.attachment_kinds = read_kinds(tables.open(place))?,
                block::BUNDLE_TAGS => {
                    let mut stream = tables.open(place);
                    while stream.next_record()?.is_some() {
                        tags.push(text(&stream.fields));
                    }
                }
                _ => {}
            }
        }
        (tables.constants, tables.metadata, tables.bundle_tags) = (constants, metadata, tags);

        let bodies = outline.blocks_of(block::FUNCTION).collect::<Vec<_>>().into_iter();
        let mut declarer = Declarer {
            module: &mut module,
            tables: &mut tables,
            strings: outline.strings,
            sections: Vec::new(),
            bodies,
            personalities: Vec::new(),
            unnamed: 0,
        };
        outline
            .records
            .iter()
            .try_for_each(|(code, at, fields)| declarer.record(*code, Fields { rest: fields, at: *at }))?;
        let personalities = declarer.personalities;
        tables.labels = find_labels(&module, &tables)?;
        module.label_owners = tables.labels.iter().map(|label| label.0).collect();

        let (mut reader, mut body) = (Reader::default(), Body::default());
        module.flags = reader.start(&module, &tables, &mut body, 0).module_flags();
        for (id, number) in personalities {
            let routine = reader.start(&module, &tables, &mut body, module.globals[id].at).numbered(number)?;
            if let GlobalKind::Function(function) = &mut module.globals[id].kind {
                function.personality = body.as_global(routine);
            }
        }
        for &(number, kind, node) in &tables.metadata.global_attachments {
            if number >= module.globals.len() as u64 {
                continue;
            }
            let id = GlobalId::from_u32(number as u32);
            match tables.attachment_kind(kind) {
                Attachment::Debug => module.debug.attachments.push((tables.node_id(0, node), id)),
                Attachment::Associated => {
                    let associated =
                        reader.start(&module, &tables, &mut body, module.globals[id].at).associated(node)?;
                    module.globals[id].associated = Some(associated);
                }
                Attachment::Exclude => module.globals[id].is_excluded = true,
                Attachment::AbsoluteSymbol => module.globals[id].is_far = Some(true),
                // The others matter only on a function's definition, whose attachments are in its body.
                _ => {}
            }
        }
        module.bitcode = Some(tables);
        module.read_named_metadata(|module, name| {
            let tables = module.bitcode.as_ref().expect("they have just been set");
            Ok(tables.metadata.named(name).iter().map(|&number| Field::Node(tables.node_id(0, number))).collect())
        })?;
        if module.has_debug_info()
            && let Some(tables) = &mut module.bitcode
        {
            tables.own_metadata.resize_with(module.globals.len(), Default::default);
        }
        Ok(module)
    }
}

/// A function must know which of its blocks others refer to, and their constants come first in their bodies.
fn find_labels(module: &Module, tables: &Tables) -> Result<Vec<(GlobalId, u32)>> {
    let (mut labels, mut constants): (Vec<_>, _) = (tables.constants.labels().collect(), Constants::default());
    for &source in &tables.sources {
        let Source::Body(place) = source else { continue };
        let mut stream = tables.open(place);
        if let (Entry::Record(_), Entry::Block(place)) = (stream.next()?, stream.next()?)
            && place.kind == block::CONSTANTS
        {
            constants.clear();
            constants.read(tables.open(place), &tables.types)?;
            labels.extend(constants.labels());
        }
    }
    labels.retain(|label| module.globals.get(label.0).is_some_and(|it| it.function().is_some() && it.is_emitted()));
    labels.sort_unstable();
    labels.dedup();
    Ok(labels)
}

/// One more than the exponent, or zero for none.
pub(super) fn alignment(field: u64, at: u32) -> Result<Option<Align>> {
    if field > 33 {
        Err(damaged(at, "an alignment is too large"))
    } else {
        Ok(field.checked_sub(1).map(|exponent| Align(exponent as u8)))
    }
}

impl<'a> Declarer<'_, 'a> {
    fn name(&self, fields: &mut Fields) -> Result<&'a [u8]> {
        let (start, length) = (fields.next()? as usize, fields.next()? as usize);
        self.strings
            .get(start..)
            .and_then(|rest| rest.get(..length))
            .ok_or_else(|| damaged(fields.at, "a name is missing"))
    }

    fn record(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        match code {
            ASSEMBLY => self.module.assembly.push((text(fields.rest).into(), fields.at)),
            SECTION => self.sections.push(text(fields.rest)),
            SOURCE_FILENAME => self.module.source_filename = Some(text(fields.rest).into()),
            COMDAT => match (self.name(&mut fields)?, fields.next()?) {
                (name, kind @ (1 | 4)) => {
                    self.module.comdats.push(Comdat { name: name.into(), deduplicates: kind == 1 })
                }
                _ => refuse!(fields.at, "a comdat of another kind than `any` and `nodeduplicate`"),
            },
            VARIABLE | FUNCTION | ALIAS | IFUNC => self.global(code, fields)?,
            _ => {}
        }
        Ok(())
    }

    fn global(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        let (name, id, at) = (self.name(&mut fields)?, self.module.globals.next_key(), fields.at);
        let spelled = if name.is_empty() { self.unnamed.to_string().into_bytes().into() } else { name.into() };
        let mut global = Global { ty: fields.entry(&self.tables.types)?, ..Global::new(spelled, name.is_empty(), at)? };
        self.unnamed += u32::from(name.is_empty());
        if !name.is_empty() && self.tables.names.insert(name, id).is_some() {
            fail!(at, "@{} is defined twice", global.display_name());
        }
        let (source, space, [linkage, visibility, tls, unnamed_addr, is_local, partition]) = match code {
            VARIABLE => {
                let [kind, value, linkage, align, section, visibility, tls, unnamed_addr] = fields.several();
                let [_, _, comdat, attributes, is_local, _, partition, sanitizers, code_model] = fields.several();
                global.kind = GlobalKind::Variable { is_constant: kind & 1 != 0 };
                self.place(&mut global, [align, section, comdat])?;
                if value != 0 && self.module.types.layout(global.ty).is_none() {
                    fail!(
                        at,
                        "a variable needs a type with a size below 2^64, not {}",
                        self.module.types.display(global.ty)
                    );
                }
                let list = self.tables.attributes.get(attributes as usize);
                if sanitizers & 4 != 0 {
                    refuse!(at, "memory tagging");
                }
                if value != 0 {
                    global.definition = Some(Span { start: at, end: at });
                }
                if let Some(list) = list {
                    global.apply_variable_attributes(self.module, &list.function)?;
                }
                global.is_far = (code_model != 0).then_some(code_model == 5);
                (
                    value.checked_sub(1).map_or(Source::None, Source::Value),
                    kind >> 2,
                    [linkage, visibility, tls, unnamed_addr, is_local, partition],
                )
            }
            FUNCTION => {
                let [convention, is_declared, linkage, attributes, align, section, visibility, collector] =
                    fields.several();
                let [unnamed_addr, prologue, _, comdat, prefix, personality, is_local, space, _, partition] =
                    fields.several();
                global.kind = GlobalKind::Function(self.function(&global, convention, attributes)?);
                self.place(&mut global, [align, section, comdat])?;
                self.personalities.extend(personality.checked_sub(1).map(|number| (id, number)));
                let unsupported =
                    [(collector != 0, "a garbage collector"), (prologue | prefix != 0, "data before a function")];
                global.unsupported = unsupported.into_iter().find(|it| it.0).map(|it| (it.1, at));
                let body =
                    (is_declared == 0).then(|| self.bodies.next().ok_or_else(|| damaged(at, "a body is missing")));
                (
                    body.transpose()?.map_or(Source::None, Source::Body),
                    space,
                    [linkage, visibility, 0, unnamed_addr, is_local, partition],
                )
            }
            ALIAS => {
                let [space, value, linkage, visibility, _, tls, unnamed_addr, is_local, _, partition] =
                    fields.several();
                (Source::Value(value), space, [linkage, visibility, tls, unnamed_addr, is_local, partition])
            }
            _ => {
                let [space, value, linkage, visibility, is_local, _, partition] = fields.several();
                global.kind = GlobalKind::IFunc;
                (Source::Value(value), space, [linkage, visibility, 0, 0, is_local, partition])
            }
        };
        global.linkage = match linkage {
            0 => Linkage::External,
            2 => Linkage::Appending,
            3 => Linkage::Internal,
            7 => Linkage::ExternWeak,
            8 => Linkage::Common,
            9 => Linkage::Private,
            12 => Linkage::AvailableExternally,
            16..=19 => Linkage::Weak,
            _ => return Err(damaged(at, "there is no such linkage")),
        };
        use TlsModel::*;
        let fields = &mut Fields { rest: &[visibility, tls], at };
        global.visibility = fields.entry(&[Visibility::Default, Visibility::Hidden, Visibility::Protected])?;
        global.tls =
            fields.entry(&[None, Some(GeneralDynamic), Some(LocalDynamic), Some(InitialExec), Some(LocalExec)])?;
        (global.is_unnamed_addr, global.is_compared) = (unnamed_addr == 1, unnamed_addr == 0);
        global.is_dso_local = is_local != 0;
        global.address_space = space.min(Type::MAX_ADDRESS_SPACE.into()) as u32;
        global.unsupported = global.unsupported.or((partition != 0).then_some(("a partition", at)));
        global.definition = match source {
            Source::None => None,
            Source::Body(place) => Some(place.bytes),
            Source::Value(_) => Some(Span { start: at, end: at }),
        };
        global.check_linkage()?;
        self.module.globals.push(global);
        self.tables.sources.push(source);
        Ok(())
    }

    fn place(&self, global: &mut Global, [align, section, comdat]: [u64; 3]) -> Result<()> {
        if section > self.sections.len() as u64 || comdat > self.module.comdats.len() as u64 {
            return Err(damaged(global.at, "a section or a comdat is missing"));
        }
        global.align = alignment(align, global.at)?;
        global.section = section.checked_sub(1).map(|index| self.sections[index as usize].clone().into());
        global.comdat = (comdat as u32).checked_sub(1);
        Ok(())
    }

    fn function(&mut self, global: &Global, convention: u64, attributes: u64) -> Result<Function> {
        let (Some((_, types, _)), Some(list)) =
            (self.module.types.signature(global.ty), self.tables.attributes.get(attributes as usize))
        else {
            return Err(damaged(global.at, "a function has no signature"));
        };
        let params = Span::append(&mut self.module.params, (1..=types.len()).map(|position| list.at(position)));
        for (&ty, attributes) in types.iter().zip(&self.module.params[params.range()]) {
            attributes.check(&self.module.types, ty, global.at)?;
        }
        let (convention, intrinsic) = (Convention(convention as u16), Intrinsic::from_name(&global.name));
        Ok(Function { convention, attributes: list.function, result: list.at(0), params, intrinsic, personality: None })
    }
}

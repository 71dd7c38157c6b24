//! Decodes the records of a module that declare variables, functions, aliases and ifuncs.

use super::codes::{block, comdat, linkage, module};
use super::stream::{BlockHeader, Fields, damaged, look_up, text};
use super::{Outline, Source, Tables};
use crate::{
    Align, Comdat, ConstantSource, Convention, Function, Global, GlobalId, GlobalKind, Intrinsic, Linkage, Module,
    Result, Span, TlsModel, Type, Visibility, fail, refuse,
};

// The field after a variable's type.
const IS_CONSTANT: u64 = 1;
const ADDRESS_SPACE_SHIFT: u32 = 2;

/// A bit of a variable's field for sanitizers.
const MEMORY_TAGGED: u64 = 1 << 2;

const DEFAULT_CODE_MODEL: u64 = 0;
const LARGE_CODE_MODEL: u64 = 5;

// The values of the field for `unnamed_addr`. The third is `local_unnamed_addr`.
const ADDRESS_IS_SIGNIFICANT: u64 = 0;
const UNNAMED_ADDR: u64 = 1;

const VISIBILITIES: [Visibility; 3] = [Visibility::Default, Visibility::Hidden, Visibility::Protected];
const TLS_MODELS: [Option<TlsModel>; 5] = [
    None,
    Some(TlsModel::GeneralDynamic),
    Some(TlsModel::LocalDynamic),
    Some(TlsModel::InitialExec),
    Some(TlsModel::LocalExec),
];

struct Declarer<'r, 'a> {
    module: &'r mut Module<'a>,
    tables: &'r mut Tables<'a>,
    strings: &'a [u8],
    sections: Vec<Vec<u8>>,
    collectors: Vec<Vec<u8>>,
    /// In the order of the functions that have one.
    bodies: std::vec::IntoIter<BlockHeader>,
    personalities: Vec<(GlobalId, u64)>,
    /// How many globals without a name there have been.
    unnamed_count: u32,
}

/// The fields that all kinds of global have, each kind in its own order.
struct CommonFields {
    source: Source,
    address_space: u64,
    linkage: u64,
    visibility: u64,
    tls: u64,
    unnamed_addr: u64,
    dso_local: u64,
    partition: u64,
}

/// Returns the functions that have a personality, each with the number of that value.
pub(super) fn declare_globals<'a>(
    outline: &Outline<'a>,
    module: &mut Module<'a>,
    tables: &mut Tables<'a>,
) -> Result<Vec<(GlobalId, u64)>> {
    let bodies: Vec<_> = outline.blocks_of(block::FUNCTION).collect();
    let mut declarer = Declarer {
        module,
        tables,
        strings: outline.strings,
        sections: Vec::new(),
        collectors: Vec::new(),
        bodies: bodies.into_iter(),
        personalities: Vec::new(),
        unnamed_count: 0,
    };
    for record in &outline.records {
        declarer.record(record.code, Fields { rest: &record.fields, at: record.at })?;
    }
    Ok(declarer.personalities)
}

/// The field is one more than the exponent, or zero for none.
pub(super) fn decode_alignment(field: u64, at: u32) -> Result<Option<Align>> {
    match field.checked_sub(1) {
        None => Ok(None),
        Some(exponent) if exponent <= Align::MAX.0.into() => Ok(Some(Align(exponent as u8))),
        Some(_) => Err(damaged(at, "an alignment is too large")),
    }
}

fn decode_linkage(field: u64, at: u32) -> Result<Linkage> {
    Ok(match field {
        linkage::EXTERNAL => Linkage::External,
        linkage::APPENDING => Linkage::Appending,
        linkage::INTERNAL => Linkage::Internal,
        linkage::EXTERN_WEAK => Linkage::ExternWeak,
        linkage::COMMON => Linkage::Common,
        linkage::PRIVATE => Linkage::Private,
        linkage::AVAILABLE_EXTERNALLY => Linkage::AvailableExternally,
        linkage::WEAK | linkage::WEAK_ODR | linkage::LINK_ONCE | linkage::LINK_ONCE_ODR => Linkage::Weak,
        _ => return Err(damaged(at, "there is no such linkage")),
    })
}

impl<'a> Declarer<'_, 'a> {
    /// A name is given by its offset and its length in the string table.
    fn name(&self, fields: &mut Fields) -> Result<&'a [u8]> {
        let start = fields.next()? as usize;
        let length = fields.next()? as usize;
        let name = self.strings.get(start..).and_then(|rest| rest.get(..length));
        name.ok_or_else(|| damaged(fields.at, "a name is missing"))
    }

    fn record(&mut self, code: u32, fields: Fields) -> Result<()> {
        match code {
            module::ASSEMBLY => self.module.assembly.push((text(fields.rest).into(), fields.at)),
            module::SECTION_NAME => self.sections.push(text(fields.rest)),
            module::COLLECTOR_NAME => self.collectors.push(text(fields.rest)),
            module::SOURCE_FILENAME => self.module.source_filename = Some(text(fields.rest).into()),
            module::COMDAT => self.comdat(fields)?,
            module::VARIABLE | module::FUNCTION | module::ALIAS | module::IFUNC => self.global(code, fields)?,
            _ => {}
        }
        Ok(())
    }

    fn comdat(&mut self, mut fields: Fields) -> Result<()> {
        let name = self.name(&mut fields)?;
        let deduplicates = match fields.next()? {
            comdat::ANY => true,
            comdat::NO_DEDUPLICATE => false,
            _ => refuse!(fields.at, "a comdat of another kind than `any` and `nodeduplicate`"),
        };
        self.module.comdats.push(Comdat { name: name.into(), deduplicates });
        Ok(())
    }

    fn global(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        let mut global = self.name_and_type(&mut fields)?;
        let common = match code {
            module::VARIABLE => self.variable(&mut global, fields)?,
            module::FUNCTION => self.function(&mut global, fields)?,
            module::ALIAS => alias(fields),
            _ => ifunc(&mut global, fields),
        };
        common.apply_to(&mut global)?;
        global.check_linkage()?;
        self.module.globals.push(global);
        self.tables.sources.push(common.source);
        Ok(())
    }

    fn name_and_type(&mut self, fields: &mut Fields) -> Result<Global<'a>> {
        let name = self.name(fields)?;
        let ty = fields.entry(&self.tables.types)?;
        if name.is_empty() {
            let number = self.unnamed_count.to_string().into_bytes();
            self.unnamed_count += 1;
            return Ok(Global { ty, ..Global::new(number.into(), true, fields.at)? });
        }
        let global = Global { ty, ..Global::new(name.into(), false, fields.at)? };
        if self.tables.names.insert(name, self.module.globals.next_key()).is_some() {
            fail!(fields.at, "@{} is defined twice", global.display_name());
        }
        Ok(global)
    }

    fn variable(&mut self, global: &mut Global, mut fields: Fields) -> Result<CommonFields> {
        let at = fields.at;
        let [flags, initializer, linkage, align, section, visibility, tls, unnamed_addr] = fields.array_or_zeros();
        let [is_externally_initialized, _, comdat, attributes, dso_local, _, partition, sanitizers, code_model] =
            fields.array_or_zeros();
        global.kind = GlobalKind::Variable { is_constant: flags & IS_CONSTANT != 0 };
        global.is_externally_initialized = is_externally_initialized != 0;
        self.set_placement(global, align, section, comdat)?;
        let mut source = Source::None;
        if let Some(number) = initializer.checked_sub(1) {
            let types = &self.module.types;
            if types.layout(global.ty).is_none() {
                fail!(at, "a variable needs a type with a size below 2^64, not {}", types.display(global.ty));
            }
            source = Source::Value(number);
        }
        if sanitizers & MEMORY_TAGGED != 0 {
            refuse!(at, "memory tagging");
        }
        global.definition = source.span(at);
        if let Some(list) = self.tables.attributes.get(attributes as usize) {
            global.set_variable_attributes(self.module, &list.function)?;
        }
        if code_model != DEFAULT_CODE_MODEL {
            global.is_large = Some(code_model == LARGE_CODE_MODEL);
        }
        let address_space = flags >> ADDRESS_SPACE_SHIFT;
        Ok(CommonFields { source, address_space, linkage, visibility, tls, unnamed_addr, dso_local, partition })
    }

    fn function(&mut self, global: &mut Global, mut fields: Fields) -> Result<CommonFields> {
        let at = fields.at;
        let [convention, is_declaration, linkage, attributes, align, section, visibility] = fields.array_or_zeros();
        let [collector, unnamed_addr, prologue, _, comdat, prefix, personality] = fields.array_or_zeros();
        let [dso_local, address_space, _, partition] = fields.array_or_zeros();
        let constant = |field: u64| field.checked_sub(1).map(|number| ConstantSource(number as u32));
        global.kind = GlobalKind::Function(Function {
            prefix_data: constant(prefix),
            prologue_data: constant(prologue),
            ..self.signature(global, convention, attributes)?
        });
        self.set_placement(global, align, section, comdat)?;
        if let Some(number) = personality.checked_sub(1) {
            self.personalities.push((self.module.globals.next_key(), number));
        }
        if let Some(index) = collector.checked_sub(1) {
            let name = self.collectors.get(index as usize).ok_or_else(|| damaged(at, "a collector is missing"))?;
            global.set_collector(name, at);
        }
        let source = if is_declaration != 0 {
            Source::None
        } else {
            Source::Body(self.bodies.next().ok_or_else(|| damaged(at, "a body is missing"))?)
        };
        Ok(CommonFields { source, address_space, linkage, visibility, tls: 0, unnamed_addr, dso_local, partition })
    }

    /// `section` and `comdat` count from one.
    fn set_placement(&self, global: &mut Global, align: u64, section: u64, comdat: u64) -> Result<()> {
        if section > self.sections.len() as u64 || comdat > self.module.comdats.len() as u64 {
            return Err(damaged(global.at, "a section or a comdat is missing"));
        }
        global.align = decode_alignment(align, global.at)?;
        global.section = section.checked_sub(1).map(|index| self.sections[index as usize].clone().into());
        global.comdat = (comdat as u32).checked_sub(1);
        Ok(())
    }

    fn signature(&mut self, global: &Global, convention: u64, attributes: u64) -> Result<Function> {
        let (Some((_, types, _)), Some(list)) =
            (self.module.types.signature(global.ty), self.tables.attributes.get(attributes as usize))
        else {
            return Err(damaged(global.at, "a function has no signature"));
        };
        let params = Span::append(&mut self.module.params, (0..types.len()).map(|index| list.param(index)));
        for (&ty, attributes) in types.iter().zip(&self.module.params[params.range()]) {
            attributes.check(&self.module.types, ty, global.at)?;
        }
        Ok(Function {
            convention: Convention(convention as u16),
            attributes: list.function,
            result: list.result(),
            params,
            intrinsic: Intrinsic::from_name(&global.name),
            ..Function::default()
        })
    }
}

fn alias(mut fields: Fields) -> CommonFields {
    let [address_space, aliasee, linkage, visibility] = fields.array_or_zeros();
    let [_, tls, unnamed_addr, dso_local, _, partition] = fields.array_or_zeros();
    let source = Source::Value(aliasee);
    CommonFields { source, address_space, linkage, visibility, tls, unnamed_addr, dso_local, partition }
}

fn ifunc(global: &mut Global, mut fields: Fields) -> CommonFields {
    let [address_space, resolver, linkage, visibility, dso_local, _, partition] = fields.array_or_zeros();
    global.kind = GlobalKind::IFunc;
    let source = Source::Value(resolver);
    CommonFields { source, address_space, linkage, visibility, tls: 0, unnamed_addr: 0, dso_local, partition }
}

impl CommonFields {
    fn apply_to(&self, global: &mut Global) -> Result<()> {
        let at = global.at;
        global.linkage = decode_linkage(self.linkage, at)?;
        global.is_odr = matches!(self.linkage, linkage::WEAK_ODR | linkage::LINK_ONCE_ODR);
        global.is_link_once = matches!(self.linkage, linkage::LINK_ONCE | linkage::LINK_ONCE_ODR);
        global.visibility = look_up(&VISIBILITIES, self.visibility, at)?;
        global.tls = look_up(&TLS_MODELS, self.tls, at)?;
        global.is_unnamed_addr = self.unnamed_addr == UNNAMED_ADDR;
        global.is_address_significant = self.unnamed_addr == ADDRESS_IS_SIGNIFICANT;
        global.is_dso_local = self.dso_local != 0;
        global.address_space = self.address_space.min(Type::MAX_ADDRESS_SPACE.into()) as u32;
        if self.partition != 0 {
            global.unsupported.get_or_insert(("a partition", at));
        }
        global.definition = self.source.span(at);
        Ok(())
    }
}

impl Source {
    /// Where the definition of the global at `at` is in the input.
    fn span(self, at: u32) -> Option<Span> {
        match self {
            Self::None => None,
            Self::Body(header) => Some(header.bytes),
            Self::Value(_) => Some(Span { start: at, end: at }),
        }
    }
}

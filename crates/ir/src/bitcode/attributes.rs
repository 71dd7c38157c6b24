//! Reads attributes, which come in groups, and the lists of groups that functions and calls refer to.

use rustc_hash::FxHashMap;

use super::codes::{attribute, attribute_form, block};
use super::stream::{Fields, damaged, decode_signed, text};
use super::{Outline, Tables};
use crate::attributes::decode::{Meaning, decode_string, decode_word};
use crate::{
    Align, FactFlags, FunctionAttributes, FunctionHints, MemoryEffects, ModRef, Module, ParamAttributes, ParamFlags,
    RangeId, Result, Type, UnsupportedParam, fail, refuse,
};

/// The keywords of the attributes that are decoded as in text, sorted by their keys.
#[rustfmt::skip]
const KEYWORDS: &[(u64, &str)] = &[
    (2, "alwaysinline"), (4, "inlinehint"), (6, "minsize"), (7, "naked"), (9, "noalias"), (10, "nobuiltin"),
    (11, "nocapture"), (12, "noduplicate"), (13, "noimplicitfloat"), (14, "noinline"), (15, "nonlazybind"),
    (16, "noredzone"), (17, "noreturn"), (18, "nounwind"), (19, "optsize"), (20, "readnone"), (21, "readonly"),
    (22, "returned"), (23, "returns_twice"), (25, "alignstack"), (26, "ssp"), (27, "sspreq"), (28, "sspstrong"),
    (30, "sanitize_address"), (31, "sanitize_thread"), (32, "sanitize_memory"), (33, "uwtable"), (35, "builtin"),
    (36, "cold"), (37, "optnone"), (38, "inalloca"), (39, "nonnull"), (43, "convergent"), (44, "safestack"),
    (45, "argmemonly"), (46, "swiftself"), (47, "swifterror"), (48, "norecurse"), (49, "inaccessiblememonly"),
    (50, "inaccessiblemem_or_argmemonly"), (52, "writeonly"), (53, "speculatable"), (54, "strictfp"),
    (55, "sanitize_hwaddress"), (56, "nocf_check"), (58, "shadowcallstack"), (59, "speculative_load_hardening"),
    (61, "willreturn"), (62, "nofree"), (63, "nosync"), (64, "sanitize_memtag"), (65, "preallocated"), (66, "nomerge"),
    (67, "null_pointer_is_valid"), (68, "noundef"), (70, "mustprogress"), (71, "nocallback"), (72, "hot"),
    (75, "swiftasync"), (81, "allocptr"), (83, "presplitcoroutine"), (84, "fn_ret_thunk_extern"), (89, "writable"),
    (91, "dead_on_unwind"), (93, "sanitize_numerical_stability"), (95, "hybrid_patchable"), (96, "sanitize_realtime"),
    (97, "sanitize_realtime_blocking"), (101, "sanitize_type"), (103, "dead_on_return"), (104, "sanitize_alloc_token"),
];

// What a group is for. The parameters follow the result.
const FUNCTION: u32 = u32::MAX;
const RESULT: usize = 0;

#[derive(Clone, Default)]
pub(super) struct AttributeList {
    pub function: FunctionAttributes,
    /// The result and the parameters that have any attributes, with their positions.
    values: Vec<(u32, ParamAttributes)>,
}

impl AttributeList {
    pub fn result(&self) -> ParamAttributes {
        self.at(RESULT)
    }

    pub fn param(&self, index: usize) -> ParamAttributes {
        self.at(RESULT + 1 + index)
    }

    fn at(&self, wanted: usize) -> ParamAttributes {
        let found = self.values.iter().find(|&&(position, _)| position as usize == wanted);
        found.map(|&(_, attributes)| attributes).unwrap_or_default()
    }
}

/// Its position says whether `function` or `param` counts.
#[derive(Default)]
struct Group {
    position: u32,
    function: FunctionAttributes,
    param: ParamAttributes,
}

/// An attribute other than a string. Most have no number, type or range.
struct Attribute {
    key: u64,
    number: u64,
    ty: Type,
    range: Option<RangeId>,
}

/// The first list is the empty one.
pub(super) fn read(outline: &Outline, module: &Module, tables: &Tables) -> Result<Vec<AttributeList>> {
    let mut groups = FxHashMap::default();
    for header in outline.blocks_of(block::ATTRIBUTE_GROUPS) {
        let mut stream = tables.open(header);
        while stream.next_record()?.is_some() {
            let mut fields = Fields { rest: &stream.fields, at: stream.offset() };
            let number = fields.next()?;
            groups.insert(number, Group::read(fields, module, tables)?);
        }
    }
    let mut lists = vec![AttributeList::default()];
    for header in outline.blocks_of(block::ATTRIBUTE_LISTS) {
        let mut stream = tables.open(header);
        while stream.next_record()?.is_some() {
            let mut list = AttributeList::default();
            for number in &stream.fields {
                let group =
                    groups.get(number).ok_or_else(|| damaged(stream.offset(), "an attribute group is missing"))?;
                if group.position == FUNCTION {
                    list.function.merge(&group.function);
                } else if group.param != ParamAttributes::default() {
                    list.values.push((group.position, group.param));
                }
            }
            lists.push(list);
        }
    }
    Ok(lists)
}

impl Group {
    fn read(mut fields: Fields, module: &Module, tables: &Tables) -> Result<Self> {
        let mut group = Self { position: fields.next()? as u32, ..Self::default() };
        while let Some(&form) = fields.rest.split_off_first() {
            if let attribute_form::STRING | attribute_form::STRING_AND_VALUE = form {
                let key = terminated_string(&mut fields)?;
                let value = if form == attribute_form::STRING { Vec::new() } else { terminated_string(&mut fields)? };
                if group.position == FUNCTION {
                    decode_string(module, &mut group.function, &key, &value, fields.at)?;
                }
            } else {
                group.add(Attribute::read(form, &mut fields, module, tables)?, module, fields.at)?;
            }
        }
        Ok(group)
    }

    fn add(&mut self, Attribute { key, number, ty, range }: Attribute, module: &Module, at: u32) -> Result<()> {
        if key > attribute::LAST_KNOWN {
            refuse!(at, "attribute {key}, which is newer than LLVM 22,");
        }
        let keyword = KEYWORDS.binary_search_by_key(&key, |&(known, _)| known).map_or("", |index| KEYWORDS[index].1);
        let keyword = keyword.as_bytes();
        let param = &mut self.param;
        match key {
            attribute::ALIGN => param.align = Some(Align::of(number)),
            attribute::BY_VALUE => {
                if module.types.layout(ty).is_none() {
                    fail!(at, "byval needs a type with a size");
                }
                param.flags |= ParamFlags::BY_VALUE;
                param.pointee = ty;
                param.facts.add_dereferenceable(module.types.size(ty));
            }
            attribute::IN_REGISTER => param.flags |= ParamFlags::IN_REGISTER,
            attribute::NEST => param.flags |= ParamFlags::NEST,
            attribute::SIGN_EXTEND => param.flags |= ParamFlags::SIGN_EXTEND,
            attribute::STRUCT_RETURN => {
                param.flags |= ParamFlags::STRUCT_RETURN;
                param.facts.add_dereferenceable(module.types.size(ty));
            }
            attribute::ZERO_EXTEND => param.flags |= ParamFlags::ZERO_EXTEND,
            attribute::ELEMENT_TYPE => param.pointee = ty,
            attribute::DEREFERENCEABLE => param.facts.add_dereferenceable(number),
            attribute::RANGE => param.facts.range = range,
            attribute::CAPTURES => param.facts.flags |= decode_captures(number),
            attribute::MEMORY => self.function.memory = decode_memory_effects(number),
            attribute::ALLOCATION_KIND => {
                for (hint, _, bit) in FunctionHints::ALLOCATION_KINDS {
                    self.function.hints.set(hint, number & bit != 0);
                }
            }
            _ if keyword == b"swiftself" => param.flags |= ParamFlags::SWIFT_SELF,
            _ if keyword == b"swifterror" => param.flags |= ParamFlags::SWIFT_ERROR,
            _ if let Some(flags) = FactFlags::of_keyword(keyword) => param.facts.flags |= flags,
            _ if let Some(unsupported) = UnsupportedParam::named(keyword) => {
                param.unsupported = Some(unsupported);
                param.stack_align = if keyword == b"alignstack" { Some(Align::of(number)) } else { None };
            }
            _ => {}
        }
        if self.position != FUNCTION {
            return Ok(());
        }
        self.function.add_hints_of_keyword(keyword);
        match decode_word(keyword) {
            Some(Meaning::Flags(flags)) => self.function.flags |= flags,
            Some(Meaning::StackAlign) => self.function.stack_align = Some(Align::of(number)),
            Some(Meaning::Unsupported) => self.function.unsupported = Some((module.keep_string(keyword), at)),
            None => {}
        }
        Ok(())
    }
}

impl Attribute {
    fn read(form: u64, fields: &mut Fields, module: &Module, tables: &Tables) -> Result<Self> {
        let mut attribute = Self { key: fields.next()?, number: 0, ty: Type::VOID, range: None };
        match form {
            attribute_form::KEY | attribute_form::KEY_WITHOUT_TYPE => {}
            attribute_form::KEY_AND_NUMBER => attribute.number = fields.next()?,
            attribute_form::KEY_AND_TYPE => attribute.ty = fields.entry(&tables.types)?,
            attribute_form::KEY_AND_RANGE | attribute_form::KEY_AND_RANGES => {
                let count = if form == attribute_form::KEY_AND_RANGES { fields.next()? } else { 1 };
                let bits = fields.next()?;
                if form == attribute_form::KEY_AND_RANGE
                    && bits <= u64::BITS.into()
                    && let [start, end, ..] = *fields.rest
                {
                    attribute.range = module.intern_range(bits as u32, decode_signed(start), decode_signed(end));
                }
                for _ in 0..count {
                    fields.skip_range(bits)?;
                }
            }
            _ => return Err(damaged(fields.at, "an attribute has no such form")),
        }
        Ok(attribute)
    }
}

/// Each half of the byte says what is captured, by the result or otherwise: the address, and above it the provenance.
fn decode_captures(components: u64) -> FactFlags {
    const ADDRESS: u64 = 0x33;
    if components == 0 {
        FactFlags::NOTHING_CAPTURED
    } else if components & !ADDRESS == 0 {
        FactFlags::NO_PROVENANCE_CAPTURE
    } else {
        FactFlags::empty()
    }
}

/// The number has the effects on the arguments, on inaccessible memory, and then on other kinds of memory, of which
/// later versions have more. Its top byte is the version.
fn decode_memory_effects(number: u64) -> MemoryEffects {
    const KINDS: u32 = (u64::BITS - u8::BITS) / ModRef::BITS;
    let on = |kind: u32| ModRef::from_bits_truncate((number >> (kind * ModRef::BITS)) as u8);
    MemoryEffects::new(on(0), on(1), (2..KINDS).map(on).collect())
}

/// A string that a zero ends.
fn terminated_string(fields: &mut Fields) -> Result<Vec<u8>> {
    let length = fields.rest.iter().take_while(|&&character| character != 0).count();
    let string = text(fields.take(length as u64)?);
    fields.next()?;
    Ok(string)
}

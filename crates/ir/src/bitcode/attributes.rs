//! Reads attributes, which come in groups, and the lists of groups that functions and calls refer to.

use rustc_hash::FxHashMap;

use super::stream::{Fields, damaged, text};
use super::{Outline, Tables, block};
use crate::attributes::decode::{Meaning, decode_string, decode_word};
use crate::*;

/// How the text spells those that matter, by their numbers.
#[rustfmt::skip]
const WORDS: &[(u64, &str)] = &[
    (6, "minsize"), (7, "naked"), (10, "nobuiltin"), (13, "noimplicitfloat"), (15, "nonlazybind"), (16, "noredzone"),
    (17, "noreturn"), (18, "nounwind"), (19, "optsize"), (23, "returns_twice"), (25, "alignstack"), (26, "ssp"),
    (27, "sspreq"), (28, "sspstrong"), (33, "uwtable"), (36, "cold"), (38, "inalloca"), (44, "safestack"),
    (46, "swiftself"), (47, "swifterror"), (54, "strictfp"), (56, "nocf_check"), (58, "shadowcallstack"),
    (59, "speculative_load_hardening"), (64, "sanitize_memtag"), (65, "preallocated"), (66, "nomerge"),
    (75, "swiftasync"), (83, "presplitcoroutine"), (84, "fn_ret_thunk_extern"), (95, "hybrid_patchable"),
];

/// The highest number that LLVM 22 gives an attribute.
const LAST_KNOWN: u64 = 105;

/// The position of a group that is for the function itself. Zero is the result, and the parameters follow.
const FUNCTION: u32 = u32::MAX;

#[derive(Clone, Default)]
pub(super) struct AttributeList {
    pub function: FunctionAttributes,
    /// By position, for the groups that say anything.
    values: Vec<(u32, ParamAttributes)>,
}

impl AttributeList {
    pub fn at(&self, position: usize) -> ParamAttributes {
        self.values.iter().find(|entry| entry.0 as usize == position).map(|entry| entry.1).unwrap_or_default()
    }
}

/// The first list is the empty one.
pub(super) fn read(outline: &Outline, module: &Module, tables: &Tables) -> Result<Vec<AttributeList>> {
    let (mut groups, mut lists) = (FxHashMap::default(), vec![AttributeList::default()]);
    for mut stream in outline.blocks_of(block::ATTRIBUTE_GROUPS).map(|place| tables.open(place)) {
        while stream.next_record()?.is_some() {
            let mut fields = Fields { rest: &stream.fields, at: stream.offset() };
            let (number, position) = (fields.next()?, fields.next()? as u32);
            groups.insert(number, (position, group(fields, position == FUNCTION, module, tables)?));
        }
    }
    for mut stream in outline.blocks_of(block::ATTRIBUTE_LISTS).map(|place| tables.open(place)) {
        while stream.next_record()?.is_some() {
            let mut list = AttributeList::default();
            for number in &stream.fields {
                match *groups.get(number).ok_or_else(|| damaged(stream.offset(), "an attribute group is missing"))? {
                    (FUNCTION, (function, _)) => list.function.merge(&function),
                    (position, (_, value)) => {
                        list.values.extend((value != ParamAttributes::default()).then_some((position, value)))
                    }
                }
            }
            lists.push(list);
        }
    }
    Ok(lists)
}

/// What a group would mean for a function, and for a value.
fn group(
    mut fields: Fields,
    is_for_function: bool,
    module: &Module,
    tables: &Tables,
) -> Result<(FunctionAttributes, ParamAttributes)> {
    let (mut function, mut param, at) = (FunctionAttributes::default(), ParamAttributes::default(), fields.at);
    let string = |fields: &mut Fields| {
        let taken = fields.take(fields.rest.iter().take_while(|&&byte| byte != 0).count() as u64).map(text);
        fields.next().and(taken)
    };
    while let Some(&form) = fields.rest.split_off_first() {
        if let 3 | 4 = form {
            let (key, value) = (string(&mut fields)?, if form == 4 { string(&mut fields)? } else { Vec::new() });
            if is_for_function {
                decode_string(module, &mut function, &key, &value, at)?;
            }
            continue;
        }
        let (key, mut number, mut ty) = (fields.next()?, 0, Type::VOID);
        match form {
            0 | 5 => {}
            1 => number = fields.next()?,
            6 => ty = fields.entry(&tables.types)?,
            7 | 8 => {
                let (count, bits) = (if form == 8 { fields.next()? } else { 1 }, fields.next()?);
                (0..count).try_for_each(|_| skip_range(&mut fields, bits))?;
            }
            _ => return Err(damaged(at, "an attribute has no such form")),
        }
        if key > LAST_KNOWN {
            refuse!(at, "attribute {key}, which is newer than LLVM 22,");
        }
        let word = WORDS.iter().find(|entry| entry.0 == key).map_or("", |entry| entry.1);
        match key {
            1 => param.align = Some(Align::of(number)),
            3 if module.types.layout(ty).is_none() => fail!(at, "byval needs a type with a size"),
            3 => (param.flags, param.pointee) = (param.flags | ParamFlags::BY_VALUE, ty),
            5 => param.flags |= ParamFlags::IN_REGISTER,
            8 => param.flags |= ParamFlags::NEST,
            24 => param.flags |= ParamFlags::SIGN_EXTEND,
            29 => param.flags |= ParamFlags::STRUCT_RETURN,
            34 => param.flags |= ParamFlags::ZERO_EXTEND,
            77 => param.pointee = ty,
            _ if let Some(index) = UnsupportedParam::NAMES.iter().position(|&name| name == word) => {
                param.unsupported = Some(UnsupportedParam(index as u8));
                param.stack_align = (word == "alignstack").then(|| Align::of(number));
            }
            _ => {}
        }
        match decode_word(word.as_bytes()) {
            Some(Meaning::Flags(flags)) => function.flags |= flags,
            Some(Meaning::StackAlign) => function.stack_align = Some(Align::of(number)),
            Some(Meaning::Unsupported) => function.unsupported = Some((module.keep_string(word.as_bytes()), at)),
            None => {}
        }
    }
    Ok((function, param))
}

/// Beyond 64 bits, a range starts with the numbers of words in its two ends.
pub(super) fn skip_range(fields: &mut Fields, bits: u64) -> Result<()> {
    let words = if bits > 64 { fields.next().map(|both| (both >> 32) + (both & 0xffff_ffff))? } else { 2 };
    fields.take(words).map(drop)
}

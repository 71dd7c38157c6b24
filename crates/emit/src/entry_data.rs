//! The data at a function's entry: prefix and prologue data, room for a tracer to patch, and what UBSan and `kcfi`
//! check before a call.

use dagr_ir::{Body, ConstantSource, Global, GlobalId, Reader, Result, Verifier, refuse};
use dagr_machine::{Data, EntryData, Tracing};

use crate::constants::evaluate;
use crate::context::Context;
use crate::sections::{function_align, padding};
use crate::symbols::symbol_name;

const MAX_BYTES: u64 = 16 << 20;

/// `None` if the function has none. Its body must have been read.
pub fn read_entry_data<'a>(
    context: Context<'a>,
    id: GlobalId,
    reader: &mut Reader<'a>,
    tracing: Tracing,
) -> Result<Option<Box<EntryData>>> {
    let module = context.module;
    let global = &module.globals[id];
    let function = global.function().expect("only a function has an entry");
    let nops_before = function.attributes.instrumentation.nops_before;
    let is_patchable = nops_before > 0 || tracing.nops > 0;
    let is_checked = !global.signature_words().is_empty() || global.type_hash().is_some();
    if !is_patchable && !is_checked && function.entry_data().next().is_none() {
        return Ok(None);
    }
    let mut read = |source: Option<ConstantSource>| -> Result<Data> {
        let Some(source) = source else { return Ok(Data::default()) };
        let mut body = Body::default();
        let value = reader.constant(module, id, source, &mut body)?;
        Verifier::initializer(module, &body)?;
        let size = module.types.size(body[value].ty);
        if size > MAX_BYTES {
            refuse!(global.at, "prefix or prologue data of more than 16 MiB");
        }
        let mut data = evaluate(module, &body, value, size)?;
        data.bytes.resize(size as usize, 0);
        Ok(data)
    };
    let mut prefix = read(function.prefix_data)?;
    let prologue = read(function.prologue_data)?;
    let word = |value: u32| {
        let mut bytes = [0; size_of::<u32>()];
        module.types.data_layout.store_integer(value.into(), &mut bytes);
        bytes
    };
    let names_prefix = global.type_hash().is_some() && context.format.type_hash_opcode.is_some() && prefix.size == 0;
    if let Some(hash) = global.type_hash() {
        if let Some(opcode) = context.format.type_hash_opcode {
            // A kernel may rewrite all of this as code, from an aligned start.
            let size = 1 + size_of::<u32>() + usize::from(nops_before);
            let align = if names_prefix { function_align(context, global) } else { 1 };
            prefix.bytes.extend(context.format.nop.repeat(padding(size, align)));
            prefix.bytes.push(opcode);
        }
        prefix.bytes.extend(word(hash));
    }
    let nops_start = prefix.bytes.len();
    prefix.bytes.extend(context.format.nop.repeat(nops_before.into()));
    prefix.bytes.extend(global.signature_words().iter().copied().flat_map(word));
    prefix.size = prefix.bytes.len() as u64;
    let patch_offset = match (nops_before, tracing.nops) {
        (0, 0) => None,
        (0, _) => Some(prologue.size as i64 + i64::from(tracing.nop_offset)),
        _ => Some(nops_start as i64 - prefix.size as i64),
    };
    Ok(Some(Box::new(EntryData { prefix, prologue, patch_offset, names_prefix })))
}

/// The name of the symbol for a prefix that has one.
pub(crate) fn prefix_name(function: &Global) -> Vec<u8> {
    [b"__cfi_", &symbol_name(function)[..]].concat()
}

/// How many bytes go between an address that is aligned to `align` and a function's prefix.
///
/// The alignment that the function states is that of its prefix data. Its entry is aligned too if the size of that
/// allows it.
pub(crate) fn padding_before_prefix(global: &Global, prefix: &Data, align: u64) -> usize {
    let has_prefix_data = global.function().is_some_and(|function| function.prefix_data.is_some());
    let stated = if has_prefix_data { global.align.map_or(1, |align| align.bytes()) } else { 1 };
    padding(prefix.bytes.len().next_multiple_of(stated as usize), align)
}

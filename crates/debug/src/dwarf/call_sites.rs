//! The entries of call sites, from which a debugger learns what a callee's arguments were on entry.

use dagr_ir::GlobalId;
use dagr_machine::Symbol;
use gimli::constants::*;

use super::tree::{AttributeValue, EntryId, Tree};
use super::unit::Unit;
use crate::expression::ExpressionWriter;
use crate::function_info::FunctionInfo;

/// The tags and attributes for call sites.
struct Vocabulary {
    call_site: DwTag,
    parameter: DwTag,
    has_all_tail_calls: DwAt,
    return_address: DwAt,
    callee: DwAt,
    is_tail_call: DwAt,
    value: DwAt,
}

const STANDARD: Vocabulary = Vocabulary {
    call_site: DW_TAG_call_site,
    parameter: DW_TAG_call_site_parameter,
    has_all_tail_calls: DW_AT_call_all_tail_calls,
    return_address: DW_AT_call_return_pc,
    callee: DW_AT_call_origin,
    is_tail_call: DW_AT_call_tail_call,
    value: DW_AT_call_value,
};

/// Before DWARF 5.
const GNU: Vocabulary = Vocabulary {
    call_site: DW_TAG_GNU_call_site,
    parameter: DW_TAG_GNU_call_site_parameter,
    has_all_tail_calls: DW_AT_GNU_all_tail_call_sites,
    return_address: DW_AT_low_pc,
    callee: DW_AT_abstract_origin,
    is_tail_call: DW_AT_GNU_tail_call,
    value: DW_AT_GNU_call_site_value,
};

impl Unit<'_, '_> {
    /// Every function of the unit must have its entry.
    pub(super) fn add_call_sites(&mut self, function: GlobalId, info: &FunctionInfo) {
        let Some(calls) = &info.calls else { return };
        let words = if self.shared.settings.version >= 5 { &STANDARD } else { &GNU };
        let code = self.shared.code(function, info);
        let caller = self.callees[&Symbol::Global(function.as_u32())];
        self.set_flag(caller, words.has_all_tail_calls);
        for call in calls {
            let entry = self.tree.add(caller, words.call_site);
            self.set(entry, words.return_address, AttributeValue::Address(code.address(call.end)));
            if let Some(callee) = call.callee.and_then(|callee| self.callee_entry(callee)) {
                self.set(entry, words.callee, AttributeValue::UnitRef(callee));
            }
            if call.is_tail_call {
                self.set_flag(entry, words.is_tail_call);
            }
            for argument in &info.arguments[call.arguments.range()] {
                let parameter = self.tree.add(entry, words.parameter);
                let mut location = Vec::new();
                ExpressionWriter { out: &mut location, data_layout: self.shared.data_layout }
                    .register(argument.register);
                self.set_expression(parameter, DW_AT_location, &location);
                self.set_expression(parameter, words.value, &info.expressions[argument.value.range()]);
            }
        }
    }

    /// A function that the unit does not define gets a declaration with the name of its symbol.
    fn callee_entry(&mut self, callee: Symbol) -> Option<EntryId> {
        if let Some(&known) = self.callees.get(&callee) {
            return Some(known);
        }
        let name = match callee {
            Symbol::Global(id) => &self.shared.module.globals[GlobalId::from_u32(id)].name[..],
            Symbol::Libcall(function) => function.name().as_bytes(),
            _ => return None,
        };
        // A first byte of 1 only says that the name is not to be mangled.
        let name = self.shared.strings.add(name.strip_prefix(b"\x01").unwrap_or(name).into());
        let entry = self.tree.add(Tree::ROOT, DW_TAG_subprogram);
        self.set(entry, DW_AT_name, AttributeValue::String(name));
        self.set(entry, DW_AT_linkage_name, AttributeValue::String(name));
        self.set_flag(entry, DW_AT_declaration);
        self.set_flag(entry, DW_AT_external);
        self.callees.insert(callee, entry);
        Some(entry)
    }
}

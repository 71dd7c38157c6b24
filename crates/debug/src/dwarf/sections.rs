//! Serializes the finished units. Where DWARF is split, each leaves only a skeleton for the linker to see.

use dagr_ir::Result;
use gimli::constants::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::line_tables;
use super::lists::{LISTS_HEADER_BYTES, Lists};
use super::output::{Output, Section};
use super::public_names::{NamedUnit, PublicNames};
use super::tables::TABLE_HEADER_BYTES;
use super::tree::{AttributeValue, InfoWriter, Tree};
use super::unit::{FinishedUnit, Shared};

const SPLIT_ID_BYTES: usize = 8;

pub(super) fn serialize(shared: Shared, units: Vec<FinishedUnit>) -> Result<Vec<Section>> {
    let Shared { settings, data_layout, strings, mut addresses, ranges, locations, skeleton_ranges, .. } = shared;
    let is_split = settings.split_file.is_some();
    let mut sections = Vec::new();
    // The assembler makes one line table for all units.
    let line_offsets = if settings.is_assembly {
        vec![0; units.len()]
    } else {
        line_tables::write(units.iter().map(|unit| &unit.lines), &shared.line_strings, data_layout, &mut sections)?
    };

    let mut main = InfoWriter::new(settings.version, data_layout);
    let mut split = InfoWriter::new(settings.version, data_layout);
    let mut public_names = PublicNames::new(data_layout);
    let has_units = !units.is_empty();
    for (mut unit, line_offset) in units.into_iter().zip(line_offsets) {
        let linked = unit.skeleton.as_mut().unwrap_or(&mut unit.tree);
        linked.set(Tree::ROOT, DW_AT_stmt_list, AttributeValue::SectionOffset(".debug_line", line_offset));
        if settings.version >= 5 {
            linked.set(Tree::ROOT, DW_AT_addr_base, AttributeValue::SectionOffset(".debug_addr", TABLE_HEADER_BYTES));
            set_list_base(linked, DW_AT_rnglists_base, if is_split { &skeleton_ranges } else { &ranges });
        }
        if settings.version >= 5 && !is_split {
            let base = AttributeValue::SectionOffset(".debug_str_offsets", TABLE_HEADER_BYTES);
            linked.set(Tree::ROOT, DW_AT_str_offsets_base, base);
            set_list_base(linked, DW_AT_loclists_base, &locations);
        }
        if unit.lists_public_names {
            linked.set(Tree::ROOT, DW_AT_GNU_pubnames, AttributeValue::FlagPresent);
        }

        let start = main.open_unit(if is_split { DW_UT_skeleton } else { DW_UT_compile });
        let offsets = if let Some(skeleton) = &unit.skeleton {
            let split_start = split.open_unit(DW_UT_split_compile);
            let id_position = split.info.position();
            split.info.integer(0, SPLIT_ID_BYTES);
            let offsets = split.write_tree(split_start, &unit.tree, &strings, &mut addresses);
            let id = xxh3_64_with_seed(&split.info.bytes[split_start as usize..], xxh3_64(&strings.bytes));
            split.info.patch(id_position, id, SPLIT_ID_BYTES);
            main.info.integer(id, SPLIT_ID_BYTES);
            main.write_tree(start, skeleton, &strings, &mut addresses);
            offsets
        } else {
            main.write_tree(start, &unit.tree, &strings, &mut addresses)
        };
        if unit.lists_public_names {
            let named = NamedUnit { tree: &unit.tree, offsets: &offsets, strings: &strings, is_c: unit.is_c };
            public_names.add_unit(&named, start, main.info.position());
        }
    }

    let mut add = |name, output: Output| sections.push(output.into_section(name));
    let in_either_file = |own, split| if is_split { split } else { own };
    let [info, abbreviations] = main.finish();
    let [split_info, split_abbreviations] = split.finish();
    add(".debug_info", info);
    add(".debug_abbrev", abbreviations);
    add(".debug_info.dwo", split_info);
    add(".debug_abbrev.dwo", split_abbreviations);
    add(".debug_gnu_pubnames", public_names.names);
    add(".debug_gnu_pubtypes", public_names.types);
    add(skeleton_ranges.section_name(), skeleton_ranges.finish());
    add(in_either_file(ranges.section_name(), ".debug_rnglists.dwo"), ranges.finish());
    add(in_either_file(locations.section_name(), ".debug_loclists.dwo"), locations.finish());
    if settings.version >= 5 && has_units {
        add(".debug_addr", addresses.write(data_layout));
        let offsets = strings.write_offsets(data_layout, is_split);
        add(in_either_file(".debug_str_offsets", ".debug_str_offsets.dwo"), offsets);
    }
    let name = in_either_file(".debug_str", ".debug_str.dwo");
    sections.push(Section { name, bytes: strings.bytes, fixups: Vec::new() });
    sections.retain(|section| !section.bytes.is_empty());
    Ok(sections)
}

fn set_list_base(tree: &mut Tree, name: DwAt, lists: &Lists) {
    if !lists.is_empty() {
        tree.set(Tree::ROOT, name, AttributeValue::SectionOffset(lists.section_name(), LISTS_HEADER_BYTES));
    }
}

//! Value locations: reports where the allocator has put values. Dumps show this for all of them, and debug information
//! needs to know where the values of variables start.

use cranelift_entity::EntityRef;

use super::bundles::Bundles;
use super::liveness::{Liveness, segments_of};
use super::point::{GAP, POINTS_PER_INST, Point, Segment, USE, inst_index};
use crate::{Block, DebugValues, Function, Operand, ParamLocation, Role, Span, Storage, VReg, ValueLocation};

/// A block parameter that a debug value refers to.
pub(super) struct DebugParam {
    block: Block,
    point: Point,
    value: VReg,
}

/// Notes the operands that define what debug values refer to, and gives the parameters that do.
pub(super) fn note_debug_definitions(function: &mut Function) -> Vec<DebugParam> {
    let debug = &mut function.debug_values;
    if debug.bindings.is_empty() {
        return Vec::new();
    }
    let mut is_referred_to = vec![false; function.vregs.len()];
    for value in debug.values.iter().flat_map(|debug_value| debug_value.operands).flatten() {
        is_referred_to[value.index()] = true;
    }
    let defined = |operand: &Operand| operand.defined().filter(|value| is_referred_to[value.index()]).into();
    debug.definitions = function.operands.iter().map(defined).collect();
    debug.original_block_count = function.blocks.len();

    let mut params = Vec::new();
    for block in function.blocks.keys() {
        for &value in function.params_of(block) {
            if is_referred_to[value.index()] {
                params.push(DebugParam { block, point: Segment::of_block(function, block).start, value });
            }
        }
    }
    params
}

pub(super) fn locate_debug_params(params: &[DebugParam], bundles: &Bundles, debug: &mut DebugValues) {
    for &DebugParam { block, point, value } in params {
        let bundle = bundles.of_value[value.index()];
        let register = bundles.register_at(bundle, point).map(Storage::Register);
        let slot = bundles.list[bundle as usize].slot.map(Storage::Slot);
        if let Some(storage) = register.or(slot) {
            debug.params.push(ParamLocation { block, storage, value });
        }
    }
}

/// The segments of each value's own live range.
pub(super) fn ranges(liveness: &Liveness) -> Vec<(VReg, Segment)> {
    let mut ranges = Vec::new();
    for (index, value) in liveness.values.iter().enumerate() {
        ranges.extend(segments_of(&liveness.range_nodes, value.range).map(|segment| (VReg::new(index), segment)));
    }
    ranges
}

/// `new_indices` has the index that each original instruction has after rewriting.
pub(super) fn report(ranges: &[(VReg, Segment)], bundles: &Bundles, new_indices: &[u32], out: &mut Vec<ValueLocation>) {
    for &(value, segment) in ranges {
        let bundle = bundles.of_value[value.index()];
        let spilled = bundles.list[bundle as usize].slot.map_or(Operand::None, Operand::Spilled);
        let place_at = |point| match bundles.register_at(bundle, point) {
            Some(register) => Operand::physical(register, Role::Use),
            None => spilled,
        };
        let first = out.len();
        for point in (segment.start..segment.end).filter(|point| point % POINTS_PER_INST == USE) {
            let index = new_indices[inst_index(point)] as usize;
            let place = place_at(point);
            match out[first..].last_mut() {
                Some(last) if last.place == place && place == place_at(point - USE + GAP) => {
                    last.insts.end = index as u32 + 1;
                }
                _ => out.push(ValueLocation { value, insts: Span::new(index, index + 1), place }),
            }
        }
    }
}

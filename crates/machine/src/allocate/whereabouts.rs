//! Reports where values live: all of them for a reader, and the starts of the watched ones for debug information.

use cranelift_entity::EntityRef;

use super::bundles::Bundles;
use super::liveness::Liveness;
use super::{GAP, POINTS, Segment, USE};
use crate::{Block, Function, Holder, Operand, Role, Span, VReg, Watch, Whereabouts};

/// Notes the operands that define watched values, and gives the watched parameters with their points.
pub(super) fn note_watched(function: &mut Function) -> Vec<(Block, u32, VReg)> {
    if function.watch.bindings.is_empty() {
        return Vec::new();
    }
    let mut is_watched = vec![false; function.vregs.len()];
    function.watch.meanings.iter().flat_map(|it| it.values).flatten().for_each(|it| is_watched[it.index()] = true);
    let defined = function.operands.iter().map(|it| it.defined().filter(|value| is_watched[value.index()]).into());
    (function.watch.definitions, function.watch.block_count) = (defined.collect(), function.blocks.len());
    let params = function.blocks.iter().flat_map(|(block, data)| {
        function.params_of(block).iter().map(move |&param| (block, data.insts.start * POINTS, param))
    });
    params.filter(|it| is_watched[it.2.index()]).collect()
}

pub(super) fn place_params(params: &[(Block, u32, VReg)], bundles: &Bundles, watch: &mut Watch) {
    for &(block, point, param) in params {
        let bundle = bundles.of_value[param.index()];
        let register = bundles.register_at(bundle, point).map(Holder::Register);
        let holder = register.or(bundles.list[bundle as usize].slot.map(Holder::Slot));
        watch.params.extend(holder.map(|holder| (block, holder, param)));
    }
}

/// Coalescing joins the ranges of values, so they are noted before it.
pub(super) fn ranges(liveness: &Liveness) -> Vec<(VReg, Segment)> {
    let links =
        |head: u32| std::iter::successors(liveness.links.get(head as usize), |it| liveness.links.get(it.next as usize));
    let values = liveness.values.iter().enumerate();
    values.flat_map(|(index, value)| links(value.ranges).map(move |link| (VReg::new(index), link.segment))).collect()
}

/// `positions` has the new index of each original instruction.
pub(super) fn find(ranges: &[(VReg, Segment)], bundles: &Bundles, positions: &[u32], found: &mut Vec<Whereabouts>) {
    for &(value, segment) in ranges {
        let (bundle, first) = (bundles.of_value[value.index()], found.len());
        let home = bundles.list[bundle as usize].slot.map_or(Operand::None, Operand::Spilled);
        let place_at = |point| bundles.register_at(bundle, point).map_or(home, |it| Operand::physical(it, Role::Use));
        for point in (segment.start..segment.end).filter(|point| point % POINTS == USE) {
            let (position, place) = (positions[(point / POINTS) as usize] as usize, place_at(point));
            match found[first..].last_mut() {
                Some(last) if last.place == place && place == place_at(point - USE + GAP) => {
                    last.insts.end = position as u32 + 1
                }
                _ => found.push(Whereabouts { value, insts: Span::new(position, position + 1), place }),
            }
        }
    }
}

//! Reports where each value lives over which instructions, which is what debug information needs.

use cranelift_entity::EntityRef;

use super::bundles::Bundles;
use super::liveness::Liveness;
use super::{GAP, POINTS, Segment, USE};
use crate::{Operand, Role, Span, VReg, Whereabouts};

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

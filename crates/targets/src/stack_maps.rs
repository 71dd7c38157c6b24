//! Finishes a call that has a stack map, once the frame is laid out.

use dagr_machine::{Cfi, Inst, PatchTarget, StackMapLocation, StackMapRecord, StackMapSite};

use crate::finish::Lowering;
use crate::writer::Writer;

pub(crate) fn lower_call(out: &mut Writer, lowering: &mut impl Lowering, call: Inst, index: u16) {
    let function = &mut *out.function;
    let map = &function.stack_maps[usize::from(index)];
    let site = map.site;
    let address = |slot| {
        let (base, offset) = lowering.slot_address(&function.frame, slot);
        (base, i32::try_from(offset).expect("frames have a limit"))
    };
    let locations = map.locations.iter().map(|&location| match location {
        StackMapLocation::Constant(number) => StackMapLocation::Constant(number),
        StackMapLocation::Direct(slot) => StackMapLocation::Direct(address(slot)),
        StackMapLocation::Indirect(slot, size) => StackMapLocation::Indirect(address(slot), size),
    });
    // A patch point is a call to the allocator, so only what calls preserve can be live after it.
    let is_patch_point = matches!(site, StackMapSite::PatchPoint(..));
    let live_out = if is_patch_point { function.frame.callee_saved.iter().collect() } else { Vec::new() };
    let record = StackMapRecord { id: map.id, locations: locations.collect(), live_out, offset: 0 };

    let table = function.stack_map_table.get_or_insert_default();
    table.frame_bytes = lowering.frame_bytes(&function.frame);
    let mark = Cfi::StackMap(table.records.len() as u32);
    table.records.push(record);

    match site {
        StackMapSite::Call => {
            lowering.lower_inst(out, call);
            out.cfi(mark);
        }
        StackMapSite::PatchableCall(bytes) => {
            lowering.patchable_region(out, call, PatchTarget::None, bytes);
            out.cfi(mark);
        }
        StackMapSite::PatchPoint(bytes, target) => {
            out.cfi(mark);
            lowering.patchable_region(out, call, target, bytes);
        }
    }
}

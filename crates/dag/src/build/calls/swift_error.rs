//! `swifterror`. In the IR it is a pointer to the error, but the error itself goes to the callee in a register, and
//! comes back in it.

use dagr_ir::{Access, Align, ParamFlags};
use dagr_machine::SlotKind;

use crate::build::builder::FunctionBuilder;
use crate::{Part, Value};

pub(super) fn find(parts: &mut [Part]) -> Option<&mut Part> {
    parts.iter_mut().find(|part| part.flags.contains(ParamFlags::SWIFT_ERROR))
}

impl FunctionBuilder<'_> {
    /// Gives the function's own parameter a slot to point at.
    pub(super) fn receive_swift_error(&mut self, param: &mut Part) {
        let size = self.graph.pointer_type.bytes().into();
        let slot = self.graph.new_slot(SlotKind::Local, size, Align::of(size));
        self.graph.store(param.value, slot, Access::default());
        param.value = slot;
        self.abi.swift_error = Some(slot);
    }

    /// The error at an address, in its register.
    pub(super) fn load_swift_error(&mut self, address: Value) -> Part {
        let ty = self.graph.pointer_type;
        let register = self.graph.abi_facts.swift_error_register.expect("the attribute has been accepted");
        let error = self.graph.load(ty, address, Access::default());
        Part { flags: ParamFlags::SWIFT_ERROR, ..Part::in_register(error, ty, register) }
    }
}

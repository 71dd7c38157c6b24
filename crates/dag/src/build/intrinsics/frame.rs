//! `llvm.frameaddress`, `llvm.returnaddress` and their relatives, which look into this frame and those of its callers.

use dagr_ir::{Access, Align, Intrinsic};
use dagr_machine::SlotKind;

use crate::build::builder::FunctionBuilder;
use crate::{Op, Value};

/// No chain of frames is followed further.
pub(super) const MAX_FRAME_DEPTH: u64 = 1024;

impl FunctionBuilder<'_> {
    /// The address of the frame that is `depth` calls up.
    pub(super) fn frame_address(&mut self, depth: u64) -> Value {
        self.graph.function.frame.keeps_frame_pointer = true;
        let mut frame = self.graph.effect(Op::FRAME_ADDRESS, self.graph.pointer_type, &[], Access::default());
        for _ in 0..depth {
            frame = self.graph.load(self.graph.pointer_type, frame, Access::default());
        }
        frame
    }

    pub(super) fn address_of_return_address(&mut self) -> Value {
        // Where the return address arrives in a register, only a function that makes calls saves it.
        self.graph.function.frame.makes_calls = true;
        let kind = SlotKind::Incoming(self.graph.abi_facts.return_address_offset);
        self.graph.new_slot(kind, self.graph.pointer_type.bytes().into(), Align(0))
    }

    /// The return address of the frame that is `depth` calls up.
    pub(in crate::build) fn return_address(&mut self, depth: u64) -> Option<Value> {
        if depth == 0 {
            let address = self.address_of_return_address();
            return self.load_return_address(address, 0);
        }
        let frame = self.frame_address(depth);
        let caller_stack_pointer = match self.graph.abi_facts.frame_to_caller {
            Some(distance) => self.graph.offset(frame, distance),
            None => self.graph.load(self.graph.pointer_type, frame, Access::default()),
        };
        self.load_return_address(caller_stack_pointer, self.graph.abi_facts.return_address_offset)
    }

    /// Strips the signature of pointer authentication, if there is one.
    fn load_return_address(&mut self, base: Value, offset: i32) -> Option<Value> {
        let saved = self.graph.load_at(self.graph.pointer_type, base, i64::from(offset) as u64, Access::default());
        if self.graph.function.branch_protection.signs_return {
            self.graph.target.isa.intrinsic(&mut self.graph, Intrinsic::ReturnAddress, saved)
        } else {
            Some(saved)
        }
    }

    /// DWARF's canonical frame address, plus an offset.
    pub(super) fn canonical_frame_address(&mut self, offset: Value) -> Value {
        let start = self.incoming_area(0);
        let offset = self.graph.resize(Op::SEXT, offset, self.graph.pointer_type);
        self.graph.binary(Op::ADD, start, offset)
    }
}

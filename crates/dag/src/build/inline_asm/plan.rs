//! A plan for inline assembly: the place of each operand, and the registers that those places need.
//!
//! Registers are asked for by [`Request`]s, which are named by their indices in the plan.

use dagr_machine::{AsmOperand, PReg, RegSet};

use super::registers::Request;
use crate::{SpecialBank, Value};

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// An immediate, a label, or memory at a symbol, all of which are written out in the text.
    Literal(AsmOperand),
    /// The registers of a request.
    Registers(usize),
    /// Memory at an offset from the register of a request. Without a base, it is a temporary that is yet to be made.
    Memory { request: usize, base: Option<Value>, offset: i32 },
    /// Memory at an offset in a stack slot. Without a slot, it is a temporary that is yet to be made.
    InFrame { slot: Option<Value>, offset: i32 },
    /// A flag output, which this template copies to the register of a request.
    Condition { request: usize, template: &'static str },
    /// A register that is never allocated. The operand goes through the register of a request, unless it is an output
    /// that nothing uses, or an input that is there already.
    Special { request: Option<usize>, bank: &'static SpecialBank, number: u8 },
    /// On the stack of float registers, at this depth or at any.
    FloatStack(Option<u8>),
    /// An input that is tied to the memory of this output.
    TiedMemory(usize),
    /// An output that nothing uses, and that only clobbers its register.
    Unused,
}

#[derive(Clone, Default)]
pub(super) struct Clobbers {
    pub registers: RegSet,
    /// Banks of special registers, each with a mask of numbers. A plan adds those that its operands take.
    pub specials: Vec<(&'static SpecialBank, u32)>,
    /// A bit for each depth of the stack of float registers.
    pub float_stack: u8,
}

/// An output in a fixed register is copied to the register of another request as the assembly ends.
#[derive(Clone, Copy)]
pub(super) struct OutputCopy {
    pub from: usize,
    pub to: usize,
}

/// A register of the frame that the assembly destroys is kept meanwhile in the register of a request.
#[derive(Clone, Copy)]
pub(super) struct SavedRegister {
    pub register: PReg,
    pub request: usize,
}

#[derive(Default)]
pub(super) struct Plan {
    /// One for each operand.
    pub places: Vec<Place>,
    pub requests: Vec<Request>,
    pub clobbers: Clobbers,
    pub output_copies: Vec<OutputCopy>,
    pub saved_registers: Vec<SavedRegister>,
}

impl Plan {
    /// Returns the request's index. Inputs that have the same value share a register.
    pub fn add_request(&mut self, request: Request) -> usize {
        if request.shared_value.is_some()
            && let Some(index) = self.requests.iter().position(|known| *known == request)
        {
            return index;
        }
        self.requests.push(request);
        self.requests.len() - 1
    }

    /// The request whose register has an output once the assembly is over.
    pub fn final_request(&self, request: usize) -> usize {
        self.output_copies.iter().find(|copy| copy.from == request).map_or(request, |copy| copy.to)
    }
}

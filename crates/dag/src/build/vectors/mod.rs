//! Operations on the vectors that are kept in vector registers.
//!
//! A method whose name starts with `try_` returns false or `None` if there is no vector code for its instruction, and
//! the builder then scalarizes that.

mod arithmetic;
mod casts;
mod division;
mod elements;
mod floats;
mod halves;
mod interleaved_memory;
mod intrinsics;
mod lane_ranges;
mod masked_memory;
mod masks;
mod members;
mod memory;
mod narrowing;
mod operands;
mod partial_reduce;
mod reductions;
mod scattered_memory;

use dagr_ir::{self as ir, Cast, Result};

use super::builder::FunctionBuilder;

impl FunctionBuilder<'_> {
    pub(super) fn try_vector_operation(&mut self, inst: ir::Value) -> Result<bool> {
        let source = self.body.operands_of(inst)[0];
        let is_in_vector_registers = |value: ir::Value| self.graph.lane_type(self.body[value].ty).is_some();
        if !is_in_vector_registers(source) && !is_in_vector_registers(inst) {
            return Ok(false);
        }
        if self.try_native_halves(inst)? {
            return Ok(true);
        }
        let vector = match self.body[inst].op {
            ir::Op::ExtractElement | ir::Op::InsertElement | ir::Op::ShuffleVector => {
                return self.try_element_operation(inst);
            }
            ir::Op::Cast(Cast::Bitcast) => return self.try_vector_bitcast(inst, source),
            ir::Op::Cast(cast) => self.try_vector_cast(inst, cast)?,
            _ => self.try_vector_arithmetic(inst)?,
        };
        let Some(vector) = vector else { return Ok(false) };
        self.define_legal(inst, &vector.parts);
        Ok(true)
    }
}

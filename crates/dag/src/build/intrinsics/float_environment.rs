//! The intrinsics that read, set or reset the floating-point environment or its modes. Their bits are those of the C
//! library's `fenv_t` and `femode_t`, and they go through a stack slot.

use dagr_ir::{self as ir, Access, Intrinsic, Result, Type};
use dagr_machine::{Libcall, SlotKind};

use crate::build::allocas::TEMPORARY_ALIGN;
use crate::build::builder::FunctionBuilder;
use crate::{Ty, Value, Values};

/// No target's `fenv_t` is larger.
const MAX_ENVIRONMENT_BYTES: u64 = 32;

impl FunctionBuilder<'_> {
    pub(super) fn read_float_environment(&mut self, intrinsic: Intrinsic, ty: Type) -> Result<Values> {
        let state = self.environment_slot(self.module.types.size(ty));
        self.access_environment(intrinsic, state);
        self.load_parts(ty, state, Access::default())
    }

    /// A reset has no `new` value.
    pub(super) fn write_float_environment(&mut self, intrinsic: Intrinsic, new: Option<ir::Value>) -> Result<()> {
        let size = new.map_or(0, |new| self.module.types.size(self.body[new].ty));
        let state = self.environment_slot(size);
        if let Some(new) = new {
            // What a short integer does not reach keeps its value.
            if size < MAX_ENVIRONMENT_BYTES {
                let getter =
                    if intrinsic == Intrinsic::SetModes { Intrinsic::GetModes } else { Intrinsic::GetEnvironment };
                self.access_environment(getter, state);
            }
            let parts = self.scalar_parts(new)?;
            self.store_parts(self.body[new].ty, &parts, state, Access::default())?;
        }
        self.access_environment(intrinsic, state);
        Ok(())
    }

    fn environment_slot(&mut self, size: u64) -> Value {
        self.graph.new_slot(SlotKind::Local, size.max(MAX_ENVIRONMENT_BYTES), TEMPORARY_ALIGN)
    }

    /// Uses the target's instructions, or else the C library.
    fn access_environment(&mut self, intrinsic: Intrinsic, state: Value) {
        if self.graph.target.abi.float_environment(&mut self.graph, intrinsic, state) {
            return;
        }
        let function = match intrinsic {
            Intrinsic::GetEnvironment => const { Libcall::named("fegetenv") },
            Intrinsic::GetModes => const { Libcall::named("fegetmode") },
            Intrinsic::SetEnvironment | Intrinsic::ResetEnvironment => const { Libcall::named("fesetenv") },
            _ => const { Libcall::named("fesetmode") },
        };
        if matches!(intrinsic, Intrinsic::ResetEnvironment | Intrinsic::ResetModes) {
            let zero = self.graph.constant(Ty::I8, 0);
            self.graph.types().fill_inline(state, zero, MAX_ENVIRONMENT_BYTES, 1, Access::default());
        }
        self.graph.calls().libcall(function, &[state]);
    }
}

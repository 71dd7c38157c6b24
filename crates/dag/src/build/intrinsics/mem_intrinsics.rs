//! `memcpy`, `memmove` and `memset`: loads and stores for a small constant size, and otherwise a libcall.

use dagr_ir::{self as ir, Access, Intrinsic, Result};
use dagr_machine::Libcall;

use crate::build::builder::FunctionBuilder;
use crate::{Op, Ty, Value};

/// `llvm.memset.inline` may not call the library, so it may take this many times the usual number of stores.
const FORCED_INLINE_FACTOR: u64 = 64;
/// The copy loop of `llvm.memcpy.inline` takes sizes below this.
const MAX_LOOP_BYTES: u64 = i32::MAX as u64;

impl FunctionBuilder<'_> {
    pub(super) fn lower_mem_intrinsic(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<()> {
        let to = self.node(args[0])?;
        // For `memset`, the byte to fill with.
        let mut source = self.node(args[1])?;
        let size = self.integer(args[2], Op::ZEXT, self.graph.pointer_type)?;
        let access = Access { is_volatile: self.body.as_int(args[3]) != Some(0), ..Access::default() };
        if let Some(size) = self.graph.as_constant(size)
            && self.try_expand_inline(intrinsic, to, source, size, access)
        {
            return Ok(());
        }
        let function = match intrinsic {
            Intrinsic::Memcpy => const { Libcall::named("memcpy") },
            Intrinsic::Memmove => const { Libcall::named("memmove") },
            Intrinsic::Memset => {
                source = self.graph.resize(Op::ZEXT, source, Ty::I32);
                const { Libcall::named("memset") }
            }
            _ => return Err(self.unsupported(format_args!("`llvm.{}` of a variable or huge size", intrinsic.word()))),
        };
        self.graph.calls().libcall(function, &[to, source, size]);
        Ok(())
    }

    fn try_expand_inline(&mut self, intrinsic: Intrinsic, to: Value, source: Value, size: u64, access: Access) -> bool {
        let mut types = self.graph.types();
        let is_unrolled = match intrinsic {
            Intrinsic::Memset => types.fill_inline(to, source, size, 1, access),
            Intrinsic::MemsetInline => types.fill_inline(to, source, size, FORCED_INLINE_FACTOR, access),
            _ => types.copy_inline(to, source, size, intrinsic == Intrinsic::Memmove, access),
        };
        if !is_unrolled && intrinsic == Intrinsic::MemcpyInline && size < MAX_LOOP_BYTES {
            self.graph.calls().copy_bytes(to, source, size);
            return true;
        }
        is_unrolled
    }
}

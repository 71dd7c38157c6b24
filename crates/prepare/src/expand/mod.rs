//! Expands the instructions whose lowering needs control flow: atomics, `sqrt`, and very wide multiplications and
//! divisions. For speed these expansions share one loop, over the candidates that the survey has collected.

mod atomics;
mod partword_atomics;
mod sqrt;
mod wide_divide;
mod wide_multiply;

use dagr_ir::{Binary, Block, Body, FunctionFlags, Module, Op, Rmw, Value};

use crate::editor::Editor;
use crate::settings::Settings;

/// Whether an instruction may need to be expanded.
#[inline]
pub(crate) fn is_candidate(module: &Module, body: &Body, inst: Value) -> bool {
    let ty = body[inst].ty;
    match body[inst].op {
        Op::Call(_) => sqrt::is_sqrt_call(module, body, inst),
        Op::AtomicRmw(..) => true,
        Op::CmpXchg(access) => partword_atomics::is_partword(&module.types, body, inst, access),
        Op::Store(access) => access.ordering.is_some() && atomics::is_double_word(&module.types, body, inst, access),
        Op::Binary(Binary::Mul) => ty.bits() > wide_multiply::MAX_UNROLLED_BITS && !ty.is_vector(),
        Op::Binary(Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem) => {
            ty.bits() > wide_divide::max_libcall_bits(&module.types) && !ty.is_vector()
        }
        _ => false,
    }
}

pub(crate) fn run(editor: &mut Editor, candidates: &[(Block, Value)], settings: Settings) {
    let inlines_sqrt = settings.has_sqrt
        && settings.optimizes_for_speed()
        && !settings.attributes.flags.contains(FunctionFlags::NO_BUILTIN);
    // Last first, so that each is still in the block where it was found.
    for (index, &(block, inst)) in candidates.iter().enumerate().rev() {
        match editor.body[inst].op {
            Op::AtomicRmw(op, access) => {
                if !settings.has_partword_atomics
                    && partword_atomics::is_partword(&editor.module.types, editor.body, inst, access)
                {
                    partword_atomics::expand_update(editor, block, inst, op, access);
                } else if !atomics::has_node(editor, inst, op, access, settings) {
                    atomics::expand(editor, block, inst, op, access);
                }
            }
            Op::CmpXchg(access) => {
                if !settings.has_partword_atomics {
                    partword_atomics::expand_compare_exchange(editor, block, inst, access);
                }
            }
            Op::Store(access) => {
                if !settings.has_wide_store {
                    atomics::expand(editor, block, inst, Rmw::Xchg, access);
                }
            }
            Op::Call(_) => {
                if inlines_sqrt {
                    sqrt::expand(editor, block, inst, &candidates[..index]);
                }
            }
            Op::Binary(Binary::Mul) => wide_multiply::expand(editor, block, inst),
            _ => wide_divide::expand(editor, block, inst),
        }
    }
}

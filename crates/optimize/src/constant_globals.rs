//! Constant globals: a variable that only this module can name, and that it never writes, becomes a constant.
//!
//! Loads from it can then be folded, and are not clobbered by calls. A variable counts as written unless every use of
//! its address is known to be a read.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::EntityRef;
use dagr_ir::{Body, FactFlags, Global, GlobalId, GlobalKind, Module, Op, ParamAttributes, ParamFlags, Value};

use crate::analysis::effects::is_plain_copy;
use crate::analysis::objects::captures;
use crate::function::Function;

/// How many offsets from a variable are followed.
const MAX_DEPTH: usize = 8;

/// The variables of which no write has been seen yet. The threads share it.
pub struct Unwritten {
    is_unwritten: Vec<AtomicBool>,
}

impl Unwritten {
    pub fn new(module: &Module) -> Self {
        // A section of the user's choice may be written as a whole, and may not hold both kinds of variable.
        let is_candidate = |global: &Global| {
            matches!(global.kind, GlobalKind::Variable { is_constant: false })
                && global.is_private_to_object()
                && !global.is_retained
                && !global.is_externally_initialized
                && global.section.is_none()
                && global.tls.is_none()
        };
        Self { is_unwritten: module.globals.values().map(|global| is_candidate(global).into()).collect() }
    }

    pub fn contains(&self, id: GlobalId) -> bool {
        self.is_unwritten[id.index()].load(Relaxed)
    }

    pub fn remove(&self, id: GlobalId) {
        if self.contains(id) {
            self.is_unwritten[id.index()].store(false, Relaxed);
        }
    }

    /// Removes the variables that a function may write, or whose addresses it lets go of.
    pub fn remove_written_by(&self, function: &Function) {
        let body = &function.body;
        let remove_behind = |pointer: Value| {
            if let Some(id) = global_behind(body, pointer) {
                self.remove(id);
            }
        };
        let constants = body.values.keys().filter(|&value| body.is_constant(value));
        for user in constants.chain(function.insts()) {
            for (index, &operand) in body.operands_of(user).iter().enumerate() {
                if body[operand].ty.is_pointer() && !only_reads(body, user, index) {
                    remove_behind(operand);
                }
            }
        }
        for &block in &function.cfg.order {
            for &edge in body.edges_of(block) {
                body.args_of(edge).iter().copied().for_each(remove_behind);
            }
        }
    }

    /// Every reachable function must have been seen, and all that initializers and aliases name must have been removed.
    pub fn mark_as_constants(&self, module: &mut Module) {
        for (id, global) in &mut module.globals {
            if self.contains(id) {
                global.kind = GlobalKind::Variable { is_constant: true };
            }
        }
    }
}

fn global_behind(body: &Body, mut pointer: Value) -> Option<GlobalId> {
    for _ in 0..MAX_DEPTH {
        match body[pointer].op {
            Op::Global(id) => return Some(id),
            Op::Address(_) => pointer = body.operands_of(pointer)[0],
            _ => break,
        }
    }
    None
}

/// Whether an operand is only read through, compared, or made into an address whose uses are checked in their turn.
fn only_reads(body: &Body, user: Value, index: usize) -> bool {
    match body[user].op {
        // An atomic load may be done by an instruction that also writes.
        Op::Load(access) => access.is_plain(),
        Op::ICmp(_) => true,
        Op::Address(_) => global_behind(body, user).is_some(),
        Op::Call(call) | Op::Invoke(call) => {
            body.attributes[body.calls[call as usize].args.range()].get(index).is_some_and(is_only_read)
        }
        _ => index == 1 && is_plain_copy(body, user),
    }
}

fn is_only_read(arg: &ParamAttributes) -> bool {
    arg.flags.contains(ParamFlags::BY_VALUE) || arg.facts.flags.contains(FactFlags::NO_WRITE) && !captures(arg)
}

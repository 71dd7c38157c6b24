//! Rewrites the calls that stand for several ordinary instructions: those that ask for stack maps, and the atomic
//! updates that LLVM's own back end leaves in IR. It adds no blocks.

mod atomic_tests;
mod stack_maps;

use dagr_ir::{Body, Cfg, Intrinsic, Module, Op, Result, Span, Type, Value};

pub use self::stack_maps::{LocationKind, SiteKind};

/// Whether a module may have any such call.
pub fn has_compound_intrinsics(module: &Module) -> bool {
    module.globals.values().any(|global| match global.function().and_then(|function| function.intrinsic) {
        Some(Intrinsic::Unknown) => global.name.starts_with(atomic_tests::PREFIX.as_bytes()),
        Some(intrinsic) => intrinsic.is_for_stack_map(),
        None => false,
    })
}

/// `cfg` describes `body`, before and after.
pub fn lower_compound_intrinsics(module: &Module, body: &mut Body, cfg: &Cfg) -> Result<()> {
    let mut stack_maps = stack_maps::Lowering::new(module, body, cfg)?;
    let mut rewriter = Rewriter { module, body, insts: Vec::new(), at: 0 };
    for &block in &cfg.order {
        for position in rewriter.body.blocks[block].insts.range() {
            let inst = rewriter.body.order[position];
            rewriter.at = rewriter.body[inst].at;
            match rewriter.body[inst].op {
                Op::Intrinsic(Intrinsic::Unknown) => atomic_tests::lower(&mut rewriter, inst),
                _ => stack_maps.lower(&mut rewriter, inst)?,
            }
            rewriter.insts.push(inst);
        }
        rewriter.body.blocks[block].insts = Span::append(&mut rewriter.body.order, rewriter.insts.drain(..));
    }
    stack_maps.add_allocas(body);
    Ok(())
}

/// Adds instructions before the current one, which may then be changed in place so that its users need not be.
struct Rewriter<'a> {
    module: &'a Module<'a>,
    body: &'a mut Body,
    /// Those of the current block, so far.
    insts: Vec<Value>,
    at: u32,
}

impl Rewriter<'_> {
    fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.body.add(op, ty, operands, self.at);
        self.insts.push(value);
        value
    }

    fn int(&mut self, ty: Type, number: i64) -> Value {
        self.body.int(ty, number, self.at)
    }

    fn replace(&mut self, inst: Value, op: Op, operands: &[Value]) {
        self.body[inst].op = op;
        self.body[inst].operands = Span::append(&mut self.body.operands, operands.iter().copied());
    }
}

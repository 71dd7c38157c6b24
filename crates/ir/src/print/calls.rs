//! Prints calls, those of intrinsics, and the constrained intrinsics that strict operations on floats were read from.

use super::{Printer, convention, joined, word_if};
use crate::types::ellipsis;
use crate::{Cast, Flags, FunctionHints, Inst, Intrinsic, Op, Tail, Value};

/// Whether the constrained intrinsic for an operation takes a rounding mode.
fn depends_on_rounding_mode(op: Op) -> bool {
    use Intrinsic::*;
    !matches!(
        op,
        Op::FCmp(_)
            | Op::Cast(Cast::FpToSi | Cast::FpToUi | Cast::FpExt)
            | Op::Intrinsic(MinNum | MaxNum | Minimum | Maximum)
            | Op::Intrinsic(Floor | Ceil | Trunc | Round | RoundEven | LRound | LLRound)
    )
}

impl Printer<'_> {
    /// The word before `call`, with a space.
    pub(super) fn tail_marker(&self, index: u32) -> &'static str {
        let call = &self.body.calls[index as usize];
        match call.tail {
            Tail::No => word_if(call.hints.contains(FunctionHints::NO_TAIL), "notail "),
            Tail::May => "tail ",
            Tail::Must => "musttail ",
        }
    }

    /// What follows `call`, `invoke` or `callbr`, up to any labels.
    pub(super) fn call(&self, value: Value, index: u32) -> String {
        let call = &self.body.calls[index as usize];
        if call.bundle.is_some() {
            self.cannot_print("an operand bundle");
        }
        let (&callee, args) = self.body.operands_of(value).split_last().expect("it has a callee");
        let params = call.fixed.map(|count| {
            let params: Vec<_> = args.iter().take(count as usize).map(|&arg| self.body[arg].ty).collect();
            format!(" ({}{})", joined(params.iter().map(|&ty| self.ty(ty))), ellipsis(true, &params))
        });
        let arg = |(&arg, attributes)| {
            format!("{}{} {}", self.ty(self.body[arg].ty), self.abi_attributes(attributes), self.operand(arg))
        };
        format!(
            "{}{}{}{} {}({}{}){}{}",
            convention(call.convention),
            format!("{} ", self.abi_attributes(&call.result)).trim_start(),
            self.ty(self.body[value].ty),
            params.unwrap_or_default(),
            self.operand(callee),
            joined(args.iter().zip(&self.body.attributes[call.args.range()]).map(arg)),
            word_if(call.tail == Tail::Must && call.fixed.is_some(), if args.is_empty() { "..." } else { ", ..." }),
            self.call_attributes(call, callee),
            call.type_hash.map(|hash| format!(r#" [ "kcfi"(i32 {}) ]"#, hash as i32)).unwrap_or_default(),
        )
    }

    /// What follows `call`. LLVM adds the types to a name that lacks them.
    pub(super) fn intrinsic(&self, value: Value, intrinsic: Intrinsic) -> String {
        let (&callee, args) = self.body.operands_of(value).split_last().expect("it has a callee");
        let standard_name = format!("llvm.{}", intrinsic.word());
        let name = match self.body.as_global(callee) {
            Some(id) if self.module.globals[id].name.starts_with(standard_name.as_bytes()) => self.name(id),
            _ => format!("@{}", standard_name.replace(' ', ".")),
        };
        let params = word_if(intrinsic == Intrinsic::FakeUse, " (...)");
        format!("{}{params} {name}({})", self.ty(self.body[value].ty), self.all_typed(args))
    }

    /// `None` unless the instruction is strict, and has a constrained form.
    pub(super) fn constrained(&self, value: Value) -> Option<String> {
        let Inst { op, flags, ty, .. } = self.body[value];
        if !flags.contains(Flags::STRICT) {
            return None;
        }
        let operands = self.body.operands_of(value);
        let mut args: Vec<_> = operands.iter().map(|&operand| self.typed(operand)).collect();
        let name = match op {
            Op::Binary(binary) => binary.word(),
            Op::Cast(cast) => cast.word(),
            Op::FCmp(predicate) => {
                args.push(format!(r#"metadata !"{}""#, predicate.word()));
                if flags.contains(Flags::SIGNALS) { "fcmps" } else { "fcmp" }
            }
            Op::Intrinsic(Intrinsic::MinimumNum | Intrinsic::MaximumNum | Intrinsic::Canonicalize) => return None,
            Op::Intrinsic(intrinsic) if intrinsic != Intrinsic::Unknown => {
                args.pop();
                intrinsic.word()
            }
            _ => {
                self.cannot_print("this constrained intrinsic");
                return None;
            }
        };
        if depends_on_rounding_mode(op) {
            args.push(r#"metadata !"round.dynamic""#.into());
        }
        args.push(r#"metadata !"fpexcept.strict""#.into());
        Some(format!("call {} @llvm.experimental.constrained.{name}({}) strictfp", self.ty(ty), joined(args)))
    }
}

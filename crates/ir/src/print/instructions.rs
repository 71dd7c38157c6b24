//! Prints instructions.

use cranelift_entity::EntityRef;

use super::{Printer, convention, ellipsis, joined, word_if};
use crate::*;

impl Printer<'_> {
    /// An address takes a line for each of its indices.
    pub(super) fn instruction(&self, block: Block, value: Value) -> String {
        let (inst, name) = (&self.body[value], self.operand(value));
        let Op::Address(offset) = inst.op else {
            return word_if(inst.ty != Type::VOID, &format!("{name} = ")).to_owned() + &self.operation(block, value);
        };
        let (base, indices) = self.body.operands_of(value).split_first().expect("it has a base");
        let step =
            |pair: &[Value]| (format!("[{} x i8]", self.operand(pair[1])), self.typed(pair[0]), self.body[pair[0]].ty);
        let mut steps: Vec<_> = indices.chunks(2).map(step).collect();
        let mut lanes = self.body[*base].ty.lanes();
        if offset != 0 || steps.is_empty() || inst.ty.is_vector() {
            let index_type = self.module.types.data_layout.index_type();
            let ty = index_type.with_lanes(inst.ty.lanes());
            let offset = format!("{} {offset}", self.ty(index_type));
            steps.push((
                "i8".into(),
                if ty.is_vector() { format!("{} splat ({offset})", self.ty(ty)) } else { offset },
                ty,
            ));
        }
        let (mut text, mut base) = (String::new(), self.typed(*base));
        for (number, (element, index, ty)) in steps.iter().enumerate() {
            let own = if number + 1 == steps.len() { name.clone() } else { format!("{name}.{number}") };
            text += &format!("{own} = getelementptr {element}, {base}, {index}\n");
            lanes = lanes.max(ty.lanes());
            base = format!("{} {own}", self.ty(inst.ty.with_lanes(lanes)));
        }
        text
    }

    fn operation(&self, block: Block, value: Value) -> String {
        let (Inst { op, ty, flags, .. }, operands) = (self.body[value], self.body.operands_of(value));
        let (all, result) = (self.all_typed(operands), self.ty(ty));
        let flags = flags - Flags::STRICT - Flags::SIGNALS - Flags::UNPREDICTABLE;
        let flags: String = flags.iter_names().map(|(name, _)| format!(" {}", name.to_lowercase())).collect();
        let pair = || format!("{}, {}", self.typed(operands[0]), self.operand(operands[1]));
        let labels = self.body.edges_of(block).iter().map(|edge| format!("label %b{}", edge.target.index()));
        let labels: Vec<_> = labels.take(if op.is_terminator() { usize::MAX } else { 0 }).collect();
        let member = |count| {
            let indices = joined(operands[count..].iter().map(|&index| self.operand(index)));
            format!("{}, {indices}", self.all_typed(&operands[..count]))
        };
        let kind =
            |it: Access| [word_if(it.ordering.is_some(), " atomic"), word_if(it.is_volatile, " volatile")].concat();
        let volatile = |it: Access| word_if(it.is_volatile, " volatile");
        let order = |it: Access| it.ordering.map(|ordering| format!(" {}", ordering.word())).unwrap_or_default();
        let end = |it: Access| format!("{}, align {}", order(it), it.align.bytes());
        match op {
            Op::Binary(binary) => format!("{}{flags} {}", binary.word(), pair()),
            Op::FNeg => format!("fneg{flags} {all}"),
            Op::ICmp(predicate) => format!("icmp {} {}", predicate.word(), pair()),
            Op::FCmp(predicate) => format!("fcmp{flags} {} {}", predicate.word(), pair()),
            Op::Cast(cast) => format!("{}{flags} {all} to {result}", cast.word()),
            Op::Select => format!("select{flags} {all}"),
            Op::Freeze => format!("freeze {all}"),
            Op::ExtractValue => format!("extractvalue {}", member(1)),
            Op::InsertValue => format!("insertvalue {}", member(2)),
            Op::ExtractElement => format!("extractelement {all}"),
            Op::InsertElement => format!("insertelement {all}"),
            Op::ShuffleVector => format!("shufflevector {all}"),
            Op::Alloca { element, align } => format!("alloca {}, {all}, align {}", self.ty(element), align.bytes()),
            Op::Load(access) => format!("load{} {result}, {all}{}", kind(access), end(access)),
            Op::Store(access) => format!("store{} {all}{}", kind(access), end(access)),
            Op::AtomicRmw(rmw, access) => format!("atomicrmw{} {} {all}{}", volatile(access), rmw.word(), end(access)),
            Op::CmpXchg(access) => {
                let failure = access.ordering.map(|ordering| match ordering {
                    Ordering::Release => Ordering::Monotonic,
                    Ordering::AcqRel => Ordering::Acquire,
                    ordering => ordering,
                });
                let failure = end(Access { ordering: failure, ..access });
                format!("cmpxchg{} {all}{}{failure}", volatile(access), order(access))
            }
            Op::Fence(access) => format!("fence{}", order(access)),
            Op::VaArg => format!("va_arg {all}, {result}"),
            Op::Intrinsic(_) => {
                let (&callee, args) = operands.split_last().expect("it has a callee");
                format!("call{flags} {result} {}({})", self.operand(callee), self.all_typed(args))
            }
            Op::Call(call) => match self.body.calls[call as usize].tail {
                Tail::No => format!("call{flags} {}", self.call(value, call)),
                Tail::May => format!("tail call{flags} {}", self.call(value, call)),
                Tail::Must => format!("musttail call{flags} {}", self.call(value, call)),
            },
            Op::Invoke(call) => format!("invoke {} to {} unwind {}", self.call(value, call), labels[0], labels[1]),
            Op::CallBranch(call) => {
                format!("callbr {} to {} [{}]", self.call(value, call), labels[0], labels[1..].join(", "))
            }
            Op::LandingPad { is_cleanup } => {
                let word = |clause: Value| if self.body[clause].ty.is_pointer() { "catch" } else { "filter" };
                let clauses: String = operands.iter().map(|&it| format!(" {} {}", word(it), self.typed(it))).collect();
                format!("landingpad {result}{}{clauses}", word_if(is_cleanup, " cleanup"))
            }
            Op::Return if operands.is_empty() => "ret void".into(),
            Op::Return => format!("ret {all}"),
            Op::Jump => format!("br {}", labels[0]),
            Op::Branch => format!("br {all}, {}", labels.join(", ")),
            Op::Switch => {
                let cases: Vec<_> =
                    operands.iter().zip(&labels).map(|(&it, to)| format!("{}, {to}", self.typed(it))).collect();
                format!("switch {} [ {} ]", cases[0], cases[1..].join("  "))
            }
            Op::IndirectBranch => format!("indirectbr {all}, [{}]", labels.join(", ")),
            Op::Resume => format!("resume {all}"),
            Op::Exotic(exotic) => exotic.word().into(),
            _ => "unreachable".into(),
        }
    }

    fn call(&self, value: Value, index: u32) -> String {
        let call = &self.body.calls[index as usize];
        let (&callee, args) = self.body.operands_of(value).split_last().expect("it has a callee");
        let params = call.fixed.map(|count| {
            let params: Vec<_> = args.iter().take(count as usize).map(|&arg| self.body[arg].ty).collect();
            format!(" ({}{})", joined(params.iter().map(|&ty| self.ty(ty))), ellipsis(true, &params))
        });
        let arg = |(&arg, it)| format!("{} {}{}", self.ty(self.body[arg].ty), self.attributes(it), self.operand(arg));
        format!(
            "{}{}{}{} {}({}{})",
            convention(call.convention),
            self.attributes(&call.result),
            self.ty(self.body[value].ty),
            params.unwrap_or_default(),
            self.operand(callee),
            joined(args.iter().zip(&self.body.attributes[call.args.range()]).map(arg)),
            word_if(call.tail == Tail::Must && call.fixed.is_some(), if args.is_empty() { "..." } else { ", ..." }),
        )
    }
}

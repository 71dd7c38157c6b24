//! Prints instructions.

use super::{Printer, joined, word_if};
use crate::{Access, Block, Flags, Inst, Intrinsic, Op, Ordering, Type, UnsupportedOp, Value};

/// One `getelementptr` of those that an address is printed as.
struct GepStep {
    element: String,
    /// With its type.
    index: String,
    lanes: u32,
}

fn volatile(access: Access) -> &'static str {
    word_if(access.is_volatile, " volatile")
}

/// The words between `load` or `store` and its operands.
fn qualifiers(access: Access) -> String {
    [word_if(access.ordering.is_some(), " atomic"), volatile(access)].concat()
}

fn ordering(access: Access) -> String {
    access.ordering.map(|ordering| format!(" {}", ordering.word())).unwrap_or_default()
}

fn scope_and_ordering(access: Access) -> String {
    word_if(access.is_single_thread, r#" syncscope("singlethread")"#).to_owned() + &ordering(access)
}

fn ordering_and_align(access: Access) -> String {
    format!("{}, align {}", scope_and_ordering(access), access.align.bytes())
}

/// The access that a `cmpxchg` makes when it fails, which cannot release.
fn on_failure(access: Access) -> Access {
    let ordering = access.ordering.map(|ordering| match ordering {
        Ordering::Release => Ordering::Monotonic,
        Ordering::AcqRel => Ordering::Acquire,
        ordering => ordering,
    });
    Access { ordering, is_single_thread: false, ..access }
}

/// The flags that have a keyword, each after a space.
fn flag_words(flags: Flags) -> String {
    let flags = flags - Flags::STRICT - Flags::SIGNALS - Flags::UNPREDICTABLE;
    flags.iter_names().map(|(name, _)| format!(" {}", name.to_lowercase())).collect()
}

impl Printer<'_> {
    /// It may take several lines.
    pub(super) fn instruction(&self, block: Block, value: Value) -> String {
        let Inst { op, ty, .. } = self.body[value];
        if let Op::Address(offset) = op {
            return self.address(value, offset);
        }
        // The scopes that it declares have been dropped.
        if op == Op::Intrinsic(Intrinsic::NoAliasScope) {
            return String::new();
        }
        let operation = if op.is_terminator() {
            self.terminator(block, value) + &self.branch_weights(block)
        } else {
            self.constrained(value).unwrap_or_else(|| self.operation(value))
        };
        if ty == Type::VOID { operation } else { format!("{} = {operation}", self.operand(value)) }
    }

    pub(super) fn unsupported(&self, op: UnsupportedOp) -> String {
        self.cannot_print(format_args!("`{}`", op.word()));
        op.word().into()
    }

    /// An address takes a `getelementptr` for each of its indices, and one for its offset.
    fn address(&self, value: Value, offset: i64) -> String {
        let ty = self.body[value].ty;
        let (&base, indices) = self.body.operands_of(value).split_first().expect("it has a base");
        let mut steps = Vec::new();
        for pair in indices.chunks(2) {
            let (index, scale) = (pair[0], pair[1]);
            let element = format!("[{} x i8]", self.operand(scale));
            steps.push(GepStep { element, index: self.typed(index), lanes: self.body[index].ty.lanes() });
        }
        if offset != 0 || steps.is_empty() || ty.is_vector() {
            let index_type = self.module.types.data_layout.index_type();
            let mut index = format!("{} {offset}", self.ty(index_type));
            if ty.is_vector() {
                index = format!("{} splat ({index})", self.ty(index_type.with_lanes(ty.lanes())));
            }
            steps.push(GepStep { element: "i8".into(), index, lanes: ty.lanes() });
        }

        // The steps are not those of the input, so they may leave the object on the way.
        let flags = if steps.len() == 1 { self.body[value].flags } else { Flags::empty() };
        let inbounds = word_if(flags.contains(Flags::INBOUNDS), " inbounds");
        let nuw = word_if(flags.contains(Flags::NUW), " nuw");
        let name = self.operand(value);
        let mut text = String::new();
        let mut lanes = self.body[base].ty.lanes();
        let mut base = self.typed(base);
        for (number, step) in steps.iter().enumerate() {
            let result = if number + 1 == steps.len() { name.clone() } else { format!("{name}.{number}") };
            text += &format!("{result} = getelementptr{inbounds}{nuw} {}, {base}, {}\n", step.element, step.index);
            lanes = lanes.max(step.lanes);
            base = format!("{} {result}", self.ty(ty.with_lanes(lanes)));
        }
        text
    }

    fn operation(&self, value: Value) -> String {
        let Inst { op, ty, flags, .. } = self.body[value];
        let operands = self.body.operands_of(value);
        let all = self.all_typed(operands);
        let result = self.ty(ty);
        let flags = flag_words(flags);
        let pair = || format!("{}, {}", self.typed(operands[0]), self.operand(operands[1]));
        let member = |count| {
            let indices = joined(operands[count..].iter().map(|&index| self.operand(index)));
            format!("{}, {indices}", self.all_typed(&operands[..count]))
        };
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
            Op::Load(access) => {
                let metadata = self.load_metadata(value);
                format!("load{} {result}, {all}{}{metadata}", qualifiers(access), ordering_and_align(access))
            }
            Op::Store(access) => format!("store{} {all}{}", qualifiers(access), ordering_and_align(access)),
            Op::AtomicRmw(rmw, access) => {
                format!("atomicrmw{} {} {all}{}", volatile(access), rmw.word(), ordering_and_align(access))
            }
            Op::CmpXchg(access) => {
                let failure = ordering_and_align(on_failure(access));
                format!("cmpxchg{} {all}{}{failure}", volatile(access), scope_and_ordering(access))
            }
            Op::Fence(access) => format!("fence{}", scope_and_ordering(access)),
            Op::VaArg => format!("va_arg {all}, {result}"),
            Op::Intrinsic(intrinsic) => format!("call{flags} {}", self.intrinsic(value, intrinsic)),
            Op::Call(call) => format!("{}call{flags} {}", self.tail_marker(call), self.call(value, call)),
            Op::LandingPad { is_cleanup } => {
                let word = |clause: Value| if self.body[clause].ty.is_pointer() { "catch" } else { "filter" };
                let clauses: String =
                    operands.iter().map(|&clause| format!(" {} {}", word(clause), self.typed(clause))).collect();
                format!("landingpad {result}{}{clauses}", word_if(is_cleanup, " cleanup"))
            }
            Op::Unsupported(op) => self.unsupported(op),
            _ => "unreachable".into(),
        }
    }

    fn terminator(&self, block: Block, value: Value) -> String {
        let operands = self.body.operands_of(value);
        let all = self.all_typed(operands);
        let labels: Vec<_> =
            self.body.edges_of(block).iter().map(|edge| format!("label %{}", self.block_name(edge.target))).collect();
        match self.body[value].op {
            Op::Invoke(call) => format!("invoke {} to {} unwind {}", self.call(value, call), labels[0], labels[1]),
            Op::CallBranch(call) => {
                format!("callbr {} to {} [{}]", self.call(value, call), labels[0], labels[1..].join(", "))
            }
            Op::Return if operands.is_empty() => "ret void".into(),
            Op::Return => format!("ret {all}"),
            Op::Jump => format!("br {}", labels[0]),
            Op::Branch => format!("br {all}, {}", labels.join(", ")),
            Op::Switch => {
                let cases: Vec<_> =
                    operands.iter().zip(&labels).map(|(&case, to)| format!("{}, {to}", self.typed(case))).collect();
                format!("switch {} [ {} ]", cases[0], cases[1..].join("  "))
            }
            Op::IndirectBranch => format!("indirectbr {all}, [{}]", labels.join(", ")),
            Op::Resume => format!("resume {all}"),
            Op::Unsupported(op) => self.unsupported(op),
            _ => "unreachable".into(),
        }
    }
}

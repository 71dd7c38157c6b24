//! Instructions and constants, which share one representation.

use bitflags::bitflags;

use crate::{
    Align, Convention, FunctionFlags, FunctionHints, GlobalId, HintsId, Intrinsic, MemoryEffects, NodeId,
    ParamAttributes, Span, Type,
};

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    /// In [`Body::operands`](crate::Body::operands).
    pub operands: Span,
    /// Its offset in the input, which also finds its debug location. Where there is debug information, the optimizer
    /// puts a key in its place: see [`DebugCopier`](crate::DebugCopier).
    pub at: u32,
    pub hints: HintsId,
}

impl Inst {
    /// An instruction with no flags and no hints.
    #[inline(always)]
    pub fn new(op: Op, ty: Type, operands: Span, at: u32) -> Self {
        Self { op, flags: Flags::empty(), ty, operands, at, hints: HintsId::NONE }
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const NNAN = 1 << 5;
        const NINF = 1 << 6;
        const NSZ = 1 << 7;
        const ARCP = 1 << 8;
        const CONTRACT = 1 << 9;
        const AFN = 1 << 10;
        const REASSOC = 1 << 11;
        /// All the fast-math flags, from `NNAN` to `REASSOC`.
        const FAST = 0x7f << 5;
        /// A constrained operation on floats: it depends on the rounding mode, and its exceptions are effects.
        const STRICT = 1 << 12;
        /// A constrained comparison for which even a quiet NaN is invalid.
        const SIGNALS = 1 << 13;
        /// A select whose condition follows no pattern.
        const UNPREDICTABLE = 1 << 14;
        /// A constant, which is in no block.
        const CONSTANT = 1 << 15;
    }
}

impl Flags {
    /// On an address: it stays within the object that its base points into.
    pub const INBOUNDS: Self = Self::EXACT;
    /// Those that make the result poison where they do not hold.
    pub const POISON: Self = Self::NUW
        .union(Self::NSW)
        .union(Self::EXACT)
        .union(Self::DISJOINT)
        .union(Self::NNEG)
        .union(Self::NNAN)
        .union(Self::NINF);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A forward reference: a value that the reader has seen used, and not yet defined.
    Forward,
    /// A parameter of the function, or of a block: what the input calls a phi.
    Param,

    /// An integer. It is sign-extended from a narrower type to 64 bits, and from 64 bits to a wider type.
    Int(i64),
    /// The bits of a float of up to 64 bits.
    Float(u64),
    /// The bits of a larger number, in [`Body::words`](crate::Body::words), lowest first.
    Words(Span),
    /// An array of `i8`, in [`Body::bytes`](crate::Body::bytes).
    Bytes(Span),
    /// `zeroinitializer`, `null` or `none`.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    Global(GlobalId),
    /// The label of a block, which is unique in the module.
    BlockAddress(u32),
    /// An array, a struct or a vector of its operands.
    Aggregate,
    Splat,
    /// A metadata argument: the predicate that it names if it is such a string, and the node if it is one.
    Metadata(Option<FloatPredicate>, Option<NodeId>),
    /// Valid, but beyond what dagr compiles.
    Unsupported(UnsupportedOp),
    /// Inline assembly, by its index in [`Body::assembly`](crate::Body::assembly).
    Assembly(u32),

    Binary(Binary),
    FNeg,
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    Cast(Cast),
    Select,
    Freeze,
    /// `getelementptr`: a base, then pairs of an index and its constant scale, and this offset.
    Address(i64),
    /// Its indices are the constant operands that follow the aggregate.
    ExtractValue,
    /// Its indices are the constant operands that follow the aggregate and the member.
    InsertValue,
    ExtractElement,
    InsertElement,
    ShuffleVector,

    /// Its operand counts the elements.
    Alloca {
        element: Type,
        align: Align,
    },
    Load(Access),
    /// A value, then an address.
    Store(Access),
    /// An address, then a value.
    AtomicRmw(Rmw, Access),
    /// An address, the expected value, and its replacement.
    CmpXchg(Access),
    Fence(Access),
    VaArg,
    /// The arguments, then the callee. The number is an index into [`Body::calls`](crate::Body::calls).
    Call(u32),
    /// The arguments, then the declaration. One that a pass has made may have an undefined pointer in its place.
    Intrinsic(Intrinsic),
    /// Its operands are its clauses: a pointer is a type to catch, and an array a filter.
    LandingPad {
        is_cleanup: bool,
    },

    Return,
    Jump,
    /// To its first edge if the operand is true.
    Branch,
    /// A value, then a case for each edge after the first, which is the default.
    Switch,
    /// A jump table, to which a switch has been lowered. The operand is an index, in range,
    /// into these [`words`](crate::Body::words), which number edges.
    TableJump(Span),
    IndirectBranch,
    /// As `Call`. The second edge is taken by unwinding.
    Invoke(u32),
    /// As `Call`.
    CallBranch(u32),
    Resume,
    Unreachable,
}

impl Op {
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Return | Jump | Branch | Switch | TableJump(_) | IndirectBranch | Invoke(_) | CallBranch(_))
            || matches!(self, Resume | Unreachable)
            || matches!(self, Unsupported(kind) if kind <= UnsupportedOp::CleanupRet)
    }
}

/// Declares an enum each of whose variants has a keyword in the text.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $word:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            #[inline]
            pub fn from_word(word: &[u8]) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }

            pub fn word(self) -> &'static str {
                str::from_utf8(match self { $(Self::$variant => $word),* }).expect("keywords are ASCII")
            }
        }
    };
}
pub(crate) use keywords;

keywords!(
    /// What is valid IR, and is refused by name when it is compiled. The terminators come first.
    UnsupportedOp {
        CatchSwitch b"catchswitch", CatchRet b"catchret", CleanupRet b"cleanupret", CatchPad b"catchpad",
        CleanupPad b"cleanuppad", InAlloca b"inalloca", PtrAuth b"ptrauth",
        LocalEquivalent b"dso_local_equivalent", Scalable b"vscale",
    }
);

keywords!(Binary {
    Add b"add", Sub b"sub", Mul b"mul", UDiv b"udiv", SDiv b"sdiv", URem b"urem", SRem b"srem",
    Shl b"shl", LShr b"lshr", AShr b"ashr", And b"and", Or b"or", Xor b"xor",
    FAdd b"fadd", FSub b"fsub", FMul b"fmul", FDiv b"fdiv", FRem b"frem",
});

impl Binary {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

keywords!(Cast {
    Trunc b"trunc", ZExt b"zext", SExt b"sext", FpTrunc b"fptrunc", FpExt b"fpext",
    FpToUi b"fptoui", FpToSi b"fptosi", UiToFp b"uitofp", SiToFp b"sitofp",
    PtrToInt b"ptrtoint", PtrToAddr b"ptrtoaddr", IntToPtr b"inttoptr", Bitcast b"bitcast",
    AddrSpaceCast b"addrspacecast",
});

keywords!(IntPredicate {
    Eq b"eq", Ne b"ne", Ult b"ult", Ule b"ule", Ugt b"ugt", Uge b"uge", Slt b"slt", Sle b"sle", Sgt b"sgt", Sge b"sge",
});

keywords!(FloatPredicate {
    False b"false", Oeq b"oeq", Ogt b"ogt", Oge b"oge", Olt b"olt", Ole b"ole", One b"one", Ord b"ord",
    Uno b"uno", Ueq b"ueq", Ugt b"ugt", Uge b"uge", Ult b"ult", Ule b"ule", Une b"une", True b"true",
});

keywords!(
    /// The operation of an `atomicrmw`.
    Rmw {
        Xchg b"xchg", Add b"add", Sub b"sub", And b"and", Nand b"nand", Or b"or", Xor b"xor",
        Max b"max", Min b"min", UMax b"umax", UMin b"umin",
        UIncWrap b"uinc_wrap", UDecWrap b"udec_wrap", USubCond b"usub_cond", USubSat b"usub_sat",
        FAdd b"fadd", FSub b"fsub", FMax b"fmax", FMin b"fmin", FMaximum b"fmaximum", FMinimum b"fminimum",
    }
);

impl Rmw {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

keywords!(Ordering {
    Unordered b"unordered", Monotonic b"monotonic", Acquire b"acquire", Release b"release",
    AcqRel b"acq_rel", SeqCst b"seq_cst",
});

impl Ordering {
    /// The weakest ordering that serves for both the success and the failure of a `cmpxchg`.
    pub(crate) fn covering(success: Option<Self>, failure: Option<Self>) -> Option<Self> {
        if (success, failure) == (Some(Self::Release), Some(Self::Acquire)) {
            Some(Self::AcqRel)
        } else {
            success.max(failure)
        }
    }
}

/// The properties of a memory access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    /// `None` unless it is atomic.
    pub ordering: Option<Ordering>,
    pub is_volatile: bool,
    /// The ordering holds only against signal handlers.
    pub is_single_thread: bool,
}

impl Access {
    #[inline]
    pub fn aligned(align: Align) -> Self {
        Self { align, ..Self::default() }
    }

    /// Whether it may be moved, merged, split or dropped.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.ordering.is_none() && !self.is_volatile
    }

    pub fn acquires(self) -> bool {
        matches!(self.ordering, Some(Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst))
    }

    pub fn releases(self) -> bool {
        matches!(self.ordering, Some(Ordering::Release | Ordering::AcqRel | Ordering::SeqCst))
    }

    /// The same access, `offset` bytes further on.
    #[inline]
    pub fn at(self, offset: u64) -> Self {
        Self { align: self.align.at(offset), ..self }
    }
}

/// Whether a call is marked `tail` or `musttail`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tail {
    #[default]
    No,
    /// The callee does not touch the caller's allocas.
    May,
    Must,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Call {
    pub convention: Convention,
    pub tail: Tail,
    /// These three are those of the call and of its callee together.
    pub flags: FunctionFlags,
    pub hints: FunctionHints,
    pub memory: MemoryEffects,
    /// For `llvm.trap` and its like, the function to call instead: a number for
    /// [`Module::string`](crate::Module::string).
    pub trap_function: Option<u32>,
    /// For a variadic callee, how many of the arguments it names.
    pub fixed: Option<u32>,
    pub result: ParamAttributes,
    /// In [`Body::attributes`](crate::Body::attributes), one for each argument.
    pub args: Span,
    /// The operand of its bundle `kcfi`.
    pub type_hash: Option<u32>,
    /// It is set if the call has any other bundle. It is the tag of one, in [`Body::bytes`](crate::Body::bytes): if
    /// there is any that is not [for a stack map](crate::is_stack_map_bundle), the first of those.
    pub bundle: Option<Span>,
    /// How many operands its bundle `deopt` has. They follow the arguments, and have attributes like those.
    pub deopt_operands: u16,
    /// The same for its bundle `gc-live`, whose operands follow those.
    pub live_operands: u16,
}

/// Inline assembly.
#[derive(Clone, Copy, Debug)]
pub struct Assembly {
    /// Both in [`Body::bytes`](crate::Body::bytes).
    pub template: Span,
    pub constraints: Span,
    pub is_intel: bool,
    /// `alignstack`: it may push, or call.
    pub uses_stack: bool,
    pub has_side_effects: bool,
    pub may_unwind: bool,
}

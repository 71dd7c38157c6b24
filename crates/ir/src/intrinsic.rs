//! The intrinsics that dagr knows, and the types that they take.

use crate::inst::keywords;
use crate::{Compound, Type, Types};

/// Declares the intrinsics, with a letter for the result and for each parameter.
///
/// | Letter | Stands for |
/// |---|---|
/// | `I`, `F`, `V` | One integer, float or vector type throughout the signature |
/// | `i`, `f`, `p` | Any integer, float or pointer type, with the lanes of the result |
/// | `e` | A lane of `V` |
/// | `R` | The vector type of the result |
/// | `x` | Any vector |
/// | `o` | `{ I, i1 }` |
/// | `2` | A struct of `F` and one more field |
/// | `c` | A constant integer |
/// | `w` | `i32` |
/// | `v` | `void` |
/// | `_` | Anything |
/// | `*` | Any number of further arguments |
macro_rules! intrinsics {
    ($($signature:literal: $($variant:ident $name:literal),*;)*) => {
        keywords!(
            /// Named without `llvm.` and without the suffixes that name its overloaded types.
            Intrinsic { $($($variant $name,)*)* Unknown b"" }
        );

        impl Intrinsic {
            pub(crate) fn signature(self) -> &'static str {
                match self { $($(Self::$variant)|* => $signature,)* Self::Unknown => "_*" }
            }
        }
    };
}

intrinsics! {
    "v*": LifetimeStart b"lifetime.start", LifetimeEnd b"lifetime.end", Assume b"assume",
        NoAliasScope b"experimental.noalias.scope.decl", DbgValue b"dbg.value", DbgDeclare b"dbg.declare",
        DbgLabel b"dbg.label", DbgAssign b"dbg.assign", DoNothing b"donothing", SideEffect b"sideeffect",
        InvariantEnd b"invariant.end", VarAnnotation b"var.annotation", PseudoProbe b"pseudoprobe", FakeUse b"fake.use";
    "p*": InvariantStart b"invariant.start";
    "II*": Expect b"expect", ExpectWithProbability b"expect.with.probability", Annotation b"annotation";
    "pp*": Launder b"launder.invariant.group", Strip b"strip.invariant.group", PtrAnnotation b"ptr.annotation";
    "i_": IsConstant b"is.constant", AllowRuntimeCheck b"allow.runtime.check", AllowCheck b"allow.ubsan.check";
    "ipccc": ObjectSize b"objectsize";
    "vppic": Memcpy b"memcpy", MemcpyInline b"memcpy.inline", Memmove b"memmove";
    "vpiic": Memset b"memset", MemsetInline b"memset.inline";
    "vp": VaStart b"va_start", VaEnd b"va_end", StackRestore b"stackrestore", LongJump b"eh.sjlj.longjmp";
    "wp": SetJump b"eh.sjlj.setjmp", TypeId b"eh.typeid.for";
    "w": GetRounding b"get.rounding", FloatRounds b"flt.rounds";
    "vw": SetRounding b"set.rounding";
    "i": GetEnvironment b"get.fpenv", GetModes b"get.fpmode";
    "vi": SetEnvironment b"set.fpenv", SetModes b"set.fpmode";
    "v": ResetEnvironment b"reset.fpenv", ResetModes b"reset.fpmode";
    "i": DynamicAreaOffset b"get.dynamic.area.offset", CycleCounter b"readcyclecounter",
        SteadyCounter b"readsteadycounter";
    "i_": ReadRegister b"read_register", ReadVolatileRegister b"read_volatile_register";
    "v_i": WriteRegister b"write_register";
    "pw": CanonicalFrameAddress b"eh.dwarf.cfa";
    "vc": SanitizerTrap b"ubsantrap";
    "vpp": VaCopy b"va_copy", ClearCache b"clear_cache";
    "p": StackGuard b"stackguard", StackSave b"stacksave", StackAddress b"stackaddress",
        ThreadPointer b"thread.pointer", ReturnAddressAddress b"addressofreturnaddress";
    "pp": ThreadLocalAddress b"threadlocal.address";
    "pc": ReturnAddress b"returnaddress", FrameAddress b"frameaddress";
    "ppi": PtrMask b"ptrmask", LoadRelative b"load.relative";
    "vpccc": Prefetch b"prefetch";
    "vppp": InitTrampoline b"init.trampoline";
    "pp": AdjustTrampoline b"adjust.trampoline";
    "_*": Statepoint b"experimental.gc.statepoint", GcResult b"experimental.gc.result",
        GcRelocate b"experimental.gc.relocate", StackMap b"experimental.stackmap",
        PatchPoint b"experimental.patchpoint", VoidPatchPoint b"experimental.patchpoint.void";
    "v*": DescribeNextCall b"describe next call";
    "v": StackCheckFail b"stack smashed", Trap b"trap", DebugTrap b"debugtrap", SpinHint b"x86.sse2.pause",
        UnwindInit b"eh.unwind.init";
    "II": Ctpop b"ctpop", Bswap b"bswap", Bitreverse b"bitreverse";
    "IIc": Abs b"abs", Ctlz b"ctlz", Cttz b"cttz";
    "III": SMin b"smin", SMax b"smax", UMin b"umin", UMax b"umax",
        SAddSat b"sadd.sat", UAddSat b"uadd.sat", SSubSat b"ssub.sat", USubSat b"usub.sat",
        SShlSat b"sshl.sat", UShlSat b"ushl.sat", CarrylessMul b"clmul";
    "IIII": Fshl b"fshl", Fshr b"fshr";
    "iII": SCmp b"scmp", UCmp b"ucmp";
    "oII": SAddOverflow b"sadd.with.overflow", UAddOverflow b"uadd.with.overflow",
        SSubOverflow b"ssub.with.overflow", USubOverflow b"usub.with.overflow",
        SMulOverflow b"smul.with.overflow", UMulOverflow b"umul.with.overflow";
    "FF": Fabs b"fabs", Sqrt b"sqrt", Floor b"floor", Ceil b"ceil", Trunc b"trunc", Rint b"rint",
        NearbyInt b"nearbyint", Round b"round", RoundEven b"roundeven", Canonicalize b"canonicalize",
        ArithmeticFence b"arithmetic.fence",
        Sin b"sin", Cos b"cos", Tan b"tan", Asin b"asin", Acos b"acos", Atan b"atan", Sinh b"sinh", Cosh b"cosh",
        Tanh b"tanh", Exp b"exp", Exp2 b"exp2", Exp10 b"exp10", Log b"log", Log2 b"log2", Log10 b"log10";
    "FFF": CopySign b"copysign", MinNum b"minnum", MaxNum b"maxnum", Minimum b"minimum", Maximum b"maximum",
        MinimumNum b"minimumnum", MaximumNum b"maximumnum", Pow b"pow", Atan2 b"atan2";
    "FFFF": Fma b"fma", FMulAdd b"fmuladd";
    "FF_": Powi b"powi", Ldexp b"ldexp";
    "if": FpToSiSat b"fptosi.sat", FpToUiSat b"fptoui.sat",
        LRint b"lrint", LLRint b"llrint", LRound b"lround", LLRound b"llround";
    "ifc": IsFpClass b"is.fpclass";
    "IIIc": SMulFix b"smul.fix", UMulFix b"umul.fix", SMulFixSat b"smul.fix.sat", UMulFixSat b"umul.fix.sat",
        SDivFix b"sdiv.fix", UDivFix b"udiv.fix", SDivFixSat b"sdiv.fix.sat", UDivFixSat b"udiv.fix.sat";
    "2F": Frexp b"frexp", Modf b"modf", SinCos b"sincos";
    "_*": MaskedLoad b"masked.load", MaskedStore b"masked.store", Gather b"masked.gather", Scatter b"masked.scatter",
        ExpandLoad b"masked.expandload", CompressStore b"masked.compressstore";
    "RR": Reverse b"vector.reverse";
    "V": StepVector b"stepvector";
    "RRxc": InsertVector b"vector.insert";
    "xxc": ExtractVector b"vector.extract";
    "V__": ActiveLaneMask b"get.active.lane.mask";
    "eV": ReduceAdd b"vector.reduce.add", ReduceMul b"vector.reduce.mul", ReduceAnd b"vector.reduce.and",
        ReduceOr b"vector.reduce.or", ReduceXor b"vector.reduce.xor",
        ReduceSMin b"vector.reduce.smin", ReduceSMax b"vector.reduce.smax",
        ReduceUMin b"vector.reduce.umin", ReduceUMax b"vector.reduce.umax",
        ReduceFMin b"vector.reduce.fmin", ReduceFMax b"vector.reduce.fmax",
        ReduceFMinimum b"vector.reduce.fminimum", ReduceFMaximum b"vector.reduce.fmaximum";
    "eeV": ReduceFAdd b"vector.reduce.fadd", ReduceFMul b"vector.reduce.fmul";
    "iVc": CountTrailingZeroLanes b"experimental.cttz.elts";
    "RRx": PartialAdd b"vector.partial.reduce.add", PartialFAdd b"vector.partial.reduce.fadd";
    "RRRc": Splice b"vector.splice", SpliceLeft b"vector.splice.left", SpliceRight b"vector.splice.right";
    "xx*": Interleave2 b"vector.interleave2", Interleave3 b"vector.interleave3", Interleave4 b"vector.interleave4",
        Interleave5 b"vector.interleave5", Interleave6 b"vector.interleave6", Interleave7 b"vector.interleave7",
        Interleave8 b"vector.interleave8";
    "_x": Deinterleave2 b"vector.deinterleave2", Deinterleave3 b"vector.deinterleave3",
        Deinterleave4 b"vector.deinterleave4", Deinterleave5 b"vector.deinterleave5",
        Deinterleave6 b"vector.deinterleave6", Deinterleave7 b"vector.deinterleave7",
        Deinterleave8 b"vector.deinterleave8";
    "RRxR": Compress b"experimental.vector.compress";
    "_xx_": LastActive b"experimental.vector.extract.last.active";
    "RxxR": Match b"experimental.vector.match";
    "vx_x": HistogramAdd b"experimental.vector.histogram.add",
        HistogramAddSat b"experimental.vector.histogram.uadd.sat",
        HistogramMax b"experimental.vector.histogram.umax", HistogramMin b"experimental.vector.histogram.umin";
}

impl Intrinsic {
    /// `None` unless the name is reserved for intrinsics.
    pub fn from_name(name: &[u8]) -> Option<Self> {
        let unprefixed = name.strip_prefix(b"llvm.")?;
        let mut stem = unprefixed;
        loop {
            if let Some(intrinsic) = Self::from_word(stem) {
                return Some(intrinsic);
            }
            // Only a suffix that names a type may go: `memcpy.element.unordered.atomic` is no `memcpy`.
            match memchr::memrchr(b'.', stem) {
                Some(dot) if stem[dot..].iter().any(u8::is_ascii_digit) => stem = &stem[..dot],
                _ => return Some(crate::upgrade::renamed(unprefixed).unwrap_or(Self::Unknown)),
            }
        }
    }

    /// The type of its result, if that follows from the types of its arguments.
    pub fn result_type(self, types: &Types, arguments: &[Type]) -> Option<Type> {
        let (&result, params) = self.signature().as_bytes().split_first()?;
        let argument = |letter| arguments.get(params.iter().position(|&param| param == letter)?).copied();
        match result {
            b'v' => Some(Type::VOID),
            b'w' => Some(Type::I32),
            b'p' => argument(b'p').or(Some(Type::PTR)),
            b'I' | b'F' | b'V' | b'R' => argument(result),
            b'e' => argument(b'V').map(Type::scalar),
            b'o' => argument(b'I').map(|ty| {
                types.intern(Compound::Struct { fields: [ty, Type::I1.with_lanes(ty.lanes())].into(), packed: false })
            }),
            _ => None,
        }
    }

    /// How many vectors it interleaves, if it is one of those that do.
    pub fn interleaves(self) -> Option<u32> {
        self.factor_in(Self::Interleave2, Self::Interleave8)
    }

    /// How many vectors it splits one into, if it is one of those that do.
    pub fn deinterleaves(self) -> Option<u32> {
        self.factor_in(Self::Deinterleave2, Self::Deinterleave8)
    }

    /// Its factor, if it is in a run of intrinsics whose factors count up from two.
    fn factor_in(self, first: Self, last: Self) -> Option<u32> {
        if (first..=last).contains(&self) { Some(2 + self as u32 - first as u32) } else { None }
    }

    /// Whether it is one of those that ask for a stack map. A call of one stays a call, with its convention and its
    /// bundles.
    pub fn is_for_stack_map(self) -> bool {
        (Self::Statepoint..=Self::VoidPatchPoint).contains(&self)
    }

    /// Whether it is the older form of a debug record.
    pub(crate) fn is_debug(self) -> bool {
        (Self::DbgValue..=Self::DbgAssign).contains(&self)
    }

    /// Whether it only informs the optimizer, and needs neither code nor its operands.
    pub fn is_hint(self) -> bool {
        self <= Self::FakeUse
    }
}

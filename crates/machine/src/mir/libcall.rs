//! Libcalls: the functions of libc, libm, libatomic and GCC 12's libgcc that generated code may call.

/// An index into [`Libcall::NAMES`]. What only one target has is a [`Symbol::OfTarget`](crate::Symbol::OfTarget).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Libcall(pub u16);

/// Each function of libm comes for `float`, `double`, `long double` and `_Float128`, in that order. Those of libgcc
/// have the format in the middle of their names.
macro_rules! names {
    ($($plain:literal),*; $($math:literal),*; $($start:literal $end:literal),*) => {
        &[
            $($plain,)*
            $(concat!($math, "f"), $math, concat!($math, "l"), concat!($math, "f128"),)*
            $(
                concat!("__", $start, "sf", $end), concat!("__", $start, "df", $end), concat!("__", $start, "xf", $end),
                concat!("__", $start, "tf", $end), concat!("__", $start, "kf", $end),
            )*
        ]
    };
}

impl Libcall {
    #[rustfmt::skip]
    pub const NAMES: &[&str] = names![
        "memcpy", "memmove", "memset", "__tls_get_addr", "_Unwind_Resume", "__clear_cache",
        "__stack_chk_fail", "__stack_chk_guard", "__trampoline_setup",
        "__divdi3", "__udivdi3", "__moddi3", "__umoddi3", "__divti3", "__udivti3", "__modti3", "__umodti3",
        "__atomic_load", "__atomic_store", "__atomic_compare_exchange",
        "__gcc_qadd", "__gcc_qsub", "__gcc_qmul", "__gcc_qdiv", "__extendxftf2", "__trunctfxf2",
        "__extendhfsf2", "__truncsfhf2", "__truncdfhf2",
        "fegetenv", "fesetenv", "fegetmode", "fesetmode";

        "fmod", "fma", "fmin", "fmax", "ldexp", "frexp", "modf", "sqrt", "floor", "ceil", "trunc", "round", "roundeven",
        "rint", "nearbyint", "lrint", "llrint", "lround", "llround", "sin", "cos", "tan", "asin", "acos", "atan",
        "atan2", "sinh", "cosh", "tanh", "pow", "exp", "exp2", "exp10", "log", "log2", "log10";

        "add" "3", "sub" "3", "mul" "3", "div" "3", "powi" "2", "eq" "2", "lt" "2", "le" "2", "gt" "2", "ge" "2",
        "unord" "2", "extendsf" "2", "extenddf" "2", "trunc" "sf2", "trunc" "df2",
        "fix" "di", "fixuns" "di", "fix" "ti", "fixuns" "ti", "floatdi" "", "floatundi" "", "floatti" "", "floatunti" ""
    ];

    /// Panics, at compile time where it can, unless `name` is listed.
    pub const fn named(name: &str) -> Self {
        let mut index = 0;
        while !Self::NAMES[index].eq_ignore_ascii_case(name) {
            index += 1;
        }
        Self(index as u16)
    }

    pub const fn name(self) -> &'static str {
        Self::NAMES[self.0 as usize]
    }
}

//! The options of llc that dagr has no use for. Callers of llc pass them, so each is either ignored or refused by name.

/// Switches that change only how well or how fast llc does its work, or that allow what dagr does not make use of.
const TUNING_SWITCHES: &str = "asm-verbose verify-machineinstrs disable-verify fast-isel global-isel optimize-regalloc \
    enable-misched enable-post-misched post-RA-scheduler enable-tail-merge enable-shrink-wrap enable-ipra enable-tbaa \
    enable-scoped-noalias enable-machine-outliner split-machine-functions disable-simplify-libcalls disable-lsr \
    disable-cgp disable-post-ra disable-branch-fold disable-tail-duplicate disable-block-placement \
    disable-machine-licm disable-machine-cse disable-machine-sink disable-copyprop disable-peephole \
    enable-unsafe-fp-math enable-no-infs-fp-math enable-no-nans-fp-math enable-no-signed-zeros-fp-math \
    enable-no-trapping-fp-math enable-approx-func-fp-math discard-value-names opaque-pointers preserve-as-comments \
    incremental-linker-compatible mc-relax-all no-integrated-as dwarf-directory \
    generate-arange-section strict-dwarf emit-call-site-info debug-entry-values no-warn fatal-warnings \
    ppc-asm-full-reg-names x86-cmov-converter x86-branches-within-32B-boundaries unique-section-names";

/// Options of the same kind that take a value.
const TUNING_VALUES: &str = "regalloc pre-RA-sched misched mtune debugger-tune global-isel-abort fast-isel-abort x \
    align-loops align-all-blocks align-all-nofallthru-blocks min-jump-table-entries max-jump-table-size \
    tail-dup-size binutils-version accel-tables denormal-fp-math";

/// Options that change what llc writes, each with the values that describe what dagr does anyway.
/// A name without `=` is a switch, which must be off.
const FIXED: &str = "x86-asm-syntax=att float-abi=default|hard thread-model=posix exception-model=default|dwarf \
    target-abi=|elfv2|aapcs basic-block-sections=none stack-protector-guard= \
    start-before= start-after= stop-before= stop-after= run-pass= load= stack-alignment=0|16 align-all-functions=0 \
    emulated-tls tailcallopt use-ctors nozero-initialized-in-bss stack-size-section stackrealign disable-tail-calls \
    dwarf64 enable-split-machine-functions trap-func= disable-red-zone";

pub struct LlcOption {
    pub is_switch: bool,
    /// The values that are accepted, separated by `|`. `None` if any value is.
    accepted: Option<&'static str>,
}

impl LlcOption {
    pub fn find(name: &str) -> Option<Self> {
        for entry in FIXED.split(' ') {
            match entry.split_once('=') {
                Some((own, values)) if own == name => return Some(Self { is_switch: false, accepted: Some(values) }),
                None if entry == name => return Some(Self { is_switch: true, accepted: Some("false|0") }),
                _ => {}
            }
        }
        let is_in = |list: &str| list.split(' ').any(|entry| entry == name);
        if is_in(TUNING_SWITCHES) {
            Some(Self { is_switch: true, accepted: None })
        } else if is_in(TUNING_VALUES) {
            Some(Self { is_switch: false, accepted: None })
        } else {
            None
        }
    }

    pub fn accepts(&self, value: &str) -> bool {
        self.accepted.is_none_or(|values| values.split('|').any(|accepted| accepted == value))
    }
}

/// The options that are ignored whatever their value.
pub fn tuning_names() -> impl Iterator<Item = &'static str> {
    TUNING_SWITCHES.split(' ').chain(TUNING_VALUES.split(' '))
}

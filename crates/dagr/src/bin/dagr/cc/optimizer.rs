//! Decides whether a source is optimized by dagr, in which case the front end must leave out LLVM's passes.

use crate::matches_any;
use crate::optimizer::Optimizer;

/// The option of the front end that has it write the IR as it is generated.
pub const WITHOUT_LLVM_PASSES: &str = "-disable-llvm-passes";

/// The options, of the driver and of the front end, that add passes to LLVM's optimizer or ask about its passes.
const NEED_LLVM_PASSES: &str = "-fsanitize=* -fsanitize-coverage* --coverage -coverage -coverage-* -ftest-coverage \
    -fprofile-* -fcs-profile-* -fauto-profile* -fmemory-profile* -finstrument-function* -pg -fenable-matrix \
    -fpass-plugin=* -fplugin=* -load -fembed-bitcode* -Rpass* -fsave-optimization-record* -foptimization-record-* \
    -opt-record-file -disable-llvm-passes -disable-llvm-optzns";

/// `options` are either the driver's or the front end's. Only the latter are sure to give the right answer.
pub fn is_own(choice: Optimizer, options: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let mut is_own = false;
    for option in options {
        let option = option.as_ref();
        match option.strip_prefix("-O") {
            Some("") => is_own = choice.is_dagr_at("1"),
            // The others are for Objective-C.
            Some(level) if !level.starts_with("bjC") => is_own = choice.is_dagr_at(level),
            _ if option.starts_with('-') && matches_any(NEED_LLVM_PASSES, option) => return false,
            _ => {}
        }
    }
    is_own
}

//! Works out which features a function may use, from the options and from its attributes.

use dagr_ir::{FunctionAttributes, Module};
use dagr_machine::Features;
use dagr_targets::{Rejection, Target};

/// A processor and changes to its features, as the options or a function's attributes name them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Subtarget<'a> {
    pub processor: &'a str,
    /// Such as `+avx2,-fma`.
    pub changes: &'a str,
}

impl<'a> Subtarget<'a> {
    /// The one that a function's attributes name.
    pub fn of(module: &'a Module, attributes: &FunctionAttributes) -> Self {
        let text = |string: Option<u32>| string.map_or("", |string| module.string(string));
        Self { processor: text(attributes.cpu), changes: text(attributes.features) }
    }

    /// The error names what is not supported.
    ///
    /// A name that LLVM does not have either is left out with a warning, as it is there. That only makes the code run
    /// on more processors.
    pub fn apply(self, target: &Target, base: Features, warn: &mut dyn FnMut(String)) -> Result<Features, String> {
        let mut features = base;
        if !self.processor.is_empty() {
            let name = self.processor;
            match target.isa.processor(name) {
                Ok(own) => features.0 |= own.0,
                Err(Rejection::Unknown) => warn(format!("the processor `{name}` is unknown, and is ignored")),
                Err(Rejection::Unsupported) => return Err(format!("the processor `{name}`")),
            }
        }
        for change in self.changes.split(',').filter(|change| !change.is_empty()) {
            match target.isa.features().change(&mut features, change) {
                Ok(()) => {}
                Err(Rejection::Unknown) => {
                    warn(format!("the feature `{}` is unknown, and is ignored", change.trim_start_matches('+')))
                }
                Err(Rejection::Unsupported) => return Err(format!("the target feature `{change}`")),
            }
        }
        Ok(features)
    }
}

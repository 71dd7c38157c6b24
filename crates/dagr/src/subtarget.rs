//! Works out which features a function may use, from the options and from its attributes.

use dagr_ir::FunctionAttributes;
use dagr_machine::Features;
use dagr_targets::{Rejection, Target, VectorWidths};

use crate::job::Job;

/// A processor and changes to its features, as the options or a function's attributes name them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Subtarget<'a> {
    pub processor: &'a str,
    /// Such as `+avx2,-fma`.
    pub changes: &'a str,
    pub vector_widths: VectorWidths<'a>,
}

impl<'a> Subtarget<'a> {
    /// The one that a function's attributes name.
    pub fn of(job: &Job<'a>, attributes: &FunctionAttributes) -> Self {
        let text = |string: Option<u32>| string.map(|string| job.module.string(string));
        let tuning = text(attributes.tuned_cpu.or(attributes.cpu)).or(job.options.cpu.as_deref());
        Self {
            processor: text(attributes.cpu).unwrap_or_default(),
            changes: text(attributes.features).unwrap_or_default(),
            vector_widths: VectorWidths {
                tuning: tuning.unwrap_or_default(),
                preferred: attributes.preferred_vector_width,
                required: attributes.required_vector_width,
            },
        }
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
        Ok(target.isa.with_vector_widths(features, self.vector_widths))
    }
}

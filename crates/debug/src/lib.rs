//! Debug information. The thread that compiles a function sums it up as a [`FunctionInfo`], and [`write`] makes DWARF
//! of those and of the module's metadata.

#![expect(non_upper_case_globals, reason = "gimli spells its constants as the standard does")]

mod builder;
mod calls;
mod dwarf;
mod expression;
mod function_info;
mod lines;
mod location;
mod metadata;
mod scopes;
mod variables;

pub use self::builder::DebugInfoBuilder;
pub use self::calls::CallKind;
pub use self::dwarf::{Dwarf, Files, Fixup, FixupTarget, Section, Settings, write};
pub use self::function_info::{FunctionInfo, Line, Position, Row, instruction_offset};
pub use self::location::DebugTarget;
pub use self::variables::ValueSources;

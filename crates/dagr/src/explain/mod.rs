//! Shows why a function's code came out as it did, for `-print-after` and `dagr explain`.
//!
//! [`view`] shows the function between two passes, [`record`] keeps those views, and [`render`] makes a page of them.
//! [`history`] keeps what the optimizer did before that.

mod history;
mod origins;
mod record;
mod render;
mod view;

pub(crate) use self::history::History;
pub(crate) use self::record::Record;
pub use self::render::Explanation;
pub(crate) use self::view::{Form, Stage, View};

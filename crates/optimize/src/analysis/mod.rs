//! The analyses that several passes share.

pub mod alias;
pub mod alignment;
pub mod cost;
pub mod effects;
pub mod evaluate;
pub mod extrema;
pub mod objects;
pub mod pointers;
pub mod survey;

pub use dagr_prepare::range;

//! Loop optimizations. Each starts from `preheaders::insert`, which gives it the loops as `forest` describes them.

pub mod deletion;
mod first_iteration;
mod forest;
pub mod idioms;
pub mod licm;
mod preheaders;
pub mod rotate;
pub mod scalar_promotion;
pub mod unroll;

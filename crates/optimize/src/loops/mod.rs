//! Loop optimizations. Each starts from `preheaders::insert`, which gives it the loops as `forest` describes them.

pub mod checks;
pub mod deletion;
mod first_iteration;
mod forest;
pub mod idioms;
pub mod induction_variables;
pub mod licm;
pub mod partial_unroll;
mod preheaders;
pub mod rotate;
pub mod scalar_promotion;
pub mod store_forwarding;
mod temperature;
pub mod unroll;
pub mod unswitch;
pub mod vectorize;

pub use self::forest::Loops;

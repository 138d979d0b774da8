//! Numerical helpers that know nothing of models.

pub mod dense;
pub mod distributions;
pub(crate) mod general;
pub mod local;
mod memory;
mod parallel;
pub mod random;
pub mod sums;
mod watch;

pub use memory::{TooLarge, reserve};
pub use parallel::map_indices;
pub use watch::{Interrupted, Progress, Watch};

//! Numerical helpers that know nothing of models.

pub mod dense;
pub mod distributions;
mod memory;
mod parallel;
pub mod random;
mod watch;

pub use memory::{TooLarge, reserve};
pub use parallel::map_indices;
pub use watch::{Interrupted, Progress, Watch};

//! Numerical helpers that know nothing of models.

mod memory;
mod watch;

pub use memory::{TooLarge, reserve};
pub use watch::{Interrupted, Progress, Watch};

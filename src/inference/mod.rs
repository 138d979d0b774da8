//! Chooses how a question is answered: exactly, through the reconciled joint, or by sampling.

mod ancestral;
mod draws;
mod event;
pub mod orientation;
mod quantities;
pub mod sampled;
mod solver;

pub use draws::Draws;
pub use quantities::Estimate;
pub use solver::{Question, Solver};

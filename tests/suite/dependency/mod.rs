//! Dependency networks: exact limits, compatibility and fusion.

mod dense;
mod fusion;
mod reconcile;
mod stationary;

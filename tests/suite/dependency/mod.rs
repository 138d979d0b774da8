//! Dependency networks: exact limits, compatibility and fusion; and sampling laws that are not linear.

mod dense;
mod fusion;
mod nonlinear_gbn;
mod nonlinear_gdn;
mod reconcile;
mod stationary;

//! Gaussian Bayesian networks and dependency networks.

pub mod data;
pub mod error;
pub mod exchange;
pub mod gaussian;
pub mod inference;
pub mod lower;
pub mod model;
pub mod numeric;
pub mod output;
pub mod regression;
pub mod report;
pub mod suggest;
pub mod syntax;

//! Exact and sampled inference.

mod causal;
mod factor;
mod plain;
mod probability;
mod query;
mod sample;

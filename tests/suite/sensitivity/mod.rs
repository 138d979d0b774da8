//! Sensitivity and comparison.

mod arcs;
mod compare;
mod dense;
mod distributions;
mod perturb;
mod properties;
mod random;

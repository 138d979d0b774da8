//! Sensitivity, comparison, prediction and imputation.

mod arcs;
mod compare;
mod dense;
mod distributions;
mod impute;
mod perturb;
mod predict;
mod properties;
mod random;

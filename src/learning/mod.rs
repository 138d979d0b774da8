//! Learning from data: structure search, prediction and imputation.

pub mod impute;
pub mod predict;

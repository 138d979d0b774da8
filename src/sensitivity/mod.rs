//! How much a model's numbers matter, measured by the Kullback–Leibler divergence ∫ f ln(f/f′)
//! from the original f to the changed f′.

mod arcs;
mod change;
mod compare;
mod covariance;
mod divergence;
mod edit;
mod error;
mod influence;
mod nonlinear;
mod perturb;
mod posterior;
mod random;
mod weighted_chi2;

pub use arcs::{ArcCost, Overview, arc_costs, overview, posterior_arc_costs};
pub use change::{Change, Hold, Parameter};
pub use compare::{Comparison, Difference, compare, kl};
pub use covariance::CovarianceErrors;
pub use edit::{Edit, Moved, remove_arc, remove_variable, set, value};
pub use error::SensitivityError;
pub use influence::{ParameterEffect, parameter_effects};
pub use perturb::{Cost, Perturbation};
pub use posterior::{Focus, Shift};
pub use random::{ErrorBlock, Errors, Over, RandomCost, random_cost};
pub use weighted_chi2::{Term, WeightedChi2};

use crate::numeric::Watch;

/// What work that may have to sample needs.
#[derive(Clone, Copy)]
pub struct Effort<'a> {
    /// The seed of the draws, which only a model that is not linear takes.
    pub seed: u64,
    /// Progress and cancellation.
    pub watch: &'a Watch,
}

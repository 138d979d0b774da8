//! How far a sampler's limit lies from each subsystem's own joint.

use super::{DependencyError, Moments, Result, studies};
use crate::model::{Model, Name, VarId};
use crate::numeric::Watch;
use crate::numeric::dense::Cholesky;

/// The change in one subsystem's moments.
#[derive(Clone, Debug, Default)]
pub struct Moved {
    /// The subsystem's name.
    pub subsystem: Name,
    /// The divergence from its own joint to a Gaussian with the new moments.
    pub kl: f64,
    /// The largest shift of a mean, in standard deviations.
    pub mean: f64,
    /// The largest relative change of a standard deviation.
    pub sd: f64,
    /// The largest change of a correlation.
    pub correlation: f64,
}

impl Moved {
    /// Compares two sets of moments of the same variables.
    pub fn between(subsystem: Name, own: &Moments, new: &Moments) -> Self {
        let sd = |moments: &Moments, at: usize| moments.covariance[(at, at)].sqrt();
        let correlation = |moments: &Moments, i, j| moments.covariance[(i, j)] / sd(moments, i) / sd(moments, j);
        let mut moved = Self { subsystem, kl: divergence(own, new).unwrap_or(f64::NAN), ..Self::default() };
        for i in 0..own.variables.len() {
            moved.mean = moved.mean.max((new.mean[i] - own.mean[i]).abs() / sd(own, i));
            moved.sd = moved.sd.max((sd(new, i) / sd(own, i) - 1.0).abs());
            let changes = (0..i).map(|j| (correlation(new, i, j) - correlation(own, i, j)).abs());
            moved.correlation = changes.fold(moved.correlation, f64::max);
        }
        moved
    }
}

/// Compares the moments that a sampler reached with each subsystem of a linear model alone, under its
/// own part of the evidence. A subsystem with no joint of its own is left out.
pub fn moved(model: &Model, evidence: &[(VarId, f64)], moments: &Moments, watch: &Watch) -> Result<Vec<Moved>> {
    model.require_linear()?;
    let places = moments.places(model);
    let mut rows = Vec::new();
    for study in studies(model) {
        let joint = match study.reconcile(model, watch) {
            Err(DependencyError::MissingParent { .. } | DependencyError::NoJoint(_)) => continue,
            joint => joint?,
        };
        let posterior = joint.factor.condition(&study.evidence(evidence), watch)?;
        let pairs = study.variables.iter().enumerate().filter_map(|(own, &variable)| Some((own, places[variable]?)));
        let (own, reached): (Vec<usize>, Vec<usize>) = pairs.unzip();
        let variables: Vec<VarId> = own.iter().map(|&place| study.variables[place]).collect();
        let mean = own.iter().map(|&place| posterior.mean(place)).collect();
        let own = Moments { variables: variables.clone(), mean, covariance: posterior.covariance(&own, watch)? };
        let new = Moments {
            variables,
            mean: reached.iter().map(|&at| moments.mean[at]).collect(),
            covariance: moments.block(&reached),
        };
        rows.push(Moved::between(study.name(model), &own, &new));
    }
    Ok(rows)
}

/// ½[‖L′⁻¹L‖² + ‖L′⁻¹(μ − μ′)‖² − p + ln det Σ′ − ln det Σ].
fn divergence(own: &Moments, new: &Moments) -> Option<f64> {
    let size = own.mean.len();
    let (old_root, new_root) =
        (Cholesky::new(own.covariance.clone()).ok()?, Cholesky::new(new.covariance.clone()).ok()?);
    let mut columns = old_root.lower().clone().insert_column(size, 0.0);
    (0..size).for_each(|at| columns[(at, size)] = own.mean[at] - new.mean[at]);
    new_root.whiten(&mut columns);
    Some(
        (0.5 * (columns.norm_squared() - size as f64 + new_root.log_determinant() - old_root.log_determinant()))
            .max(0.0),
    )
}

//! The rate and the limit of a fixed scan, whose sweep is x ← Ax + c + N(0, Q).

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors::No, evd_real, evd_scratch};
use nalgebra::{DMatrix, DVector};

use super::Result;
use super::update::{Limit, System};
use crate::numeric::Watch;
use crate::numeric::dense::{mirror_lower, parallelism, product, view};

const DOUBLINGS: usize = 64;

/// Aᵀ.
fn transposed_sweep(system: &System) -> DMatrix<f64> {
    let mut sweep = DMatrix::identity(system.size(), system.size());
    system.updates.iter().for_each(|update| update.combine_columns(&mut sweep));
    sweep
}

/// The spectral radius of A; infinite if a sweep overflows.
pub(super) fn rate(system: &System) -> f64 {
    let values = eigenvalues(&transposed_sweep(system));
    values.map_or(f64::INFINITY, |values| values.iter().fold(0.0, |radius, (re, im)| re.hypot(*im).max(radius)))
}

/// Solves μ = Aμ + c and Σ = AΣAᵀ + Q by doubling the number of sweeps (Smith 1968).
pub(super) fn limit(system: &System, watch: &Watch) -> Result<Option<Limit>> {
    let size = system.size();
    let (mut mean, mut covariance) = (DVector::zeros(size), DMatrix::zeros(size, size));
    for update in &system.updates {
        mean[update.slot] = update.intercept + update.pull(mean.as_slice());
        update.push(&mut covariance, update.noise);
    }
    let mut sweep = transposed_sweep(system);
    for _ in 0..DOUBLINGS {
        watch.check()?;
        let reach = sweep.norm();
        if !reach.is_finite() {
            break;
        }
        mean += sweep.tr_mul(&mean);
        covariance += product(view(&sweep).transpose(), view(&product(view(&covariance), view(&sweep))));
        if reach < 1e-8 {
            mirror_lower(&mut covariance);
            return Ok(Some(Limit { mean: mean.data.into(), covariance }));
        }
        sweep = product(view(&sweep), view(&sweep));
    }
    Ok(None)
}

/// The real and imaginary parts of a square matrix's eigenvalues.
pub(super) fn eigenvalues(matrix: &DMatrix<f64>) -> Option<Vec<(f64, f64)>> {
    let size = matrix.nrows();
    if !matrix.norm().is_finite() {
        return None;
    }
    let (mut real, mut imaginary) = (Diag::<f64>::zeros(size), Diag::<f64>::zeros(size));
    let threads = parallelism((size as f64).powi(3));
    let mut memory = MemBuffer::new(evd_scratch::<f64>(size, No, No, threads, Default::default()));
    let stack = MemStack::new(&mut memory);
    evd_real(view(matrix), real.as_mut(), imaginary.as_mut(), None, None, threads, stack, Default::default()).ok()?;
    Some((0..size).map(|at| (real[at], imaginary[at])).collect())
}

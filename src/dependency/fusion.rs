//! The maximum-likelihood joint of the shared variables, from each study's view of some of them.
//!
//! It minimises Σ weight·KL(view ‖ the joint's marginal), with precision 0 between variables that no
//! view holds together. The mean is generalised least squares. The covariance takes an EM step, whose
//! M-step is a pass of iterative proportional scaling.

use nalgebra::{DMatrix, DVector};

use super::Result;
use super::misfit::block;
use super::settle::{Step, settle};
use crate::numeric::dense::{Cholesky, product, view, view_mut};
use crate::numeric::{Watch, reserve};

const STEPS: usize = 20_000;

/// What one study says of its shared variables.
pub(super) struct View {
    /// Their indices among all the shared variables, ascending.
    pub indices: Vec<usize>,
    pub mean: DVector<f64>,
    pub covariance: DMatrix<f64>,
    pub weight: f64,
}

/// The joint of the shared variables.
pub(super) struct Fused {
    pub mean: DVector<f64>,
    pub covariance: DMatrix<f64>,
    pub precision: DMatrix<f64>,
}

/// Fuses views of `size` variables; the view at `population` is kept exactly. `None` if it does not settle.
pub(super) fn fuse(views: &[View], size: usize, population: Option<usize>, watch: &Watch) -> Result<Option<Fused>> {
    reserve("joining the subsystems", 40.0 * (size as f64).powi(2))?;
    let (centre, scales) = pooled_marginals(views, size);
    let total: f64 = views.iter().map(|view| view.weight).sum();
    let standardise = |View { indices, mean, covariance, weight }: &View| View {
        mean: DVector::from_fn(indices.len(), |i, _| (mean[i] - centre[indices[i]]) / scales[indices[i]]),
        covariance: covariance.map_with_location(|i, j, cell| cell / scales[indices[i]] / scales[indices[j]]),
        weight: weight / total,
        indices: indices.clone(),
    };
    let views: Vec<View> = views.iter().map(standardise).collect();
    let problem = Problem { views: &views, population: population.map(|at| &views[at]), size };
    let Some(start) = problem.start() else { return Ok(None) };
    let fused = settle(flatten(start), STEPS, watch, |point| {
        problem.step(DMatrix::from_column_slice(size, size, point.as_slice()))
    })?;
    Ok(fused.map(|Fused { mean, covariance, precision }| Fused {
        mean: mean.component_mul(&scales) + centre,
        covariance: covariance.map_with_location(|i, j, cell| cell * scales[i] * scales[j]),
        precision: precision.map_with_location(|i, j, cell| cell / scales[i] / scales[j]),
    }))
}

/// Each variable's mean and standard deviation over the rows of all the views that hold it.
fn pooled_marginals(views: &[View], size: usize) -> (DVector<f64>, DVector<f64>) {
    let total = |part: &dyn Fn(&View, usize) -> f64| {
        let mut sums = DVector::<f64>::zeros(size);
        for view in views {
            view.indices.iter().enumerate().for_each(|(i, &index)| sums[index] += view.weight * part(view, i));
        }
        sums
    };
    let weights = total(&|_, _| 1.0);
    let centre = total(&|view, i| view.mean[i]).component_div(&weights);
    let squares = total(&|view, i| view.covariance[(i, i)] + (view.mean[i] - centre[view.indices[i]]).powi(2));
    (centre, squares.component_div(&weights).map(f64::sqrt))
}

struct Problem<'a> {
    views: &'a [View],
    population: Option<&'a View>,
    size: usize,
}

impl Problem<'_> {
    /// The precision of independent variables, but for those of the population.
    fn start(&self) -> Option<DMatrix<f64>> {
        let (mut precision, mut covariance) =
            (DMatrix::identity(self.size, self.size), DMatrix::identity(self.size, self.size));
        if let Some(view) = self.population {
            scale(&mut precision, &mut covariance, &view.indices, &view.covariance)?;
        }
        Some(precision)
    }

    fn step(&self, precision: DMatrix<f64>) -> Option<Step<Fused>> {
        let covariance = inverse(&precision)?;
        let marginal = |view: &View| Cholesky::new(block(&covariance, &view.indices, &view.indices)).ok();
        let marginals: Vec<Cholesky> = self.views.iter().map(marginal).collect::<Option<_>>()?;
        let inverses: Vec<DMatrix<f64>> = marginals.iter().map(Cholesky::inverse).collect();
        let mean = self.best_mean(&inverses)?;

        // Completing each view by the current joint gives the second moments Σ + ΣHΣ.
        let (mut excess, mut cost) = (DMatrix::zeros(self.size, self.size), 0.0);
        for ((view, marginal), inverse) in self.views.iter().zip(&marginals).zip(&inverses) {
            let gap = &view.mean - mean.select_rows(&view.indices);
            let scatter = &view.covariance + &gap * gap.transpose();
            cost += view.weight * (marginal.log_determinant() + inverse.dot(&scatter));
            let surplus = scatter - block(&covariance, &view.indices, &view.indices);
            add_block(&mut excess, &view.indices, &(sandwich(inverse, &surplus) * view.weight));
        }
        let completed = &covariance + sandwich(&covariance, &excess);

        let (mut next, mut scaled) = (precision.clone(), covariance.clone());
        for view in self.views {
            scale(&mut next, &mut scaled, &view.indices, &block(&completed, &view.indices, &view.indices))?;
        }
        if let Some(view) = self.population {
            scale(&mut next, &mut scaled, &view.indices, &view.covariance)?;
        }
        // Rounding grows with the precision of nearly collinear variables.
        let tolerance = (1e-14 * precision.amax()).clamp(1e-13, 1e-7);
        let change = (&next - &precision).map_with_location(|i, j, cell| cell / (next[(i, i)] * next[(j, j)]).sqrt());
        let answer = (change.amax() < tolerance).then_some(Fused { mean, covariance, precision });
        Some(Step { next: flatten(next), cost, answer })
    }

    /// Solves Σ weight·Σₖ⁻¹(mₖ − μ) = 0 for the means that the population does not fix.
    fn best_mean(&self, inverses: &[DMatrix<f64>]) -> Option<DVector<f64>> {
        let (mut mean, mut open): (_, Vec<usize>) = (DVector::zeros(self.size), (0..self.size).collect());
        if let Some(view) = self.population {
            view.indices.iter().zip(&view.mean).for_each(|(&index, &value)| mean[index] = value);
            open.retain(|index| view.indices.binary_search(index).is_err());
        }
        let (mut information, mut pull) = (DMatrix::zeros(self.size, self.size), vec![0.0; self.size]);
        for (view, inverse) in self.views.iter().zip(inverses) {
            add_block(&mut information, &view.indices, &(inverse * view.weight));
            let own = inverse * (&view.mean - mean.select_rows(&view.indices));
            view.indices.iter().zip(&own).for_each(|(&index, value)| pull[index] += view.weight * value);
        }
        let mut solution: Vec<f64> = open.iter().map(|&index| pull[index]).collect();
        Cholesky::new(block(&information, &open, &open)).ok()?.solve(&mut solution);
        open.iter().zip(solution).for_each(|(&index, value)| mean[index] = value);
        Some(mean)
    }
}

/// Gives some variables the covariance `target`, and keeps the law of the others given them.
fn scale(
    precision: &mut DMatrix<f64>,
    covariance: &mut DMatrix<f64>,
    indices: &[usize],
    target: &DMatrix<f64>,
) -> Option<()> {
    let current = block(covariance, indices, indices);
    let current_inverse = inverse(&current)?;
    add_block(precision, indices, &(inverse(target)? - &current_inverse));
    let gain = product(view(&covariance.select_columns(indices)), view(&current_inverse));
    let moved = product(view(&gain), view(&(target - current)));
    faer::linalg::matmul::matmul(
        view_mut(covariance),
        faer::Accum::Add,
        view(&moved),
        view(&gain).transpose(),
        1.0,
        faer::Par::Seq,
    );
    Some(())
}

pub(super) fn inverse(matrix: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    Some(Cholesky::new(matrix.clone()).ok()?.inverse())
}

/// ABA.
fn sandwich(outer: &DMatrix<f64>, inner: &DMatrix<f64>) -> DMatrix<f64> {
    product(view(&product(view(outer), view(inner))), view(outer))
}

fn add_block(matrix: &mut DMatrix<f64>, indices: &[usize], block: &DMatrix<f64>) {
    for (j, &column) in indices.iter().enumerate() {
        indices.iter().enumerate().for_each(|(i, &row)| matrix[(row, column)] += block[(i, j)]);
    }
}

fn flatten(matrix: DMatrix<f64>) -> DVector<f64> {
    DVector::from_vec(matrix.data.into())
}

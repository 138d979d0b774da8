//! The rates and limits of the random and shuffle scans: fixed points of a linear map on second
//! moments, averaged over the choices. The p²×p² matrix of that map is never formed.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::{factor, solve};
use nalgebra::{DMatrix, DVector};

use super::update::{Limit, System};
use super::{Rate, Result, Update, krylov};
use crate::numeric::Watch;
use crate::numeric::dense::{mirror_lower, parallelism, view_mut};

/// The most updates whose shuffles are averaged over exactly.
pub(super) const SHUFFLE_LIMIT: usize = 12;

/// The rate of a random scan in which the system has some of `picks` updates.
pub(super) fn random_rate(system: &System, picks: usize, watch: &Watch) -> Result<Rate> {
    let map = |packed: &DVector<f64>| -drift(system, packed);
    let (value, settled) = krylov::leading_eigenvalue(&map, identity(system.size()), watch)?;
    let picks = picks as f64;
    Ok(Rate { value: (0.5 * picks * (value / picks).max(-1.0).ln_1p()).exp(), settled })
}

/// About the mean, each update adds its noise and the square of its own residual there.
pub(super) fn random_limit(system: &System, watch: &Watch) -> Result<Option<Limit>> {
    let Some(mean) = balance(system) else { return Ok(None) };
    let mut added = DMatrix::zeros(system.size(), system.size());
    for update in &system.updates {
        let pull = if system.takes_turns() { update.residual(&mean) } else { 0.0 };
        added[(update.slot, update.slot)] += update.noise + pull * pull;
    }
    let added = pack(&added);
    let solution = krylov::solve(&|packed| drift(system, packed), &added, watch)?;
    Ok(solution.map(|packed| Limit { mean, covariance: unpack(&packed, system.size()) }))
}

/// What the updates take from Σ, summed: WΣ + ΣWᵀ − Σ (wᵀΣw) eeᵀ.
fn drift(system: &System, packed: &DVector<f64>) -> DVector<f64> {
    let size = system.size();
    let covariance = unpack(packed, size);
    let (mut taken, mut column) = (DMatrix::zeros(size, size), DVector::zeros(size));
    for update in &system.updates {
        column.copy_from(&covariance.column(update.slot));
        update.terms.iter().for_each(|&(slot, coef)| column.axpy(-coef, &covariance.column(slot), 1.0));
        column[update.slot] -= 0.5 * (column[update.slot] - update.pull(column.as_slice()));
        taken.column_mut(update.slot).axpy(1.0, &column, 1.0);
    }
    DVector::from_iterator(packed.len(), lower(size).map(|(i, j)| taken[(i, j)] + taken[(j, i)]))
}

/// The state at which each slot's residuals add up to 0: the mean of a random scan.
fn balance(system: &System) -> Option<Vec<f64>> {
    let size = system.size();
    let (mut matrix, intercepts) = system.equations();
    let mut mean = DMatrix::from_vec(size, 1, intercepts);
    let threads = parallelism((size as f64).powi(3));
    let (mut forward, mut backward) = (vec![0_usize; size], vec![0; size]);
    let scratch = factor::lu_in_place_scratch::<usize, f64>(size, size, threads, Default::default());
    let mut memory = MemBuffer::new(scratch.or(solve::solve_in_place_scratch::<usize, f64>(size, 1, threads)));
    let (mut lu, stack) = (view_mut(&mut matrix), MemStack::new(&mut memory));
    let (_, rows) = factor::lu_in_place(lu.as_mut(), &mut forward, &mut backward, threads, stack, Default::default());
    solve::solve_in_place(lu.as_ref(), lu.as_ref(), rows, view_mut(&mut mean), threads, stack);
    mean.iter().all(|x| x.is_finite()).then(|| mean.data.into())
}

pub(super) fn shuffle_rate(system: &System, watch: &Watch) -> Result<Rate> {
    let map = |packed: &DVector<f64>| pack(&shuffled(&system.updates, unpack(packed, system.size()), 0.0));
    let (value, settled) = krylov::leading_eigenvalue(&map, identity(system.size()), watch)?;
    Ok(Rate { value: value.max(0.0).sqrt(), settled })
}

/// One more slot, always 1, makes the updates linear, and its column of the second moments is the mean.
pub(super) fn shuffle_limit(system: &System, watch: &Watch) -> Result<Option<Limit>> {
    let one = system.size();
    let centre = balance(system).unwrap_or_else(|| vec![0.0; one]);
    let about_centre = |update: &Update| {
        let terms = update.terms.iter().copied().chain([(one, -update.residual(&centre))]).collect();
        Update { intercept: 0.0, terms, ..*update }
    };
    let updates: Vec<Update> = system.updates.iter().map(about_centre).collect();
    // The corner, which is 1, is no unknown. It comes last in the packing.
    let sweep = |unknowns: &DVector<f64>, corner: f64| {
        pack(&shuffled(&updates, unpack(&unknowns.push(corner), one + 1), corner)).remove_row(unknowns.len())
    };
    let added = sweep(&DVector::zeros(one * (one + 3) / 2), 1.0);
    let solution = krylov::solve(&|unknowns| unknowns - sweep(unknowns, 0.0), &added, watch)?;
    Ok(solution.map(|unknowns| {
        let moments = unpack(&unknowns.push(1.0), one + 1);
        let shift = moments.view((0, one), (one, 1));
        let mean = centre.iter().zip(&shift).map(|(centre, shift)| centre + shift).collect();
        Limit { mean, covariance: moments.view((0, 0), (one, one)) - shift * shift.transpose() }
    }))
}

/// The second moments after a sweep, averaged over all orders. The average over a set of updates is
/// that over which of them comes last, so 2ᵐ sets stand for the m! orders.
fn shuffled(updates: &[Update], start: DMatrix<f64>, noise: f64) -> DMatrix<f64> {
    let mut step = start.clone();
    let mut after = vec![start];
    for set in 1_usize..1 << updates.len() {
        let mut sum = DMatrix::zeros(step.nrows(), step.ncols());
        for (last, update) in updates.iter().enumerate().filter(|(last, _)| set >> last & 1 == 1) {
            step.copy_from(&after[set ^ (1 << last)]);
            update.push(&mut step, noise * update.noise);
            sum += &step;
        }
        after.push(sum / f64::from(set.count_ones()));
    }
    after.pop().unwrap_or(step)
}

/// The cells of a lower triangle, column by column.
fn lower(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |column| (column..size).map(move |row| (row, column)))
}

fn pack(matrix: &DMatrix<f64>) -> DVector<f64> {
    lower(matrix.nrows()).map(|cell| matrix[cell]).collect::<Vec<_>>().into()
}

fn unpack(packed: &DVector<f64>, size: usize) -> DMatrix<f64> {
    let mut matrix = DMatrix::zeros(size, size);
    lower(size).zip(packed).for_each(|(cell, &value)| matrix[cell] = value);
    mirror_lower(&mut matrix);
    matrix
}

fn identity(size: usize) -> DVector<f64> {
    pack(&DMatrix::identity(size, size))
}

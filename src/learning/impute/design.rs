//! The completed data as a matrix of predictors, with cross-products that follow its changes.

use faer::MatRef;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Par};
use fearless_simd::{Level, dispatch};
use nalgebra::DMatrix;

use super::plan::{Member, Plan};
use crate::numeric::dense;

/// Rows are padded to a multiple of this, so that loops over them fill whole vectors.
const LANES: usize = 8;
/// Rows are gathered this many at a time, to stay in cache.
const BATCH: usize = 128;

/// Standardised numbers and indicators of classes, row after row. A gap starts as 0.
#[derive(Clone)]
pub(super) struct Design {
    cells: Vec<f64>,
    stride: usize,
    /// XᵀX.
    gram: DMatrix<f64>,
}

/// A dot product whose order of sums is the same on every CPU.
#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

#[inline(always)]
fn add_multiple(sum: &mut [f64], weight: f64, row: &[f64]) {
    for (sum, row) in sum.as_chunks_mut::<LANES>().0.iter_mut().zip(row.as_chunks::<LANES>().0) {
        (0..LANES).for_each(|lane| sum[lane] += weight * row[lane]);
    }
}

/// Adds `sign`·XᵀX to the lower triangle of `gram`, for the first columns of these rows.
fn add_products(gram: &mut DMatrix<f64>, sign: f64, rows: &[f64], stride: usize) {
    let x = MatRef::from_column_major_slice(rows, stride, rows.len() / stride).subrows(0, gram.nrows());
    let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(dense::view_mut(gram), lower, Accum::Add, x, whole, x.transpose(), whole, sign, Par::Seq);
}

impl Design {
    pub fn new(plan: &Plan) -> Self {
        let stride = plan.width.next_multiple_of(LANES);
        let mut cells = vec![0.0; plan.rows * stride];
        for (index, row) in cells.chunks_exact_mut(stride).enumerate() {
            row[0] = 1.0;
            let values = plan.members.iter().map(|member| (member, member.column.values[index]));
            values.filter(|(_, value)| !value.is_nan()).for_each(|(member, value)| member.encode(value, row));
        }
        let mut gram = DMatrix::zeros(stride, stride);
        add_products(&mut gram, 1.0, &cells, stride);
        dense::mirror_lower(&mut gram);
        Self { cells, stride, gram }
    }

    pub fn row(&self, index: usize) -> &[f64] {
        &self.cells[index * self.stride..][..self.stride]
    }

    /// The lower triangle of XᵀX for the first `width` columns, without some rows.
    pub fn gram_without(&self, rows: &[usize], width: usize) -> DMatrix<f64> {
        let mut gram = self.gram.view((0, 0), (width, width)).into_owned();
        let mut batch = Vec::with_capacity(BATCH * self.stride);
        for rows in rows.chunks(BATCH) {
            batch.clear();
            rows.iter().for_each(|&row| batch.extend_from_slice(self.row(row)));
            add_products(&mut gram, -1.0, &batch, self.stride);
        }
        gram
    }

    /// Σ coef·x at some rows, for coefficients on the `kept` columns.
    pub fn predict(&self, rows: &[usize], kept: &[usize], coefs: &[f64]) -> Vec<f64> {
        let weights = self.spread(kept, coefs);
        let mut means = vec![0.0; rows.len()];
        dispatch!(Level::new(), _ => for (mean, &row) in means.iter_mut().zip(rows) {
            *mean = dot(self.row(row), &weights);
        });
        means
    }

    fn spread(&self, kept: &[usize], coefs: &[f64]) -> Vec<f64> {
        let mut weights = vec![0.0; self.stride];
        kept.iter().zip(coefs).for_each(|(&column, &coef)| weights[column] = coef);
        weights
    }

    /// Puts new values in a member's gaps.
    pub fn store(&mut self, member: &Member, values: &[f64]) {
        let mut encoded = vec![0.0; self.stride];
        for column in member.span.clone() {
            self.replace(column, &member.holes, |place, _| {
                member.encode(values[place], &mut encoded);
                encoded[column]
            });
        }
    }

    /// Sets a column, at some rows, to Σ coef·x plus what `values` holds; `values` gets the result.
    pub fn redraw(&mut self, column: usize, rows: &[usize], kept: &[usize], coefs: &[f64], values: &mut [f64]) {
        let weights = self.spread(kept, coefs);
        self.replace(
            column,
            rows,
            #[inline(always)]
            |place, row| {
                values[place] += dot(row, &weights);
                values[place]
            },
        );
    }

    /// Replaces one cell in each of these rows, and keeps XᵀX in step.
    fn replace(&mut self, column: usize, rows: &[usize], mut new: impl FnMut(usize, &[f64]) -> f64) {
        let (stride, mut change, mut squares) = (self.stride, vec![0.0; self.stride], 0.0);
        // Reading a row as a vector just after writing one of its cells would stall the processor.
        dispatch!(Level::new(), _ => for (place, &index) in rows.iter().enumerate() {
            let row = &mut self.cells[index * stride..][..stride];
            let value = new(place, row);
            let step = value - row[column];
            add_multiple(&mut change, step, row);
            squares += step * step;
            row[column] = value;
        });
        for (other, change) in change.into_iter().enumerate() {
            self.gram[(other, column)] += change;
            self.gram[(column, other)] += change;
        }
        self.gram[(column, column)] += squares;
    }
}

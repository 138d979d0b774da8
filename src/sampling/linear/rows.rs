//! The inner loop of a linear chain: x ← intercept + Σ coef·x + sd·z, laid out for speed.
//!
//! Each row holds its first `W` terms in place, padded with zeros, so that most updates run without a
//! branch that depends on the row. A state holds `L` chains side by side, which share the loads of the
//! coefficients.

use std::hint::black_box;

use crate::dependency::Schedule;

/// A variable's place in a state.
pub trait Place: Copy + Send + Sync + 'static {
    /// The place of a variable.
    fn of(variable: usize) -> Self;

    /// The variable at this place.
    fn index(self) -> usize;

    /// The length of a state that holds this many variables, and then at least one 0.
    fn state_len(variables: usize) -> usize;
}

/// For up to 65,535 variables. The state spans every `u16`, so no place needs a bounds check; the pages
/// beyond the variables are never touched.
impl Place for u16 {
    fn of(variable: usize) -> Self {
        variable as Self
    }

    #[inline(always)]
    fn index(self) -> usize {
        self.into()
    }

    #[inline(always)]
    fn state_len(_: usize) -> usize {
        1 << 16
    }
}

impl Place for u32 {
    fn of(variable: usize) -> Self {
        variable as Self
    }

    #[inline(always)]
    fn index(self) -> usize {
        self as usize
    }

    #[inline(always)]
    fn state_len(variables: usize) -> usize {
        variables + 1
    }
}

/// Some terms: the places of their variables in the state, and their coefficients.
#[derive(Clone, Copy)]
#[repr(C)]
struct Terms<P, const N: usize> {
    coefs: [f64; N],
    places: [P; N],
}

/// With 16-bit places, 4 terms fill one cache line and 10 fill two.
#[repr(C, align(64))]
struct Row<P, const W: usize> {
    first: Terms<P, W>,
    intercept: f64,
    sd: f64,
    /// Where its further terms start in [`Rows::further`], and how many pairs they make.
    further: u32,
    pairs: P,
    place: P,
}

/// A schedule's updates, over a state that is indexed by variable.
pub struct Rows<P, const W: usize> {
    rows: Vec<Row<P, W>>,
    further: Vec<Terms<P, 2>>,
    variables: usize,
}

impl<P: Place, const W: usize> Rows<P, W> {
    /// Lays out the updates for a model with this many variables.
    pub fn new(schedule: &Schedule, variables: usize) -> Self {
        let mut further = Vec::new();
        let rows = schedule.updates.iter().map(|update| {
            let (first, rest) = update.terms.split_at(W.min(update.terms.len()));
            let start = further.len() as u32;
            further.extend(rest.chunks(2).map(|pair| Terms::padded(pair, &schedule.free, variables)));
            Row {
                first: Terms::padded(first, &schedule.free, variables),
                intercept: update.intercept,
                sd: update.noise.sqrt(),
                place: P::of(schedule.free[update.slot]),
                further: start,
                pairs: P::of(rest.len().div_ceil(2)),
            }
        });
        Self { rows: rows.collect(), further, variables }
    }

    /// The number of updates.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Makes consecutive updates from the `first`, one for each entry of `normals`.
    #[inline(always)]
    pub fn update_in_order<const L: usize>(&self, first: usize, normals: &[[f64; L]], state: &mut [[f64; L]]) {
        let (further, state) = (&self.further[..], &mut state[..P::state_len(self.variables)]);
        for (row, &z) in self.rows[first..].iter().zip(normals) {
            row.update(further, z, state);
        }
    }

    /// Makes the picked updates, one for each of `normals`.
    #[inline(always)]
    pub fn update_picked(&self, picks: &[u32], normals: &[f64], state: &mut [f64]) {
        let (rows, further) = (&self.rows[..], &self.further[..]);
        let state = state[..P::state_len(self.variables)].as_chunks_mut().0;
        for (at, (&pick, &z)) in picks.iter().zip(normals).enumerate() {
            // Reading both ends of a later row brings it into the nearest cache in time.
            if let Some(later) = picks.get(at + 6).map(|&pick| &rows[pick as usize]) {
                black_box(later.first.coefs[0].to_bits() as u32 ^ later.further);
            }
            rows[pick as usize].update(further, [z], state);
        }
    }
}

impl<P: Place, const W: usize> Row<P, W> {
    #[inline(always)]
    fn update<const L: usize>(&self, further: &[Terms<P, 2>], z: [f64; L], state: &mut [[f64; L]]) {
        // Adding to −0 changes nothing, so the compiler drops that addition.
        let mut sums = [z, [-0.0; L]];
        for sum in &mut sums[0] {
            *sum = self.intercept + self.sd * *sum;
        }
        self.first.add_to(&mut sums, state);
        let (start, pairs) = (self.further as usize, self.pairs.index());
        if pairs > 0 {
            for terms in &further[start..start + pairs] {
                terms.add_to(&mut sums, state);
            }
        }
        for (lane, value) in state[self.place.index()].iter_mut().enumerate() {
            *value = sums[0][lane] + sums[1][lane];
        }
    }
}

impl<P: Place, const N: usize> Terms<P, N> {
    /// Padding reads `zero`, a place that is never written, and so waits for no earlier update.
    fn padded(terms: &[(usize, f64)], variable_of: &[usize], zero: usize) -> Self {
        let mut padded = Self { coefs: [0.0; N], places: [P::of(zero); N] };
        for (k, &(slot, coef)) in terms.iter().enumerate() {
            (padded.places[k], padded.coefs[k]) = (P::of(variable_of[slot]), coef);
        }
        padded
    }

    /// Terms go to two sums by turns, which halves the chain of additions.
    #[inline(always)]
    fn add_to<const L: usize>(&self, sums: &mut [[f64; L]; 2], state: &[[f64; L]]) {
        for k in 0..N {
            let values = state[self.places[k].index()];
            for (lane, sum) in sums[k % 2].iter_mut().enumerate() {
                *sum += self.coefs[k] * values[lane];
            }
        }
    }
}

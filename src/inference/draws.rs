//! Independent draws from a Gaussian, in blocks that can be made in any order.

use std::sync::Arc;

use crate::gaussian::Factor;
use crate::model::VarId;
use crate::numeric::random::Normals;

/// A block of about this many numbers stays in the cache while it is made and written.
const BLOCK_CELLS: usize = 20_000;

/// A sample that is never held whole. A longer one with the same seed starts with the same rows.
#[derive(Clone, Debug)]
pub struct Draws {
    /// The distribution.
    pub factor: Arc<Factor>,
    /// The number of draws.
    pub rows: usize,
    /// The seed; each block has a stream of its own.
    pub seed: u64,
}

/// Some consecutive draws.
pub struct Block<'a> {
    /// How many.
    pub rows: usize,
    factor: &'a Factor,
    height: usize,
    cells: Vec<f64>,
}

impl Draws {
    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.rows.div_ceil(self.height())
    }

    /// Makes one block.
    pub fn block(&self, index: usize) -> Block<'_> {
        let height = self.height();
        let mut cells = vec![0.0; height * self.factor.width()];
        Normals::new(self.seed, index as u64).fill(&mut cells);
        self.factor.colour(&mut cells, height);
        Block { rows: height.min(self.rows - index * height), factor: &self.factor, height, cells }
    }

    fn height(&self) -> usize {
        (BLOCK_CELLS / self.factor.width().max(1)).clamp(1, 1024)
    }
}

impl Block<'_> {
    /// One variable's draws.
    pub fn column(&self, variable: VarId) -> &[f64] {
        &self.cells[self.factor.column(variable) * self.height..][..self.rows]
    }
}

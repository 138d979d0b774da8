//! Maximum likelihood for a Gaussian when cells are missing at random.
//!
//! A row is held as z = (1, x − centre), so that sums of zzᵀ carry the count, the means and the products at once.

mod em;
mod information;
mod network;
mod patterns;
mod saturated;

pub(super) use network::fit_network;
pub(super) use patterns::Patterns;
pub use saturated::em_moments;
pub(super) use saturated::saturated;

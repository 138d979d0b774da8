//! What a law says about one row.

use std::f64::consts::TAU;

use crate::model::{Law, VarId};

/// The log of the density or probability of `value`, given each parent's. NaN outside the law's domain.
pub fn log_density(law: &Law, value: f64, parent: &impl Fn(VarId) -> f64) -> f64 {
    match leaf(law, parent) {
        Some(Law::Logistic(log_odds)) => {
            let against = log_odds.eval(parent) * (1.0 - 2.0 * value);
            -against.max(0.0) - (-against.abs()).exp().ln_1p()
        }
        Some(Law::Probs(probs)) => probs[value as usize].ln(),
        Some(Law::Logits(logits)) => {
            let logits: Vec<f64> = logits.iter().map(|logit| logit.eval(parent)).collect();
            let top = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            logits[value as usize] - top - logits.iter().map(|logit| (logit - top).exp()).sum::<f64>().ln()
        }
        Some(other) => normal(other, parent)
            .map_or(f64::NAN, |(mean, noise)| -0.5 * ((TAU * noise).ln() + (value - mean).powi(2) / noise)),
        None => f64::NAN,
    }
}

/// The conditional mean and variance, if the law is normal at these parents.
pub fn normal(law: &Law, parent: &impl Fn(VarId) -> f64) -> Option<(f64, f64)> {
    match leaf(law, parent)? {
        Law::Linear(linear) => {
            Some((linear.terms.iter().fold(linear.intercept, |sum, &(id, coef)| sum + coef * parent(id)), linear.noise))
        }
        Law::Normal { mean, noise } => Some((mean.eval(parent), *noise)),
        _ => None,
    }
}

fn leaf<'a>(mut law: &'a Law, parent: &impl Fn(VarId) -> f64) -> Option<&'a Law> {
    while let Law::Branch { condition, then, otherwise } = law {
        let holds = Some(condition.eval(parent)).filter(|holds| !holds.is_nan())?;
        law = if holds == 0.0 { otherwise } else { then };
    }
    Some(law)
}

//! Single numbers about a model: a mean, a covariance, a correlation or a probability.

use super::ancestral::Numbering;
use super::{Question, Solver, event};
use crate::error::{Error, Result};
use crate::model::{Expr, VarId};
use crate::numeric::Watch;

/// A number, with its Monte Carlo standard error if it was sampled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The number.
    pub value: f64,
    /// Its standard error; none if it is exact.
    pub mcse: Option<f64>,
}

impl Estimate {
    /// A number that was not sampled.
    pub fn exact(value: f64) -> Self {
        Self { value, mcse: None }
    }
}

impl Solver {
    /// A variable's mean.
    pub fn mean(&self, variable: VarId, question: Question, watch: &Watch) -> Result<Estimate> {
        if let Some(joint) = self.numeric_joint(&[variable], question, watch)? {
            return Ok(Estimate::exact(joint.mean(0)));
        }
        Err(self.factor(watch).expect_err("the model is not linear"))
    }

    /// The covariance of two variables, or the variance of one.
    pub fn covariance(&self, a: VarId, b: VarId, question: Question, watch: &Watch) -> Result<Estimate> {
        if let Some(joint) = self.numeric_joint(&[a, b], question, watch)? {
            return Ok(Estimate::exact(joint.covariance(&[0, 1], watch)?[(0, 1)]));
        }
        Err(self.factor(watch).expect_err("the model is not linear"))
    }

    /// The correlation of two variables, neither of which may be constant.
    pub fn correlation(&self, a: VarId, b: VarId, question: Question, watch: &Watch) -> Result<Estimate> {
        let standardise = |covariance: f64, variances: [f64; 2]| match variances.iter().position(|&v| v == 0.0) {
            None => Ok((covariance / variances[0].sqrt() / variances[1].sqrt()).clamp(-1.0, 1.0)),
            Some(which) => {
                let message =
                    format!("`{}` is constant here, so it has no correlation", self.model().name([a, b][which]));
                Err(Error::new("gbn::inference::constant", message).help("its `cov` with any variable is 0"))
            }
        };
        if let Some(joint) = self.numeric_joint(&[a, b], question, watch)? {
            let matrix = joint.covariance(&[0, 1], watch)?;
            return standardise(matrix[(0, 1)], [matrix[(0, 0)], matrix[(1, 1)]]).map(Estimate::exact);
        }
        Err(self.factor(watch).expect_err("the model is not linear"))
    }

    /// The probability that `event` is not 0.
    pub fn probability(&self, event: &Expr, question: Question, watch: &Watch) -> Result<Estimate> {
        let mut met = Numbering::default();
        event.visit_variables(&mut |variable| _ = met.number(variable));
        if let Some(joint) = self.joint(&met.variables, question, watch)? {
            return event::probability(
                joint,
                &event.renumber(&|variable| met.numbers[&variable]),
                question.seed,
                watch,
            );
        }
        Err(self.factor(watch).expect_err("the model is not linear"))
    }

    /// Fails on a category, which has no mean or variance.
    pub fn require_numeric(&self, variable: VarId) -> Result<()> {
        let name = self.model().name(variable);
        match self.model().domain(variable).levels().first() {
            None => Ok(()),
            Some(level) => Err(Error::new("gbn::inference::category", format!("`{name}` is a category, not a number"))
                .help(format!("ask for the probability of a level, as in `prob({name} == \"{level}\")`"))),
        }
    }

    fn numeric_joint(
        &self,
        variables: &[VarId],
        question: Question,
        watch: &Watch,
    ) -> Result<Option<crate::gaussian::Factor>> {
        variables.iter().try_for_each(|&variable| self.require_numeric(variable))?;
        self.joint(variables, question, watch)
    }
}

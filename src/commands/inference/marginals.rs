//! The table of marginals and its figure, for every command that gives one.

use crate::commands::sampling::tables::{levels_table, marginals_table};
use crate::commands::{Call, Opt, Takes};
use crate::error::{Error, Result};
use crate::gaussian::Factor;
use crate::model::{Model, Name, VarId};
use crate::numeric::distributions::normal_quantile;
use crate::output::number::significant;
use crate::report::figure::{Bars, Interval, Intervals, Plot};
use crate::report::{Figure, Report, Table};
use crate::sampling::{Marginal, Summary};

/// The option that sets the width of the intervals.
pub const LEVEL: Opt = Opt::new("level", Takes::Fraction, "the probability between `lower` and `upper`").or("0.95");

/// Up to this many variables get a density each.
const DENSITIES: usize = 12;

/// The variables that the call names, or else all but those in `fixed`.
pub(super) fn chosen(call: &Call, fixed: impl Iterator<Item = (VarId, f64)>) -> Result<Vec<VarId>> {
    if !call.variables().is_empty() {
        return Ok(call.variables().to_vec());
    }
    let model = call.model()?;
    model.require_numbers()?;
    let mut is_free = vec![true; model.len()];
    fixed.for_each(|(variable, _)| is_free[variable] = false);
    Ok((0..model.len()).filter(|&variable| is_free[variable]).collect())
}

/// The normal marginals of some variables.
pub(super) struct Normals {
    names: Vec<Name>,
    means: Vec<f64>,
    sds: Vec<f64>,
    level: f64,
}

impl Normals {
    /// The marginals of `variables`, which `factor` holds at `places`.
    pub fn new(call: &Call, variables: &[VarId], factor: &Factor, places: &[VarId]) -> Result<Self> {
        let variances = factor.variances(call.watch())?;
        Ok(Self {
            names: call.model()?.names(variables.iter().copied()),
            means: places.iter().map(|&place| factor.mean(place)).collect(),
            sds: places.iter().map(|&place| variances[place].sqrt()).collect(),
            level: call.get("level"),
        })
    }

    fn intervals(&self) -> impl Iterator<Item = Interval> + '_ {
        let z = -normal_quantile((1.0 - self.level) / 2.0);
        let interval =
            move |(&centre, sd): (&f64, &f64)| Interval { centre, lower: centre - z * sd, upper: centre + z * sd };
        self.means.iter().zip(&self.sds).map(interval)
    }

    /// The table. A non-linear model's has an `mcse` column whether or not it needed sampling.
    pub fn table(&self, model: &Model) -> Table {
        let table = Table::new("marginals")
            .caption(format!("lower and upper enclose {} of the probability", percent(self.level)))
            .text("variable", self.names.iter().cloned())
            .numbers("mean", self.means.iter().copied())
            .numbers("sd", self.sds.iter().copied())
            .numbers("lower", self.intervals().map(|interval| interval.lower))
            .numbers("upper", self.intervals().map(|interval| interval.upper));
        if model.is_linear() { table } else { table.numbers("mcse", vec![0.0; self.names.len()]) }
    }

    /// Densities for a few variables and intervals for many, beside an earlier state if there is one.
    pub fn figure(&self, title: &str, before: Option<&Self>, labels: [&str; 2]) -> Figure {
        let pair = |normals: &Self, k: usize| (normals.means[k], normals.sds[k]);
        if self.names.len() <= DENSITIES && !self.sds.contains(&0.0) {
            let density = |(k, name): (usize, &Name)| {
                let mut plot = Plot::normal(name.as_str(), before.map(|before| pair(before, k)), pair(self, k));
                for series in &mut plot.series {
                    match series.name.as_str() {
                        "prior" => series.name = labels[0].into(),
                        "posterior" => series.name = labels[1].into(),
                        _ => {}
                    }
                }
                plot
            };
            return Figure::new(title, self.names.iter().enumerate().map(density).collect::<Vec<_>>());
        }
        let rows = Intervals::new(axis(self.level), self.names.iter().map(Name::as_str));
        let rows = before.iter().fold(rows, |rows, before| rows.series(labels[0], before.intervals()));
        Figure::new(title, rows.series(if before.is_some() { labels[1] } else { "" }, self.intervals()))
    }
}

/// A report of sampled marginals, with the figure if it is wanted.
pub(super) fn sampled_report(call: &Call, title: &str, summary: &Summary) -> Result<Report> {
    let model = call.model()?;
    let level = call.get("level");
    let mut report = Report::new(format!("{title}, by sampling"));
    let tables = [marginals_table(model.variables(), summary, Some(level)), levels_table(model.variables(), summary)];
    report.tables.extend(tables.into_iter().filter(|table| table.rows() > 0));
    Ok(report.figure(call.wants_figure().then(|| sampled_figure(model, title, summary, level))))
}

fn sampled_figure(model: &Model, title: &str, summary: &Summary, level: f64) -> Figure {
    if summary.marginals.is_empty() {
        let bar = |&(variable, level, ref found): &(VarId, usize, Marginal)| {
            (super::notes::setting(model, variable, level as f64), found.mean)
        };
        return Figure::new(title, Bars::new("probability", summary.levels.iter().map(bar)));
    }
    let names = summary.marginals.iter().map(|(variable, _)| model.name(*variable).as_str());
    let intervals = summary.marginals.iter().map(|(_, found)| Interval {
        centre: found.mean,
        lower: found.lower,
        upper: found.upper,
    });
    Figure::new(title, Intervals::new(axis(level), names).series("", intervals))
}

/// The error for a matrix over more sampled variables than a summary keeps.
pub(super) fn too_many_sampled() -> Error {
    Error::new("gbn::limit::sampled_joint", "a sampled joint holds from 1 to 200 numeric variables")
        .help("name the variables, as in `joint A, B`; categories have no covariance")
}

fn percent(level: f64) -> String {
    format!("{}%", significant(100.0 * level))
}

fn axis(level: f64) -> String {
    format!("mean and {} interval", percent(level))
}

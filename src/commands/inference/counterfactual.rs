//! `counterfactual`: what would have been, in the case that was observed.

use super::marginals::{LEVEL, Normals, chosen};
use super::notes::{circumstances, fitted, ids};
use crate::commands::{Call, Command, Keyword, Subject};
use crate::error::{Error, Result};
use crate::inference::{Question, orientation};
use crate::model::VarId;
use crate::report::Report;

pub const COMMAND: Command = Command {
    name: "counterfactual",
    subject: Subject::VARIABLES,
    clauses: &[Keyword::Given, Keyword::Do],
    options: &[LEVEL],
    summary: "what would have been under `do`, for the case observed in `given`",
    details: "The evidence tells about the noises of this one case. The model is then run again with the same noises and \
              the values under `do`, so a variable may be both observed and set. Without a list it covers every variable \
              that is not under `do`. It needs a GBN. A linear one is exact; in any other, each normal variable keeps its \
              noise in standard deviations, and no discrete variable may lie between `do` and the answer.",
    results: "as `query`: `marginals(variable, mean, sd, lower, upper)`",
    example: "Dose ~ mean 2 var 1\nPain <- 8 - 2*Dose ~ var 1\ncounterfactual Pain given Dose=1, Pain=7 do Dose=3",
    random: true,
    figure: true,
    run,
    ..Command::BASE
};

fn run(call: &mut Call) -> Result<Report> {
    let (solver, model) = (call.solver()?, call.model()?);
    solver.require_causal("counterfactual")?;
    if call.interventions().is_empty() {
        return Err(Error::new("gbn::inference::no_intervention", "`counterfactual` needs `do`")
            .help("say what would have been different, as in `counterfactual given Y=3 do X=0`"));
    }
    let variables = chosen(call, call.interventions().iter().copied())?;
    let causes: Vec<VarId> = ids(call.interventions()).collect();
    let title = format!("What would have been{}", circumstances(call)?);
    let report = exact(call, &title, &variables)?;
    Ok(report.notes(fitted(model)).warnings(orientation::warning(model, &causes, &variables)))
}

fn exact(call: &Call, title: &str, variables: &[VarId]) -> Result<Report> {
    let (solver, watch) = (call.solver()?, call.watch());
    let actual = solver.posterior(Question { given: call.given(), ..Question::default() }, watch)?;
    let imagined = solver.factor(watch)?.counterfactual(&actual, call.interventions()).finite()?;
    let normals = Normals::new(call, variables, &imagined, variables)?;
    let before = call.wants_figure().then(|| Normals::new(call, variables, &actual, variables)).transpose()?;
    let figure = before.map(|before| normals.figure(title, Some(&before), ["actual", "counterfactual"]));
    Ok(Report::new(format!("{title}, exact")).table(normals.table(solver.model())).figure(figure))
}

//! `unoriented A -> B`

use super::edits;
use crate::commands::{Call, Command, Effect, Subject};
use crate::error::Result;
use crate::report::Report;

pub const COMMAND: Command = Command {
    name: "unoriented",
    subject: Subject::Arc,
    summary: "marks an arc whose direction is not known",
    details: "`learn gbn` sets the mark and `save` keeps it. `effect`, `do` and `counterfactual` warn when their \
              answer rests on such an arc.",
    example: "X ~ var 1\nY <- 2*X ~ var 1\nunoriented X -> Y\nshow",
    effect: Effect::Edits,
    run,
    ..Command::BASE
};

fn run(call: &mut Call) -> Result<Report> {
    let (model, (from, to)) = (call.model()?, call.arc());
    if !model.has_arc(from, to) {
        return Err(edits::no_such_arc(model, from, to, model.parents(to)).at(call.subject_span()));
    }
    call.edit(model.with_unoriented(from, to));
    Ok(Report::default())
}

//! `help [topic]`

use crate::commands::{Call, Command, Subject, manual};
use crate::error::Result;
use crate::report::Report;

pub const COMMAND: Command = Command {
    name: "help",
    subject: Subject::Items("[TOPIC]"),
    summary: "lists the commands, or explains one",
    details: "A topic is a command, or `definitions`, `let`, `quantities`, `given` or `to`.",
    example: "help remove arc",
    run,
    ..Command::BASE
};

fn run(call: &mut Call) -> Result<Report> {
    let page = match call.items() {
        [] => manual::overview(),
        _ => {
            let written = &call.source().text[call.subject_span().range()];
            let topic = written.trim_matches('"').split_whitespace().collect::<Vec<_>>().join(" ");
            manual::page(&topic).map_err(|error| error.at(call.subject_span()))?
        }
    };
    Ok(Report { listing: Some(page), ..Report::default() })
}

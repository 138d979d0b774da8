//! The command line and the REPL.

mod command_line;
mod diff;
#[cfg(unix)]
mod repl;

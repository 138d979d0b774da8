//! Text and the program around it: syntax, formatting, the command line, the REPL and foreign formats.

mod command_line;
mod diff;
mod exchange;
mod fmt;
mod foreign_files;
mod fuzz;
#[cfg(unix)]
mod repl;
mod syntax;

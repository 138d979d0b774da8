//! Parsing and formatting, and the fuzzing of every parser of text.

mod fmt;
mod fuzz;
mod parse;

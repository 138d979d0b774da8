//! Other tools' formats.

mod foreign_files;
mod round_trips;

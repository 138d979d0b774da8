//! The one table reader: text → chunks of records → blocks of typed columns.

pub mod block;
pub mod cell;
pub mod chunks;
mod decimal;
mod dialect;
pub mod layout;
mod records;
mod sample;
pub mod source;
mod summary;
pub mod workbook;

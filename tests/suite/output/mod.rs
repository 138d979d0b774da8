//! Results as text, JSON and files, errors on display, figures and the HTML report.

mod errors;
mod figures;
mod files;
mod report;
mod tables;
mod text;

//! The integration tests, in one binary so that they link once.

mod dependency;
mod front;
mod learning;
mod models;
mod output;
mod sensitivity;
mod support;

//! The integration tests, in one binary so that they link once.

mod front;
mod learning;
mod models;
mod sensitivity;
mod sensitivity;
mod dependency;
mod support;
mod output;

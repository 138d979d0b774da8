//! The integration tests, in one binary so that they link once.

mod data;
mod dependency;
mod front;
mod gaussian;
mod learning;
mod models;
mod output;
mod sensitivity;
mod support;

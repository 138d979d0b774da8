//! The integration tests, in one binary so that they link once.

mod front;
mod sensitivity;
mod learning;
mod support;
mod output;

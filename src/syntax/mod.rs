//! From text to a syntax tree, and back to text. The syntax itself is in `grammar/gbn.pest`.

pub mod ast;
mod build;
mod format;
mod highlight;
mod mistakes;
mod parse;
mod precedence;
mod quoting;
mod shortcut;
mod tokens;

pub use build::MAX_NESTING;
pub use format::{canonical, format};
pub use highlight::{Class, highlight};
pub use mistakes::SyntaxError;
pub use parse::{is_unfinished, last_statement_start, parse};
pub use quoting::{RESERVED, normal_name, quote_name, quote_text};

//! How a file is to be read, and what is to be made of its columns.

use crate::model::{Expr, Name, Variable};

/// The options of `data`. They apply in the order `derived`, `filter`, `columns`, `exclude`, `logs`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A workbook's sheet, by name or number.
    pub sheet: Option<String>,
    /// The lines above the header, if they are not to be detected.
    pub skip: Option<usize>,
    /// The separator, if it is not to be detected.
    pub separator: Option<u8>,
    /// The decimal mark, if it is not to be detected.
    pub decimal: Option<u8>,
    /// Further spellings of a missing cell.
    pub missing_words: Vec<String>,
    /// Numbers that stand for a missing cell.
    pub missing_numbers: Vec<f64>,
    /// Columns that hold categories, whatever they look like.
    pub categorical: Vec<Name>,
    /// New columns. Each may use those before it, and replaces a column of the same name.
    pub derived: Vec<(Name, Formula)>,
    /// Keeps the rows where it is neither 0 nor missing.
    pub filter: Option<Formula>,
    /// The columns to keep beside the derived ones; by default all.
    pub columns: Option<Vec<Name>>,
    /// Columns to leave out.
    pub exclude: Vec<Name>,
    /// Columns to replace by their logarithms.
    pub logs: Logs,
    /// Set when the file is a covariance matrix: the number of rows behind it.
    pub covariance_rows: Option<f64>,
}

/// An expression over columns.
#[derive(Clone, Debug)]
pub struct Formula {
    /// Its variables are indices into `inputs`.
    pub expr: Expr,
    /// The columns that it uses, with the levels that it assumes.
    pub inputs: Vec<Variable>,
}

/// The columns `x` that become `log_x`.
#[derive(Clone, Debug, Default)]
pub enum Logs {
    /// None.
    #[default]
    None,
    /// These.
    Of(Vec<Name>),
    /// Every number column that is not named like an identifier.
    All,
}

//! Recognises the totals and averages that people put below a spreadsheet's rows.

use std::ops::Range;

use super::cell::{Notation, unquoted};
use super::records::Records;

const LABELS: [&str; 9] = ["total", "totals", "grand total", "sum", "mean", "average", "median", "summe", "mittelwert"];
/// These could name a row of data, so they count only beside one of the [`LABELS`].
const FURTHER_LABELS: [&str; 13] = [
    "sd",
    "std",
    "stdev",
    "std dev",
    "standard deviation",
    "variance",
    "se",
    "min",
    "minimum",
    "max",
    "maximum",
    "n",
    "count",
];

/// How many of the last rows sum up the others.
pub fn rows(records: &Records, rows: &[Range<usize>], notation: &Notation) -> usize {
    let text = |field: usize| str::from_utf8(records.field(field)).map(unquoted).unwrap_or_default();
    let has_label = |row: &Range<usize>, labels: &[&str]| {
        labels.iter().any(|label| text(row.start).trim_end_matches(':').eq_ignore_ascii_case(label))
    };
    let is_figure = |field| notation.is_missing(&text(field)) || notation.number(&text(field)).is_some();
    let is_labelled = |row: &&Range<usize>| {
        (has_label(row, &LABELS) || has_label(row, &FURTHER_LABELS)) && (*row).clone().skip(1).all(is_figure)
    };
    let (others, last) = rows.split_at(rows.len() - rows.iter().rev().take_while(is_labelled).count());
    if let Some(first) = last.iter().position(|row| has_label(row, &LABELS)) {
        return if others.iter().any(|row| has_label(row, &LABELS)) { 0 } else { last.len() - first };
    }
    let Some((last, others)) = rows.split_last().filter(|(_, others)| others.len() >= 5) else { return 0 };
    // A row without a label is known by its numbers: two or more, each the sum of its column.
    let number = |row: &Range<usize>, column| notation.number(&text(row.clone().nth(column)?));
    let totals = (0..last.len()).filter_map(|column| Some((column, number(last, column)?)));
    let is_sum = |(column, total): (usize, f64)| {
        let sum: f64 = others.iter().filter_map(|row| number(row, column)).sum();
        let largest = others.iter().filter_map(|row| number(row, column)).fold(0.0, f64::max);
        total > largest && (sum - total).abs() <= 1e-4 * total
    };
    usize::from(text(last.start).is_empty() && totals.clone().count() >= 2 && totals.clone().all(is_sum))
}

//! Finds where a table starts in its file, and what its columns are.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::Read;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::cell::{Notation, is_text, unquoted};
use super::dialect::{self, Mark};
use super::records::{Records, whole_records};
use super::source::Source;
use super::workbook::is_workbook;
use crate::data::{DataError, Options};
use crate::model::Name;

/// The longest record that is read, in bytes.
pub const LONGEST_RECORD: usize = 64 << 20;
const SAMPLED_ROWS: usize = 100;

/// How a file holds its table.
pub struct Layout {
    pub separator: u8,
    pub notation: Notation,
    /// Every field of a record, named or not.
    pub fields: Vec<Field>,
    /// Where the first row of data starts.
    pub body: u64,
    /// The mean length of a row, in bytes.
    pub row_bytes: usize,
    /// Whether a last row of totals is to be skipped.
    pub skip_totals: bool,
    /// Whether the rows are named as the columns are.
    pub is_matrix: bool,
    /// What was skipped.
    pub notes: Vec<String>,
}

/// A column as the file has it.
pub struct Field {
    /// Empty for row names and for empty columns without a name.
    pub name: Name,
    /// Whether its first cells are categories.
    pub text: bool,
}

impl Layout {
    pub fn detect(source: &Source, options: &Options) -> Result<Self, DataError> {
        let path = source.path();
        let head = read_head(source, options.skip.unwrap_or(0))?;
        let skipped = options.skip.map_or(0, |lines| after_lines(&head, lines));
        let head = &head[skipped..];
        if memchr::memchr(0, head).is_some() {
            return Err(DataError::file(path, "is not a table in text", "save it as CSV in UTF-8, or as `.xlsx`"));
        }
        // A workbook comes with tabs, and with a point in every true number that needs a mark.
        let (separator, decimal) = match is_workbook(path) {
            true => (b'\t', options.decimal.or(head.contains(&b'.').then_some(b'.'))),
            false => (options.separator.unwrap_or_else(|| dialect::separator(head)), options.decimal),
        };
        let mut records = Records::split(&head[..whole_records(head, separator)], separator);
        records.rows.truncate(SAMPLED_ROWS);
        if records.rows.is_empty() {
            return Err(DataError::file(path, "is empty", "a table needs a row of column names, then rows of data"));
        }
        let line_of = |field: usize| source.line_at((skipped + records.starts[field] as usize) as u64);
        let (mark, certain) =
            match decimal.map_or_else(|| dialect::decimal_mark(&records, &records.rows, separator), Mark::Certain) {
                Mark::Certain(mark) => (mark, true),
                Mark::Likely(mark) => (mark, false),
                Mark::Unclear(field) => {
                    let number = cell(&records, field);
                    let mark = if number.contains(',') { "comma" } else { "point" };
                    let problem = format!("the {mark} in `{number}` may mark decimals or thousands");
                    let help = "say which mark is the decimal one: `data D = \"…\" decimal=\",\"` or `decimal=\".\"`";
                    return Err(DataError::line(path, line_of(field), problem, help));
                }
            };
        let notation = Notation {
            mark,
            certain,
            missing_words: options.missing_words.clone(),
            missing_numbers: options.missing_numbers.clone(),
        };
        let sample = Sample::new(&records, &notation);
        let header = if options.skip.is_some() { 0 } else { sample.header() };
        let names = &records.rows[header];
        if str::from_utf8(&head[records.span(names)]).is_err() {
            return Err(DataError::not_utf8(path, line_of(names.start)));
        }
        if options.skip.is_none() && sample.is_headless(header) {
            let help = "put a row of names above the data; if these are the names, give `data` the option `skip=0`";
            return Err(DataError::line(path, line_of(names.start), "the columns have no names", help));
        }
        let mut notes = source.notes.clone();
        if header > 0 {
            notes.push(format!(
                "the column names are on line {}; what stands above them was skipped",
                line_of(names.start)
            ));
        }
        let units = sample.has_units(header);
        if units {
            notes.push(format!(
                "line {} holds no numbers, and was skipped as a row of units",
                line_of(records.rows[header + 1].start)
            ));
        }
        let first = header + 1 + usize::from(units);
        let body = records.span(&records.rows[first - 1]).end;
        let end = records.span(&records.rows[records.rows.len() - 1]).end;
        let fields = sample.fields(header, first);
        let row_bytes = ((end - body) / (records.rows.len() - first).max(1)).max(1);
        let (body, is_matrix) = ((skipped + body) as u64, sample.is_matrix(header));
        Ok(Self { separator, notation, fields, body, row_bytes, skip_totals: true, is_matrix, notes })
    }
}

/// The start of the text: at least a few dozen lines after those to skip, ending in a line break.
fn read_head(source: &Source, skip: usize) -> Result<Vec<u8>, DataError> {
    let (mut text, mut head, mut more) = (source.text()?, Vec::new(), 32 << 10);
    loop {
        head.reserve(more);
        let read = (&mut text)
            .take(more as u64)
            .read_to_end(&mut head)
            .map_err(|error| DataError::io(source.path(), &error))?;
        if read < more {
            head.push(b'\n');
            return Ok(head);
        }
        let lines = memchr::memchr_iter(b'\n', &head).count().max(memchr::memchr_iter(b'\r', &head).count());
        let lines = lines.saturating_sub(skip);
        if lines >= 24 || lines >= 4 && head.len() >= 1 << 20 || head.len() >= LONGEST_RECORD {
            return Ok(head);
        }
        more = head.len();
    }
}

fn after_lines(text: &[u8], lines: usize) -> usize {
    let ends = memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"));
    ends.take(lines).last().map_or(0, |at| at + 1)
}

fn cell<'a>(records: &Records<'a>, field: usize) -> Cow<'a, str> {
    str::from_utf8(records.field(field)).map_or("\u{fffd}".into(), unquoted)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Empty,
    Missing,
    Number,
    Text,
}

/// The first records of a file, with the kind of each cell.
struct Sample<'a> {
    records: &'a Records<'a>,
    kinds: Vec<Vec<Kind>>,
    width: usize,
    /// The columns that hold mostly numbers in the later half of the sample.
    numeric: Vec<usize>,
}

impl<'a> Sample<'a> {
    fn new(records: &'a Records<'a>, notation: &Notation) -> Self {
        let kind = |field| match &*cell(records, field) {
            "" => Kind::Empty,
            text if notation.is_missing(text) => Kind::Missing,
            text if notation.number(text).is_some() => Kind::Number,
            _ => Kind::Text,
        };
        let kinds = records.rows.iter().map(|row| row.clone().map(kind).collect()).collect();
        let later = records.rows.len() / 2;
        let mut sample =
            Self { records, kinds, width: dialect::usual_width(&records.rows[later..]), numeric: Vec::new() };
        sample.numeric = (0..sample.width)
            .filter(|&k| sample.count(later, k, Kind::Number) > sample.count(later, k, Kind::Text))
            .collect();
        sample
    }

    fn kind(&self, row: usize, column: usize) -> Kind {
        self.kinds[row].get(column).copied().unwrap_or(Kind::Empty)
    }

    fn text(&self, row: usize, column: usize) -> Cow<'a, str> {
        self.records.rows[row].clone().nth(column).map_or("".into(), |field| cell(self.records, field))
    }

    fn count(&self, from: usize, column: usize, kind: Kind) -> usize {
        (from..self.kinds.len()).filter(|&row| self.kind(row, column) == kind).count()
    }

    /// Whether any of the number columns has this kind of cell in a row.
    fn has(&self, row: usize, kind: Kind) -> bool {
        self.numeric.iter().any(|&column| self.kind(row, column) == kind)
    }

    fn is_data(&self, row: usize) -> bool {
        self.kinds[row].len() >= self.width && self.has(row, Kind::Number) && !self.has(row, Kind::Text)
    }

    /// How many different names a row would give, row names counting as one.
    fn names_in(&self, row: usize) -> usize {
        let names: FxHashSet<_> =
            (0..self.kinds[row].len()).map(|k| self.text(row, k)).filter(|name| !name.is_empty()).collect();
        names.len() + usize::from(self.kind(row, 0) == Kind::Empty && self.kind(row, 1) != Kind::Empty)
    }

    /// Whether a row could be the header of a table whose rows start with their names, as R writes it.
    fn lacks_first_name(&self, row: usize) -> bool {
        self.kinds[row].len() + 1 == self.width
            && self.count(row + 1, self.width - 1, Kind::Empty) < self.kinds.len() - row - 1
    }

    /// The row above the data that names most columns; a title or an export's details name few, or hold numbers.
    fn header(&self) -> usize {
        // Details such as `N,5` may pass for data, but not if a full row of names follows them after a blank line.
        let is_names = |&row: &usize| {
            let is_text = |k: usize| self.kind(row, k) == Kind::Text;
            row + 1 < self.kinds.len()
                && self.is_data(row + 1)
                && (0..self.width).all(is_text)
                && self.paragraph(row) == row
        };
        let is_sparse = |row: usize| (0..self.width).any(|k| self.kind(row, k) == Kind::Empty);
        let start = (0..self.kinds.len()).find(is_names).filter(|&names| (0..names).all(is_sparse)).unwrap_or(0);
        let data = (start..self.kinds.len()).find(|&row| self.is_data(row));
        let above: Range<usize> = 0..data.unwrap_or(self.kinds.len());
        let used = (0..self.width).filter(|&k| self.count(0, k, Kind::Empty) < self.kinds.len()).count();
        let rank = |row: usize| {
            let names = self.names_in(row).min(used);
            let wordy = !self.has(row, Kind::Number);
            (wordy && 2 * names > used, names, wordy, data.map(|_| self.paragraph(row)), Reverse(row))
        };
        let is_title = |row: usize| {
            let filled = self.kinds[row].iter().filter(|&&kind| kind != Kind::Empty).count();
            2 * filled <= used && self.kind(row, 0) != Kind::Empty && !self.lacks_first_name(row)
        };
        let best = above.max_by_key(|&row| rank(row));
        match (best, data) {
            (Some(row), Some(data)) if is_title(row) => data,
            _ => best.unwrap_or(0),
        }
    }

    /// The first row after the last blank line above this one.
    fn paragraph(&self, row: usize) -> usize {
        let follows_blank = |&row: &usize| {
            let spans = [row - 1, row].map(|row| self.records.span(&self.records.rows[row]));
            !matches!(&self.records.text[spans[0].end - 1..spans[1].start], b"\n" | b"\r" | b"\r\n")
        };
        (1..=row).rfind(follows_blank).unwrap_or(0)
    }

    /// Names may be whole numbers, such as years, but then they differ and have no sign or decimals.
    fn is_headless(&self, header: usize) -> bool {
        let is_name = |&k: &usize| {
            self.kind(header, k) != Kind::Number || self.text(header, k).bytes().all(|byte| byte.is_ascii_digit())
        };
        self.is_data(header) && !self.numeric.iter().all(is_name)
    }

    /// Whether the row below the header has only words over the number columns, and none that occurs again.
    fn has_units(&self, header: usize) -> bool {
        let row = header + 1;
        let is_unit = |&k: &usize| match self.kind(row, k) {
            Kind::Empty => true,
            Kind::Text => {
                !self.text(row, k).trim_start_matches('-').starts_with(char::is_numeric)
                    && self.count(row + 1, k, Kind::Text) == 0
            }
            Kind::Missing | Kind::Number => false,
        };
        let is_level = |k: usize| {
            self.kind(row, k) == Kind::Text
                && (row + 1..self.kinds.len()).any(|later| self.text(later, k) == self.text(row, k))
        };
        row + 1 < self.kinds.len()
            && self.has(row, Kind::Text)
            && self.numeric.iter().all(is_unit)
            && !(0..self.width).any(is_level)
    }

    /// Whether the rows start with the names of the columns, in order.
    fn is_matrix(&self, header: usize) -> bool {
        let shift = usize::from(self.lacks_first_name(header));
        let is_named_twice =
            |k: usize| header + k < self.kinds.len() && self.text(header + k, 0) == self.text(header, k - shift);
        self.width > 2 && (1..self.width).all(is_named_twice) && self.kind(header + 1, 0) == Kind::Text
    }

    fn fields(&self, header: usize, first: usize) -> Vec<Field> {
        let shift = usize::from(self.lacks_first_name(header));
        let field = |k: usize| {
            let (numbers, words) = (self.count(first, k, Kind::Number), self.count(first, k, Kind::Text));
            let name = match k.checked_sub(shift).map(|k| self.text(header, k)).unwrap_or_default() {
                name if name.is_empty() && k > 0 && numbers + words > 0 => format!("column_{}", k + 1).into(),
                text => super::cell::name(&text),
            };
            Field { name, text: is_text(words, numbers + words) }
        };
        (0..self.kinds[header].len() + shift).map(field).collect()
    }
}

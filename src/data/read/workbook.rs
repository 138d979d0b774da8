//! Turns a workbook's sheet into delimited text, a line to a row, so that one reader serves both.

use std::path::Path;

use calamine::{Data, Reader, open_workbook_auto};

use crate::data::DataError;
use crate::suggest;

pub fn is_workbook(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["xlsx", "xlsm", "xls", "ods"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The sheet with this name or number, or else the first that is not empty.
pub fn sheet_as_text(path: &Path, sheet: Option<&str>) -> Result<Vec<u8>, DataError> {
    let broken = |error: calamine::Error| {
        DataError::file(path, format!("is not a readable workbook: {error}"), "save it again as `.xlsx` or CSV")
    };
    let mut workbook = open_workbook_auto(path).map_err(broken)?;
    let mut names = workbook.sheet_names();
    if let Some(wanted) = sheet {
        let by_name = names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
        let by_number = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
        let absent = || {
            DataError::file(
                path,
                format!("has no sheet `{wanted}`"),
                format!("its sheets are {}", suggest::names(&names)),
            )
        };
        names = vec![by_name.or_else(by_number).ok_or_else(absent)?.clone()];
    }
    for name in names {
        let range = workbook.worksheet_range(&name).map_err(broken)?;
        if let Some((rows_above, _)) = range.start() {
            let mut text = "\n".repeat(rows_above as usize);
            for row in range.rows() {
                text += &row.iter().map(field).collect::<Vec<_>>().join("\t");
                text.push('\n');
            }
            return Ok(text.into_bytes());
        }
    }
    Ok(Vec::new())
}

fn field(cell: &Data) -> String {
    match cell {
        Data::String(text) => format!("\"{}\"", text.replace('"', "\"\"").replace(['\n', '\r'], " ")),
        Data::DateTime(time) if !time.is_duration() => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, h, m, s, _) => format!("{year}-{month:02}-{day:02} {h:02}:{m:02}:{s:02}"),
        },
        other => other.to_string(),
    }
}

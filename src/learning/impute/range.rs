//! The values that a column of numbers could hold.

use crate::data::Column;

/// Normal draws would often cross a limit that is within this many standard deviations of the mean.
const NEAR: f64 = 2.5;

/// One end of a column's range.
#[derive(Clone, Copy)]
struct End {
    /// No value can lie beyond this; infinite if nothing says so.
    limit: f64,
    /// The last observed value before it.
    last: f64,
}

/// A column's limits: 0 if it keeps one sign, the top of a share or a percentage, and an extreme at which cells pile up.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub centre: f64,
    pub scale: f64,
    low: End,
    high: End,
}

impl Range {
    pub fn of(column: &Column) -> Self {
        let start = (0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY);
        let (count, sum, least, most) =
            column.present().fold(start, |(n, sum, least, most), x| (n + 1.0, sum + x, x.min(least), x.max(most)));
        let centre = sum / count;
        let (squares, at_least, at_most) = column.present().fold((0.0, 0.0, 0.0), |(squares, low, high), x| {
            (squares + (x - centre).powi(2), low + f64::from(x == least), high + f64::from(x == most))
        });
        let is_pile = |cells: f64| cells >= (0.03 * count).max(5.0);
        let is_nearly_reached = |top: &f64| least >= 0.0 && (0.95 * top..=*top).contains(&most);
        let low = match least {
            _ if is_pile(at_least) => least,
            0.0.. => 0.0,
            _ => f64::NEG_INFINITY,
        };
        let high = match most {
            _ if is_pile(at_most) => most,
            ..=0.0 => 0.0,
            _ => [1.0, 100.0].into_iter().find(is_nearly_reached).unwrap_or(f64::INFINITY),
        };
        let (low, high) = (End { limit: low, last: least }, End { limit: high, last: most });
        Self { centre, scale: (squares / count).sqrt(), low, high }
    }

    /// Whether the cells lie so near a limit that normal draws do not suit them.
    pub fn is_cramped(&self) -> bool {
        (self.centre - self.low.limit).min(self.high.limit - self.centre) < NEAR * self.scale
    }

    /// A draw, unless it is beyond a limit; the last observed value then stands in.
    #[inline]
    pub fn possible(&self, draw: f64) -> f64 {
        match draw {
            _ if draw < self.low.limit => self.low.last,
            _ if draw > self.high.limit => self.high.last,
            _ => draw,
        }
    }
}

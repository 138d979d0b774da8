//! A network in characters: drawn when it is small, and otherwise listed by child.

use std::f64::consts::FRAC_PI_4;

use anstyle::Style;

use super::canvas::{CELL, Canvas, cell_of, columns};
use super::{BOLD, FAINT, style};
use crate::output::figure::geometry::{Point, Rect, dotted, point};
use crate::output::figure::layout::{Layout, Metrics, memberships};
use crate::output::figure::numeral;
use crate::output::figure::palette::{Colour, VERMILION};
use crate::output::{Look, padding, printable, shorten};
use crate::report::figure::{Edge, Network, Node};

const MOST_NODES: usize = 30;
const MOST_EDGES: usize = 40;
const WIDEST_NAME: usize = 20;
/// Arrowheads by eighths of a turn, clockwise from the right.
const HEADS: [&str; 8] = ["▶", "◢", "▼", "◣", "◀", "◤", "▲", "◥"];

/// Draws or lists the network, and adds to `notes` what its marks mean.
pub fn draw(network: &Network, look: Look, notes: &mut Vec<String>) -> Vec<String> {
    if network.edges.iter().any(|edge| edge.value.is_some()) {
        notes.push(format!("Each arc's number is the {}", network.legend));
    }
    let room = |text: &str| point(columns(text) as f64 * CELL.x, CELL.y);
    let metrics = Metrics {
        node: &|node| room(&badge(node)) + point(CELL.x, 4.0),
        text: &|text| room(&shorten(text, WIDEST_NAME)) + point(CELL.x, 0.0),
        gap: 22.0,
    };
    let is_small = network.nodes.len() <= MOST_NODES && network.edges.len() <= MOST_EDGES;
    let layout = is_small.then(|| Layout::new(network, &metrics));
    let Some(layout) =
        layout.filter(|layout| cell_of(layout.size).0 + 4 <= look.width && layout.unlabelled(network).is_empty())
    else {
        notes.extend(
            network
                .edges
                .iter()
                .any(|edge| !edge.oriented)
                .then(|| "A `?` marks an arc whose direction is not known".into()),
        );
        notes.push(
            "It is too large to draw here, so each variable is listed with its parents; `to \"network.svg\"` draws it"
                .into(),
        );
        return list(network, look);
    };
    notes.extend(
        network.edges.iter().any(|edge| !edge.oriented).then(|| "A dashed arc's direction is not known".into()),
    );
    notes.extend(
        memberships(network)
            .iter()
            .any(|groups| groups.len() > 1)
            .then(|| "Subsystems share the variables in «»".into()),
    );
    picture(network, &layout).lines(look).into_iter().map(|line| format!("  {line}")).collect()
}

/// A name in brackets: round if the variable is continuous, and square if not.
fn badge(node: &Node) -> String {
    let name = shorten(&node.name, WIDEST_NAME);
    if node.discrete { format!("[{name}]") } else { format!("({name})") }
}

fn picture(network: &Network, layout: &Layout) -> Canvas {
    let (width, height) = cell_of(layout.size - point(0.0, 1.0));
    let mut canvas = Canvas::new(width + 2, height + 1);
    let tone = |edge: &Edge| if edge.value.is_some_and(|value| value < 0.0) { style(VERMILION) } else { Style::new() };
    for (edge, route) in network.edges.iter().zip(&layout.routes) {
        canvas.line(route, !edge.oriented, tone(edge));
    }
    for (index, (group, &[rect, name])) in network.groups.iter().zip(&layout.boxes).enumerate() {
        frame(&mut canvas, rect, style(Colour::of(index)));
        let title = format!(" {} ", shorten(&group.name, WIDEST_NAME));
        canvas.text(
            (cell_of(name.min).0.max(cell_of(rect.min).0 + 1), cell_of(rect.min).1),
            &title,
            style(Colour::of(index)).bold(),
        );
    }
    let under_name = |at: Point, node: usize| {
        let ((column, row), (middle, line)) = (cell_of(at), cell_of(layout.nodes[node].centre()));
        let width = columns(&badge(&network.nodes[node]));
        row == line && (middle.saturating_sub(width / 2)..middle.saturating_sub(width / 2) + width).contains(&column)
    };
    for ((edge, route), label) in network.edges.iter().zip(&layout.routes).zip(&layout.labels) {
        if let Some((text, place)) = label {
            canvas.centred(cell_of(place.centre()), text, tone(edge));
        }
        let dots: Vec<Point> = dotted(route, 2.0).filter(|&at| !under_name(at, edge.to)).collect();
        if let Some(&tip) = dots.last() {
            let heading = tip - dots[dots.len().saturating_sub(8)];
            canvas.text(
                cell_of(tip),
                HEADS[(heading.y.atan2(heading.x) / FRAC_PI_4).round().rem_euclid(8.0) as usize % 8],
                tone(edge),
            );
        }
    }
    for ((node, rect), groups) in network.nodes.iter().zip(&layout.nodes).zip(memberships(network)) {
        let text = if groups.len() > 1 { format!("«{}»", shorten(&node.name, WIDEST_NAME)) } else { badge(node) };
        canvas.centred(cell_of(rect.centre()), &text, if node.highlighted { BOLD.invert() } else { BOLD });
    }
    canvas
}

fn frame(canvas: &mut Canvas, rect: Rect, style: Style) {
    let ((left, top), (right, bottom)) = (cell_of(rect.min), cell_of(rect.max - point(0.0, 1.0)));
    let rule = "─".repeat((right - left).saturating_sub(1));
    canvas.text((left, top), &format!("╭{rule}╮"), style);
    canvas.text((left, bottom), &format!("╰{rule}╯"), style);
    for row in top + 1..bottom {
        canvas.text((left, row), "│", style);
        canvas.text((right, row), "│", style);
    }
}

fn list(network: &Network, look: Look) -> Vec<String> {
    let name = |node: usize| shorten(&network.nodes[node].name, WIDEST_NAME);
    let widest = (0..network.nodes.len()).map(|node| columns(&name(node))).max().unwrap_or(0);
    let parent = |edge: &Edge| {
        let value = edge.value.map(|value| format!("\u{a0}({})", numeral(value, 3))).unwrap_or_default();
        format!("{}{}{value}", name(edge.from), if edge.oriented { "" } else { "?" })
    };
    let line = |node: usize| {
        let parents: Vec<String> = network.edges.iter().filter(|edge| edge.to == node).map(parent).collect();
        let arrow = if parents.is_empty() { "" } else { " ◀─ " };
        let text = format!("  {}{}{arrow}{}", name(node), padding(&name(node), widest), parents.join(", "));
        look.wrap(&text, widest + 6).replace('\u{a0}', " ")
    };
    let groups = network.groups.iter().map(|group| {
        let members: Vec<String> = group.members.iter().map(|&node| name(node)).collect();
        look.paint(FAINT, &look.wrap(&format!("  subsystem {}: {}", printable(&group.name), members.join(", ")), 4))
    });
    (0..network.nodes.len()).map(line).chain(groups).collect()
}

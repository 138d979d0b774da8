//! The paths of arcs between nodes that are already placed.

use super::corner_radius;
use crate::output::figure::geometry::{Point, Rect, dotted, length, point, smoothed, start_of};
use crate::report::figure::{Edge, Network, Node};

/// Up to this many arcs, two that run opposite ways bow apart. Beyond it they share a line with two heads.
const MOST_BOWED: usize = 40;
/// How far an arc's middle control point may stand aside, in order of preference.
const DETOURS: [f64; 7] = [0.0, 24.0, -24.0, 48.0, -48.0, 80.0, -80.0];

/// For each arc, the straightest curve that passes behind the fewest nodes.
pub fn around_nodes(network: &Network, nodes: &[Rect], bow: f64) -> Vec<Vec<Point>> {
    let route = |edge: &Edge| {
        let (from, to) = (nodes[edge.from].centre(), nodes[edge.to].centre());
        let left = point(to.y - from.y, from.x - to.x).try_normalize(1e-9).unwrap_or_default();
        let mutual = network.edges.iter().any(|other| (other.from, other.to) == (edge.to, edge.from));
        let bow = if mutual && network.edges.len() <= MOST_BOWED { bow } else { 0.0 };
        // Both arcs of a pair must choose the same detour, so it is measured from the lower-numbered end.
        let side = if edge.from < edge.to { 1.0 } else { -1.0 };
        let curve = |aside: f64| smoothed(&[from, from.lerp(&to, 0.5) + left * aside, to]);
        let hidden = |detour: &f64| obstacles(&curve(side * detour), nodes, [edge.from, edge.to], 2.0);
        let detour = if hidden(&0.0) == 0 { None } else { DETOURS.into_iter().min_by_key(hidden) };
        curve(side * detour.unwrap_or_default() + bow)
    };
    network.edges.iter().map(route).collect()
}

/// Whether a path keeps well away from every node but its ends.
pub fn is_clear(path: &[Point], nodes: &[Rect], ends: [usize; 2]) -> bool {
    obstacles(path, nodes, ends, 8.0) == 0
}

fn obstacles(path: &[Point], nodes: &[Rect], ends: [usize; 2], margin: f64) -> usize {
    let dots: Vec<Point> = dotted(path, 6.0).collect();
    let bounds = Rect::enclosing(dots.iter().map(|&dot| Rect::between(dot, dot)));
    let others = nodes.iter().enumerate().filter(|(node, _)| !ends.contains(node)).map(|(_, rect)| rect.grown(margin));
    others.filter(|rect| rect.overlaps(bounds) && dots.iter().any(|&dot| rect.contains(dot))).count()
}

/// A path from centre to centre, less the parts inside its two nodes.
pub fn between_rims(mut path: Vec<Point>, ends: [(&Node, Rect); 2]) -> Vec<Point> {
    for (node, rect) in ends.into_iter().rev() {
        // Bisects for the longest start of the path that ends outside the node.
        let (mut outside, mut inside) = (0.0, length(&path));
        for _ in 0..16 {
            let middle = (outside + inside) / 2.0;
            let end = start_of(&path, middle).pop().unwrap_or_default();
            *if rect.distance(end, corner_radius(node, rect)) > 1.0 { &mut outside } else { &mut inside } = middle;
        }
        path = start_of(&path, outside);
        path.reverse();
    }
    path
}

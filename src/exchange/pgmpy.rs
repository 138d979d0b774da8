//! The JSON that pgmpy's `LinearGaussianBayesianNetwork` saves and loads.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::draft::{Draft, Place};
use super::{Format, cannot_hold, malformed, notes};
use crate::error::{Error, Result};
use crate::model::{Model, VarId};

const INTERCEPT: &str = "(Intercept)";

#[derive(Deserialize)]
#[serde(expecting = "an object with `nodes`, `arcs` and `cpds`")]
struct Network {
    nodes: Vec<Label>,
    arcs: Vec<(Label, Label)>,
    #[serde(default)]
    cpds: BTreeMap<String, Cpd>,
    #[serde(default)]
    gbn: Vec<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `coefficients`, `variance` and `parents`")]
struct Cpd {
    coefficients: BTreeMap<String, Number>,
    variance: Number,
    parents: Vec<Label>,
}

/// pgmpy's nodes may be Python integers.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a variable's name")]
enum Label {
    Text(String),
    Integer(i64),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "expected one number, as in `[0.5]`")]
enum Number {
    Boxed([f64; 1]),
    Bare(f64),
}

impl Label {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Integer(number) => number.to_string(),
        }
    }
}

impl Number {
    fn value(self) -> f64 {
        let (Self::Boxed([value]) | Self::Bare(value)) = self;
        value
    }
}

pub fn read(text: &str) -> Result<Draft> {
    let network: Network = serde_json::from_str(text).map_err(|error| unreadable(text, &error))?;
    let mut file = File { text, draft: Draft::default() };
    for node in &network.nodes {
        file.draft.node(&node.text(), 0..0);
    }
    for (name, cpd) in &network.cpds {
        file.define(name, cpd)?;
    }
    for (from, to) in &network.arcs {
        file.connect(&from.text(), &to.text())?;
    }
    for note in &network.gbn {
        notes::read(&mut file.draft, note, 0..0).map_err(|error| malformed(error.message.clone(), file.find("gbn", note)))?;
    }
    Ok(file.draft)
}

fn unreadable(text: &str, error: &serde_json::Error) -> Error {
    let before: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let at = text.floor_char_boundary(before + error.column().saturating_sub(1));
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    malformed(format!("this is not a network in pgmpy's JSON: {cause}"), at..at)
}

struct File<'a> {
    text: &'a str,
    draft: Draft,
}

impl File<'_> {
    /// Where a name stands in a section, preferably as the key of an object. Only errors need this.
    fn find(&self, section: &str, name: &str) -> Place {
        let start = self.text.find(&format!("\"{section}\"")).unwrap_or(0);
        let quoted = Value::from(name).to_string();
        let places = || self.text[start..].match_indices(&quoted).map(|(at, _)| start + at..start + at + quoted.len());
        let opens = |place: &Place| self.text[place.end..].trim_start_matches([':', ' ', '\n', '\r', '\t']).starts_with('{');
        places().find(|place| section == "cpds" && opens(place)).or_else(|| places().next()).unwrap_or(start..start)
    }

    fn id(&self, section: &str, name: &str) -> Result<VarId> {
        let unknown = || malformed(format!("`{name}` is not among the `nodes`"), self.find(section, name));
        self.draft.find(name).ok_or_else(unknown)
    }

    fn define(&mut self, name: &str, cpd: &Cpd) -> Result<()> {
        let fault = |file: &Self, what: String| malformed(format!("`{name}` {what}"), file.find("cpds", name));
        let coefficient = |file: &Self, key: &str| match cpd.coefficients.get(key) {
            Some(number) => Ok(number.value()),
            None => Err(fault(file, format!("has no coefficient for `{key}`"))),
        };
        let child = self.id("cpds", name)?;
        for parent in cpd.parents.iter().map(Label::text) {
            let (from, coef) = (self.id("cpds", &parent)?, coefficient(self, &parent)?);
            self.draft.arc(from, child, Some(coef), 0..0)?;
        }
        let is_parent = |key: &str| self.draft.find(key).is_some_and(|from| self.draft.has_arc(from, child));
        if let Some(extra) = cpd.coefficients.keys().find(|key| *key != INTERCEPT && !is_parent(key)) {
            return Err(fault(self, format!("has a coefficient for `{extra}`, which is not among its `parents`")));
        }
        if cpd.variance.value() < 0.0 {
            return Err(fault(self, "has a negative variance".into()));
        }
        self.draft.nodes[child].intercept = Some(coefficient(self, INTERCEPT)?);
        self.draft.nodes[child].noise = Some(cpd.variance.value());
        Ok(())
    }

    fn connect(&mut self, parent: &str, child: &str) -> Result<()> {
        let (from, to) = (self.id("arcs", parent)?, self.id("arcs", child)?);
        match (self.draft.has_arc(from, to), self.draft.nodes[to].noise) {
            (true, _) => Ok(()),
            (false, None) => self.draft.arc(from, to, None, 0..0),
            (false, Some(_)) => {
                let message = format!("`arcs` has `{parent}` -> `{child}`, but `{child}` lacks it among its `parents`");
                Err(malformed(message, self.find("cpds", child)))
            }
        }
    }
}

pub fn write(model: &Model) -> Result<String> {
    if model.find(INTERCEPT).is_some() {
        return Err(cannot_hold(Format::Pgmpy, "a variable called `(Intercept)`"));
    }
    let name = |variable| model.name(variable).as_str();
    let (mut arcs, mut cpds) = (Vec::new(), Map::new());
    for child in 0..model.len() {
        let parents: Vec<&str> = model.law(child).parents().into_iter().map(name).collect();
        arcs.extend(parents.iter().map(|&parent| [parent, name(child)]));
        let Some(linear) = model.law(child).linear() else { continue };
        let terms = linear.terms.iter().map(|&(parent, coef)| (name(parent), coef));
        let named = [(INTERCEPT, linear.intercept)].into_iter().chain(terms);
        let coefficients: Map<_, _> = named.map(|(key, number)| (key.into(), json!([number]))).collect();
        let cpd = json!({"coefficients": coefficients, "variance": [linear.noise], "parents": parents});
        cpds.insert(name(child).into(), cpd);
    }
    let mut network = json!({"nodes": (0..model.len()).map(name).collect::<Vec<_>>(), "arcs": arcs, "cpds": cpds});
    let notes = notes::write(model);
    if !notes.is_empty() {
        network["gbn"] = notes.into();
    }
    Ok(ascii(&format!("{network:#}\n")))
}

/// pgmpy opens the file in the system's encoding, so only ASCII is safe.
fn ascii(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => text.push(byte.into()),
            _ => text.push_str(&format!("\\u{unit:04x}")),
        }
    }
    text
}

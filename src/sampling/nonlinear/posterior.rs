//! A chain on the posterior of a GBN.
//!
//! A category is drawn by enumeration. A number takes a slice step (Neal 2003), and then a Metropolis
//! jump, to a draw from its own law or to its mirror image about that law's mean, which can cross
//! between modes. Each sweep also proposes a whole forward draw, which frees tightly tied variables,
//! and some of the [`leaps`] between modes.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::leaps::{self, Leap, Rest};
use super::network::{Network, Role, Site};
use super::score::Score;
use super::{NonlinearError, OutOfDomain, Scratch};
use crate::error::Result;
use crate::model::{Domain, VarId};
use crate::numeric::local::{Local, pick};
use crate::numeric::random::{Stream, stream};
use crate::sampling::{Chain, Kernel, Picks, unshared};

/// The most widths that a slice steps out by.
const STEPS_OUT: u32 = 16;
/// Enough halvings to shrink any slice to a point.
const SHRINKS: usize = 300;
/// A start is spread this many times wider than the prior, and wider with each failed attempt.
const SPREAD: f64 = 2.0;
const ATTEMPTS: i32 = 60;
/// If those fail, forward draws of up to this many values in all look for a possible state.
const SEARCHED_VALUES: usize = 5_000_000;
const SEARCHES_PER_LOOK: usize = 100;
const SETTLING_SWEEPS: usize = 20;
/// The short runs that look for modes, and the sweeps for which each is watched after it has settled.
const SCOUTS: u64 = 24;
const WATCHED_SWEEPS: usize = 8;
/// A sweep tries one leap for so many that there are.
const LEAPS_PER_TRY: usize = 16;

/// Aligned so that chains on different threads share no cache line.
#[repr(align(128))]
struct Posterior<'a> {
    network: &'a Network,
    leaps: &'a [Leap],
    state: Vec<f64>,
    /// The state before a proposal of the whole.
    saved: Vec<f64>,
    /// The width of each site's slice.
    widths: Vec<f64>,
    scores: Vec<Score>,
    scratch: Scratch,
    rng: Stream,
    tuning: bool,
}

impl Kernel for Network {
    fn start(&self, seed: u64, index: u64) -> Result<Box<dyn Chain + '_>> {
        // They do not depend on the seed, so all chains share them.
        let leaps = self.leaps.get_or_init(|| {
            let scouts = (0..SCOUTS).filter(|_| !self.sites.is_empty());
            let runs = scouts.filter_map(|scout| Posterior::new(self, &[], stream(0, scout)).scout(scout));
            leaps::between(self, &runs.collect::<Vec<_>>())
        });
        let mut posterior = Posterior::new(self, leaps, stream(seed, index));
        // Two neighbouring chains start on opposite sides, and so in different modes if there are any.
        let (mut offsets, side) = (stream(!seed, index / 2), if index.is_multiple_of(2) { 1.0 } else { -1.0 });
        for attempt in 0..if self.sites.is_empty() { 1 } else { ATTEMPTS } {
            posterior.disperse(side * SPREAD * 1.1_f64.powi(attempt), &mut offsets);
            (0..SETTLING_SWEEPS).for_each(|_| posterior.settle(0));
            if posterior.fault().is_none() {
                break;
            }
        }
        // Evidence that only a narrow region meets gives short steps nothing to follow.
        let mut searches = 0..SEARCHED_VALUES / self.relevant.len().max(1) / SEARCHES_PER_LOOK;
        while !self.sites.is_empty() && posterior.fault().is_some() && searches.next().is_some() {
            if (0..SEARCHES_PER_LOOK).try_for_each(|_| posterior.propose_whole()).is_err() {
                break;
            }
        }
        match posterior.fault() {
            Some(fault) => Err(fault.into()),
            None => Ok(Box::new((posterior, Picks::new(self.scan, self.sites.len(), seed, index)))),
        }
    }
}

impl Chain for (Posterior<'_>, Picks) {
    fn sweep(&mut self) -> Result<()> {
        let (posterior, picks) = self;
        let network = posterior.network;
        if !network.sites.is_empty() {
            picks.next_sweep().iter().for_each(|&at| posterior.update(at as usize));
            posterior.propose_whole()?;
            (0..posterior.leaps.len().div_ceil(LEAPS_PER_TRY)).for_each(|_| posterior.try_leap());
        }
        network.forward.iter().try_for_each(|&variable| posterior.draw(variable))
    }

    fn state(&self) -> &[f64] {
        &self.0.state
    }

    fn end_warmup(&mut self) {
        self.0.tuning = false;
    }
}

impl<'a> Posterior<'a> {
    fn new(network: &'a Network, leaps: &'a [Leap], rng: Stream) -> Self {
        Self {
            network,
            leaps,
            state: unshared(network.blank.clone()),
            saved: network.blank.clone(),
            widths: vec![0.0; network.sites.len()],
            scores: Vec::new(),
            scratch: Scratch::default(),
            rng,
            tuning: true,
        }
    }

    #[inline]
    fn law(&mut self, variable: VarId) -> Result<Local<'_>, OutOfDomain> {
        self.network.laws.compiled(self.network.ids[variable]).at(&self.state, &mut self.scratch)
    }

    fn draw(&mut self, variable: VarId) -> Result<()> {
        let law = self.network.laws.at(self.network.ids[variable], &self.state, &mut self.scratch)?;
        self.state[variable] = law.draw(&mut self.rng);
        Ok(())
    }

    /// Brings a variable up to date with its parents, and gives its factor of the density.
    #[inline]
    fn refresh(&mut self, variable: VarId) -> Score {
        let network = self.network;
        match &network.roles[variable] {
            Role::Derived => {
                let normal = self.state[network.normal_slot(variable)];
                let Ok(Local::Normal { mean, variance }) = self.law(variable) else { return Score::UNDEFINED };
                self.state[variable] = mean + variance.sqrt() * normal;
                return Score::default();
            }
            Role::Solved(rule) => {
                self.state[variable] = rule.at(&self.state, &mut self.scratch).map_or(f64::NAN, |law| law.mean())
            }
            _ => {}
        }
        let value = self.state[variable];
        Score::of(self.law(variable), value)
    }

    /// Puts a site at `value`, and gives the product of the factors that this changes, but its own.
    #[inline]
    fn likelihood(&mut self, site: &Site, value: f64) -> Score {
        self.state[site.slot] = value;
        site.affected.iter().fold(Score::default(), |score, &variable| score + self.refresh(variable))
    }

    /// The mean and standard deviation of a continuous site given its parents.
    fn prior(&mut self, site: &Site) -> Option<(f64, f64)> {
        if site.slot != site.variable {
            return Some((0.0, 1.0));
        }
        self.law(site.variable).ok().map(|law| (law.mean(), law.variance().sqrt()))
    }

    fn update(&mut self, at: usize) {
        let site = &self.network.sites[at];
        if site.levels > 0 {
            return self.enumerate(site);
        }
        let Some((mean, sd)) = self.prior(site) else { return };
        if self.widths[at] == 0.0 {
            self.widths[at] = sd;
        }
        let before = self.state[site.slot];
        let (value, likelihood) = self.slice(site, (mean, sd), self.widths[at], STEPS_OUT);
        if self.tuning {
            self.widths[at] += 0.1 * (4.0 * (value - before).abs() - self.widths[at]);
        }
        let jump = if self.rng.random() {
            mean + sd * self.rng.sample::<f64, _>(StandardNormal)
        } else {
            mean + (mean - value)
        };
        if self.likelihood(site, jump).over(likelihood) < self.log_uniform() {
            self.restore(site, value);
        }
    }

    /// Puts a site at `value`, with the variables that are computed from it.
    fn restore(&mut self, site: &Site, value: f64) {
        self.state[site.slot] = value;
        for &variable in &site.affected {
            if matches!(self.network.roles[variable], Role::Derived | Role::Solved(_)) {
                self.refresh(variable);
            }
        }
    }

    fn log_uniform(&mut self) -> f64 {
        -self.rng.sample::<f64, _>(Exp1)
    }

    fn enumerate(&mut self, site: &Site) {
        self.scores.clear();
        let Ok(law) = self.network.laws.compiled(self.network.ids[site.variable]).at(&self.state, &mut self.scratch)
        else {
            return;
        };
        self.scores.extend((0..site.levels).map(|level| Score::of(Ok(law), level as f64)));
        let mut best = 0;
        for level in 0..site.levels {
            self.scores[level] = self.likelihood(site, level as f64) + self.scores[level];
            best = if self.scores[level].over(self.scores[best]) > 0.0 { level } else { best };
        }
        let weights = self.scores.iter().map(|score| score.over(self.scores[best]).exp());
        let level = pick(weights.clone(), self.rng.random::<f64>() * weights.sum::<f64>());
        self.restore(site, level as f64);
    }

    /// One slice step, stepping out at most `steps` widths. Gives the new value and its likelihood.
    fn slice(&mut self, site: &Site, (mean, sd): (f64, f64), width: f64, steps: u32) -> (f64, Score) {
        let from = self.state[site.slot];
        let (current, floor) = (self.likelihood(site, from), self.log_uniform());
        let within = |chain: &mut Self, x: f64| {
            let likelihood = chain.likelihood(site, x);
            let prior = -0.5 * ((x - from) / sd) * (((x - mean) + (from - mean)) / sd);
            (likelihood.over(current) + prior > floor).then_some(likelihood)
        };
        let low = from - width * self.rng.random::<f64>();
        let (mut ends, down) = ([low, low + width], self.rng.random_range(0..=steps));
        for (end, (step, allowed)) in ends.iter_mut().zip([(-width, down), (width, steps - down)]) {
            for _ in 0..allowed {
                if within(self, *end).is_none() {
                    break;
                }
                *end += step;
            }
        }
        for _ in 0..SHRINKS {
            let x = ends[0] + (ends[1] - ends[0]) * self.rng.random::<f64>();
            if let Some(likelihood) = within(self, x) {
                return (x, likelihood);
            }
            ends[usize::from(x > from)] = x;
        }
        (from, self.likelihood(site, from))
    }

    /// Proposes a forward draw of all the ancestors of the evidence, and accepts it by the ratio of the
    /// evidence's densities. Being a true draw, it also finds a law that leaves its domain.
    fn propose_whole(&mut self) -> Result<()> {
        let network = self.network;
        let is_drawn = |variable: VarId| matches!(network.roles[variable], Role::Free | Role::Derived);
        let scored = network.relevant.iter().filter(|&&variable| !is_drawn(variable));
        let current = scored.fold(Score::default(), |score, &variable| score + self.refresh(variable));
        self.saved.copy_from_slice(&self.state);
        let mut proposed = Score::default();
        for &variable in &network.relevant {
            match network.roles[variable] {
                Role::Free => {
                    self.draw(variable)?;
                    continue;
                }
                Role::Derived => self.state[network.normal_slot(variable)] = self.rng.sample(StandardNormal),
                _ => {}
            }
            let score = self.refresh(variable);
            if !score.is_possible() {
                network.laws.at(network.ids[variable], &self.state, &mut self.scratch)?;
            }
            proposed = proposed + score;
        }
        if proposed.over(current) < self.log_uniform() {
            std::mem::swap(&mut self.state, &mut self.saved);
        }
        Ok(())
    }

    /// Proposes one of the leaps, in either direction. A category leaps only from the one level to the other.
    fn try_leap(&mut self) {
        let (sites, leap) = (&self.network.sites, &self.leaps[self.rng.random_range(0..self.leaps.len())]);
        let (from, to) = if self.rng.random() { (0, 1) } else { (1, 0) };
        let moves = || leap.moves.iter().map(|(at, ends)| (&sites[*at], ends));
        if moves().any(|(site, ends)| site.levels > 0 && self.state[site.slot] != ends[from]) {
            return;
        }
        let density = |chain: &mut Self| {
            let normals = moves().filter(|(site, _)| site.slot != site.variable).map(|(site, _)| site.slot);
            let standard = Local::Normal { mean: 0.0, variance: 1.0 };
            let own = normals.fold(Score::default(), |score, slot| score + Score::of(Ok(standard), chain.state[slot]));
            leap.factors.iter().fold(own, |score, &variable| score + chain.refresh(variable))
        };
        let current = density(self);
        for (site, ends) in moves() {
            self.saved[site.slot] = self.state[site.slot];
            self.state[site.slot] += ends[to] - ends[from];
        }
        if density(self).over(current) < self.log_uniform() {
            moves().for_each(|(site, _)| self.state[site.slot] = self.saved[site.slot]);
            density(self);
        }
    }

    /// Where a short run comes to rest, unless that is impossible. Later pairs of scouts start further out.
    fn scout(mut self, index: u64) -> Option<Vec<Rest>> {
        let (sites, side) = (&self.network.sites, if index.is_multiple_of(2) { 1.0 } else { -1.0 });
        self.disperse(side * 1.2_f64.powi(index as i32 / 2), &mut stream(1, index / 2));
        (0..SETTLING_SWEEPS).for_each(|_| self.settle(2));
        let mut rests = vec![Rest::default(); sites.len()];
        for _ in 0..WATCHED_SWEEPS {
            self.saved.copy_from_slice(&self.state);
            self.settle(2);
            for (rest, site) in rests.iter_mut().zip(sites) {
                let value = self.state[site.slot];
                rest.step += (value - self.saved[site.slot]).abs() / WATCHED_SWEEPS as f64;
                rest.centre = if site.levels > 0 { value } else { rest.centre + value / WATCHED_SWEEPS as f64 };
            }
        }
        self.fault().is_none().then_some(rests)
    }

    /// A forward draw with the noise stretched by `spread`, and with any level as likely as another.
    fn disperse(&mut self, spread: f64, offsets: &mut Stream) {
        let network = self.network;
        for &variable in &network.relevant {
            let (normal, uniform) = (spread * offsets.sample::<f64, _>(StandardNormal), offsets.random::<f64>());
            self.state[network.normal_slot(variable)] = normal;
            if matches!(network.roles[variable], Role::Free) {
                self.state[variable] = match self.law(variable) {
                    Ok(Local::Normal { mean, variance }) => mean + variance.sqrt() * normal,
                    Ok(law) if spread > 0.0 => (uniform * law.levels() as f64).floor(),
                    Ok(law) => law.levels() as f64 - 1.0 - (uniform * law.levels() as f64).floor(),
                    Err(OutOfDomain) => 0.0,
                };
            }
            self.refresh(variable);
        }
    }

    /// A sweep of short steps only, which lead to the nearest mode and out of impossible states.
    fn settle(&mut self, steps_out: u32) {
        for site in &self.network.sites {
            if site.levels > 0 {
                self.enumerate(site);
            } else if let Some((mean, sd)) = self.prior(site) {
                self.slice(site, (mean, sd), sd, steps_out);
            }
        }
    }

    /// Why the state has no probability, if it has none.
    fn fault(&mut self) -> Option<NonlinearError> {
        let network = self.network;
        let faulty: Vec<VarId> =
            network.relevant.iter().copied().filter(|&variable| !self.refresh(variable).is_possible()).collect();
        let undefined =
            faulty.iter().find_map(|&at| network.laws.at(network.ids[at], &self.state, &mut self.scratch).err());
        // A level with no probability is taken only to meet evidence, so the evidence is to blame.
        let observed =
            || network.relevant.iter().rev().copied().filter(|&at| matches!(network.roles[at], Role::Observed));
        let first = *faulty.first()?;
        let blamed = observed().find(|at| faulty.contains(at)).or_else(|| observed().next()).unwrap_or(first);
        let (model, name) = (network.laws.model(), network.laws.model().name(blamed).clone());
        let is_unknown = |&parent: &VarId| {
            *model.domain(parent) == Domain::Continuous
                && !matches!(network.roles[parent], Role::Fixed | Role::Observed)
        };
        let is_tied = model.law(blamed).is_deterministic() && model.parents(blamed).iter().any(is_unknown);
        Some(undefined.unwrap_or(if is_tied {
            NonlinearError::Unsolved(name)
        } else {
            NonlinearError::Impossible(name)
        }))
    }
}

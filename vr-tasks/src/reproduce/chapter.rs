//! What the experiments of chapter 5 share: Table 5.1, and the layout of their results.

use vr_core::{BatchSize, Epochs, Method};

use super::claim::listed;
use super::{Claim, Finding};
use crate::compare::presets::title;
use crate::compare::report::Block;
use crate::compare::report::figure::Figure;
use crate::compare::trace::{Cost, Measure};
use crate::compare::{Comparison, Report};

/// The methods with η = 0.
pub(super) const RESTARTED: [&str; 3] = ["SPIDER", "SARAH", "PAGE"];

/// The settings that the thesis states for one problem.
pub(super) struct Stated {
    /// α of SGD, SPIDER, SARAH, PAGE and New 2.
    pub(super) steps: [f64; 5],
    /// η of New 2.
    pub(super) momentum: f64,
    /// k, ω and c.
    pub(super) storm: [f64; 3],
    /// Whether STORM's schedule starts again after each pass.
    pub(super) storm_reset: bool,
}

impl Stated {
    /// The six methods with Table 5.1's D, S and Q, by name. SGD is the first.
    pub(super) fn methods(&self) -> [(String, Method); 6] {
        let ([sgd, spider, sarah, page, new2], [k, omega, c]) = (self.steps, self.storm);
        let sized = |method: Method, checkpoint, batch| {
            method.checkpoint_batch(BatchSize::Sampled(checkpoint)).batch(batch)
        };
        let storm = Method::storm().storm_k(k).storm_omega(omega).storm_c(c);
        let methods = [
            sized(Method::sgd(), 32, 32).step(sgd),
            sized(Method::spider(), 1024, 256).epochs(Epochs::Every(32)).step(spider),
            sized(Method::sarah(), 1024, 32).epochs(Epochs::Every(256)).step(sarah),
            sized(Method::page(), 1024, 32).step(page),
            sized(storm, 32, 32).storm_reset(self.storm_reset),
            sized(Method::new2(), 256, 32).step(new2).momentum(self.momentum),
        ];
        methods.map(|method| (title(method.preset), method))
    }

    fn description(&self) -> String {
        let step = |(name, method): (String, Method)| Some(format!("{name} {}", method.step?));
        let (steps, [k, omega, c]) =
            (listed(self.methods().into_iter().filter_map(step)), self.storm);
        let reset =
            if self.storm_reset { ", and starts its schedule again after each pass" } else { "" };
        format!(
            "Batches are those of Table 5.1, with p = S/(D + S) for PAGE. The steps are the \
             thesis's: {steps}. New 2 has η = {}. STORM has k = {k}, ω = {omega}, c = {c}{reset}.",
            self.momentum
        )
    }

    /// The first of the `comparisons` is the race of the six methods.
    pub(super) fn finding(
        &self,
        name: &str,
        comparisons: Vec<Comparison>,
        claims: Vec<Claim>,
    ) -> Finding {
        let race = &comparisons[0];
        let mut panels = Vec::from_iter(race.measures().map(|measure| (measure, Cost::Samples)));
        panels.push((Measure::Objective, Cost::Gradients));
        let figure = |(measure, cost)| {
            let figure = race.figure(measure, cost);
            Figure { name: format!("{name}-{}", figure.name), ..figure }
        };
        let blocks = vec![
            Block::Text(format!("{} {}", race.notes.join(" "), self.description())),
            Block::Figures(panels.into_iter().map(figure).collect()),
            Block::Remark(race.rules()),
            Block::Table(race.ranking()),
            Block::Text(race.key()),
        ];
        let mut traces = race.traces();
        traces.rows.extend(comparisons[1..].iter().flat_map(|control| control.traces().rows));
        let report = Report { blocks, sheets: vec![(name.into(), traces)], ..Report::default() };
        Finding { name: name.into(), title: race.title.clone(), claims, comparisons, report }
    }
}

//! Races, their reports, and the papers' experiments.

mod race;
mod report;
#[cfg(feature = "reproduce")]
mod reproduce;
mod study;

use vr_core::Status;
use vr_tasks::Control;
use vr_tasks::compare::{
    Comparison, Entrant, Point, Protocol, Race, Setting, Standing, Trace, Trial,
};

/// A method that starts at an objective of 1000, and ends where `end` says.
fn scripted<'a>(
    name: &str,
    centre: Setting,
    end: impl Fn(&Trial) -> f64 + Sync + 'a,
) -> Entrant<'a> {
    Entrant::new(name, centre, move |trial| {
        let at = |samples, objective| Point {
            samples,
            gradients: samples,
            seconds: samples as f64,
            objective: Some(objective),
            gradient_norm: None,
            gap: None,
            test: None,
        };
        let points = vec![at(0, 1000.0), at(1, 999.0), at(100, end(trial))];
        Ok(Trace { seed: trial.seed, status: Status::Budget, points })
    })
}

fn run(entrants: Vec<Entrant>) -> Comparison {
    Race::new("A race", entrants).run(&Protocol::new(100), &mut Control::default()).unwrap()
}

fn named<'a>(comparison: &'a Comparison, name: &str) -> &'a Standing {
    comparison.standings.iter().find(|standing| standing.name == name).unwrap()
}

/// Every number of every final run but its seconds.
fn numbers(comparison: &Comparison) -> Vec<Point> {
    let runs = comparison.standings.iter().flat_map(|standing| &standing.runs);
    runs.flat_map(|run| &run.points).map(|point| Point { seconds: 0.0, ..*point }).collect()
}

//! The result of a race, and its ranking.

use serde::Serialize;

use super::interval::quartiles;
use super::trace::Measure;
use super::{Interval, Optimum, Point, Protocol, Setting, Trace, Tried};

/// A reference solution may miss the optimum by this share of the first excess.
const SLIGHT: f64 = 1e-9;

/// One method's result. Its intervals are over the final runs that did not diverge.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Standing {
    /// The method.
    pub name: String,
    /// Its place, or that of the first of a group whose members all tie with that first. A method
    /// is clearly better if it diverged less often, or its objective's interval lies wholly below.
    pub rank: usize,
    /// The methods that are neither clearly better nor clearly worse.
    pub ties: Vec<String>,
    /// What tuning chose.
    #[serde(flatten)]
    pub setting: Setting,
    /// Whether that is still at the edge of the grid.
    pub at_edge: bool,
    /// How many final runs diverged.
    pub diverged: usize,
    /// The final objective. If the optimum is known, the geometric mean of the excess over it.
    pub objective: Option<Interval>,
    /// The geometric mean of the final gradient norm.
    pub gradient_norm: Option<Interval>,
    /// The geometric mean of the final duality gap.
    pub gap: Option<Interval>,
    /// The final error on held-out data.
    pub test: Option<Interval>,
    /// The median time of a run.
    pub seconds: f64,
    /// What tuning tried, in order.
    #[serde(skip)]
    pub tuning: Vec<Tried>,
    /// The final runs.
    #[serde(skip)]
    pub runs: Vec<Trace>,
    /// Its position among the entrants, which gives it its colour.
    #[serde(skip)]
    pub entry: usize,
}

/// The result of a race. Printing it gives the ranked table.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    /// Names the problem.
    pub title: String,
    /// Sentences about the problem.
    pub notes: Vec<String>,
    /// The rules of the race.
    pub protocol: Protocol,
    /// The least objective, if it is known and no run went clearly below it.
    pub optimum: Option<Optimum>,
    /// What [`Standing::test`] measures.
    pub test_name: String,
    /// The best comes first.
    pub standings: Vec<Standing>,
}

impl Comparison {
    /// Fills in each standing from its runs, and sorts them.
    pub(super) fn ranked(mut self) -> Self {
        self.revise_optimum();
        let mut standings = std::mem::take(&mut self.standings);
        for standing in &mut standings {
            let sound = || standing.runs.iter().filter(|run| !run.diverged());
            [standing.objective, standing.gradient_norm, standing.gap, standing.test] =
                Measure::ALL.map(|measure| self.interval(measure, sound()));
            standing.diverged = standing.runs.len() - sound().count();
            let ends = standing.runs.iter().filter_map(|run| run.points.last());
            let seconds = quartiles(ends.map(|end| end.seconds).collect());
            standing.seconds = seconds.map_or(0.0, |[_, median, _]| median);
        }
        let mean = |standing: &Standing| standing.objective.map_or(f64::INFINITY, |all| all.mean);
        standings.sort_by(|a, b| a.diverged.cmp(&b.diverged).then(mean(a).total_cmp(&mean(b))));
        let mut leader = 0;
        for at in 0..standings.len() {
            let own = &standings[at];
            leader = if standings[leader].beats(own) { at } else { leader };
            let is_tied = |other: &&Standing| {
                other.entry != own.entry && !other.beats(own) && !own.beats(other)
            };
            let ties = standings.iter().filter(is_tied).map(|other| other.name.clone()).collect();
            (standings[at].rank, standings[at].ties) = (leader + 1, ties);
        }
        Self { standings, ..self }
    }

    /// An optimum that a run went below is corrected, or dropped if it was far off.
    fn revise_optimum(&mut self) {
        let runs = self.standings.iter().flat_map(|standing| &standing.runs);
        let objectives = runs.flat_map(|run| &run.points).filter_map(|point| point.objective);
        let least = objectives.fold(f64::INFINITY, f64::min);
        let Some(best) = self.optimum.filter(|best| least < best.value - best.error) else {
            return;
        };
        let error = best.value - least;
        let is_slight = self.start(Measure::Objective).is_some_and(|first| error <= SLIGHT * first);
        self.optimum = is_slight.then_some(Optimum { value: least, error });
        if !is_slight {
            let note =
                "Some runs went below the reference solution, so the objective is given as it is.";
            self.notes.push(note.into());
        }
    }

    /// A measure as tables and figures give it.
    pub(crate) fn value(&self, measure: Measure, point: &Point) -> Option<f64> {
        let value = measure.of(point)?;
        Some(match (measure, self.optimum) {
            (Measure::Objective, _) => self.excess(value),
            (Measure::Gap, Some(best)) => value.max(best.error),
            _ => value,
        })
    }

    pub(crate) fn excess(&self, objective: f64) -> f64 {
        self.optimum.map_or(objective, |best| (objective - best.value).max(best.error))
    }

    /// The mean of a measure at the end of these runs.
    pub(crate) fn interval<'a>(
        &self,
        measure: Measure,
        runs: impl Iterator<Item = &'a Trace>,
    ) -> Option<Interval> {
        let ends: Vec<_> = runs.filter_map(|run| self.value(measure, run.points.last()?)).collect();
        match measure {
            Measure::Objective if self.optimum.is_some() => Interval::geometric(&ends),
            Measure::GradientNorm | Measure::Gap => Interval::geometric(&ends),
            Measure::Objective | Measure::Test => Interval::of(&ends),
        }
    }

    /// What tables and axes call a measure.
    pub(crate) fn label(&self, measure: Measure) -> &str {
        match measure {
            Measure::Objective if self.optimum.is_some() => "objective − optimum",
            Measure::Objective => "objective",
            Measure::GradientNorm => "gradient norm",
            Measure::Gap => "duality gap",
            Measure::Test => &self.test_name,
        }
    }

    /// The measures that the runs took.
    pub(crate) fn measures(&self) -> impl Iterator<Item = Measure> {
        let ends =
            || self.standings.iter().filter_map(|standing| standing.runs.first()?.points.last());
        Measure::ALL.into_iter().filter(move |measure| ends().any(|end| measure.of(end).is_some()))
    }
}

impl Standing {
    /// In the order of [`Measure::ALL`].
    pub(super) fn intervals(&self) -> [Option<Interval>; 4] {
        [self.objective, self.gradient_norm, self.gap, self.test]
    }

    fn beats(&self, other: &Self) -> bool {
        let is_lower = self.objective.zip(other.objective).is_some_and(|(a, b)| a.is_below(&b));
        self.diverged < other.diverged || self.diverged == other.diverged && is_lower
    }
}

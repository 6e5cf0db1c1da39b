//! A paper's claim, and the verdict that the runs give it.

use std::fmt;

use serde::Serialize;

use crate::compare::report::table::digits;
use crate::compare::trace::Measure;
use crate::compare::{Comparison, Interval, Standing};

/// What the runs say about a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every part of it holds.
    Holds,
    /// Some parts hold, and others do not.
    HoldsInPart,
    /// Methods that it ranks cannot be told apart.
    Tie,
    /// The numbers agree with it only because runs diverged, or ended above their start.
    ByDivergence,
    /// No part of it holds.
    Fails,
}

impl Verdict {
    /// From whether each part holds.
    pub(super) fn of(parts: impl IntoIterator<Item = bool>) -> Self {
        let parts = Vec::from_iter(parts);
        match (parts.contains(&true), parts.contains(&false)) {
            (true, false) => Self::Holds,
            (true, true) => Self::HoldsInPart,
            (false, _) => Self::Fails,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Holds => "holds",
            Self::HoldsInPart => "holds in part",
            Self::Tie => "a tie",
            Self::ByDivergence => "only by divergence",
            Self::Fails => "does not hold",
        })
    }
}

/// A claim beside its evidence.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Claim {
    /// What the paper says, paraphrased.
    pub statement: String,
    /// What was measured.
    pub measured: String,
    /// What follows.
    pub verdict: Verdict,
}

/// One method's final value of a measure, over all its runs, the diverged ones included.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ending<'a> {
    pub(super) name: &'a str,
    /// `None` if a run overflowed.
    pub(super) value: Option<Interval>,
    /// Whether most of its runs diverged, or its objective ended clearly above its start.
    pub(super) ran_away: bool,
}

impl Ending<'_> {
    pub(super) fn is_below(&self, other: &Self) -> bool {
        self.value.is_some_and(|own| other.value.is_none_or(|other| own.is_below(&other)))
    }
}

impl fmt::Display for Ending<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.value.map_or("overflowed".into(), |all| digits(all.mean, all.precision()));
        write!(formatter, "{} {value}{}", self.name, if self.ran_away { " (ran away)" } else { "" })
    }
}

/// The races of one experiment, and the measure by which a claim is judged.
#[derive(Clone, Copy)]
pub(super) struct Judge<'a>(pub(super) &'a [Comparison], pub(super) Measure);

impl<'a> Judge<'a> {
    pub(super) fn endings(self, names: &[&str]) -> Vec<Ending<'a>> {
        let Self(races, measure) = self;
        let of_race = |race: &'a Comparison| {
            race.in_order_of_entry().into_iter().map(
                move |Standing { name, runs, diverged, .. }| Ending {
                    name,
                    value: race.interval(measure, runs.iter()),
                    ran_away: 2 * diverged > runs.len()
                        || race
                            .interval(Measure::Objective, runs.iter())
                            .zip(race.start(Measure::Objective))
                            .is_some_and(|(end, start)| end.low > start),
                },
            )
        };
        races.iter().flat_map(of_race).filter(|ending| names.contains(&ending.name)).collect()
    }

    pub(super) fn label(self) -> &'a str {
        self.0[0].label(self.1)
    }

    /// The claim that each of `better` ends below each of `worse`.
    pub(super) fn beats(self, statement: &str, better: &[&str], worse: &[&str]) -> Claim {
        let (better, worse) = (self.endings(better), self.endings(worse));
        let measured =
            format!("Final {}: {}, against {}.", self.label(), listed(&better), listed(&worse));
        Claim { statement: statement.into(), measured, verdict: order(&better, &worse) }
    }

    /// The claim that `best` end lowest of all. No part of it holds if each is beaten by another.
    pub(super) fn leads(self, statement: &str, best: &[&str], others: &[&str]) -> Claim {
        let claim = self.beats(statement, best, others);
        let others = self.endings(others);
        let is_beaten = |own: &Ending| others.iter().any(|other| other.is_below(own));
        match self.endings(best).iter().all(is_beaten) {
            true => Claim { verdict: Verdict::Fails, ..claim },
            false => claim,
        }
    }

    /// The claim that two methods cannot be told apart.
    pub(super) fn ties(self, statement: &str, first: &str, second: &str) -> Claim {
        let claim = self.beats(statement, &[first], &[second]);
        Claim { verdict: Verdict::of([claim.verdict == Verdict::Tie]), ..claim }
    }
}

fn order(better: &[Ending], worse: &[Ending]) -> Verdict {
    let pairs = || better.iter().flat_map(|a| worse.iter().map(move |b| (a, b)));
    let wins = || pairs().filter(|(a, b)| a.is_below(b));
    let never_loses = pairs().all(|(a, b)| !b.is_below(a));
    if never_loses && wins().count() == 0 {
        Verdict::Tie
    } else if never_loses && wins().all(|(winner, _)| winner.ran_away) {
        Verdict::ByDivergence
    } else {
        Verdict::of(pairs().map(|(a, b)| a.is_below(b) && !a.ran_away))
    }
}

pub(super) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// Intervals of width 2. A negative centre stands for a run-away at its absolute value.
    fn endings(centres: &[f64]) -> Vec<Ending<'static>> {
        let ending = |&centre: &f64| {
            let mean = centre.abs();
            let value = Some(Interval { mean, low: mean - 1.0, high: mean + 1.0 });
            Ending { name: "", value: value.filter(|_| mean.is_finite()), ran_away: centre < 0.0 }
        };
        centres.iter().map(ending).collect()
    }

    #[rstest]
    #[case(&[1.0, 2.0], &[5.0, f64::NEG_INFINITY], Verdict::Holds)]
    #[case(&[1.0, 4.0], &[5.0], Verdict::HoldsInPart)]
    #[case(&[1.0, -1.0], &[5.0], Verdict::HoldsInPart)]
    #[case(&[4.0], &[5.0, 3.0], Verdict::Tie)]
    #[case(&[-1.0, 5.0], &[5.0], Verdict::ByDivergence)]
    #[case(&[-1.0, 9.0], &[5.0], Verdict::Fails)]
    #[case(&[9.0, 5.0], &[5.0], Verdict::Fails)]
    #[case(&[f64::NEG_INFINITY], &[5.0], Verdict::Fails)]
    fn a_verdict_follows_from_the_intervals(
        #[case] better: &[f64],
        #[case] worse: &[f64],
        #[case] verdict: Verdict,
    ) {
        assert_eq!(order(&endings(better), &endings(worse)), verdict);
    }
}

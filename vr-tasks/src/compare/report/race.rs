//! The report of a race.

use std::fmt;

use super::figure::{Curve, Figure, Line};
use super::table::{Table, digits, grouped};
use super::{Block, Report};
use crate::compare::interval::quartiles;
use crate::compare::protocol::TUNING_SEEDS;
use crate::compare::trace::{Cost, Measure};
use crate::compare::{Comparison, Interval, Standing, Trace};

pub(crate) const BANDS: &str = "Each line is the median over the seeds, and its band runs from the \
    lower to the upper quartile. A cross marks a line that leaves the plot for good. The clock stops \
    for these measurements, and each run has one core.";

impl Comparison {
    /// The ranking, a figure for each measure against each cost, and the data behind them.
    pub fn report(&self) -> Report {
        let mut blocks: Vec<_> = self.notes.iter().cloned().map(Block::Remark).collect();
        blocks.extend([Block::Remark(self.rules()), Block::Table(self.ranking())]);
        blocks.push(Block::Remark(self.key()));
        blocks.extend([Block::Heading("Convergence".into()), Block::Text(BANDS.into())]);
        let figures = |measure| Cost::ALL.map(|cost| self.figure(measure, cost));
        blocks.push(Block::Figures(self.measures().flat_map(figures).collect()));

        let mut sheets =
            vec![("ranking".into(), self.ranking_sheet()), ("traces".into(), self.traces())];
        if self.most_trials() > 0 {
            sheets.push(("tuning".into(), self.tuning_sheet()));
            blocks.extend([Block::Heading("Tuning".into()), Block::Figures(vec![self.tuning()])]);
        }
        Report { title: self.title.clone(), blocks, sheets }
    }

    fn most_trials(&self) -> usize {
        self.standings.iter().map(|standing| standing.tuning.len()).max().unwrap_or(0)
    }

    pub(crate) fn rules(&self) -> String {
        let unit = if self.protocol.in_gradients { "gradients" } else { "samples" };
        let (seeds, budget) = (self.protocol.seeds, grouped(self.protocol.budget));
        match self.most_trials() {
            0 => format!(
                "Each method ran on {seeds} seeds, for {budget} {unit} a run, with no tuning."
            ),
            trials => format!(
                "Each tuned method tried {trials} settings on {TUNING_SEEDS} seeds. Its best then \
                 ran on {seeds} fresh seeds, for {budget} {unit} a run."
            ),
        }
    }

    pub(crate) fn key(&self) -> String {
        let mut key = "Means with 95% confidence intervals. Two methods tie if their objectives' \
            intervals overlap, and a method shares the rank of the first of a group if it ties with that one."
            .to_owned();
        if let Some(best) = self.optimum {
            key += &format!(" The optimum is {}.", digits(best.value, 10));
            let mut ends = self.standings.iter().filter_map(|standing| standing.objective);
            if ends.any(|end| end.low < 2.0 * best.error) {
                key += &format!(
                    " No excess counts as less than its error, {}.",
                    digits(best.error, 3)
                );
            }
        }
        if self.standings.iter().any(|standing| standing.diverged > 0) {
            key += " Diverged runs are left out of the means.";
        }
        let is_idle = |run: &Trace| run.points.iter().all(|point| point.samples == 0);
        let idle = self.standings.iter().filter(|standing| standing.runs.iter().all(is_idle));
        let idle = Vec::from_iter(idle.map(|standing| standing.name.as_str()));
        if !idle.is_empty() {
            key += &format!(" {} took no step within the budget.", idle.join(", "));
        }
        if self.standings.iter().any(|standing| standing.at_edge) {
            key += " A * marks a setting that stayed at the edge of its widened grid.";
        }
        key
    }

    pub(crate) fn ranking(&self) -> Table {
        let spell =
            |interval: Option<Interval>| interval.map(|all| all.to_string()).unwrap_or_default();
        let row = |standing: &Standing| {
            let shares_rank =
                self.standings.iter().filter(|other| other.rank == standing.rank).count() > 1;
            let [step, momentum] = [standing.setting.step, standing.setting.momentum]
                .map(|value| value.map(|value| digits(value, 3)).unwrap_or_default());
            let diverged = format!("{} of {}", standing.diverged, standing.runs.len());
            [
                format!("{}{}", standing.rank, if shares_rank { "=" } else { "" }),
                format!("{}{}", standing.name, if standing.at_edge { " *" } else { "" }),
                step,
                momentum,
                if standing.diverged > 0 { diverged } else { String::new() },
                spell(standing.objective),
                spell(standing.gradient_norm),
                spell(standing.gap),
                spell(standing.test),
                digits(standing.seconds, 2),
                standing.ties.join(", "),
            ]
        };
        let measures = Measure::ALL.map(|measure| self.label(measure));
        let header = [
            &["rank", "method", "step", "momentum", "diverged"][..],
            &measures,
            &["seconds", "ties with"],
        ];
        Table::new(header.concat(), self.standings.iter().map(row)).without_empty_columns()
    }

    fn ranking_sheet(&self) -> Table {
        let objective = if self.optimum.is_some() { "excess" } else { "objective" };
        let ends = [objective, "gradient_norm", "gap", "test"]
            .map(|name| ["", "_low", "_high"].map(|end| format!("{name}{end}")));
        let header =
            ["rank", "method", "step", "momentum", "diverged", "seconds"].map(String::from);
        let row = |standing: &Standing| {
            let Standing { rank, name, setting, diverged, seconds, .. } = standing;
            let mut row =
                vec![rank.to_string(), name.clone(), exact(setting.step), exact(setting.momentum)];
            row.extend([diverged.to_string(), exact(Some(*seconds))]);
            for interval in standing.intervals() {
                let ends =
                    interval.map_or([None; 3], |all| [all.mean, all.low, all.high].map(Some));
                row.extend(ends.map(exact));
            }
            row
        };
        Table::new(header.into_iter().chain(ends.concat()), self.standings.iter().map(row))
    }

    pub(crate) fn traces(&self) -> Table {
        let mut rows = Vec::new();
        for Standing { name, runs, .. } in self.in_order_of_entry() {
            for Trace { seed, status, points } in runs {
                rows.extend(points.iter().map(|at| {
                    let names = [name.clone(), seed.to_string(), status.to_string()];
                    let counts = [at.samples, at.gradients].map(|count| count.to_string());
                    let values =
                        [Some(at.seconds), at.objective, at.gradient_norm, at.gap, at.test]
                            .map(exact);
                    [&names[..], &counts, &values].concat()
                }));
            }
        }
        let header =
            "method seed status samples gradients seconds objective gradient_norm gap test";
        Table::new(header.split(' '), rows)
    }

    fn tuning_sheet(&self) -> Table {
        let mut rows = Vec::new();
        for Standing { name, tuning, .. } in self.in_order_of_entry() {
            rows.extend(tuning.iter().map(|tried| {
                let (step, momentum) = (tried.setting.step, tried.setting.momentum);
                [name.clone(), exact(step), exact(momentum), exact(Some(tried.objectives[0]))]
            }));
        }
        Table::new(["method", "step", "momentum", "objective"], rows)
    }

    pub(crate) fn in_order_of_entry(&self) -> Vec<&Standing> {
        let mut standings = Vec::from_iter(&self.standings);
        standings.sort_by_key(|standing| standing.entry);
        standings
    }

    pub(crate) fn figure(&self, measure: Measure, cost: Cost) -> Figure {
        let curve = |standing: &Standing| {
            let band = |mark: u64| {
                let points = || standing.runs.iter().filter_map(|run| run.at(mark));
                let [_, x, _] = quartiles(points().map(|point| cost.of(point)).collect())?;
                let values = points().filter_map(|point| self.value(measure, point));
                Some((x, quartiles(values.collect())?))
                    .filter(|_| points().any(|point| point.samples > 0) && x > 0.0)
            };
            let mut points: Vec<_> =
                self.protocol.final_marks().into_iter().filter_map(band).collect();
            points.dedup();
            let label = match standing.diverged {
                0 => standing.name.clone(),
                some => format!("{} ({some}/{} diverged)", standing.name, standing.runs.len()),
            };
            Curve { line: Line::Course, ..Curve::measured(&label, standing.entry, points) }
        };
        let (x_label, y_label) = (cost.name().to_owned(), self.label(measure).to_owned());
        Figure {
            name: format!("{}-{x_label}", measure.name()),
            caption: format!("{} against {x_label}.", capitalised(&y_label)),
            curves: self.in_order_of_entry().into_iter().map(curve).collect(),
            ceiling: self.start(measure).map_or(f64::INFINITY, |start| start + 99.0 * start.abs()),
            x_label,
            y_label,
        }
    }

    /// The worst value of a measure before any step, unless that is zero.
    pub(crate) fn start(&self, measure: Measure) -> Option<f64> {
        let runs = self.standings.iter().flat_map(|standing| &standing.runs);
        let starts = runs.filter_map(|run| self.value(measure, run.points.first()?));
        starts.reduce(f64::max).filter(|&start| start != 0.0)
    }

    /// The final objective against the step, at the best momentum that was tried with it.
    fn tuning(&self) -> Figure {
        let curve = |standing: &Standing| {
            let tried = standing.tuning.iter().filter_map(|tried| {
                Some((tried.setting.step?, [self.excess(tried.objectives[0]); 3]))
            });
            let mut points = Vec::from_iter(tried);
            points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1[1].total_cmp(&b.1[1])));
            points.dedup_by_key(|(step, _)| *step);
            Curve::measured(&standing.name, standing.entry, points)
        };
        let curves = self.in_order_of_entry().into_iter().map(curve);
        Figure {
            name: "tuning".into(),
            caption:
                "The end of the tuning runs against their step, at the best momentum tried with it."
                    .into(),
            x_label: "step".into(),
            y_label: self.label(Measure::Objective).into(),
            curves: curves.filter(|curve| !curve.points.is_empty()).collect(),
            ceiling: self.start(Measure::Objective).unwrap_or(f64::INFINITY),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report().fmt(formatter)
    }
}

/// Every bit of a number, or an empty cell.
pub(crate) fn exact(value: Option<f64>) -> String {
    value.map(|value| format!("{value:?}")).unwrap_or_default()
}

fn capitalised(text: &str) -> String {
    let mut rest = text.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}

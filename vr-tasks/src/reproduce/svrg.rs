//! SVRG against SAGA and SDCA as n/κ grows, on the instance of Appendix C.

use vr_core::{Oracle, Problem, Solver};
use vr_finite_sum::general::{AverageGradient, Conditioning, Guarantee, Sdca, SlowForSdca, Svrg};

use super::claim::listed;
use super::{Claim, Finding, Part, Reproduction, Verdict};
use crate::compare::crew::Crew;
use crate::compare::interval::quartiles;
use crate::compare::report::Block;
use crate::compare::report::figure::{Curve, Figure};
use crate::compare::report::race::exact;
use crate::compare::report::table::{Table, digits};
use crate::compare::{Interval, Report};
use crate::{Control, TaskError};

const TITLE: &str = "SVRG against SAGA and SDCA as n/κ grows (the SVRG paper)";
/// L, and also κ, as μ is 1.
const SMOOTHNESS: f64 = 2.0;
const TERMS: [usize; 5] = [256, 512, 1024, 2048, 4096];
const EPOCHS: usize = 8;
/// SDCA is slow because it misses terms, so its runs end while some are still unvisited.
const PASSES: usize = 4;
const SETUP: &str = "The problem is the sum of n quadratics in Appendix C, with L = 2 and μ = 1. \
    SVRG has the step and the epochs of Corollary 2, and runs for 8 epochs. SAGA has the step \
    1/(2(μn + L)) of its own theorem. It and SDCA take 4n steps, and SAGA's first table is not \
    counted. Each figure is the passes that a method takes to divide F − F* by e. A pass is n \
    samples, so an epoch costs n + m, as the paper counts it.";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Svrg,
    Saga,
    Sdca,
}

/// Each with its name, and what its theorem says of its passes.
const KINDS: [(Kind, &str, &str); 3] = [
    (Kind::Svrg, "SVRG", "at most"),
    (Kind::Saga, "SAGA", "at most"),
    (Kind::Sdca, "SDCA", "at least"),
];

struct Instance {
    sum: SlowForSdca,
    terms: usize,
    promise: Guarantee,
}

impl Instance {
    fn new(terms: usize) -> Result<Self, TaskError> {
        let promise =
            Conditioning::new(&vec![SMOOTHNESS; terms], &vec![1.0; terms], 1.0)?.corollary_2();
        Ok(Self { sum: SlowForSdca::new(terms, SMOOTHNESS, 1.0)?, terms, promise })
    }

    fn saga_step(&self) -> f64 {
        0.5 / (self.terms as f64 + SMOOTHNESS)
    }

    /// The bound on the passes for each factor e.
    fn predicted(&self, kind: Kind) -> f64 {
        let (samples, contraction) = match kind {
            Kind::Svrg => (self.terms as f64 + self.promise.mean_epoch, self.promise.rate),
            Kind::Saga => (1.0, 1.0 - self.saga_step()),
            Kind::Sdca => (1.0, self.sum.contraction().powi(2)),
        };
        samples / self.terms as f64 / -contraction.ln()
    }

    /// One run's passes for each factor e, counted in samples and in gradients.
    fn measure(&self, kind: Kind, seed: u64) -> Result<[f64; 2], TaskError> {
        let (mut dual, mut primal) = (self.sum.ridge_sum()?, Problem::new(self.sum.finite_sum()));
        let mut sdca = Sdca::new(&dual, &vec![1.0; self.terms], seed)?;
        let (start, steps) = (sdca.x().to_vec(), PASSES * self.terms);
        let (end, work) = match kind {
            Kind::Svrg => {
                let Guarantee { step, mean_epoch, .. } = self.promise;
                let (mut svrg, mut work) =
                    (Svrg::new(&mut primal, &start, step, mean_epoch, seed)?, [0; 2]);
                for _ in 0..EPOCHS {
                    svrg.step(&mut primal);
                    let length = svrg.steps_left() as usize;
                    (0..length).for_each(|_| svrg.step(&mut primal));
                    work = [work[0] + self.terms + length, work[1] + self.terms + 2 * length];
                }
                (svrg.x().to_vec(), work)
            }
            Kind::Saga => {
                let mut saga = AverageGradient::saga(&mut primal, &start, self.saga_step(), seed)?;
                (0..=steps).for_each(|_| saga.step(&mut primal));
                (saga.x().to_vec(), [steps; 2])
            }
            Kind::Sdca => {
                (0..steps).for_each(|_| sdca.step(&mut dual));
                (sdca.x().to_vec(), [steps; 2])
            }
        };
        let [first, last] =
            [start, end].map(|x| primal.oracle.exact_objective(&x).unwrap_or(f64::NAN));
        Ok(work.map(|work| work as f64 / self.terms as f64 / (first / last).ln()))
    }
}

/// One method at one n.
struct Rate {
    terms: usize,
    /// Each seed's, in samples.
    runs: Vec<f64>,
    in_samples: Interval,
    in_gradients: Interval,
    predicted: f64,
}

pub(super) fn run(options: &Reproduction, control: &mut Control) -> Result<Finding, TaskError> {
    let largest = (4096.0 * options.share).max(512.0);
    let sizes = Vec::from_iter(TERMS.into_iter().filter(|&terms| terms as f64 <= largest));
    let seeds = Vec::from_iter(options.protocol(1.0).final_seeds());
    let mut crew = Crew::new(control, TITLE, sizes.len() * KINDS.len() * seeds.len());
    let mut rates: [Vec<Rate>; 3] = Default::default();
    for terms in sizes {
        let instance = Instance::new(terms)?;
        for (&(kind, ..), rates) in KINDS.iter().zip(&mut rates) {
            let found = crew.map(&seeds, |&seed| instance.measure(kind, seed))?;
            let [runs, by_gradients] =
                [0, 1].map(|unit| Vec::from_iter(found.iter().map(|run| run[unit])));
            let intervals = Interval::of(&runs).zip(Interval::of(&by_gradients));
            let (in_samples, in_gradients) =
                intervals.ok_or(TaskError::Contradiction("a rate is not finite"))?;
            rates.push(Rate {
                terms,
                runs,
                in_samples,
                in_gradients,
                predicted: instance.predicted(kind),
            });
        }
    }

    let name = Part::Svrg.name().to_owned();
    let blocks = vec![
        Block::Remark(SETUP.into()),
        Block::Figures(vec![figure(&rates)]),
        Block::Table(table(&rates)),
    ];
    let report =
        Report { blocks, sheets: vec![(name.clone(), sheet(&rates, &seeds))], ..Report::default() };
    Ok(Finding {
        name,
        title: TITLE.into(),
        claims: claims(&rates),
        comparisons: Vec::new(),
        report,
    })
}

fn claims([svrg, saga, sdca]: &[Vec<Rate>; 3]) -> Vec<Claim> {
    let last = svrg.len() - 1;
    let claim = |statement: &str, measured, verdict| Claim {
        statement: statement.into(),
        measured,
        verdict,
    };
    let beside_bounds = |rates: &[Rate]| {
        let pair = |rate: &Rate| {
            format!("{} against {}", digits(rate.in_samples.mean, 2), digits(rate.predicted, 2))
        };
        format!("Passes and their bound, as n grows: {}.", listed(rates.iter().map(pair)))
    };
    let is_fastest = |statement, of: fn(&Rate) -> Interval| {
        let [own, saga, sdca] = [svrg, saga, sdca].map(|rates| of(&rates[last]));
        let measured =
            format!("At n = {}: SVRG {own}, against SAGA {saga}, SDCA {sdca}.", svrg[last].terms);
        let is_tie = [saga, sdca].iter().all(|other| !own.is_below(other) && !other.is_below(&own));
        let verdict = Verdict::of([saga, sdca].map(|other| own.is_below(&other)));
        claim(statement, measured, if is_tie { Verdict::Tie } else { verdict })
    };
    let [first, end] = [&svrg[0], &svrg[last]];
    vec![
        claim(
            "SVRG is at least as fast as Corollary 2 says.",
            beside_bounds(svrg),
            Verdict::of(svrg.iter().map(|rate| rate.in_samples.high <= rate.predicted)),
        ),
        claim(
            "SVRG needs fewer passes as n/κ grows.",
            format!(
                "{} at n = {}, and {} at n = {}.",
                first.in_samples, first.terms, end.in_samples, end.terms
            ),
            Verdict::of([end.in_samples.is_below(&first.in_samples)]),
        ),
        claim(
            "SDCA is no faster than Proposition 1 allows, whatever n is.",
            beside_bounds(sdca),
            Verdict::of(sdca.iter().map(|rate| rate.in_samples.low >= rate.predicted)),
        ),
        is_fastest("Where n is far above κ, SVRG is faster than SAGA and SDCA.", |rate| {
            rate.in_samples
        }),
        is_fastest(
            "Beyond the paper: it is so too if an epoch costs its n + 2m gradients.",
            |rate| rate.in_gradients,
        ),
    ]
}

fn figure(rates: &[Vec<Rate>; 3]) -> Figure {
    let ratio = |rate: &Rate| rate.terms as f64 / SMOOTHNESS;
    let (mut curves, mut bounds) = (Vec::new(), Vec::new());
    for ((&(_, name, bound), rates), style) in KINDS.iter().zip(rates).zip([4, 3, 5]) {
        let band = |rate: &Rate| Some((ratio(rate), quartiles(rate.runs.clone())?));
        curves.push(Curve::measured(name, style, rates.iter().filter_map(band).collect()));
        let predicted = rates.iter().map(|rate| (ratio(rate), rate.predicted));
        bounds.push(Curve::predicted(&format!("{name}, {bound}"), style, predicted));
    }
    Figure {
        name: Part::Svrg.name().into(),
        caption: "The passes that divide the error by e. Dashed lines are the theorems' bounds."
            .into(),
        x_label: "n/κ".into(),
        y_label: "passes for each factor e".into(),
        curves: [curves, bounds].concat(),
        ceiling: f64::INFINITY,
    }
}

fn table(rates: &[Vec<Rate>; 3]) -> Table {
    let header =
        KINDS.iter().flat_map(|&(_, name, bound)| [name.into(), format!("{name}, {bound}")]);
    let row = |at: usize| {
        let cells = rates
            .iter()
            .flat_map(|rates| [rates[at].in_samples.to_string(), digits(rates[at].predicted, 3)]);
        Vec::from_iter([rates[0][at].terms.to_string()].into_iter().chain(cells))
    };
    Table::new(["n".to_owned()].into_iter().chain(header), (0..rates[0].len()).map(row))
}

fn sheet(rates: &[Vec<Rate>; 3], seeds: &[u64]) -> Table {
    let mut rows = Vec::new();
    for (&(_, name, _), rates) in KINDS.iter().zip(rates) {
        for Rate { terms, runs, predicted, .. } in rates {
            rows.extend(seeds.iter().zip(runs).map(|(seed, &passes)| {
                [
                    name.into(),
                    terms.to_string(),
                    seed.to_string(),
                    exact(Some(passes)),
                    exact(Some(*predicted)),
                ]
            }));
        }
    }
    Table::new(["method", "n", "seed", "passes", "bound"], rows)
}

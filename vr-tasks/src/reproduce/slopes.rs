//! ε⁻³ against ε⁻⁴: how the gradients that a method takes grow as its accuracy improves.

use rand_distr::{Distribution, StandardNormal};
use statrs::statistics::Statistics;
use vr_core::rand::Rng;
use vr_core::{
    Bias, Constants, Generator, Goal, Method, Oracle, Problem, Recursive, Setup, Solver, generator,
};

use super::claim::listed;
use super::{Claim, Finding, Part, Reproduction, Verdict};
use crate::compare::crew::Crew;
use crate::compare::interval::quartiles;
use crate::compare::report::Block;
use crate::compare::report::figure::{Curve, Figure};
use crate::compare::report::race::exact;
use crate::compare::report::table::Table;
use crate::compare::{Interval, Report};
use crate::{Control, TaskError};

const TITLE: &str = "Sample complexity: ε⁻³ against ε⁻⁴ (Theorem 2.8)";
/// Over a shorter range of T, the two kinds of method nearly meet.
const STEPS: [u64; 6] = [1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15];
/// For each seed and T, at full size.
const PATHS: f64 = 20.0;
const START: f64 = 2.0;
/// Each method's name, its style in chapter 5's figures, and its setup of Theorem 2.7.
const METHODS: [(&str, usize, Option<Setup>); 5] = [
    ("SGD", 0, None),
    ("SPIDER", 1, Some(Setup::SPIDER)),
    ("SARAH", 2, Some(Setup::SARAH)),
    ("New 2", 5, Some(Setup::NEW2)),
    ("New 1", 6, Some(Setup::NEW1)),
];
const SETUP: &str = "F(x) = 1 − cos x, from x = 2, with the gradients (1 + a)·sin x + b·cos x for \
    standard Gaussian a and b. For each T from 2¹⁰ to 2¹⁵, a method runs with that T's own \
    parameters: those of Theorem 2.7, or for SGD α = 2/√T. ε² is the mean of ‖∇F‖² over the steps \
    and over several paths, and N counts the gradients. The exponent p of N ∝ ε⁻ᵖ is fitted for \
    each seed. It shows that a schedule delivers its rate, and is no lower bound.";

/// The noise has variance 1 everywhere, and so has its derivative. It varies with x, so it does
/// not cancel between the two points of a recursive step.
struct NoisySine;

impl Oracle for NoisySine {
    /// The means of a and b.
    type Batch = [f64; 2];

    fn draw(&mut self, generator: &mut Generator, size: usize, means: &mut [f64; 2]) {
        let deviation = (size as f64).sqrt().recip();
        means.fill_with(|| deviation * Distribution::<f64>::sample(&StandardNormal, generator));
    }

    fn add_gradient(&mut self, [a, b]: &[f64; 2], x: &[f64], weight: f64, out: &mut [f64]) {
        let (sin, cos) = x[0].sin_cos();
        out[0] += weight * ((1.0 + a) * sin + b * cos);
    }
}

/// N and ε, for each T.
type Accuracies = Vec<(f64, f64)>;

fn measure(setup: Option<Setup>, seed: u64, paths: usize) -> Result<Accuracies, TaskError> {
    let constants = Constants {
        smoothness: 1.0,
        average_smoothness: 2_f64.sqrt(),
        variance: 1.0,
        initial_gap: 1.0 - START.cos(),
        bias: Bias::None,
    };
    let (mut problem, mut seeds) = (Problem::new(NoisySine), generator(seed, 0));
    let at_length = |steps: u64| {
        let schedule = match setup {
            Some(setup) => constants.plan(setup, Goal::Steps(steps))?.parameters,
            None => Method::sgd().batch(1).step(2.0 / (steps as f64).sqrt()).parameters(None)?,
        };
        let (mut squares, mut gradients) = (0.0, 0);
        for _ in 0..paths {
            let mut solver =
                Recursive::with_schedule(&mut problem, &[START], schedule, seeds.next_u64())?;
            for _ in 0..steps {
                squares += solver.x()[0].sin().powi(2);
                solver.step(&mut problem);
            }
            gradients = Solver::<Problem<NoisySine>>::work(&solver).gradients;
        }
        Ok((gradients as f64, (squares / (paths as f64 * steps as f64)).sqrt()))
    };
    STEPS.into_iter().map(at_length).collect()
}

fn exponent(found: &Accuracies) -> f64 {
    let (work, accuracy): (Vec<_>, Vec<_>) = found.iter().map(|(n, e)| (n.ln(), e.ln())).unzip();
    -work.iter().variance() / work.iter().covariance(accuracy.iter())
}

pub(super) fn run(options: &Reproduction, control: &mut Control) -> Result<Finding, TaskError> {
    let seeds = Vec::from_iter(options.protocol(1.0).final_seeds());
    let jobs = METHODS.iter().flat_map(|&(.., setup)| seeds.iter().map(move |&seed| (setup, seed)));
    let (jobs, paths) = (Vec::from_iter(jobs), (PATHS * options.share).ceil() as usize);
    let found = Crew::new(control, TITLE, jobs.len())
        .map(&jobs, |&(setup, seed)| measure(setup, seed, paths))?;

    let (mut curves, mut rows, mut exponents) = (Vec::new(), Vec::new(), Vec::new());
    for (&(name, style, _), runs) in METHODS.iter().zip(found.chunks(seeds.len())) {
        let band = |at: usize| {
            Some((runs[0][at].0, quartiles(runs.iter().map(|run| run[at].1).collect())?))
        };
        curves.push(Curve::measured(name, style, (0..STEPS.len()).filter_map(band).collect()));
        exponents
            .extend(Interval::of(&Vec::from_iter(runs.iter().map(exponent))).map(|p| (name, p)));
        for (seed, run) in seeds.iter().zip(runs) {
            rows.extend(STEPS.iter().zip(run).map(|(steps, &(gradients, accuracy))| {
                [
                    name.into(),
                    seed.to_string(),
                    steps.to_string(),
                    gradients.to_string(),
                    exact(Some(accuracy)),
                ]
            }));
        }
    }
    let most = found.iter().flatten().map(|(gradients, _)| *gradients).fold(0.0, f64::max);
    curves.extend([guide(&curves[0], 4, most), guide(&curves[3], 3, most)]);
    let name = Part::Slopes.name().to_owned();
    let figure = Figure {
        name: name.clone(),
        caption:
            "The accuracy that each length of run reaches. Dashed lines have the predicted slopes."
                .into(),
        x_label: "gradients N".into(),
        y_label: "accuracy ε".into(),
        curves,
        ceiling: f64::INFINITY,
    };
    let (sgd, recursive): (Vec<_>, Vec<_>) =
        exponents.into_iter().partition(|&(name, _)| name == "SGD");
    let claims = vec![
        claim("The recursive methods need on the order of ε⁻³ gradients.", &recursive, 3.0),
        claim("SGD needs on the order of ε⁻⁴.", &sgd, 4.0),
    ];
    let sheet = Table::new(["method", "seed", "steps", "gradients", "accuracy"], rows);
    let blocks = vec![Block::Text(SETUP.into()), Block::Figures(vec![figure])];
    let report = Report { blocks, sheets: vec![(name.clone(), sheet)], ..Report::default() };
    Ok(Finding { name, title: TITLE.into(), claims, comparisons: Vec::new(), report })
}

/// A line of N ∝ ε^−`power`, from the first point of `curve` to the `last` N.
fn guide(curve: &Curve, power: u8, last: f64) -> Curve {
    let (first, [_, accuracy, _]) = curve.points[0];
    let at = |work: f64| (work, accuracy * (first / work).powf(f64::from(power).recip()));
    Curve::predicted(&format!("p = {power}"), curve.style, [first, last].into_iter().map(at))
}

fn claim(statement: &str, exponents: &[(&str, Interval)], predicted: f64) -> Claim {
    let found = listed(exponents.iter().map(|(name, exponent)| format!("{name} {exponent}")));
    let rounds_to_it =
        |(_, p): &(&str, Interval)| [p.low, p.high].map(f64::round) == [predicted; 2];
    Claim {
        statement: statement.into(),
        measured: format!(
            "Exponent p: {found}. It agrees if its whole interval rounds to {predicted}."
        ),
        verdict: Verdict::of(exponents.iter().map(rounds_to_it)),
    }
}

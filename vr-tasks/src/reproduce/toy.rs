//! Figure 5.1: the toy problem, ln(1 + ½‖Ax − b‖²) with noise on its gradient.

use vr_core::nalgebra::DMatrix;
use vr_core::{Oracle, Problem};
use vr_datasets::{Scaler, Scaling};
use vr_models::Toy;

use super::chapter::{RESTARTED, Stated};
use super::claim::{Judge, listed};
use super::data::{Source, dense_values};
use super::{Claim, Finding, Reproduction, Verdict};
use crate::compare::report::table::digits;
use crate::compare::trace::Measure;
use crate::compare::{Comparison, Entrant, Race};
use crate::{Control, TaskError};

const SAMPLES: f64 = 1e6;
const REDUCED: [&str; 5] = ["SPIDER", "SARAH", "PAGE", "STORM", "New 2"];
/// A run has found the optimum if it leaves less than this share of its first excess.
const NEAR: f64 = 0.05;
const SETUP: &str = "The objective is (5.1), from x = 0. Both points of a recursive step see the \
    same noise. Its only stationary point is its minimum, but its gradient also vanishes far from \
    that, so a small gradient alone proves nothing. A run has diverged if it ends at more than twice \
    its first objective.";

pub(super) fn random(options: &Reproduction, control: &mut Control) -> Result<Finding, TaskError> {
    let data = "A (200 × 100) and b are standard Gaussian, and the noise has variance 10.";
    let toy = Toy::random(200, 100, 10_f64.sqrt(), 0)?;
    run(["toy-random", "random data", data], &toy, 1e-3, options, control)
}

/// The thesis does not say whether it scales the columns, so both ways are run.
pub(super) fn boston(
    options: &Reproduction,
    source: &Source,
    control: &mut Control,
) -> Result<[Finding; 2], TaskError> {
    let (data, prices) = source.load::<f64>("boston")?;
    let mut scaled = |scaling, name, title| {
        let matrix =
            Scaler::fit(scaling, &data.features, &data.schema).apply(data.features.view())?;
        let a = DMatrix::from_row_slice(matrix.rows(), matrix.columns(), &dense_values(&matrix));
        let about = "A and b are the Boston house prices of Harrison and Rubinfeld, and the noise has variance 1.";
        run([name, title, about], &Toy::new(a, prices.clone().into(), 1.0)?, 1e-5, options, control)
    };
    Ok([
        scaled(Scaling::None, "toy-boston", "Boston housing, raw")?,
        scaled(Scaling::Standard, "toy-boston-standardised", "Boston housing, standardised")?,
    ])
}

fn run(
    [name, title, data]: [&str; 3],
    toy: &Toy,
    sgd_step: f64,
    options: &Reproduction,
    control: &mut Control,
) -> Result<Finding, TaskError> {
    let steps = [sgd_step, 0.01, 0.01, 0.01, 0.01];
    let stated = Stated { steps, momentum: 1e-4, storm: [0.1, 0.1, 0.01], storm_reset: false };
    let start = vec![0.0; toy.dimension().unwrap_or(0)];
    let enter =
        |(name, method)| Entrant::recursive(name, method, || Problem::new(toy.clone()), &start);
    let entrants = stated.methods().into_iter().map(enter).collect::<Result<_, _>>()?;
    let race = Race {
        notes: vec![data.into(), SETUP.into()],
        optimum: toy.minimum().map(Into::into),
        ..Race::new(format!("The toy problem on {title} (Figure 5.1)"), entrants)
    };
    let races = vec![race.run(&options.protocol(SAMPLES), control)?];

    let gradient = Judge(&races, Measure::GradientNorm);
    let claims = vec![
        gradient.leads(
            "New 2 and STORM reach the smallest gradient norms.",
            &["New 2", "STORM"],
            &[&["SGD"][..], &RESTARTED].concat(),
        ),
        gradient.beats("SARAH and PAGE are better than SPIDER.", &["SARAH", "PAGE"], &["SPIDER"]),
        gradient.beats("Every variance-reduced method is better than SGD.", &REDUCED, &["SGD"]),
        sgd_finds_the_optimum(&races),
        others_find_other_points(&races),
    ];
    Ok(stated.finding(name, races, claims))
}

fn sgd_finds_the_optimum(races: &[Comparison]) -> Claim {
    let first = races[0].start(Measure::Objective).unwrap_or(0.0);
    let sgd = Judge(races, Measure::Objective).endings(&["SGD"]);
    Claim {
        statement: "SGD converges to the global optimum.".into(),
        measured: format!(
            "Final excess: {}, from {} at the start. Below {}% of that counts as converged.",
            listed(&sgd),
            digits(first, 2),
            100.0 * NEAR
        ),
        verdict: Verdict::of(
            sgd.iter().map(|sgd| sgd.value.is_some_and(|left| left.high < NEAR * first)),
        ),
    }
}

/// A method seems to be at another stationary point if its gradient is smaller than SGD's and its
/// objective is higher. If that objective is above the start's, it is only on its way out.
fn others_find_other_points(races: &[Comparison]) -> Claim {
    let [excess, gradient] = [Measure::Objective, Measure::GradientNorm].map(|by| Judge(races, by));
    let first = races[0].start(Measure::Objective).unwrap_or(0.0);
    let (sgd_excess, sgd_gradient) = (excess.endings(&["SGD"])[0], gradient.endings(&["SGD"])[0]);
    let pairs = excess.endings(&REDUCED).into_iter().zip(gradient.endings(&REDUCED));
    let elsewhere =
        pairs.filter(|(excess, norm)| norm.is_below(&sgd_gradient) && sgd_excess.is_below(excess));
    let elsewhere = Vec::from_iter(elsewhere.map(|(excess, _)| excess));
    let first = digits(first, 2);
    let (measured, verdict) = match elsewhere.iter().filter(|at| !at.ran_away).count() {
        _ if elsewhere.is_empty() => (
            "None has both a smaller gradient and a higher objective than SGD.".into(),
            Verdict::Fails,
        ),
        staying => (
            format!(
                "Final excess of those with a smaller gradient and a higher objective than SGD: {}, from {first} at the start.",
                listed(&elsewhere)
            ),
            match staying {
                0 => Verdict::ByDivergence,
                _ => Verdict::of([true, staying == REDUCED.len()]),
            },
        ),
    };
    Claim {
        statement: "The variance-reduced methods converge to other stationary points.".into(),
        measured,
        verdict,
    }
}

//! Policy evaluation: the values v of a Markov chain minimise the Bellman residual,
//!
//! > Σ over states s of (v(s) − E[r + γ·v(s′) | s])²/2.
//!
//! The expectation is inside the square. Squaring single transitions gives other values.

use vr_compositional::vr_core::nalgebra::{DMatrix, DVector};
use vr_compositional::vr_core::rand::RngExt;
use vr_compositional::vr_core::{Budget, Error, Limits, Method, Run};
use vr_compositional::{Closures, Composed, Inner, Outer, Source, Tracking};

const STATES: usize = 7;
const DISCOUNT: f64 = 0.7;

/// A walk on a ring, which pays 1 for each visit to state 0.
fn next(state: usize, forwards: bool) -> usize {
    (state + if forwards { 1 } else { STATES - 1 }) % STATES
}

fn reward(state: usize) -> f64 {
    f64::from(state == 0)
}

fn main() -> Result<(), Error> {
    // One sample is a simulated transition from each state.
    let transitions = Source::stream(|generator| -> [usize; STATES] {
        std::array::from_fn(|state| next(state, generator.random()))
    });
    let residuals = Inner::new(
        transitions,
        STATES,
        |v, to, mut out| (0..STATES).for_each(|s| out[s] = v[s] - reward(s) - DISCOUNT * v[to[s]]),
        |_, slope, to, mut out| {
            for s in 0..STATES {
                out[s] += slope[s];
                out[to[s]] -= DISCOUNT * slope[s];
            }
        },
    );
    let square = Outer::new(Source::indices(1), |y, _, mut out| out.copy_from(&y))
        .with_value(|y, _| y.norm_squared() / 2.0);
    let mut problem = Composed::new(Closures::new(residuals, square));
    assert_eq!(problem.check_gradient(&[0.3, 0.1, 0.4, 0.1, 0.5, 0.9, 0.2])?, []);

    let chance = |s, to| [true, false].map(|way| f64::from(next(s, way) == to) / 2.0).iter().sum();
    let bellman = DMatrix::identity(STATES, STATES)
        - DISCOUNT * DMatrix::<f64>::from_fn(STATES, STATES, chance);
    let truth = bellman.lu().solve(&DVector::from_fn(STATES, |s, _| reward(s))).expect("γ < 1");

    let start = [0.0; STATES];
    let solvers = [
        ("Algorithm 4, STORM", Tracking::new(&mut problem, &start, &Method::storm())?),
        ("SCGD", Tracking::scgd(&mut problem, &start, &Method::sgd())?),
    ];
    for (name, solver) in solvers {
        let outcome =
            Run::new(solver).advance(&mut problem, &Limits::new(Budget::Samples(1 << 20)))?;
        println!("{name}: largest error {:.4}", (outcome.x - &truth).amax());
    }
    println!("true values {:.3?}", truth.as_slice());
    Ok(())
}

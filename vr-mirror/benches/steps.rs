//! Projections against sorting, and separable steps against the plain gradient step.

use divan::{Bencher, black_box};
use rand_distr::{Distribution, StandardNormal};
use vr_core::{Buffer, Descent, Iterate, Real, Step, generator};
use vr_mirror::{AnyStep, Blocks, Constraint, Geometry, Penalty};

fn main() {
    divan::main();
}

fn normal<F: Real>(length: usize, deviation: f64, seed: u64) -> Vec<F> {
    let values = StandardNormal.sample_iter(generator(seed, 0));
    values.take(length).map(|value: f64| F::of(deviation * value)).collect()
}

/// The projection that the search replaces, on the simplex or the unit L1 ball.
struct Sorting {
    signed: bool,
    sorted: Vec<f64>,
}

impl Step for Sorting {
    fn apply(&mut self, x: &mut [f64], h: &[f64], alpha: f64) {
        Descent.apply(x, h, alpha);
        let signed = self.signed;
        let level = |x: f64| if signed { x.abs() } else { x };
        self.sorted.clear();
        self.sorted.extend(x.iter().map(|&x| level(x)));
        self.sorted.sort_unstable_by(|a, b| b.partial_cmp(a).expect("no level is NaN"));
        let (mut excess, mut count) = (-1.0, 0.0);
        for &level in &self.sorted {
            if level * count <= excess {
                break;
            }
            (excess, count) = (excess + level, count + 1.0);
        }
        let threshold = if signed { f64::max(excess / count, 0.0) } else { excess / count };
        for x in x {
            *x = (level(*x) - threshold).max(0.0).copysign(if signed { *x } else { 1.0 });
        }
    }
}

/// One step from the simplex's centre. A long one leaves few non-zeros, a short one most.
fn project(bencher: Bencher, mut step: impl Step, length: usize, long: bool) {
    let mut x = vec![1.0 / length as f64; length];
    step.prepare(&mut x).expect("the centre is feasible");
    let alpha = if long { 1.0 } else { 1.0 / length as f64 };
    // Several directions, so that the branch predictor cannot learn one.
    let count = (100_000 / length).clamp(1, 100) as u64;
    let directions: Vec<Vec<f64>> = (0..count).map(|seed| normal(length, 1.0, seed)).collect();
    let (mut directions, mut next) = (directions.iter().cycle(), x.clone());
    bencher.bench_local(|| {
        let h = directions.next().expect("the cycle is endless");
        step.apply_into(&x, h, alpha, black_box(&mut next));
    });
}

macro_rules! projections {
    ($($name:ident: $constraint:expr, signed $signed:literal;)*) => {$(
        #[divan::bench_group(max_time = 0.5, min_time = 0.1)]
        mod $name {
            use super::*;

            const LENGTHS: [usize; 3] = [10, 1000, 1_000_000];

            #[divan::bench(args = LENGTHS, consts = [true, false])]
            fn search<const LONG: bool>(bencher: Bencher, length: usize) {
                let step = AnyStep::new(Geometry::Euclidean, Penalty::None, $constraint);
                project(bencher, step.expect("the pairing is exact"), length, LONG);
            }

            #[divan::bench(args = LENGTHS, consts = [true, false])]
            fn sorting<const LONG: bool>(bencher: Bencher, length: usize) {
                project(bencher, Sorting { signed: $signed, sorted: Vec::new() }, length, LONG);
            }
        }
    )*};
}

projections! {
    simplex: Constraint::Simplex, signed false;
    l1_ball: Constraint::L1Ball(1.0), signed true;
}

/// The steps of a softmax model on MNIST, whose ten classes are padded to sixteen.
#[divan::bench_group(min_time = 0.3)]
mod separable {
    use super::*;

    const WEIGHTS: usize = 784 * 16;
    const LENGTH: usize = WEIGHTS + 16;

    fn block(steps: impl FnOnce()) {
        pulp::Arch::new().dispatch(steps);
    }

    /// Steps as the run loop takes them, inside the oracle's choice of instructions.
    fn advance(bencher: Bencher, mut step: impl Step<f32>, growth: f32) {
        let mut x = Iterate::new(&normal(LENGTH, 1.0, 0), &mut step).expect("the start fits");
        let (h, mut alpha) = (Buffer::from(&normal(LENGTH, 1.0, 1)[..]), 1e-3);
        bencher.bench_local(|| {
            alpha *= growth;
            block(
                #[inline(always)]
                || black_box(&mut x).advance(black_box(&mut step), &h, alpha),
            );
        });
    }

    fn with_intercept(diagonal: bool, penalty: Penalty, set: Constraint) -> impl Step<f32> {
        let block = |length: usize, penalty, set| {
            let weights = (0..length).map(|i| 1.0 + (i % 7) as f64).collect();
            let geometry = if diagonal { Geometry::Diagonal(weights) } else { Geometry::Euclidean };
            AnyStep::new(geometry, penalty, set).expect("the pairing is exact")
        };
        let intercept = block(LENGTH - WEIGHTS, Penalty::None, Constraint::None);
        Blocks::new(block(WEIGHTS, penalty, set), WEIGHTS, intercept)
    }

    const ELASTIC_NET: Penalty = Penalty::ElasticNet { l1: 0.1, l2: 0.1 };
    const BOX: Constraint = Constraint::Box { lower: -1.0, upper: 1.0 };

    #[divan::bench]
    fn descent(bencher: Bencher) {
        advance(bencher, Descent, 1.0);
    }

    #[divan::bench(args = [false, true])]
    fn l1(bencher: Bencher, diagonal: bool) {
        advance(bencher, with_intercept(diagonal, Penalty::L1(0.1), Constraint::None), 1.0);
    }

    #[divan::bench(args = [false, true])]
    fn elastic_net_in_a_box(bencher: Bencher, diagonal: bool) {
        advance(bencher, with_intercept(diagonal, ELASTIC_NET, BOX), 1.0);
    }

    #[divan::bench(args = [false, true])]
    fn the_same_with_a_changing_step(bencher: Bencher, diagonal: bool) {
        advance(bencher, with_intercept(diagonal, ELASTIC_NET, BOX), 0.999_999);
    }
}

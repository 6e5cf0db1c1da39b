//! A small regression problem in every form that a user may give it.

use std::sync::LazyLock;

use nalgebra::{DMatrix, DVector, DVectorView, DVectorViewMut};
use vr_core::rand::RngExt;
use vr_core::{FiniteSum, Method, Preset, Problem, Real, Recursive, Run, Stream, generator};

pub const ROWS: usize = 400;
pub const START: [f64; 4] = [0.0; 4];

/// One sample in each column, and its target.
static DATA: LazyLock<(DMatrix<f64>, DVector<f64>)> = LazyLock::new(|| {
    let mut generator = generator(7, 0);
    let mut uniform = || generator.random_range(-1.0..1.0);
    let samples = DMatrix::from_fn(START.len(), ROWS, |i, _| (1.0 + i as f64 / 2.0) * uniform());
    let weights = DVector::from_column_slice(&[1.0, -2.0, 0.5, 1.5]);
    let targets = samples.tr_mul(&weights).map(|target| target + 0.5 * uniform());
    (samples, targets)
});

/// A loss of the residual r.
#[derive(Debug, Clone, Copy)]
pub struct Regression {
    loss: fn(f64) -> f64,
    slope: fn(f64) -> f64,
}

pub const SQUARED: Regression = Regression { loss: |r| r * r / 2.0, slope: |r| r };
/// Its gradient also vanishes at infinity.
pub const CAUCHY: Regression = Regression { loss: vr_testkit::rho, slope: vr_testkit::rho_prime };

fn residual<F: Real>(x: DVectorView<F>, i: usize) -> f64 {
    x.iter().zip(DATA.0.column(i)).map(|(x, a)| x.wide() * a).sum::<f64>() - DATA.1[i]
}

impl Regression {
    pub fn gradient<F: Real>(self, x: DVectorView<F>, i: usize, mut out: DVectorViewMut<F>) {
        let slope = (self.slope)(residual(x, i));
        out.iter_mut().zip(DATA.0.column(i)).for_each(|(out, a)| *out = F::of(slope * a));
    }

    pub fn sum<F: Real>(self, has_loss: bool) -> FiniteSum<'static, F> {
        let sum = FiniteSum::new(ROWS as u32, move |x, i, out| self.gradient(x, i, out));
        if has_loss { sum.with_loss(move |x, i| F::of((self.loss)(residual(x, i)))) } else { sum }
    }

    /// Draws rows, so it has the sum's objective but does not know it.
    pub fn stream<F: Real>(self, has_loss: bool) -> Stream<'static, usize, F> {
        let stream = Stream::new(
            |generator| generator.random_range(0..ROWS),
            move |x, &i, out| self.gradient(x, i, out),
        );
        let loss = move |x: DVectorView<F>, &i: &usize| F::of((self.loss)(residual(x, i)));
        if has_loss { stream.with_loss(loss) } else { stream }
    }

    pub fn objective<F: Real>(self, x: &[F]) -> f64 {
        (0..ROWS).map(|i| (self.loss)(residual(x.into(), i))).sum::<f64>() / ROWS as f64
    }

    pub fn gradient_norm<F: Real>(self, x: &[F]) -> f64 {
        let slopes = DVector::from_fn(ROWS, |i, _| (self.slope)(residual(x.into(), i)));
        (&DATA.0 * slopes).norm() / ROWS as f64
    }
}

/// The share of the squared loss's possible decrease from [`START`] that `x` has left.
pub fn excess<F: Real>(x: &[F]) -> f64 {
    let (samples, targets) = &*DATA;
    let best = (samples * samples.transpose()).cholesky().unwrap().solve(&(samples * targets));
    let least = SQUARED.objective(best.as_slice());
    (SQUARED.objective(x) - least) / (SQUARED.objective(&START) - least)
}

/// Every preset, with an automatic step and with a given one.
pub fn methods() -> impl Iterator<Item = Method> {
    Preset::ALL.into_iter().map(Method::from).flat_map(|method| [method, method.step(0.05)])
}

/// Least squares with its loss, and a run on it that has not started.
pub fn fresh_run(method: &Method) -> (Problem<FiniteSum<'static>>, Run<Recursive>) {
    let mut problem = Problem::new(SQUARED.sum(true));
    let run = Run::new(Recursive::new(&mut problem, &START, method).unwrap());
    (problem, run)
}

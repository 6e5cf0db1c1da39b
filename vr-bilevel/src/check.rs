//! Do the derivatives belong to the functions?

use vr_core::rand::RngExt;
use vr_core::{
    BatchSize, Error, Generator, Mismatch, Oracle, Problem, Real, Step, check_gradient, generator,
};

use crate::accurate::Solve;
use crate::{Bilevel, BilevelProblem, Level, Point, convert, dot};

/// The size of the batches on which the sampled derivatives are checked.
const BATCH: BatchSize = BatchSize::Sampled(32);

/// Something that a [`Bilevel`] oracle gives, or that follows from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Derivative {
    /// ∇ₓf, against f.
    UpperInX,
    /// ∇ᵧf, against f.
    UpperInY,
    /// ∇ᵧg, against g, if the oracle gives that.
    LowerInY,
    /// ∇²ᵧᵧg·v, against ∇ᵧg.
    HessianProduct,
    /// ∇²ₓᵧg·v, against ∇ᵧg.
    CrossProduct,
    /// ∇Φ, against Φ. Each difference takes an accurate solve, and a failed one counts as NaN.
    Hypergradient,
}

/// Compares every [`Derivative`] at (`x`, `y`) with central differences, as [`check_gradient`]
/// does, and lists the entries that differ. Pick a generic point: at zero, many wrong
/// derivatives are right.
///
/// ```
/// use vr_bilevel::{BilevelProblem, BilevelSum, Derivative, check_derivatives};
///
/// // f = y and g = ½(y − 2x)², whose gradient in x lacks its factor of two.
/// let sum = BilevelSum::new(
///     (1, |_, y, _, _, mut dy| {
///         dy[0] = 1.0;
///         y[0]
///     }),
///     (1, |x, y, _, mut dx, mut dy| {
///         dy[0] = y[0] - 2.0 * x[0];
///         dx[0] = -dy[0];
///         0.5 * dy[0] * dy[0]
///     }),
/// );
/// let wrong = check_derivatives(&mut BilevelProblem::new(sum), &[0.3], &[0.7])?;
/// assert_eq!([wrong[0].0, wrong[1].0], [Derivative::CrossProduct, Derivative::Hypergradient]);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub fn check_derivatives<F: Real>(
    problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    x: &[F],
    y: &[F],
) -> Result<Vec<(Derivative, Mismatch)>, Error> {
    use Derivative::*;
    problem.start_at(x, y)?;
    let (at, mut generator) = (Point { x, y }, generator(0, 0));
    let v: Vec<F> = y.iter().map(|_| F::of(generator.random_range(0.5..1.5))).collect();
    problem.draw(Level::Upper, &mut generator, BATCH);
    problem.draw(Level::Lower, &mut generator, BATCH);
    let has_lower_value = problem.oracle.lower_value(problem.lower.current(), at).is_some();
    let mut mismatches = Vec::new();
    for derivative in [UpperInX, UpperInY, LowerInY, HessianProduct, CrossProduct, Hypergradient] {
        if derivative != LowerInY || has_lower_value {
            let slice = Slice { problem: &mut *problem, derivative, at, v: &v };
            let centre = if slice.varies_x() { x } else { y };
            let found = check_gradient(&mut Problem::new(slice), centre)?;
            mismatches.extend(found.into_iter().map(|mismatch| (derivative, mismatch)));
        }
    }
    Ok(mismatches)
}

/// The function of x or y alone whose gradient `derivative` should be.
struct Slice<'a, O: Bilevel<F>, S, F: Real> {
    problem: &'a mut BilevelProblem<O, S, F>,
    derivative: Derivative,
    at: Point<'a, F>,
    v: &'a [F],
}

impl<'a, O: Bilevel<F>, S: Step<F>, F: Real> Slice<'a, O, S, F> {
    fn varies_x(&self) -> bool {
        use Derivative::*;
        matches!(self.derivative, UpperInX | CrossProduct | Hypergradient)
    }

    fn point<'b>(&self, z: &'b [F]) -> Point<'b, F>
    where
        'a: 'b,
    {
        if self.varies_x() { Point { x: z, y: self.at.y } } else { Point { x: self.at.x, y: z } }
    }

    fn solve(&mut self, at: Point<F>) -> Option<crate::Hypergradient<F>> {
        let accuracy = F::epsilon().wide().powf(0.6);
        Solve::new(at.x, at.y, accuracy).finish(self.problem, &mut 0).ok().cloned()
    }
}

impl<O: Bilevel<F>, S: Step<F>, F: Real> Oracle<F> for Slice<'_, O, S, F> {
    type Batch = ();

    fn draw(&mut self, _: &mut Generator, _: usize, (): &mut ()) {}

    /// The check asks once, with a weight of 1 and a zeroed `out`.
    fn add_gradient(&mut self, (): &(), z: &[F], weight: F, out: &mut [F]) {
        let (at, v, zeros) = (self.point(z), self.v, |like: &[F]| vec![F::zero(); like.len()]);
        let problem = &mut *self.problem;
        match self.derivative {
            Derivative::UpperInX => problem.add_upper_gradient(at, weight, out, &mut zeros(at.y)),
            Derivative::UpperInY => problem.add_upper_gradient(at, weight, &mut zeros(at.x), out),
            Derivative::LowerInY => problem.add_lower_gradient(at, weight, out),
            Derivative::HessianProduct => problem.add_hessian_product(at, v, weight, out),
            Derivative::CrossProduct => problem.add_cross_product(at, v, weight, out),
            Derivative::Hypergradient => match self.solve(at) {
                Some(found) => convert(&found.gradient, out),
                None => out.fill(F::nan()),
            },
        }
    }

    fn batch_loss(&mut self, (): &(), z: &[F]) -> Option<f64> {
        let (at, problem) = (self.point(z), &mut *self.problem);
        match self.derivative {
            Derivative::UpperInX | Derivative::UpperInY => Some(problem.upper_value(at)),
            Derivative::LowerInY => problem.oracle.lower_value(problem.lower.current(), at),
            Derivative::HessianProduct | Derivative::CrossProduct => {
                let mut gradient = vec![F::zero(); at.y.len()];
                problem.add_lower_gradient(at, F::one(), &mut gradient);
                Some(dot(&gradient, self.v))
            }
            Derivative::Hypergradient => Some(self.solve(at).map_or(f64::NAN, |at| at.objective)),
        }
    }
}

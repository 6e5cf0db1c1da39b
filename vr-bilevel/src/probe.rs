//! The curvature of the lower level, from which β and the series' scale follow.

use vr_core::rand::RngExt;
use vr_core::{BatchSize, Buffer, Generator, Real, Step};

use crate::{Bilevel, BilevelProblem, Level, Point};

/// The batches of the first probe, and of each later one.
pub(crate) const FIRST_BATCHES: u64 = 3;
pub(crate) const LATER_BATCHES: u64 = 1;
/// The power iterations on each.
pub(crate) const ITERATIONS: u64 = 5;

/// About the largest eigenvalue of M⁻¹∇²ᵧᵧg on one batch of `size`, by power iteration.
pub(crate) fn curvature<F: Real>(
    problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    generator: &mut Generator,
    at: Point<F>,
    size: BatchSize,
) -> f64 {
    let [mut image, mut direction] = [(); 2].map(|()| Buffer::zeros(at.y.len()));
    image.iter_mut().for_each(|entry| *entry = F::of(generator.random_range(-1.0..1.0)));
    problem.draw(Level::Lower, generator, size);
    let mut growth = problem.dual_norm(at.x, size, &image);
    for _ in 0..ITERATIONS {
        if !growth.is_normal() {
            break;
        }
        direction.copy_from_slice(problem.preconditioned(at.x, size, &image));
        image.fill(F::zero());
        problem.add_hessian_product(at, &direction, F::of(growth.recip()), &mut image);
        growth = problem.dual_norm(at.x, size, &image);
    }
    growth
}

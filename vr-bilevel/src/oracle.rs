//! What a bilevel problem tells a solver.

use vr_core::{BatchSize, Generator, Real};

/// One of the two objectives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// f, whose samples are ξ.
    Upper,
    /// g, whose samples are ζ.
    Lower,
}

/// The variables of both levels.
#[derive(Debug, Clone, Copy)]
pub struct Point<'a, F = f64> {
    /// The upper level's.
    pub x: &'a [F],
    /// The lower level's.
    pub y: &'a [F],
}

/// The three directions against which SOBA and SABA move. The upper level's share is
/// (∇ₓf, 0, ∇ᵧf), and the lower level's is (∇²ₓᵧg·v, ∇ᵧg, ∇²ᵧᵧg·v).
#[derive(Debug)]
pub struct Directions<'a, F = f64> {
    /// For x.
    pub x: &'a mut [F],
    /// For y.
    pub y: &'a mut [F],
    /// For v.
    pub v: &'a mut [F],
}

/// Sampled derivatives of f(x, y; ξ) and g(x, y; ζ). Every method is about a batch's mean, and
/// must draw nothing: one batch is evaluated at several points.
///
/// Only the first four methods are required. Products that are left out are found by central
/// differences of the gradients. [`BilevelSum`](crate::BilevelSum) builds a finite sum from two
/// closures, and `examples/own_problem.rs` implements this trait for a stream.
pub trait Bilevel<F: Real = f64> {
    /// Everything random about one batch of either level.
    type Batch: Default;

    /// Overwrites `batch` with `size` fresh samples of `level`.
    fn draw(
        &mut self,
        level: Level,
        generator: &mut Generator,
        size: usize,
        batch: &mut Self::Batch,
    );

    /// f.
    fn upper_value(&mut self, batch: &Self::Batch, at: Point<F>) -> f64;

    /// `out_x += weight · ∇ₓf` and `out_y += weight · ∇ᵧf`.
    fn add_upper_gradient(
        &mut self,
        batch: &Self::Batch,
        at: Point<F>,
        weight: F,
        out_x: &mut [F],
        out_y: &mut [F],
    );

    /// `out += weight · ∇ᵧg`.
    fn add_lower_gradient(&mut self, batch: &Self::Batch, at: Point<F>, weight: F, out: &mut [F]);

    /// `out += weight · ∇²ᵧᵧg·v`, and says whether it could.
    fn add_hessian_product(
        &mut self,
        _batch: &Self::Batch,
        _at: Point<F>,
        _v: &[F],
        _weight: F,
        _out: &mut [F],
    ) -> bool {
        false
    }

    /// `out += weight · ∇²ₓᵧg·v`, which is as long as x, and says whether it could.
    fn add_cross_product(
        &mut self,
        _batch: &Self::Batch,
        _at: Point<F>,
        _v: &[F],
        _weight: F,
        _out: &mut [F],
    ) -> bool {
        false
    }

    /// `out += weight · ∇ₓg`, and says whether it could. Two of these make a cross product,
    /// which otherwise takes two gradients for each entry of x.
    fn add_lower_gradient_in_x(
        &mut self,
        _batch: &Self::Batch,
        _at: Point<F>,
        _weight: F,
        _out: &mut [F],
    ) -> bool {
        false
    }

    /// g. Only [`check_derivatives`](crate::check_derivatives) reads it.
    fn lower_value(&mut self, _batch: &Self::Batch, _at: Point<F>) -> Option<f64> {
        None
    }

    /// The lengths of x and y, so that a wrong start is refused.
    fn dimensions(&self) -> Option<(usize, usize)> {
        None
    }

    /// The number of terms, if `level` is a finite sum. An oracle that gives it also gives
    /// [`select`](Self::select). A tolerance, exact checkpoints and SABA need it for both levels.
    fn terms(&self, _level: Level) -> Option<usize> {
        None
    }

    /// Overwrites `batch` with the given terms of a finite sum.
    fn select(&mut self, _level: Level, _terms: &[u32], _batch: &mut Self::Batch) {}

    /// Multiplies `vector` by M⁻¹, for a positive definite M that resembles ∇²ᵧᵧg on batches of
    /// `size`. Every step on y and v, and every linear solve, then uses it.
    fn precondition(&mut self, _x: &[F], _size: BatchSize, _vector: &mut [F]) {}

    /// About the least eigenvalue of M⁻¹∇²ᵧᵧg that matters. Where it is large, automatic steps
    /// on y are shorter than stability allows, and so less noisy.
    fn strong_convexity(&mut self, _x: &[F]) -> Option<f64> {
        None
    }

    /// How far an entry of x should move in the first pass. By default it is a tenth of the
    /// entries' size, or of 1. Automatic steps start from it, and adapt.
    fn reach(&self) -> Option<f64> {
        None
    }

    /// The entries of x that a lower batch's cross product can touch, if they are few and f does
    /// not depend on x. A [coordinatewise](crate::BilevelProblem::coordinatewise) step without
    /// momentum then moves only those.
    fn support<'a>(&self, _batch: &'a Self::Batch) -> Option<&'a [u32]> {
        None
    }

    /// The length of the record that [`refresh`](Self::refresh) keeps for one term. Without it,
    /// SABA keeps whole directions for each block of terms.
    fn record_length(&self, _level: Level) -> Option<usize> {
        None
    }

    /// SABA's visit to a batch, for a problem whose terms' directions for y and v follow from
    /// short `records`, as a linear model's follow from its slopes. Records start at zero.
    ///
    /// It renews the records, and adds the resulting change of the batch's mean directions to
    /// `change`, whose x is empty. What the records leave out, such as a penalty's share and all
    /// of the direction for x, it adds to `rest`.
    fn refresh(
        &mut self,
        _batch: &Self::Batch,
        _at: Point<F>,
        _v: &[F],
        _records: &mut [F],
        _change: Directions<F>,
        _rest: Directions<F>,
    ) {
    }

    /// Runs one of the solver's own passes over a vector. Override it to enable vector
    /// instructions.
    #[inline(always)]
    fn block<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}

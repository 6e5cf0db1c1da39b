//! What a compositional problem tells the solver.

use vr_core::{Assessment, Depth, Estimator, Generator, Real, two_points};

/// A point x, and an estimate y of the inner value there.
pub type Pair<'a, F = f64> = (&'a [F], &'a [F]);

/// The estimator that a batch is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// The inner value, which needs samples ζ.
    Inner,
    /// The chain rule's product, which needs independent pairs (ζ, ξ).
    Product,
}

/// Samples of F(x) = E f₁(E f₂(x; ζ); ξ).
///
/// The first four methods are required. Each other one unlocks something, or makes it faster.
/// [`Closures`](crate::Closures) builds a composition from closures. A part of F that depends on
/// x directly, such as a penalty, belongs in the product and in the outer value.
///
/// ```
/// use vr_compositional::{Composed, Composition, Pair, Part, minimize};
/// use vr_core::rand::RngExt;
/// use vr_core::{Budget, Generator, Limits, Method};
///
/// /// F = (E ζ·x − 3)²/2, with ζ uniform on [0, 2]. A batch is its mean ζ.
/// struct Fit;
/// impl Composition for Fit {
///     type Batch = f64;
///     fn inner_length(&self) -> usize {
///         1
///     }
///     fn draw(&mut self, _: Part, generator: &mut Generator, size: usize, batch: &mut f64) {
///         *batch = (0..size).map(|_| generator.random_range(0.0..2.0)).sum::<f64>() / size as f64;
///     }
///     fn add_inner(&mut self, zeta: &f64, x: &[f64], weight: f64, out: &mut [f64]) {
///         out[0] += weight * zeta * x[0];
///     }
///     fn add_product(&mut self, zeta: &f64, (_, y): Pair, weight: f64, out: &mut [f64]) {
///         out[0] += weight * zeta * (y[0] - 3.0);
///     }
/// }
///
/// let limits = Limits::new(Budget::Steps(5000));
/// let outcome = minimize(&mut Composed::new(Fit), &[0.0], &Method::storm(), &limits)?;
/// assert!((outcome.x[0] - 3.0).abs() < 0.15);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub trait Composition<F: Real = f64> {
    /// Everything random about one batch.
    type Batch: Default;

    /// The length of the inner value.
    fn inner_length(&self) -> usize;

    /// Overwrites `batch` with `size` fresh samples for `part`. Reviews also ask for the inner
    /// value of a batch that was drawn for the product.
    fn draw(&mut self, part: Part, generator: &mut Generator, size: usize, batch: &mut Self::Batch);

    /// `out += weight ·` the batch's mean f₂(x; ζ). It must draw nothing: the same batch is
    /// evaluated at two points.
    fn add_inner(&mut self, batch: &Self::Batch, x: &[F], weight: F, out: &mut [F]);

    /// `out += weight ·` the batch's mean ∇f₂(x; ζ)ᵀ∇f₁(y; ξ).
    fn add_product(&mut self, batch: &Self::Batch, at: Pair<F>, weight: F, out: &mut [F]);

    /// One update of the inner estimate: y ← c·y + f₂(x) − c·f₂(`old`), for c = `carry`. At c = 0,
    /// `old` is stale and must not be used. SCGD passes x itself as `old`.
    ///
    /// Override it to share work between the two points, or to hold y in another form, such as
    /// its logarithm.
    #[inline(always)]
    fn update_inner(
        &mut self,
        batch: &Self::Batch,
        [x, old]: [&[F]; 2],
        carry: F,
        y: &mut Estimator<F>,
    ) {
        y.update(carry, |y| match std::ptr::eq(x, old) {
            true => self.add_inner(batch, x, F::one() - carry, y),
            false => two_points(x, old, carry, |x, weight| self.add_inner(batch, x, weight, y)),
        });
    }

    /// `out +=` the product at `now`, less `carry` times that at `old`. Override it to share work
    /// between the two points. At `carry` = 0, `old` is stale and must not be used.
    #[inline(always)]
    fn add_product_difference(
        &mut self,
        batch: &Self::Batch,
        [now, old]: [Pair<F>; 2],
        carry: F,
        out: &mut [F],
    ) {
        two_points(now, old, carry, |at, weight| self.add_product(batch, at, weight, out));
    }

    /// Moves `y` into the domain of f₁. The recursion can leave it even if no sample does. The
    /// projection on a convex set that holds every true inner value only brings y closer.
    #[inline(always)]
    fn confine(&mut self, _y: &mut [F]) {}

    /// The mean f₁(y; ξ) of a batch for the product. Without it, reviews must integrate ∇F to see
    /// whether F falls.
    fn batch_outer(&mut self, _batch: &Self::Batch, _at: Pair<F>) -> Option<f64> {
        None
    }

    /// The length of x, so that a wrong start is refused.
    fn dimension(&self) -> Option<usize> {
        None
    }

    /// The samples in one pass, if both levels are finite sums. A composition that gives it also
    /// gives [`exact_inner`](Self::exact_inner) and [`exact_product`](Self::exact_product).
    fn terms(&self) -> Option<usize> {
        None
    }

    /// Overwrites `out` with F₂(x), and says whether it could.
    fn exact_inner(&mut self, _x: &[F], _out: &mut [f64]) -> bool {
        false
    }

    /// Overwrites `out` with ∇F₂(x)ᵀ∇F₁(y), and says whether it could. A tolerance needs it.
    fn exact_product(&mut self, _at: Pair<F>, _out: &mut [f64]) -> bool {
        false
    }

    /// F₁(y).
    fn exact_outer(&mut self, _at: Pair<F>) -> Option<f64> {
        None
    }

    /// Assesses F and any regulariser at `x`, for a problem with a certificate of its own. It also
    /// returns the sample evaluations that it took.
    fn review(&mut self, _x: &[F], _depth: Depth) -> Option<(Assessment, u64)> {
        None
    }

    /// Runs one block of steps. Override it to enable vector instructions for the whole block.
    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        steps()
    }
}

//! The pairings that have an exact step, checked at compile time.

use vr_core::{Error, Real, Step};

use crate::metric::Quadratic;
use crate::regularisers::{Elastic, Lasso};
use crate::sets::Coupling;
use crate::{
    Bounds, Entropic, Entropy, Everywhere, GroupLasso, Grouped, L1Ball, L2Ball, Mirror,
    NonNegative, PNorm, Projected, Separable, Simplex,
};

/// The exact step for a generator, a regulariser and a set. It fails if a setting is out of
/// range.
///
/// | generator | regulariser | set | step |
/// |---|---|---|---|
/// | Euclidean, diagonal | none, L1, weighted L1, elastic net | none, box, orthant | [`Separable`] |
/// | Euclidean, diagonal | none, L1, weighted L1, elastic net | L2 ball, L1 ball, simplex | [`Projected`] |
/// | Euclidean, diagonal | group lasso | none | [`Grouped`] |
/// | entropy | none, L1, weighted L1 | simplex, orthant | [`Entropic`] |
/// | p-norm | none, L1, weighted L1 | none, orthant | [`Mirror`] |
///
/// ```
/// use vr_core::Step;
/// use vr_mirror::{Euclidean, Everywhere, L1, pair};
///
/// let mut x = [3.0, 0.5];
/// pair(Euclidean, L1(1.0), Everywhere)?.apply(&mut x, &[0.0, 0.0], 1.0);
/// assert_eq!(x, [2.0, 0.0]);
/// # Ok::<(), vr_core::Error>(())
/// ```
///
/// Any other pairing does not compile:
///
/// ```compile_fail,E0277
/// use vr_core::Step;
/// use vr_mirror::{Entropy, L1, L2Ball, pair};
///
/// pair(Entropy, L1(1.0), L2Ball(1.0))?.apply(&mut [0.5], &[0.0], 1.0);
/// # Ok::<(), vr_core::Error>(())
/// ```
pub fn pair<G: Pairing<R, X, F>, R, X, F: Real>(
    generator: G,
    regulariser: R,
    set: X,
) -> Result<G::Step, Error> {
    generator.pair(regulariser, set)
}

/// A generator that solves (4.2) exactly with the regulariser `R` on the set `X`. See [`pair`].
#[diagnostic::on_unimplemented(
    message = "no exact step pairs `{Self}` with `{R}` on `{X}`",
    note = "the documentation of `vr_mirror::pair` lists the pairings"
)]
pub trait Pairing<R, X, F: Real = f64> {
    /// The solution.
    type Step: Step<F>;

    /// Checks the settings, and builds the step.
    fn pair(self, regulariser: R, set: X) -> Result<Self::Step, Error>;
}

/// Each row reads: type parameters, (generator, regulariser, set), the step, and how to build it.
macro_rules! pairings {
    ($([$($generics:tt)*] ($g:ty, $r:ty, $x:ty) => $step:ty = $build:expr;)*) => {$(
        impl<F: Real, $($generics)*> Pairing<$r, $x, F> for $g {
            type Step = $step;

            fn pair(self, regulariser: $r, set: $x) -> Result<$step, Error> {
                let build: fn($g, $r, $x) -> _ = $build;
                build(self, regulariser, set)
            }
        }
    )*};
}

pairings! {
    [G: Quadratic, R: Into<Elastic>, X: Into<Bounds>] (G, R, X) => Separable<F> =
        |g, r, x| Separable::new(g, r.into(), x.into());
    [G: Quadratic, R: Into<Elastic>] (G, R, L2Ball) => Projected<F> =
        |g, r, x| Projected::new(g, r.into(), Coupling::L2Ball(x.0));
    [G: Quadratic, R: Into<Elastic>] (G, R, L1Ball) => Projected<F> =
        |g, r, x| Projected::new(g, r.into(), Coupling::L1Ball(x.0));
    [G: Quadratic, R: Into<Elastic>] (G, R, Simplex) => Projected<F> =
        |g, r, _| Projected::new(g, r.into(), Coupling::Simplex);
    [G: Quadratic] (G, GroupLasso, Everywhere) => Grouped<F> = |g, r, _| Grouped::new(g, r);
    [R: Lasso] (Entropy, R, Simplex) => Entropic<F> = |_, r, _| Entropic::on_simplex(r.into());
    [R: Lasso] (Entropy, R, NonNegative) => Entropic<F> = |_, r, _| Entropic::on_orthant(r.into());
    [R: Lasso] (PNorm, R, Everywhere) => Mirror<PNorm, F> =
        |g, r, _| Mirror::p_norm(g, r.into(), false);
    [R: Lasso] (PNorm, R, NonNegative) => Mirror<PNorm, F> =
        |g, r, _| Mirror::p_norm(g, r.into(), true);
}

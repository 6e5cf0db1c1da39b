//! The same pairings, chosen at run time.

use vr_core::{Descent, Error, Real, Step};

use crate::metric::Quadratic;
use crate::regularisers::Elastic;
use crate::sets::Coupling;
use crate::{
    Bounds, Diagonal, ElasticNet, Entropic, Euclidean, GroupLasso, Grouped, L1, Mirror, NoPenalty,
    PNorm, Projected, Separable, WeightedL1,
};

/// A generator, for [`AnyStep`].
#[derive(Debug, Clone, PartialEq, Default)]
pub enum Geometry {
    /// [`Euclidean`].
    #[default]
    Euclidean,
    /// [`Diagonal`], with these weights.
    Diagonal(Vec<f64>),
    /// [`Entropy`](crate::Entropy).
    Entropy,
    /// [`PNorm`], with this p.
    PNorm(f64),
}

/// A regulariser, for [`AnyStep`].
#[derive(Debug, Clone, PartialEq, Default)]
#[expect(missing_docs, reason = "the fields are those of the linked types")]
pub enum Penalty {
    /// [`NoPenalty`].
    #[default]
    None,
    /// [`L1`], with this strength.
    L1(f64),
    /// [`WeightedL1`], with these strengths.
    WeightedL1(Vec<f64>),
    /// [`ElasticNet`]. With `l2` = 0 it pairs wherever L1 does.
    ElasticNet { l1: f64, l2: f64 },
    /// [`GroupLasso`].
    GroupLasso { strength: f64, sizes: Vec<usize> },
}

/// A set, for [`AnyStep`].
#[derive(Debug, Clone, Copy, PartialEq, Default)]
#[expect(missing_docs, reason = "the fields are those of the linked type")]
pub enum Constraint {
    /// [`Everywhere`](crate::Everywhere).
    #[default]
    None,
    /// [`Bounds`].
    Box { lower: f64, upper: f64 },
    /// [`NonNegative`](crate::NonNegative).
    NonNegative,
    /// [`L2Ball`](crate::L2Ball), with this radius.
    L2Ball(f64),
    /// [`L1Ball`](crate::L1Ball), with this radius.
    L1Ball(f64),
    /// [`Simplex`](crate::Simplex).
    Simplex,
}

/// Why [`AnyStep::new`] has no step to give.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum PairingError {
    #[error(transparent)]
    Setting(#[from] Error),
    #[error("the {geometry} geometry has no exact step with {penalty} and {constraint}")]
    NoExactStep { geometry: &'static str, penalty: &'static str, constraint: &'static str },
}

/// Any step that [`pair`](crate::pair) can build. It is an enum, so a separable step is still
/// inlined into the solver.
///
/// ```
/// use vr_core::Step;
/// use vr_mirror::{AnyStep, Constraint, Geometry, Penalty};
///
/// let mut x = [2.0, 1.5, -1.0];
/// AnyStep::new(Geometry::Euclidean, Penalty::None, Constraint::Simplex)?.prepare(&mut x)?;
/// assert_eq!(x, [0.75, 0.25, 0.0]);
///
/// let refused = AnyStep::<f64>::new(Geometry::Entropy, Penalty::None, Constraint::L2Ball(1.0));
/// let message = "the entropy geometry has no exact step with no penalty and an L2 ball";
/// assert_eq!(refused.unwrap_err().to_string(), message);
/// # Ok::<(), vr_mirror::PairingError>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is named after its step")]
pub enum AnyStep<F: Real = f64> {
    Descent(Descent),
    Separable(Separable<F>),
    Projected(Projected<F>),
    Grouped(Grouped<F>),
    Entropic(Entropic<F>),
    PNorm(Mirror<PNorm, F>),
}

impl<F: Real> AnyStep<F> {
    /// The exact step for this pairing, or the reason that there is none.
    pub fn new(
        geometry: Geometry,
        penalty: Penalty,
        constraint: Constraint,
    ) -> Result<Self, PairingError> {
        let refusal = PairingError::NoExactStep {
            geometry: geometry.name(),
            penalty: penalty.name(),
            constraint: constraint.name(),
        };
        let is_smooth = penalty == Penalty::None && constraint == Constraint::None;
        let step = match geometry {
            Geometry::Euclidean if is_smooth => return Ok(Self::Descent(Descent)),
            Geometry::Euclidean => Self::quadratic(Euclidean, penalty, constraint),
            Geometry::Diagonal(weights) => Self::quadratic(Diagonal(weights), penalty, constraint),
            Geometry::Entropy => Self::entropic(penalty, constraint),
            Geometry::PNorm(p) => Self::p_norm(PNorm(p), penalty, constraint),
        };
        Ok(step.ok_or(refusal)??)
    }

    fn quadratic(
        generator: impl Quadratic,
        penalty: Penalty,
        constraint: Constraint,
    ) -> Option<Result<Self, Error>> {
        if let Penalty::GroupLasso { strength, sizes } = penalty {
            let step =
                || Grouped::new(generator, GroupLasso { strength, sizes }).map(Self::Grouped);
            return (constraint == Constraint::None).then(step);
        }
        let penalty = penalty.elastic()?;
        let separable = |g, r, bounds| Separable::new(g, r, bounds).map(Self::Separable);
        let projected = |g, r, set| Projected::new(g, r, set).map(Self::Projected);
        Some(match constraint {
            Constraint::None => separable(generator, penalty, Bounds::EVERYWHERE),
            Constraint::NonNegative => separable(generator, penalty, Bounds::NON_NEGATIVE),
            Constraint::Box { lower, upper } => {
                separable(generator, penalty, Bounds { lower, upper })
            }
            Constraint::L2Ball(radius) => projected(generator, penalty, Coupling::L2Ball(radius)),
            Constraint::L1Ball(radius) => projected(generator, penalty, Coupling::L1Ball(radius)),
            Constraint::Simplex => projected(generator, penalty, Coupling::Simplex),
        })
    }

    fn entropic(penalty: Penalty, constraint: Constraint) -> Option<Result<Self, Error>> {
        let step = match constraint {
            Constraint::Simplex => Entropic::on_simplex(penalty.lasso()?),
            Constraint::NonNegative => Entropic::on_orthant(penalty.lasso()?),
            _ => return None,
        };
        Some(step.map(Self::Entropic))
    }

    fn p_norm(p: PNorm, penalty: Penalty, constraint: Constraint) -> Option<Result<Self, Error>> {
        let non_negative = match constraint {
            Constraint::None => false,
            Constraint::NonNegative => true,
            _ => return None,
        };
        Some(Mirror::p_norm(p, penalty.lasso()?, non_negative).map(Self::PNorm))
    }
}

/// Runs `$call` on whichever step `$any` holds.
macro_rules! on_step {
    ($any:expr, $step:ident => $call:expr) => {
        match $any {
            AnyStep::Descent($step) => $call,
            AnyStep::Separable($step) => $call,
            AnyStep::Projected($step) => $call,
            AnyStep::Grouped($step) => $call,
            AnyStep::Entropic($step) => $call,
            AnyStep::PNorm($step) => $call,
        }
    };
}

impl<F: Real> Step<F> for AnyStep<F> {
    #[inline(always)]
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        on_step!(self, step => step.apply(x, h, alpha));
    }

    #[inline(always)]
    fn apply_into(&mut self, x: &[F], h: &[F], alpha: F, next: &mut [F]) {
        on_step!(self, step => step.apply_into(x, h, alpha, next));
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        on_step!(self, step => step.prepare(start))
    }

    fn penalty(&self, x: &[F]) -> f64 {
        on_step!(self, step => step.penalty(x))
    }

    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        on_step!(self, step => step.residual(x, alpha, gradient));
    }
}

impl Geometry {
    fn name(&self) -> &'static str {
        match self {
            Self::Euclidean => "Euclidean",
            Self::Diagonal(_) => "diagonal",
            Self::Entropy => "entropy",
            Self::PNorm(_) => "p-norm",
        }
    }
}

impl Penalty {
    fn name(&self) -> &'static str {
        match self {
            Self::None => "no penalty",
            Self::L1(_) => "an L1 penalty",
            Self::WeightedL1(_) => "a weighted L1 penalty",
            Self::ElasticNet { .. } => "an elastic net",
            Self::GroupLasso { .. } => "a group lasso",
        }
    }

    fn elastic(self) -> Option<Elastic> {
        match self {
            Self::None => Some(NoPenalty.into()),
            Self::L1(strength) => Some(L1(strength).into()),
            Self::WeightedL1(strengths) => Some(WeightedL1(strengths).into()),
            Self::ElasticNet { l1, l2 } => Some(ElasticNet { l1, l2 }.into()),
            Self::GroupLasso { .. } => None,
        }
    }

    fn lasso(self) -> Option<Elastic> {
        self.elastic().filter(|penalty| penalty.l2 == 0.0)
    }
}

impl Constraint {
    fn name(self) -> &'static str {
        match self {
            Self::None => "no constraint",
            Self::Box { .. } => "a box",
            Self::NonNegative => "the non-negative orthant",
            Self::L2Ball(_) => "an L2 ball",
            Self::L1Ball(_) => "an L1 ball",
            Self::Simplex => "the simplex",
        }
    }
}

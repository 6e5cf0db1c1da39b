//! The step of a recursive fit: the penalty, set and geometry on the weights, and free intercepts.

use vr_core::{Error, Real, Step};
use vr_mirror::{AnyStep, Blocks, Penalty};
use vr_models::{Architecture, Float};

use super::{Constraint, Geometry, Settings};
use crate::TaskError;

pub(crate) type ModelStep<F> = Blocks<OnWeights<F>, AnyStep<F>>;

/// The step for `settings`. With `curvatures`, one for each parameter, it is preconditioned.
pub(crate) fn model_step<F: Float>(
    settings: &Settings,
    architecture: &Architecture<F>,
    curvatures: Option<&[f64]>,
) -> Result<ModelStep<F>, TaskError> {
    let count = architecture.weight_count();
    let curved = match settings.geometry {
        None | Some(Geometry::Euclidean) => None,
        Some(Geometry::Entropy) => Some(vr_mirror::Geometry::Entropy),
        Some(Geometry::PNorm(p)) => Some(vr_mirror::Geometry::PNorm(p)),
    };
    // Zero is a fixed point of the L1 step, so only a set or a geometry can disturb the padding.
    let hides_padding =
        settings.constraint.is_some() && architecture.weight_positions().count() < count;
    let positions: Option<Vec<usize>> =
        (hides_padding || curved.is_some()).then(|| architecture.weight_positions().collect());
    let on_weights: Option<Vec<f64>> = curvatures.map(|all| match &positions {
        Some(positions) => positions.iter().map(|&at| all[at]).collect(),
        None => all[..count].to_vec(),
    });
    let mut on_intercepts = curvatures.map(|all| all[count..].to_vec());

    let l1 = settings.l1.filter(|&l1| l1 > 0.0);
    let mut penalty = l1.map_or(Penalty::None, Penalty::L1);
    let mut units = vec![1.0; positions.as_ref().map_or(0, Vec::len)];
    // A curved geometry has no weights of its own, so it is given rescaled coordinates.
    match (&curved, on_weights.as_ref().zip(on_intercepts.as_mut())) {
        (Some(_), Some((weights, intercepts)))
            if settings.constraint == Some(Constraint::Simplex) =>
        {
            // Rescaling would change the simplex, so the intercepts take the columns' scale.
            let mean = weights.iter().sum::<f64>() / weights.len().max(1) as f64;
            intercepts.iter_mut().for_each(|curvature| *curvature /= mean);
        }
        (Some(_), Some((weights, _))) => {
            units = weights.iter().map(|curvature| curvature.sqrt()).collect();
            penalty = l1
                .map_or(penalty, |l1| Penalty::WeightedL1(units.iter().map(|u| l1 / u).collect()));
        }
        _ => {}
    }
    let geometry = curved.unwrap_or_else(|| diagonal(on_weights));
    let step =
        AnyStep::new(geometry, penalty, settings.constraint.map(Into::into).unwrap_or_default())?;
    let free = AnyStep::new(diagonal(on_intercepts), Penalty::None, Default::default())?;
    let view = positions.map(|positions| View(positions.into_iter().zip(units).collect()));
    Ok(Blocks::new(OnWeights { step, view, x: Vec::new(), h: Vec::new() }, count, free))
}

fn diagonal(curvatures: Option<Vec<f64>>) -> vr_mirror::Geometry {
    curvatures.map(vr_mirror::Geometry::Diagonal).unwrap_or_default()
}

impl From<Constraint> for vr_mirror::Constraint {
    fn from(constraint: Constraint) -> Self {
        match constraint {
            Constraint::NonNegative => Self::NonNegative,
            Constraint::Simplex => Self::Simplex,
            Constraint::Ball(radius) => Self::L2Ball(radius),
            Constraint::L1Ball(radius) => Self::L1Ball(radius),
            Constraint::Box(lower, upper) => Self::Box { lower, upper },
        }
    }
}

/// The entries that a step sees, each with the factor by which its weight is magnified.
struct View(Vec<(usize, f64)>);

/// How a vector changes with the units: a point is magnified, and a gradient shrinks.
#[derive(Clone, Copy)]
enum Kind {
    Point,
    Gradient,
}

impl View {
    fn gather<T: Real>(&self, kind: Kind, from: &[T], into: &mut Vec<T>) {
        into.clear();
        into.extend(self.0.iter().map(|&(at, unit)| match kind {
            Kind::Point => from[at] * T::of(unit),
            Kind::Gradient => from[at] / T::of(unit),
        }));
    }

    fn scatter<T: Real>(&self, kind: Kind, from: &[T], into: &mut [T]) {
        for (&(at, unit), &value) in self.0.iter().zip(from) {
            into[at] = match kind {
                Kind::Point => value / T::of(unit),
                Kind::Gradient => value * T::of(unit),
            };
        }
    }
}

/// A step on a model's weights, through a view if their padding or units would disturb it.
pub(crate) struct OnWeights<F: Float> {
    step: AnyStep<F>,
    view: Option<View>,
    x: Vec<F>,
    h: Vec<F>,
}

impl<F: Float> Step<F> for OnWeights<F> {
    #[inline(always)]
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        let Some(view) = &self.view else { return self.step.apply(x, h, alpha) };
        view.gather(Kind::Point, x, &mut self.x);
        view.gather(Kind::Gradient, h, &mut self.h);
        self.step.apply(&mut self.x, &self.h, alpha);
        view.scatter(Kind::Point, &self.x, x);
    }

    #[inline(always)]
    fn apply_into(&mut self, x: &[F], h: &[F], alpha: F, next: &mut [F]) {
        if self.view.is_none() {
            return self.step.apply_into(x, h, alpha, next);
        }
        next.copy_from_slice(x);
        self.apply(next, h, alpha);
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        let Some(view) = &self.view else { return self.step.prepare(start) };
        view.gather(Kind::Point, start, &mut self.x);
        self.step.prepare(&mut self.x)?;
        view.scatter(Kind::Point, &self.x, start);
        Ok(())
    }

    fn penalty(&self, x: &[F]) -> f64 {
        let Some(view) = &self.view else { return self.step.penalty(x) };
        let mut seen = Vec::new();
        view.gather(Kind::Point, x, &mut seen);
        self.step.penalty(&seen)
    }

    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        let Some(view) = &self.view else { return self.step.residual(x, alpha, gradient) };
        let mut seen = Vec::new();
        view.gather(Kind::Point, x, &mut self.x);
        view.gather(Kind::Gradient, gradient, &mut seen);
        self.step.residual(&self.x, alpha, &mut seen);
        view.scatter(Kind::Gradient, &seen, gradient);
    }
}

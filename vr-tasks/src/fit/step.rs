//! The step of a recursive fit: the penalty, set and geometry on the weights, and free intercepts.

use vr_core::{Error, Step};
use vr_mirror::{AnyStep, Blocks, Penalty};
use vr_models::{Architecture, Float};

use super::{Constraint, Geometry, Settings};
use crate::TaskError;

pub(super) type ModelStep<F> = Blocks<OnWeights<F>, AnyStep<F>>;

/// The step for `settings`. With `curvatures`, one for each parameter, it is preconditioned.
pub(super) fn model_step<F: Float>(
    settings: &Settings,
    architecture: &Architecture<F>,
    curvatures: Option<&[f64]>,
) -> Result<ModelStep<F>, TaskError> {
    let count = architecture.weight_count();
    // Zero is a fixed point of the L1 step, so only a set or a geometry can disturb the padding.
    let real: Vec<usize> = match (settings.constraint, settings.geometry) {
        (None, None | Some(Geometry::Euclidean)) => Vec::new(),
        _ => architecture.weight_positions().collect(),
    };
    let positions = (1..count).contains(&real.len()).then_some(real);
    let (on_weights, on_intercepts) = curvatures.map(|all| all.split_at(count)).unzip();
    let on_weights = on_weights.map(|all| match &positions {
        Some(positions) => positions.iter().map(|&at| all[at]).collect(),
        None => all.to_vec(),
    });
    let mut on_intercepts = on_intercepts.map(<[f64]>::to_vec);

    let geometry = match settings.geometry {
        None | Some(Geometry::Euclidean) => diagonal(on_weights),
        Some(other) => {
            // These have no weights of their own, so the intercepts take the columns' mean scale.
            if let Some((weights, intercepts)) = on_weights.zip(on_intercepts.as_mut()) {
                let mean = weights.iter().sum::<f64>() / weights.len() as f64;
                intercepts.iter_mut().for_each(|curvature| *curvature /= mean);
            }
            match other {
                Geometry::PNorm(p) => vr_mirror::Geometry::PNorm(p),
                _ => vr_mirror::Geometry::Entropy,
            }
        }
    };
    let penalty = settings.l1.filter(|&l1| l1 > 0.0).map_or(Penalty::None, Penalty::L1);
    let step = AnyStep::new(geometry, penalty, settings.constraint.map(set).unwrap_or_default())?;
    let free = AnyStep::new(diagonal(on_intercepts), Penalty::None, Default::default())?;
    Ok(Blocks::new(OnWeights { step, positions, x: Vec::new(), h: Vec::new() }, count, free))
}

fn diagonal(curvatures: Option<Vec<f64>>) -> vr_mirror::Geometry {
    curvatures.map(vr_mirror::Geometry::Diagonal).unwrap_or_default()
}

fn set(constraint: Constraint) -> vr_mirror::Constraint {
    match constraint {
        Constraint::NonNegative => vr_mirror::Constraint::NonNegative,
        Constraint::Simplex => vr_mirror::Constraint::Simplex,
        Constraint::Ball(radius) => vr_mirror::Constraint::L2Ball(radius),
        Constraint::L1Ball(radius) => vr_mirror::Constraint::L1Ball(radius),
        Constraint::Box(lower, upper) => vr_mirror::Constraint::Box { lower, upper },
    }
}

/// A step on a model's weights that, where it matters, never sees their padding.
pub(super) struct OnWeights<F: Float> {
    step: AnyStep<F>,
    /// The entries to step on, unless that is all of them.
    positions: Option<Vec<usize>>,
    x: Vec<F>,
    h: Vec<F>,
}

fn gather<T: Copy>(positions: &[usize], from: &[T], into: &mut Vec<T>) {
    into.clear();
    into.extend(positions.iter().map(|&at| from[at]));
}

fn scatter<T: Copy>(positions: &[usize], from: &[T], into: &mut [T]) {
    positions.iter().zip(from).for_each(|(&at, &value)| into[at] = value);
}

impl<F: Float> Step<F> for OnWeights<F> {
    #[inline(always)]
    fn apply(&mut self, x: &mut [F], h: &[F], alpha: F) {
        let Some(positions) = &self.positions else { return self.step.apply(x, h, alpha) };
        gather(positions, x, &mut self.x);
        gather(positions, h, &mut self.h);
        self.step.apply(&mut self.x, &self.h, alpha);
        scatter(positions, &self.x, x);
    }

    #[inline(always)]
    fn apply_into(&mut self, x: &[F], h: &[F], alpha: F, next: &mut [F]) {
        if self.positions.is_none() {
            return self.step.apply_into(x, h, alpha, next);
        }
        next.copy_from_slice(x);
        self.apply(next, h, alpha);
    }

    fn prepare(&mut self, start: &mut [F]) -> Result<(), Error> {
        let Some(positions) = &self.positions else { return self.step.prepare(start) };
        gather(positions, start, &mut self.x);
        self.step.prepare(&mut self.x)?;
        scatter(positions, &self.x, start);
        Ok(())
    }

    fn penalty(&self, x: &[F]) -> f64 {
        self.step.penalty(x)
    }

    fn residual(&mut self, x: &[F], alpha: f64, gradient: &mut [f64]) {
        let Some(positions) = &self.positions else {
            return self.step.residual(x, alpha, gradient);
        };
        let mut part = Vec::new();
        gather(positions, x, &mut self.x);
        gather(positions, gradient, &mut part);
        self.step.residual(&self.x, alpha, &mut part);
        scatter(positions, &part, gradient);
    }
}

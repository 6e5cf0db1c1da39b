//! A preconditioner for the model: its Hessian's diagonal, as if the columns were centred.

use vr_core::{BatchSize, Buffer};
use vr_matrix::Batch;
use vr_models::{Float, Loss, Standardisation};

use super::side::Shape;

/// The share of the loss's diagonal that linear solves use. The loss's Hessian has many
/// eigenvalues far below its diagonal, and a penalty that dominates gathers those in one cluster.
const SHARE_IN_SOLVES: f64 = 0.01;

pub(super) struct Metric<F: Float> {
    shape: Shape,
    /// Empty if no column is worth centring.
    centres: Vec<F>,
    /// The loss's curvature in each parameter: on all rows, and on a batch.
    exact: Buffer<F>,
    sampled: Buffer<F>,
    per_output: Buffer<F>,
}

impl<F: Float> Metric<F> {
    /// For steps on `batch` rows, whose losses count `weight` on average.
    pub(super) fn new(standard: &Standardisation, shape: Shape, batch: usize, weight: f64) -> Self {
        let bend = match shape.loss {
            Loss::Softmax => 1.0 / shape.outputs as f64,
            loss => loss.curvature(),
        };
        let [exact, sampled] =
            [(None, SHARE_IN_SOLVES), (Some(batch), 1.0)].map(|(batch, share)| {
                let curvatures = standard.curvatures(batch).into_iter();
                Buffer::from(&*Vec::from_iter(
                    curvatures.map(|spread| F::of(share * weight * bend * spread)),
                ))
            });
        let is_centred = standard.centres().iter().any(|&centre| centre != 0.0);
        let centres = standard.centres().iter().filter(|_| is_centred).map(|&c| F::of(c)).collect();
        Self { shape, centres, exact, sampled, per_output: Buffer::zeros(shape.width) }
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, ridge: &[F], size: BatchSize, vector: &mut [F]) {
        let Shape { loss, outputs, width, weights, .. } = self.shape;
        let centres = Batch::of_dense(&self.centres, self.centres.len(), &[0]);
        let (of_weights, of_intercepts) = vector.split_at_mut(weights);
        if loss == Loss::Softmax && !of_intercepts.is_empty() {
            // A common shift has no curvature, so rounding must never start one.
            let mean = of_intercepts[..outputs].iter().copied().sum::<F>() / F::of(outputs as f64);
            of_intercepts[..outputs].iter_mut().for_each(|entry| *entry -= mean);
        }
        if !self.centres.is_empty() {
            self.per_output.iter_mut().zip(&*of_intercepts).for_each(|(out, &entry)| *out = -entry);
            centres.add_transposed(&self.per_output, width, of_weights);
        }
        let curvatures = if size == BatchSize::Exact { &self.exact } else { &self.sampled };
        for ((entry, &curvature), &ridge) in vector.iter_mut().zip(&**curvatures).zip(ridge) {
            *entry /= curvature + ridge;
        }
        if !self.centres.is_empty() {
            let (of_weights, of_intercepts) = vector.split_at_mut(weights);
            centres.multiply(of_weights, width, &mut self.per_output);
            of_intercepts
                .iter_mut()
                .zip(&*self.per_output)
                .for_each(|(entry, &shift)| *entry -= shift);
        }
    }

    /// The penalty's share of the curvature, on average over the weights that the data moves.
    pub(super) fn penalty_share(&self, ridge: &[F]) -> f64 {
        let (mut shares, mut total) = (0.0, f64::MIN_POSITIVE);
        for at in (0..self.shape.weights).step_by(self.shape.width) {
            let whole = (self.sampled[at] + ridge[at]).wide();
            let of_data = self.exact[at].wide() / whole;
            (shares, total) = (shares + of_data * ridge[at].wide() / whole, total + of_data);
        }
        shares / total
    }
}

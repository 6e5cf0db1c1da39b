//! The second-order steps' model of the curvature, for solvers of other objectives of the scores.

use serde::{Deserialize, Serialize};
use vr_core::Generator;
use vr_models::Float;

use super::hessian;
use super::smooth::Smooth;
use crate::LinearProblem;
use crate::auto::cost::Costs;

/// An estimate of the inverse of Σ bᵢ (xᵢ, 1)(xᵢ, 1)ᵀ plus the ridge, for each output's *bends*
/// bᵢ ≥ 0. It comes from all rows or a sample of them, or on wide data from the rows' kernel or
/// the diagonal. As a preconditioner it makes the columns' scales and offsets harmless.
///
/// ```
/// use vr_finite_sum::{InverseHessian, LinearProblem, Penalties};
/// use vr_matrix::{Dense, Matrix};
/// use vr_models::{Loss, Samples};
///
/// // One Newton step fits the line y = 2x − 1.
/// let matrix = Matrix::from(Dense::new(2, 1, vec![100.0, 101.0])?);
/// let samples = Samples::new(&matrix, &[199.0, 201.0], None)?;
/// let line = LinearProblem::new(samples, Loss::Squared, 1, true, Penalties::default())?;
/// let inverse = InverseHessian::new(&line, &[line.shares()], 1.0, &mut vr_core::generator(0, 0));
/// let mut x = line.correlate(line.targets());
/// inverse.apply(&line, &mut x);
/// assert!((x[0] - 2.0).abs() < 1e-9 && (x[1] + 1.0).abs() < 1e-7);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InverseHessian {
    model: Smooth,
    is_sampled: bool,
    is_diagonal: bool,
}

impl InverseHessian {
    /// Measures it from as many rows as take the time of so many `passes`, or from as many as it
    /// needs if that is more.
    pub fn new<F: Float>(
        problem: &LinearProblem<F>,
        bends: &[impl AsRef<[f64]>],
        passes: f64,
        generator: &mut Generator,
    ) -> Self {
        let costs = Costs::of(problem);
        let affordable = passes * costs.pass / (costs.measure(1) - costs.measure(0));
        let rows = (affordable as usize).min(costs.most_gram_rows).max(costs.gram_rows);
        let for_wide_data = bends.iter().filter(|_| !costs.has_gram);
        let for_wide_data = for_wide_data.map(|own| own.as_ref().to_vec()).collect();
        let (mut model, origin) =
            (Smooth::default(), vec![0.0; problem.architecture().dimension()]);
        for (output, own) in bends.iter().enumerate() {
            let gram =
                costs.has_gram.then(|| hessian::gram(problem, own.as_ref(), rows, generator));
            model.measure(problem, &origin, (output, &for_wide_data), gram);
        }
        let is_sampled = costs.has_gram && rows < costs.most_gram_rows;
        Self { model, is_sampled, is_diagonal: !costs.has_gram && costs.kernels == 0 }
    }

    /// About the least that a measurement costs, in passes.
    pub fn least_cost<F: Float>(problem: &LinearProblem<F>) -> f64 {
        let costs = Costs::of(problem);
        costs.measure(costs.gram_rows) / (costs.pass + costs.kernel_solves)
    }

    /// About what it costs in passes to form the whole matrix from all rows, if there is room.
    pub fn exact_cost<F: Float>(problem: &LinearProblem<F>) -> Option<f64> {
        let (costs, rows) = (Costs::of(problem), problem.rows());
        (costs.most_gram_rows == rows).then(|| costs.measure(rows) / costs.pass)
    }

    /// Whether a larger allowance would have measured it from more rows.
    pub fn is_sampled(&self) -> bool {
        self.is_sampled
    }

    /// Whether it knows only the diagonal.
    pub fn is_diagonal(&self) -> bool {
        self.is_diagonal
    }

    /// Multiplies a `vector`, laid out like a point, by the inverse.
    pub fn apply<F: Float>(&self, problem: &LinearProblem<F>, vector: &mut [f64]) {
        let mut downhill = problem.centred_gradient(vector);
        problem.drop_common_shift(&mut downhill);
        self.model.direction(problem, &mut downhill);
        let downhill = problem.uncentred(&downhill).unwrap_or(downhill);
        vector.iter_mut().zip(downhill).for_each(|(entry, downhill)| *entry = -downhill);
    }
}

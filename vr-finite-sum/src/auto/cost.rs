//! Rough costs of the solvers' parts, from the data's shape alone. No clock is read, so the
//! same data always take the same path.

use vr_matrix::Matrix;
use vr_models::Float;

use crate::LinearProblem;

/// A run can be cancelled only between steps.
const LONGEST_STEP: f64 = 7e8;
/// The largest Hessian that such a step can estimate.
const MAX_GRAM_TERMS: usize = 1500;
/// Hessians of this many entries in all are allowed however small the data.
const NEGLIGIBLE_ENTRIES: usize = 1 << 16;

/// Times are in nanoseconds on a typical core. Only their ratios matter.
#[derive(Debug, Clone, Copy)]
pub(super) struct Costs {
    /// The stored entries, and a few for each row's overhead.
    pub entries: f64,
    /// One full gradient.
    pub pass: f64,
    /// One pass of dual coordinate ascent.
    pub dual_pass: f64,
    measure_once: f64,
    measure_row: f64,
    /// Whether Hessians are formed. Together they are never larger than the data.
    pub has_gram: bool,
    /// How many matrices of rows by rows stand in for the Hessians of wide data: one for each
    /// output, one for all, or none. They too are never larger than the data.
    pub kernels: usize,
    /// Applying them for one direction.
    pub kernel_solves: f64,
    /// Whether a Hessian is summed entry by entry.
    pub gram_is_sparse: bool,
    /// How many rows go into a Hessian at first, and at most.
    pub gram_rows: usize,
    pub most_gram_rows: usize,
}

impl Costs {
    pub(super) fn of<F: Float>(problem: &LinearProblem<F>) -> Self {
        let (rows, terms) = (problem.rows() as f64, problem.terms() as f64);
        let (outputs, stored) = (problem.outputs() as f64, problem.matrix().values().len() as f64);
        let is_sparse = matches!(problem.matrix(), Matrix::Csr(_));
        let lengths = (0..problem.rows())
            .step_by(problem.rows().div_ceil(32))
            .map(|row| problem.matrix().row(row).values().len() as f64);
        let variance = lengths.clone().map(|length| (length - stored / rows).powi(2)).sum::<f64>()
            / lengths.len() as f64;
        // The ends of uneven rows are mispredicted.
        let per_row = 6.0 * outputs + if variance > 4.0 { 12.0 } else { 0.0 };
        let vectors = (problem.width() / 8) as f64;
        let per_entry = if is_sparse { 0.8 + 0.8 * vectors } else { 0.35 + 0.25 * vectors };
        let pass = stored * per_entry + rows * per_row + terms * 8.0 * problem.width() as f64;
        let dual_pass = stored * (1.3 * per_entry + if is_sparse { 0.0 } else { 0.5 * vectors })
            + rows * (35.0 + 6.0 * outputs);

        let sparse_row = 0.5 * ((stored / rows + 4.0).powi(2) + variance);
        let dense_row = 0.022 * (terms + 16.0).powi(2);
        let per_row = if is_sparse { sparse_row.min(dense_row) } else { dense_row };
        // Sampling needs leverages, and risks more iterations.
        let wanted = (10.0 * terms).max(pass / outputs / per_row).max(1000.0);
        let is_cheap = (rows - wanted) * per_row * outputs < 4.0 * pass;
        let room = problem.samples().matrix().values().len().max(NEGLIGIBLE_ENTRIES);
        let has_gram = problem.terms() <= MAX_GRAM_TERMS && outputs * terms * terms <= room as f64;
        let most_gram_rows = if has_gram { rows.min(LONGEST_STEP / per_row) } else { 0.0 };
        let per_output = if has_gram { terms.powi(3) / 40.0 } else { 1.5 * stored };

        let kernel = rows.powi(3) / 40.0 + rows * stored * if is_sparse { 0.06 } else { 0.03 };
        // Only under a convex ridge has dual ascent been tried first, to show that they are needed.
        let is_ridge = problem.has_gap() && problem.penalties().l1 == 0.0;
        let kernels = [problem.outputs(), 1]
            .into_iter()
            .filter(|_| is_ridge && !has_gram && rows < terms && kernel <= LONGEST_STEP)
            .find(|&count| count as f64 * rows * rows <= room as f64)
            .unwrap_or(0);
        Self {
            entries: stored + 8.0 * rows,
            pass,
            dual_pass,
            measure_once: outputs * (per_output + 8.0 * rows) + kernels as f64 * kernel,
            measure_row: outputs * per_row,
            has_gram,
            kernels,
            kernel_solves: if kernels > 0 { 2.0 * outputs * stored } else { 0.0 },
            gram_is_sparse: is_sparse && sparse_row < dense_row,
            gram_rows: most_gram_rows.min(if is_cheap { rows } else { wanted }) as usize,
            most_gram_rows: most_gram_rows as usize,
        }
    }

    /// One measurement of the curvature of every output, from this many rows.
    pub(super) fn measure(&self, gram_rows: usize) -> f64 {
        self.measure_once + self.measure_row * gram_rows as f64
    }
}

//! Coordinates in which every column has the same scale, without touching the data.

use vr_matrix::{Csr, Matrix};

use crate::architecture::Slot;
use crate::{Architecture, ColumnScale, Float, Objective};

/// A mean below this share of the column's deviation is not worth subtracting.
const NEGLIGIBLE_MEAN: f64 = 0.1;

/// The centres and spreads of an objective's columns, and what follows from them: a gradient
/// norm, and a diagonal preconditioner. Without an intercept, nothing is centred.
///
/// ```
/// use vr_matrix::{Dense, Matrix};
/// use vr_models::{Architecture, Loss, Objective, Penalty, Samples, Standardisation};
///
/// let matrix = Matrix::from(Dense::new(2, 1, vec![990.0, 1010.0])?);
/// let samples = Samples::new(&matrix, &[0.0, 1.0], None)?;
/// let line = Architecture::new(1, &[], 1, true)?;
/// let objective = Objective::new(samples, line, Loss::Squared, Penalty::NONE)?;
/// assert_eq!(Standardisation::of(&objective).curvatures(None), [100.0, 1.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Standardisation {
    centres: Vec<f64>,
    /// E (x − centre)².
    spreads: Vec<f64>,
    /// E (x − mean)⁴ / E (x − centre)²: the size of the square in the rows that matter.
    peaks: Vec<f64>,
    first: Slot,
    dimension: usize,
    /// The penalty's curvature, in units of the loss's.
    ridge: f64,
    /// The smallest curvature whose inverse is safely within the float's range.
    least: f64,
    is_linear: bool,
}

impl Standardisation {
    /// Reads the objective's columns.
    pub fn of<F: Float>(objective: &Objective<F>) -> Self {
        let (samples, architecture) = (objective.samples(), objective.architecture());
        let moments = samples.matrix().column_moments(samples.weights());
        let least_mean = architecture.has_intercept().then_some(NEGLIGIBLE_MEAN);
        let scales = ColumnScale::of::<F>(&moments, least_mean);
        let (centres, spreads): (Vec<f64>, Vec<f64>) =
            scales.iter().map(|scale| (scale.centre, scale.spread)).unzip();
        let mut peaks = moments.fourth;
        for (peak, &spread) in peaks.iter_mut().zip(&spreads) {
            *peak = if spread > 0.0 && peak.is_finite() { *peak / spread } else { 0.0 };
        }
        Self {
            centres,
            spreads,
            peaks,
            first: architecture.slots[0].clone(),
            dimension: architecture.dimension(),
            ridge: objective.penalty().curvature() / objective.loss().curvature(),
            least: (F::min_positive_value() / F::epsilon()).wide(),
            is_linear: architecture.is_linear(),
        }
    }

    /// The centre of each column.
    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    /// Whether some column's curvature is beyond the range of `F`.
    pub fn overflows<F: Float>(&self) -> bool {
        (0..self.centres.len()).any(|column| !F::of(self.curvature(column, Some(1))).is_finite())
    }

    /// For each parameter, its curvature relative to an intercept's. Dividing a step by it puts
    /// all columns on one scale.
    ///
    /// On a `batch` of few rows, a column that is rarely large is very steep whenever it is,
    /// and so counts as steeper than its variance says. `None` stands for all rows.
    pub fn curvatures(&self, batch: Option<usize>) -> Vec<f64> {
        let mut curvatures = vec![1.0; self.dimension];
        let rows = curvatures[self.first.weights.clone()].chunks_exact_mut(self.first.width);
        for (column, row) in rows.enumerate() {
            row.fill(self.curvature(column, batch).max(self.least));
        }
        curvatures
    }

    fn curvature(&self, column: usize, batch: Option<usize>) -> f64 {
        let peak = batch.map_or(0.0, |size| self.peaks[column] / size as f64);
        let scale =
            ColumnScale { centre: self.centres[column], spread: self.spreads[column] + peak };
        scale.divisor() + self.ridge
    }

    /// A network's random start as it would be on standardised columns; zero if it is linear.
    pub fn start<F: Float>(&self, architecture: &Architecture<F>, seed: u64) -> Vec<F> {
        let mut x = architecture.start(seed);
        if !self.is_linear {
            let rows = x[self.first.weights.clone()].chunks_exact_mut(self.first.width);
            for (column, row) in rows.enumerate() {
                let varies = self.spreads[column] > 0.0;
                let factor =
                    if varies { self.curvature(column, Some(1)).sqrt().recip() } else { 0.0 };
                row.iter_mut().for_each(|w| *w = F::of(w.wide() * factor));
            }
        }
        x
    }

    /// Turns a point of a [centred](Objective::centred_by) objective into the same model of the
    /// raw rows.
    pub fn uncentre<F: vr_core::Real>(&self, x: &mut [F]) {
        for (output, at) in self.first.intercepts.clone().enumerate() {
            let weights =
                x[self.first.weights.clone()].iter().skip(output).step_by(self.first.width);
            let shift: f64 = weights.zip(&self.centres).map(|(w, centre)| w.wide() * centre).sum();
            x[at] = F::of(x[at].wide() - shift);
        }
    }

    /// The centres as a sparse row, unless all are zero.
    pub(crate) fn centre_row<F: Float>(&self) -> Option<Matrix<'static, F>> {
        let used = self.centres.iter().enumerate().filter(|(_, centre)| **centre != 0.0);
        let (indices, values): (Vec<u32>, Vec<F>) =
            used.map(|(j, &c)| (j as u32, F::of(c))).unzip();
        let row = Csr::new(self.centres.len(), vec![0, indices.len() as u64], indices, values);
        row.ok().map(Matrix::from).filter(|row| !row.values().is_empty())
    }

    /// The norm of a gradient with respect to the weights of standardised columns.
    pub(crate) fn gradient_norm(&self, gradient: &[f64], is_centred: bool) -> f64 {
        let (weights, rest) = gradient.split_at(self.first.weights.end);
        let intercepts = &gradient[self.first.intercepts.clone()];
        let mut sum: f64 = rest.iter().map(|g| g * g).sum();
        for (column, row) in weights.chunks_exact(self.first.width).enumerate() {
            let centre = if is_centred { 0.0 } else { self.centres[column] };
            let centred = |(k, g): (usize, &f64)| g - intercepts.get(k).map_or(0.0, |b| centre * b);
            let squares: f64 = row.iter().enumerate().map(centred).map(|g| g * g).sum();
            sum += squares / self.curvature(column, None);
        }
        sum.sqrt()
    }
}

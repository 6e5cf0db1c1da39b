//! The rows as second-order steps see them: centred, and with a 1 appended for the intercept.
//!
//! Centring is the change of variables b′ = b + c·w. Any centres c give the same model, so they
//! come from a few rows. They keep a column far from zero from looking like the intercept's.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use vr_matrix::{Csr, Dense, Isa, Matrix, Row, add_scaled, dot, mapped_vec, prefetch_value};
use vr_models::Float;

use super::LinearProblem;

/// The rows behind a rough statistic.
const SAMPLED_ROWS: usize = 256;

/// What is worked out about the design on first use.
#[derive(Debug, Clone, Default)]
pub(super) struct Design<F: Float> {
    /// The columns that are centred, in rising order, with their centres.
    centres: OnceLock<Vec<(u32, f64)>>,
    leverages: OnceLock<Vec<f64>>,
    columns: Arc<OnceLock<Matrix<'static, F>>>,
}

/// Room for one row of the design.
#[derive(Default)]
pub(crate) struct RowBuffer {
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl<F: Float> LinearProblem<'_, F> {
    /// The number of columns of the design.
    #[inline(always)]
    pub(crate) fn terms(&self) -> usize {
        self.architecture.inputs() + usize::from(self.has_intercept())
    }

    /// The design for other weights on the same rows. It keeps the centres, so that one
    /// transposed copy serves both.
    pub(super) fn shared_design(&self) -> Design<F> {
        let centres = self.centres().to_vec().into();
        Design { centres, leverages: OnceLock::new(), columns: self.design.columns.clone() }
    }

    /// A few evenly spread rows that have weight.
    pub(crate) fn sampled_rows(&self) -> Vec<u32> {
        let weighty = || (0..).zip(&self.shares).filter(|(_, share)| **share > 0.0);
        weighty().map(|(row, _)| row).step_by(weighty().count().div_ceil(SAMPLED_ROWS)).collect()
    }

    #[inline(always)]
    fn centres(&self) -> &[(u32, f64)] {
        self.design.centres.get_or_init(|| self.find_centres())
    }

    fn find_centres(&self) -> Vec<(u32, f64)> {
        if !self.has_intercept() {
            return Vec::new();
        }
        let moments = self.matrix().select(&self.sampled_rows()).column_moments(None);
        // A mean of three deviations needs nine entries in ten, so sparse rows stay sparse.
        let is_dense = matches!(self.matrix(), Matrix::Dense(_));
        let matters = |&(j, mean): &(u32, f64)| mean * mean > 9.0 * moments.variance[j as usize];
        (0..).zip(moments.mean.iter().copied()).filter(|pair| is_dense || matters(pair)).collect()
    }

    /// One row of the design.
    #[inline(always)]
    pub(crate) fn design_row<'b>(&self, row: usize, buffer: &'b mut RowBuffer) -> Row<'b, f64> {
        let (RowBuffer { indices, values }, centres) = (buffer, self.centres());
        let row = self.matrix().row(row);
        values.clear();
        values.extend(row.values().iter().map(|x| x.wide()));
        let Row::Sparse(stored, _) = row else {
            values.iter_mut().zip(centres).for_each(|(x, (_, centre))| *x -= centre);
            values.extend(self.has_intercept().then_some(1.0));
            return Row::Dense(values);
        };
        indices.clear();
        indices.extend_from_slice(stored);
        let mut at = 0;
        for &(column, centre) in centres {
            at += indices[at..].iter().take_while(|&&index| index < column).count();
            if indices.get(at) != Some(&column) {
                indices.insert(at, column);
                values.insert(at, 0.0);
            }
            values[at] -= centre;
        }
        if self.has_intercept() {
            indices.push(self.architecture.inputs() as u32);
            values.push(1.0);
        }
        Row::Sparse(indices, values)
    }

    /// A gradient in the design's coordinates.
    pub(crate) fn centred_gradient<'g>(&self, gradient: &'g [f64]) -> Cow<'g, [f64]> {
        let (mut centred, intercepts) = (Cow::from(gradient), self.split(gradient).1);
        for &(column, centre) in self.centres() {
            let weights = &mut centred.to_mut()[column as usize * self.width()..][..self.width()];
            add_scaled(-centre, intercepts, weights);
        }
        centred
    }

    /// Turns a move in the design's coordinates into a move of the point.
    pub(crate) fn uncentre_move(&self, change: &mut [f64]) {
        let (weights, intercepts) = change.split_at_mut(self.architecture.weight_count());
        for &(column, centre) in self.centres() {
            let weights = &weights[column as usize * self.width()..][..self.width()];
            add_scaled(-centre, weights, intercepts);
        }
    }

    /// Σ `weights`ᵢ xᵢⱼ² for each column of the design.
    pub(crate) fn weighted_squares(&self, weights: &[f64]) -> Vec<f64> {
        let (mut sums, mut buffer) = (vec![0.0; self.terms()], RowBuffer::default());
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (row, &weight) in weights.iter().enumerate().filter(|(_, w)| **w > 0.0) {
                    match self.design_row(row, &mut buffer) {
                        Row::Dense(values) => {
                            sums.iter_mut().zip(values).for_each(|(sum, x)| *sum += weight * x * x);
                        }
                        row => row.for_each(|j, x| sums[j] += weight * x * x),
                    }
                }
            },
        );
        sums
    }

    /// Each row's weighted squared norm on columns of norm 1. It is at least 1 for a row that
    /// holds a column alone.
    pub(crate) fn leverages(&self) -> &[f64] {
        self.design.leverages.get_or_init(|| {
            let inverse = |square: f64| if square > 1e-300 { square.sqrt().recip() } else { 0.0 };
            let scales: Vec<_> =
                self.weighted_squares(&self.shares).into_iter().map(inverse).collect();
            let (mut buffer, mut leverages) = (RowBuffer::default(), self.shares.clone());
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    for (row, leverage) in leverages.iter_mut().enumerate().filter(|l| *l.1 > 0.0) {
                        let is_dense = matches!(self.design_row(row, &mut buffer), Row::Dense(_));
                        let RowBuffer { indices, values } = &mut buffer;
                        if is_dense {
                            values.iter_mut().zip(&scales).for_each(|(x, scale)| *x *= scale);
                        } else {
                            let entries = values.iter_mut().zip(&*indices);
                            entries.for_each(|(x, &j)| *x *= scales[j as usize]);
                        }
                        *leverage *= dot(values, values);
                    }
                },
            );
            leverages
        })
    }

    /// The transposed design. Its centred values are rounded to `F`, so it serves for
    /// curvature but not for gradients.
    pub(crate) fn design_columns(&self) -> &Matrix<'static, F> {
        self.design.columns.get_or_init(|| self.transpose())
    }

    fn transpose(&self) -> Matrix<'static, F> {
        let (rows, terms, mut buffer) = (self.rows(), self.terms(), RowBuffer::default());
        let narrow = |x: f64| F::of(x).min(F::max_value()).max(F::min_value());
        let transposed = if let Matrix::Dense(_) = self.matrix() {
            let mut values = vec![F::zero(); rows * terms];
            for i in 0..rows {
                self.design_row(i, &mut buffer).for_each(|j, x| values[j * rows + i] = narrow(x));
            }
            Dense::new(terms, rows, values).map(Matrix::from)
        } else {
            // Column j is counted two places on, so that filling it leaves its end one place on.
            let mut offsets = vec![0_u64; terms + 2];
            (0..rows).for_each(|i| self.matrix().row(i).for_each(|j, _| offsets[j + 2] += 1));
            let centred = self.centres().iter().map(|&(j, _)| j as usize);
            centred
                .chain(self.architecture.inputs()..terms)
                .for_each(|j| offsets[j + 2] = rows as u64);
            (1..offsets.len()).for_each(|j| offsets[j] += offsets[j - 1]);
            let stored = offsets.pop().unwrap_or(0) as usize;
            let (mut indices, mut values) = (mapped_vec(stored), mapped_vec(stored));
            indices.resize(stored, 0);
            values.resize(stored, F::zero());
            for i in 0..rows {
                // Rare columns are written far apart, so their places are fetched a row early.
                self.matrix().row((i + 1).min(rows - 1)).for_each(|j, _| {
                    let at = offsets[j + 1] as usize;
                    indices.get(at).inspect(|index| prefetch_value(*index));
                    values.get(at).inspect(|value| prefetch_value(*value));
                });
                self.design_row(i, &mut buffer).for_each(|j, x| {
                    let at = offsets[j + 1] as usize;
                    (indices[at], values[at]) = (i as u32, narrow(x));
                    offsets[j + 1] += 1;
                });
            }
            Csr::new(rows, offsets, indices, values).map(Matrix::from)
        };
        transposed.expect("the transpose of a valid matrix is valid")
    }
}

//! The rows as second-order steps see them: centred, and with a 1 appended for the level.

use std::ops::Range;

use vr_matrix::{Csr, Dense, Isa, Matrix, Row, dot};
use vr_models::Float;

use super::centres::entry;
use super::{LinearProblem, stretches, zeros};

/// The rows behind a rough statistic.
const SAMPLED_ROWS: usize = 64;

/// A few evenly spread rows that have weight.
pub(super) fn sampled_rows(shares: &[f64]) -> Vec<u32> {
    let length = shares.len().div_ceil(SAMPLED_ROWS);
    let first_weighty = |(first, shares): (usize, &[f64])| {
        shares.iter().position(|&share| share > 0.0).map(|at| (first + at) as u32)
    };
    (0..).step_by(length).zip(shares.chunks(length)).filter_map(first_weighty).collect()
}

/// How unevenly the columns are spread over the rows.
#[derive(Debug, Clone)]
pub(super) struct Rarity {
    leverages: Vec<f64>,
    spikes: Vec<f64>,
}

/// Room for one row of the design.
#[derive(Default)]
pub(crate) struct RowBuffer {
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl<F: Float> LinearProblem<'_, F> {
    /// A few evenly spread rows that have weight.
    pub(crate) fn sampled_rows(&self) -> Vec<u32> {
        sampled_rows(&self.shares)
    }

    /// One row of the design.
    #[inline(always)]
    pub(crate) fn design_row<'b>(&self, row: usize, buffer: &'b mut RowBuffer) -> Row<'b, f64> {
        let (RowBuffer { indices, values }, centres) = (buffer, self.centres());
        let row = self.matrix().row(row);
        values.clear();
        values.extend(row.values().iter().map(|x| x.wide()));
        let Row::Sparse(stored, _) = row else {
            if centres.len() == values.len() {
                values.iter_mut().zip(centres).for_each(|(x, (_, centre))| *x -= centre);
            } else {
                centres.iter().for_each(|&(j, centre)| values[j as usize] -= centre);
            }
            values.extend(self.has_level().then_some(1.0));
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
        if self.has_level() {
            indices.push(self.architecture.inputs() as u32);
            values.push(1.0);
        }
        Row::Sparse(indices, values)
    }

    /// Writes `factor` times a row of the design to the start of `out`, whose rest stays zero.
    #[inline(always)]
    pub(crate) fn write_design_row(&self, row: usize, factor: f64, out: &mut [f64]) {
        match (self.matrix().row(row), self.centres()) {
            (Row::Dense(values), centres) if centres.len() == values.len() => {
                for ((out, x), (_, centre)) in out.iter_mut().zip(values).zip(centres) {
                    *out = factor * (x.wide() - centre);
                }
            }
            (row, centres) => {
                if let Row::Dense(values) = row {
                    out.iter_mut().zip(values).for_each(|(out, x)| *out = factor * x.wide());
                } else {
                    out.fill(0.0);
                    row.for_each(|j, x| out[j] = factor * x.wide());
                }
                for &(j, centre) in centres {
                    out[j as usize] = factor * (entry(row, j as usize) - centre);
                }
            }
        }
        if self.has_level() {
            out[self.architecture.inputs()] = factor;
        }
    }

    /// Calls `visit` with each stored value of a row of the design, and its term.
    #[inline(always)]
    fn for_each_term(&self, row: usize, buffer: &mut RowBuffer, mut visit: impl FnMut(usize, f64)) {
        if !self.centres().is_empty() {
            return self.design_row(row, buffer).for_each(visit);
        }
        self.matrix().row(row).for_each(|j, x| visit(j, x.wide()));
        if self.has_level() {
            visit(self.architecture.inputs(), 1.0);
        }
    }

    /// A copy of a few rows of the design, without the level's column.
    pub(super) fn centred_rows(&self, rows: Range<usize>) -> Matrix<'static> {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let (columns, mut buffer) = (self.architecture.inputs(), RowBuffer::default());
        for row in rows.clone() {
            let row = self.design_row(row, &mut buffer);
            let length = row.values().len() - usize::from(self.has_level());
            values.extend(row.values()[..length].iter().map(|x| x.clamp(f64::MIN, f64::MAX)));
            if let Row::Sparse(stored, _) = row {
                indices.extend_from_slice(&stored[..length]);
                offsets.push(indices.len() as u64);
            }
        }
        let copy = match self.matrix() {
            Matrix::Dense(_) => Dense::new(rows.len(), columns, values).map(Matrix::from),
            Matrix::Csr(_) => Csr::new(columns, offsets, indices, values).map(Matrix::from),
        };
        copy.expect("centring keeps a matrix valid")
    }

    /// Σ `weights`ᵢ xᵢⱼ² for each column of the design.
    pub(crate) fn weighted_squares(&self, weights: &[f64]) -> Vec<f64> {
        self.weighted_sums(weights, |square| [square]).into_flattened()
    }

    /// Σ `weights`ᵢ · `terms`(xᵢⱼ²) for each column of the design.
    fn weighted_sums<const N: usize>(
        &self,
        weights: &[f64],
        terms: impl Fn(f64) -> [f64; N],
    ) -> Vec<[f64; N]> {
        let (mut sums, mut buffer) = (vec![[0.0; N]; self.terms()], RowBuffer::default());
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for rows in stretches(0..self.rows(), self.stretch_rows()) {
                    for row in self.in_order(rows).filter(|&row| weights[row] > 0.0) {
                        let weight = weights[row];
                        let add = |sums: &mut [f64; N], x: f64| {
                            let terms = terms(x * x);
                            *sums = std::array::from_fn(|k| sums[k] + weight * terms[k]);
                        };
                        if let Matrix::Csr(_) = self.matrix() {
                            self.for_each_term(row, &mut buffer, |j, x| add(&mut sums[j], x));
                        } else {
                            let values = self.design_row(row, &mut buffer).values();
                            sums.iter_mut().zip(values).for_each(|(sums, &x)| add(sums, x));
                        }
                    }
                }
            },
        );
        sums
    }

    /// Each row's squared norm on columns of norm 1. Times its share, it is at least 1 for a row
    /// that holds a column alone.
    pub(crate) fn leverages(&self) -> &[f64] {
        &self.rarity().leverages
    }

    /// For each column, E x⁴ / E x² less that of a Gaussian: about the square of a rare column's
    /// entries, and zero for a column that is evenly spread.
    pub(crate) fn spikes(&self) -> &[f64] {
        &self.rarity().spikes
    }

    fn rarity(&self) -> &Rarity {
        self.rarity.get_or_init(|| {
            let moments = self.weighted_sums(&self.shares, |square| [square, square * square]);
            let inverse =
                |&[square, _]: &[f64; 2]| if square > 1e-300 { square.recip() } else { 0.0 };
            let scales: Vec<_> = moments.iter().map(inverse).collect();
            let (mut buffer, mut leverages) = (RowBuffer::default(), zeros(self.rows()));
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    for rows in stretches(0..self.rows(), self.stretch_rows()) {
                        for row in self.in_order(rows).filter(|&row| self.shares[row] > 0.0) {
                            let mut sum = 0.0;
                            if let Matrix::Csr(_) = self.matrix() {
                                self.for_each_term(row, &mut buffer, |j, x| {
                                    sum += scales[j] * x * x
                                });
                            } else {
                                self.design_row(row, &mut buffer);
                                buffer.values.iter_mut().for_each(|x| *x *= *x);
                                sum = dot(&buffer.values, &scales);
                            }
                            leverages[row] = sum;
                        }
                    }
                },
            );
            let spike = |[square, fourth]: [f64; 2]| {
                Some(fourth / square - 3.0 * square)
                    .filter(|s| s.is_finite())
                    .map_or(0.0, |s| s.max(0.0))
            };
            Rarity { leverages, spikes: moments.into_iter().map(spike).collect() }
        })
    }
}

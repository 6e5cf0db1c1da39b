//! Products with one row, in `f64` whatever the storage.
//!
//! Unlike the other kernels, these do not dispatch. They are plain loops that take on the
//! instructions of the [`Isa::vectorize`](crate::Isa::vectorize) that they are inlined into.

use super::sparse::{sparse_add, sparse_dot};
use super::{LINE, check_shape, prefetch};
use crate::{Element, Matrix, Row};

/// The `f64`s in a cache line. Every padded width is a multiple of it.
const PANEL: usize = LINE / size_of::<f64>();

/// Σ aⱼbⱼ, for slices of one length.
///
/// ```
/// assert_eq!(vr_matrix::dot(&[1.0_f32, 2.0], &[3.0, 4.0]), 11.0);
/// ```
#[inline(always)]
pub fn dot<A: Element, B: Element>(a: &[A], b: &[B]) -> f64 {
    assert!(a.len() == b.len(), "an operand has the wrong length");
    let ((a_panels, a_rest), (b_panels, b_rest)) = (a.as_chunks::<PANEL>(), b.as_chunks::<PANEL>());
    let ((a_pairs, a_odd), (b_pairs, b_odd)) =
        (a_panels.as_chunks::<2>(), b_panels.as_chunks::<2>());
    let add = |sums: &mut [f64; PANEL], a: &[A; PANEL], b: &[B; PANEL]| {
        (0..PANEL).for_each(|k| sums[k] += a[k].as_() * b[k].as_());
    };
    let (mut even, mut odd) = ([0.0; PANEL], [0.0; PANEL]);
    for (a, b) in a_pairs.iter().zip(b_pairs) {
        add(&mut even, &a[0], &b[0]);
        add(&mut odd, &a[1], &b[1]);
    }
    if let ([a], [b]) = (a_odd, b_odd) {
        add(&mut even, a, b);
    }
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (a, b)| sum + a.as_() * b.as_());
    // Hiding the sums keeps the compiler from narrowing the loop to suit their reduction.
    let sums: [f64; PANEL] = std::hint::black_box(std::array::from_fn(|k| even[k] + odd[k]));
    let [a, b, c, d] = std::array::from_fn(|k| sums[k] + sums[k + PANEL / 2]);
    ((a + c) + (b + d)) + rest
}

/// `out` += `factor` · `values`, for slices of one length.
///
/// ```
/// let mut out = [1.0, 1.0];
/// vr_matrix::add_scaled(2.0, &[1.0_f32, 2.0], &mut out);
/// assert_eq!(out, [3.0, 5.0]);
/// ```
#[inline(always)]
pub fn add_scaled<F: Element>(factor: f64, values: &[F], out: &mut [f64]) {
    assert!(values.len() == out.len(), "an operand has the wrong length");
    for (out, value) in out.iter_mut().zip(values) {
        *out += factor * value.as_();
    }
}

/// Steps on one row x at a time. Call them inside one [`Isa::vectorize`](crate::Isa::vectorize)
/// for a whole block of steps.
///
/// W is row-major, with one row for each column of the matrix. Its width is that of the scores
/// or factors, and comes from [`padded_width::<f64>`](crate::padded_width).
///
/// ```
/// let matrix = vr_matrix::Matrix::from(vr_matrix::Csr::new(3, vec![0, 1], vec![2], vec![5.0])?);
/// let mut w = [1.0; 3];
/// matrix.row_add(0, 2.0, &mut w);
/// assert_eq!((w, matrix.row_dot(0, &w)), ([1.0, 1.0, 11.0], 55.0));
/// # Ok::<(), vr_matrix::MatrixError>(())
/// ```
///
/// # Panics
/// If the row is out of range, or an operand has the wrong length.
impl<F: Element> Matrix<'_, F> {
    /// x·w.
    #[inline(always)]
    pub fn row_dot(&self, row: usize, weights: &[f64]) -> f64 {
        check_shape(weights, self.columns(), 1);
        match self.row(row) {
            Row::Dense(values) => dot(values, weights),
            // SAFETY: a `Csr`'s indices are below its column count, the length of w.
            Row::Sparse(indices, values) => unsafe { sparse_dot(indices, values, weights) },
        }
    }

    /// w += `factor` · x.
    #[inline(always)]
    pub fn row_add(&self, row: usize, factor: f64, weights: &mut [f64]) {
        check_shape(weights, self.columns(), 1);
        match self.row(row) {
            Row::Dense(values) => add_scaled(factor, values, weights),
            // SAFETY: a `Csr`'s indices are below its column count, the length of w.
            Row::Sparse(indices, values) => unsafe { sparse_add(factor, indices, values, weights) },
        }
    }

    /// `scores` = xᵀW.
    #[inline(always)]
    pub fn row_scores(&self, row: usize, weights: &[f64], scores: &mut [f64]) {
        if let [score] = scores {
            return *score = self.row_dot(row, weights);
        }
        check_shape(weights, self.columns(), scores.len());
        let (row, width) = (self.row(row), scores.len());
        let (pairs, odd) = scores.as_chunks_mut::<{ 2 * PANEL }>();
        for (left, out) in (0..).step_by(2 * PANEL).zip(pairs) {
            *out = gather(row, &weights[left.min(weights.len())..], width);
        }
        if let Some(out) = odd.first_chunk_mut::<PANEL>() {
            *out = gather(row, &weights[(width - PANEL).min(weights.len())..], width);
        }
    }

    /// W += x · `factors`ᵀ.
    #[inline(always)]
    pub fn row_add_outer(&self, row: usize, factors: &[f64], weights: &mut [f64]) {
        if let [factor] = *factors {
            return self.row_add(row, factor, weights);
        }
        check_shape(weights, self.columns(), factors.len());
        let (row, width, length) = (self.row(row), factors.len(), weights.len());
        let (pairs, odd) = factors.as_chunks::<{ 2 * PANEL }>();
        for (left, &factors) in (0..).step_by(2 * PANEL).zip(pairs) {
            scatter(row, factors, &mut weights[left.min(length)..], width);
        }
        if let Some(&factors) = odd.first_chunk::<PANEL>() {
            scatter(row, factors, &mut weights[(width - PANEL).min(length)..], width);
        }
    }

    /// Asks for a row to be brought into the cache. Call it a few steps before the row's turn.
    #[inline(always)]
    pub fn prefetch_row(&self, row: usize) {
        let row = self.row(row);
        if let Row::Sparse(indices, _) = row {
            prefetch(indices);
        }
        prefetch(row.values());
    }

    /// Asks for where a sparse row lies. Call it a few steps before
    /// [`prefetch_row`](Self::prefetch_row), which must read that.
    #[inline(always)]
    pub fn prefetch_bounds(&self, row: usize) {
        if let Self::Csr(csr) = self {
            prefetch_value(&csr.offsets[row]);
        }
    }
}

/// Products with two vectors that are stored side by side, so that one fetch brings both.
///
/// ```
/// let (row, mut pairs) = (vr_matrix::Row::Sparse(&[1], &[2.0]), [[1.0, 1.0]; 2]);
/// row.add_to_pairs([1.0, -1.0], &mut pairs);
/// assert_eq!(row.dot_pairs(&pairs), [6.0, -2.0]);
/// ```
///
/// # Panics
/// If a column of the row has no pair.
impl<F: Element> Row<'_, F> {
    /// Σ xⱼ · `pairs`ⱼ.
    #[inline(always)]
    pub fn dot_pairs(self, pairs: &[[f64; 2]]) -> [f64; 2] {
        let (mut even, mut odd) = ([0.0; 2], [0.0; 2]);
        let Row::Sparse(indices, values) = self else {
            for_each_entry(self, |j, x| even = add_panel(even, x, &pairs[j]));
            return even;
        };
        let ((index_pairs, index), (value_pairs, value)) =
            (indices.as_chunks(), values.as_chunks());
        for (&[i, j], [x, y]) in index_pairs.iter().zip(value_pairs) {
            even = add_panel(even, x.as_(), &pairs[i as usize]);
            odd = add_panel(odd, y.as_(), &pairs[j as usize]);
        }
        if let (&[i], [x]) = (index, value) {
            even = add_panel(even, x.as_(), &pairs[i as usize]);
        }
        add_panel(even, 1.0, &odd)
    }

    /// `pairs`ⱼ += xⱼ · `factors`.
    #[inline(always)]
    pub fn add_to_pairs(self, factors: [f64; 2], pairs: &mut [[f64; 2]]) {
        for_each_entry(
            self,
            #[inline(always)]
            |j, x| pairs[j] = add_panel(pairs[j], x, &factors),
        );
    }
}

/// Asks for the cache line of `value`.
#[inline(always)]
pub fn prefetch_value<T>(value: &T) {
    prefetch(std::slice::from_ref(value));
}

/// The first `N` columns of xᵀW.
#[inline(always)]
fn gather<F: Element, const N: usize>(row: Row<F>, weights: &[f64], width: usize) -> [f64; N] {
    let mut sums = [0.0; N];
    for_each_entry(
        row,
        #[inline(always)]
        |j, x| sums = add_panel(sums, x, &weights[j * width..j * width + N]),
    );
    sums
}

/// Adds x · `factors`ᵀ to the first `N` columns of W.
#[inline(always)]
fn scatter<F: Element, const N: usize>(
    row: Row<F>,
    factors: [f64; N],
    weights: &mut [f64],
    width: usize,
) {
    for_each_entry(
        row,
        #[inline(always)]
        |j, x| {
            if let Some(panel) = weights[j * width..].first_chunk_mut::<N>() {
                *panel = add_panel(*panel, x, &factors);
            }
        },
    );
}

/// `sums` + x · `panel`, by value, so that it stays in vector registers.
#[inline(always)]
fn add_panel<const N: usize>(mut sums: [f64; N], x: f64, panel: &[f64]) -> [f64; N] {
    for k in 0..N {
        sums[k] += x * panel[k];
    }
    sums
}

/// [`Row::for_each`] in plain loops. An iterator's `for_each` is not inlined around a long body,
/// which would then lose its vector instructions.
#[inline(always)]
fn for_each_entry<F: Element>(row: Row<F>, mut visit: impl FnMut(usize, f64)) {
    match row {
        Row::Dense(values) => {
            for (j, x) in values.iter().enumerate() {
                visit(j, x.as_());
            }
        }
        Row::Sparse(indices, values) => {
            for (&j, x) in indices.iter().zip(values) {
                visit(j as usize, x.as_());
            }
        }
    }
}

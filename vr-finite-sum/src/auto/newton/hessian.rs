//! The loss's Hessian in one output's weights, from all rows or an importance sample of them.

use vr_core::rand::RngExt;
use vr_core::{Buffer, Generator};
use vr_matrix::{Batch, Isa, Matrix, Row, dot};
use vr_models::{Float, Loss};

use crate::auto::cost::Costs;
use crate::linear::{LinearProblem, RowBuffer, stretches};

/// Dense rows are multiplied in panels of this many columns and rows, which stay in the cache.
const PANEL: (usize, usize) = (48, 64);

/// For each output, each row's share times the loss's second derivative.
pub(super) type Bends = Vec<Vec<f64>>;

/// The rows of the design or of its transpose, in `f64`.
pub(super) enum Lines<'p, 'a, F: Float> {
    Rows(&'p LinearProblem<'a, F>, RowBuffer),
    Columns(&'p Matrix<'static, F>, Vec<f64>),
}

impl<'p, F: Float> Lines<'p, '_, F> {
    pub(super) fn columns(problem: &'p LinearProblem<F>) -> Self {
        Self::Columns(problem.design_columns(), Vec::new())
    }

    #[inline(always)]
    pub(super) fn get(&mut self, line: usize) -> Row<'_, f64> {
        match self {
            Self::Rows(problem, buffer) => problem.design_row(line, buffer),
            Self::Columns(columns, values) => {
                let column = columns.row(line);
                values.clear();
                values.extend(column.values().iter().map(|x| x.wide()));
                match column {
                    Row::Dense(_) => Row::Dense(values),
                    Row::Sparse(indices, _) => Row::Sparse(indices, values),
                }
            }
        }
    }
}

/// Brings `bends` up to date with `scores`. [`Loss::bend`] explains `caution`.
pub(super) fn update<F: Float>(
    problem: &LinearProblem<F>,
    scores: &[f64],
    caution: f64,
    bends: &mut Bends,
) {
    let (outputs, width) = (problem.outputs(), problem.width());
    bends.resize_with(outputs, || vec![0.0; problem.rows()]);
    let mut slopes = Vec::new();
    for rows in stretches(0..problem.rows(), PANEL.1) {
        let scores = &scores[rows.start * width..rows.end * width];
        scores.clone_into(&mut slopes);
        problem.to_slopes(&mut slopes, rows.clone());
        let (targets, shares) = (&problem.targets()[rows.clone()], &problem.shares()[rows.clone()]);
        for (output, bends) in bends.iter_mut().enumerate() {
            for (row, bend) in bends[rows.clone()].iter_mut().enumerate() {
                let (at, y) =
                    (row * width + output, Loss::output_target(targets[row], output, outputs));
                *bend = shares[row] * problem.loss().bend(slopes[at], scores[at], y, caution);
            }
        }
    }
}

/// The share of the curvature that has moved since `bends`, in a few hundred rows.
pub(super) fn drift<F: Float>(problem: &LinearProblem<F>, scores: &[f64], bends: &Bends) -> f64 {
    let (outputs, width) = (problem.outputs(), problem.width());
    let (mut moved, mut total, mut slopes) = (0.0, f64::MIN_POSITIVE, Vec::new());
    for row in (0..problem.rows()).step_by((problem.rows() / 500).max(4)) {
        let scores = &scores[row * width..][..width];
        scores.clone_into(&mut slopes);
        problem.to_slopes(&mut slopes, row..row + 1);
        for (k, old) in bends.iter().enumerate() {
            let y = Loss::output_target(problem.targets()[row], k, outputs);
            let new = problem.shares()[row] * problem.loss().bend(slopes[k], scores[k], y, 0.0);
            (moved, total) = (moved + (new - old[row]).abs(), total + new);
        }
    }
    moved / total
}

/// An unbiased estimate of Σ `bends`ᵢ xᵢxᵢᵀ from about `count` rows of the design, in full and
/// row-major.
pub(super) fn gram<F: Float>(
    problem: &LinearProblem<F>,
    bends: &[f64],
    count: usize,
    generator: &mut Generator,
) -> Vec<f64> {
    let mut all = bends.iter().copied().enumerate().filter(|&(_, bend)| bend > 0.0);
    let mut some;
    let rows: &mut dyn Iterator<Item = (usize, f64)> =
        if bends.len() > count && all.clone().count() > count {
            some = sample(problem, all, count, generator);
            &mut some
        } else {
            &mut all
        };
    let lines = Lines::Rows(problem, RowBuffer::default());
    outer_products(problem, (lines, problem.terms()), rows)
}

/// Σ `weights`ⱼ cⱼcⱼᵀ over the columns cⱼ of the design, in full and row-major.
pub(super) fn kernel<F: Float>(problem: &LinearProblem<F>, weights: &[f64]) -> Vec<f64> {
    let mut columns = weights.iter().copied().enumerate();
    outer_products(problem, (Lines::columns(problem), problem.rows()), &mut columns)
}

/// The weighted sum of the outer products of some of the `lines`, which are `terms` long.
fn outer_products<F: Float>(
    problem: &LinearProblem<F>,
    (lines, terms): (Lines<F>, usize),
    rows: &mut dyn Iterator<Item = (usize, f64)>,
) -> Vec<f64> {
    let mut gram = vec![0.0; terms * terms];
    if Costs::of(problem).gram_is_sparse {
        add_sparse((lines, terms), rows, &mut gram);
    } else {
        add_dense((lines, terms), rows, &mut gram);
    }
    for i in 0..terms {
        (0..i).for_each(|j| gram[j * terms + i] = gram[i * terms + j]);
    }
    gram
}

/// Keeps about `count` of the weighted `rows`, and reweighs them. Half the chances follow the
/// curvature. The rest follow leverage alone, so that no rare column is missed.
fn sample<F: Float>(
    problem: &LinearProblem<F>,
    rows: impl Iterator<Item = (usize, f64)> + Clone,
    count: usize,
    generator: &mut Generator,
) -> impl Iterator<Item = (usize, f64)> {
    let (leverages, shares) = (problem.leverages(), problem.shares());
    let curved = |(row, bend): (usize, f64)| leverages[row] * bend / shares[row];
    let by_curvature = 0.5 * count as f64 / rows.clone().map(curved).sum::<f64>();
    let by_leverage = 0.5 * count as f64 / rows.clone().map(|row| leverages[row.0]).sum::<f64>();
    rows.filter_map(move |(row, bend)| {
        let chance = (by_curvature * curved((row, bend)) + by_leverage * leverages[row]).min(1.0);
        (generator.random::<f64>() < chance).then(|| (row, bend / chance))
    })
}

/// Fills the lower triangle, entry by entry.
fn add_sparse<F: Float>(
    (mut lines, terms): (Lines<F>, usize),
    rows: impl Iterator<Item = (usize, f64)>,
    gram: &mut [f64],
) {
    for (row, weight) in rows {
        let Row::Sparse(indices, values) = lines.get(row) else { continue };
        let singles = indices.len() % 4;
        for end in 1..=singles {
            add_band::<1>(&indices[..end], &values[..end], weight, (gram, terms));
        }
        for end in (singles + 4..=indices.len()).step_by(4) {
            add_band::<4>(&indices[..end], &values[..end], weight, (gram, terms));
        }
    }
}

/// Adds the products of a sparse row's last `N` entries with all its entries, reading each once.
/// A few of them land above the diagonal.
#[inline(always)]
fn add_band<const N: usize>(
    indices: &[u32],
    values: &[f64],
    weight: f64,
    (gram, terms): (&mut [f64], usize),
) {
    let (Some(last), Some(factors)) = (indices.last_chunk::<N>(), values.last_chunk::<N>()) else {
        return;
    };
    let (mut rest, mut passed) = (gram, 0);
    let mut band: [&mut [f64]; N] = std::array::from_fn(|k| {
        let start = last[k] as usize * terms;
        let (row, below) = std::mem::take(&mut rest)[start - passed..].split_at_mut(terms);
        (rest, passed) = (below, start + terms);
        row
    });
    let factors = factors.map(|x| weight * x);
    for (&j, x) in indices.iter().zip(values) {
        (0..N).for_each(|k| band[k][j as usize] += factors[k] * x);
    }
}

/// Fills the lower triangle, by products of panels.
fn add_dense<F: Float>(
    (mut lines, terms): (Lines<F>, usize),
    mut rows: impl Iterator<Item = (usize, f64)>,
    gram: &mut [f64],
) {
    let (width, height) = (PANEL.0.min(terms.next_multiple_of(8)).max(8), PANEL.1);
    let count = terms.div_ceil(width);
    let pairs = || (0..count).flat_map(|a| (0..=a).map(move |b| (a, b)));
    let mut panels = vec![Buffer::zeros(height * width); count];
    let mut tiles: Vec<Buffer> = pairs().map(|_| Buffer::zeros(width * width)).collect();
    let mut full = vec![0.0; count * width];
    let positions: Vec<u32> = (0..height as u32).collect();
    let mut block = Vec::with_capacity(height);
    loop {
        block.clear();
        block.extend(rows.by_ref().take(height));
        if block.is_empty() {
            break;
        }
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (position, &(row, weight)) in block.iter().enumerate() {
                    let values = match lines.get(row) {
                        Row::Dense(values) => values,
                        sparse => {
                            full.fill(0.0);
                            sparse.for_each(|j, x| full[j] = x);
                            &full
                        }
                    };
                    let root = weight.sqrt();
                    for (panel, values) in panels.iter_mut().zip(values.chunks(width)) {
                        let out = panel[position * width..].iter_mut();
                        out.zip(values).for_each(|(out, x)| *out = root * x);
                    }
                }
            },
        );
        for ((a, b), tile) in pairs().zip(&mut tiles) {
            let left = Batch::of_dense(&panels[a], width, &positions[..block.len()]);
            left.add_transposed(&panels[b][..block.len() * width], width, tile);
        }
    }
    for ((a, b), tile) in pairs().zip(&tiles) {
        let length = width.min(terms - b * width);
        for (i, values) in (a * width..terms).zip(tile.chunks_exact(width)) {
            gram[i * terms + b * width..][..length].copy_from_slice(&values[..length]);
        }
    }
}

/// The BFGS update of a symmetric matrix, which makes it map the move `s` to the change `y` of
/// the gradient.
pub(super) fn learn(gram: &mut [f64], s: &[f64], y: &[f64]) {
    Isa::best().vectorize(
        #[inline(always)]
        || {
            let mut image = vec![0.0; s.len()];
            for (image, row) in image.iter_mut().zip(gram.chunks_exact(s.len())) {
                *image = dot(row, s);
            }
            let (expected, found) = (dot(s, &image), dot(s, y));
            // Anything far from what was expected is rounding error, or a flat stretch.
            if expected > 0.0 && (0.01 * expected..100.0 * expected).contains(&found) {
                for (i, row) in gram.chunks_exact_mut(s.len()).enumerate() {
                    vr_matrix::add_scaled(y[i] / found, y, row);
                    vr_matrix::add_scaled(-image[i] / expected, &image, row);
                }
            }
        },
    );
}

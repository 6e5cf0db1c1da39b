//! The loss's Hessian in one output's weights, from all rows or an importance sample of them.

use vr_core::rand::RngExt;
use vr_core::{Buffer, Generator};
use vr_matrix::{Batch, Isa, Row, dot};
use vr_models::{Float, Loss};

use crate::auto::cost::Costs;
use crate::linear::{LinearProblem, RowBuffer};

/// Dense rows are multiplied in panels of this many columns and rows, which stay in the cache.
const PANEL: (usize, usize) = (48, 128);

/// For each output, each row's share times the loss's second derivative.
pub(super) fn bends<F: Float>(problem: &LinearProblem<F>, scores: &[f64]) -> Vec<Vec<f64>> {
    let (slopes, outputs, width) = (problem.slopes(scores), problem.outputs(), problem.width());
    let (loss, rows) = (problem.loss(), problem.targets().iter().zip(problem.shares()));
    let of_output = |output: usize| {
        let bend = |(row, (&y, share)): (usize, (&f64, &f64))| {
            let (at, y) = (row * width + output, Loss::output_target(y, output, outputs));
            share * loss.bend(slopes[at], scores[at], y)
        };
        rows.clone().enumerate().map(bend).collect()
    };
    (0..outputs).map(of_output).collect()
}

/// An unbiased estimate of Σ `bends`ᵢ xᵢxᵢᵀ over the rows of the design, in full and row-major.
pub(super) fn gram<F: Float>(
    problem: &LinearProblem<F>,
    bends: &[f64],
    generator: &mut Generator,
) -> Vec<f64> {
    let (costs, terms) = (Costs::of(problem), problem.terms());
    let mut rows: Vec<(usize, f64)> =
        bends.iter().copied().enumerate().filter(|&(_, bend)| bend > 0.0).collect();
    if rows.len() > costs.gram_rows {
        sample(&mut rows, problem.leverages(), problem.shares(), costs.gram_rows, generator);
    }
    let mut gram = vec![0.0; terms * terms];
    if costs.gram_is_sparse {
        add_sparse(problem, &rows, &mut gram);
    } else {
        add_dense(problem, &rows, &mut gram);
    }
    for i in 0..terms {
        (0..i).for_each(|j| gram[j * terms + i] = gram[i * terms + j]);
    }
    gram
}

/// Keeps about `count` of the weighted `rows`, and reweighs them. Half the chances follow the
/// curvature. The rest follow leverage alone, so that no rare column is missed.
fn sample(
    rows: &mut Vec<(usize, f64)>,
    leverages: &[f64],
    shares: &[f64],
    count: usize,
    generator: &mut Generator,
) {
    let curved = |&(row, bend): &(usize, f64)| leverages[row] * bend / shares[row];
    let by_curvature = 0.5 * count as f64 / rows.iter().map(curved).sum::<f64>();
    let by_leverage = 0.5 * count as f64 / rows.iter().map(|row| leverages[row.0]).sum::<f64>();
    rows.retain_mut(|row| {
        let chance = (by_curvature * curved(row) + by_leverage * leverages[row.0]).min(1.0);
        row.1 /= chance;
        generator.random::<f64>() < chance
    });
}

/// Fills the lower triangle, entry by entry.
fn add_sparse<F: Float>(problem: &LinearProblem<F>, rows: &[(usize, f64)], gram: &mut [f64]) {
    let (terms, mut buffer) = (problem.terms(), RowBuffer::default());
    for &(row, weight) in rows {
        let Row::Sparse(indices, values) = problem.design_row(row, &mut buffer) else { continue };
        for (count, (&i, x)) in (1..).zip(indices.iter().zip(values)) {
            let (out, factor) = (&mut gram[i as usize * terms..][..terms], weight * x);
            Row::Sparse(&indices[..count], &values[..count]).for_each(|j, x| out[j] += factor * x);
        }
    }
}

/// Fills the lower triangle, by products of panels.
fn add_dense<F: Float>(problem: &LinearProblem<F>, rows: &[(usize, f64)], gram: &mut [f64]) {
    let terms = problem.terms();
    let (width, height) = (PANEL.0.min(terms.next_multiple_of(8)).max(8), PANEL.1);
    let count = terms.div_ceil(width);
    let pairs = || (0..count).flat_map(|a| (0..=a).map(move |b| (a, b)));
    let mut panels = vec![Buffer::zeros(height * width); count];
    let mut tiles: Vec<Buffer> = pairs().map(|_| Buffer::zeros(width * width)).collect();
    let (mut buffer, mut full) = (RowBuffer::default(), vec![0.0; count * width]);
    let positions: Vec<u32> = (0..height as u32).collect();
    for block in rows.chunks(height) {
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (position, &(row, weight)) in block.iter().enumerate() {
                    let values = match problem.design_row(row, &mut buffer) {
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

/// The share of the curvature that has moved from `old` to `new`.
pub(super) fn drift(old: &[Vec<f64>], new: &[Vec<f64>]) -> f64 {
    let (mut moved, mut total) = (0.0, f64::MIN_POSITIVE);
    for (old, new) in old.iter().flatten().zip(new.iter().flatten()) {
        moved += (old - new).abs();
        total += new;
    }
    moved / total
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

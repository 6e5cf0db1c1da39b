//! The loss's Hessian in one output's weights, from all rows or an importance sample of them.

use vr_core::rand::RngExt;
use vr_core::{Buffer, Generator};
use vr_matrix::{Batch, Isa, Row, dot};
use vr_models::{Float, Loss};

use crate::auto::cost::Costs;
use crate::linear::{LinearProblem, RowBuffer, stretches, zeros};

/// Dense rows are multiplied in panels of this many columns and rows, which stay in the cache.
const PANEL: (usize, usize) = (48, 64);

/// This share of a sample follows leverage alone, so that no rare column is missed.
const BY_LEVERAGE: f64 = 0.3;
/// The strength of [`damp`].
const DAMPING: f64 = 4.0;

/// For each output, each row's share times the loss's second derivative.
pub(super) type Bends = Vec<Vec<f64>>;

/// Brings `bends` up to date with `scores`. [`Loss::bend`] explains `caution`.
pub(super) fn update<F: Float>(
    problem: &LinearProblem<F>,
    scores: &[f64],
    caution: f64,
    bends: &mut Bends,
) {
    let (outputs, width) = (problem.outputs(), problem.width());
    bends.resize_with(outputs, || zeros(problem.rows()));
    let (mut slopes, mut own) = (Vec::new(), [[0.0; PANEL.1]; 3]);
    for rows in stretches(0..problem.rows(), PANEL.1) {
        let scores = &scores[rows.start * width..rows.end * width];
        scores.clone_into(&mut slopes);
        problem.to_slopes(&mut slopes, rows.clone());
        let (targets, shares) = (&problem.targets()[rows.clone()], &problem.shares()[rows.clone()]);
        for (output, bends) in bends.iter_mut().enumerate() {
            let mut parts = [&slopes[..], scores, targets];
            if outputs > 1 {
                for (row, &y) in targets.iter().enumerate() {
                    let (at, y) = (row * width + output, Loss::output_target(y, output, outputs));
                    (own[0][row], own[1][row], own[2][row]) = (slopes[at], scores[at], y);
                }
                parts = own.each_ref().map(|part| &part[..rows.len()]);
            }
            weighted_bends(problem.loss(), parts, (shares, caution), &mut bends[rows.clone()]);
        }
    }
}

fn weighted_bends(
    loss: Loss,
    [slopes, scores, targets]: [&[f64]; 3],
    (shares, caution): (&[f64], f64),
    out: &mut [f64],
) {
    Isa::best().vectorize(
        #[inline(always)]
        || {
            loss.specialised(
                #[inline(always)]
                |loss| {
                    let rows = slopes.iter().zip(scores).zip(targets).zip(shares);
                    for (out, (((&slope, &z), &y), share)) in out.iter_mut().zip(rows) {
                        *out = share * loss.bend(slope, z, y, caution);
                    }
                },
            );
        },
    );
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
    let (terms, is_sparse) = (problem.terms(), Costs::of(problem).gram_is_sparse);
    let odds = (bends.len() > count && bends.iter().filter(|&&bend| bend > 0.0).count() > count)
        .then(|| odds(problem, bends, count));
    let (mut rows, mut weighted) =
        (stretches(0..problem.rows(), problem.stretch_rows()), Vec::new());
    // Gives the next few rows that count, with their weights.
    let mut refill = |block: &mut Vec<(usize, f64)>| {
        let Some(rows) = rows.next() else { return false };
        weighted.clear();
        weighted.extend(problem.in_order(rows).map(|row| (row, bends[row])));
        if let Some(odds) = &odds {
            for (row, weight) in &mut weighted {
                let chance = odds(*row);
                *weight = if f64::from(generator.random::<f32>()) < chance {
                    *weight / chance
                } else {
                    0.0
                };
            }
        }
        block.extend(weighted.iter().filter(|(_, weight)| *weight > 0.0));
        true
    };
    let mut gram = vec![0.0; terms * terms];
    if is_sparse {
        add_sparse(problem, &mut refill, &mut gram);
    } else {
        add_dense(problem, &mut refill, &mut gram);
    }
    for i in 0..terms {
        (0..i).for_each(|j| gram[j * terms + i] = gram[i * terms + j]);
    }
    gram
}

/// Stiffens rare columns in proportion to the `gain` that a step expects. Their few rows may lie
/// where a logistic loss is flat, and an undamped step would throw those far across the bend.
pub(super) fn damp<F: Float>(problem: &LinearProblem<F>, gain: f64, gram: &mut [f64]) {
    // Only a sampled Hessian has looked at the columns, and only then is a failed step dear.
    let is_sampled = Costs::of(problem).gram_rows < problem.rows();
    if is_sampled && problem.loss().falls_for_ever() {
        let strength = DAMPING * gain / (problem.terms() * problem.outputs()) as f64;
        let diagonal = gram.iter_mut().step_by(problem.terms() + 1);
        diagonal.zip(problem.spikes()).for_each(|(entry, spike)| *entry += strength * spike);
    }
}

/// Each row's chance to be among about `count`. It follows leverage times curvature.
fn odds<F: Float>(
    problem: &LinearProblem<F>,
    bends: &[f64],
    count: usize,
) -> impl Fn(usize) -> f64 {
    let (leverages, shares) = (problem.leverages(), problem.shares());
    let (count, even) = (count as f64, BY_LEVERAGE * count as f64);
    let by_curvature = (count - even) / Isa::best().vectorize(|| dot(leverages, bends));
    let by_leverage = even / Isa::best().vectorize(|| dot(leverages, shares));
    move |row| (leverages[row] * (by_curvature * bends[row] + by_leverage * shares[row])).min(1.0)
}

/// Appends some weighted rows, unless there are no more.
type Refill<'a> = &'a mut dyn FnMut(&mut Vec<(usize, f64)>) -> bool;

/// Fills the lower triangle, entry by entry.
fn add_sparse<F: Float>(problem: &LinearProblem<F>, refill: Refill, gram: &mut [f64]) {
    let (terms, mut buffer, mut block) = (problem.terms(), RowBuffer::default(), Vec::new());
    while refill(&mut block) {
        for (row, weight) in block.drain(..) {
            let Row::Sparse(indices, values) = problem.design_row(row, &mut buffer) else {
                continue;
            };
            let singles = indices.len() % 4;
            for end in 1..=singles {
                add_band::<1>(&indices[..end], &values[..end], weight, (gram, terms));
            }
            for end in (singles + 4..=indices.len()).step_by(4) {
                add_band::<4>(&indices[..end], &values[..end], weight, (gram, terms));
            }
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
fn add_dense<F: Float>(problem: &LinearProblem<F>, refill: Refill, gram: &mut [f64]) {
    let terms = problem.terms();
    let (width, height) = (PANEL.0.min(terms.next_multiple_of(8)).max(8), PANEL.1);
    let count = terms.div_ceil(width);
    let pairs = || (0..count).flat_map(|a| (0..=a).map(move |b| (a, b)));
    let mut panels = vec![Buffer::zeros(height * width); count];
    let mut tiles: Vec<Buffer> = pairs().map(|_| Buffer::zeros(width * width)).collect();
    let mut full = vec![0.0; count * width];
    let positions: Vec<u32> = (0..height as u32).collect();
    let mut waiting = Vec::new();
    loop {
        while waiting.len() < height && refill(&mut waiting) {}
        let block = &waiting[..height.min(waiting.len())];
        if block.is_empty() {
            break;
        }
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (position, &(row, weight)) in block.iter().enumerate() {
                    if let [panel] = &mut panels[..] {
                        let out = &mut panel[position * width..][..width];
                        problem.write_design_row(row, weight.sqrt(), out);
                        continue;
                    }
                    problem.write_design_row(row, weight.sqrt(), &mut full);
                    for (panel, values) in panels.iter_mut().zip(full.chunks_exact(width)) {
                        let out = panel[position * width..].as_chunks_mut::<8>().0;
                        out.iter_mut().zip(values.as_chunks().0).for_each(|(out, x)| *out = *x);
                    }
                }
            },
        );
        for ((a, b), tile) in pairs().zip(&mut tiles) {
            let left = Batch::of_dense(&panels[a], width, &positions[..block.len()]);
            left.add_transposed(&panels[b][..block.len() * width], width, tile);
        }
        waiting.drain(..block.len());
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

//! Random problems, and a plain twin of the objective and its minimiser.

use vr_core::rand::RngExt;
use vr_core::{Budget, Limits, Outcome, generator};
use vr_finite_sum::{Algorithm, AutoSettings, LinearProblem, Penalties};
use vr_matrix::{Dense, Matrix};
use vr_mirror::soft_threshold;
use vr_models::{Float, Layer, Loss, Samples};

/// Every convex loss, with its number of outputs.
pub const CONVEX: [(Loss, usize); 7] = [
    (Loss::Squared, 1),
    (Loss::Huber { scale: 0.3 }, 1),
    (Loss::Logistic, 1),
    (Loss::SquaredHinge, 1),
    (Loss::Softmax, 3),
    (Loss::Logistic, 3),
    (Loss::SquaredHinge, 3),
];

pub const RIDGE: Penalties = Penalties { l2: 0.02, l1: 0.0, nonconvex: 0.0 };
pub const LASSO: Penalties = Penalties { l2: 0.0, l1: 0.01, nonconvex: 0.0 };
pub const NET: Penalties = Penalties { l2: 0.01, l1: 0.01, nonconvex: 0.0 };
pub const NONE: Penalties = Penalties { l2: 0.0, l1: 0.0, nonconvex: 0.0 };

#[derive(Debug, Clone)]
pub struct Instance {
    pub rows: Vec<Vec<f64>>,
    pub targets: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    pub loss: Loss,
    pub outputs: usize,
    pub intercept: bool,
    pub penalties: Penalties,
    pub sparse: bool,
}

impl Instance {
    /// Least squares on the given rows, with no intercept.
    pub fn of(rows: &[&[f64]], targets: &[f64], penalties: Penalties) -> Self {
        Self {
            rows: rows.iter().map(|row| row.to_vec()).collect(),
            targets: targets.to_vec(),
            weights: None,
            loss: Loss::Squared,
            outputs: 1,
            intercept: false,
            penalties,
            sparse: false,
        }
    }

    /// Noisy targets of a planted model, with an intercept and uneven weights, some of them zero.
    /// Half the entries are zero, and all numbers are exact in `f32`.
    pub fn random(
        seed: u64,
        (rows, columns): (usize, usize),
        (loss, outputs): (Loss, usize),
        penalties: Penalties,
    ) -> Self {
        let mut generator = generator(seed, 0);
        let mut draw = move || f64::from(generator.random_range(-1.0_f32..1.0));
        let planted: Vec<f64> = (0..columns).map(|_| draw() / (columns as f64).sqrt()).collect();
        let mut entry = || if draw() < 0.0 { 0.0 } else { draw() };
        let rows: Vec<Vec<f64>> =
            (0..rows).map(|_| (0..columns).map(|_| entry()).collect()).collect();
        let mut target = |(i, row): (usize, &Vec<f64>)| {
            let score = 2.0 * dot(row, &planted) + 0.2 + draw();
            match outputs {
                1 if loss.classifies() => {
                    if i < 2 {
                        [1.0, -1.0][i]
                    } else {
                        score.signum()
                    }
                }
                1 => f64::from(score as f32),
                _ if i < outputs => i as f64,
                _ => (score + 1.5).floor().clamp(0.0, outputs as f64 - 1.0),
            }
        };
        let targets = rows.iter().enumerate().map(&mut target).collect();
        let weight = |i| if i < 3 { 1.0 } else { (4.0 * draw() + 3.0).floor().max(0.0) };
        let weights = Some((0..rows.len()).map(weight).collect());
        Self { rows, targets, weights, loss, outputs, intercept: true, penalties, sparse: false }
    }

    /// Calls `work` with the problem, stored as `F`.
    pub fn with<F: Float, R>(&self, work: impl FnOnce(&mut LinearProblem<F>) -> R) -> R {
        let narrow =
            |values: &[f64]| -> Vec<F> { values.iter().map(|&value| F::of(value)).collect() };
        let dense =
            Dense::new(self.rows.len(), self.rows[0].len(), narrow(&self.rows.concat())).unwrap();
        let matrix: Matrix<F> = if self.sparse { dense.to_csr().into() } else { dense.into() };
        let (targets, weights) = (narrow(&self.targets), self.weights.as_deref().map(narrow));
        let samples = Samples::new(&matrix, &targets, weights.as_deref()).unwrap();
        let problem =
            LinearProblem::new(samples, self.loss, self.outputs, self.intercept, self.penalties);
        work(&mut problem.unwrap())
    }

    pub fn solve<F: Float>(&self, settings: &AutoSettings) -> (Outcome, Layer) {
        self.with::<F, _>(|problem| {
            let outcome = problem.solve(settings, &passes(20_000.0)).unwrap();
            let model = problem.unpack(outcome.x.as_slice());
            (outcome, model)
        })
    }

    /// The objective, summed plainly.
    pub fn objective(&self, model: &Layer) -> f64 {
        let loss =
            |i: usize| self.share(i) * self.loss.row_value(&self.scores(model, i), self.targets[i]);
        let Penalties { l2, l1, nonconvex } = self.penalties;
        let penalty = |w: &f64| 0.5 * l2 * w * w + l1 * w.abs() + nonconvex * w * w / (1.0 + w * w);
        (0..self.rows.len()).map(loss).sum::<f64>()
            + model.weights.iter().flatten().map(penalty).sum::<f64>()
    }

    /// The minimiser of a small, well-scaled convex problem, by restarted FISTA to rounding error.
    pub fn minimiser(&self) -> Layer {
        let mean_square =
            (0..self.rows.len()).map(|i| self.share(i) * dot(&self.rows[i], &self.rows[i]));
        let step =
            1.0 / (self.loss.curvature() * (mean_square.sum::<f64>() + 1.0) + self.penalties.l2);
        let mut x = vec![0.0; self.outputs * (self.rows[0].len() + 1)];
        let (mut ahead, mut streak) = (x.clone(), 0.0);
        for _ in 0..50_000 {
            let next = self.proximal_step(&ahead, step);
            let pull: Vec<f64> =
                next.iter().zip(&ahead).map(|(next, ahead)| next - ahead).collect();
            let moved: Vec<f64> = next.iter().zip(&x).map(|(next, x)| next - x).collect();
            streak = if dot(&pull, &moved) < 0.0 { 0.0 } else { streak + 1.0 };
            ahead = next
                .iter()
                .zip(moved)
                .map(|(x, moved)| x + moved * streak / (streak + 3.0))
                .collect();
            x = next;
            if dot(&pull, &pull) < 1e-24 {
                break;
            }
        }
        self.layer(&x)
    }

    /// `x` holds each output's weights and then its intercept.
    fn proximal_step(&self, x: &[f64], step: f64) -> Vec<f64> {
        let (model, mut next, length) = (self.layer(x), x.to_vec(), self.rows[0].len() + 1);
        let width = vr_matrix::padded_width::<f64>(self.outputs);
        for (i, row) in self.rows.iter().enumerate() {
            let mut slopes = self.scores(&model, i);
            slopes.resize(width, 0.0);
            self.loss.to_slopes(
                &mut slopes,
                (self.outputs, width),
                &self.targets[i..=i],
                self.share(i),
            );
            for (next, slope) in next.chunks_mut(length).zip(slopes) {
                let features = row.iter().copied().chain([f64::from(self.intercept)]);
                next.iter_mut().zip(features).for_each(|(next, x)| *next -= step * slope * x);
            }
        }
        for w in next.chunks_mut(length).flat_map(|output| &mut output[..length - 1]) {
            *w = soft_threshold(*w, step * self.penalties.l1) / (1.0 + step * self.penalties.l2);
        }
        next
    }

    fn layer(&self, x: &[f64]) -> Layer {
        let outputs = x.chunks(self.rows[0].len() + 1).filter_map(<[f64]>::split_last);
        let (intercept, weights) = outputs.map(|(&b, w)| (b, w.to_vec())).unzip();
        Layer { weights, intercept }
    }

    fn scores(&self, model: &Layer, i: usize) -> Vec<f64> {
        model.weights.iter().zip(&model.intercept).map(|(w, b)| dot(w, &self.rows[i]) + b).collect()
    }

    fn share(&self, i: usize) -> f64 {
        let weighted = |weights: &Vec<f64>| weights[i] / weights.iter().sum::<f64>();
        self.weights.as_ref().map_or(1.0 / self.rows.len() as f64, weighted)
    }
}

pub fn passes(most: f64) -> Limits {
    Limits::new(Budget::Passes(most))
}

pub fn by(algorithm: Option<Algorithm>, tolerance: f64) -> AutoSettings<'static> {
    AutoSettings { algorithm, tolerance, ..AutoSettings::default() }
}

#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

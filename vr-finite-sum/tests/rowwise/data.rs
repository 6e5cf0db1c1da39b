//! Small problems, in either storage and precision.

use vr_core::rand::RngExt;
use vr_core::{Budget, Limits, Outcome, Run, generator};
use vr_finite_sum::rowwise::{Algorithm, Rowwise, Settings};
use vr_finite_sum::{LinearProblem, Penalties};
use vr_matrix::{Dense, Matrix};
use vr_models::{Float, Loss, Samples};

pub const ALGORITHMS: [Algorithm; 3] = [Algorithm::Svrg, Algorithm::Saga, Algorithm::Sag];

/// Each convex loss, with a number of outputs that it takes.
pub const LOSSES: [(Loss, usize); 6] = [
    (Loss::Squared, 1),
    (Loss::Huber { scale: 0.5 }, 1),
    (Loss::Logistic, 1),
    (Loss::SquaredHinge, 1),
    (Loss::Softmax, 3),
    (Loss::SquaredHinge, 9),
];

#[derive(Debug, Clone)]
pub struct Data {
    pub rows: Vec<Vec<f64>>,
    pub targets: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    pub loss: (Loss, usize),
    pub intercept: bool,
    pub penalties: Penalties,
}

impl Data {
    /// Least squares, without an intercept.
    pub fn of(rows: &[&[f64]], targets: &[f64], penalties: Penalties) -> Self {
        let (rows, targets) = (rows.iter().map(|row| row.to_vec()).collect(), targets.to_vec());
        Self { rows, targets, weights: None, loss: LOSSES[0], intercept: false, penalties }
    }

    /// A ridge problem whose entries are zero half of the time, and else uniform on [−1, 1].
    pub fn random(rows: usize, columns: usize, loss: (Loss, usize), seed: u64) -> Self {
        let mut random = generator(seed, 9);
        let mut entry = || random.random_range(-1.0..1.0) * f64::from(random.random::<bool>());
        let rows: Vec<Vec<f64>> =
            (0..rows).map(|_| (0..columns).map(|_| entry()).collect()).collect();
        let target = |(i, row): (usize, &Vec<f64>)| match loss {
            (loss, 1) if !loss.classifies() => row[0] + (i as f64).sin(),
            (_, 1) => [1.0, -1.0][i % 2],
            (_, classes) => (i % classes) as f64,
        };
        let targets = rows.iter().enumerate().map(target).collect();
        Self {
            rows,
            targets,
            weights: None,
            loss,
            intercept: false,
            penalties: Penalties::l2(0.05),
        }
    }

    /// Gives the rows weights from 0 to 9.
    pub fn weighted(self) -> Self {
        let weight = |i: usize| if i == 20 { 0.0 } else { [1.0, 9.0, 0.5, 2.0, 1.0][i % 5] };
        Self { weights: Some((0..self.rows.len()).map(weight).collect()), ..self }
    }

    /// Calls `work` with the problem.
    pub fn with<F: Float, R>(
        &self,
        sparse: bool,
        work: impl FnOnce(&mut LinearProblem<F>) -> R,
    ) -> R {
        let rounded = |values: &[f64]| values.iter().map(|&v| F::of(v)).collect::<Vec<F>>();
        let values = rounded(&self.rows.concat());
        let dense = Dense::new(self.rows.len(), self.rows[0].len(), values).unwrap();
        let matrix = if sparse { Matrix::from(dense.to_csr()) } else { dense.into() };
        let (targets, weights) = (rounded(&self.targets), self.weights.as_deref().map(rounded));
        let samples = Samples::new(&matrix, &targets, weights.as_deref()).unwrap();
        let (loss, outputs) = self.loss;
        work(
            &mut LinearProblem::new(samples, loss, outputs, self.intercept, self.penalties)
                .unwrap(),
        )
    }

    /// Runs `settings` from zero.
    pub fn run<F: Float>(&self, sparse: bool, settings: &Settings, limits: &Limits) -> Outcome {
        self.with::<F, _>(sparse, |problem| {
            Run::new(cold(problem, settings)).advance(problem, limits).unwrap()
        })
    }

    /// Where each method ends when left to itself, in each storage.
    pub fn solve<F: Float>(&self, passes: f64, tolerance: f64) -> Vec<Outcome> {
        let limits = Limits::new(Budget::Passes(passes)).tolerance(tolerance);
        let both = |algorithm| {
            [false, true].map(|sparse| self.run::<F>(sparse, &Settings::new(algorithm), &limits))
        };
        ALGORITHMS.into_iter().flat_map(both).collect()
    }
}

/// The solver at zero.
pub fn cold<F: Float>(problem: &LinearProblem<F>, settings: &Settings) -> Rowwise {
    Rowwise::new(problem, &vec![0.0; problem.architecture().dimension()], settings).unwrap()
}

/// The largest difference between two points. It is NaN if an entry is.
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

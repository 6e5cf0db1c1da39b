//! Random instances of every pairing.

use proptest::test_runner::{Config, RngSeed};
use vr_core::rand::RngExt;
use vr_core::{Generator, Real, Step, generator};
use vr_mirror::{
    AnyStep, Bregman, Constraint, Diagonal, Entropy, Euclidean, Geometry, PNorm, PairingError,
    Penalty,
};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

pub fn uniform(random: &mut Generator, length: usize, low: f64, high: f64) -> Vec<f64> {
    (0..length).map(|_| random.random_range(low..=high)).collect()
}

pub fn largest(values: &[f64]) -> f64 {
    assert!(!values.iter().any(|value| value.is_nan()), "{values:?}");
    values.iter().map(|value| value.abs()).fold(0.0, f64::max)
}

pub fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

#[derive(Debug, Clone)]
pub struct Case {
    pub geometry: Geometry,
    pub penalty: Penalty,
    pub constraint: Constraint,
    pub x: Vec<f64>,
    pub h: Vec<f64>,
    pub alpha: f64,
}

/// Every pairing, exact or not, with diagonal weights from 10^−`spread` to 10^`spread`.
pub fn candidates(seed: u64, length: usize, spread: f64) -> Vec<Case> {
    let random = &mut generator(seed, 0);
    let weights =
        uniform(random, length, -spread, spread).iter().map(|e| 10_f64.powf(*e)).collect();
    let p = random.random_range(1.3..=2.0);
    let geometries =
        [Geometry::Euclidean, Geometry::Diagonal(weights), Geometry::Entropy, Geometry::PNorm(p)];
    let penalties = [
        Penalty::None,
        Penalty::L1(0.3),
        Penalty::WeightedL1(uniform(random, length, 0.0, 1.0)),
        Penalty::ElasticNet { l1: 0.2, l2: 0.7 },
        Penalty::GroupLasso { strength: 0.8, sizes: vec![length / 3, length - length / 3] },
    ];
    let lower = random.random_range(-1.0..0.25);
    let constraints = [
        Constraint::None,
        Constraint::Box { lower, upper: lower + 0.75 },
        Constraint::NonNegative,
        Constraint::L2Ball(random.random_range(0.1..3.0)),
        Constraint::L1Ball(random.random_range(0.1..5.0)),
        Constraint::Simplex,
    ];
    let mut cases = Vec::new();
    for geometry in &geometries {
        for penalty in &penalties {
            for constraint in constraints {
                let low = if *geometry == Geometry::Entropy { 0.01 } else { -1.0 };
                let (x, h) =
                    (uniform(random, length, low, 1.0), uniform(random, length, -2.0, 2.0));
                let alpha = 10_f64.powf(random.random_range(-2.0..0.5));
                let (geometry, penalty) = (geometry.clone(), penalty.clone());
                cases.push(Case { geometry, penalty, constraint, x, h, alpha });
            }
        }
    }
    cases
}

/// Every exact pairing with its prepared step, at a feasible x.
pub fn exact(seed: u64, length: usize, spread: f64) -> impl Iterator<Item = (Case, AnyStep)> {
    candidates(seed, length, spread).into_iter().filter_map(|mut case| {
        let mut step = case.step().ok()?;
        step.prepare(&mut case.x).unwrap();
        Some((case, step))
    })
}

impl Case {
    pub fn step<F: Real>(&self) -> Result<AnyStep<F>, PairingError> {
        AnyStep::new(self.geometry.clone(), self.penalty.clone(), self.constraint)
    }

    pub fn next(&self, step: &mut impl Step) -> Vec<f64> {
        let mut next = self.x.clone();
        step.apply(&mut next, &self.h, self.alpha);
        next
    }

    pub fn generator(&self) -> Box<dyn Bregman> {
        match self.geometry.clone() {
            Geometry::Euclidean => Box::new(Euclidean),
            Geometry::Diagonal(weights) => Box::new(Diagonal(weights)),
            Geometry::Entropy => Box::new(Entropy),
            Geometry::PNorm(p) => Box::new(PNorm(p)),
        }
    }

    /// The (l1, l2) of one coordinate.
    pub fn strengths(&self, index: usize) -> (f64, f64) {
        match self.penalty {
            Penalty::None | Penalty::GroupLasso { .. } => (0.0, 0.0),
            Penalty::L1(l1) => (l1, 0.0),
            Penalty::WeightedL1(ref l1) => (l1[index], 0.0),
            Penalty::ElasticNet { l1, l2 } => (l1, l2),
        }
    }

    pub fn bounds(&self) -> (f64, f64) {
        match self.constraint {
            Constraint::Box { lower, upper } => (lower, upper),
            Constraint::NonNegative | Constraint::Simplex => (0.0, f64::INFINITY),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }
}

pub fn l1_norm(x: &[f64]) -> f64 {
    x.iter().map(|x| x.abs()).sum()
}

pub fn l2_norm(x: &[f64]) -> f64 {
    x.iter().map(|x| x * x).sum::<f64>().sqrt()
}

//! Scalar problems with known constants, and mistakes that can be wrapped around them.

use std::collections::VecDeque;
use std::f64::consts::{FRAC_PI_2, SQRT_2};

use vr_bilevel::{Bilevel, BilevelProblem, BilevelSolver, Constants, Level, Point, Settings};
use vr_core::rand::{Rng, RngExt};
use vr_core::{Generator, Solver, draw_indices, generator};
use vr_testkit::noise;

/// Advances `generator` until the next depth that a series of `terms` draws from it is `depth`.
pub fn rig_depth(generator: &mut Generator, terms: usize, depth: usize) {
    while generator.clone().random_range(0..terms) != depth {
        generator.next_u64();
    }
}

/// Functions of (x, y) and a sample from {0, 1, 2}.
#[derive(Clone, Copy)]
pub struct Derivatives {
    pub upper: fn(f64, f64, u32) -> f64,
    pub upper_in_x: fn(f64, f64, u32) -> f64,
    pub upper_in_y: fn(f64, f64, u32) -> f64,
    pub lower_in_y: fn(f64, f64, u32) -> f64,
    pub hessian: fn(f64, f64, u32) -> f64,
    pub cross: f64,
}

/// Instance B: y* = x and Φ = 1 − cos x.
pub const B: Derivatives = Derivatives {
    upper: |x, y, i| 1.0 - y.cos() + noise(x - FRAC_PI_2, i) / 4.0,
    upper_in_x: |x, _, i| noise(x, i) / 4.0,
    upper_in_y: |_, y, _| y.sin(),
    lower_in_y: |x, y, j| 2.0 * (y - x) + noise(y, j) / 4.0,
    hessian: |_, y, j| 2.0 + noise(y + FRAC_PI_2, j) / 4.0,
    cross: -2.0,
};

/// From (x₀, y₀) = (2, 0).
pub const B_CONSTANTS: Constants = Constants {
    l_fx: SQRT_2 / 4.0,
    l_fy: 1.0,
    c_fy: 1.0,
    mu_g: 2.0 - SQRT_2 / 4.0,
    l_g: 2.0 + SQRT_2 / 4.0,
    l_gxy: 0.0,
    l_gyy: SQRT_2 / 4.0,
    c_gxy: 2.0,
    variance_fx: 1.0 / 16.0,
    variance_g: 1.0 / 16.0,
    initial_gap: 1.5,
    initial_distance: 2.0,
};

/// The mean of B's series of K `terms`, at y.
pub fn b_mean_hypergradient(y: f64, terms: i32) -> f64 {
    (1.0 - (1.0 - 2.0 / B_CONSTANTS.l_g).powi(terms)) * y.sin()
}

/// What goes wrong at the old point, which is a batch's second evaluation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mistake {
    None,
    /// It gets new samples.
    Fresh,
    /// It stays at this (x, y).
    Stale(f64, f64),
    /// The series sees y_{t−1}, and not y_t.
    OldY,
}

pub struct Scalar {
    derivatives: Derivatives,
    mistake: Mistake,
    /// Samples to draw before any random one, each perhaps with the depth of its series.
    pub script: VecDeque<(u32, Option<(usize, usize)>)>,
    evaluations: u32,
    old_y: f64,
    fresh: Generator,
}

impl Scalar {
    pub fn new(derivatives: Derivatives, mistake: Mistake) -> Self {
        let fresh = generator(0, 1 << 32);
        Self { derivatives, mistake, script: VecDeque::new(), evaluations: 0, old_y: 0.0, fresh }
    }

    fn mean(&mut self, batch: &[u32], at: Point, of: impl Fn(f64, f64, u32) -> f64) -> f64 {
        self.evaluations += 1;
        let (x, y) = (at.x[0], at.y[0]);
        let term = |&j: &u32| match self.mistake {
            _ if self.evaluations != 2 => of(x, y, j),
            Mistake::None => of(x, y, j),
            Mistake::Fresh => of(x, y, self.fresh.random_range(0..3)),
            Mistake::Stale(x, y) => of(x, y, j),
            Mistake::OldY => of(x, self.old_y, j),
        };
        batch.iter().map(term).sum::<f64>() / batch.len() as f64
    }
}

impl Bilevel for Scalar {
    type Batch = Vec<u32>;

    fn draw(&mut self, _: Level, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        self.evaluations = 0;
        let Some((sample, depth)) = self.script.pop_front() else {
            return draw_indices(generator, 3, size, batch);
        };
        *batch = vec![sample];
        depth.into_iter().for_each(|(terms, depth)| rig_depth(generator, terms, depth));
    }

    fn upper_value(&mut self, batch: &Vec<u32>, at: Point) -> f64 {
        self.mean(batch, at, self.derivatives.upper)
    }

    fn add_upper_gradient(
        &mut self,
        batch: &Vec<u32>,
        at: Point,
        weight: f64,
        out_x: &mut [f64],
        out_y: &mut [f64],
    ) {
        out_x[0] += weight * self.mean(batch, at, self.derivatives.upper_in_x);
        self.evaluations -= 1;
        out_y[0] += weight * self.mean(batch, at, self.derivatives.upper_in_y);
    }

    fn add_lower_gradient(&mut self, batch: &Vec<u32>, at: Point, weight: f64, out: &mut [f64]) {
        self.old_y = at.y[0];
        out[0] += weight * self.mean(batch, at, self.derivatives.lower_in_y);
    }

    fn add_hessian_product(
        &mut self,
        batch: &Vec<u32>,
        at: Point,
        v: &[f64],
        weight: f64,
        out: &mut [f64],
    ) -> bool {
        out[0] += weight * v[0] * self.mean(batch, at, self.derivatives.hessian);
        true
    }

    fn add_cross_product(
        &mut self,
        _: &Vec<u32>,
        _: Point,
        v: &[f64],
        weight: f64,
        out: &mut [f64],
    ) -> bool {
        out[0] += weight * v[0] * self.derivatives.cross;
        true
    }
}

/// The shipped solver on a scalar problem, watched one iteration at a time.
pub struct Path {
    pub problem: BilevelProblem<Scalar>,
    pub solver: BilevelSolver,
}

/// Iteration t: x_t, y_t, y_{t+1} and the two estimates.
#[derive(Debug, Clone, Copy)]
pub struct Transition {
    pub x: f64,
    pub y: f64,
    pub next_y: f64,
    pub h_f: f64,
    pub h_g: f64,
}

impl Path {
    pub fn new(oracle: Scalar, (x, y): (f64, f64), settings: &Settings) -> Self {
        let mut problem = BilevelProblem::new(oracle);
        let solver = BilevelSolver::new(&mut problem, &[x], &[y], settings).unwrap();
        Self { problem, solver }
    }

    pub fn advance(&mut self) -> Transition {
        let (x, y) = (self.solver.x()[0], self.solver.y()[0]);
        self.solver.step(&mut self.problem);
        let (h_f, h_g) = self.solver.estimates().unwrap();
        Transition { x, y, next_y: self.solver.y()[0], h_f: h_f[0], h_g: h_g[0] }
    }

    pub fn take(mut self, steps: u64) -> Vec<Transition> {
        (0..steps).map(|_| self.advance()).collect()
    }
}

pub fn mean<T>(values: impl IntoIterator<Item = T>, of: impl Fn(T) -> f64) -> f64 {
    let (total, count) = values
        .into_iter()
        .fold((0.0, 0.0), |(total, count), value| (total + of(value), count + 1.0));
    total / count
}

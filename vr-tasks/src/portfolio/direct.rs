//! The default solver. Without a constraint it solves the linear system. On the simplex it is an
//! active-set method: each step adds the most promising assets to those that are held, and
//! minimises exactly over them, dropping each one whose weight reaches zero on the way.

use serde::{Deserialize, Serialize};
use vr_core::{Assessment, Depth, Solver, Work};
use vr_finite_sum::Factor;
use vr_matrix::{add_scaled, dot};
use vr_models::Float;

use super::problem::PortfolioProblem;
use crate::control::Course;
use crate::job::{Solved, full_passes};
use crate::{Control, TaskError};

/// A step tries this many new assets, or as many as are held if that is more.
const NEWCOMERS: usize = 32;
/// After this many steps without a gain, rounding has the upper hand.
const PATIENCE: u32 = 3;

pub(super) fn solve<F: Float>(
    problem: &mut PortfolioProblem<F>,
    tolerance: f64,
    course: &Course,
    control: &mut Control,
) -> Result<Solved, TaskError> {
    let solver = Direct {
        x: problem.start(),
        least: f64::MAX,
        idle: 0,
        stops_when_stuck: tolerance > 0.0,
        work: Work::default(),
    };
    let method = if problem.is_long_only() { "active-set" } else { "direct" };
    Ok(Solved::by(method, control.drive(solver, problem, course)?))
}

#[derive(Clone, Serialize, Deserialize)]
struct Direct {
    x: Vec<f64>,
    /// The least objective that a step has begun at, and the steps since.
    least: f64,
    idle: u32,
    stops_when_stuck: bool,
    work: Work,
}

impl Direct {
    fn move_on_simplex<F: Float>(&mut self, problem: &PortfolioProblem<F>, gradient: &[f64]) {
        // Equal weights hold every asset, which would make the first Hessian needlessly large.
        let is_first = self.work.steps == 0;
        let is_held = |&j: &usize| self.x[j] > 0.0 && !is_first;
        let (mut assets, mut others): (Vec<usize>, Vec<usize>) =
            (0..gradient.len()).partition(is_held);
        let level = dot(gradient, &self.x);
        others.retain(|&j| is_first || gradient[j] < level);
        others.sort_by(|&a, &b| gradient[a].total_cmp(&gradient[b]));
        others.truncate(NEWCOMERS.max(assets.len()));
        assets.extend(others);
        assets.sort_unstable();

        let total: f64 = assets.iter().map(|&j| self.x[j]).sum();
        let mut weights: Vec<f64> = assets.iter().map(|&j| self.x[j] / total).collect();
        let means: Vec<f64> = assets.iter().map(|&j| problem.means[j]).collect();
        descend(&problem.hessian(&assets, &|| true), &means, &mut weights);
        let total: f64 = weights.iter().sum();
        self.x.fill(0.0);
        assets.iter().zip(weights).for_each(|(&j, weight)| self.x[j] = weight / total);
    }
}

/// Lowers ½xᵀHx − mean·x until `x` is its minimum on some face of the simplex.
fn descend(hessian: &[f64], means: &[f64], x: &mut [f64]) {
    let size = x.len();
    let times_hessian = |vector: &[f64]| -> Vec<f64> {
        hessian.chunks_exact(size).map(|row| dot(row, vector)).collect()
    };
    // A multiple of 11ᵀ changes nothing on the simplex, but lets a riskless asset be solved for.
    let variances = hessian.iter().step_by(size + 1).copied();
    let largest = variances.clone().fold(0.0, f64::max);
    let least = variances.filter(|&variance| variance > 1e-12 * largest).reduce(f64::min);
    let shift = least.unwrap_or(1.0);
    let shifted = hessian.iter().map(|entry| entry + shift).collect();
    let mut factor = Factor::cholesky(shifted, &vec![0.0; size]);

    let mut gradient = times_hessian(x);
    add_scaled(-1.0, means, &mut gradient);
    for _ in 0..size {
        let level = dot(&gradient, x);
        let mut direction: Vec<f64> = gradient.iter().map(|slope| level - slope).collect();
        let mut balance = vec![1.0; size];
        factor.solve(&mut direction);
        factor.solve(&mut balance);
        let excess = direction.iter().sum::<f64>() / balance.iter().sum::<f64>();
        add_scaled(-excess, &balance, &mut direction);

        let falling = (0..size).filter(|&j| direction[j] < 0.0);
        let reach = falling.map(|j| (x[j] / -direction[j], j)).min_by(|a, b| a.0.total_cmp(&b.0));
        let Some((reach, leaver)) = reach else { return };
        if reach > 0.0 {
            let bend = times_hessian(&direction);
            let gain: f64 = gradient.iter().zip(&direction).map(|(g, d)| (level - g) * d).sum();
            let best = if gain > 0.0 { gain / dot(&direction, &bend).max(0.0) } else { 0.0 };
            let length = best.min(reach);
            x.iter_mut().zip(&direction).for_each(|(x, d)| *x = (*x + length * d).max(0.0));
            if best < reach {
                return;
            }
            add_scaled(length, &bend, &mut gradient);
        }
        x[leaver] = 0.0;
        factor.remove(leaver, size);
    }
}

impl<F: Float> Solver<PortfolioProblem<'_, F>> for Direct {
    type Real = f64;

    fn step(&mut self, problem: &mut PortfolioProblem<F>) {
        let (performance, gradient) = problem.evaluate(&self.x);
        let objective = problem.risk_aversion * performance.variance - performance.mean;
        self.idle += 1;
        // The first step on the simplex leaves most assets out, and may lose by it.
        if objective < self.least && self.work.steps > 0 {
            (self.least, self.idle) = (objective, 0);
        }
        match problem.newton_step(&gradient) {
            Some(step) => add_scaled(-1.0, &step, &mut self.x),
            None => self.move_on_simplex(problem, &gradient),
        }
        self.work += full_passes(2, problem.rows());
    }

    fn next_cost(&self, problem: &PortfolioProblem<F>) -> Work {
        if self.stops_when_stuck && self.idle >= PATIENCE {
            return self.work.unaffordable();
        }
        full_passes(2, problem.rows())
    }

    fn work(&self) -> Work {
        self.work
    }

    fn point(&self) -> &[f64] {
        &self.x
    }

    fn assess(&mut self, problem: &mut PortfolioProblem<F>, depth: Depth) -> Assessment {
        self.work.extra_gradients += problem.rows() as u64;
        problem.assess(&self.x, depth)
    }

    fn terms(&self, problem: &PortfolioProblem<F>) -> Option<usize> {
        Some(problem.rows())
    }

    fn review_is_due(&self, _: &PortfolioProblem<F>, _: &Work) -> bool {
        self.stops_when_stuck
    }
}

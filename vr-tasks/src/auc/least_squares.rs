//! The default solver: the equivalent regression, by its normal equations where they are cheap,
//! by conjugate gradients on tall sparse rows, and otherwise by the default solver of linear
//! models. That one also finishes what the first two leave.

use serde::{Deserialize, Serialize};
use vr_core::{Assessment, Depth, Solver, Work, generator};
use vr_finite_sum::{Auto, AutoSettings, InverseHessian, LinearProblem};
use vr_matrix::dot;
use vr_models::Float;

use super::conjugate::Jacobi;
use super::problem::AucProblem;
use crate::control::Course;
use crate::job::{Solved, full_passes};
use crate::{Control, TaskError};

/// The normal equations are formed if that costs at most so many passes.
const MOST_PASSES: f64 = 15.0;

pub(super) fn solve<F: Float>(
    problem: &mut AucProblem<F>,
    (tolerance, seed): (f64, u64),
    course: &Course,
    control: &mut Control,
) -> Result<Solved, TaskError> {
    let regression = &problem.regression;
    let is_direct = InverseHessian::exact_cost(regression).is_some_and(|cost| cost <= MOST_PASSES);
    let opening = match is_direct {
        true => Opening::Direct,
        false if Jacobi::suits(regression) => Opening::Conjugate,
        false => Opening::None,
    };
    let solver = LeastSquares {
        weights: vec![0.0; regression.matrix().columns()],
        solution: vec![0.0; regression.architecture().dimension()],
        half_difference: Vec::new(),
        jacobi: None,
        iterative: None,
        opening,
        tolerance,
        seed,
        own_work: Work::default(),
    };
    let (driven, run) = control.drive_keeping(solver, problem, course)?;
    let iterative = run.solver().iterative.as_ref().map(|auto| auto.algorithm().to_string());
    let names = opening.name().map(str::to_owned).into_iter().chain(iterative);
    let method = names.reduce(|first, second| format!("{first}+{second}"));
    Ok(Solved::by(method.unwrap_or("auto".into()), driven))
}

/// What is tried before the default solver of linear models.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Opening {
    Direct,
    Conjugate,
    None,
}

impl Opening {
    fn name(self) -> Option<&'static str> {
        match self {
            Self::Direct => Some("direct"),
            Self::Conjugate => Some("cg"),
            Self::None => None,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct LeastSquares {
    weights: Vec<f64>,
    /// The regression's point after the opening's last step.
    solution: Vec<f64>,
    /// Half of the positives' mean row less the negatives', once the first step has found it.
    half_difference: Vec<f64>,
    jacobi: Option<Jacobi>,
    /// Goes on from `solution`, if that is not good enough.
    iterative: Option<Auto>,
    opening: Opening,
    tolerance: f64,
    seed: u64,
    own_work: Work,
}

impl LeastSquares {
    fn first_step<F: Float>(&mut self, regression: &LinearProblem<F>) {
        if self.opening == Opening::Conjugate {
            let (jacobi, half_difference) = Jacobi::new(regression);
            (self.jacobi, self.half_difference) = (Some(jacobi), half_difference);
            return;
        }
        // It is also the regression's downhill direction at zero.
        self.half_difference = regression.correlate(regression.targets()).to_vec();
        if self.opening == Opening::Direct {
            let (bends, generator) = ([regression.shares()], &mut generator(self.seed, 0));
            let inverse = InverseHessian::new(regression, &bends, f64::INFINITY, generator);
            self.solution.copy_from_slice(&self.half_difference);
            inverse.apply(regression, &mut self.solution);
        }
    }

    fn iterative_solver<F: Float>(&self, regression: &LinearProblem<F>) -> Auto {
        let Self { tolerance, seed, .. } = *self;
        let is_usable =
            self.opening != Opening::None && self.solution.iter().all(|x| x.is_finite());
        let start = is_usable.then_some(&self.solution[..]);
        Auto::new(regression, &AutoSettings { tolerance, seed, algorithm: None, start })
            .expect("the tolerance is checked, and the start is finite")
    }
}

impl<'a, F: Float> Solver<AucProblem<'a, F>> for LeastSquares {
    type Real = f64;

    fn step(&mut self, problem: &mut AucProblem<F>) {
        let (cost, regression) = (self.next_cost(problem), &mut problem.regression);
        match &mut self.iterative {
            Some(auto) => auto.step(regression),
            None if self.own_work.steps == 0 => {
                self.first_step(regression);
                self.own_work += cost;
            }
            None => match self.jacobi.as_mut().filter(|jacobi| !jacobi.has_stalled()) {
                Some(jacobi) => {
                    jacobi.step(regression);
                    self.solution = [jacobi.weights(), &[jacobi.intercept()]].concat();
                    self.own_work += cost;
                }
                None => {
                    (self.jacobi, self.iterative) = (None, Some(self.iterative_solver(regression)));
                }
            },
        }
        let point = self.iterative.as_ref().map(Solver::<LinearProblem<F>>::point);
        let point = regression.split(point.unwrap_or(&self.solution)).0;
        let growth = 1.0 + dot(regression.split(&self.half_difference).0, point);
        // Only a point far worse than zero can point the wrong way.
        let shrink = if growth > 0.5 { growth.recip() } else { 0.0 };
        self.weights.iter_mut().zip(point).for_each(|(w, x)| *w = shrink * x);
    }

    fn next_cost(&self, problem: &AucProblem<F>) -> Work {
        match &self.iterative {
            Some(auto) => {
                let cost = auto.next_cost(&problem.regression);
                let beyond = Solver::<AucProblem<F>>::work(self).unaffordable();
                if cost.steps < beyond.steps { cost } else { beyond }
            }
            None if self.own_work.steps == 0 => {
                full_passes(1 + u64::from(self.opening == Opening::Direct), problem.rows())
            }
            // One product. Setting the iterative solver up is worth it only if it can then step.
            None => full_passes(1, problem.rows()),
        }
    }

    fn work(&self) -> Work {
        let mut work = self.own_work;
        work += self.iterative.as_ref().map(Solver::<LinearProblem<F>>::work).unwrap_or_default();
        work
    }

    fn point(&self) -> &[f64] {
        &self.weights
    }

    fn assess(&mut self, problem: &mut AucProblem<F>, depth: Depth) -> Assessment {
        let has_moved = self.weights.iter().any(|&w| w != 0.0);
        let known = match &mut self.iterative {
            _ if depth < Depth::Gradient => None,
            Some(auto) if has_moved => Some(auto.assess(&mut problem.regression, depth)),
            // Zero is the answer if the classes have one mean, but the start need not pay to see it.
            _ if !has_moved && self.own_work.steps > 0 => {
                Some(problem.regression.assess(&vec![0.0; self.solution.len()], depth))
            }
            _ => None,
        };
        let certifies = depth == Depth::Gradient && known.is_none();
        let passes = u64::from(has_moved) * (1 + 2 * u64::from(certifies));
        self.own_work.extra_gradients += passes * problem.rows() as u64;
        problem.assess_given(&self.weights, depth, known)
    }

    fn terms(&self, problem: &AucProblem<F>) -> Option<usize> {
        Some(problem.rows())
    }

    fn review_is_due(&self, problem: &AucProblem<F>, last: &Work) -> bool {
        match &self.iterative {
            Some(auto) => {
                let samples = last.samples.saturating_sub(self.own_work.samples);
                auto.review_is_due(&problem.regression, &Work { samples, ..*last })
            }
            None if self.tolerance == 0.0 => false,
            None => self.jacobi.as_ref().map_or(self.opening == Opening::Direct, |jacobi| {
                let decrease = 0.5 * dot(&self.half_difference, jacobi.weights());
                jacobi.has_stalled() || jacobi.gap() <= self.tolerance * decrease
            }),
        }
    }
}

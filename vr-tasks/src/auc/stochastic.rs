//! The saddle problem itself, for Algorithm 3.
//!
//! x holds w and then a level u± for each class, and y is a number. With t = ±1 a row's class and
//! z its score,
//!
//! > g = p(1 − p)·[2(z − u_t)² − 4(1 + y)·t·z − y²] + (l2/2)‖w‖².
//!
//! Rows are drawn so that both classes are equally likely, which keeps a rare class in every
//! batch. No term divides by a batch's count of a class.

use std::time::Instant;

use vr_core::{Assessment, Depth, Generator};
use vr_matrix::{add_scaled, dot};
use vr_minimax::{Game, Pair, Player};
use vr_mirror::{AnyStep, Constraint, Geometry, Penalty};
use vr_models::{Float, Samples};

use super::problem::AucProblem;
use crate::control::Course;
use crate::job::{Sampler, Settings, Solved, Stochastic, Terms, add_rows, multiply, review_cost};
use crate::{Control, TaskError};

pub(super) fn solve<F: Float>(
    problem: &mut AucProblem<F>,
    settings: &Settings,
    course: &Course,
    control: &mut Control,
) -> Result<Solved, TaskError> {
    let (regression, scale) = (&problem.regression, problem.scale());
    let (columns, stochastic) =
        (regression.matrix().columns(), Stochastic::new(settings, regression.matrix())?);
    let (mut centres, mut geometry) = (vec![0.0; columns], Geometry::Euclidean);
    if stochastic.preconditions() {
        let samples = regression.samples();
        let shares: Vec<F> = regression.shares().iter().map(|&share| F::of(share)).collect();
        let balanced = Samples::new(samples.matrix(), samples.targets(), Some(&shares))?;
        let curvatures;
        (centres, curvatures) = stochastic.columns(balanced, regression.penalties().l2, 1)?;
        geometry = Geometry::Diagonal([curvatures, vec![0.5; 2]].concat());
    }
    let step = AnyStep::new(geometry, Penalty::None, Constraint::None)?;
    // G curves by 2p(1 − p) in y, so this goes a quarter of the way to the best answer.
    let (beta, x) = (0.125 / scale, vec![0.0; columns + 2]);
    let game = AucGame::new(problem, centres)?;
    let mut solved =
        stochastic.descend_and_ascend((game, step), ((&x, &[0.0]), beta), course, control)?;

    // The job knows only w, and Φ.
    let outcome = &mut solved.outcome;
    outcome.x = outcome.x.rows(0, columns).into();
    control.traced_points().for_each(|point| point.truncate(columns));
    if outcome.assessment.objective.is_some_and(f64::is_finite) {
        let (started, w) = (Instant::now(), outcome.x.as_slice());
        outcome.assessment.objective = problem.assess(w, Depth::Objective).objective;
        solved.off_the_clock += started.elapsed().as_secs_f64();
    }
    Ok(solved)
}

struct AucGame<'p, 'a, F: Float> {
    problem: &'p mut AucProblem<'a, F>,
    sampler: Sampler,
    /// They are subtracted from every row. That changes only the meaning of the levels.
    centres: Vec<f64>,
    /// The mean centred row of the negatives, and of the positives.
    class_means: [Vec<f64>; 2],
    scores: [Vec<f64>; 2],
    slopes: Vec<f64>,
}

impl<'p, 'a, F: Float> AucGame<'p, 'a, F> {
    fn new(problem: &'p mut AucProblem<'a, F>, centres: Vec<f64>) -> Result<Self, TaskError> {
        let regression = &problem.regression;
        let class_means = [-1.0, 1.0].map(|class| {
            // Each class has half of the weight.
            let members: Vec<f64> = regression.targets().iter().map(|t| 1.0 + class * t).collect();
            regression.correlate(&members).iter().zip(&centres).map(|(sum, c)| sum - c).collect()
        });
        let (sampler, (scores, slopes)) = (Sampler::new(regression.shares())?, Default::default());
        Ok(Self { problem, sampler, centres, class_means, scores, slopes })
    }

    /// The mean score of each class.
    fn mean_scores(&self, x: &[f64]) -> [f64; 2] {
        self.class_means.each_ref().map(|mean| dot(mean, &x[..mean.len()]))
    }

    fn add(&mut self, player: Player, rows: &[u32], terms: &Terms, out: &mut [f64]) {
        let Self { problem, centres, scores, slopes, .. } = self;
        let (regression, scale, columns) = (&problem.regression, problem.scale(), centres.len());
        multiply(regression.matrix(), rows, (terms.points(), 1), scores);
        slopes.clear();
        slopes.resize(rows.len(), 0.0);
        for ((x, y, factor), scores) in terms.each().zip(&*scores) {
            let (shift, share) =
                (dot(centres, &x[..columns]), 4.0 * scale * factor / rows.len() as f64);
            let classes = rows.iter().map(|&row| regression.targets()[row as usize]);
            let scored = classes.zip(scores).map(|(t, z)| (t, z - shift));
            if player == Player::Max {
                out[0] -=
                    share * scored.map(|(t, z)| t * z).sum::<f64>() + 2.0 * scale * factor * y;
                continue;
            }
            let (mut total, mut signed) = (0.0, 0.0);
            for ((t, z), slope) in scored.zip(&mut *slopes) {
                let deviation = z - x[columns + usize::from(t > 0.0)];
                *slope += share * (deviation - (1.0 + y) * t);
                (total, signed) = (total + deviation, signed + t * deviation);
            }
            out[columns] -= 0.5 * share * (total - signed);
            out[columns + 1] -= 0.5 * share * (total + signed);
        }
        if player == Player::Min {
            let weights = &mut out[..columns];
            add_rows(regression.matrix(), rows, slopes, weights);
            add_scaled(-slopes.iter().sum::<f64>(), centres, weights);
            terms.add_ridge(problem.l2, weights);
        }
    }
}

impl<F: Float> Game for AucGame<'_, '_, F> {
    type Batch = Vec<u32>;

    fn draw(&mut self, _: Player, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        self.sampler.draw(generator, size, batch);
    }

    fn add_gradient(
        &mut self,
        of: Player,
        rows: &Vec<u32>,
        at: Pair,
        weight: f64,
        out: &mut [f64],
    ) {
        self.add(of, rows, &Terms::one(at, weight), out);
    }

    fn add_difference(
        &mut self,
        of: Player,
        rows: &Vec<u32>,
        at: [Pair; 2],
        carry: f64,
        out: &mut [f64],
    ) {
        self.add(of, rows, &Terms::difference(at, carry), out);
    }

    fn terms(&self) -> Option<usize> {
        Some(self.problem.rows())
    }

    fn exact_gradient(&mut self, player: Player, (x, y): Pair, out: &mut [f64]) -> bool {
        let (means, scale) = (self.mean_scores(x), self.problem.scale());
        if player == Player::Max {
            out[0] = -2.0 * scale * (means[1] - means[0] + y[0]);
            return true;
        }
        let (w, levels) = x.split_at(self.centres.len());
        let Self { problem, centres, slopes, .. } = self;
        let shift = dot(centres, w);
        problem.scores(w).clone_into(slopes);
        for (z, &t) in slopes.iter_mut().zip(problem.regression.targets()) {
            *z = 4.0 * scale * (*z - shift - levels[usize::from(t > 0.0)] - (1.0 + y[0]) * t);
        }
        let (sums, (in_w, in_levels)) =
            (problem.regression.correlate(slopes), out.split_at_mut(w.len()));
        in_w.copy_from_slice(&sums[..w.len()]);
        add_scaled(-sums[w.len()], centres, in_w);
        add_scaled(problem.l2, w, in_w);
        (0..2).for_each(|class| in_levels[class] = 2.0 * scale * (levels[class] - means[class]));
        true
    }

    /// The maximum over y is Φ(w), plus what the levels lose by missing the mean scores.
    fn review(&mut self, x: &[f64], depth: Depth, answer: &mut [f64]) -> Option<(Assessment, u64)> {
        let (means, (w, levels)) = (self.mean_scores(x), x.split_at(self.centres.len()));
        answer[0] = means[0] - means[1];
        let excess =
            self.problem.scale() * (levels[0] - means[0]).hypot(levels[1] - means[1]).powi(2);
        let found = self.problem.assess(w, depth);
        let [objective, gap] = [found.objective, found.gap].map(|value| Some(value? + excess));
        Some((Assessment { objective, gap, ..found }, review_cost(depth, self.problem.rows())))
    }
}

#[cfg(test)]
mod tests {
    use vr_matrix::{Dense, Matrix};

    use super::*;

    /// Two positive rows and two negative ones. At w = (1, s), they score 1, s, 0 and 0.
    fn with_game(centres: [f64; 2], l2: f64, check: impl FnOnce(AucGame<f64>)) {
        let values = vec![1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0];
        let matrix = Matrix::from(Dense::new(4, 2, values).unwrap());
        let samples = Samples::new(&matrix, &[1.0, 1.0, -1.0, -1.0], None).unwrap();
        check(AucGame::new(&mut AucProblem::new(samples, l2).unwrap(), centres.into()).unwrap());
    }

    #[test]
    fn a_class_is_averaged_over_its_own_rows() {
        with_game([0.0; 2], 0.0, |mut game| {
            for (s, expected) in [(1.0, 0.0), (0.5, 0.125)] {
                let (x, mut y) = ([1.0, s, 0.0, 1.0], [0.0]);
                let maximum = game.review(&x, Depth::Objective, &mut y).unwrap().0.objective;
                // What is left is the positives' mean (z − u₊)².
                assert_eq!(maximum.unwrap() / 0.25 - y[0] * (y[0] + 2.0), expected);
            }
        });
    }

    #[test]
    fn batches_of_one_class_are_finite_and_average_to_the_exact_gradient() {
        with_game([0.3, -2.0], 0.1, |mut game| {
            let points: [Pair; 2] =
                [(&[0.7, -0.2, 0.1, 0.4], &[0.3]), (&[0.1, 0.5, 0.2, 0.0], &[-1.0])];
            for (player, length) in [(Player::Min, 4), (Player::Max, 1)] {
                let mut twice_the_error = vec![0.0; length];
                for rows in [vec![0, 1], vec![2, 3]] {
                    game.add_difference(player, &rows, points, 0.5, &mut twice_the_error);
                }
                for (at, factor) in points.into_iter().zip([-2.0, 1.0]) {
                    let mut exact = vec![0.0; length];
                    game.exact_gradient(player, at, &mut exact);
                    add_scaled(factor, &exact, &mut twice_the_error);
                }
                assert!(twice_the_error.iter().all(|e| e.abs() < 1e-14), "{twice_the_error:?}");
            }
        });
    }
}

//! Sweeps of coordinate descent, and their extrapolation.

use vr_core::Generator;
use vr_core::nalgebra::{DMatrix, DVector};
use vr_core::rand::seq::SliceRandom;
use vr_matrix::Isa;
use vr_mirror::soft_threshold;
use vr_models::Float;

use super::{Coordinate, Guess, Lasso, MAX_SWEEPS, add_products, coupling, mean_change};
use crate::LinearProblem;
use crate::auto::newton::curvature::Curvature;

/// The first sweeps are in random orders, which suit correlated columns. Extrapolation then
/// needs a fixed one.
const SHUFFLED_SWEEPS: usize = 5;
/// The sweeps between two extrapolations.
const CYCLE: usize = 4;
/// A model is solved once a sweep makes this share of the first one's progress.
const ROUGH: f64 = 3e-3;
const EXACT: f64 = 1e-10;
/// A zero weight leaves the sweeps if its slope is below this share of l1.
const IDLE: f64 = 0.8;
/// Weights that gain `BUSY` times the mean for their cost are visited up to this many times more,
/// at up to half the cost of the sweep. They are mostly short columns that nearly coincide.
const REVISITS: usize = 4;
const BUSY: f64 = 2.0;

impl Lasso {
    /// Minimises over each coordinate in turn, and says whether that has stopped paying.
    pub(super) fn descend<F: Float>(
        &mut self,
        problem: &LinearProblem<F>,
        curvature: Curvature,
        generator: &mut Generator,
    ) -> bool {
        let (mut progress, mut revisited) = (0.0, 0.0);
        // With ties, the progress is made in active-set steps.
        let may_revisit =
            self.sweeps >= 2 && matches!(curvature, Curvature::Bends(_)) && !problem.is_tied();
        let (Guess { values, images }, mut first) = (&mut self.now, 0);
        let mut mean = mean_change(&self.probabilities, images);
        for (output, (set, image)) in self.sets.iter().zip(images).enumerate() {
            let values = &mut values[first..][..set.len()];
            first += set.len();
            let order = &mut self.orders[output];
            if self.sweeps < SHUFFLED_SWEEPS {
                order.shuffle(generator);
            }
            // Softmax couples the classes only through the mean change of a row's scores.
            let own = self.probabilities.get(output).map_or(&[][..], Vec::as_slice);
            add_products(-1.0, own, image, &mut mean);
            let coupling = coupling(problem, own, &mean);
            Isa::best().vectorize(
                #[inline(always)]
                || {
                    let slope = |at: &Coordinate, value: f64, image: &[f64]| {
                        let curved = curvature.slope(problem, (output, at.term), image, &coupling);
                        at.slope + at.ridge * (value - at.start) + curved
                    };
                    // The intercept follows every move of a weight, but its image only at the end.
                    let intercept = set.last().filter(|_| problem.has_intercept());
                    let mut lag = intercept
                        .map_or(0.0, |at| -slope(at, values[set.len() - 1], image) / at.bend);
                    let weight = intercept.map_or(0.0, |at| at.bend);
                    let mut is_idle = vec![false; set.len()];
                    let (mut turns, mut gains) = (order.clone(), vec![0.0; set.len()]);
                    let cost =
                        |turns: &[usize]| turns.iter().map(|&index| set[index].cost).sum::<f64>();
                    let (whole, mut spent) = (cost(&turns), 0.0);
                    for round in 0..=if may_revisit { REVISITS } else { 0 } {
                        if round == 1 {
                            let bar = BUSY * gains.iter().sum::<f64>() / whole;
                            turns.retain(|&index| gains[index] > bar * set[index].cost);
                        }
                        if round > 0 {
                            if spent + cost(&turns) > 0.5 * whole {
                                break;
                            }
                            spent += cost(&turns);
                        }
                        for (turn, &index) in turns.iter().enumerate() {
                            if let Some(&next) = turns.get(turn + 1) {
                                curvature.prefetch(problem, set[next].term);
                            }
                            let (at, value) = (&set[index], &mut values[index]);
                            let slope = slope(at, *value, image) + at.centre * weight * lag;
                            let next = soft_threshold(*value * at.bend - slope, at.l1) / at.bend;
                            is_idle[index] = *value == 0.0 && slope.abs() < IDLE * at.l1;
                            if next != *value {
                                gains[index] += at.bend * (next - *value).powi(2);
                                curvature.add(problem, (output, at.term), next - *value, image);
                                lag -= at.centre * (next - *value);
                                *value = next;
                            }
                        }
                        if round == 0 {
                            progress += gains.iter().sum::<f64>();
                        }
                    }
                    revisited += spent;
                    if let Some(at) = intercept {
                        curvature.add(problem, (output, at.term), lag, image);
                        values[set.len() - 1] += lag;
                    }
                    order.retain(|&index| !is_idle[index]);
                },
            );
            add_products(1.0, own, image, &mut mean);
        }
        self.sweeps += 1;
        self.sweep_share = self.read_share * (1.0 + revisited / self.read.max(1) as f64);
        self.first_progress = self.first_progress.max(progress);
        // Cheap sweeps may go on until they have cost as much as the pass that they might save.
        let has_paid = self.sweeps as f64 * self.read_share >= 1.0;
        let enough = if has_paid { ROUGH } else { EXACT };
        if progress <= enough * self.first_progress || !progress.is_finite() {
            return true;
        }
        if self.sweeps >= SHUFFLED_SWEEPS {
            self.history.push(self.now.values.clone());
        }
        if self.history.len() > CYCLE {
            self.extrapolate(problem, curvature);
        }
        self.sweeps >= MAX_SWEEPS
    }

    /// Moves to the Anderson extrapolation of the latest sweeps, if the model is lower there.
    fn extrapolate<F: Float>(&mut self, problem: &LinearProblem<F>, curvature: Curvature) {
        let history = std::mem::take(&mut self.history);
        let roots: Vec<f64> = self.coordinates().map(|(_, at)| at.bend.sqrt()).collect();
        let moves = DMatrix::from_fn(roots.len(), history.len() - 1, |at, sweep| {
            roots[at] * (history[sweep + 1][at] - history[sweep][at])
        });
        let mut products = moves.tr_mul(&moves);
        products.set_diagonal(&(products.diagonal() * (1.0 + 1e-10)));
        let Some(factor) = products.cholesky() else { return };
        let mix = factor.solve(&DVector::repeat(moves.ncols(), 1.0));
        let mut next = self.now.clone();
        for (index, (output, at)) in self.coordinates().enumerate() {
            let value = self.now.values[index];
            let past = history[1..].iter().map(|values| values[index] - value);
            let change = past.zip(&mix).map(|(past, mix)| past * mix).sum::<f64>() / mix.sum();
            // The extrapolation knows nothing of the kink at zero.
            let crosses = at.l1 > 0.0 && value * (value + change) <= 0.0;
            next.values[index] = if crosses { 0.0 } else { value + change };
            if next.values[index] != value {
                let change = next.values[index] - value;
                curvature.add(problem, (output, at.term), change, &mut next.images[output]);
            }
        }
        if self.value(problem, curvature, &next) < self.value(problem, curvature, &self.now) {
            self.now = next;
        }
        self.history.push(self.now.values.clone());
    }
}

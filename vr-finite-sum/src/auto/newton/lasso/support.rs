//! Active-set steps, which solve the model on its support where coordinate descent would crawl.

use vr_matrix::{Isa, add_scaled, dot};
use vr_models::Float;

use super::{Coordinate, Guess, Lasso, add_products, coupling, mean_change};
use crate::LinearProblem;
use crate::auto::newton::curvature::Curvature;
use crate::auto::newton::factor::Factor;
use crate::auto::newton::tie::Tie;

/// The most unknowns solved together. Their Hessian takes 8 MB.
const MAX_SUPPORT: usize = 1000;
/// The most entries that a step may read, since a run can be cancelled only between steps.
const MAX_READ: f64 = 1e9;

/// A level, or a weight that is tied or not zero.
struct Member<'a> {
    /// Its place in a guess.
    index: usize,
    output: usize,
    at: &'a Coordinate,
    /// The side of zero that it keeps to.
    sign: f64,
}

impl Lasso {
    /// What an active-set step would cost, in sweeps, unless it is too large to take.
    pub(super) fn support_cost(&self, curvature: Curvature) -> Option<f64> {
        let (read, classes) = (self.read as f64, self.probabilities.len());
        let column = read / self.now.values.len() as f64;
        let mut sizes = vec![0; self.sets.len()];
        self.support().for_each(|member| sizes[self.block(member.output)] += 1);
        let cost_of = |size: f64| {
            let per_column = match curvature {
                Curvature::Grams(_) => column + size,
                Curvature::Bends(bends) => {
                    (size * column + (bends[0].len() * classes.max(1)) as f64) / 4.0
                }
            };
            size * per_column + size.powi(3) / 24.0
        };
        let total: f64 = sizes.iter().map(|&size| cost_of(size as f64)).sum();
        let fits = sizes.iter().all(|&size| size <= MAX_SUPPORT) && total <= MAX_READ;
        (fits && total > 0.0).then_some(2.0 + total / read)
    }

    /// Moves to the model's minimum on its support, or as near as the signs allow, if the model
    /// is lower there.
    pub(super) fn solve_support<F: Float>(
        &mut self,
        problem: &LinearProblem<F>,
        curvature: Curvature,
    ) {
        // Tied weights have no other way to move, so they get a step even if the rest cannot.
        let fits = self.support_cost(curvature).is_some();
        let support = self.support().filter(|member| fits || member.at.normal != 0.0);
        let support: Vec<Member> = support.collect();
        let mut next = self.now.clone();
        let blocks = support.chunk_by(|a, b| self.block(a.output) == self.block(b.output));
        for block in blocks.filter(|block| block.len() <= MAX_SUPPORT) {
            let values = self.solve_block(problem, curvature, block);
            for (&Member { index, output, at, .. }, value) in block.iter().zip(values) {
                let change = value - next.values[index];
                curvature.add(problem, (output, at.term), change, &mut next.images[output]);
                next.values[index] = value;
            }
        }
        if self.value(problem, curvature, &next) < self.value(problem, curvature, &self.now) {
            self.now = next;
            self.history.clear();
        }
    }

    /// Only softmax couples the outputs. Otherwise each is solved alone.
    fn block(&self, output: usize) -> usize {
        if self.probabilities.is_empty() { output } else { 0 }
    }

    /// Heads for the minimum under the present signs. A weight that reaches zero on the way stays
    /// there, and the rest head for the minimum without it.
    fn solve_block<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        curvature: Curvature,
        support: &[Member],
    ) -> Vec<f64> {
        let ridges: Vec<f64> = support.iter().map(|member| member.at.ridge).collect();
        // Where the Hessian is singular, the factor's jitter makes the move long but finite, and
        // a sign change ends it.
        let mut factor = Factor::cholesky(self.hessian(problem, curvature, support), &ridges);
        let mut pull = self.pull(problem, curvature, support);
        let mut values: Vec<f64> = support.iter().map(|m| self.now.values[m.index]).collect();
        let normal_of = |level: &Member| -> Vec<f64> {
            let own = |m: &Member| if m.output == level.output { m.at.normal } else { 0.0 };
            support.iter().map(own).collect()
        };
        let levels = support.iter().filter(|m| m.at.normal != 0.0 && m.at.l1 == 0.0);
        let normals: Vec<Vec<f64>> = levels.map(normal_of).collect();
        // A pull along a normal moves nothing, but a flat Hessian would magnify its rounding error.
        for normal in &normals {
            add_scaled(-dot(normal, &pull) / dot(normal, normal), normal, &mut pull);
        }

        loop {
            let mut moves = pull.clone();
            let mut ties = Vec::new();
            let solve = |ties: &[Tie], vector: &mut [f64]| {
                factor.solve(vector);
                ties.iter().for_each(|tie| tie.hold(vector));
            };
            for normal in &normals {
                ties.push(Tie::new(normal.clone(), |v| solve(&ties, v)));
            }
            solve(&ties, &mut moves);
            let kink = (0..support.len())
                .filter(|&i| support[i].at.l1 > 0.0 && support[i].sign * moves[i] < 0.0)
                .map(|i| (i, (-values[i] / moves[i]).max(0.0)))
                .filter(|&(_, length)| length < 1.0)
                .min_by(|a, b| a.1.total_cmp(&b.1));
            let length = kink.map_or(1.0, |(_, length)| length);
            values.iter_mut().zip(&moves).for_each(|(value, change)| *value += length * change);
            let Some((i, _)) = kink else { return values };
            values[i] = 0.0;
            factor.remove(i, support.len());
            pull.iter_mut().for_each(|pull| *pull *= 1.0 - length);
        }
    }

    fn support(&self) -> impl Iterator<Item = Member<'_>> {
        let all = self.coordinates().enumerate();
        all.filter_map(|(index, (output, at))| {
            let value = self.now.values[index];
            let sign = if value == 0.0 { -at.slope } else { value }.signum();
            let is_member = at.l1 == 0.0 || at.normal != 0.0 || value != 0.0;
            is_member.then_some(Member { index, output, at, sign })
        })
    }

    /// Minus the model's gradient on the support, with its L1 term.
    fn pull<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        curvature: Curvature,
        support: &[Member],
    ) -> Vec<f64> {
        let Guess { values, images } = &self.now;
        let (mean, mut pull) = (mean_change(&self.probabilities, images), Vec::new());
        for members in support.chunk_by(|a, b| a.output == b.output) {
            let output = members[0].output;
            let (own, mut others) = (self.probabilities_of(output), mean.clone());
            add_products(-1.0, own, &images[output], &mut others);
            let coupling = coupling(problem, own, &others);
            pull.extend(members.iter().map(|&Member { index, at, sign, .. }| {
                let value = values[index];
                let curved =
                    curvature.slope(problem, (output, at.term), &images[output], &coupling);
                -(at.slope + at.l1 * sign + at.ridge * (value - at.start) + curved)
            }));
        }
        pull
    }

    /// The lower triangle of the loss's Hessian on the support, row-major in a square.
    fn hessian<F: Float>(
        &self,
        problem: &LinearProblem<F>,
        curvature: Curvature,
        support: &[Member],
    ) -> Vec<f64> {
        let size = support.len();
        let (mut hessian, mut image) = (vec![0.0; size * size], self.now.images[0].clone());
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for (i, &Member { output, at, .. }) in support.iter().enumerate() {
                    image.fill(0.0);
                    curvature.add(problem, (output, at.term), 1.0, &mut image);
                    let mut mean = vec![0.0; self.probabilities_of(output).len()];
                    add_products(1.0, self.probabilities_of(output), &image, &mut mean);
                    let mut row = hessian[i * size..].iter_mut();
                    for members in support[..=i].chunk_by(|a, b| a.output == b.output) {
                        let other = members[0].output;
                        let coupling = coupling(problem, self.probabilities_of(other), &mean);
                        for (Member { at, .. }, entry) in members.iter().zip(&mut row) {
                            if other == output {
                                *entry = curvature.slope(problem, (output, at.term), &image, &[]);
                            } else {
                                let (part, row) = problem.column(at.term);
                                *entry = -part.row_dot(row, &coupling);
                            }
                        }
                    }
                }
            },
        );
        hessian
    }

    fn probabilities_of(&self, output: usize) -> &[f64] {
        self.probabilities.get(output).map_or(&[], Vec::as_slice)
    }
}

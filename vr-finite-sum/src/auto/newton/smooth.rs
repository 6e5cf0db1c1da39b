//! Directions for a smooth objective: L-BFGS, started from each output's own Hessian.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use vr_matrix::{Isa, add_scaled, dot};
use vr_models::Float;

use super::factor::Factor;
use super::hessian::Bends;
use super::kernel::Kernel;
use super::tie::Tie;
use super::{Secant, output_of};
use crate::LinearProblem;
use crate::auto::cost::Costs;

/// The most secants that are remembered. On wide data they are dear beside a pass.
const MEMORY: usize = 40;
const MEMORY_IF_WIDE: usize = 12;

/// An estimate of the inverse Hessian, in the design's coordinates.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub(super) struct Smooth {
    /// One for each output, or one for all.
    inverses: Vec<(Inverse, Option<Tie>)>,
    /// Each with its s·y, oldest first.
    secants: VecDeque<(Secant, f64)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Inverse {
    Factor(Factor),
    Kernel(Kernel),
}

impl Inverse {
    fn apply<F: Float>(&self, problem: &LinearProblem<F>, vector: &mut [f64]) {
        match self {
            Self::Factor(factor) => factor.solve(vector),
            Self::Kernel(kernel) => kernel.solve(problem, vector),
        }
    }
}

impl Smooth {
    /// Takes in the loss's curvature for one output: its `gram` if there is one, and else the
    /// kernel or diagonal that follows from its `bends`. Outputs come in order.
    pub(super) fn measure<F: Float>(
        &mut self,
        problem: &LinearProblem<F>,
        x: &[f64],
        (output, bends): (usize, &Bends),
        gram: Option<Vec<f64>>,
    ) {
        let penalty = problem.penalties().smooth();
        let mut ridge = output_of(problem.split(x).0, output, problem.width());
        ridge.iter_mut().for_each(|w| *w = penalty.bend(*w));
        ridge.resize(problem.terms(), 0.0);
        if problem.is_tied() {
            loosen_for_tie(problem, &mut ridge);
        }
        self.secants.clear();
        self.inverses.truncate(output);
        let kernels = Costs::of(problem).kernels;
        let inverse = if let Some(gram) = gram {
            Inverse::Factor(Factor::cholesky(gram, &ridge))
        } else if kernels == 0 {
            let squares = problem.weighted_squares(&bends[output]).into_iter();
            let diagonal = squares.zip(ridge).map(|(square, ridge)| square + ridge);
            Inverse::Factor(Factor::of_diagonal(diagonal))
        } else if kernels == bends.len() {
            Inverse::Kernel(Kernel::new(problem, &bends[output], &ridge))
        } else if output == 0 {
            let mut mean = vec![0.0; problem.rows()];
            bends.iter().for_each(|own| add_scaled(1.0 / bends.len() as f64, own, &mut mean));
            Inverse::Kernel(Kernel::new(problem, &mean, &ridge))
        } else {
            return;
        };
        let tie = problem.is_tied().then(|| {
            let normal = (0..problem.terms()).map(|term| problem.tie_normal(term));
            match problem.flat_direction() {
                Some(flat) => Tie::along(normal.collect(), flat.to_vec()),
                None => Tie::new(normal.collect(), |vector| inverse.apply(problem, vector)),
            }
        });
        self.inverses.push((inverse, tie));
    }

    /// Takes in a secant of the whole objective, unless it shows no positive curvature.
    pub(super) fn learn(&mut self, secant: Secant) {
        let curvature = Isa::best().vectorize(|| dot(&secant.s, &secant.y));
        if curvature > 1e-300 {
            let is_wide =
                matches!(self.inverses.first(), Some((Inverse::Factor(Factor::Diagonal(_)), _)));
            if self.secants.len() == if is_wide { MEMORY_IF_WIDE } else { MEMORY } {
                self.secants.pop_front();
            }
            self.secants.push_back((secant, curvature));
        }
    }

    /// Turns the objective's `gradient` into the quasi-Newton direction.
    pub(super) fn direction<F: Float>(&self, problem: &LinearProblem<F>, gradient: &mut [f64]) {
        let scale = self.secants.back().map_or(1.0, |(Secant { y, .. }, curvature)| {
            let mut solved = y.clone();
            self.precondition(problem, &mut solved);
            curvature / dot(y, &solved).max(1e-6 * curvature)
        });
        let mut shares = vec![0.0; self.secants.len()];
        Isa::best().vectorize(
            #[inline(always)]
            || {
                for ((Secant { s, y }, curvature), share) in
                    self.secants.iter().zip(&mut shares).rev()
                {
                    *share = dot(s, gradient) / curvature;
                    add_scaled(-*share, y, gradient);
                }
                self.precondition(problem, gradient);
                gradient.iter_mut().for_each(|entry| *entry *= scale);
                for ((Secant { s, y }, curvature), share) in self.secants.iter().zip(shares) {
                    add_scaled(share - dot(y, gradient) / curvature, s, gradient);
                }
                gradient.iter_mut().for_each(|entry| *entry = -*entry);
            },
        );
    }

    fn precondition<F: Float>(&self, problem: &LinearProblem<F>, vector: &mut [f64]) {
        let apply = |(inverse, tie): &(Inverse, Option<Tie>), vector: &mut [f64]| {
            if problem.flat_direction().is_some() {
                tie.iter().for_each(|tie| tie.release(vector));
            }
            inverse.apply(problem, vector);
            tie.iter().for_each(|tie| tie.hold(vector));
        };
        if problem.outputs() == 1 {
            return apply(&self.inverses[0], vector);
        }
        for (output, inverse) in (0..problem.outputs()).zip(self.inverses.iter().cycle()) {
            let mut part = output_of(vector, output, problem.width());
            apply(inverse, &mut part);
            let entries = vector.iter_mut().skip(output).step_by(problem.width());
            entries.zip(part).for_each(|(entry, solved)| *entry = solved);
        }
        problem.drop_common_shift(vector);
    }
}

/// A constant column has no curvature once it is centred, but a tie needs it to move, so it gets a
/// faint `ridge`. One such column is enough: rounding would drive two of them far apart.
fn loosen_for_tie<F: Float>(problem: &LinearProblem<F>, ridge: &mut [f64]) {
    let faint = |centre: f64| (f64::EPSILON * f64::EPSILON * centre).powi(2);
    if problem.centres().iter().all(|&(j, centre)| ridge[j as usize] >= faint(centre)) {
        return;
    }
    let (squares, mut has_constant) = (problem.weighted_squares(problem.shares()), false);
    for &(j, centre) in problem.centres() {
        let j = j as usize;
        if squares[j] > 0.0 || !std::mem::replace(&mut has_constant, true) {
            ridge[j] = ridge[j].max(faint(centre));
        }
    }
}

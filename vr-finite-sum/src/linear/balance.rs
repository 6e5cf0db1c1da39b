//! Makes dual variables feasible for an unpenalised intercept.
//!
//! The dual of a free intercept is the constraint Σ sᵢuᵢ = 0. Shifting the uᵢ to meet it could
//! leave the conjugate's domain. Shrinking some of them towards zero never does.
//!
//! A tied level asks for a small sum μ in place of zero. That is one more row, whose dual is −μ.

use vr_models::{Float, Loss};

use super::LinearProblem;

impl<F: Float> LinearProblem<'_, F> {
    /// Shrinks `duals` until their weighted sum is about `sums` for every output. Then `sums` are
    /// what it is: zeros stay zeros, and others are free of the rounding error of adding up.
    pub(super) fn balance(&self, duals: &mut [f64], sums: &mut [f64]) {
        if self.loss == Loss::Softmax {
            return self.balance_classes(duals, sums);
        }
        for (output, sum) in sums.iter_mut().enumerate().take(self.outputs()) {
            let (mut up, mut down) = ((-*sum).max(0.0), sum.max(0.0));
            for (u, share) in duals[output..].iter().step_by(self.width()).zip(&self.shares) {
                up += share * u.max(0.0);
                down -= share * u.min(0.0);
            }
            let shrink = |own: f64, other: f64| if own > other { other / own } else { 1.0 };
            let (up, down) = (shrink(up, down), shrink(down, up));
            for u in duals[output..].iter_mut().step_by(self.width()) {
                *u *= if *u > 0.0 { up } else { down };
            }
            *sum *= if *sum < 0.0 { up } else { down };
        }
    }

    /// Whether the weighted sums of the `duals` are as near zero as balancing would bring them.
    pub(super) fn are_balanced(&self, duals: &[f64], sums: &[f64]) -> bool {
        let [sum] = sums else { return false };
        let size = || duals.iter().zip(&self.shares).map(|(u, share)| share * u.abs()).sum::<f64>();
        sum.abs() <= 1e-14 * size()
    }

    /// A softmax dual lends probability from a row's class to the others. Shrinking all that is
    /// lent to class k by θₖ balances every class when θ is stationary for those flows.
    fn balance_classes(&self, duals: &mut [f64], sums: &mut [f64]) {
        let (classes, width) = (self.outputs(), self.width());
        let mut rates = vec![vec![0.0; classes]; classes];
        for ((row, &y), share) in duals.chunks_exact(width).zip(self.targets()).zip(&self.shares) {
            for (borrower, u) in rates.iter_mut().zip(row) {
                borrower[y as usize] += share * u.max(0.0);
            }
        }
        let sums = &mut sums[..classes];
        if sums.iter().any(|&sum| sum > 0.0) && sums.iter().any(|&sum| sum < 0.0) {
            rates.iter_mut().zip(&*sums).for_each(|(own, sum)| own.push((-sum).max(0.0)));
            rates.push(sums.iter().map(|sum| sum.max(0.0)).chain([0.0]).collect());
        } else {
            sums.fill(0.0);
        }
        let mut shrink = stationary(rates);
        let outside = shrink.drain(classes..).next().unwrap_or(0.0);
        sums.iter_mut()
            .zip(&shrink)
            .for_each(|(sum, &own)| *sum *= if *sum > 0.0 { outside } else { own });
        for (row, &y) in duals.chunks_exact_mut(width).zip(self.targets()) {
            row[y as usize] = 0.0;
            row.iter_mut().zip(&shrink).for_each(|(u, shrink)| *u = u.max(0.0) * shrink);
            row[y as usize] = -row.iter().sum::<f64>();
        }
    }
}

/// A stationary measure, with largest entry 1, of the Markov chain with `rates[from][to]`. The
/// elimination of Grassmann, Taksar and Heyman never subtracts, so tiny rates lose no accuracy.
fn stationary(mut rates: Vec<Vec<f64>>) -> Vec<f64> {
    let mut measure = vec![0.0; rates.len()];
    let mut first = 0;
    for state in (1..rates.len()).rev() {
        let (earlier, later) = rates.split_at_mut(state);
        let exits = &later[0][..state];
        let total: f64 = exits.iter().sum();
        if total < 1e-150 {
            first = state;
            break;
        }
        for row in earlier {
            row[state] /= total;
            vr_matrix::add_scaled(row[state], exits, &mut row[..state]);
        }
    }
    measure[first] = 1.0;
    for state in first + 1..rates.len() {
        measure[state] = (first..state).map(|from| measure[from] * rates[from][state]).sum();
        let top = measure[state].max(1.0);
        measure.iter_mut().for_each(|entry| *entry /= top);
    }
    measure
}

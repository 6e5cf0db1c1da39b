//! Makes dual variables feasible for an unpenalised intercept.
//!
//! The dual of a free intercept is the constraint Σ sᵢuᵢ = 0. Shifting the uᵢ to meet it could
//! leave the conjugate's domain. Shrinking some of them towards zero never does.

use vr_models::{Float, Loss};

use super::LinearProblem;

impl<F: Float> LinearProblem<'_, F> {
    /// Shrinks `duals` until their weighted sum is zero for every output.
    pub(super) fn balance(&self, duals: &mut [f64]) {
        if self.loss == Loss::Softmax {
            return self.balance_classes(duals);
        }
        for output in 0..self.outputs() {
            let (mut up, mut down) = (0.0, 0.0);
            for (u, share) in duals[output..].iter().step_by(self.width()).zip(&self.shares) {
                up += share * u.max(0.0);
                down -= share * u.min(0.0);
            }
            let shrink = |own: f64, other: f64| if own > other { other / own } else { 1.0 };
            let (up, down) = (shrink(up, down), shrink(down, up));
            for u in duals[output..].iter_mut().step_by(self.width()) {
                *u *= if *u > 0.0 { up } else { down };
            }
        }
    }

    /// A softmax dual lends probability from a row's class to the others. Shrinking all that is
    /// lent to class k by θₖ balances every class when θ is stationary for those flows.
    fn balance_classes(&self, duals: &mut [f64]) {
        let (classes, width) = (self.outputs(), self.width());
        let mut rates = vec![vec![0.0; classes]; classes];
        for ((row, &y), share) in duals.chunks_exact(width).zip(&self.targets).zip(&self.shares) {
            for (borrower, u) in rates.iter_mut().zip(row) {
                borrower[y as usize] += share * u.max(0.0);
            }
        }
        let shrink = stationary(rates);
        for (row, &y) in duals.chunks_exact_mut(width).zip(&self.targets) {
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

//! SVRG, SAGA and SAG for linear models, at one scalar of memory per row and output.
//!
//! Row i has the share qᵢ = sᵢ/Σ s of the objective, is drawn with probability pᵢ, and has a
//! remembered slope mᵢ. With G = Σ qᵢmᵢxᵢ, all three methods repeat
//!
//! ```text
//! draw i;  Δ = ℓ′(xᵢ·w + b, yᵢ) − mᵢ;  w = prox(w − α·(G + θ·Δ·xᵢ))
//! ```
//!
//! | method | θ | mᵢ is renewed |
//! |---|---|---|
//! | SVRG | qᵢ/pᵢ | for all rows at once, after an epoch of geometric length |
//! | SAGA | qᵢ/pᵢ | at each visit |
//! | SAG | qᵢ | at each visit |
//!
//! The prox is that of the L2 and L1 penalties, so zeros are exact. On sparse data a step costs
//! O(non-zeros of its row), because a weight makes up for missed steps when a row holds its
//! column: exactly if [`Settings::step`] is given, and else exactly or in expectation.
//!
//! ```
//! use vr_core::{Budget, Limits, Run, Status};
//! use vr_finite_sum::rowwise::{Algorithm, Rowwise, Settings};
//! use vr_finite_sum::{LinearProblem, Penalties};
//! use vr_matrix::{Csr, Matrix};
//! use vr_models::{Loss, Samples};
//!
//! let matrix = Matrix::from(Csr::new(2, vec![0, 1, 2], vec![0, 1], vec![1.0, 1.0])?);
//! let samples = Samples::new(&matrix, &[4.0, 0.5], None)?;
//! let mut lasso = LinearProblem::new(samples, Loss::Squared, 1, false, Penalties::l1(0.5))?;
//!
//! let saga = Rowwise::new(&lasso, &[0.0, 0.0], &Settings::new(Algorithm::Saga))?;
//! let limits = Limits::new(Budget::Passes(1000.0)).tolerance(1e-12);
//! let outcome = Run::new(saga).advance(&mut lasso, &limits)?;
//! assert_eq!(outcome.status, Status::Converged);
//! assert!((outcome.x[0] - 3.0).abs() < 1e-5 && outcome.x[1] == 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod any_model;
mod draws;
mod eager;
mod lazy;
mod memory;
mod model;
mod penalty;
mod records;
mod reweighted;
mod scaled;
mod solver;
mod tuning;
mod weights;

use serde::{Deserialize, Serialize};
pub use solver::Rowwise;

/// A method that [`Rowwise`] runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algorithm {
    /// Unbiased, with slopes from a snapshot.
    Svrg,
    /// Unbiased, with the latest slope of each row.
    Saga,
    /// Biased, with the latest slope of each row.
    Sag,
}

/// What to run. [`Rowwise::new`] checks the values.
///
/// ```
/// use vr_finite_sum::rowwise::{Algorithm, Settings};
///
/// let as_printed = Settings { step: Some(0.1), ..Settings::new(Algorithm::Svrg) };
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The method.
    pub algorithm: Algorithm,
    /// α > 0. With it, the method runs as printed: on the raw rows, drawn uniformly, from a
    /// snapshot. Without it, the method gives each column a step that suits its scale, centres
    /// columns if there is an intercept, and draws steep or heavy rows more often. The objective
    /// is the same either way.
    pub step: Option<f64>,
    /// SVRG's mean epoch length, at least 1. The default is n.
    pub mean_epoch: Option<f64>,
    /// Seeds all random choices.
    pub seed: u64,
}

impl Settings {
    /// `algorithm`, with everything else chosen from the data, and seed 0.
    pub fn new(algorithm: Algorithm) -> Self {
        Self { algorithm, step: None, mean_epoch: None, seed: 0 }
    }
}

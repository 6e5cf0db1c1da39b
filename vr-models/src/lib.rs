//! Losses and models on a sample matrix, as oracles for [`vr_core`].
//!
//! An [`Objective`] is
//!
//! > Σ sᵢ ℓ(model(xᵢ), yᵢ) / Σ sᵢ + (l2/2)‖w‖² + nonconvex · Σ w²/(1 + w²),
//!
//! for some [`Samples`], [`Loss`], [`Penalty`] and [`Architecture`]. A linear model is a network
//! without hidden layers. Intercepts are never penalised.
//!
//! ```
//! use vr_core::{Budget, Limits, Method, minimize};
//! use vr_matrix::{Dense, Matrix};
//! use vr_models::{Architecture, Loss, Objective, Penalty, Samples};
//!
//! // Three points on the line y = 2x + 1.
//! let matrix = Matrix::from(Dense::new(3, 1, vec![-1.0_f64, 0.0, 1.0])?);
//! let samples = Samples::new(&matrix, &[-1.0, 1.0, 3.0], None)?;
//! let line = Architecture::new(1, &[], 1, true)?;
//! let objective = Objective::new(samples, line.clone(), Loss::Squared, Penalty::NONE)?;
//!
//! let limits = Limits::new(Budget::Passes(500.0)).tolerance(1e-9);
//! let outcome = minimize(objective, &line.start(0), &Method::spider(), &limits)?;
//! let layer = &line.unpack(outcome.x.as_slice())[0];
//! assert!((layer.weights[0][0] - 2.0).abs() < 1e-6 && (layer.intercept[0] - 1.0).abs() < 1e-6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod architecture;
mod dual;
mod error;
mod loss;
mod objective;
mod pass;
mod penalty;
mod samples;
mod scales;
mod second;
mod shards;
mod standard;
mod toy;

pub use architecture::{Architecture, Layer};
pub use dual::DualStep;
pub use error::ModelError;
pub use loss::Loss;
pub use objective::Objective;
pub use penalty::Penalty;
pub use samples::Samples;
pub use scales::ColumnScale;
pub use standard::Standardisation;
pub use toy::Toy;

/// `f32` or `f64`, as both a solver and a matrix need it.
pub trait Float: vr_core::Real + vr_matrix::Element {}

impl Float for f32 {}
impl Float for f64 {}

//! SVRG, SAGA, SAG and SDCA as printed, over any finite sum, and what is proved about them.
//!
//! The problem is min F = f + ψ with f = (1/n) Σ fᵢ: a [`vr_core::Problem`] whose oracle takes
//! lists of indices as batches, and whose [`Step`](vr_core::Step) is the proximal map of ψ.
//!
//! ```
//! use vr_core::{Budget, FiniteSum, Limits, Problem, Run, Status};
//! use vr_finite_sum::general::{Conditioning, Importance, Svrg};
//!
//! // fᵢ = ½Lᵢ(x − 1)², each drawn in proportion to its smoothness Lᵢ.
//! let smoothness = [1.0, 2.0, 9.0];
//! let sum = FiniteSum::new(3, |x, i, mut g| g[0] = smoothness[i] * (x[0] - 1.0));
//! let mut problem = Problem::new(Importance::new(sum, &smoothness)?);
//! let promise = Conditioning::new(&smoothness, &smoothness, 4.0)?.corollary_2();
//!
//! let solver = Svrg::new(&mut problem, &[0.0_f64], promise.step, promise.mean_epoch, 0)?;
//! let limits = Limits::new(Budget::Passes(1e4)).tolerance(1e-9);
//! let outcome = Run::new(solver).advance(&mut problem, &limits)?;
//! assert!(outcome.status == Status::Converged && (outcome.x[0] - 1.0).abs() < 1e-8);
//! # Ok::<(), vr_core::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | solve | [`Svrg`], [`AverageGradient`] (SAGA and SAG), [`Sdca`] |
//! | draw steep terms more often | [`Importance`] |
//! | get SVRG's parameters with a rate | [`Conditioning`] |
//! | see what no method, or SDCA, can do | [`LowerBound`], [`SlowForSdca`] |
//!
//! Theorem numbers are those of Hannah, Liu, O'Connor and Yin, *Breaking the Span Assumption
//! Yields Fast Finite-Sum Minimization* (2018).

mod average;
mod guarantee;
mod importance;
mod lower_bound;
mod sdca;
mod slow_for_sdca;
mod sum;
mod svrg;

pub use average::AverageGradient;
pub use guarantee::{Conditioning, Guarantee};
pub use importance::Importance;
pub use lower_bound::LowerBound;
pub use sdca::{RidgeSum, Sdca};
pub use slow_for_sdca::SlowForSdca;
pub use svrg::Svrg;
pub(crate) use svrg::{checked_mean_epoch, draw_epoch_length};

use vr_core::Work;

/// The cost of one step that visits `samples` terms and takes `gradients` of their gradients.
#[inline(always)]
pub(crate) fn cost(samples: usize, gradients: usize) -> Work {
    Work { steps: 1, samples: samples as u64, gradients: gradients as u64, extra_gradients: 0 }
}

//! Variance-reduced mirror descent: every proximal map and projection, as a [`vr_core::Step`].
//!
//! To minimise F(x) + r(x) over a convex set X, Algorithm 5 estimates ∇F by h as every method
//! of [`vr_core`] does, and then takes the step (4.2),
//!
//! > x⁺ = argmin { r(u) + h·u + V(u, x)/α : u in X },
//!
//! where V is the Bregman distance of a generator ω. [`pair`] builds the step from ω, r and X.
//!
//! ```
//! use vr_core::{Budget, FiniteSum, Limits, Method, Status};
//! use vr_mirror::{Euclidean, L1, NonNegative, minimize, pair};
//!
//! // The mean of ½‖x − cᵢ‖², plus ‖x‖₁, over x ≥ 0.
//! let centres = [[2.0, 0.0], [4.0, 1.0]];
//! let sum = FiniteSum::new(2, |x, i, mut g| (0..2).for_each(|j| g[j] = x[j] - centres[i][j]));
//! let step = pair(Euclidean, L1(1.0), NonNegative)?;
//! let limits = Limits::new(Budget::Passes(500.0)).tolerance(1e-9);
//! let outcome = minimize(sum, step, &[1.0_f64, 1.0], &Method::spider(), &limits)?;
//! assert_eq!(outcome.status, Status::Converged);
//! assert!((outcome.x[0] - 2.0).abs() < 1e-8 && outcome.x[1] == 0.0);
//! # Ok::<(), vr_core::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | choose the step in code | [`pair`], which has the table of exact pairings |
//! | choose it at run time | [`AnyStep`] |
//! | leave an intercept free | [`Blocks`] |
//! | add a generator | [`Bregman`] and [`Mirror`] |
//! | add a regulariser or a set | [`Prox`] and [`Proximal`] |
//! | get parameters with a guarantee | [`theorem`] and [`gradient_mapping`] |
//!
//! Call [`prepare`](vr_core::Step::prepare) before taking steps by hand, as every solver does.
//! After that no step allocates. A NaN in h leaves a NaN in x, so that a run sees it.
//!
//! Equation and theorem numbers are those of Liang Zhang, *Variance Reduction for Non-Convex
//! Stochastic Optimization* (ETH Zürich, 2021).

mod algorithm;
mod any_step;
mod coefficients;
mod generators;
mod metric;
mod pairing;
mod regularisers;
mod scalar;
mod search;
mod sets;
mod steps;

pub use algorithm::{gradient_mapping, minimize, theorem};
pub use any_step::{AnyStep, Constraint, Geometry, PairingError, Penalty};
pub use generators::{Bregman, Diagonal, Entropy, Euclidean, PNorm};
pub use pairing::{Pairing, pair};
pub use regularisers::{ElasticNet, GroupLasso, L1, NoPenalty, WeightedL1};
pub use scalar::soft_threshold;
pub use search::Waterline;
pub use sets::{Bounds, Everywhere, L1Ball, L2Ball, NonNegative, Simplex};
pub use steps::{Blocks, Entropic, Grouped, Mirror, Projected, Prox, Proximal, Separable};

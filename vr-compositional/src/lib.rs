//! Variance-reduced optimisation of a function of an expectation: Algorithm 4.
//!
//! To minimise F(x) = E f₁(E f₂(x; ζ); ξ), it keeps two recursive estimates from independent
//! samples: y of the inner value, and h of the chain rule's product ∇f₂(x)ᵀ∇f₁(y). Then
//! x ← x − α·h, or any mirror step. No Jacobian is formed.
//!
//! ```
//! use vr_compositional::{Closures, Composed, Inner, Outer, Source, minimize};
//! use vr_core::{Budget, Limits, Method, Status};
//!
//! // F(x) = (mean aᵢ·x − 6)²/2. The mean of the squares would have another minimum.
//! let a = [1.0, 2.0, 6.0];
//! let inner = Inner::new(
//!     Source::indices(3),
//!     1,
//!     |x, &i, mut value| value[0] = a[i] * x[0],
//!     |_, v, &i, mut product| product[0] = a[i] * v[0],
//! );
//! let outer = Outer::new(Source::indices(1), |y, _, mut gradient| gradient[0] = y[0] - 6.0);
//! let mut problem = Composed::new(Closures::new(inner, outer));
//! let limits = Limits::new(Budget::Passes(1e4)).tolerance(1e-9);
//! let outcome = minimize(&mut problem, &[0.0_f64], &Method::spider(), &limits)?;
//! assert_eq!(outcome.status, Status::Converged);
//! assert!((outcome.x[0] - 2.0).abs() < 1e-8);
//! # Ok::<(), vr_core::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | define a problem | [`Closures`], or your own [`Composition`] |
//! | keep y where f₁ is defined | [`Outer::confined_by`] or [`Composition::confine`] |
//! | constrain or regularise x | [`Composed::with_step`] and [`vr_mirror::pair`] |
//! | check the derivatives | [`Composed::check_gradient`] |
//! | get parameters with a guarantee | [`Constants`] |
//! | observe, checkpoint or take the steps yourself | [`Tracking`] |
//! | compare with SCGD | [`Tracking::scgd`] |
//!
//! Equation and theorem numbers are those of Liang Zhang, *Variance Reduction for Non-Convex
//! Stochastic Optimization* (ETH Zürich, 2021).

mod algorithm;
mod check;
mod closures;
mod composed;
mod composition;
mod plan;
mod plug_in;

pub use algorithm::{Tracking, minimize};
pub use closures::{Closures, Inner, Outer};
pub use composed::Composed;
pub use composition::{Composition, Pair, Part};
pub use plan::{Constants, Level};
pub use vr_core::nested::Source;
pub use {vr_core, vr_mirror};

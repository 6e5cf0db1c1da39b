//! Variance-reduced gradient descent-ascent: Algorithm 3.
//!
//! To minimise F(x) = max G(x, y) over y, with G = E g(x, y; ξ), it keeps one recursive estimate
//! of each partial gradient, and the players take turns:
//!
//! > y ← Π(y + β·hʸ),  then  x ← x − α·hˣ.
//!
//! G need not be convex in x. In y it must be strongly concave, on any closed convex set, or
//! meet the Polyak-Łojasiewicz condition with no constraint. Every [`Method`](vr_core::Method)
//! works; SGD gives stochastic gradient descent-ascent.
//!
//! ```
//! use vr_core::{Budget, Limits, Method, Status};
//! use vr_minimax::{Closures, Saddle, Source, solve};
//!
//! // g = y·(x − cᵢ) − y²/2, so F = (x − 3)²/2.
//! let centres = [1.0, 2.0, 6.0];
//! let game = Closures::new(
//!     Source::indices(3),
//!     |_, y, _, mut in_x| in_x[0] = y[0],
//!     |x, y, &i, mut in_y| in_y[0] = x[0] - centres[i] - y[0],
//! );
//! let limits = Limits::new(Budget::Passes(1e5)).tolerance(1e-9);
//! let found = solve(&mut Saddle::new(game), (&[0.0_f64], &[0.0]), &Method::spider(), &limits)?;
//! assert_eq!(found.outcome.status, Status::Converged);
//! assert!((found.outcome.x[0] - 3.0).abs() < 1e-8 && found.y[0].abs() < 1e-8);
//! # Ok::<(), vr_core::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | define a game | [`Closures`], or your own [`Game`] |
//! | constrain a player, or give it a mirror step | [`Saddle`] and [`vr_mirror::pair`] |
//! | check the derivatives | [`Saddle::check_gradient`] |
//! | evaluate F and its stationarity | [`Saddle::primal`] |
//! | get parameters with a guarantee | [`Constants`] |
//! | set β, observe, checkpoint or take the steps yourself | [`DescentAscent`] |
//!
//! Equation and theorem numbers are those of Liang Zhang, *Variance Reduction for Non-Convex
//! Stochastic Optimization* (ETH Zürich, 2021).

mod algorithm;
mod closures;
mod game;
mod plan;
mod primal;
mod probe;
mod saddle;

pub use algorithm::{DescentAscent, Solution, solve};
pub use closures::Closures;
pub use game::{Game, Pair, Player};
pub use plan::{Concavity, Constants, GamePlan};
pub use primal::Primal;
pub use saddle::Saddle;
pub use vr_core::nested::Source;
pub use {vr_core, vr_mirror};

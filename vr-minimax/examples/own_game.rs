//! A user's own game: regression against an adversary who shifts every input.
//!
//! The model w minimises, and the shift δ maximises,
//!
//! > mean ½(w·(aᵢ + δ) − bᵢ)² − (γ/2)‖δ‖²,  with ‖δ‖ ≤ 1/2.

use vr_minimax::vr_core::nalgebra::{DVector, DVectorView};
use vr_minimax::vr_core::rand::RngExt;
use vr_minimax::vr_core::{Budget, Error, Limits, Method, generator};
use vr_minimax::vr_mirror::{Euclidean, L2Ball, NoPenalty, pair};
use vr_minimax::{Closures, Player, Saddle, Source, solve};

const ROWS: usize = 2000;
const GAMMA: f64 = 8.0;

fn main() -> Result<(), Error> {
    let mut random = generator(0, 0);
    let row = |_| DVector::from_fn(2, |_, _| random.random_range(0.0..2.0));
    let a: Vec<DVector<f64>> = (0..ROWS).map(row).collect();
    let b: Vec<f64> = a.iter().map(|a| a[0] - a[1] / 2.0 + 1.0).collect();

    let error = |w: DVectorView<f64>, shift: DVectorView<f64>, i: usize| {
        w.dot(&a[i]) + w.dot(&shift) - b[i]
    };
    let game = Closures::new(
        Source::indices(ROWS),
        |w, shift, &i, mut out| out.copy_from(&(error(w, shift, i) * (&a[i] + shift))),
        |w, shift, &i, mut out| out.copy_from(&(error(w, shift, i) * w - GAMMA * shift)),
    )
    .with_value(|w, shift, &i| (error(w, shift, i).powi(2) - GAMMA * shift.norm_squared()) / 2.0);
    let mut saddle = Saddle::new(game).with_y_step(pair(Euclidean, NoPenalty, L2Ball(0.5))?);

    for player in [Player::Min, Player::Max] {
        assert_eq!(saddle.check_gradient(player, (&[0.3, -0.2], &[0.1, 0.2]))?, []);
    }
    let limits = Limits::new(Budget::Passes(1000.0)).tolerance(1e-8);
    let found = solve(&mut saddle, (&[0.0; 2], &[0.0; 2]), &Method::sarah(), &limits)?;
    println!("{} after {} samples", found.outcome.status, found.outcome.work.samples);
    println!("model {:.4?}, worst shift {:.4?}", found.outcome.x.as_slice(), found.y.as_slice());
    Ok(())
}

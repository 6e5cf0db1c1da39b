//! Why x must be the slower player: G = −x²/2 + 2xy − y²/2 is concave in x, though F = 3x²/2.

use vr_minimax::vr_core::{Budget, Error, Limits, Method, Run};
use vr_minimax::{Closures, DescentAscent, Saddle, Source};

fn main() -> Result<(), Error> {
    let mut saddle = Saddle::new(Closures::<_>::new(
        Source::indices(1),
        |x, y, _, mut out| out[0] = 2.0 * y[0] - x[0],
        |x, y, _, mut out| out[0] = 2.0 * x[0] - y[0],
    ));
    let limits = Limits::new(Budget::Steps(3000)).tolerance(1e-9);
    for (step, beta) in [
        (Some(0.2), Some(0.1)),
        (Some(1.0 / 9.0), Some(0.1)),
        (Some(0.05), Some(0.1)),
        (None, None),
    ] {
        let method = Method { step, ..Method::sgd() };
        let solver = DescentAscent::new(&mut saddle, (&[1.0], &[1.0]), &method, beta)?;
        let outcome = Run::new(solver).advance(&mut saddle, &limits)?;
        println!("α {step:?}, β {beta:?}: {} after {} steps", outcome.status, outcome.work.steps);
    }
    Ok(())
}

//! Appendix C's instance: SDCA needs about a pass for each factor e, and SVRG ever less as n grows.

use vr_core::{Budget, Error, Limits, Oracle, Outcome, Problem, Run};
use vr_finite_sum::general::{Conditioning, Sdca, SlowForSdca, Svrg};

const SMOOTHNESS: f64 = 1.2;
const PASSES: f64 = 6.0;
const SEEDS: u64 = 10;

fn main() -> Result<(), Error> {
    println!("Passes for each factor e in the mean of F − F*, at L/μ = {SMOOTHNESS}");
    println!("{:>6} {:>6} {:>6} {:>12}", "n", "SDCA", "SVRG", "Corollary 2");
    for n in [250, 1000, 4000] {
        let instance = SlowForSdca::new(n, SMOOTHNESS, 1.0)?;
        let (mut dual, mut primal) = (instance.ridge_sum()?, Problem::new(instance.finite_sum()));
        let promise = Conditioning::new(&vec![SMOOTHNESS; n], &vec![1.0; n], 1.0)?.corollary_2();
        let limits = Limits::new(Budget::Passes(PASSES));

        let (mut after_sdca, mut after_svrg) = (0.0, 0.0);
        for seed in 0..SEEDS {
            let sdca = Sdca::new(&dual, &vec![1.0; n], seed)?;
            let svrg = Svrg::new(&mut primal, sdca.x(), promise.step, promise.mean_epoch, seed)?;
            let start = primal.oracle.exact_objective(sdca.x()).unwrap_or(f64::NAN);
            let left = |end: Outcome| end.assessment.objective.unwrap_or(f64::NAN) / start;
            after_sdca += left(Run::new(sdca).advance(&mut dual, &limits)?);
            after_svrg += left(Run::new(svrg).advance(&mut primal, &limits)?);
        }
        let [sdca, svrg] = [after_sdca, after_svrg].map(|sum| PASSES / (SEEDS as f64 / sum).ln());
        let promised = (1.0 + promise.mean_epoch / n as f64) / -promise.rate.ln();
        println!("{n:>6} {sdca:>6.2} {svrg:>6.2} {promised:>12.2}");
    }
    Ok(())
}

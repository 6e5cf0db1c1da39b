//! `vr compare`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use vr_tasks::{Standing, compare_builtin};

use crate::Outcome;

/// Race the seven recursive methods on a built-in robust regression
#[derive(Args)]
pub struct Compare {
    /// Each method's budget, in passes over the rows
    #[arg(long, default_value_t = 20.0, allow_negative_numbers = true)]
    passes: f64,
    /// Seeds the problem and the methods
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Compare {
    pub fn run(&self) -> Outcome {
        let standings = compare_builtin(self.passes, self.seed)?;
        let mut out = io::stdout().lock();
        if self.json {
            writeln!(out, "{}", serde_json::json!({ "methods": standings }))?;
            return Ok(ExitCode::SUCCESS);
        }
        writeln!(out, "Cauchy regression with outliers: {} passes each, no tuning\n", self.passes)?;
        writeln!(
            out,
            "method  status      objective  above optimum    samples  gradients  seconds"
        )?;
        for Standing { report, excess } in standings {
            let objective = report.objective.map_or("-".into(), |value| format!("{value:.8}"));
            let excess = excess.map_or("-".into(), |excess| format!("{:.1e}", excess.max(0.0)));
            writeln!(
                out,
                "{:7} {:9} {objective:>11} {excess:>14} {:>10} {:>10} {:>8.3}",
                report.method,
                report.status,
                report.samples,
                report.gradients,
                report.solve_seconds
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

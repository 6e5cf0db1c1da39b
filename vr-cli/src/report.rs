//! How a fit's outcome is told: on standard output, and by the exit status.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;
use vr_tasks::{Metrics, Report, Status};

use crate::interrupt::INTERRUPTED;

pub fn exit_code(status: Status) -> ExitCode {
    ExitCode::from(match status {
        Status::Converged | Status::Budget => 0,
        Status::NotConverged | Status::Diverged => 3,
        Status::Interrupted => INTERRUPTED,
    })
}

pub fn print(
    report: &Report,
    load_seconds: f64,
    test: Option<Metrics>,
    as_json: bool,
) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if as_json {
        let mut object = json!(report);
        object["load_seconds"] = json!(load_seconds);
        if let Some(test) = test {
            object["test"] = json!(test);
        }
        return writeln!(out, "{object}");
    }
    let Report { status, method, passes, solve_seconds, .. } = report;
    writeln!(out, "{}", heading(*status, method))?;
    if let Some(objective) = report.objective {
        writeln!(out, "objective  {objective:.9e}")?;
    }
    if let Some(gap) = report.gap {
        writeln!(out, "gap        {gap:.2e}")?;
    }
    writeln!(out, "passes     {passes:.1}")?;
    writeln!(out, "seconds    {load_seconds:.3} loading, {solve_seconds:.3} solving")?;
    test.map_or(Ok(()), |test| writeln!(out, "test       {test}"))
}

/// The report of a fit that Ctrl-C ended before it could count its work.
pub fn abandoned(method: &str, as_json: bool) -> String {
    if !as_json {
        return heading(Status::Interrupted, method);
    }
    let object = json!({
        "status": Status::Interrupted, "method": method, "objective": null, "gap": null,
        "passes": null, "samples": null, "gradients": null, "extra_gradients": null,
        "load_seconds": null, "solve_seconds": null,
    });
    object.to_string()
}

fn heading(status: Status, method: &str) -> String {
    format!("status     {status}\nmethod     {method}")
}

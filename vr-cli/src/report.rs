//! How a job's outcome is told: on standard output, and by the exit status.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Value, json};
use vr_tasks::{Report, Status};

use crate::interrupt::INTERRUPTED;

/// Something that one job reports beyond what all do.
pub struct Detail {
    name: &'static str,
    value: Value,
    text: String,
}

impl Detail {
    /// `value` goes into the JSON object under `name`. Otherwise `text` is printed beside the
    /// name, and may have several lines.
    pub fn new(name: &'static str, value: impl Serialize, text: impl Display) -> Self {
        Self { name, value: json!(value), text: text.to_string() }
    }
}

pub fn exit_code(status: Status) -> ExitCode {
    ExitCode::from(match status {
        Status::Converged | Status::Budget => 0,
        Status::Interrupted => INTERRUPTED,
        _ => 3,
    })
}

pub fn print(
    report: &Report,
    load_seconds: f64,
    details: &[Detail],
    as_json: bool,
) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if as_json {
        let mut object = json!(report);
        object["load_seconds"] = json!(load_seconds);
        for detail in details {
            object[detail.name] = detail.value.clone();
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
    details.iter().try_for_each(|Detail { name, text, .. }| {
        let name = format!("{:10} ", name.replace('_', " "));
        let indent = format!("\n{:1$}", "", name.len());
        writeln!(out, "{name}{}", text.replace('\n', &indent))
    })
}

/// The report of a job that Ctrl-C ended before it could count its work.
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

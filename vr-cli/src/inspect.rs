//! `vr inspect`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use clap::Args;
use serde_json::json;
use vr_datasets::{Column, Dataset, Role, Targets};

use crate::Outcome;
use crate::data_flags::TrainingFlags;

/// Longer lists of columns or classes are cut short.
const MOST_LISTED: usize = 30;

/// Load a file fully, and say how it was read
#[derive(Args)]
#[command(after_help = "Example:\n  vr inspect houses.csv --target price")]
pub struct Inspect {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data: TrainingFlags,
}

impl Inspect {
    pub fn run(&self) -> Outcome {
        let started = Instant::now();
        let Dataset { features, targets, schema, .. } = self.data.read::<f64>()?;
        let load_seconds = started.elapsed().as_secs_f64();
        let (rows, columns, nonzeros) = (features.rows(), features.columns(), features.nonzeros());
        let mut out = io::stdout().lock();
        if self.json {
            let classes = targets.map(|targets| targets.classes.len());
            let object = json!({
                "rows": rows, "columns": columns, "nonzeros": nonzeros, "classes": classes,
                "schema": schema, "load_seconds": load_seconds,
            });
            writeln!(out, "{object}")?;
            return Ok(ExitCode::SUCCESS);
        }
        let base = schema.index_base.map_or(String::new(), |base| format!(", indices from {base}"));
        writeln!(out, "read as   {}{base}", schema.format)?;
        writeln!(out, "rows      {rows}\ncolumns   {columns}\nnonzeros  {nonzeros}")?;
        writeln!(out, "targets   {}", targets.as_ref().map_or("none".into(), describe_targets))?;
        for (position, column) in schema.columns.iter().enumerate().take(MOST_LISTED) {
            writeln!(out, "{:>8}  {}", position + 1, describe_column(column))?;
        }
        if schema.columns.len() > MOST_LISTED {
            writeln!(out, "          and {} more", schema.columns.len() - MOST_LISTED)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn describe_targets(Targets { values, classes, .. }: &Targets) -> String {
    if (1..=MOST_LISTED).contains(&classes.len()) {
        let count = |value| values.iter().filter(|&&y| y == value).count();
        let counts =
            classes.iter().map(|class| format!("{} ({})", class.label, count(class.value)));
        return counts.collect::<Vec<_>>().join(", ");
    }
    if let [first, .., last] = &classes[..] {
        return format!(
            "{} distinct values, from {} to {}",
            classes.len(),
            first.label,
            last.label
        );
    }
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    format!("numbers from {least} to {}", values.iter().copied().fold(least, f64::max))
}

fn describe_column(Column { name, role }: &Column) -> String {
    let role = match role {
        Role::Number { fill } => format!("numbers, with mean {fill:.4e}"),
        Role::Category { levels } => format!("text, as {} features", levels.len()),
        Role::Target => "the target".into(),
        Role::Weight => "the weights".into(),
        Role::Ignored => "ignored".into(),
    };
    name.as_ref().map_or(role.clone(), |name| format!("{name}: {role}"))
}

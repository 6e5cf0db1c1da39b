//! `vr predict`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use vr_tasks::{Model, Predictions, check_output, write_atomically};

use crate::Outcome;
use crate::console::say;
use crate::data_flags::FileFlags;

const EXAMPLES: &str = "Examples:
  vr predict model.json new.csv
  vr predict model.json images.gz --labels labels.gz --probabilities --output out.csv";

/// Print one prediction a line, and metrics on standard error if the file has targets
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Predict {
    /// A model that `vr fit` saved
    model: PathBuf,
    /// The rows to predict; - is standard input
    data: PathBuf,
    /// Print each class's probability, separated by commas, in place of the label
    #[arg(long)]
    probabilities: bool,
    /// Write the predictions here in place of standard output
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Print the metrics as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    file: FileFlags,
}

impl Predict {
    pub fn run(&self) -> Outcome {
        if let Some(output) = &self.output {
            let inputs: Vec<_> = self.file.paths().chain([&*self.model, &*self.data]).collect();
            check_output(output, &inputs)?;
        }
        let model = Model::load(&self.model)?;
        if self.probabilities {
            if !model.has_probabilities() {
                return Err(format!("the {} loss gives no probabilities", model.loss.name()).into());
            }
            let labels: Vec<&str> = model.classes.iter().map(|class| &*class.label).collect();
            say(format!("the columns are the classes {}", labels.join(", ")));
        }
        let data = self.file.read_like(&self.data, &model.schema)?;
        let predictions = model.predict(data.features)?;
        match &self.output {
            Some(path) => write_atomically(path, |file| self.write(&predictions, file))?,
            None => self.write(&predictions, &mut BufWriter::new(io::stdout().lock()))?,
        }
        if let Some(targets) = &data.targets {
            let metrics = predictions.metrics(targets, data.weights.as_deref())?;
            if self.json { say(serde_json::json!(metrics)) } else { say(metrics) }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn write(&self, predictions: &Predictions, out: &mut dyn Write) -> io::Result<()> {
        if let Some(rows) = predictions.probabilities().filter(|_| self.probabilities) {
            for row in rows {
                let cells: Vec<String> = row.iter().map(|p| format!("{p:?}")).collect();
                writeln!(out, "{}", cells.join(","))?;
            }
        } else if let Some(mut classes) = predictions.classes() {
            // A label that spans lines would break the rule of one prediction a line.
            classes.try_for_each(|class| {
                writeln!(out, "{}", class.label.replace(['\n', '\r'], " "))
            })?;
        } else {
            predictions.scores().try_for_each(|score| writeln!(out, "{:?}", score[0]))?;
        }
        out.flush()
    }
}

//! `vr predict`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use csv::{QuoteStyle, WriterBuilder};
use vr_tasks::{Model, Predictions, check_output, write_atomically};

use crate::Outcome;
use crate::console::say;
use crate::data_flags::FileFlags;
use crate::interrupt::{Interrupt, Stage};

const EXAMPLES: &str = "Examples:
  vr predict model.json new.csv
  vr predict model.json images.gz --labels labels.gz --probabilities --output out.csv";

/// Print one prediction a line, and metrics on standard error if the file has targets
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Predict {
    /// A saved model
    model: PathBuf,
    /// The rows to predict; - is standard input
    data: PathBuf,
    /// Print each class's probability, separated by commas, in place of the label
    #[arg(long)]
    probabilities: bool,
    /// Print the scores, by which rows rank, in place of the label
    #[arg(long, conflicts_with = "probabilities")]
    scores: bool,
    /// Write the predictions here in place of standard output; a .csv or .tsv file is safe to open
    /// in a spreadsheet
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Print the metrics as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    file: FileFlags,
}

impl Predict {
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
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
            Some(path) => {
                interrupt.enter(Stage::Saving);
                write_atomically(path, |file| self.write(&predictions, file))?;
            }
            None => self.write(&predictions, &mut BufWriter::new(io::stdout().lock()))?,
        }
        if let Some(targets) = &data.targets {
            let metrics = predictions.metrics(targets, data.weights.as_deref())?;
            if self.json { say(serde_json::json!(metrics)) } else { say(metrics) }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn write(&self, predictions: &Predictions, out: &mut dyn Write) -> io::Result<()> {
        let delimiter = if self.output_ends_in("tsv") { "\t" } else { "," };
        let line =
            |row: &[f64]| Vec::from_iter(row.iter().map(|x| format!("{x:?}"))).join(delimiter);
        if let Some(mut rows) = predictions.probabilities().filter(|_| self.probabilities) {
            rows.try_for_each(|row| writeln!(out, "{}", line(&row)))?;
        } else if let Some(classes) = predictions.classes().filter(|_| !self.scores) {
            // A label that spans lines would break the rule of one prediction a line.
            let mut labels = classes.map(|class| class.label.replace(['\n', '\r'], " "));
            if self.output_ends_in("csv") || self.output_ends_in("tsv") {
                let mut table =
                    WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(&mut *out);
                labels.try_for_each(|label| table.write_record([inert(label)]))?;
                table.flush()?;
            } else {
                labels.try_for_each(|label| writeln!(out, "{label}"))?;
            }
        } else {
            predictions.scores().try_for_each(|row| writeln!(out, "{}", line(row)))?;
        }
        out.flush()
    }

    fn output_ends_in(&self, wanted: &str) -> bool {
        let extension = self.output.as_deref().and_then(Path::extension);
        extension.is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
    }
}

/// Marks as text a label that a spreadsheet would run as a formula. A number or a lone sign is none.
pub fn inert(label: String) -> String {
    let is_number = label.replace(',', ".").parse().is_ok_and(f64::is_finite);
    let operand = label.trim_start().strip_prefix(['=', '+', '-', '@']);
    if !is_number && operand.is_some_and(|rest| !rest.is_empty()) {
        format!("'{label}")
    } else {
        label
    }
}

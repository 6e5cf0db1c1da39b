//! `vr clean`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use csv::{QuoteStyle, WriterBuilder};
use vr_models::Float;
use vr_tasks::{Cleaned, Settings, Suspect, check_output, write_atomically};

use crate::Outcome;
use crate::data_flags::{take_rows, test_details};
use crate::flags::Precision;
use crate::interrupt::Interrupt;
use crate::predict::inert;
use crate::report::Detail;
use crate::tune::{BilevelFlags, Files};

const EXAMPLES: &str = "Examples:
  vr clean noisy.csv --validation checked.csv --suspects suspects.csv --output model.json
  vr clean images.npy --labels noisy.npy --validation few.npy --validation-labels true.npy";

const VALIDATION: &str = "Rows whose targets are trusted";
/// The suspects that the plain report shows.
const SHOWN: usize = 10;

/// Weigh each training row by trusted validation data, and list those most likely mislabelled
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(mut_arg("validation", |flag| flag.required(true).help(VALIDATION)))]
pub struct Clean {
    #[command(flatten)]
    shared: BilevelFlags,
    /// Adds (L2/2)‖w‖² [default: from the validation data]
    #[arg(long, help_heading = "Model")]
    l2: Option<f64>,
    /// Write every suspect row here, as CSV. Rows count from 1, without header or blank lines
    #[arg(long, value_name = "PATH", help_heading = "Output")]
    suspects: Option<PathBuf>,
}

impl Clean {
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
        match self.shared.solving.run.precision {
            Precision::F32 => self.run_in::<f32>(interrupt),
            Precision::F64 => self.run_in::<f64>(interrupt),
        }
    }

    fn run_in<F: Float>(&self, interrupt: &Interrupt) -> Outcome {
        let settings = Settings { l2: self.l2, ..self.shared.settings() };
        settings.check_clean()?;
        let (output, inputs) = (&self.shared.output, || self.shared.inputs());
        if let Some(list) = &self.suspects {
            check_output(list, &Vec::from_iter(inputs().chain(output.paths())))?;
        }
        let mut job = output.begin(settings.solver.name(), inputs(), interrupt)?;
        let Files { mut data, mut validation, test } = self.shared.read::<F>(&mut job)?;
        let validation = take_rows(validation.as_mut().ok_or("cleaning needs --validation")?)?;
        let training = take_rows(&mut data)?;
        let Cleaned { model, mut suspects, report } =
            job.solve(|control| vr_tasks::clean(training, validation, &settings, control))?;
        suspects.iter_mut().for_each(|suspect| suspect.row += 1);
        let save = model.as_ref().map(|model| |path: &Path| model.save(path));
        job.finish(&report, save, || {
            let Some(model) = &model else { return Ok(Vec::new()) };
            if let Some(list) = &self.suspects {
                write_atomically(list, |out| write_table(&suspects, out))?;
            }
            let mut details = test_details(Some(model), test)?;
            details.push(Detail::new(
                "suspects",
                &suspects,
                summary(&suspects, model.row_weights.len()),
            ));
            Ok(details)
        })
    }
}

fn summary(suspects: &[Suspect], rows: usize) -> String {
    let line = |Suspect { row, label, predicted, .. }: &Suspect| {
        format!("\nrow {row}: {}, but predicted {}", label.escape_debug(), predicted.escape_debug())
    };
    let more =
        if suspects.len() > SHOWN { "; --suspects lists all, and the likeliest are" } else { "" };
    format!(
        "{} of {rows} rows (header and blank lines are not counted){more}{}",
        suspects.len(),
        String::from_iter(suspects.iter().take(SHOWN).map(line))
    )
}

fn write_table(suspects: &[Suspect], out: &mut dyn Write) -> io::Result<()> {
    let mut table = WriterBuilder::new().quote_style(QuoteStyle::NonNumeric).from_writer(out);
    table.write_record(["row", "label", "predicted", "weight", "loss"])?;
    for Suspect { row, weight, loss, label, predicted } in suspects {
        let [label, predicted] = [label, predicted].map(|text| inert(text.clone()));
        table.write_record([
            row.to_string(),
            label,
            predicted,
            weight.to_string(),
            loss.to_string(),
        ])?;
    }
    table.flush()
}

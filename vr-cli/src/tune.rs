//! `vr tune`, and the flags that it shares with `vr clean`.

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::Args;
use vr_datasets::Dataset;
use vr_models::Float;
use vr_tasks::{Fitted, Model, PenaltyRange, Settings, TaskError};

use crate::Outcome;
use crate::data_flags::{TestFlags, TrainingFlags, take_rows, test_details};
use crate::flags::{ConvexFlags, LossFlags, ModelFlags, Precision};
use crate::interrupt::Interrupt;
use crate::job::{Job, OutputFlags};
use crate::report::Detail;

const EXAMPLES: &str = "Examples:
  vr tune houses.csv --target price --output model.json
  vr tune train.svm --validation valid.svm --min-penalty 1e-6 --max-penalty 0.1 --test test.svm";

/// Fit one L2 penalty for each feature on validation data
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Tune {
    #[command(flatten)]
    shared: BilevelFlags,
    /// The least penalty [default: from the data]
    #[arg(long, value_name = "PENALTY", help_heading = "Model")]
    min_penalty: Option<f64>,
    /// The greatest penalty [default: from the data]
    #[arg(long, value_name = "PENALTY", help_heading = "Model")]
    max_penalty: Option<f64>,
}

#[derive(Args)]
#[command(mut_arg("tol", |flag| flag.help(TOLERANCE)), mut_arg("step", |flag| flag.help(STEP)))]
#[command(mut_arg("loss", |flag| flag.help(LOSS)), mut_arg("solver", |flag| flag.help(SOLVER)))]
pub struct BilevelFlags {
    #[command(flatten)]
    data: TrainingFlags,
    /// The rows whose loss is minimised [default: a seeded quarter of the data]
    #[arg(long, value_name = "FILE", help_heading = "Data")]
    validation: Option<PathBuf>,
    /// The targets of the validation file
    #[arg(long, value_name = "FILE", requires = "validation", help_heading = "Data")]
    validation_labels: Option<PathBuf>,
    #[command(flatten)]
    test: TestFlags,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    loss: LossFlags,
    #[command(flatten)]
    pub solving: ConvexFlags,
    #[command(flatten)]
    pub output: OutputFlags,
}

const TOLERANCE: &str =
    "Stop at this relative norm of the hypergradient; 0 runs the whole budget [default: 0.01]";
const SOLVER: &str =
    "auto, alg2, soba or saba. Auto is saba and then full-batch steps, or with --method soba";
const STEP: &str = "α, the step on the log-penalties or the row weights [default: adaptive]";
const LOSS: &str = "logistic, softmax, squared, huber or squared-hinge [default: from the targets]";

/// The files of a bilevel job.
pub struct Files<F: Float> {
    pub data: Dataset<F>,
    pub validation: Option<Dataset<F>>,
    pub test: Option<Dataset>,
}

impl BilevelFlags {
    pub fn settings(&self) -> Settings {
        let mut settings = self.solving.settings();
        self.model.apply(&mut settings);
        self.loss.apply(&mut settings);
        settings
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        let own = [&self.validation, &self.validation_labels].into_iter().flatten();
        self.data.paths().chain(self.test.paths()).chain(own.map(PathBuf::as_path))
    }

    pub fn read<F: Float>(&self, job: &mut Job) -> Result<Files<F>, Box<dyn Error>> {
        let data = job.load(|| self.data.read::<F>())?;
        let labels = self.validation_labels.as_deref();
        let read = |path: &PathBuf| {
            self.data.read_further(path, labels, &data.schema, "validation file: ")
        };
        let validation = job.load(|| self.validation.as_ref().map(read).transpose())?;
        if validation.as_ref().is_some_and(|rows| rows.targets.is_none()) {
            return Err(TaskError::Validation(
                "it has no targets; give --validation-labels".into(),
            )
            .into());
        }
        Ok(Files { test: self.test.read(&self.data, &data.schema)?, data, validation })
    }
}

impl Tune {
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
        match self.shared.solving.run.precision {
            Precision::F32 => self.run_in::<f32>(interrupt),
            Precision::F64 => self.run_in::<f64>(interrupt),
        }
    }

    fn run_in<F: Float>(&self, interrupt: &Interrupt) -> Outcome {
        let (settings, range) =
            (self.shared.settings(), PenaltyRange { min: self.min_penalty, max: self.max_penalty });
        settings.check_tune(range)?;
        let mut job =
            self.shared.output.begin(settings.solver.name(), self.shared.inputs(), interrupt)?;
        let Files { mut data, mut validation, test } = self.shared.read::<F>(&mut job)?;
        let training = take_rows(&mut data)?;
        let validation = validation.as_mut().map(take_rows).transpose()?;
        let Fitted { model, report } =
            job.solve(|control| vr_tasks::tune(training, validation, range, &settings, control))?;
        let save = model.as_ref().map(|model| |path: &Path| model.save(path));
        job.finish(&report, save, || {
            Ok(model
                .as_ref()
                .and_then(penalties)
                .into_iter()
                .chain(test_details(model.as_ref(), test)?)
                .collect())
        })
    }
}

fn penalties(model: &Model) -> Option<Detail> {
    let mut sorted = model.penalties.clone();
    sorted.sort_by(f64::total_cmp);
    let (least, median, most) = (sorted.first()?, sorted[sorted.len() / 2], sorted.last()?);
    let value = serde_json::json!({ "least": least, "median": median, "greatest": most });
    Some(Detail::new(
        "penalties",
        value,
        format!("from {least:.2e} to {most:.2e}, median {median:.2e}"),
    ))
}

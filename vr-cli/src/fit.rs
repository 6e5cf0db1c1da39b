//! `vr fit`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use serde_json::json;
use vr_datasets::Dataset;
use vr_models::Float;
use vr_tasks::{
    Control, Fitted, Metrics, Model, Report, Status, TaskError, Training, check_output,
};

use crate::console::{self, say};
use crate::data_flags::TrainingFlags;
use crate::fit_flags::FitFlags;
use crate::{Outcome, is_closed_pipe};

const EXAMPLES: &str = "Examples:
  vr fit houses.csv --target price --output model.json
  vr fit train.svm --l1 1e-4 --test test.svm
  vr fit images.gz --labels labels.gz --hidden 128,64 --method storm --precision f32";

/// Train a linear, softmax or network model
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Fit {
    #[command(flatten)]
    data: TrainingFlags,
    /// Report the model's metrics on this file
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// The targets of the test file
    #[arg(long, value_name = "FILE", requires = "test")]
    test_labels: Option<PathBuf>,
    #[command(flatten)]
    flags: FitFlags,
    /// The float type of the data and the steps
    #[arg(long, default_value = "f64", help_heading = "Run")]
    precision: Precision,
    /// Save the run here: periodically, on Ctrl-C and at its end
    #[arg(long, value_name = "FILE", help_heading = "Run")]
    checkpoint: Option<PathBuf>,
    /// The time between two saves
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds, help_heading = "Run")]
    checkpoint_every: Duration,
    /// Go on from FILE, or from the --checkpoint file. Only --passes and --threads may differ
    #[arg(long, value_name = "FILE", help_heading = "Run")]
    resume: Option<Option<PathBuf>>,
    /// Save the model here, as JSON
    #[arg(long, short, value_name = "PATH", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Print the report as one JSON object
    #[arg(long, help_heading = "Output")]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F32,
    F64,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number of seconds")
}

impl Fit {
    pub fn run(&self) -> Outcome {
        match self.precision {
            Precision::F32 => self.run_in::<f32>(),
            Precision::F64 => self.run_in::<f64>(),
        }
    }

    fn run_in<F: Float>(&self) -> Outcome {
        let settings = self.flags.settings();
        settings.check()?;
        let resume = self.resume.as_ref().map(|file| {
            file.as_ref()
                .or(self.checkpoint.as_ref())
                .ok_or("--resume needs a file, or --checkpoint")
        });
        let resume = resume.transpose()?.map(PathBuf::as_path);
        self.check_paths(resume)?;

        let started = Instant::now();
        let data = self.data.read::<F>()?;
        let load_seconds = started.elapsed().as_secs_f64();
        let read_test = |path| self.data.read_test(path, self.test_labels.as_deref(), &data.schema);
        let test = self.test.as_deref().map(read_test).transpose()?;
        if test.as_ref().is_some_and(|test| test.targets.is_none()) {
            say("the test file has no targets, so there will be no metrics");
        }

        let training = Training {
            features: data.features,
            targets: data.targets.as_ref().ok_or(TaskError::NoTargets)?,
            weights: data.weights.as_deref(),
            schema: &data.schema,
        };
        let mut control = Control {
            listener: Box::new(console::listener()),
            cancel: console::catch_interrupt()?,
            checkpoint: self.checkpoint.clone(),
            checkpoint_every: self.checkpoint_every,
            resume: resume.map(Into::into),
        };
        let Fitted { model, report } = vr_tasks::fit(training, &settings, &mut control)?;
        drop(control);

        if let Some((model, path)) = model.as_ref().zip(self.output.as_ref()) {
            model.save(path)?;
        }
        let metrics = model.zip(test).map(|(model, test)| evaluate(&model, test)).transpose()?;
        self.advise(report.status);
        match self.print(&report, load_seconds, metrics.flatten()) {
            Err(error) if !is_closed_pipe(&error) => Err(error.into()),
            _ => Ok(ExitCode::from(match report.status {
                Status::Converged | Status::Budget => 0,
                Status::NotConverged | Status::Diverged => 3,
                Status::Interrupted => console::INTERRUPTED,
            })),
        }
    }

    fn check_paths(&self, resume: Option<&Path>) -> Result<(), Box<dyn std::error::Error>> {
        let tests = [&self.test, &self.test_labels].into_iter().flatten().map(PathBuf::as_path);
        let mut taken: Vec<&Path> = self.data.paths().chain(tests).collect();
        if let Some(checkpoint) = self.checkpoint.as_deref() {
            check_output(checkpoint, &taken)?;
            if resume.is_none() && checkpoint.is_file() {
                let advice = "add --resume to go on from it, or remove it to start again";
                return Err(format!("{} exists already; {advice}", checkpoint.display()).into());
            }
            taken.push(checkpoint);
        }
        taken.extend(resume);
        Ok(self.output.as_deref().map_or(Ok(()), |output| check_output(output, &taken))?)
    }

    fn advise(&self, status: Status) {
        match (status, &self.checkpoint) {
            (Status::Interrupted, Some(file)) => {
                say(format!("interrupted; add --resume to go on from {}", file.display()));
            }
            (Status::Interrupted, None) => say("interrupted; no model was saved"),
            (Status::Diverged, _) => {
                say("diverged, so no model was saved; lower --step or leave it out")
            }
            (Status::NotConverged, _) => {
                say("not converged: the model does not meet the tolerance")
            }
            (Status::Converged | Status::Budget, _) => {}
        }
    }

    fn print(&self, report: &Report, load_seconds: f64, test: Option<Metrics>) -> io::Result<()> {
        let mut out = io::stdout().lock();
        if self.json {
            let mut object = json!(report);
            object["load_seconds"] = json!(load_seconds);
            if let Some(test) = test {
                object["test"] = json!(test);
            }
            return writeln!(out, "{object}");
        }
        let Report { status, method, passes, solve_seconds, .. } = report;
        writeln!(out, "status     {status}\nmethod     {method}")?;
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
}

fn evaluate(model: &Model, test: Dataset) -> Result<Option<Metrics>, TaskError> {
    let Some(targets) = test.targets else { return Ok(None) };
    model.predict(test.features)?.metrics(&targets, test.weights.as_deref()).map(Some)
}

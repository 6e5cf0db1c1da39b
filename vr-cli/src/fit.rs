//! `vr fit`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use vr_datasets::Dataset;
use vr_models::Float;
use vr_tasks::{
    Control, Event, Fitted, Metrics, Model, Status, TaskError, Training, check_output, is_same_file,
};

use crate::console::{self, say};
use crate::data_flags::TrainingFlags;
use crate::fit_flags::FitFlags;
use crate::interrupt::{Interrupt, Stage};
use crate::{Outcome, is_closed_pipe, report};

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
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
        match self.precision {
            Precision::F32 => self.run_in::<f32>(interrupt),
            Precision::F64 => self.run_in::<f64>(interrupt),
        }
    }

    fn run_in<F: Float>(&self, interrupt: &Interrupt) -> Outcome {
        let settings = self.flags.settings();
        interrupt.leave_with(report::abandoned(settings.method.name(), self.json));
        settings.check()?;
        let resume = self.resume_path()?;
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
        interrupt.enter(Stage::Solving);
        let Fitted { model, report } =
            vr_tasks::fit(training, &settings, &mut self.control(resume, interrupt))?;
        interrupt.enter(Stage::Saving);

        // None of the three may cost the user the other two, so their errors come last.
        let saved = model.as_ref().zip(self.output.as_deref()).map_or(Ok(()), save);
        let metrics = model.zip(test).map_or(Ok(None), evaluate);
        self.advise(report.status);
        let test = metrics.as_ref().ok().copied().flatten();
        let printed = report::print(&report, load_seconds, test, self.json);
        saved?;
        metrics.map_err(|error| format!("test file: {error}"))?;
        match printed {
            Err(error) if !is_closed_pipe(&error) => Err(error.into()),
            _ => Ok(report::exit_code(report.status)),
        }
    }

    fn resume_path(&self) -> Result<Option<&Path>, String> {
        let Some(file) = &self.resume else { return Ok(None) };
        let path = file.as_ref().or(self.checkpoint.as_ref());
        let path = path.ok_or("--resume needs a file, or --checkpoint")?;
        path.metadata().map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(Some(path))
    }

    fn check_paths(&self, resume: Option<&Path>) -> Result<(), Box<dyn Error>> {
        let tests = [&self.test, &self.test_labels].into_iter().flatten().map(PathBuf::as_path);
        let mut taken: Vec<&Path> = self.data.paths().chain(tests).collect();
        if let Some(checkpoint) = self.checkpoint.as_deref() {
            check_output(checkpoint, &taken)?;
            if checkpoint.is_file() && !resume.is_some_and(|from| is_same_file(from, checkpoint)) {
                let advice = "go on from it with --resume, or remove it to start again";
                return Err(format!("{} exists already; {advice}", checkpoint.display()).into());
            }
            taken.push(checkpoint);
        }
        taken.extend(resume);
        Ok(self.output.as_deref().map_or(Ok(()), |output| check_output(output, &taken))?)
    }

    fn control<'a>(&'a self, resume: Option<&Path>, interrupt: &'a Interrupt) -> Control<'a> {
        let mut show = console::listener();
        let mut unannounced = self.checkpoint.as_deref();
        let listener = move |event: Event| {
            // The first progress is the first moment at which there is a run to save.
            if let Some(file) = unannounced.take_if(|_| matches!(event, Event::Progress { .. })) {
                interrupt.enter(Stage::Saving);
                let (file, period) = (file.display(), self.checkpoint_every);
                show(Event::Notice(&format!("saving the run to {file} every {period:?}")));
            }
            show(event);
        };
        Control {
            listener: Box::new(listener),
            cancel: interrupt.flag(),
            checkpoint: self.checkpoint.clone(),
            checkpoint_every: self.checkpoint_every,
            resume: resume.map(Into::into),
        }
    }

    fn advise(&self, status: Status) {
        match (status, self.checkpoint.as_ref().filter(|file| file.is_file())) {
            (Status::Interrupted, Some(file)) => {
                say(format!("interrupted; add --resume to go on from {}", file.display()));
            }
            (Status::Interrupted, None) => say("interrupted; nothing was saved"),
            (Status::Diverged, _) => {
                say("diverged, so no model was saved; lower --step or leave it out")
            }
            (Status::NotConverged, _) => {
                say("not converged: the model does not meet the tolerance")
            }
            (Status::Converged | Status::Budget, _) => {}
        }
    }
}

/// A model may have taken hours, so one that cannot go to its path goes to the temporary folder.
fn save((model, path): (&Model, &Path)) -> Result<(), Box<dyn Error>> {
    let Err(error) = model.save(path) else { return Ok(()) };
    if is_closed_pipe(&error) {
        return Ok(());
    }
    let rescue = || -> Result<PathBuf, Box<dyn Error>> {
        let file = tempfile::Builder::new().prefix("vr-model-").suffix(".json").tempfile()?;
        let spare = file.into_temp_path();
        model.save(&spare)?;
        Ok(spare.keep()?)
    };
    Err(match rescue() {
        Ok(spare) => format!("{error}; the model is in {} instead", spare.display()).into(),
        Err(_) => format!("{error}; the model was not saved").into(),
    })
}

fn evaluate((model, test): (Model, Dataset)) -> Result<Option<Metrics>, TaskError> {
    let Some(targets) = test.targets else { return Ok(None) };
    model.predict(test.features)?.metrics(&targets, test.weights.as_deref()).map(Some)
}

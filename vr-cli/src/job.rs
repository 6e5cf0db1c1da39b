//! What every job's command does around its work: checking paths, saving and reporting.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use vr_tasks::{Control, Event, Report, Status, TaskError, check_output, is_same_file};

use crate::console::{self, say};
use crate::interrupt::{Interrupt, Stage};
use crate::report::{self, Detail};
use crate::{Outcome, is_closed_pipe};

/// Where a job's run and results go.
#[derive(Args)]
pub struct OutputFlags {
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

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number of seconds")
}

/// A job whose paths are found usable. It reads, solves and finishes, in that order.
pub struct Job<'a> {
    flags: &'a OutputFlags,
    resume: Option<&'a Path>,
    interrupt: &'a Interrupt,
    load_seconds: f64,
}

impl OutputFlags {
    /// Makes sure that the results can be written, and that they would replace none of the `inputs`.
    pub fn begin<'a>(
        &'a self,
        method: &str,
        inputs: impl Iterator<Item = &'a Path>,
        interrupt: &'a Interrupt,
    ) -> Result<Job<'a>, Box<dyn Error>> {
        interrupt.leave_with(report::abandoned(method, self.json));
        let resume = self.resume_path()?;
        self.check_paths(inputs.collect(), resume)?;
        Ok(Job { flags: self, resume, interrupt, load_seconds: 0.0 })
    }

    /// The files that these flags name.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let resume = self.resume.iter().flatten();
        self.checkpoint.iter().chain(&self.output).chain(resume).map(PathBuf::as_path)
    }

    fn resume_path(&self) -> Result<Option<&Path>, String> {
        let Some(file) = &self.resume else { return Ok(None) };
        let path = file.as_ref().or(self.checkpoint.as_ref());
        let path = path.ok_or("--resume needs a file, or --checkpoint")?;
        path.metadata().map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(Some(path))
    }

    fn check_paths<'a>(
        &'a self,
        mut taken: Vec<&'a Path>,
        resume: Option<&'a Path>,
    ) -> Result<(), Box<dyn Error>> {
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
}

impl<'a> Job<'a> {
    /// Runs `read`, and counts its time as loading.
    pub fn load<T>(&mut self, read: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let data = read();
        self.load_seconds += started.elapsed().as_secs_f64();
        data
    }

    /// Runs `solve` with the command's progress bar, Ctrl-C and checkpoints.
    pub fn solve<T>(&self, solve: impl FnOnce(&mut Control) -> T) -> T {
        self.interrupt.enter(Stage::Solving);
        let solved = solve(&mut self.control());
        self.interrupt.enter(Stage::Saving);
        solved
    }

    /// Saves the answer, if there is one, and prints the report with the job's own `details`.
    pub fn finish(
        &self,
        report: &Report,
        save: Option<impl Fn(&Path) -> Result<(), TaskError>>,
        details: impl FnOnce() -> Result<Vec<Detail>, Box<dyn Error>>,
    ) -> Outcome {
        // None of the three may cost the user the other two, so their errors come last.
        let saved = save
            .zip(self.flags.output.as_deref())
            .map_or(Ok(()), |(save, path)| save_or_rescue(save, path));
        let details = details();
        self.advise(report.status);
        let shown = details.as_deref().unwrap_or_default();
        let printed = report::print(report, self.load_seconds, shown, self.flags.json);
        saved?;
        details?;
        match printed {
            Err(error) if !is_closed_pipe(&error) => Err(error.into()),
            _ => Ok(report::exit_code(report.status)),
        }
    }

    fn control(&self) -> Control<'a> {
        let Self { flags, resume, interrupt, .. } = *self;
        let mut show = console::listener();
        let mut unannounced = flags.checkpoint.as_deref();
        let listener = move |event: Event| {
            // The first progress is the first moment at which there is a run to save.
            if let Some(file) = unannounced.take_if(|_| matches!(event, Event::Progress { .. })) {
                interrupt.enter(Stage::Saving);
                let (file, period) = (file.display(), flags.checkpoint_every);
                show(Event::Notice(&format!("saving the run to {file} every {period:?}")));
            }
            show(event);
        };
        Control {
            listener: Box::new(listener),
            cancel: interrupt.flag(),
            checkpoint: flags.checkpoint.clone(),
            checkpoint_every: flags.checkpoint_every,
            resume: resume.map(Into::into),
            ..Control::default()
        }
    }

    fn advise(&self, status: Status) {
        match (status, self.flags.checkpoint.as_ref().filter(|file| file.is_file())) {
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
            _ => {}
        }
    }
}

/// A model may have taken hours, so one that cannot go to its path goes to the temporary folder.
fn save_or_rescue(
    save: impl Fn(&Path) -> Result<(), TaskError>,
    path: &Path,
) -> Result<(), Box<dyn Error>> {
    let Err(error) = save(path) else { return Ok(()) };
    if is_closed_pipe(&error) {
        return Ok(());
    }
    let rescue = || -> Result<PathBuf, Box<dyn Error>> {
        let file = tempfile::Builder::new().prefix("vr-model-").suffix(".json").tempfile()?;
        let spare = file.into_temp_path();
        save(&spare)?;
        Ok(spare.keep()?)
    };
    Err(match rescue() {
        Ok(spare) => format!("{error}; the model is in {} instead", spare.display()).into(),
        Err(_) => format!("{error}; the model was not saved").into(),
    })
}

//! `vr compare`.

mod jobs;

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use serde::Serialize;
use vr_models::Float;
use vr_tasks::compare::{Comparison, Contender, Report, Study};
use vr_tasks::{Control, Geometry, Settings, check_output, write_atomically};

use self::jobs::JobFlags;
use crate::Outcome;
use crate::console::{self, say};
use crate::data_flags::{TestFlags, TrainingFlags};
use crate::experiment::Recorded;
use crate::fit::ObjectiveFlags;
use crate::flags::Precision;
use crate::interrupt::{Interrupt, Stage};

const EXPERIMENT: &str = "experiment.toml";
const DATA: &str = "A data file as for `vr fit`, or the .toml file of an earlier experiment \
    [default: a built-in regression with outliers]";
const EXAMPLES: &str = "Examples:
  vr compare --output report
  vr compare train.svm --test test.svm --methods sgd,sarah,saga --passes 30 --output report
  vr compare train.svm --job robust --divergence kl --l2 1e-3
  vr compare report/experiment.toml";

/// Tune several methods on one problem, rank them over fresh seeds, and plot them
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
// That default only fills the field: the built-in problem is chosen when no file is typed.
#[command(mut_arg("data", |data| data.required(false).default_value("-").hide_default_value(true).help(DATA)))]
pub struct Compare {
    #[command(flatten)]
    data: TrainingFlags,
    #[command(flatten)]
    test: TestFlags,
    #[command(flatten)]
    objective: ObjectiveFlags,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    race: RaceFlags,
    #[command(flatten)]
    output: ReportFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Experiment")]
struct RaceFlags {
    /// Methods of `vr fit`, or solvers of another job such as sgda,alg3,alg3:storm [default: the
    /// seven recursive methods, or the job's solvers]
    #[arg(long, value_delimiter = ',')]
    methods: Vec<Contender>,
    /// Each run's budget, in passes over the rows [default: 20; 10 for a network or the built-in problem]
    #[arg(long)]
    passes: Option<f64>,
    /// What a pass counts; a recursive step takes two gradients for each sample
    #[arg(long, default_value = "samples")]
    count: Count,
    /// The settings that each method may try; with 0, each chooses its own as in `vr fit`
    #[arg(long, value_name = "N", default_value_t = Study::default().trials)]
    trials: usize,
    /// The final runs of each method
    #[arg(long, value_name = "N", default_value_t = Study::default().seeds)]
    seeds: usize,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// α for every method that has a step [default: tuned]
    #[arg(long)]
    step: Option<f64>,
    /// η for STORM, New 2 and SCGD [default: tuned]
    #[arg(long)]
    momentum: Option<f64>,
    /// S for every method that has a batch [default: each method's own]
    #[arg(long, value_name = "S")]
    batch: Option<usize>,
    /// The distance of the steps: euclidean, entropy or p-norm:P [default: euclidean]
    #[arg(long)]
    geometry: Option<Geometry>,
    /// The float type of the data and the steps
    #[arg(long, default_value = "f64")]
    precision: Precision,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Count {
    Samples,
    Gradients,
}

/// Where an experiment's results go.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct ReportFlags {
    /// Write an HTML report, SVG figures and CSV traces into this folder
    #[arg(long, short, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
}

impl ReportFlags {
    /// Writes and prints the results. Neither may cost the user the other.
    pub fn finish(&self, report: &Report, results: &impl Serialize) -> Outcome {
        let written = self.output.as_deref().map(|folder| report.write(folder).map(|()| folder));
        let printed = match self.json {
            true => writeln!(io::stdout(), "{}", serde_json::json!(results)),
            false => write!(io::stdout(), "{report}"),
        };
        if let Some(folder) = written.transpose()? {
            say(format!("wrote {}", folder.join(Report::PAGE).display()));
        }
        printed?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Shows an experiment's progress, and passes Ctrl-C on to it.
pub fn control(interrupt: &Interrupt) -> Control<'static> {
    interrupt.enter(Stage::Solving);
    let listener = Box::new(console::listener());
    Control { listener, cancel: interrupt.flag(), ..Control::default() }
}

impl Recorded<Compare> {
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
        let path = self.flags.data.path();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            return self.over(path)?.run_beside(Some(path), interrupt);
        }
        self.run_beside(None, interrupt)
    }

    /// `source` is the file that the flags came from.
    fn run_beside(&self, source: Option<&Path>, interrupt: &Interrupt) -> Outcome {
        let Compare { data, test, job, race, output, .. } = &self.flags;
        let study = self.study();
        study.check()?;
        if let Some(folder) = &output.output {
            let files = data.paths().filter(|_| self.has("data"));
            let inputs = Vec::from_iter(files.chain(test.paths()).chain(job.paths()).chain(source));
            Report::check_folder(folder, &inputs)?;
            check_output(&folder.join(EXPERIMENT), &inputs)?;
        }
        let experiment = self.to_toml()?;
        let comparison = match race.precision {
            Precision::F32 => self.compare::<f32>(&study, interrupt),
            Precision::F64 => self.compare::<f64>(&study, interrupt),
        }?;
        interrupt.enter(Stage::Saving);
        let write = |file: &mut dyn Write| file.write_all(experiment.as_bytes());
        let saved =
            output.output.as_ref().map(|folder| write_atomically(&folder.join(EXPERIMENT), write));
        let finished = output.finish(&comparison.report(), &comparison);
        saved.transpose()?;
        finished
    }

    fn study(&self) -> Study {
        let Compare { data, objective, race, .. } = &self.flags;
        let RaceFlags {
            passes, count, trials, seeds, seed, step, momentum, batch, geometry, ..
        } = *race;
        let settings =
            Settings { passes, seed, step, momentum, batch, geometry, ..objective.settings() };
        let name = data.path().file_name().filter(|name| *name != "-");
        let name = name.map_or("standard input".into(), |name| name.to_string_lossy().into());
        let (contenders, in_gradients) = (race.methods.clone(), count == Count::Gradients);
        Study { name, contenders, settings, in_gradients, trials, seeds }
    }

    fn compare<F: Float>(
        &self,
        study: &Study,
        interrupt: &Interrupt,
    ) -> Result<Comparison, Box<dyn Error>> {
        let Compare { data, test, job, .. } = &self.flags;
        job.check(|id| self.has(id))?;
        if self.has("data") {
            return job.compare::<F>(study, (data, test), interrupt);
        }
        match self.first_under("Data").or(job.is_nested().then(|| "job".into())) {
            Some(flag) => Err(format!("--{flag} needs a data file").into()),
            None => Ok(study.builtin::<F>(&mut control(interrupt))?),
        }
    }
}

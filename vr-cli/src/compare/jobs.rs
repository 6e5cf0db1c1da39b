//! The job whose methods `vr compare` races, and the flags that only some jobs take.

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use vr_datasets::DateOrder;
use vr_models::Float;
use vr_tasks::compare::{Comparison, Study};
use vr_tasks::{
    Divergence, Holdings, PenaltyRange, PortfolioSettings, RobustSettings, TaskError, Training,
};

use super::control;
use crate::data_flags::{TestFlags, TrainingFlags};
use crate::interrupt::Interrupt;
use crate::portfolio::{Input, read_prices};

#[derive(Args)]
#[command(next_help_heading = "Job")]
pub struct JobFlags {
    /// The command whose problem is solved. The flags below are those of its own help
    #[arg(long, default_value = "fit")]
    job: Job,
    /// For robust: chi2 or kl [default: chi2]
    #[arg(long)]
    divergence: Option<Divergence>,
    /// For robust: the price of that divergence
    #[arg(long, value_name = "R")]
    rho: Option<f64>,
    /// For tune and clean: the rows whose loss is minimised
    #[arg(long, value_name = "FILE")]
    validation: Option<PathBuf>,
    /// For tune and clean: the targets of the validation file
    #[arg(long, value_name = "FILE", requires = "validation")]
    validation_labels: Option<PathBuf>,
    /// For tune: the least penalty
    #[arg(long, value_name = "PENALTY")]
    min_penalty: Option<f64>,
    /// For tune: the greatest penalty
    #[arg(long, value_name = "PENALTY")]
    max_penalty: Option<f64>,
    /// For portfolio: what the numbers are [default: prices]
    #[arg(long)]
    input: Option<Input>,
    /// For portfolio: how to read a date like 01/02/03
    #[arg(long, value_name = "dmy|mdy|ymd")]
    date_order: Option<DateOrder>,
    /// For portfolio: the weight of the variance [default: 0.1]
    #[arg(long, value_name = "G")]
    risk_aversion: Option<f64>,
    /// For portfolio: its constraint, long-only or none [default: long-only]
    #[arg(long, value_name = "SET")]
    holdings: Option<Holdings>,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
enum Job {
    Fit,
    Auc,
    Robust,
    Portfolio,
    Tune,
    Clean,
}

/// Flags, and the jobs that take them.
const TAKEN_BY: [(&str, &[Job]); 5] = [
    ("divergence rho", &[Job::Robust]),
    ("validation", &[Job::Tune, Job::Clean]),
    ("min_penalty max_penalty", &[Job::Tune]),
    ("input date_order risk_aversion holdings", &[Job::Portfolio]),
    (
        "test target labels weights categorical zero_based",
        &[Job::Fit, Job::Auc, Job::Robust, Job::Tune, Job::Clean],
    ),
];

impl JobFlags {
    pub fn is_nested(&self) -> bool {
        self.job != Job::Fit
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.validation, &self.validation_labels].into_iter().flatten().map(PathBuf::as_path)
    }

    /// Refuses a flag that `is_given`, and that the job would ignore.
    pub fn check(&self, is_given: impl Fn(&str) -> bool) -> Result<(), String> {
        let foreign = TAKEN_BY.iter().filter(|(_, jobs)| !jobs.contains(&self.job));
        let found = foreign.flat_map(|(flags, _)| flags.split(' ')).find(|flag| is_given(flag));
        let job = format!("{:?}", self.job).to_lowercase();
        found.map_or(Ok(()), |flag| {
            Err(format!("--{} does not apply to --job {job}", flag.replace('_', "-")))
        })
    }

    pub fn compare<F: Float>(
        &self,
        study: &Study,
        (file, test): (&TrainingFlags, &TestFlags),
        interrupt: &Interrupt,
    ) -> Result<Comparison, Box<dyn Error>> {
        if self.job == Job::Portfolio {
            let returns = read_prices::<F>(
                file.path(),
                self.input.unwrap_or(Input::Prices),
                self.date_order,
                file.options(),
            )?;
            let own = PortfolioSettings {
                risk_aversion: self.risk_aversion,
                constraint: self.holdings.unwrap_or_default(),
            };
            return Ok(study.portfolio(&returns, &own, &mut control(interrupt))?);
        }
        let data = file.read::<F>()?;
        let test = test.read(file, &data.schema)?;
        let read = |path| {
            file.read_further(
                path,
                self.validation_labels.as_deref(),
                &data.schema,
                "validation file: ",
            )
        };
        let validation = self.validation.as_deref().map(read).transpose()?;
        let control = &mut control(interrupt);
        Ok(match self.job {
            Job::Auc => study.auc(&data, test.as_ref(), control),
            Job::Robust => {
                let adversary = RobustSettings {
                    divergence: self.divergence.unwrap_or_default(),
                    rho: self.rho,
                };
                study.robust(&data, &adversary, test.as_ref(), control)
            }
            Job::Tune => {
                let range = PenaltyRange { min: self.min_penalty, max: self.max_penalty };
                study.tune((&data, validation.as_ref()), range, test.as_ref(), control)
            }
            Job::Clean => {
                let validation = validation.ok_or("--job clean needs --validation")?;
                study.clean((&data, &validation), test.as_ref(), control)
            }
            Job::Fit | Job::Portfolio => {
                let targets = data.targets.as_ref().ok_or(TaskError::NoTargets)?;
                let (weights, schema) = (data.weights.as_deref(), &data.schema);
                study.fit(
                    Training { features: data.features, targets, weights, schema },
                    test,
                    control,
                )
            }
        }?)
    }
}

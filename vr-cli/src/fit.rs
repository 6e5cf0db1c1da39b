//! `vr fit`.

use std::path::Path;

use clap::Args;
use vr_models::Float;
use vr_tasks::{Constraint, Fitted, Geometry, MethodKind, Settings};

use crate::Outcome;
use crate::data_flags::{TestFlags, TrainingFlags, take_rows, test_details};
use crate::flags::{LossFlags, MethodFlags, ModelFlags, Precision, RunFlags};
use crate::interrupt::Interrupt;
use crate::job::OutputFlags;

const EXAMPLES: &str = "Examples:
  vr fit houses.csv --target price --output model.json
  vr fit train.svm --l1 1e-4 --test test.svm
  vr fit images.gz --labels labels.gz --hidden 128,64 --method storm --precision f32";

/// Train a linear, softmax or network model
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(mut_arg("method", |flag| flag.help(method_names())))]
#[command(mut_arg("tol", |flag| flag.help(TOLERANCE)), mut_arg("passes", |flag| flag.help(PASSES)))]
pub struct Fit {
    #[command(flatten)]
    data: TrainingFlags,
    #[command(flatten)]
    test: TestFlags,
    #[command(flatten)]
    objective: ObjectiveFlags,
    #[command(flatten)]
    method: MethodFlags,
    /// The distance of the steps: euclidean, entropy or p-norm:P [default: euclidean]
    #[arg(long, help_heading = "Method")]
    geometry: Option<Geometry>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    output: OutputFlags,
}

const TOLERANCE: &str = "Stop at this relative duality gap or gradient norm; 0 runs the whole \
    budget [default: 1e-6, in f32 1e-4, for a network 0]";
const PASSES: &str =
    "The budget, in passes over the rows [default: 10 for a network, else at least 1000]";

/// What a fit minimises.
#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ObjectiveFlags {
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    loss: LossFlags,
    /// The widths of a ReLU network's hidden layers, such as 128,64
    #[arg(long, value_name = "WIDTHS", value_delimiter = ',')]
    hidden: Vec<usize>,
    /// Adds (L2/2)‖w‖² [default: 1/rows if no penalty is given]
    #[arg(long)]
    l2: Option<f64>,
    /// Adds L1·‖w‖₁
    #[arg(long)]
    l1: Option<f64>,
    /// Adds STRENGTH · Σ w²/(1 + w²)
    #[arg(long, value_name = "STRENGTH")]
    nonconvex: Option<f64>,
    /// Choose the penalty by K-fold cross-validation: a ridge, or the mix of --l1 and --l2
    #[arg(long, value_name = "K")]
    cv: Option<usize>,
    /// Keep the weights in a set: nonnegative, simplex, ball:R, l1-ball:R or box:LO,HI
    #[arg(long, value_name = "SET")]
    constraint: Option<Constraint>,
}

impl ObjectiveFlags {
    pub fn settings(&self) -> Settings {
        let Self { l2, l1, nonconvex, cv, constraint, .. } = *self;
        let hidden = self.hidden.clone();
        let mut settings =
            Settings { hidden, l2, l1, nonconvex, cv, constraint, ..Settings::default() };
        self.model.apply(&mut settings);
        self.loss.apply(&mut settings);
        settings
    }
}

fn method_names() -> String {
    MethodKind::all().map(MethodKind::name).collect::<Vec<_>>().join(", ")
}

impl Fit {
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
        match self.run.precision {
            Precision::F32 => self.run_in::<f32>(interrupt),
            Precision::F64 => self.run_in::<f64>(interrupt),
        }
    }

    fn run_in<F: Float>(&self, interrupt: &Interrupt) -> Outcome {
        let mut settings = Settings { geometry: self.geometry, ..self.objective.settings() };
        self.method.apply(&mut settings);
        self.run.apply(&mut settings);
        settings.check()?;
        let inputs = self.data.paths().chain(self.test.paths());
        let mut job = self.output.begin(settings.method.name(), inputs, interrupt)?;

        let mut data = job.load(|| self.data.read::<F>())?;
        let test = self.test.read(&self.data, &data.schema)?;
        let training = take_rows(&mut data)?;
        let Fitted { model, report } =
            job.solve(|control| vr_tasks::fit(training, &settings, control))?;
        let save = model.as_ref().map(|model| |path: &Path| model.save(path));
        job.finish(&report, save, || test_details(model.as_ref(), test))
    }
}

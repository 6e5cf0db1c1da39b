//! The groups of flags that become a job's settings. Each means the same in every command.

use clap::{Args, ValueEnum};
use vr_core::BatchSize;
use vr_datasets::Scaling;
use vr_tasks::{LossKind, MethodKind, Settings};

/// For every model of features.
#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// Scale the features first; saved in the model. Solving rarely needs it
    #[arg(long, default_value = "none")]
    scale: Scale,
    /// Fit no intercept
    #[arg(long)]
    no_intercept: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct LossFlags {
    /// logistic, softmax, squared, huber, squared-hinge or cauchy [default: from the targets]
    #[arg(long)]
    loss: Option<LossKind>,
    /// The scale of huber and cauchy [default: a robust deviation of the residuals]
    #[arg(long, value_name = "S")]
    loss_scale: Option<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "Method")]
pub struct MethodFlags {
    /// The estimator: auto, sgd, spider, sarah, page, storm, new1 or new2
    #[arg(long, default_value = "auto")]
    method: MethodKind,
    /// α. With it the method runs exactly as printed [default: probed, on standardised columns]
    #[arg(long)]
    step: Option<f64>,
    /// η, from 0 (SARAH) to 1 (SGD)
    #[arg(long)]
    momentum: Option<f64>,
    /// S, the rows in a step
    #[arg(long, value_name = "S")]
    batch: Option<usize>,
    /// D, the rows in a checkpoint, or `all` for the exact gradient
    #[arg(long, value_name = "D", value_parser = batch_size)]
    checkpoint_batch: Option<BatchSize>,
    /// Q, the steps from one checkpoint to the next
    #[arg(long, value_name = "Q")]
    epoch_length: Option<u64>,
    /// PAGE's chance of a checkpoint at each step [default: S/(D + S)]
    #[arg(long, value_name = "P")]
    probability: Option<f64>,
    /// k in STORM's step k/(ω + t)^⅓, in place of --step
    #[arg(long, value_name = "K")]
    storm_k: Option<f64>,
    /// ω in STORM's step [default: 1000]
    #[arg(long, value_name = "OMEGA")]
    storm_omega: Option<f64>,
    /// c in STORM's momentum c·step², in place of --momentum
    #[arg(long, value_name = "C")]
    storm_c: Option<f64>,
    /// Restart STORM's schedule after each pass
    #[arg(long)]
    storm_reset: bool,
    /// Return a uniformly random iterate, as the theorems do, in place of the last
    #[arg(long)]
    random_iterate: bool,
}

/// A command states its own defaults by replacing the help of `tol` and `passes`.
#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct RunFlags {
    /// Stop at this relative duality gap or gradient norm; 0 runs the whole budget
    /// [default: 1e-6, in f32 1e-4]
    #[arg(long)]
    tol: Option<f64>,
    /// The budget, in passes over the rows [default: generous]
    #[arg(long)]
    passes: Option<f64>,
    /// Seeds every random choice
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The float type of the data and the steps
    #[arg(long, default_value = "f64")]
    pub precision: Precision,
}

/// How a convex nested job is solved.
#[derive(Args)]
pub struct ConvexFlags {
    /// auto; alg3 or sgda for a minimax problem; alg4 or scgd for a compositional one
    #[arg(long, default_value = "auto", help_heading = "Method")]
    solver: vr_tasks::SolverKind,
    #[command(flatten)]
    method: MethodFlags,
    #[command(flatten)]
    pub run: RunFlags,
}

impl ConvexFlags {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings { solver: self.solver, ..Settings::default() };
        self.method.apply(&mut settings);
        self.run.apply(&mut settings);
        settings
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Precision {
    F32,
    F64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scale {
    None,
    Standard,
    Minmax,
    Rows,
}

fn batch_size(text: &str) -> Result<BatchSize, &'static str> {
    match text {
        "all" => Ok(BatchSize::Exact),
        _ => text.parse().map(BatchSize::Sampled).map_err(|_| "give a whole number, or `all`"),
    }
}

impl ModelFlags {
    pub fn apply(&self, settings: &mut Settings) {
        settings.no_intercept = self.no_intercept;
        settings.scale = match self.scale {
            Scale::None => Scaling::None,
            Scale::Standard => Scaling::Standard,
            Scale::Minmax => Scaling::MinMax,
            Scale::Rows => Scaling::Rows,
        };
    }
}

impl LossFlags {
    pub fn apply(&self, settings: &mut Settings) {
        (settings.loss, settings.loss_scale) = (self.loss, self.loss_scale);
    }
}

impl MethodFlags {
    pub fn apply(&self, settings: &mut Settings) {
        settings.method = self.method;
        settings.step = self.step;
        settings.momentum = self.momentum;
        settings.batch = self.batch;
        settings.checkpoint_batch = self.checkpoint_batch;
        settings.epoch_length = self.epoch_length;
        settings.probability = self.probability;
        settings.storm_k = self.storm_k;
        settings.storm_omega = self.storm_omega;
        settings.storm_c = self.storm_c;
        settings.storm_reset = self.storm_reset;
        settings.random_iterate = self.random_iterate;
    }
}

impl RunFlags {
    pub fn apply(&self, settings: &mut Settings) {
        (settings.tolerance, settings.passes, settings.seed) = (self.tol, self.passes, self.seed);
    }
}

//! The flags that become a fit's settings.

use clap::{Args, ValueEnum};
use vr_core::BatchSize;
use vr_datasets::Scaling;
use vr_tasks::{Constraint, Geometry, LossKind, MethodKind, Settings};

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct FitFlags {
    /// Scale the features first; saved in the model. Solving rarely needs it
    #[arg(long, default_value = "none")]
    scale: Scale,
    /// logistic, softmax, squared, huber, squared-hinge or cauchy [default: from the targets]
    #[arg(long)]
    loss: Option<LossKind>,
    /// The scale of huber and cauchy [default: a robust deviation of the residuals]
    #[arg(long, value_name = "S")]
    loss_scale: Option<f64>,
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
    /// Fit no intercept
    #[arg(long)]
    no_intercept: bool,
    /// Keep the weights in a set: nonnegative, simplex, ball:R, l1-ball:R or box:LO,HI
    #[arg(long, value_name = "SET")]
    constraint: Option<Constraint>,

    #[arg(long, default_value = "auto", help_heading = "Method", help = method_names())]
    method: MethodKind,
    /// The distance of the steps: euclidean, entropy or p-norm:P [default: euclidean]
    #[arg(long, help_heading = "Method")]
    geometry: Option<Geometry>,
    /// α. With it the method runs exactly as printed [default: probed, on standardised columns]
    #[arg(long, help_heading = "Method")]
    step: Option<f64>,
    /// η, from 0 (SARAH) to 1 (SGD)
    #[arg(long, help_heading = "Method")]
    momentum: Option<f64>,
    /// S, the rows in a step
    #[arg(long, value_name = "S", help_heading = "Method")]
    batch: Option<usize>,
    /// D, the rows in a checkpoint, or `all` for the exact gradient
    #[arg(long, value_name = "D", value_parser = batch_size, help_heading = "Method")]
    checkpoint_batch: Option<BatchSize>,
    /// Q, the steps from one checkpoint to the next
    #[arg(long, value_name = "Q", help_heading = "Method")]
    epoch_length: Option<u64>,
    /// PAGE's chance of a checkpoint at each step [default: S/(D + S)]
    #[arg(long, value_name = "P", help_heading = "Method")]
    probability: Option<f64>,
    /// k in STORM's step k/(ω + t)^⅓, in place of --step
    #[arg(long, value_name = "K", help_heading = "Method")]
    storm_k: Option<f64>,
    /// ω in STORM's step [default: 1000]
    #[arg(long, value_name = "OMEGA", help_heading = "Method")]
    storm_omega: Option<f64>,
    /// c in STORM's momentum c·step², in place of --momentum
    #[arg(long, value_name = "C", help_heading = "Method")]
    storm_c: Option<f64>,
    /// Restart STORM's schedule after each pass
    #[arg(long, help_heading = "Method")]
    storm_reset: bool,
    /// Return a uniformly random iterate, as the theorems do, in place of the last
    #[arg(long, help_heading = "Method")]
    random_iterate: bool,

    /// Stop at this relative duality gap or gradient norm; 0 runs the whole budget
    /// [default: 1e-6, in f32 1e-4, for a network 0]
    #[arg(long, help_heading = "Run")]
    tol: Option<f64>,
    /// The budget, in passes over the rows [default: 10 for a network, else at least 1000]
    #[arg(long, help_heading = "Run")]
    passes: Option<f64>,
    /// Seeds every random choice
    #[arg(long, default_value_t = 0, help_heading = "Run")]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scale {
    None,
    Standard,
    Minmax,
    Rows,
}

fn method_names() -> String {
    MethodKind::all().map(MethodKind::name).collect::<Vec<_>>().join(", ")
}

fn batch_size(text: &str) -> Result<BatchSize, &'static str> {
    match text {
        "all" => Ok(BatchSize::Exact),
        _ => text.parse().map(BatchSize::Sampled).map_err(|_| "give a whole number, or `all`"),
    }
}

impl FitFlags {
    pub fn settings(&self) -> Settings {
        Settings {
            scale: match self.scale {
                Scale::None => Scaling::None,
                Scale::Standard => Scaling::Standard,
                Scale::Minmax => Scaling::MinMax,
                Scale::Rows => Scaling::Rows,
            },
            loss: self.loss,
            loss_scale: self.loss_scale,
            hidden: self.hidden.clone(),
            l2: self.l2,
            l1: self.l1,
            nonconvex: self.nonconvex,
            cv: self.cv,
            no_intercept: self.no_intercept,
            constraint: self.constraint,
            geometry: self.geometry,
            method: self.method,
            step: self.step,
            momentum: self.momentum,
            batch: self.batch,
            checkpoint_batch: self.checkpoint_batch,
            epoch_length: self.epoch_length,
            probability: self.probability,
            storm_k: self.storm_k,
            storm_omega: self.storm_omega,
            storm_c: self.storm_c,
            storm_reset: self.storm_reset,
            random_iterate: self.random_iterate,
            tolerance: self.tol,
            passes: self.passes,
            seed: self.seed,
        }
    }
}

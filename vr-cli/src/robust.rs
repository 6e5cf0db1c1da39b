//! `vr robust`.

use std::path::Path;

use clap::Args;
use serde_json::{Value, json};
use vr_models::Float;
use vr_tasks::{Divergence, Hardened, RobustSettings, Settings, WorstCase};

use crate::Outcome;
use crate::data_flags::{TestFlags, TrainingFlags, take_rows, test_details};
use crate::flags::{ConvexFlags, LossFlags, ModelFlags, Precision};
use crate::interrupt::Interrupt;
use crate::job::OutputFlags;
use crate::report::Detail;

const EXAMPLES: &str = "Examples:
  vr robust loans.csv --target default --output model.json
  vr robust train.svm --divergence kl --rho 0.1 --test test.svm";

/// Train a linear model against the worst reweighting of its rows
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
#[command(mut_arg("loss", |flag| flag.help(LOSSES)), mut_arg("loss_scale", |flag| flag.help(SCALE)))]
pub struct Robust {
    #[command(flatten)]
    data: TrainingFlags,
    #[command(flatten)]
    test: TestFlags,
    /// What the adversary pays for moving weight between rows: chi2 or kl
    #[arg(long, default_value = "chi2", help_heading = "Model")]
    divergence: Divergence,
    /// The price of that divergence; the smaller, the more the worst rows count [default: 1, or
    /// for a regression the mean loss of a constant]
    #[arg(long, value_name = "R", help_heading = "Model")]
    rho: Option<f64>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    loss: LossFlags,
    /// Adds (L2/2)‖w‖² [default: 1/rows]
    #[arg(long, help_heading = "Model")]
    l2: Option<f64>,
    #[command(flatten)]
    solving: ConvexFlags,
    #[command(flatten)]
    output: OutputFlags,
    /// How many of the heaviest rows to list
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = "Output")]
    top: usize,
}

const LOSSES: &str =
    "logistic, softmax, squared, huber or squared-hinge [default: from the targets]";
const SCALE: &str = "The scale of huber [default: a robust deviation of the residuals]";

impl Robust {
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
        match self.solving.run.precision {
            Precision::F32 => self.run_in::<f32>(interrupt),
            Precision::F64 => self.run_in::<f64>(interrupt),
        }
    }

    fn run_in<F: Float>(&self, interrupt: &Interrupt) -> Outcome {
        let mut settings = Settings { l2: self.l2, ..self.solving.settings() };
        self.model.apply(&mut settings);
        self.loss.apply(&mut settings);
        let adversary = RobustSettings { divergence: self.divergence, rho: self.rho };
        adversary.check(&settings)?;
        let inputs = self.data.paths().chain(self.test.paths());
        let mut job = self.output.begin(settings.solver.name(), inputs, interrupt)?;

        let mut data = job.load(|| self.data.read::<F>())?;
        let test = self.test.read(&self.data, &data.schema)?;
        let training = take_rows(&mut data)?;
        let Hardened { model, worst_case, report } =
            job.solve(|control| vr_tasks::robust(training, &adversary, &settings, control))?;
        let save = model.as_ref().map(|model| |path: &Path| model.save(path));
        job.finish(&report, save, || {
            let own = worst_case.iter().flat_map(|worst| self.details(worst));
            Ok(own.chain(test_details(model.as_ref(), test)?).collect())
        })
    }

    /// Rows count from 1, without any header.
    fn details(&self, worst: &WorstCase) -> Vec<Detail> {
        let WorstCase { loss, mean_loss, weights, losses } = worst;
        let mut details = vec![
            Detail::new("mean_loss", mean_loss, format!("{mean_loss:.6e}")),
            Detail::new(
                "worst_case",
                loss,
                format!("{loss:.6e}, the loss under the worst weights"),
            ),
        ];
        let rows = worst.heaviest(self.top);
        let object =
            |&at: &usize| json!({ "row": at + 1, "weight": weights[at], "loss": losses[at] });
        let width = weights.len().to_string().len();
        let line = |&at: &usize| {
            format!("row {:<width$}  weight {:.3e}  loss {:.4e}", at + 1, weights[at], losses[at])
        };
        if !rows.is_empty() {
            let lines: Vec<String> = rows.iter().map(line).collect();
            let objects: Value = rows.iter().map(object).collect();
            details.push(Detail::new("heaviest", objects, lines.join("\n")));
        }
        details
    }
}

//! `vr auc`.

use std::path::Path;

use clap::Args;
use vr_models::Float;
use vr_tasks::{Ranker, Settings};

use crate::Outcome;
use crate::data_flags::{TestFlags, TrainingFlags, take_rows, test_details};
use crate::flags::{ConvexFlags, ModelFlags, Precision};
use crate::interrupt::Interrupt;
use crate::job::OutputFlags;
use crate::report::Detail;

const EXAMPLES: &str = "Examples:
  vr auc claims.csv --target fraud --output model.json
  vr predict model.json new.csv --scores";

/// Train a linear score that ranks one class above the other
#[derive(Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Auc {
    #[command(flatten)]
    data: TrainingFlags,
    #[command(flatten)]
    test: TestFlags,
    #[command(flatten)]
    model: ModelFlags,
    /// Adds (L2/2)‖w‖² [default: 1/rows]
    #[arg(long, help_heading = "Model")]
    l2: Option<f64>,
    #[command(flatten)]
    solving: ConvexFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Auc {
    pub fn run(&self, interrupt: &Interrupt) -> Outcome {
        match self.solving.run.precision {
            Precision::F32 => self.run_in::<f32>(interrupt),
            Precision::F64 => self.run_in::<f64>(interrupt),
        }
    }

    fn run_in<F: Float>(&self, interrupt: &Interrupt) -> Outcome {
        let mut settings = Settings { l2: self.l2, ..self.solving.settings() };
        self.model.apply(&mut settings);
        settings.check_auc()?;
        let inputs = self.data.paths().chain(self.test.paths());
        let mut job = self.output.begin(settings.solver.name(), inputs, interrupt)?;

        let mut data = job.load(|| self.data.read::<F>())?;
        let test = self.test.read(&self.data, &data.schema)?;
        let training = take_rows(&mut data)?;
        let Ranker { model, auc, report } =
            job.solve(|control| vr_tasks::auc(training, &settings, control))?;
        let save = model.as_ref().map(|model| |path: &Path| model.save(path));
        job.finish(&report, save, || {
            let own = auc.map(|auc| Detail::new("auc", auc, format!("{auc:.6}")));
            Ok(own.into_iter().chain(test_details(model.as_ref(), test)?).collect())
        })
    }
}

//! The methods of a fit, side by side.

use vr_core::{Depth, Problem, Record, Status, Trail, generator};
use vr_datasets::generate::Generator;
use vr_datasets::{Dataset, Scaling};
use vr_models::{Architecture, Float, Objective, Penalty};

use super::study::{Job, described, settled, test_error, test_name};
use super::{Comparison, Optimum, Point, Race, Study};
use crate::fit::step::{ModelStep, model_step};
use crate::job::Prepared;
use crate::{
    Control, Fitted, LossKind, MethodKind, Metrics, Model, Report, Settings, TaskError, Training,
    fit,
};

const USUAL: &str = "sgd spider sarah page storm new2 new1";

impl Study {
    /// Compares methods on the objective of [`fit`](fn@crate::fit); by default the seven recursive ones.
    /// A `test` set with targets adds the error rate, or the RMSE.
    pub fn fit<F: Float>(
        &self,
        data: Training<F>,
        test: Option<Dataset>,
        control: &mut Control,
    ) -> Result<Comparison, TaskError> {
        self.check()?;
        let (targets, weights, schema) = (data.targets, data.weights, data.schema);
        let prepared = Prepared::new(data, &self.settings, control)?;
        let data = Training { features: prepared.rows.matrix.view(), targets, weights, schema };
        let scale = |mut test: Dataset| {
            test.features = prepared.scaler.apply(test.features)?;
            Ok::<_, TaskError>(test)
        };
        let test = test.filter(|test| test.targets.is_some()).map(scale).transpose()?;

        // A network has no optimum to find.
        let (loss, scale) = (Some(prepared.loss), Scaling::None);
        let reference =
            Settings { loss, scale, ..self.reference::<F>(self.settings.hidden.is_empty()) };
        let Fitted { model, report } = fit(data.clone(), &reference, &mut control.silent())?;
        control.unless_cancelled()?;
        let model =
            model.ok_or(TaskError::Contradiction("the default method diverges on this data"))?;
        let settings = Settings { loss, scale, ..settled(&self.settings, &model) };
        let (rows, columns) = (data.features.rows(), data.features.columns());
        let architecture =
            Architecture::new(columns, &settings.hidden, prepared.outputs, !settings.no_intercept)?;
        let mut job = FitJob {
            data,
            prepared: &prepared,
            settings,
            architecture,
            model,
            test,
            mapping_step: 1.0,
        };
        let solution = job.architecture.pack(&job.model.layers)?;
        job.mapping_step = job.problem()?.probe_step(&solution, 256, generator(0, 1)).0;
        let optimum = job.optimum(&report)?;

        let entrants = self.entrants(&job, &job.settings, USUAL)?;
        let race = Race {
            notes: vec![described(
                "a fit",
                (rows, columns),
                &Settings { scale: self.settings.scale, ..job.settings.clone() },
            )],
            optimum,
            test_name: test_name(&job.model).into(),
            // The job measures the points itself, so that every method is judged alike.
            depth: Depth::Batch,
            ..Race::new(format!("Methods compared on {}", self.name), entrants)
        };
        race.run(&self.protocol(rows), control)
    }

    /// [`fit`](Self::fit) on a generated regression: 20,000 rows of 50 columns, a tenth of them
    /// outliers, and 2,000 clean test rows. The loss is Cauchy's, and the budget is 10
    /// passes, unless the settings say otherwise.
    pub fn builtin<F: Float>(&self, control: &mut Control) -> Result<Comparison, TaskError> {
        const ROWS: u32 = 20_000;
        let problem = Generator {
            rows: 23_000,
            columns: 50,
            noise: 0.5,
            outliers: 0.1,
            ..Generator::default()
        };
        let (whole, wide) = (problem.regression::<F>()?.data, problem.regression::<f64>()?);
        let clean = (ROWS..).filter(|row| wide.outliers.binary_search(row).is_err()).take(2000);
        let (train, test) =
            (whole.select(&Vec::from_iter(0..ROWS)), wide.data.select(&Vec::from_iter(clean)));

        let mut study =
            Self { name: "a generated regression with outliers".into(), ..self.clone() };
        study.settings.passes.get_or_insert(10.0);
        if study.settings.loss.is_none() {
            study.settings.loss = Some(LossKind::Cauchy);
            study.settings.loss_scale.get_or_insert(1.0);
        }
        study.fit((&train).try_into()?, Some(test), control)
    }
}

struct FitJob<'a, F: Float> {
    /// Scaled already, as is the test set.
    data: Training<'a, F>,
    test: Option<Dataset>,
    prepared: &'a Prepared<'a, F>,
    settings: Settings,
    architecture: Architecture<F>,
    /// The reference fit's.
    model: Model,
    /// The step of the gradient mapping, which is the same for every method.
    mapping_step: f64,
}

impl<F: Float> FitJob<'_, F> {
    fn problem(&self) -> Result<Problem<Objective<'_, F>, ModelStep<F>, F>, TaskError> {
        let [l2, nonconvex] =
            [self.settings.l2, self.settings.nonconvex].map(Option::unwrap_or_default);
        let (samples, penalty) = (self.prepared.rows.samples()?, Penalty { l2, nonconvex });
        let objective =
            Objective::new(samples, self.architecture.clone(), self.model.loss, penalty)?;
        Ok(Problem::with_step(objective, model_step(&self.settings, &self.architecture, None)?))
    }

    /// The reference fit's objective, if it converged.
    fn optimum(&self, reference: &Report) -> Result<Option<Optimum>, TaskError> {
        let x = self.architecture.pack(&self.model.layers)?;
        let (found, _) =
            self.problem()?.assess(&x, self.mapping_step, Depth::Objective, &Trail::new(&x));
        let value = found.objective.filter(|_| reference.status == Status::Converged);
        Ok(value.map(|value| Optimum::of::<F>(value, reference.gap)))
    }

    fn test_error(&self, x: &[F]) -> Option<f64> {
        let test = self.test.as_ref()?;
        test_error(
            &Model { layers: self.architecture.unpack(x), ..self.model.clone() },
            test,
            Metrics::error,
        )
    }
}

impl<F: Float> Job for FitJob<'_, F> {
    fn solve(&self, settings: &Settings, control: &mut Control) -> Result<Report, TaskError> {
        Ok(fit(self.data.clone(), settings, control)?.report)
    }

    fn first_step(&self, settings: &Settings, start: &Record) -> Result<f64, TaskError> {
        let batch = match settings.method {
            MethodKind::Recursive(preset) => settings
                .recursive_method(preset)
                .parameters(Some(self.data.features.rows()))?
                .batch(),
            _ => 1,
        };
        Ok(self.problem()?.probe_step(&narrow(start), batch, generator(0, 1)).0)
    }

    fn points(
        &self,
        (_, report): (&Settings, &Report),
        control: &Control,
        is_final: bool,
    ) -> Result<Vec<Point>, TaskError> {
        let (mut problem, depth) =
            (self.problem()?, if is_final { Depth::Gradient } else { Depth::Objective });
        // What a method does before its first step, such as a probe or a factorisation, is on its clock.
        let setup = report.solve_seconds - control.trace.last().map_or(0.0, |end| end.seconds);
        let measure = |record: &Record| {
            let x = narrow(record);
            let (found, _) = problem.assess(&x, self.mapping_step, depth, &Trail::new(&x));
            let test = is_final.then(|| self.test_error(&x)).flatten();
            Point {
                objective: found.objective,
                seconds: record.seconds + setup,
                gradient_norm: found.gradient_norm,
                gap: None,
                test,
                ..record.into()
            }
        };
        Ok(control.trace.iter().map(measure).collect())
    }
}

fn narrow<F: Float>(record: &Record) -> Vec<F> {
    record.point.iter().map(|&x| F::of(x)).collect()
}

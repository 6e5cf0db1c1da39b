//! The solvers of a bilevel, minimax or compositional job, side by side.

use vr_core::{Budget, Limits, Record, Status};
use vr_datasets::{Dataset, Returns, Scaler};
use vr_matrix::Matrix;
use vr_models::Float;

use super::report::table::digits;
use super::study::{Job, described, settled, test_error, test_name};
use super::{Comparison, Optimum, Point, Protocol, Race, Study};
use crate::bilevel::holdout;
use crate::job::Prepared;
use crate::{
    Control, Divergence, Metrics, Model, PenaltyRange, PortfolioSettings, Report, RobustSettings,
    Settings, TaskError,
};

const MINIMAX: &str = "sgda alg3 alg3:page alg3:storm auto";
const COMPOSITIONAL: &str = "scgd alg4 alg4:page alg4:storm auto";
const BILEVEL: &str = "soba soba:storm saba alg2:storm";
/// A test error costs a run up to its mark, so there are fewer marks.
const MARKS_WITH_TEST: usize = 12;

type Answer = Result<(Report, Option<Model>), TaskError>;

struct Nested<'a> {
    /// What is solved, as a noun.
    kind: String,
    /// The data's rows and columns.
    shape: (usize, usize),
    usual: &'static str,
    first_step: f64,
    test: Option<&'a Dataset>,
    /// Whether the test error is 1 − AUC.
    ranks: bool,
    solve: &'a (dyn Fn(&Settings, &mut Control) -> Answer + Sync),
}

impl Study {
    /// Compares solvers of [`auc`](fn@crate::auc). A `test` set adds 1 − AUC.
    pub fn auc<F: Float>(
        &self,
        data: &Dataset<F>,
        test: Option<&Dataset>,
        control: &mut Control,
    ) -> Result<Comparison, TaskError> {
        let solve = |settings: &Settings, control: &mut Control| {
            crate::auc(data.try_into()?, settings, control).map(|found| (found.report, found.model))
        };
        let job = self.on_rows("AUC maximisation", MINIMAX, (data, test), &solve)?;
        self.race::<F>(Nested { ranks: true, ..job }, control)
    }

    /// Compares solvers of [`robust`](fn@crate::robust): minimax for χ², and compositional for KL.
    pub fn robust<F: Float>(
        &self,
        data: &Dataset<F>,
        adversary: &RobustSettings,
        test: Option<&Dataset>,
        control: &mut Control,
    ) -> Result<Comparison, TaskError> {
        let solve = |settings: &Settings, control: &mut Control| {
            crate::robust(data.try_into()?, adversary, settings, control)
                .map(|found| (found.report, found.model))
        };
        let usual = if adversary.divergence == Divergence::Kl { COMPOSITIONAL } else { MINIMAX };
        let kind = format!("robust training against {}", adversary.divergence);
        self.race::<F>(self.on_rows(&kind, usual, (data, test), &solve)?, control)
    }

    /// Compares solvers of [`portfolio`](fn@crate::portfolio).
    pub fn portfolio<F: Float>(
        &self,
        returns: &Returns<F>,
        own: &PortfolioSettings,
        control: &mut Control,
    ) -> Result<Comparison, TaskError> {
        let solve = |settings: &Settings, control: &mut Control| {
            crate::portfolio(returns, own, settings, control).map(|found| (found.report, None))
        };
        let table = Matrix::from(returns.percent.view());
        let aversion =
            own.risk_aversion.map(|value| format!(" at risk aversion {value}")).unwrap_or_default();
        let job = Nested {
            kind: format!("a portfolio with the constraint {}{aversion}", own.constraint),
            shape: (table.rows(), table.columns()),
            usual: COMPOSITIONAL,
            first_step: safe_step(&table),
            test: None,
            ranks: false,
            solve: &solve,
        };
        self.race::<F>(job, control)
    }

    /// Compares solvers of [`tune`](fn@crate::tune). Without `validation`, every run holds out the
    /// same quarter of `data`.
    pub fn tune<F: Float>(
        &self,
        (data, validation): (&Dataset<F>, Option<&Dataset<F>>),
        range: PenaltyRange,
        test: Option<&Dataset>,
        control: &mut Control,
    ) -> Result<Comparison, TaskError> {
        let Some(validation) = validation else {
            let prepared =
                Prepared::new(data.try_into()?, &self.settings, &mut Control::default())?;
            let split = holdout(&prepared, self.settings.seed)?;
            let [data, validation] = [split.train, split.test].map(|rows| data.select(&rows));
            return self.tune((&data, Some(&validation)), range, test, control);
        };
        let solve = |settings: &Settings, control: &mut Control| {
            let found = crate::tune(
                data.try_into()?,
                Some(validation.try_into()?),
                range,
                settings,
                control,
            )?;
            Ok((found.report, found.model))
        };
        let job = self.on_rows(
            "the tuning of a penalty for each feature",
            BILEVEL,
            (data, test),
            &solve,
        )?;
        // A step in a logarithm, whose gradient is a small part of the loss.
        self.race::<F>(Nested { first_step: 64.0, ..job }, control)
    }

    /// Compares solvers of [`clean`](fn@crate::clean).
    pub fn clean<F: Float>(
        &self,
        (data, validation): (&Dataset<F>, &Dataset<F>),
        test: Option<&Dataset>,
        control: &mut Control,
    ) -> Result<Comparison, TaskError> {
        let solve = |settings: &Settings, control: &mut Control| {
            let found = crate::clean(data.try_into()?, validation.try_into()?, settings, control)?;
            Ok((found.report, found.model))
        };
        let job = self.on_rows("label cleaning", BILEVEL, (data, test), &solve)?;
        // The gradient in one row's weight shrinks like 1/n.
        self.race::<F>(Nested { first_step: 0.1 * job.shape.0 as f64, ..job }, control)
    }

    fn on_rows<'a, F: Float>(
        &self,
        kind: &str,
        usual: &'static str,
        (data, test): (&Dataset<F>, Option<&'a Dataset>),
        solve: &'a (dyn Fn(&Settings, &mut Control) -> Answer + Sync),
    ) -> Result<Nested<'a>, TaskError> {
        let scaled = Scaler::fit(self.settings.scale, &data.features, &data.schema)
            .apply(data.features.view())?;
        let (shape, first_step) = ((scaled.rows(), scaled.columns()), safe_step(&scaled));
        let test = test.filter(|test| test.targets.is_some());
        Ok(Nested { kind: kind.into(), shape, usual, first_step, test, ranks: false, solve })
    }

    fn race<F: Float>(&self, job: Nested, control: &mut Control) -> Result<Comparison, TaskError> {
        self.check()?;
        // A bilevel job has no optimum that could be certified, so its reference takes no step.
        let reference = self.reference::<F>(job.usual != BILEVEL);
        let (report, model) = (job.solve)(&reference, &mut control.silent())?;
        control.unless_cancelled()?;
        let settings = model
            .as_ref()
            .map_or_else(|| self.settings.clone(), |model| settled(&self.settings, model));
        let value =
            report.objective.filter(|_| report.status == Status::Converged && report.gap.is_some());

        let mut protocol = self.protocol(job.shape.0);
        if job.test.is_some() {
            protocol = Protocol { marks: MARKS_WITH_TEST, ..protocol };
        }
        let rho = model.as_ref().and_then(|model| model.training["rho"].as_f64());
        let price = rho.map(|rho| format!(" at ρ = {}", digits(rho, 3))).unwrap_or_default();
        let race = Race {
            notes: vec![described(&format!("{}{price}", job.kind), job.shape, &settings)],
            optimum: value.map(|value| Optimum::of::<F>(value, report.gap)),
            test_name: if job.ranks {
                "test 1 − AUC"
            } else {
                model.as_ref().map_or("test error", test_name)
            }
            .into(),
            ..Race::new(
                format!("Solvers compared on {}", self.name),
                self.entrants(&job, &settings, job.usual)?,
            )
        };
        race.run(&protocol, control)
    }
}

/// The inverse of a row's mean square, which bounds the curvature of a squared loss.
fn safe_step<F: Float>(matrix: &Matrix<F>) -> f64 {
    let squares: f64 = matrix.values().iter().map(|value| value.wide().powi(2)).sum();
    Some(matrix.rows() as f64 / squares).filter(|step| step.is_normal()).unwrap_or(1.0)
}

impl Nested<'_> {
    /// The test error of the model that the job returns after these `steps`. A bilevel solver's
    /// point is no model, so the job is run again up to there.
    fn test_after(
        &self,
        steps: u64,
        settings: &Settings,
        control: &Control,
    ) -> Result<Option<f64>, TaskError> {
        let Some(test) = self.test else { return Ok(None) };
        let mut control =
            Control { limits: Some(Limits::new(Budget::Steps(steps))), ..control.silent() };
        let error = |metrics: &Metrics| {
            if self.ranks { metrics.auc.map(|auc| 1.0 - auc) } else { metrics.error() }
        };
        Ok((self.solve)(settings, &mut control)?
            .1
            .map_or(Some(f64::NAN), |model| test_error(&model, test, error)))
    }
}

impl Job for Nested<'_> {
    fn solve(&self, settings: &Settings, control: &mut Control) -> Result<Report, TaskError> {
        Ok((self.solve)(settings, control)?.0)
    }

    fn first_step(&self, _: &Settings, _: &Record) -> Result<f64, TaskError> {
        Ok(self.first_step)
    }

    /// The clock starts at the first step, because a job's search for its penalty comes before.
    fn points(
        &self,
        (settings, _): (&Settings, &Report),
        control: &Control,
        is_final: bool,
    ) -> Result<Vec<Point>, TaskError> {
        let measure = |record: &Record| {
            let test = if is_final {
                self.test_after(record.work.steps, settings, control)?
            } else {
                None
            };
            // A convex job's certificate is its gap.
            let gradient_norm = record.assessment.gradient_norm.filter(|_| self.usual == BILEVEL);
            Ok(Point { test, gradient_norm, ..record.into() })
        };
        control.trace.iter().map(measure).collect()
    }
}

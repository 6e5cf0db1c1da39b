//! Algorithms 3 and 4 on the AUC, robust and portfolio jobs, against the jobs' default solvers.

use rstest::rstest;
use vr_core::Preset;
use vr_datasets::generate::Generator;
use vr_datasets::{Dataset, Quoted, Returns};
use vr_matrix::Dense;
use vr_models::Float;
use vr_tasks::{
    Control, Divergence, Holdings, MethodKind, PortfolioSettings, Report, RobustSettings, Settings,
    SolverKind, Status, TaskError, auc, portfolio, robust,
};

#[derive(Debug, Clone, Copy)]
enum Job {
    Auc,
    Robust(Divergence, f64),
    Portfolio(Holdings),
}

const CHI2: Job = Job::Robust(Divergence::Chi2, 0.5);
const KL: Job = Job::Robust(Divergence::Kl, 0.5);
const LONG: Job = Job::Portfolio(Holdings::LongOnly);
const FREE: Job = Job::Portfolio(Holdings::Unconstrained);

impl Job {
    /// The algorithm, and its baseline.
    fn solvers(self) -> [SolverKind; 2] {
        match self {
            Self::Auc | Self::Robust(Divergence::Chi2, _) => [SolverKind::Alg3, SolverKind::Sgda],
            _ => [SolverKind::Alg4, SolverKind::Scgd],
        }
    }

    /// A portfolio takes the features for returns.
    fn run<F: Float>(
        self,
        data: &Dataset<F>,
        settings: &Settings,
        control: &mut Control,
    ) -> Result<Report, TaskError> {
        Ok(match self {
            Self::Auc => auc(data.try_into()?, settings, control)?.report,
            Self::Robust(divergence, rho) => {
                let adversary = RobustSettings { divergence, rho: Some(rho) };
                robust(data.try_into()?, &adversary, settings, control)?.report
            }
            Self::Portfolio(constraint) => {
                let names = (0..data.features.columns()).map(|j| j.to_string()).collect();
                let values = data.features.values().iter().map(|r| r.wide() + 0.3).collect();
                let returns = Returns::<F>::new(names, values, Quoted::Returns).unwrap();
                let own = PortfolioSettings { constraint, risk_aversion: None };
                portfolio(&returns, &own, settings, control)?.report
            }
        })
    }

    fn report<F: Float>(self, data: &Dataset<F>, settings: &Settings) -> Report {
        self.run(data, settings, &mut Control::default()).unwrap()
    }

    /// The status, and the share of the possible decrease that is left.
    fn gap<F: Float>(self, data: &Dataset<F>, settings: &Settings) -> (Status, f64) {
        let model = Settings {
            l2: settings.l2,
            no_intercept: settings.no_intercept,
            ..Settings::default()
        };
        let objective = |settings| self.report(data, &settings).objective.unwrap();
        let first = objective(Settings { passes: Some(0.0), ..model.clone() });
        let best = objective(Settings { tolerance: Some(1e-10), ..model });
        let found = self.report(data, settings);
        (found.status, (found.objective.unwrap_or(f64::NAN) - best) / (first - best))
    }

    #[track_caller]
    fn assert_converges<F: Float>(self, data: &Dataset<F>, settings: Settings) {
        let settings = Settings { solver: self.solvers()[0], passes: Some(2000.0), ..settings };
        let (status, gap) = self.gap(data, &Settings { tolerance: Some(1e-6), ..settings });
        assert!(status == Status::Converged && gap.abs() <= 1e-6, "{self:?}: {status}, {gap}");
    }
}

fn generator() -> Generator {
    Generator { rows: 1500, columns: 6, noise: 0.7, ..Generator::default() }
}

fn two_classes() -> Dataset {
    generator().classification(2).unwrap().data
}

fn by(solver: SolverKind, preset: Preset) -> Settings {
    Settings { solver, method: MethodKind::Recursive(preset), ..Settings::default() }
}

#[rstest]
fn the_algorithm_stops_on_the_certificate(#[values(Job::Auc, CHI2, KL, LONG, FREE)] job: Job) {
    job.assert_converges(&two_classes(), Settings::default());
    job.assert_converges(&generator().classification::<f32>(2).unwrap().data, Settings::default());
    for preset in [Preset::Sarah, Preset::Page] {
        job.assert_converges(&two_classes(), by(SolverKind::Auto, preset));
    }
}

#[rstest]
fn samples_alone_come_close(#[values(Job::Auc, CHI2, KL, LONG, FREE)] job: Job) {
    let [algorithm, baseline] = job.solvers();
    for settings in
        [by(baseline, Preset::Sgd), by(algorithm, Preset::Storm), by(algorithm, Preset::New2)]
    {
        let settings = Settings { tolerance: Some(0.0), passes: Some(200.0), ..settings };
        let (status, gap) = job.gap(&two_classes(), &settings);
        assert!(status == Status::Budget && gap < 0.02, "{settings:?}: {status}, {gap}");
    }
}

#[rstest]
fn raw_columns_need_no_scaling(
    #[values(Job::Auc, CHI2, KL)] job: Job,
    #[values(false, true)] no_intercept: bool,
) {
    let mut data = two_classes();
    let units = [(1e4, 0.0), (1e-3, 0.0), (1.0, 300.0), (0.0, 0.0), (50.0, -900.0), (1.0, 0.0)];
    let cells = data.features.values().iter().zip(units.iter().cycle());
    let values: Vec<f64> = cells.map(|(x, (unit, shift))| unit * x + shift).collect();
    data.features = Dense::new(1500, 6, values).unwrap().into();
    job.assert_converges(&data, Settings { no_intercept, ..Settings::default() });
}

#[rstest]
fn weights_sparse_rows_and_no_ridge_are_served(#[values(Job::Auc, CHI2, KL)] job: Job) {
    let weights = Some((0..1500).map(|row| f64::from(row % 4)).collect());
    job.assert_converges(&Dataset { weights, ..two_classes() }, Settings::default());
    let sparse = Generator { columns: 200, nonzeros_per_row: Some(4), ..generator() };
    job.assert_converges(&sparse.classification::<f64>(2).unwrap().data, Settings::default());
    job.assert_converges(&two_classes(), Settings { l2: Some(0.0), ..Settings::default() });
}

#[rstest]
fn robust_training_serves_every_kind_of_target(#[values(CHI2, KL)] job: Job) {
    job.assert_converges(&generator().classification::<f64>(3).unwrap().data, Settings::default());
    job.assert_converges(&generator().regression::<f64>().unwrap().data, Settings::default());
}

#[rstest]
fn a_small_rho_does_not_overflow(
    #[values(Divergence::Chi2, Divergence::Kl)] divergence: Divergence,
    #[values(1e-2, 1e-6, 1e-200)] rho: f64,
) {
    let job = Job::Robust(divergence, rho);
    let data =
        Generator { noise: 0.0, rows: 300, ..generator() }.classification::<f64>(2).unwrap().data;
    for solver in job.solvers() {
        let found =
            job.report(&data, &Settings { solver, passes: Some(300.0), ..Settings::default() });
        assert!(found.has_answer() && found.objective <= Some(2f64.ln() + 1e-15), "{found:?}");
    }
}

#[rstest]
fn a_given_step_is_taken_as_it_is(#[values(Job::Auc, CHI2, KL, FREE)] job: Job) {
    let with_step = |step| Settings { step: Some(step), ..Settings::default() };
    job.assert_converges(&two_classes(), with_step(0.1));
    let found =
        job.report(&two_classes(), &Settings { solver: job.solvers()[0], ..with_step(1e5) });
    assert_eq!(found.status, Status::Diverged);
}

#[rstest]
fn a_resumed_run_ends_as_a_whole_one_does(#[values(Job::Auc, CHI2, KL, LONG)] job: Job) {
    let (folder, data) = (tempfile::tempdir().unwrap(), two_classes());
    let file = Some(folder.path().join("run"));
    for solver in job.solvers() {
        let until = |passes| Settings {
            solver,
            passes: Some(passes),
            tolerance: Some(0.0),
            ..Settings::default()
        };
        let mut saving = Control { checkpoint: file.clone(), ..Control::default() };
        job.run(&data, &until(5.9), &mut saving).unwrap();
        let mut resuming = Control { resume: file.clone(), ..Control::default() };
        let resumed = job.run(&data, &until(11.0), &mut resuming).unwrap();
        assert_eq!(
            Report { solve_seconds: 0.0, ..resumed },
            Report { solve_seconds: 0.0, ..job.report(&data, &until(11.0)) }
        );
    }
}

#[rstest]
#[case(KL, by(SolverKind::Alg3, Preset::Spider), "which has auto, alg4, scgd")]
#[case(Job::Auc, by(SolverKind::Sgda, Preset::Storm), "the method storm")]
#[case(CHI2, Settings { momentum: Some(0.5), ..by(SolverKind::Sgda, Preset::Sgd) }, "momentum")]
fn a_misfit_is_refused(#[case] job: Job, #[case] settings: Settings, #[case] words: &str) {
    let error =
        job.run(&two_classes(), &settings, &mut Control::default()).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

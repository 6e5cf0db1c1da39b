//! The methods for linear models, and cross-validation, as whole jobs.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rstest::rstest;
use vr_datasets::Dataset;
use vr_datasets::generate::Generator;
use vr_tasks::{Constraint, Control, Fitted, Settings, Status, TaskError, Training, fit};

fn data() -> Dataset {
    Generator { rows: 300, columns: 20, ..Generator::default() }.classification(2).unwrap().data
}

fn run(settings: &Settings, mut control: Control) -> Result<Fitted, TaskError> {
    fit(Training::try_from(&data())?, settings, &mut control)
}

fn by(method: &str) -> Settings {
    Settings { method: method.parse().unwrap(), ..Settings::default() }
}

#[rstest]
fn named_methods_agree_with_the_default_within_their_gap(
    #[values("svrg", "saga", "sag", "sdca")] method: &str,
    #[values(None, Some(0.01))] l1: Option<f64>,
) {
    let exact = Settings { l1, tolerance: Some(1e-12), ..by("auto") };
    let optimum = run(&exact, Control::default()).unwrap().report.objective.unwrap();
    let report = run(&Settings { l1, ..by(method) }, Control::default()).unwrap().report;
    assert_eq!((report.status, report.method.as_str()), (Status::Converged, method));
    assert!((-1e-12..=report.gap.unwrap()).contains(&(report.objective.unwrap() - optimum)));
}

#[rstest]
fn a_resumed_fit_gives_the_same_model(
    #[values("auto", "sdca", "saga")] method: &str,
    #[values(None, Some(3))] cv: Option<usize>,
) {
    let (folder, settings) = (tempfile::tempdir().unwrap(), Settings { cv, ..by(method) });
    let file = Some(folder.path().join("run"));
    let saving = Control { checkpoint: file.clone(), ..Control::default() };
    let first = run(&Settings { passes: Some(2.5), ..settings.clone() }, saving).unwrap();
    assert_eq!(first.report.status, Status::NotConverged);
    let resumed = run(&settings, Control { resume: file, ..Control::default() }).unwrap();
    let whole = run(&settings, Control::default()).unwrap();
    assert_eq!(resumed.model.unwrap().layers, whole.model.unwrap().layers);
}

#[rstest]
#[case(None, "l2", "l1")]
#[case(Some(1.0), "l1", "l2")]
fn cross_validation_fits_the_penalty_that_it_records(
    #[case] l1: Option<f64>,
    #[case] chosen: &str,
    #[case] absent: &str,
) {
    let model = run(&Settings { l1, cv: Some(4), ..by("auto") }, Control::default())
        .unwrap()
        .model
        .unwrap();
    let strength = |name: &str| model.training[name].as_f64();
    assert!(strength(chosen) > Some(0.0) && strength(absent) == Some(0.0));
    let direct = Settings { l1: strength("l1"), l2: strength("l2"), ..by("auto") };
    assert_eq!(run(&direct, Control::default()).unwrap().model.unwrap().layers, model.layers);
}

#[test]
fn cross_validation_can_be_interrupted() {
    let control = Control { cancel: Arc::new(AtomicBool::new(true)), ..Control::default() };
    let fitted = run(&Settings { cv: Some(3), ..by("auto") }, control).unwrap();
    assert_eq!((fitted.report.status, fitted.model), (Status::Interrupted, None));
}

#[rstest]
#[case(Settings { step: Some(0.1), ..by("sdca") })]
#[case(Settings { epoch_length: Some(9), ..by("saga") })]
#[case(Settings { hidden: vec![3], ..by("svrg") })]
#[case(Settings { constraint: Some(Constraint::Simplex), cv: Some(3), ..by("auto") })]
fn a_setting_without_effect_is_refused(#[case] settings: Settings) {
    assert!(matches!(settings.check(), Err(TaskError::Inapplicable { .. })));
}

//! Solvers, threads, checkpoints, cancelling and traces.

use std::sync::atomic::Ordering;

use rstest::rstest;
use vr_core::{Budget, Limits};
use vr_tasks::{Event, Report, Status};

use super::*;
use crate::clean::corrupt;

fn job(
    cleans: bool,
    generator: Generator,
    settings: &Settings,
    control: &mut Control,
) -> Result<(Option<Model>, Report), TaskError> {
    let [mut data, validation, _] = three_parts(generator, 3);
    corrupt(&mut data);
    let (data, validation) = (rows(&data), rows(&validation));
    if cleans {
        let settings = Settings { l2: Some(0.05), ..settings.clone() };
        vr_tasks::clean(data, validation, &settings, control)
            .map(|found| (found.model, found.report))
    } else {
        let range = PenaltyRange { min: Some(0.05), max: Some(10.0) };
        // Starting at the least penalty is not best where the validation labels are wrong.
        vr_tasks::tune(validation, Some(data), range, settings, control)
            .map(|found| (found.model, found.report))
    }
}

fn budget(passes: f64) -> Settings {
    Settings { passes: Some(passes), tolerance: Some(0.0), ..Settings::default() }
}

#[rstest]
#[case("saba", "auto", "saba")]
#[case("soba", "auto", "soba/sgd")]
#[case("auto", "page", "soba/page")]
#[case("alg2", "auto", "alg2/storm")]
#[case("alg2", "sarah", "alg2/sarah")]
fn every_solver_comes_near_the_default(
    #[case] solver: &str,
    #[case] method: &str,
    #[case] name: &str,
    #[values(false, true)] cleans: bool,
) {
    let objective =
        |settings: &Settings| job(cleans, small(), settings, &mut Control::default()).unwrap().1;
    let [start, best] =
        [budget(0.0), Settings::default()].map(|settings| objective(&settings).objective.unwrap());
    let found = objective(&Settings {
        solver: solver.parse().unwrap(),
        method: method.parse().unwrap(),
        ..budget(1500.0)
    });
    assert_eq!((found.status, found.method.as_str()), (Status::Budget, name));
    let gap = (found.objective.unwrap() - best) / (start - best);
    assert!(start > 1.001 * best && gap < 0.1, "{gap} from {start} to {best}");
}

#[rstest]
fn a_resumed_run_keeps_every_bit(
    #[values(false, true)] cleans: bool,
    #[values(3.0, 25.0, 1e4)] passes: f64,
) {
    let folder = tempfile::tempdir().unwrap();
    let file = Some(folder.path().join("run"));
    let first = Settings { passes: Some(passes), ..Settings::default() };
    job(cleans, small(), &first, &mut Control { checkpoint: file.clone(), ..Control::default() })
        .unwrap();
    let resume = || Control { resume: file.clone(), ..Control::default() };
    let [whole, resumed] = [Control::default(), resume()]
        .map(|mut control| job(cleans, small(), &Settings::default(), &mut control).unwrap().0);
    assert_eq!(resumed.unwrap(), whole.unwrap());
    assert!(job(!cleans, small(), &Settings::default(), &mut resume()).is_err());
}

#[test]
fn threads_change_no_bit() {
    let generator = Generator { rows: 12_000, columns: 80, ..Generator::default() };
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| job(true, generator, &budget(1.0), &mut Control::default()).unwrap().0)
    });
    assert_eq!(one.unwrap(), three.unwrap());
}

#[rstest]
fn a_cancelled_job_has_no_model(
    #[values(false, true)] cleans: bool,
    #[values(0.0, 2.0, 30.0)] after: f64,
) {
    let mut control = Control::default();
    let cancel = control.cancel.clone();
    cancel.store(after == 0.0, Ordering::Relaxed);
    control.listener = Box::new(move |event| {
        if matches!(event, Event::Progress { passes, .. } if passes > after) {
            cancel.store(true, Ordering::Relaxed);
        }
    });
    let (model, report) = job(
        cleans,
        small(),
        &Settings { passes: Some(1e9), tolerance: Some(1e-12), ..Settings::default() },
        &mut control,
    )
    .unwrap();
    assert_eq!((model, report.status), (None, Status::Interrupted));
}

#[rstest]
fn a_trace_follows_the_true_objective(#[values(false, true)] cleans: bool) {
    let limits = Some(Limits::new(Budget::Passes(40.0)).trace_every(5 * 300));
    let mut control = Control { limits, ..Control::default() };
    let traced = job(cleans, small(), &budget(40.0), &mut control).unwrap().0.unwrap();
    assert_eq!(
        traced,
        job(cleans, small(), &budget(40.0), &mut Control::default()).unwrap().0.unwrap()
    );
    let objectives: Vec<f64> =
        control.trace.iter().map(|record| record.assessment.objective.unwrap()).collect();
    assert!(objectives.len() >= 8 && objectives[7] < objectives[0], "{objectives:?}");
}

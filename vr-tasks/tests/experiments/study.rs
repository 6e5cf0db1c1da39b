use rstest::rstest;
use vr_datasets::generate::Generator;
use vr_datasets::{Dataset, Scaling};
use vr_tasks::compare::{Comparison, Contender, Study};
use vr_tasks::{Control, LossKind, Settings, TaskError, fit};

/// Training and test rows, with columns far from zero.
fn classes(count: usize) -> [Dataset; 2] {
    let mut data = Generator { rows: 300, columns: 4, noise: 0.5, ..Generator::default() }
        .classification(count)
        .unwrap()
        .data;
    let shifted = Vec::from_iter(data.features.values().iter().map(|x: &f64| x + 2.0));
    data.features = vr_matrix::Dense::new(300, 4, shifted).unwrap().into();
    [0..200, 200..300].map(|rows| data.select(&Vec::from_iter(rows)))
}

fn study(methods: &str, trials: usize, settings: Settings) -> Study {
    let contenders = methods.split(' ').map(|name| name.parse().unwrap()).collect();
    Study { contenders, trials, seeds: 2, settings, ..Study::default() }
}

fn compare(study: &Study, [train, test]: &[Dataset; 2]) -> Result<Comparison, TaskError> {
    study.fit(train.try_into()?, Some(test.clone()), &mut Control::default())
}

#[rstest]
#[case::as_printed("sgd storm page svrg saga", 6, Settings::default())]
#[case::untuned("sgd sarah saga sdca auto", 0, Settings::default())]
#[case::scaled_lasso("spider saga", 6, Settings { scale: Scaling::Standard, l1: Some(0.01), ..Settings::default() })]
#[case::validated("sarah", 6, Settings { cv: Some(2), ..Settings::default() })]
#[case::network("new2", 6, Settings { hidden: vec![3], ..Settings::default() })]
fn each_run_ends_where_the_same_fit_does(
    #[case] methods: &str,
    #[case] trials: usize,
    #[case] settings: Settings,
    #[values(2, 3)] count: usize,
) {
    let (data, settings) = (classes(count), Settings { passes: Some(6.0), ..settings });
    let study = study(methods, trials, settings.clone());
    let comparison = compare(&study, &data).unwrap();
    let chosen = fit((&data[0]).try_into().unwrap(), &settings, &mut Control::default()).unwrap();
    let l2 = chosen.model.unwrap().training["l2"].as_f64();

    for standing in &comparison.standings {
        let (run, method) = (&standing.runs[1], study.contenders[standing.entry].method);
        let (step, momentum, seed) = (standing.setting.step, standing.setting.momentum, run.seed);
        let settings = Settings {
            method,
            step,
            momentum,
            seed,
            l2,
            cv: None,
            tolerance: Some(0.0),
            ..settings.clone()
        };
        let fitted =
            fit((&data[0]).try_into().unwrap(), &settings, &mut Control::default()).unwrap();
        let predictions = fitted.model.unwrap().predict(data[1].features.view()).unwrap();
        let accuracy =
            predictions.metrics(data[1].targets.as_ref().unwrap(), None).unwrap().accuracy;

        let end = run.points.last().unwrap();
        assert!(
            (end.objective.unwrap() - fitted.report.objective.unwrap()).abs() < 1e-12,
            "{method}"
        );
        assert_eq!(
            (end.samples, end.test),
            (fitted.report.samples, accuracy.map(|right| 1.0 - right)),
            "{method}"
        );
    }
}

#[test]
fn every_method_is_measured_by_the_same_gradient() {
    let comparison = compare(&study("sgd saga", 6, Settings::default()), &classes(2)).unwrap();
    let [first, second] = [0, 1].map(|at| comparison.standings[at].runs[0].points[0]);
    assert_eq!(first.gradient_norm, second.gradient_norm);
    assert!(first.gradient_norm > Some(0.0) && comparison.optimum.is_some());
}

#[test]
fn a_method_that_cannot_do_the_job_is_named() {
    let settings =
        Settings { hidden: vec![2], loss: Some(LossKind::Logistic), ..Settings::default() };
    let error = compare(&study("sgd saga", 6, settings), &classes(2)).unwrap_err();
    assert_eq!(error.to_string(), "SAGA: a network does not apply to saga");
    let error = compare(&study("sgd sgd", 6, Settings::default()), &classes(2)).unwrap_err();
    assert_eq!(error.to_string(), "SGD: it is listed twice");
}

#[rstest]
#[case("NEW2", "New 2")]
#[case("auto", "auto")]
#[case(" saba", "SABA")]
#[case("alg3:storm", "Alg. 3 with STORM")]
fn contenders_are_named_as_in_papers(#[case] spelling: &str, #[case] name: &str) {
    assert_eq!(spelling.parse::<Contender>().unwrap().to_string(), name);
}

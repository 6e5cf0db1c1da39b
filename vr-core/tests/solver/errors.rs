//! Bad settings are typed errors that name the setting and carry its value.

use rstest::rstest;
use vr_core::{BatchSize, Budget, Epochs, Error, FiniteSum, Limits, Method, Preset, minimize};
use vr_testkit::Wave;

use crate::regression::{SQUARED, START};

fn limits() -> Limits {
    Limits::new(Budget::Steps(10))
}

#[track_caller]
fn assert_out_of_range(method: Method, limits: Limits, word: &str, bad: f64) {
    match minimize(SQUARED.sum(true), &START, &method, &limits) {
        Err(Error::OutOfRange { name, value, .. }) => {
            assert!(name.contains(word) && value.total_cmp(&bad).is_eq(), "{name} is {value}");
        }
        other => panic!("{word} = {bad} gave {other:?}"),
    }
}

#[rstest]
fn numbers_out_of_range(#[values(-1.0, f64::NAN, f64::INFINITY)] bad: f64) {
    for (method, word) in [
        (Method::sgd().step(bad), "step"),
        (Method::storm().step(bad), "step"),
        (Method::new2().momentum(bad), "momentum"),
        (Method::storm().momentum(bad), "momentum"),
        (Method::page().epochs(Epochs::Random(bad)), "probability"),
        (Method::storm().storm_k(bad), "STORM's k"),
        (Method::storm().storm_omega(bad), "STORM's omega"),
        (Method::storm().storm_c(bad), "STORM's c"),
    ] {
        assert_out_of_range(method, limits(), word, bad);
    }
    for (limits, word) in [
        (limits().tolerance(bad), "tolerance"),
        (limits().absolute_tolerance(bad), "absolute tolerance"),
        (limits().and(Budget::Passes(bad)), "passes"),
        (limits().and(Budget::Seconds(bad)), "time"),
    ] {
        assert_out_of_range(Method::sgd(), limits, word, bad);
    }
}

#[rstest]
fn batch_sizes_out_of_range(#[values(0, usize::MAX)] bad: usize) {
    for preset in Preset::ALL {
        let method = Method::from(preset);
        assert_out_of_range(method.batch(bad), limits(), "the batch size", bad as f64);
        let checkpoint = method.checkpoint_batch(BatchSize::Sampled(bad));
        assert_out_of_range(checkpoint, limits(), "checkpoint batch", bad as f64);
    }
}

#[test]
fn zeros_out_of_range() {
    assert_out_of_range(Method::sgd().step(0.0), limits(), "step", 0.0);
    assert_out_of_range(Method::sarah().epochs(Epochs::Every(0)), limits(), "epoch length", 0.0);
    assert_out_of_range(Method::sgd(), limits().trace_every(0), "trace", 0.0);
    let empty = minimize(FiniteSum::new(0, |_, _, _| {}), &START, &Method::sarah(), &limits());
    assert!(matches!(empty, Err(Error::OutOfRange { name: "the number of terms", .. })));
}

#[rstest]
#[case(Method::storm().step(0.1).storm_k(0.1))]
#[case(Method::storm().momentum(0.1).storm_c(0.1))]
#[case(Method::sarah().storm_omega(10.0))]
fn settings_that_conflict(#[case] method: Method) {
    let result = minimize(SQUARED.sum(true), &START, &method, &limits());
    assert!(matches!(result, Err(Error::Conflict(..))), "{result:?}");
}

#[rstest]
#[case(Method::sarah().checkpoint_batch(BatchSize::Exact), limits())]
#[case(Method::storm().storm_reset(true), limits())]
#[case(Method::sgd(), limits().and(Budget::Passes(1.0)))]
#[case(Method::sgd(), limits().tolerance(1e-3))]
fn requests_that_a_stream_cannot_meet(#[case] method: Method, #[case] limits: Limits) {
    let result = minimize(SQUARED.stream(true), &START, &method, &limits);
    assert!(matches!(result, Err(Error::Unsupported { .. })), "{result:?}");
}

#[test]
fn starts_that_do_not_fit() {
    let from = |start: &[f64]| minimize(Wave::default(), start, &Method::sgd(), &limits());
    assert!(matches!(from(&[1.0, 2.0]), Err(Error::Length { expected: 1, found: 2, .. })));
    assert!(matches!(from(&[f64::INFINITY]), Err(Error::Start { index: 0, .. })));
}

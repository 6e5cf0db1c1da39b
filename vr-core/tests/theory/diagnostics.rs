//! The diagnostics, on oracles whose constants are known.

use rstest::rstest;
use vr_core::rand::RngExt;
use vr_core::{
    Bias, Constants, Descent, Error, FiniteSum, Goal, Problem, Real, Setup, Stream, Survey,
    check_gradient,
};
use vr_testkit::{Variant, Wave, compare};

#[track_caller]
fn assert_near(found: f64, known: f64, relative: f64) {
    assert!((found / known - 1.0).abs() <= relative, "{found} is not {known}");
}

/// fᵢ(x) = scale·Σⱼ cos((i + 1)·xⱼ), with the gradient's last entry multiplied by `slip`.
fn cosines<F: Real>(scale: f64, slip: f64) -> Problem<FiniteSum<'static, F>, Descent, F> {
    let sum = FiniteSum::<F>::new(3, move |x, i, mut gradient| {
        let rate = F::of(i as f64 + 1.0);
        gradient.iter_mut().zip(x).for_each(|(g, &x)| *g = F::of(-scale) * rate * (rate * x).sin());
        gradient[x.len() - 1] *= F::of(slip);
    });
    Problem::new(sum.with_loss(move |x, i| {
        F::of(x.iter().map(|x| scale * ((i + 1) as f64 * x.wide()).cos()).sum())
    }))
}

#[rstest]
#[case(0.5_f64, 3, 1.001)]
#[case(0.5_f64, 600, 1.001)]
#[case(0.5_f32, 3, 1.05)]
fn the_gradient_check_finds_the_wrong_coordinate<F: Real>(
    #[case] entry: F,
    #[case] length: usize,
    #[case] slip: f64,
    #[values(1e-8, 1.0, 1e8)] scale: f64,
) {
    let x = vec![entry; length];
    assert_eq!(check_gradient(&mut cosines(scale, 1.0), &x), Ok(vec![]));
    let found = check_gradient(&mut cosines(scale, slip), &x).unwrap();
    assert_eq!(found.iter().map(|mismatch| mismatch.index).collect::<Vec<_>>(), [length - 1]);
    assert_near(found[0].gradient / found[0].finite_difference, slip, (slip - 1.0) / 10.0);
}

#[test]
fn the_gradient_check_passes_a_stationary_point_but_not_a_nan() {
    assert_eq!(check_gradient(&mut cosines(1.0, 1.0), &[0.0, 1e-9]), Ok(vec![]));
    assert_eq!(check_gradient(&mut cosines(1.0, f64::NAN), &[0.5]).unwrap().len(), 1);
}

#[rstest]
fn a_survey_recovers_the_constants_of_w(#[values(0.0, -0.3)] bias: f64) {
    let wave = Wave { lambda: 1.0, bias };
    let survey = Survey { points: 32, samples: 2048, seed: 0 };
    let found = survey.around(&mut Problem::new(wave), &[Wave::START], 3.0).unwrap();
    println!("Survey of W with bias {bias}: {found:.3?}");
    let known = wave.constants();
    assert_near(found.variance, known.variance, 0.05);
    assert_near(found.average_smoothness, known.average_smoothness, 0.05);
    assert_near(found.smoothness, known.smoothness, 0.01);
    match (found.constants(1.0).bias, known.bias) {
        (Bias::Gradient { rho_1, .. }, Bias::Gradient { rho_1: known, .. }) => {
            assert_near(rho_1, known, 0.3);
            assert_near(found.squared_bias.unwrap(), bias * bias, 0.05);
        }
        (found, known) => assert_eq!(found, known),
    }
}

#[rstest]
#[case(1.0_f64)]
#[case(1.0_f32)]
fn a_survey_finds_the_one_stiff_direction<F: Real>(#[case] entry: F) {
    // Of 40 curvatures, one is 4 ± 3 and the others are 1. So L = 4, ℓ = 5 and σ² = 9 at x = 1.
    let stream = Stream::new(
        |generator| if generator.random() { 7.0 } else { 1.0 },
        |x, &curvature, mut gradient| {
            gradient.copy_from(&x);
            gradient[17] *= F::of(curvature);
        },
    );
    let survey = Survey { samples: 4096, ..Survey::default() };
    let found = survey.at(&mut Problem::new(stream), &[[entry; 40]]).unwrap();
    assert_near(found.smoothness, 4.0, 0.05);
    assert_near(found.average_smoothness, 5.0, 0.05);
    assert_near(found.variance, 9.0, 0.01);
    assert_eq!((found.bias_growth, found.constants(1.0).bias), (None, Bias::None));
}

#[test]
fn rounding_is_not_taken_for_bias() {
    let noiseless = FiniteSum::<f32>::new(5, |x, _, mut gradient| gradient[0] = 0.7 * x[0]);
    let found = Survey::default().around(&mut Problem::new(noiseless), &[0.3], 1.0).unwrap();
    assert_eq!((found.variance, found.bias_growth), (0.0, Some(0.0)));
}

#[test]
fn a_plan_from_estimates_keeps_its_promise() {
    let wave = Wave { lambda: 1.0, bias: -0.3 };
    let found = Survey::default().around(&mut Problem::new(wave), &[Wave::START], 3.0).unwrap();
    let constants = found.constants(wave.objective(Wave::START));
    let plan = constants.plan(Setup::NEW1, Goal::Accuracy(0.2)).unwrap();
    let [promise] = compare(200, |seed| {
        let mut path = Variant::Correct.start(wave, Descent, plan.parameters, &[Wave::START], seed);
        let [mean] = path.average(plan.work.steps, |step| [wave.gradient(step.x[0]).powi(2)]);
        [(mean, 0.2 * 0.2)]
    });
    assert!(promise.accepted(), "{promise}");
}

#[test]
fn a_bias_that_outgrows_the_gradient_leaves_a_floor() {
    let wave = Wave { lambda: 1.0, bias: -0.8 };
    let found = Survey::default().at(&mut Problem::new(wave), &[[0.5], [1.57]]).unwrap();
    let plan = |constants: Constants| constants.plan(Setup::Step(0.1), Goal::Steps(10_000));
    assert!(plan(found.constants(0.0)).unwrap_err().to_string().contains("ρ₁"));
    let bounded = Constants { bias: found.bias_up_to(1000.0), ..found.constants(0.0) };
    assert_near(plan(bounded).unwrap().bound, 2.0 * 0.8 * 0.8, 0.05);
}

#[test]
fn bad_requests_are_errors() {
    let (mut wave, survey) = (Problem::new(Wave::default()), Survey::default());
    let sum = |terms, value| Problem::new(FiniteSum::new(terms, move |_, _, mut g| g.fill(value)));
    let no_loss = check_gradient(&mut sum(1, 0.0), &[1.0]);
    assert!(matches!(no_loss, Err(Error::Unsupported { missing: "a loss", .. })));
    assert!(matches!(check_gradient(&mut wave, &[1.0, 2.0]), Err(Error::Length { .. })));
    assert!(matches!(survey.at(&mut wave, &[[f64::NAN]]), Err(Error::Start { .. })));
    let ragged = survey.at(&mut sum(1, 0.0), &[vec![1.0], vec![1.0, 2.0]]);
    assert!(matches!(ragged, Err(Error::Length { .. })));
    for result in [
        survey.around(&mut wave, &[1.0], 0.0),
        Survey { points: 0, ..survey }.around(&mut wave, &[1.0], 1.0),
        Survey { samples: 1, ..survey }.around(&mut wave, &[1.0], 1.0),
        survey.around(&mut sum(0, 0.0), &[1.0], 1.0),
        survey.around(&mut sum(1, f64::NAN), &[1.0], 1.0),
    ] {
        assert!(matches!(result, Err(Error::OutOfRange { .. })), "{result:?}");
    }
}

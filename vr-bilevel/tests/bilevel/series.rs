//! Lemma 3.5, the bias (3.14) and Identity I, by going through every sample of the series.

use nalgebra::dvector;
use rstest::rstest;
use vr_bilevel::{Algorithm, Constants, Form, Neumann, Settings};
use vr_core::{BatchSize, Method};
use vr_testkit::{Identity, tuples};

use crate::instance::{
    B, B_CONSTANTS, Derivatives, Mistake, Path, Scalar, b_mean_hypergradient, mean,
};

type Script = Vec<(u32, Option<(usize, usize)>)>;

/// The draws of one iteration with S = 1: ∇ᵧg's sample, ξ with the depth, the Hessians and ζ.
fn script(form: Form, terms: usize, depth: usize, xi: u32, hessians: &[u32]) -> Script {
    let depth = if form == Form::Truncated { depth } else { terms - 1 };
    let hessians = hessians.iter().cycle().take(depth).map(|&j| (j, None));
    [(0, None), (xi, Some((terms, depth)))].into_iter().chain(hessians).chain([(0, None)]).collect()
}

/// B's 81 equally likely samples at K = 3.
fn scripts(form: Form) -> impl Iterator<Item = Script> {
    tuples(3, 4).map(move |s| script(form, 3, s[0] as usize, s[1], &s[2..]))
}

fn settings(series: Neumann, alpha: f64, beta: f64) -> Settings {
    let method = Method::new2().batch(1).checkpoint_batch(BatchSize::Sampled(1)).step(alpha);
    Settings::from(Algorithm::Neumann(series)).method(method).lower_step(beta)
}

/// The shipped oracle's value on one sample. The step on y is too short to move it.
fn sampled(problem: Derivatives, series: Neumann, at: (f64, f64), script: Script) -> f64 {
    let mut path =
        Path::new(Scalar::new(problem, Mistake::None), at, &settings(series, 1.0, 1e-300));
    path.problem.oracle.script = script.into();
    let found = path.advance().h_f;
    assert!(path.problem.oracle.script.is_empty());
    found
}

fn b_samples(form: Form, at: (f64, f64)) -> Vec<f64> {
    scripts(form)
        .map(|script| sampled(B, Neumann::printed(form, 3, B_CONSTANTS.l_g), at, script))
        .collect()
}

fn variance(values: &[f64]) -> f64 {
    let centre = mean(values, |&value| value);
    mean(values, |value| (value - centre).powi(2))
}

#[rstest]
fn lemma_3_5_holds_on_b(#[values(Form::Truncated, Form::Summed)] form: Form) {
    for at in [(2.0, 0.0), (0.3, 1.5), (-1.0, 4.0)] {
        let here = b_samples(form, at);
        assert!((mean(&here, |&q| q) - b_mean_hypergradient(at.1, 3)).abs() < 1e-14);
        assert!((mean(&here, |&q| q) - at.1.sin()).abs() <= B_CONSTANTS.series_bias(3));
        assert!(variance(&here) <= B_CONSTANTS.upper_variance(form, 3));
        let near = b_samples(form, (at.0 + 0.01, at.1 - 0.01));
        let change = mean(here.iter().zip(near), |(a, b)| (a - b).powi(2));
        assert!(change <= B_CONSTANTS.upper_average_smoothness(3).powi(2) * 2e-4);
    }
}

/// H = μ = ½ and L = 1, with no noise but the depth's. The hypergradient is 2.
const HALF: Derivatives = Derivatives {
    upper: |_, y, _| y,
    upper_in_x: |_, _, _| 0.0,
    upper_in_y: |_, _, _| 1.0,
    lower_in_y: |x, y, _| 0.5 * y - x,
    hessian: |_, _, _| 0.5,
    cross: -1.0,
};

fn half_constants() -> Constants {
    Constants { c_fy: 1.0, c_gxy: 1.0, mu_g: 0.5, l_g: 1.0, ..Constants::default() }
}

fn half_samples(form: Form, terms: usize) -> Vec<f64> {
    let at_depth = |k| {
        sampled(
            HALF,
            Neumann::printed(form, terms, 1.0),
            (0.0, 1.0),
            script(form, terms, k, 0, &[0]),
        )
    };
    (0..terms).map(at_depth).collect()
}

#[rstest]
fn the_bias_bound_is_tight(#[values(Form::Truncated, Form::Summed)] form: Form) {
    let bias = |terms| 2.0 - mean(half_samples(form, terms), |q| q);
    for terms in [1, 2, 10] {
        assert!((bias(terms) - half_constants().series_bias(terms)).abs() < 1e-14);
    }
    let terms = half_constants().terms_for_bias(1e-3).unwrap();
    assert!(bias(terms) <= 1e-3 && bias(terms - 1) > 1e-3);
}

#[test]
fn the_printed_range_of_the_depth_stays_biased() {
    // Depths 1 to K of a series of K + 1 terms, with the factor K.
    let printed = mean(&half_samples(Form::Truncated, 41)[1..], |q| q * 40.0 / 41.0);
    assert!((2.0 - printed - 1.0).abs() < 1e-9 && half_constants().series_bias(40) < 1e-9);
}

#[test]
fn the_truncated_variance_outgrows_the_printed_bound() {
    let printed = 3.0 / 0.25 * 2.0;
    let found = |form, terms| variance(&half_samples(form, terms));
    assert!(found(Form::Truncated, 20) < printed && found(Form::Truncated, 22) > printed);
    for terms in [22, 100] {
        assert!(
            found(Form::Truncated, terms)
                <= half_constants().upper_variance(Form::Truncated, terms)
        );
        assert!(found(Form::Summed, terms) < 1e-20);
    }
}

#[test]
fn the_printed_smoothness_needs_doubling() {
    // f = −cos(x + y) and g = y²/2 − xy/3.
    let problem = Derivatives {
        upper: |x, y, _| -(x + y).cos(),
        upper_in_x: |x, y, _| (x + y).sin(),
        upper_in_y: |x, y, _| (x + y).sin(),
        lower_in_y: |x, y, _| y - x / 3.0,
        hessian: |_, _, _| 1.0,
        cross: -1.0 / 3.0,
    };
    let constants = Constants {
        l_fx: 1.0,
        l_fy: 1.0,
        c_fy: 1.0,
        mu_g: 1.0,
        l_g: 1.0,
        c_gxy: 1.0 / 3.0,
        ..Constants::default()
    };
    let at = |z| {
        sampled(
            problem,
            Neumann::printed(Form::Summed, 1, 1.0),
            (z, z),
            script(Form::Summed, 1, 0, 0, &[]),
        )
    };
    let found = (at(1e-4) - at(-1e-4)).powi(2) / 8e-8;
    let bound = constants.upper_average_smoothness(1).powi(2);
    assert!(found <= bound && found > bound / 2.0, "{found} against {bound}");
}

/// By how much the second iteration's h_f misses Identity I.
fn identity_miss(form: Form, mistake: Mistake) -> f64 {
    let settings = settings(Neumann::printed(form, 3, B_CONSTANTS.l_g), 0.1, 0.05);
    let two_steps = |second: Script| {
        let mut path = Path::new(Scalar::new(B, mistake), (2.0, 1.0), &settings);
        path.problem.oracle.script =
            script(form, 3, 0, 1, &[2, 0]).into_iter().chain(second).collect();
        [path.advance(), path.advance()]
    };
    let paths: Vec<_> = scripts(form).map(two_steps).collect();
    let ([first, second], vectors) =
        (paths[0], |at| b_samples(form, at).iter().map(|&q| dvector![q]).collect());
    let identity = Identity {
        previous: dvector![first.h_f],
        carry: 0.9,
        batch: 1,
        now: vectors((second.x, second.next_y)),
        old: vectors((first.x, first.next_y)),
    };
    identity.miss(&paths.iter().map(|[_, second]| dvector![second.h_f]).collect::<Vec<_>>())
}

#[rstest]
fn identity_i_holds_only_with_the_same_sample_at_the_right_points(
    #[values(Form::Truncated, Form::Summed)] form: Form,
) {
    assert!(identity_miss(form, Mistake::None) < 1e-12);
    assert!(identity_miss(form, Mistake::OldY) > 1e-2);
    assert!(identity_miss(form, Mistake::Stale(2.0, 1.0)) > 1e-2);
}

#[test]
fn a_redrawn_depth_would_swamp_the_recursion() {
    let [now, old] = [(1.9, 1.1), (2.0, 1.0)].map(|at| b_samples(Form::Truncated, at));
    // The depth is the fastest digit of a sample's number.
    let changes = |shift: usize| {
        let (now, old) = (&now, &old);
        (0..81).map(move |s| now[s] - 0.9 * old[s - s % 3 + (s + shift) % 3])
    };
    let shared: Vec<f64> = changes(0).collect();
    let redrawn: Vec<f64> = (0..3).flat_map(changes).collect();
    assert!(
        (mean(&shared, |&q| q) - 0.133).abs() < 1e-3 && (variance(&shared) - 0.024).abs() < 1e-3
    );
    assert!((variance(&redrawn) - 1.69).abs() < 0.01);
}

//! Each preset is its textbook method, and works with no settings.

use std::cell::RefCell;

use nalgebra::DVector;
use rstest::rstest;
use vr_core::{
    BatchSize, Budget, Epochs, FiniteSum, Limits, Method, Preset, Problem, Real, Recursive, Solver,
    Status, minimize,
};

use crate::regression::{ROWS, SQUARED, START, excess};

type Vector = DVector<f64>;

const ALPHA: f64 = 0.05;
const BATCH: usize = 8;

fn gradient(x: &Vector, rows: &[usize]) -> Vector {
    let term = |&i| {
        let mut out = Vector::zeros(x.len());
        SQUARED.gradient(x.as_view(), i, out.as_view_mut());
        out
    };
    rows.iter().map(term).sum::<Vector>() / rows.len() as f64
}

/// Runs `method`, and checks every x_{t+1} against `textbook`. That is given t, (x_t, x_{t−1}),
/// its own last direction and the rows that the solver read, and returns a direction and a step.
fn assert_follows(
    method: Method,
    mut textbook: impl FnMut(usize, [&Vector; 2], &Vector, &[usize]) -> (Vector, f64),
) {
    let read = RefCell::new(Vec::new());
    let mut problem = Problem::new(FiniteSum::new(ROWS as u32, |x, i, out| {
        read.borrow_mut().push(i);
        SQUARED.gradient(x, i, out);
    }));
    let mut solver = Recursive::new(&mut problem, &START, &method.batch(BATCH)).unwrap();
    let [mut x, mut old, mut v] = [(); 3].map(|()| Vector::from_column_slice(&START));
    for t in 0..200 {
        solver.step(&mut problem);
        let alpha;
        (v, alpha) = textbook(t, [&x, &old], &v, &read.take());
        (old, x) = (x.clone(), x - alpha * &v);
        assert!((&x - Vector::from_column_slice(solver.x())).amax() < 1e-12, "at t = {t}");
    }
}

fn full_gradient(x: &Vector) -> Vector {
    gradient(x, &Vec::from_iter(0..ROWS))
}

/// g(x) + (1 − η)(v − g(x_old)), on the first batch that was read.
fn corrected([x, old]: [&Vector; 2], v: &Vector, read: &[usize], eta: f64) -> Vector {
    gradient(x, &read[..BATCH]) + (1.0 - eta) * (v - gradient(old, &read[..BATCH]))
}

#[test]
fn sgd_is_sgd() {
    assert_follows(Method::sgd().step(ALPHA), |_, [x, _], _, read| {
        assert_eq!(read.len(), BATCH);
        (gradient(x, read), ALPHA)
    });
}

#[rstest]
fn restarts_follow_sarah(#[values(Preset::Sarah, Preset::Spider, Preset::New1)] preset: Preset) {
    let method = Method::from(preset).step(ALPHA).checkpoint_batch(BatchSize::Exact);
    assert_follows(method.epochs(Epochs::Every(30)), |t, at, v, read| {
        (if t % 30 == 0 { full_gradient(at[0]) } else { corrected(at, v, read, 0.0) }, ALPHA)
    });
}

#[test]
fn page_is_page() {
    let mut heads = 0;
    assert_follows(Method::page().step(ALPHA).epochs(Epochs::Random(0.25)), |_, at, v, read| {
        let is_full = read.len() == ROWS;
        heads += u32::from(is_full);
        (if is_full { full_gradient(at[0]) } else { corrected(at, v, read, 0.0) }, ALPHA)
    });
    // 200 coins have a mean of 50 and a deviation of 6.
    assert!((26..=74).contains(&heads), "{heads}");
}

#[test]
fn new2_has_one_checkpoint_and_constant_momentum() {
    assert_follows(Method::new2().step(ALPHA).momentum(0.2), |t, at, v, read| {
        (if t == 0 { gradient(at[0], read) } else { corrected(at, v, read, 0.2) }, ALPHA)
    });
}

#[rstest]
#[case(false, usize::MAX)]
#[case(true, ROWS / BATCH)]
fn storm_is_storm(#[case] reset: bool, #[case] period: usize) {
    let (k, omega, c) = (0.1, 2.0, 30.0);
    let alpha = |t: usize| k / (omega + (t % period) as f64).cbrt();
    let method = Method::storm().storm_k(k).storm_omega(omega).storm_c(c).storm_reset(reset);
    assert_follows(method, |t, at, v, read| {
        let eta = if t == 0 { 1.0 } else { c * alpha(t).powi(2) };
        (corrected(at, v, read, eta), alpha(t + 1))
    });
}

#[rstest]
#[case(0.0_f64, 1e-8)]
#[case(0.0_f32, 1e-4)]
fn restarting_presets_converge_on_a_sum<F: Real>(
    #[case] zero: F,
    #[case] tolerance: f64,
    #[values(true, false)] has_loss: bool,
) {
    let limits = Limits::new(Budget::Steps(1000)).tolerance(tolerance);
    for preset in Preset::ALL.into_iter().filter(|preset| preset.restarts()) {
        for seed in 0..5 {
            let method = Method::from(preset).seed(seed);
            let outcome = minimize(SQUARED.sum(has_loss), &[zero; 4], &method, &limits).unwrap();
            assert_eq!(outcome.status, Status::Converged, "{method:?}");
            assert!(excess(outcome.x.as_slice()) < 1e-6, "{method:?}");
        }
    }
}

#[rstest]
#[case(0.0_f64)]
#[case(0.0_f32)]
fn every_preset_nears_the_minimum<F: Real>(
    #[case] zero: F,
    #[values(true, false)] is_stream: bool,
    #[values(true, false)] has_loss: bool,
) {
    let (start, limits) = ([zero; 4], Limits::new(Budget::Steps(1000)));
    for preset in Preset::ALL {
        for seed in 0..3 {
            let method = Method::from(preset).seed(seed);
            let outcome = if is_stream {
                minimize(SQUARED.stream(has_loss), &start, &method, &limits).unwrap()
            } else {
                minimize(SQUARED.sum(has_loss), &start, &method, &limits).unwrap()
            };
            let left = excess(outcome.x.as_slice());
            assert!(outcome.status == Status::Budget && left < 2e-3, "{left}: {method:?}");
        }
    }
}

#[rstest]
fn the_automatic_step_does_not_mind_the_scale(#[values(1e-9, 1e9)] scale: f64) {
    for preset in Preset::ALL {
        let scaled = FiniteSum::new(ROWS as u32, |x, i, mut out| {
            SQUARED.gradient(x, i, out.as_view_mut());
            out *= scale;
        });
        let limits = Limits::new(Budget::Steps(1000));
        let outcome = minimize(scaled, &START, &preset.into(), &limits).unwrap();
        assert!(excess(outcome.x.as_slice()) < 2e-3, "{preset:?}");
    }
}

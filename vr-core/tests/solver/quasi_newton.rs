//! L-BFGS on functions whose minima are known.

use vr_core::full_batch::QuasiNewton;

/// ½ Σ cⱼ(xⱼ − tⱼ)² + ½(Σ (xⱼ − tⱼ))², plus a constant.
fn bowl(curvatures: &[f64], targets: &[f64]) -> impl Fn(&[f64], &mut [f64]) -> f64 + Copy {
    move |x, gradient| {
        let total: f64 = x.iter().zip(targets).map(|(x, t)| x - t).sum();
        let mut value = 7.0 + 0.5 * total * total;
        for (j, (c, t)) in curvatures.iter().zip(targets).enumerate() {
            gradient[j] = c * (x[j] - t) + total;
            value += 0.5 * c * (x[j] - t).powi(2);
        }
        value
    }
}

fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{found:?} is not {expected:?}");
}

#[test]
fn a_preconditioner_undoes_bad_scales_to_beyond_the_rounding_of_values() {
    let curvatures: Vec<f64> = (0..30).map(|j| 2.0_f64.powi(j)).collect();
    let targets: Vec<f64> = (0..30).map(|j| f64::from(j).sin()).collect();
    let (mut plain, mut scaled) = (QuasiNewton::new(&[0.0; 30]), QuasiNewton::new(&[0.0; 30]));
    for _ in 0..20 {
        plain.step(bowl(&curvatures, &targets));
        scaled.step_with(bowl(&curvatures, &targets), |vector| {
            vector.iter_mut().zip(&curvatures).for_each(|(entry, c)| *entry /= c);
        });
    }
    assert_near(scaled.point(), &targets, 1e-12);
    assert!(plain.value() > Some(8.0));
}

#[test]
fn bounds_bind_exactly_and_the_rest_adjusts() {
    let mut solver = QuasiNewton::new(&[9.0, 0.0, 0.0]).with_bounds(-1.0, 1.0);
    for _ in 0..25 {
        solver.step(bowl(&[5.0, 3.0, 9.0], &[3.0, 0.0, -2.0]));
    }
    assert_near(solver.point(), &[1.0, 0.25, -1.0], 1e-10);
    assert_eq!((solver.point()[0], solver.point()[2]), (1.0, -1.0));
}

#[test]
fn it_crosses_a_concave_stretch_and_backs_out_of_a_wall() {
    let mut solver = QuasiNewton::new(&[0.0]);
    for _ in 0..60 {
        solver.step(|x, gradient| {
            let offset = x[0] - 1000.0;
            gradient[0] = 2.0 * offset / (1.0 + offset * offset);
            if offset > 5.0 { f64::NAN } else { (offset * offset).ln_1p() }
        });
    }
    assert_near(solver.point(), &[1000.0], 1e-8);
}

#[test]
fn it_knows_when_it_is_stuck_and_goes_on_once_the_function_changes() {
    let mut solver = QuasiNewton::new(&[0.0, 0.0]).with_memory(3);
    for targets in [[0.1, 0.7], [0.3, -0.2]] {
        let stuck_at = (0..200).find(|_| {
            solver.step(bowl(&[1.0, 30.0], &targets));
            solver.is_stuck()
        });
        assert!(stuck_at > Some(40));
        assert_near(solver.point(), &targets, 1e-14);
        solver.reevaluate();
        solver.forget();
    }
}

#[test]
fn a_restored_solver_takes_the_same_path() {
    let function = bowl(&[1.0, 1e2, 1e4], &[0.1, 0.2, 0.3]);
    let mut solver = QuasiNewton::new(&[0.0; 3]);
    let mut restored = solver.clone();
    for _ in 0..12 {
        restored = serde_json::from_str(&serde_json::to_string(&restored).unwrap()).unwrap();
        assert_eq!(solver.step(function), restored.step(function));
    }
    assert_eq!(solver, restored);
}

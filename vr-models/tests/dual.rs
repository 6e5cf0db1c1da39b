//! Conjugates, dual steps and second derivatives, against the losses themselves.

use rstest::rstest;
use vr_models::Loss;

const SCORES: [f64; 9] = [-800.0, -20.0, -2.0, -0.4, 0.1, 0.8, 1.7, 30.0, 800.0];

fn triples() -> impl Iterator<Item = (f64, f64, f64)> {
    SCORES
        .into_iter()
        .flat_map(|a| SCORES.into_iter().flat_map(move |b| [(a, b, 1.0), (a, b, -1.0)]))
}

#[rstest]
#[case(Loss::Logistic)]
#[case(Loss::Squared)]
#[case(Loss::Huber { scale: 0.5 })]
#[case(Loss::SquaredHinge)]
fn one_output(#[case] loss: Loss) {
    for (from, z, y) in triples() {
        let u = loss.slope(from, y);
        let line = loss.value(from, y) + u * (z - from);
        assert!((loss.tangent(u, z, y) - line).abs() <= 1e-12 * line.abs().max(1e3));

        let difference = (loss.slope(z + 1e-6, y) - loss.slope(z - 1e-6, y)) / 2e-6;
        assert!((loss.bend(loss.slope(z, y), z, y, 0.0) - difference).abs() < 0.01);

        for q in [0.0, 0.5, 100.0] {
            let dual = |change: f64| loss.tangent(u + change, z, y) - 0.5 * q * change * change;
            let (change, _) = loss.dual_step(u, z, y, q);
            assert!(dual(change) >= dual(0.9 * change).max(dual(0.0)) - 1e-9);
            if loss != Loss::Logistic {
                assert!((u + change - loss.slope(z - q * change, y)).abs() < 1e-9);
            }
        }
    }
}

#[test]
fn softmax() {
    let (loss, y) = (Loss::Softmax, 1.0);
    let padded = |[a, b, c]: [f64; 3]| [a, b, c, 0.0, 0.0, 0.0, 0.0, 0.0];
    for (a, b, c) in triples() {
        let (from, z) = ([a, b, c], [b, c, a]);
        let mut u = padded(from);
        loss.to_slopes(&mut u, (3, 8), &[y], 1.0);
        let rise: f64 = (0..3).map(|k| u[k] * (z[k] - from[k])).sum();
        let tangent = loss.row_tangent(&u[..3], 1.0, &z, y);
        assert!((tangent - loss.row_value(&from, y) - rise).abs() < 1e-9);

        for q in [0.0, 0.5, 100.0] {
            let mut change = padded(z);
            loss.row_dual_step(&u[..3], &mut change, y, q);
            let next = [0, 1, 2].map(|k| u[k] + change[k]);
            let cost = 0.5 * q * change.iter().map(|change| change * change).sum::<f64>();
            assert!(loss.row_tangent(&next, 1.0, &z, y) - cost >= tangent - 1e-9);
            assert!(next.iter().sum::<f64>().abs() < 1e-12 && change[3..] == [0.0; 5]);
        }
    }
}

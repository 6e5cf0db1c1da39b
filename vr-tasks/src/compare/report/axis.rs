//! The range and the ticks of one axis.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

/// The most labels on an axis.
const MOST_TICKS: usize = 7;

/// Logarithmic, unless a value is negative or none is positive.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    is_log: bool,
    /// The two ends, as positions.
    ends: (f64, f64),
}

impl Axis {
    /// An axis that holds every finite one of `values`, with a margin.
    pub(super) fn holding(values: &[f64]) -> Self {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let is_log = finite().all(|value| value >= 0.0) && finite().any(|value| value > 0.0);
        let axis = Self { is_log, ends: (0.0, 0.0) };
        let positions = || finite().map(|value| axis.position(value)).filter(|at| at.is_finite());
        let low = positions().reduce(f64::min).unwrap_or(0.0);
        let high = positions().reduce(f64::max).unwrap_or(0.0);
        let is_flat = high - low <= 1e-9 * high.abs().max(f64::from(is_log));
        let margin = if is_flat { 0.1 * high.abs().max(1.0) } else { 0.04 * (high - low) };
        Self { is_log, ends: (low - margin, high + margin) }
    }

    fn position(&self, value: f64) -> f64 {
        if self.is_log { value.max(0.0).log10() } else { value }
    }

    /// The position of `value`, or of the end beyond which it lies.
    pub(super) fn place(&self, value: f64) -> f64 {
        self.position(value).clamp(self.ends.0, self.ends.1)
    }

    pub(super) fn is_above(&self, value: f64) -> bool {
        self.position(value) > self.ends.1
    }

    /// Positions with their labels: powers of ten if enough of them fit, and else round numbers.
    pub(super) fn ticks(&self) -> Vec<(f64, String)> {
        let (low, high) = self.ends;
        if !self.is_log {
            return self.round_ticks(low, high);
        }
        let stride = ((high - low) / MOST_TICKS as f64).ceil() as i32;
        let multiples = |mantissas: &[u8]| {
            let powers = (low.floor() as i32..=high as i32).filter(|power| power % stride == 0);
            let all = powers.flat_map(|power| mantissas.iter().map(move |&digit| (digit, power)));
            let placed = all
                .map(|(digit, power)| (f64::from(digit).log10() + f64::from(power), digit, power));
            placed.filter(|(at, ..)| (low..=high).contains(at)).collect::<Vec<_>>()
        };
        let finer = [&[1, 3][..], &[1, 2, 5], &[1, 2, 3, 5, 7]].into_iter().map(multiples);
        let decades = Some(multiples(&[1])).filter(|ticks| ticks.len() >= 3);
        let Some(ticks) = decades.into_iter().chain(finer.filter(|ticks| ticks.len() >= 4)).next()
        else {
            return self.round_ticks(10_f64.powf(low), 10_f64.powf(high));
        };
        let is_plain = ticks.iter().all(|(.., power)| (-3..=3).contains(power));
        let label = |digit: u8, power: i32| match (is_plain, digit) {
            (true, _) => {
                format!("{:.*}", (-power).max(0) as usize, f64::from(digit) * 10_f64.powi(power))
            }
            (false, 1) => power_of_ten(power),
            (false, _) => format!("{digit}×{}", power_of_ten(power)),
        };
        ticks.into_iter().map(|(at, digit, power)| (at, label(digit, power))).collect()
    }

    fn round_ticks(&self, low: f64, high: f64) -> Vec<(f64, String)> {
        let values = RangedCoordf64::from(low..high).key_points(MOST_TICKS);
        let spacing =
            if let [first, second, ..] = values[..] { second - first } else { high - low };
        let power = low.abs().max(high.abs()).log10().floor() as i32;
        let unit = 10_f64.powi(if (-3..=4).contains(&power) { 0 } else { power });
        let decimals = (-(1.01 * spacing / unit).log10().floor()).max(0.0) as usize;
        let suffix = if unit == 1.0 { String::new() } else { format!("×{}", power_of_ten(power)) };
        let label = |value: f64| format!("{:.decimals$}{suffix}", value / unit).replace('-', "−");
        values.into_iter().map(|value| (self.position(value), label(value))).collect()
    }

    /// The unlabelled lines at 2 to 9 times a power of ten, which show that the axis is logarithmic.
    fn minor_ticks(&self) -> Vec<f64> {
        let (low, high) = self.ends;
        if !self.is_log || !(0.7..5.0).contains(&(high - low)) {
            return Vec::new();
        }
        let decade =
            |power: i32| (1..10).map(move |digit| f64::from(digit).log10() + f64::from(power));
        (low.floor() as i32..=high as i32)
            .flat_map(decade)
            .filter(|at| (low..=high).contains(at))
            .collect()
    }
}

/// Its values are positions.
impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn range(&self) -> Range<f64> {
        self.ends.0..self.ends.1
    }

    fn map(&self, position: &f64, pixels: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(position, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() {
            return self.minor_ticks();
        }
        self.ticks().into_iter().map(|(position, _)| position).collect()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, position: &f64) -> String {
        self.ticks().into_iter().filter(|tick| tick.0 == *position).map(|tick| tick.1).collect()
    }
}

fn power_of_ten(power: i32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |sign: char| sign.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
    format!("10{}", String::from_iter(power.to_string().chars().map(raise)))
}

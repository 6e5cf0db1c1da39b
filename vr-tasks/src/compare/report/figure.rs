//! One plot, with its legend below it.

use std::f64::consts::TAU;
use std::io;

use maud::{Markup, PreEscaped, html};
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use super::printable;

/// The backend rounds to whole units, so everything is drawn this many times larger than it shows.
const ZOOM: i32 = 10;
const WIDTH: i32 = 420 * ZOOM;
const PLOT_HEIGHT: i32 = 290 * ZOOM;
const LEGEND_LINE: i32 = 18 * ZOOM;
/// About the mean width of a character.
const CHARACTER: i32 = 7 * ZOOM;
/// The markers on a long curve.
const MARKERS: usize = 5;

/// Okabe and Ito's colours without their yellow, and then five of Paul Tol's. Each has a marker
/// of its own: its corners, the turn of the first, and whether it is filled.
const STYLES: [(RGBColor, (u32, f64, bool)); 12] = [
    (RGBColor(0x00, 0x00, 0x00), (16, 0.0, true)),
    (RGBColor(0xE6, 0x9F, 0x00), (4, 0.125, true)),
    (RGBColor(0x56, 0xB4, 0xE9), (3, 0.0, true)),
    (RGBColor(0x00, 0x9E, 0x73), (4, 0.0, true)),
    (RGBColor(0xD5, 0x5E, 0x00), (3, 0.5, true)),
    (RGBColor(0x00, 0x72, 0xB2), (16, 0.0, false)),
    (RGBColor(0xCC, 0x79, 0xA7), (4, 0.125, false)),
    (RGBColor(0x33, 0x22, 0x88), (3, 0.0, false)),
    (RGBColor(0x99, 0x99, 0x33), (4, 0.0, false)),
    (RGBColor(0x88, 0x22, 0x55), (3, 0.5, false)),
    (RGBColor(0x88, 0x88, 0x88), (5, 0.0, true)),
    (RGBColor(0x44, 0xAA, 0x99), (5, 0.0, false)),
];

#[derive(Debug, Clone)]
pub(crate) struct Figure {
    /// Its file's name, without the extension.
    pub(crate) name: String,
    pub(crate) caption: String,
    pub(crate) x_label: String,
    pub(crate) y_label: String,
    pub(crate) curves: Vec<Curve>,
    /// Larger values do not stretch the axis. A curve that goes above it ends in a cross.
    pub(crate) ceiling: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Curve {
    pub(crate) label: String,
    /// Chooses the colour and the marker.
    pub(crate) style: usize,
    pub(crate) line: Line,
    /// Each x, with the band's lower edge, the value and the band's upper edge.
    pub(crate) points: Vec<(f64, [f64; 3])>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Line {
    /// A run's course, with a few markers.
    Course,
    /// Separate measurements, each with a marker.
    Points,
    /// Dashed, and without markers.
    Predicted,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<io::Error>>;
type Pixel = (i32, i32);

impl Figure {
    pub(super) fn svg(&self) -> io::Result<Markup> {
        let (places, legend_height) = self.legend_places();
        let (mut drawing, height) = (String::new(), PLOT_HEIGHT + legend_height);
        let draw = |page: Area| {
            page.fill(&WHITE)?;
            self.draw_plot(&page)?;
            let mut entries = self.curves.iter().zip(places);
            entries.try_for_each(|(curve, place)| curve.draw_legend(&page, place))?;
            page.present()
        };
        draw(SVGBackend::with_string(&mut drawing, (WIDTH as u32, height as u32)).into())
            .map_err(io::Error::other)?;
        Ok(html! {
            svg xmlns="http://www.w3.org/2000/svg" role="img" stroke-linejoin="round"
                width=(WIDTH / ZOOM) height=(height / ZOOM) viewBox={ "0 0 " (WIDTH) " " (height) } {
                title { (printable(&self.caption)) }
                // The backend has escaped its own text.
                (PreEscaped(drawing))
            }
        })
    }

    /// Where each entry of the legend starts, in columns as wide as the longest, and their height.
    fn legend_places(&self) -> (Vec<Pixel>, i32) {
        let longest = self.curves.iter().map(|curve| curve.label.chars().count()).max();
        let width = 42 * ZOOM + CHARACTER * longest.unwrap_or(0).min(60) as i32;
        let (count, columns) = (self.curves.len() as i32, (WIDTH / width).clamp(1, 4));
        let lines = (count + columns - 1) / columns;
        let columns = (count + lines - 1) / lines.max(1);
        let left = ((WIDTH + 40 * ZOOM - columns * width) / 2).min(WIDTH - columns * width).max(0);
        let place = |index: i32| {
            (
                left + index % columns * width,
                PLOT_HEIGHT + index / columns * LEGEND_LINE + 14 * ZOOM,
            )
        };
        ((0..count).map(place).collect(), lines * LEGEND_LINE + 10 * ZOOM)
    }

    fn draw_plot(&self, page: &Area) -> Drawn {
        let points = || self.curves.iter().flat_map(|curve| &curve.points);
        let x = Axis::holding(&Vec::from_iter(points().map(|(x, _)| *x)));
        let values = points().flat_map(|(_, band)| *band).filter(|value| value.is_finite());
        let y = Axis::holding(&Vec::from_iter(values.map(|value| value.min(self.ceiling))));
        let longest = y.ticks().iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);

        let (plot, _) = page.split_vertically(PLOT_HEIGHT);
        let mut chart = ChartBuilder::on(&plot)
            .margin_top(8 * ZOOM)
            .margin_right(18 * ZOOM)
            .x_label_area_size(38 * ZOOM)
            .y_label_area_size(28 * ZOOM + CHARACTER * longest.max(4) as i32)
            .build_cartesian_2d(x, y)?;
        chart
            .configure_mesh()
            .light_line_style(RGBColor(0xF1, 0xF1, 0xF1).stroke_width(6))
            .bold_line_style(RGBColor(0xD8, 0xD8, 0xD8).stroke_width(7))
            .axis_style(BLACK.stroke_width(8))
            .set_all_tick_mark_size(3 * ZOOM)
            .label_style(font(12.0))
            .axis_desc_style(font(13.5))
            .x_desc(printable(&self.x_label))
            .y_desc(printable(&self.y_label))
            .draw()?;

        let pixel = |at: f64, value: f64| chart.backend_coord(&(x.place(at), y.place(value)));
        for curve in &self.curves {
            let shown = curve.points.iter().filter(|(_, [_, value, _])| !y.is_above(*value));
            let lower = shown.clone().map(|&(at, [low, ..])| pixel(at, low));
            let upper = shown.rev().map(|&(at, [.., high])| pixel(at, high));
            page.draw(&Polygon::new(Vec::from_iter(lower.chain(upper)), curve.colour().mix(0.16)))?;
        }
        for (index, curve) in self.curves.iter().enumerate() {
            let within = curve.points.iter().rposition(|(_, [_, value, _])| !y.is_above(*value));
            let (shown, beyond) = curve.points.split_at(within.map_or(0, |last| last + 1));
            let line = shown.iter().chain(beyond.first());
            let line: Vec<_> = line.map(|&(at, [_, value, _])| pixel(at, value)).collect();
            curve.draw_line(page, &line)?;
            // Markers are staggered, so that curves which coincide can all be seen.
            let stride =
                if curve.line == Line::Course { shown.len().div_ceil(MARKERS).max(1) } else { 1 };
            let mut marked = line[..shown.len()].iter().rev().skip(index % stride).step_by(stride);
            marked.try_for_each(|&at| curve.draw_marker(page, at))?;
            if let Some(&end) = line.last().filter(|_| !beyond.is_empty()) {
                page.draw(&Cross::new(end, 4 * ZOOM, curve.colour().stroke_width(18)))?;
            }
        }
        Ok(())
    }
}

impl Curve {
    pub(crate) fn measured(label: &str, style: usize, points: Vec<(f64, [f64; 3])>) -> Self {
        Self { label: label.into(), style, line: Line::Points, points }
    }

    #[cfg(feature = "reproduce")]
    pub(crate) fn predicted(
        label: &str,
        style: usize,
        points: impl Iterator<Item = (f64, f64)>,
    ) -> Self {
        let points = points.map(|(x, y)| (x, [y; 3])).collect();
        Self { line: Line::Predicted, ..Self::measured(label, style, points) }
    }

    fn colour(&self) -> RGBColor {
        STYLES[self.style % STYLES.len()].0
    }

    fn draw_line(&self, page: &Area, line: &[Pixel]) -> Drawn {
        if self.line == Line::Predicted {
            let style = self.colour().stroke_width(11);
            page.draw(&DashedPathElement::new(line.to_vec(), 5 * ZOOM, 3 * ZOOM, style))
        } else {
            page.draw(&PathElement::new(line, self.colour().stroke_width(15)))
        }
    }

    fn draw_marker(&self, page: &Area, (x, y): Pixel) -> Drawn {
        if self.line == Line::Predicted {
            return Ok(());
        }
        // Past the last style, colours and markers are paired anew.
        let (corners, turn, is_filled) =
            STYLES[(self.style + self.style / STYLES.len()) % STYLES.len()].1;
        let radius = f64::from(ZOOM) * (2.7 + 4.5 / f64::from(corners));
        let outline = |radius: f64| {
            let corner = |index| {
                let (sin, cos) = (TAU * (turn + f64::from(index) / f64::from(corners))).sin_cos();
                (x + (radius * sin).round() as i32, y - (radius * cos).round() as i32)
            };
            Vec::from_iter((0..corners).map(corner))
        };
        page.draw(&Polygon::new(outline(radius + 3.0 * f64::from(!is_filled)), self.colour()))?;
        if is_filled { Ok(()) } else { page.draw(&Polygon::new(outline(0.6 * radius), WHITE)) }
    }

    fn draw_legend(&self, page: &Area, (x, y): Pixel) -> Drawn {
        self.draw_line(page, &[(x + 4 * ZOOM, y), (x + 26 * ZOOM, y)])?;
        self.draw_marker(page, (x + 15 * ZOOM, y))?;
        let style = font(12.0).pos(Pos::new(HPos::Left, VPos::Center));
        page.draw_text(&printable(&self.label), &style, (x + 31 * ZOOM, y))
    }
}

fn font(pixels: f64) -> TextStyle<'static> {
    // The backend divides each size by this.
    const LINE_HEIGHT: f64 = 1.24;
    ("Helvetica, Arial, sans-serif", pixels * f64::from(ZOOM) * LINE_HEIGHT).into()
}

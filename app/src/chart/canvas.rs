//! Shapes and text, written as SVG.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::fonts::FACE;
use super::theme::{Rgb, Theme};
use crate::view::names::{elide, printable};

pub const MARGIN: f64 = 20.0;
pub const TEXT: f64 = 12.0;
const LEGEND_LINE: f64 = 20.0;
/// A key's swatch and the space after its name, and the room for a count of the keys that are left out.
const KEY_WIDTH: f64 = 34.0;
const COUNT_WIDTH: f64 = 60.0;

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub theme: Theme,
    pub width: f64,
    pub height: f64,
}

/// A finished chart.
pub struct Chart {
    /// It can still be changed.
    pub title: String,
    style: Style,
    /// All but the background and the title.
    shapes: String,
}

impl Chart {
    pub fn svg(&self) -> String {
        let Style { theme, width, height } = self.style;
        let mut head = Canvas::blank(self.style, "");
        head.rect(Area { left: 0.0, top: 0.0, right: width, bottom: height }, theme.background);
        head.text([MARGIN, 24.0], &fit(&self.title, 17.0, head.free.width()), 17.0, theme.text, Align::Start);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"Inter, 'Inter Variable', Helvetica, Arial, sans-serif\">\n<title>{}</title>\n{}{}</svg>\n",
            escaped(&self.title),
            head.svg,
            self.shapes
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub fn width(self) -> f64 {
        self.right - self.left
    }

    pub fn height(self) -> f64 {
        self.bottom - self.top
    }

    pub fn middle(self) -> f64 {
        self.top.midpoint(self.bottom)
    }
}

#[derive(Clone, Copy)]
pub enum Align {
    Start,
    Middle,
    End,
}

fn advance(c: char) -> f64 {
    let known = FACE.as_ref().and_then(|face| {
        Some(f64::from(face.glyph_hor_advance(face.glyph_index(c)?)?) / f64::from(face.units_per_em()))
    });
    known.unwrap_or(1.0)
}

pub fn text_width(text: &str, size: f64) -> f64 {
    printable(text).chars().map(advance).sum::<f64>() * size
}

/// As much of `text` as fits; nothing if hardly any does. The middle goes, since kernels often differ at the end.
pub fn fit(text: &str, size: f64, width: f64) -> String {
    let whole = text_width(text, size);
    if whole <= width {
        return text.into();
    }
    let most = (text.chars().count() as f64 * width / whole) as usize + 1;
    (5..=most)
        .rev()
        .map(|chars| elide(text, chars))
        .find(|cut| text_width(cut, size) <= width)
        .unwrap_or_default()
        .into()
}

pub fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A length to a tenth of a point. A timeline has thousands, and whole numbers print many times faster than floats.
struct Tenths(f64);

impl Display for Tenths {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let tenths = (self.0 * 10.0).round_ties_even() as i64;
        let sign = if tenths < 0 { "-" } else { "" };
        write!(out, "{sign}{}.{}", tenths.unsigned_abs() / 10, tenths.unsigned_abs() % 10)
    }
}

fn point_list(points: &[[f64; 2]]) -> impl Display {
    points.iter().format_with(" ", |&[x, y], add| add(&format_args!("{},{}", Tenths(x), Tenths(y))))
}

pub struct Canvas {
    pub theme: Theme,
    /// What the title and the legend have left.
    pub free: Area,
    style: Style,
    title: String,
    svg: String,
}

impl Canvas {
    fn blank(style: Style, title: &str) -> Self {
        let free = Area { left: MARGIN, top: 66.0, right: style.width - MARGIN, bottom: style.height - MARGIN / 2.0 };
        Self { theme: style.theme, free, style, title: title.into(), svg: String::new() }
    }

    pub fn new(style: Style, title: &str, subtitle: &str) -> Self {
        let mut canvas = Self::blank(style, title);
        let theme = style.theme;
        canvas.text([MARGIN, 45.0], &fit(subtitle, TEXT, canvas.free.width()), TEXT, theme.faint, Align::Start);
        canvas
    }

    pub fn rect(&mut self, area: Area, fill: Rgb) {
        let [x, y] = [area.left, area.top].map(Tenths);
        let [width, height] = [area.width(), area.height()].map(|length| Tenths(length.max(0.0)));
        self.svg += &format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" fill=\"{fill}\"/>\n");
    }

    pub fn line(&mut self, points: &[[f64; 2]], colour: Rgb, width: f64) {
        let points = point_list(points);
        self.svg += &format!(
            "<polyline points=\"{points}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\" stroke-linejoin=\"round\"/>\n"
        );
    }

    pub fn polygon(&mut self, points: &[[f64; 2]], fill: Rgb, opacity: f64) {
        self.svg +=
            &format!("<polygon points=\"{}\" fill=\"{fill}\" fill-opacity=\"{opacity}\"/>\n", point_list(points));
    }

    pub fn circle(&mut self, [x, y]: [f64; 2], radius: f64, fill: Rgb) {
        let edge = self.theme.background;
        self.svg +=
            &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius:.1}\" fill=\"{fill}\" stroke=\"{edge}\"/>\n");
    }

    /// The point is at the middle of the text's height.
    pub fn text(&mut self, [x, y]: [f64; 2], text: &str, size: f64, colour: Rgb, align: Align) {
        let anchor = ["start", "middle", "end"][align as usize];
        if !text.is_empty() {
            let y = y + 0.36 * size;
            let text = escaped(text);
            self.svg += &format!(
                "<text x=\"{x:.1}\" y=\"{y:.1}\" font-size=\"{size:.1}\" fill=\"{colour}\" text-anchor=\"{anchor}\">{text}</text>\n"
            );
        }
    }

    /// Text that runs upwards.
    pub fn upright_text(&mut self, [x, y]: [f64; 2], text: &str) {
        self.svg += &format!("<g transform=\"translate({x:.1} {y:.1}) rotate(-90)\">");
        self.text([0.0, 0.0], text, TEXT, self.theme.text, Align::Middle);
        self.svg += "</g>\n";
    }

    /// Keys along the bottom, on two lines if the chart is high enough. Names stay whole, and those that do not fit are
    /// counted.
    pub fn legend(&mut self, keys: &[(String, Rgb)]) {
        let most_lines = if self.style.height < 400.0 { 1 } else { 2 };
        let mut placed = Vec::new();
        let mut line = 0;
        let mut x = self.free.left;
        for (index, (name, colour)) in keys.iter().enumerate() {
            let reserved = if index + 1 < keys.len() { COUNT_WIDTH } else { 0.0 };
            let name = fit(name, TEXT, self.free.width() - KEY_WIDTH - reserved);
            let width = text_width(&name, TEXT) + KEY_WIDTH;
            if x + width + reserved > self.free.right && index > 0 {
                if line + 1 == most_lines {
                    break;
                }
                line += 1;
                x = self.free.left;
            }
            placed.push((line, x, name, *colour));
            x += width;
        }
        let first = self.free.bottom - 10.0 - LEGEND_LINE * f64::from(line);
        let height_of = |line: i32| first + LEGEND_LINE * f64::from(line);
        self.free.bottom = first - 16.0;
        if placed.len() < keys.len() {
            let more = format!("{} more", keys.len() - placed.len());
            self.text([x, height_of(line)], &more, TEXT, self.theme.faint, Align::Start);
        }
        for (line, x, name, colour) in placed {
            let y = height_of(line);
            self.rect(Area { left: x, top: y - 5.0, right: x + 10.0, bottom: y + 5.0 }, colour);
            self.text([x + 15.0, y], &name, TEXT, self.theme.text, Align::Start);
        }
    }

    pub fn finish(self) -> Chart {
        Chart { title: self.title, style: self.style, shapes: self.svg }
    }
}

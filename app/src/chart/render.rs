//! Saves a chart as SVG, PNG or PDF. No window or GPU is needed.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use kernscope_formats::Warning;
use krilla_svg::SurfaceExt;
use resvg::{tiny_skia, usvg};

use super::{Chart, fonts};

/// Pixels of a PNG for each point, so that it stays sharp in print.
const PNG_SCALE: f32 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Svg,
    Png,
    Pdf,
}

impl FileFormat {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
            Some("svg") => Ok(Self::Svg),
            Some("png") => Ok(Self::Png),
            Some("pdf") => Ok(Self::Pdf),
            _ => Err(anyhow!("{}: a chart's name must end in .svg, .png or .pdf", path.display())),
        }
    }
}

fn parse(svg: &str) -> Result<usvg::Tree> {
    let options = usvg::Options { fontdb: fonts::for_text(svg), ..Default::default() };
    Ok(usvg::Tree::from_str(svg, &options)?)
}

/// With `scale` pixels for each point.
pub fn pixels(chart: &Chart, scale: f32) -> Result<tiny_skia::Pixmap> {
    let tree = parse(&chart.svg())?;
    let size = tree.size().to_int_size().scale_by(scale);
    let mut pixels =
        size.and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height())).context("the chart is too large")?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixels.as_mut());
    Ok(pixels)
}

fn pdf(tree: &usvg::Tree) -> Result<Vec<u8>> {
    let size =
        krilla::geom::Size::from_wh(tree.size().width(), tree.size().height()).context("the chart has no size")?;
    let mut document = krilla::Document::new();
    let mut page = document.start_page_with(krilla::page::PageSettings::new(size));
    let mut surface = page.surface();
    surface.draw_svg(tree, size, krilla_svg::SvgSettings::default());
    surface.finish();
    page.finish();
    document.finish().map_err(|error| anyhow!("cannot make the PDF: {error:?}"))
}

/// The format follows the extension. Returns a warning if some of the text could not be drawn.
pub fn save(chart: &Chart, path: &Path) -> Result<Option<Warning>> {
    let svg = chart.svg();
    match FileFormat::of(path)? {
        FileFormat::Svg => return write_whole(path, svg.as_bytes()).map(|()| None),
        FileFormat::Png => write_whole(path, &pixels(chart, PNG_SCALE)?.encode_png()?)?,
        FileFormat::Pdf => write_whole(path, &pdf(&parse(&svg)?)?)?,
    }
    Ok(fonts::font_warning(&svg))
}

/// A failure leaves an existing file as it was.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    Ok(kernscope_formats::export::replace_file(path, |out| out.write_all(bytes))?)
}

//! The fonts of a PNG or a PDF: the built-in one, and the system's for scripts that it lacks.

use std::sync::{Arc, LazyLock};

use fontdb::Database;
use itertools::Itertools;
use kernscope_formats::Warning;
use ttf_parser::Face;

use super::FONT;

const NAMED_CHARACTERS: usize = 6;

pub(super) static FACE: LazyLock<Option<Face>> = LazyLock::new(|| Face::parse(FONT, 0).ok());

static BUILT_IN: LazyLock<Arc<Database>> = LazyLock::new(|| {
    let mut fonts = Database::new();
    fonts.load_font_data(FONT.to_vec());
    let family = fonts.faces().next().and_then(|face| face.families.first()).map(|(name, _)| name.clone());
    fonts.set_sans_serif_family(family.unwrap_or_default());
    fonts.into()
});

/// Listing the system's fonts can take a second, so it waits until a chart needs one.
static WITH_THE_SYSTEMS: LazyLock<Arc<Database>> = LazyLock::new(|| {
    let mut fonts = Database::clone(&BUILT_IN);
    fonts.load_system_fonts();
    // Loading them also takes over the system's choice of a sans-serif, and our text is measured in the built-in one.
    fonts.set_sans_serif_family(BUILT_IN.family_name(&fontdb::Family::SansSerif));
    fonts.into()
});

fn beyond_built_in(text: &str) -> impl Iterator<Item = char> {
    let is_built_in = |char: char| FACE.as_ref().is_some_and(|face| face.glyph_index(char).is_some());
    text.chars().filter(|char| !char.is_ascii()).unique().filter(move |&char| !is_built_in(char))
}

pub(super) fn for_text(text: &str) -> Arc<Database> {
    if beyond_built_in(text).next().is_some() { WITH_THE_SYSTEMS.clone() } else { BUILT_IN.clone() }
}

/// Names the characters of `text` that no font on this machine has, if there are any.
pub fn font_warning(text: &str) -> Option<Warning> {
    let lacking = lacking(text);
    let examples = lacking.iter().take(NAMED_CHARACTERS).map(|&char| format!("U+{:04X}", u32::from(char))).join(", ");
    let message = format!("no font here has characters such as {examples}, so they are drawn as boxes: install one");
    (!lacking.is_empty()).then(|| Warning::new("font_missing", lacking.len() as u64, message))
}

fn lacking(text: &str) -> Vec<char> {
    let mut lacking: Vec<char> = beyond_built_in(text).collect();
    let fonts = for_text(text);
    for font in fonts.faces() {
        if lacking.is_empty() {
            break;
        }
        fonts.with_face_data(font.id, |data, index| {
            Face::parse(data, index).iter().for_each(|face| lacking.retain(|&char| face.glyph_index(char).is_none()));
        });
    }
    lacking
}

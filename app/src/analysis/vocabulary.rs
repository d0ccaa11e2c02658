//! The names and categories that give a span its role: the user's own, and then those of `assets/vocabulary.toml`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use kernscope_formats::{Error, Kind, Result, Role};
use serde::Deserialize;

pub(super) const VOCABULARY_FILE: &str = include_str!("../../../assets/vocabulary.toml");
/// Every name of a run is tried against every entry.
const MAX_FILE_BYTES: u64 = 256 << 10;

static BUILT_IN: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        entry: Vec<Entry>,
    }
    toml::from_str::<File>(VOCABULARY_FILE).expect("the built-in vocabulary is valid").entry
});

/// By default, only the built-in entries.
#[derive(Clone, Debug, Default, Hash)]
pub struct Vocabulary {
    users: Arc<[Entry]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UsersFile {
    #[serde(default)]
    entry: Vec<Entry>,
}

#[derive(Debug, Deserialize, Hash)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    /// Without one, the entry only keeps later ones from its spans.
    pub role: Option<Role>,
    pub kinds: Vec<Kind>,
    #[serde(default)]
    categories: Vec<Term>,
    #[serde(default)]
    is: Vec<Term>,
    #[serde(default)]
    starts_with: Vec<Term>,
    #[serde(default)]
    contains: Vec<Term>,
    #[serde(default)]
    words: Vec<Term>,
    #[serde(default)]
    launched_in: Vec<Term>,
}

/// Text in lower case.
#[derive(Debug, Deserialize, Hash)]
#[serde(from = "String")]
struct Term(String);

impl From<String> for Term {
    fn from(text: String) -> Self {
        Self(text.to_ascii_lowercase())
    }
}

/// A span's name, which every entry reads in lower case.
pub(super) struct Name<'a> {
    written: &'a str,
    lower: String,
}

impl<'a> Name<'a> {
    pub fn new(written: &'a str) -> Self {
        Self { written, lower: written.to_ascii_lowercase() }
    }

    /// Whether a word starts with `term`: `oneShotAllReduce` has `allreduce`, and `smallReduce` has not.
    fn has_word(&self, Term(term): &Term) -> bool {
        let starts_word = |(at, _)| {
            let (before, rest) = self.written.split_at(at);
            !before.ends_with(char::is_alphabetic) || rest.starts_with(char::is_uppercase)
        };
        // Few names have the term at all, and `contains` finds that out far sooner.
        self.lower.contains(term) && self.lower.match_indices(term).any(starts_word)
    }
}

impl Entry {
    pub fn has_category(&self, category: &str) -> bool {
        self.categories.iter().any(|Term(known)| known.eq_ignore_ascii_case(category))
    }

    pub fn has_name(&self, name: &Name<'_>) -> bool {
        self.is.iter().any(|Term(known)| known == stem(&name.lower))
            || self.starts_with.iter().any(|Term(start)| name.lower.starts_with(start))
            || self.contains.iter().any(|Term(part)| name.lower.contains(part))
            || self.words.iter().any(|word| name.has_word(word))
    }

    /// Whether the work that a task of this name launches gets the entry's role.
    pub fn has_launcher(&self, name: &str) -> bool {
        let starts_with = |start: &str| name.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
        self.launched_in.iter().any(|Term(start)| starts_with(start))
    }
}

/// `ProfilerStep#12` is a repeat of `ProfilerStep`.
pub fn stem(name: &str) -> &str {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    stem.strip_suffix(['#', ' ']).filter(|_| stem.len() < name.len()).unwrap_or(name)
}

impl Vocabulary {
    /// With the entries of the user's file, if there is one.
    pub fn standard() -> Result<Self> {
        users_file().filter(|path| path.exists()).map_or(Ok(Self::default()), |path| Self::with_file(&path))
    }

    fn with_file(path: &Path) -> Result<Self> {
        if path.metadata().map_err(Error::io("read", path))?.len() > MAX_FILE_BYTES {
            return Err(Error::unsupported(path, format!("the file passes the limit of {} KiB", MAX_FILE_BYTES >> 10)));
        }
        let bytes = std::fs::read(path).map_err(Error::io("read", path))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let file: UsersFile = toml::from_str(&text).map_err(|error| Error::unsupported(path, error.to_string()))?;
        Ok(Self { users: file.entry.into() })
    }

    /// With their places, in the order that they are tried.
    pub(super) fn entries(&self) -> impl Iterator<Item = (u16, &Entry)> {
        (0..).zip(self.users.iter().chain(BUILT_IN.iter()))
    }
}

fn users_file() -> Option<PathBuf> {
    Some(super::metrics::user_file()?.with_file_name("vocabulary.toml"))
}

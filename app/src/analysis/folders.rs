//! Takes the folders out of the paths in a trace's texts, since they tell of the machine and its user.

use std::borrow::Cow;

use kernscope_formats::{Role, Span, Wording};
use serde_json::Value;

use super::Roles;
use super::origins::Origins;

const SEPARATORS: [char; 2] = ['/', '\\'];
/// A path within other text ends at one of these. It may hold spaces.
const PATH_ENDS: [char; 12] = ['"', '\'', ';', ',', ':', '(', ')', '[', ']', '<', '>', '\n'];

pub(super) struct WithoutFolders<'a> {
    pub roles: &'a Roles,
    pub origins: &'a Origins,
}

impl WithoutFolders<'_> {
    /// An installed file keeps its path within its package, by which it is told from the user's own.
    fn installed_frame_name(&self, span: Span<'_>) -> Option<String> {
        let frame = self.origins.of(span)?.frame();
        let (before, after) = span.name().split_once(&*frame.file).filter(|_| !frame.library.is_empty())?;
        Some([before, &in_text(&frame.library), after].concat())
    }
}

impl Wording for WithoutFolders<'_> {
    fn name<'a>(&self, span: Span<'a>) -> Cow<'a, str> {
        let name = span.name();
        if self.roles.of(span.group()) != Some(Role::PythonFrame) {
            return self.text(name);
        }
        self.installed_frame_name(span).map(Cow::from).or_else(|| frame_name(name)).unwrap_or_else(|| self.text(name))
    }

    fn file<'a>(&self, path: &'a str) -> Cow<'a, str> {
        base_name(path).into()
    }

    fn code<'a>(&self, _: &'a str) -> Option<Cow<'a, str>> {
        None
    }

    fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        if !json.contains(SEPARATORS) {
            return json.into();
        }
        serde_json::from_str(json).map_or_else(|_| self.text(json), |value| in_json(value).to_string().into())
    }

    fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        in_text(text)
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit(SEPARATORS).next().unwrap_or(path)
}

/// PyTorch's `src/train.py(31): main`, and VizTracer's `main (src/train.py:31)`.
fn frame_name(name: &str) -> Option<Cow<'_, str>> {
    if let Some((place, function)) = name.rsplit_once("): ") {
        return Some(format!("{}): {function}", base_name(place)).into());
    }
    let (function, place) = name.split_once(" (")?;
    Some(format!("{function} ({}", base_name(place)).into())
}

fn in_json(value: Value) -> Value {
    match value {
        Value::String(text) => in_text(&text).into(),
        Value::Array(items) => items.into_iter().map(in_json).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, value)| (in_text(&key).into_owned(), in_json(value))).collect()
        }
        other => other,
    }
}

/// Only what starts at a root is known to be a path: `GB/s` and `model/layer1/conv` are not.
fn in_text(text: &str) -> Cow<'_, str> {
    if !text.contains(SEPARATORS) {
        return text.into();
    }
    let mut kept = String::new();
    for piece in text.split_inclusive(PATH_ENDS) {
        let starts_word = |at: usize| match piece[..at].chars().next_back() {
            Some(before) => matches!(before, ' ' | '=' | '~' | '.'),
            None => !kept.ends_with([')', ']', '>']),
        };
        let is_root = |&at: &usize| starts_word(at) && !piece[at + 1..].starts_with(' ');
        let root = piece.match_indices(SEPARATORS).map(|(at, _)| at).find(is_root);
        match root.filter(|&at| piece[at + 1..].contains(SEPARATORS)) {
            Some(at) => kept.extend([&piece[..at], base_name(piece)]),
            None => kept.push_str(piece),
        }
    }
    kept.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lose_their_folders_and_other_text_stays() {
        let cases = [
            ("/home/Ann Lee/a.py(3): f;/opt/x/b.py(4): g", "a.py(3): f;b.py(4): g"),
            ("(lambda at /src/é/main.cpp:3:1)", "(lambda at main.cpp:3:1)"),
            (r"load C:\Users\ann\data.bin", "load C:data.bin"),
            ("file=~/secret/data.bin", "file=~data.bin"),
            ("memory bandwidth (GB/s)", "memory bandwidth (GB/s)"),
            ("jit(step)/layer1/conv", "jit(step)/layer1/conv"),
            ("a / b / c", "a / b / c"),
            ("/", "/"),
        ];
        for (text, expected) in cases {
            assert_eq!(in_text(text), expected);
        }
    }
}

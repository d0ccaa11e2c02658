//! Shortens kernels' names to what tells them apart: `elementwise<mul, bf16>`, `bn_bw<f32, 512>`.
//!
//! A name first gets its function, its operation and its type, which do not depend on the rest of the run. Those that
//! are then alike gain the first words in which they differ, and at last a number.

use foldhash::HashSet;
use itertools::Itertools;
use kernscope_formats::names::{base_name, qualified_name};

use super::names::{elide, printable, stable_hash};

/// A longer function keeps only its first words, and then those that tell it from others.
const LONGEST_FUNCTION: usize = 60;
const LEADING_WORDS: usize = 5;
const LONGEST_DETAIL: usize = 44;
const MOST_DIFFERENCES: usize = 3;

const TYPES: [(&str, &str); 13] = [
    ("float", "f32"),
    ("double", "f64"),
    ("Half", "f16"),
    ("__half", "f16"),
    ("half_t", "f16"),
    ("BFloat16", "bf16"),
    ("__nv_bfloat16", "bf16"),
    ("bfloat16_t", "bf16"),
    ("Float8_e4m3fn", "e4m3"),
    ("Float8_e5m2", "e5m2"),
    ("long", "i64"),
    ("int", "i32"),
    ("bool", "bool"),
];
/// The types from here on are mostly those of indexes, so any earlier one is preferred.
const FIRST_INTEGER: usize = 10;
const KEYWORDS: [&str; 12] = [
    "const", "unsigned", "signed", "char", "short", "void", "true", "false", "lambda", "operator", "decltype",
    "instance",
];
/// Parts of the names of templates that only carry an operation, or its operands.
const PLUMBING: [&str; 23] = [
    "gpu_kernel",
    "Unary",
    "Binary",
    "Ternary",
    "Pointwise",
    "ReduceOp",
    "wrapper",
    "Tensor",
    "array",
    "Array",
    "Calculator",
    "WithCast",
    "WithoutCast",
    "Policy",
    "Params",
    "Iterator",
    "Opaque",
    "float",
    "half",
    "Type_t",
    "tuple",
    "enable_if",
    "traits",
];
const PREFIXES: [&str; 4] = ["CUDAFunctorOnSelf_", "CUDAFunctorOnOther_", "CUDAFunctor_", "launch_"];
const SUFFIXES: [&str; 8] = ["_impl", "Impl", "_cuda", "_kernel", "Kernel", "CUDA", "Functor", "_functor"];
/// Functions that say nothing beside their argument, as CUTLASS's do.
const BARE_FUNCTIONS: [&str; 4] = ["Kernel", "Kernel2", "kernel", "device_kernel"];

/// A word among a name's template arguments.
struct Argument<'a> {
    word: &'a str,
    is_namespace: bool,
    /// Whether it is a parameter of a function that is named there.
    is_parameter: bool,
}

fn is_word_char(char: char) -> bool {
    char.is_alphanumeric() || char == '_'
}

fn arguments(name: &str) -> impl Iterator<Item = Argument<'_>> {
    let name = qualified_name(name);
    let mut rest = name.find('<').map_or("", |start| &name[start..]);
    let mut depth = 0_usize;
    std::iter::from_fn(move || {
        let (signs, from_word) = rest.split_at(rest.find(is_word_char)?);
        depth = (depth + signs.matches('(').count()).saturating_sub(signs.matches(')').count());
        let (word, after) = from_word.split_at(from_word.find(|char| !is_word_char(char)).unwrap_or(from_word.len()));
        rest = after;
        Some(Argument { word, is_namespace: after.starts_with("::"), is_parameter: depth > 0 })
    })
}

fn type_place(word: &str) -> Option<usize> {
    TYPES.iter().position(|&(name, _)| name == word)
}

fn element_type(name: &str) -> Option<&'static str> {
    let words = std::iter::once("").chain(arguments(name).map(|argument| argument.word));
    // An unsigned integer is an index.
    let places =
        words.tuple_windows().filter(|&(before, _)| before != "unsigned").filter_map(|(_, word)| type_place(word));
    let place = places.min_by_key(|&place| place >= FIRST_INTEGER);
    place.map(|place| TYPES[place]).map(|(_, short)| short)
}

/// `mul` for `MulFunctor`, and `direct_copy` for `direct_copy_kernel_cuda`.
fn operation(name: &str) -> Option<String> {
    let is_operation = |Argument { word, is_namespace, is_parameter }: &Argument<'_>| {
        let is_plumbing = || KEYWORDS.contains(word) || PLUMBING.iter().any(|part| word.contains(part));
        let is_name = word.len() > 2 && word.starts_with(char::is_alphabetic) && type_place(word).is_none();
        is_name && !is_namespace && !is_parameter && !is_plumbing()
    };
    let word = arguments(name).find(is_operation)?.word;
    let word = PREFIXES.iter().fold(word, |word, prefix| word.strip_prefix(prefix).unwrap_or(word));
    let word = SUFFIXES.iter().fold(word, |word, suffix| word.strip_suffix(suffix).unwrap_or(word));
    let is_one_word = !word.chars().skip(1).any(char::is_uppercase);
    Some(if is_one_word { word.to_lowercase() } else { word.into() }).filter(|word| !word.is_empty())
}

/// A name that is no C++ signature, such as `Memcpy HtoD (Pageable)`, stays whole.
fn function(name: &str) -> &str {
    let is_signature = name.contains('<') || (name.ends_with(')') && !name.contains(" (")) || name.starts_with("void ");
    Some(base_name(name)).filter(|base| is_signature && !base.is_empty()).unwrap_or(name)
}

struct Short<'a> {
    name: &'a str,
    function: String,
    /// The words that were cut from a long function.
    rest: &'a str,
    details: Vec<String>,
}

impl<'a> Short<'a> {
    /// `whole` is the name's function.
    fn new(name: &'a str, whole: &'a str, has_namesakes: bool) -> Self {
        let operation = operation(name);
        if let Some(operation) = operation.as_ref().filter(|_| BARE_FUNCTIONS.contains(&whole)) {
            return Self { name, function: operation.clone(), rest: "", details: Vec::new() };
        }
        let element = element_type(name).filter(|_| has_namesakes || operation.is_some());
        let details: Vec<String> = operation.into_iter().chain(element.map(String::from)).collect();
        let cut = whole.match_indices('_').nth(LEADING_WORDS - 1).filter(|_| whole.len() > LONGEST_FUNCTION);
        let (function, rest) = match cut {
            Some((at, _)) => (format!("{}…", &whole[..at]), &whole[at..]),
            None if details.is_empty() => (whole.into(), ""),
            None => (whole.strip_suffix("_kernel").unwrap_or(whole).into(), ""),
        };
        Self { name, function, rest, details }
    }

    /// All that it could still be told apart by.
    fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let arguments = arguments(self.name).filter(|argument| !argument.is_namespace).map(|argument| argument.word);
        self.rest.split('_').skip(1).chain(arguments)
    }

    fn text(&self) -> String {
        let details = self.details.iter().map(|detail| elide(detail, LONGEST_DETAIL));
        match (self.details.is_empty(), self.rest.is_empty()) {
            (true, _) => self.function.clone(),
            (false, true) => format!("{}<{}>", self.function, details.format(", ")),
            (false, false) => format!("{}{}", self.function, details.format("_")),
        }
    }
}

/// A short name so far, and its place among the names.
struct Draft<'a> {
    place: usize,
    short: Short<'a>,
    text: String,
}

/// Gives each of `alike` its word at the first place where they differ. Returns whether there is one.
fn add_difference(alike: &mut [Draft<'_>]) -> bool {
    let mut words: Vec<_> = alike.iter().map(|draft| draft.short.words()).collect();
    let columns = std::iter::repeat_with(|| words.iter_mut().map(Iterator::next).collect::<Vec<_>>());
    let mut columns = columns.take_while(|column| column.iter().any(Option::is_some));
    let Some(column) = columns.find(|column| !column.iter().all_equal()) else { return false };
    for (draft, word) in alike.iter_mut().zip(column) {
        draft.short.details.extend(word.map(String::from));
        draft.text = draft.short.text();
    }
    true
}

/// The sets of two or more that have one text.
fn alike<'a, 'b>(drafts: &'b mut [Draft<'a>]) -> impl Iterator<Item = &'b mut [Draft<'a>]> {
    drafts.sort_by_cached_key(|draft| stable_hash(draft.text.bytes()));
    drafts.chunk_by_mut(|a, b| a.text == b.text).filter(|alike| alike.len() > 1)
}

fn tell_apart(drafts: &mut [Draft<'_>], differences: usize) {
    for alike in alike(drafts) {
        if differences > 0 && add_difference(alike) {
            tell_apart(alike, differences - 1);
        }
    }
}

/// Distinct short names for distinct names, safe to show.
pub(super) fn shorten(names: &[&str]) -> Vec<String> {
    let functions: Vec<&str> = names.iter().map(|name| function(name)).collect();
    let namesakes: HashSet<&str> = functions.iter().copied().duplicates().collect();
    let draft = |(place, (&name, function))| {
        let short = Short::new(name, function, namesakes.contains(function));
        Draft { place, text: short.text(), short }
    };
    let mut drafts: Vec<Draft<'_>> = names.iter().zip(functions).enumerate().map(draft).collect();
    tell_apart(&mut drafts, MOST_DIFFERENCES);
    for alike in alike(&mut drafts) {
        alike.sort_unstable_by_key(|draft| draft.short.name);
        alike[1..].iter_mut().zip(2..).for_each(|(draft, number)| draft.text += &format!(" #{number}"));
    }
    let mut shorts = vec![String::new(); names.len()];
    drafts.iter().for_each(|draft| shorts[draft.place] = printable(&draft.text).into_owned());
    shorts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_operation_and_its_type() {
        let names = [
            "void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl<at::native::BinaryFunctor<\
             c10::BFloat16, c10::BFloat16, c10::BFloat16, at::native::binary_internal::MulFunctor<float> > >(\
             at::TensorIteratorBase&)::{lambda(int)#1}>(int)",
            "void at::native::elementwise_kernel<128, 2, at::native::(anonymous namespace)::direct_copy_kernel_cuda(\
             at::TensorIteratorBase&)::{lambda()#3}::operator()() const::{lambda(float)#1}>(int)",
            "void cutlass::Kernel<cutlass_80_tensorop_s1688gemm>(Params)",
            "copy(float4*, float4 const*)",
            "Memcpy HtoD (Pageable)",
        ];
        let short = [
            "elementwise<mul, bf16>",
            "elementwise<direct_copy, f32>",
            "cutlass_80_tensorop_s1688gemm",
            "copy",
            names[4],
        ];
        assert_eq!(shorten(&names), short);
    }

    #[test]
    fn namesakes_gain_the_words_in_which_they_differ() {
        let names = [
            "void cudnn::bn_bw<float, float2, 128, true>(float)",
            "void cudnn::bn_bw<float, float2, 512, true>(float)",
            "sm90_xmma_wgrad_implicit_gemm_f32f32_nhwc_tilesize64x64_execute_kernel",
            "sm90_xmma_wgrad_implicit_gemm_f32f32_nhwc_tilesize128x64_execute_kernel",
            "f(int)",
            "f(long)",
        ];
        let gemm = |tile: &str| format!("sm90_xmma_wgrad_implicit_gemm…tilesize{tile}");
        assert_eq!(
            shorten(&names),
            ["bn_bw<f32, 128>", "bn_bw<f32, 512>", &gemm("64x64"), &gemm("128x64"), "f", "f #2"]
        );
    }
}

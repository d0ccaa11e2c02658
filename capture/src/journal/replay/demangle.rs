//! Turns symbols into names.

use std::borrow::Cow;

/// Other profilers use the C++ runtime's demangler, so its spelling lets their kernels match ours.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn by_runtime(symbol: &str) -> Option<String> {
    use std::ffi::{CStr, CString, c_char, c_int};
    use std::sync::LazyLock;

    type Demangle = unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, &mut c_int) -> *mut c_char;
    static DEMANGLE: LazyLock<Option<Demangle>> = LazyLock::new(|| {
        // SAFETY: the C++ runtime is made to be loaded, is never unloaded, and the function has this type.
        unsafe {
            Some(*Box::leak(Box::new(libloading::Library::new("libstdc++.so.6").ok()?)).get(b"__cxa_demangle").ok()?)
        }
    });
    let symbol = CString::new(symbol).ok()?;
    // SAFETY: the result is null or a C string from `malloc`, which is ours to free.
    unsafe {
        let name = (*DEMANGLE)?(symbol.as_ptr(), std::ptr::null_mut(), std::ptr::null_mut(), &mut 0);
        let text = (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned());
        libc::free(name.cast());
        text
    }
}

#[cfg(not(target_os = "linux"))]
fn by_runtime(_: &str) -> Option<String> {
    None
}

/// Anything but a C++ symbol is left as it is.
pub(super) fn demangle(name: &str) -> Cow<'_, str> {
    let by_crate = || cpp_demangle::Symbol::new(name).ok()?.demangle(&cpp_demangle::DemangleOptions::default()).ok();
    name.starts_with("_Z").then(|| by_runtime(name).or_else(by_crate)).flatten().map_or(name.into(), Cow::Owned)
}

/// A function's name in C, C++ or Rust, without its types and without a compiler's suffix such as `.cold`.
pub(super) fn function_name(symbol: &str) -> String {
    if let Ok(name) = rustc_demangle::try_demangle(symbol) {
        return format!("{name:#}");
    }
    let symbol = symbol.split('.').next().unwrap_or_default();
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let by_crate = || cpp_demangle::Symbol::new(symbol).ok()?.demangle(&options).ok();
    let name = symbol.starts_with("_Z").then(|| by_crate().or_else(|| by_runtime(symbol))).flatten();
    name.map_or_else(|| symbol.into(), |name| without_long_arguments(&name))
}

/// A template's arguments can run to thousands of characters, and then hide the name.
fn without_long_arguments(name: &str) -> String {
    const LONGEST_KEPT: usize = 48;
    let mut short = String::new();
    let mut opened = Vec::new();
    for character in name.chars() {
        match character {
            '<' if !short.trim_end_matches('<').ends_with("operator") => opened.push(short.len() + 1),
            '>' => {
                if let Some(start) =
                    opened.pop().filter(|start| opened.is_empty() && short.len() - start > LONGEST_KEPT)
                {
                    short.replace_range(start.., "…");
                }
            }
            _ => {}
        }
        short.push(character);
    }
    short
}

#[cfg(test)]
mod tests {
    #[test]
    fn symbols_become_names_and_names_stay() {
        assert_eq!(super::demangle("_Z4copyP6float4PKS_"), "copy(float4*, float4 const*)");
        assert_eq!(super::demangle("_Zebra crossing"), "_Zebra crossing");
        assert_eq!(super::demangle("i"), "i");
    }

    #[test]
    fn functions_lose_their_types_and_suffixes() {
        let symbols =
            ["_ZN2at4_ops2mm4callERKNS_6TensorES4_.cold", "_ZN6solver4step17h0123456789abcdefE", "step.isra.0"];
        assert_eq!(symbols.map(super::function_name), ["at::_ops::mm::call", "solver::step", "step"]);
        let long = format!("wrap<pair<{0}, {0}> >::call<float>::operator<<", "Tensor".repeat(5));
        assert_eq!(super::without_long_arguments(&long), "wrap<…>::call<float>::operator<<");
    }
}

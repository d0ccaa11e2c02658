fn main() {
    // macOS's linker must be told that Python's symbols come from the process.
    pyo3_build_config::add_extension_module_link_args();
}

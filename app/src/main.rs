fn main() -> std::process::ExitCode {
    kernscope::cli::main()
}

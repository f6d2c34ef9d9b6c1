fn main() -> std::process::ExitCode {
    autoknit::cli::main()
}

//! The `gbn` program.

fn main() -> std::process::ExitCode {
    gbn::cli::main()
}

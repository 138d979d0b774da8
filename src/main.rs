//! The `gbn` program.

/// It asks for large pages. With the system's allocator, page faults take up to half of a short run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    gbn::cli::main()
}

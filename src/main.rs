fn main() -> std::process::ExitCode {
    ekstoken::run()
}

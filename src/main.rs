fn main() -> std::process::ExitCode {
    helm_holdfast::run()
}

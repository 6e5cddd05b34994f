fn main() -> std::process::ExitCode {
    deskbox_agent::main()
}

fn main() {
    openclaw_runtimes::run_helper_if_asked();
}

pub fn run(
    _: &crate::cli::forensics::Inspect,
    _: &crate::host::Host,
    _: &mut dyn std::io::Write,
) -> crate::error::Result<()> {
    todo!()
}

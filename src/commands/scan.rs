pub fn run(
    _: &crate::cli::forensics::Scan,
    _: &crate::host::Host,
    _: &mut dyn std::io::Write,
) -> crate::error::Result<()> {
    todo!()
}

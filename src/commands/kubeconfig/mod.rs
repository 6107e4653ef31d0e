pub fn add(
    _: &crate::cli::adoption::Add,
    _: crate::cli::Spelling,
    _: &crate::host::Host,
    _: &mut dyn std::io::Write,
) -> crate::error::Result<()> {
    todo!()
}
pub fn convert(
    _: &crate::cli::adoption::Convert,
    _: &crate::host::Host,
    _: &mut dyn std::io::Write,
) -> crate::error::Result<()> {
    todo!()
}

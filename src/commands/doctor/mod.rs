pub fn run(_: &crate::cli::Target, _: &crate::host::Host, _: &mut dyn std::io::Write) -> crate::error::Result<()> {
    todo!()
}

//! The cases of `benches/run`. Arguments choose among the parts: token, fleet, growth and files.
#![allow(
    dead_code,
    unused_imports,
    clippy::print_stdout,
    clippy::disallowed_methods,
    reason = "the suite uses the rest of the rig, and this program has its own arguments and output"
)]

#[cfg(target_os = "linux")]
#[path = "../../tests/rig/mod.rs"]
mod rig;
#[cfg(target_os = "linux")]
#[path = "../../tests/simulator/mod.rs"]
mod simulator;

#[cfg(target_os = "linux")]
mod fleet;
#[cfg(target_os = "linux")]
mod growth;
#[cfg(target_os = "linux")]
mod homes;
#[cfg(target_os = "linux")]
mod large_files;
#[cfg(target_os = "linux")]
mod measure;
#[cfg(target_os = "linux")]
mod token;

#[cfg(target_os = "linux")]
fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let parts: [(&str, fn()); 4] = [
        ("token", token::run),
        ("fleet", fleet::run),
        ("growth", growth::run),
        ("files", large_files::run),
    ];
    for (name, run) in parts {
        if chosen.is_empty() || chosen.iter().any(|part| part == name) {
            run();
            println!();
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn main() {
    panic!("the benchmarks need Linux");
}

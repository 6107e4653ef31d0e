//! Scanning one file or stream. Its first bytes say whether it is a saved plan or JSON.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use super::error::{ScanError, ScanResult};
use super::findings::Findings;
use super::limits::MAX_PIPED_PLAN;
use super::scanned::{ScannedFile, ScannedKind};
use super::{archive, json, wrapped};
use crate::analysis::Pipeline;

/// Enough to reach the name of a zip's first member.
const HEAD_BYTES: u64 = 64;

/// Scans the file at `path`, which may also be a pipe or a device.
pub fn file(path: &Path, pipeline: &Pipeline) -> ScanResult<ScannedFile> {
    let mut file = File::open(path)?;
    let head = read_head(&mut file)?;
    if archive::is_zip(&head) && file.metadata()?.is_file() {
        return scan_plan(BufReader::new(file), &head, pipeline);
    }
    stream(head.as_slice().chain(file), pipeline)
}

/// Scans an input that can be read only once, from start to end.
pub fn stream(mut input: impl Read, pipeline: &Pipeline) -> ScanResult<ScannedFile> {
    let head = read_head(&mut input)?;
    let input = head.as_slice().chain(input);
    if !archive::is_zip(&head) {
        return scan_json(input, pipeline);
    }
    let mut plan: Vec<u8> = Vec::new();
    input.take(MAX_PIPED_PLAN + 1).read_to_end(&mut plan)?;
    if plan.len() as u64 > MAX_PIPED_PLAN {
        return Err(ScanError::PipedPlanTooLarge);
    }
    scan_plan(Cursor::new(plan), &head, pipeline)
}

fn read_head(input: &mut impl Read) -> ScanResult<Vec<u8>> {
    let mut head: Vec<u8> = Vec::new();
    input.take(HEAD_BYTES).read_to_end(&mut head)?;
    if head.is_empty() {
        return Err(ScanError::Empty);
    }
    Ok(head)
}

fn scan_plan(input: impl Read + Seek, head: &[u8], pipeline: &Pipeline) -> ScanResult<ScannedFile> {
    let mut findings = Findings::new();
    archive::read(input, head, &mut findings)?;
    findings.finish(ScannedKind::Plan, pipeline)
}

fn scan_json(input: impl Read, pipeline: &Pipeline) -> ScanResult<ScannedFile> {
    let mut findings = Findings::new();
    let kind = wrapped::read(json::decoded(input), &mut findings)?;
    findings.finish(kind, pipeline)
}

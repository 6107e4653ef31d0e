//! A secret in the wrong place reaches no output and no file.

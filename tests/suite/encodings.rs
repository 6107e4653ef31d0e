//! Files in each encoding that editors save, for every reader.

//! A count of bytes parsed and nodes visited, so that tests can show how work grows without
//! timing it. Outside tests it compiles to nothing.

#[cfg(test)]
thread_local! {
    pub static WORK: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

#[cfg(test)]
pub fn count_work(amount: usize) {
    WORK.set(WORK.get() + amount);
}

#[cfg(not(test))]
pub fn count_work(_amount: usize) {}

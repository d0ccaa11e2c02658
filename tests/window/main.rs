//! The window, driven as a user would: through egui_kittest, and once for real under Xvfb.
#![cfg(feature = "gui")]
#![allow(clippy::unwrap_used)]

mod code;
mod driver;
mod faults;
mod first_screen;
mod jobs;
mod moving;
mod ranks;
mod real;
mod recording;
mod remembering;
#[path = "../e2e/sshd.rs"]
mod sshd;
mod stalls;
mod tables;
#[path = "../e2e/training.rs"]
mod training;

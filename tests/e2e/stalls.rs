//! Stalls in real recordings, and in other tools' files.

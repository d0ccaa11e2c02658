//! `kernscope._native`, the native module of the Python package.

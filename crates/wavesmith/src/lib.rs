//! A fast, self-contained toolchain for AMD GPU kernels.

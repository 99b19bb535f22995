//! The AMD GPU assembly language: assembler and disassembler.

//! What an ELF file and its debug information say.

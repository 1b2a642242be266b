"""Compiles a kernel of an unedited Python file with the user's own Triton."""

"""Runs single PTX instructions on edge and random operands, to hold the CPU device to a GPU."""

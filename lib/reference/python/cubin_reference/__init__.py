"""What main.py needs to call a Python reference."""

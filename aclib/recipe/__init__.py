"""What the shell recipes need from Python."""

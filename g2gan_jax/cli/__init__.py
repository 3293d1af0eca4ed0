"""Flags and messages, one file a command. Each imports its machinery only when it runs, so `--help` answers at once."""

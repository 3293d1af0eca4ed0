"""The built-in configs. Each has a `get_config()` that starts from `paper`, which lists every key."""

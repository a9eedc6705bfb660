"""One file a command: its options and help. Heavy imports happen when it runs."""

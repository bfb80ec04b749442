"""The `statclaims` command: `main` parses it, and each subcommand has a file."""

"""What the runtimes of all formats share."""

"""The one way to run a stranger's code: in a child process, under limits."""

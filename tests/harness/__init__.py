"""What the test runner and the system tests share: the sandbox, jobs and test hosts."""

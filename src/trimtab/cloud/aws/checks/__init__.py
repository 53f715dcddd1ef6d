"""What `doctor` checks in an AWS account, and the commands that it offers to mend it."""

"""Node groups from files: our own, the AWS CLI's, eksctl's, or one for each type in the catalog."""

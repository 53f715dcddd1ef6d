"""EC2 Auto Scaling groups. Only `session` and the modules that use it import boto3."""

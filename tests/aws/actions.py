"""The calls that tests most often fail, deny or count."""

LIST = "DescribeAutoScalingGroups"
RESIZE = "SetDesiredCapacity"
TERMINATE = "TerminateInstanceInAutoScalingGroup"
TEMPLATES = "DescribeLaunchTemplateVersions"

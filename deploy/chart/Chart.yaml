apiVersion: v2
name: trimtab
description: A Kubernetes node autoscaler that knows every vendor's accelerators and buys the cheapest nodes that fit
version: 0.1.0
appVersion: 0.1.0

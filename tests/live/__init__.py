"""Tests that run against a real Kubernetes control plane and a mock of AWS."""

"""A cluster on loopback: a real control plane, moto for AWS, and a stand-in for the kubelets.

`tests.rig.rig.Rig` is the way in. Nothing is imported here, so that the installer starts at once.
"""

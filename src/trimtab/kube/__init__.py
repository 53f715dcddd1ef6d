"""The Kubernetes adapter. Kubernetes JSON ends here.

The modules at this level do the talking: they watch, write and hold the Lease, through `client` and `codec`.
"""

"""The AWS adapter against moto's server, with no cluster."""
